"""What a worker does: turn jobs into WAVs. A WAV is a pure function of its job and the recordings."""

import math
import os
import secrets
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from toyadmos2_builder.audio.fingerprint import Fingerprint
from toyadmos2_builder.audio.mix import balanced_share, headroom_scale, mix, noise_ratio, silence_rms, step_of
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.audio.wav import pcm_sha256, write_wav
from toyadmos2_builder.base.errors import AudioError
from toyadmos2_builder.base.memory import keep_freed_memory
from toyadmos2_builder.render.chains import Responses, misfit
from toyadmos2_builder.render.reader import Part, Reader
from toyadmos2_builder.render.sounds import NO_CUES, Frame, Settings, Sound, Studio, steady

#: Rounding adds noise of a twelfth of a squared step. Added noise of so many steps grows by 0.5 dB from that.
LEAST_NOISE_STEPS = math.sqrt(1 / 12 / (10**0.05 - 1))
#: Under a machine of so many steps, that noise is 20 dB down.
_LEAST_MACHINE_STEPS = math.sqrt(100 / 12)


class Output(NamedTuple):
    """One WAV of a clip. `snr_db` includes the domain's offset. A rebuild gives the `gains` that it must repeat."""

    key: str
    snr_db: float | None
    level_rms: float | None
    #: The machine's and the first noise's.
    gains: tuple[float, float] | None


class Mixture(NamedTuple):
    """One clip, and the WAVs of it that are still to be made. The machine is None in a clip of noise alone."""

    signal: Part | None
    #: Empty if the WAVs are all clean.
    noises: tuple[Part, ...]
    frame: Frame
    outputs: tuple[Output, ...]

    @property
    def name(self) -> str:
        """For messages."""
        recordings = (recording for part in (self.signal, *self.noises) if part for recording in part.recordings)
        return next((str(recording.source) for recording in recordings), "Generated noise")


class Batch(NamedTuple):
    """A worker's task: clips to render, and the recordings among theirs whose fingerprints are not known yet."""

    jobs: Sequence[Mixture]
    unknown: frozenset[Source]
    responses: Responses


class Measured(NamedTuple):
    """The manifest's columns that only the audio can give."""

    rms: float
    sha256: str
    measured_snr_db: float | None
    signal_peak: float | None
    peak_scale: float
    #: The hashes, the offsets, the RMS and the gain of the machine, and then of each noise.
    parts: list[tuple[list[str] | None, list[float] | None, float | None, float]]
    #: Of the machine's part, in the order of `CUE_NAMES`.
    cues: Sequence[float | None] = NO_CUES


#: What `Measured.parts` has for a part that a clip lacks.
ABSENT = (None, None, None, 0.0)


def render_jobs(settings: Settings, folder: str, batch: Batch) -> tuple[dict[str, Measured], dict[Source, Fingerprint]]:
    """Write each output to `folder` under its key. A job whose noise is silent is left out of the result.

    Raises:
        AudioError: a recording is damaged, is silent where it must be brought to a level, or needs more bits.
    """
    keep_freed_memory()
    jobs = batch.jobs
    # Jobs with one excerpt are next to each other, and then it is read and resampled once.
    fits = [(job.noises, job.frame) for job in jobs]
    fresh = [place == 0 or fit != fits[place - 1] for place, fit in enumerate(fits)]
    read = (part for job, new in zip(jobs, fresh, strict=True) for part in (job.signal, *(job.noises if new else ())))
    reader = Reader(filter(None, read), batch.unknown)
    studio = Studio(reader, batch.responses, settings)
    results = {}
    noise = None
    for job, new in zip(jobs, fresh, strict=True):
        # A rebuild repeats its manifest, whatever a new build would make of the same recordings.
        repeats = job.outputs[0].gains is not None
        if new:
            noise = studio.noise(job.noises, job.frame, allow_silence=repeats) if job.noises else None
        if job.noises and noise is None:
            continue
        signal = job.signal and studio.machine(job.signal, job.frame)
        if signal and noise and signal.samples.shape != noise.samples.shape:
            raise misfit()
        if (
            job.signal
            and signal
            and settings.level_each_clip
            and signal.source_rms < silence_rms(settings.bits)
            and not repeats
        ):
            raise AudioError(
                f"{job.name} is silent from sample {job.signal.start:,} on channel "
                f"{job.signal.channels[0]}, so mix.level: clip cannot bring it to a level. Exclude it in the spec."
            )
        for output in job.outputs:
            heard = None if output.snr_db is None else noise
            gains = output.gains or _gains(output, signal, heard, settings)
            if not repeats and (loss := _rounding_loss(signal, heard, gains, settings.bits)):
                step = (
                    "Set audio.bits: 24." if settings.bits == 16 else "Lower the SNR, or raise the recordings' level."
                )
                raise AudioError(f"{job.name}: rounding to {settings.bits} bits {loss}. {step}")
            results[output.key] = _write(output.key, signal, heard, gains, settings, folder)
    return results, reader.fingerprints


def _rounding_loss(signal: Sound | None, noise: Sound | None, gains: Sequence[float], bits: int) -> str:
    """What rounding would spoil, as the rest of a sentence. It is empty if nothing."""
    step = step_of(bits)
    if noise:
        if (steps := gains[1] * noise.output_rms / step) >= LEAST_NOISE_STEPS:
            return ""
        moved = 10 * math.log10(1 + 1 / 12 / max(steps, 1e-6) ** 2)
        return f"would move its SNR by {moved:.1f} dB, because the noise has an RMS of only {steps:.2g} steps"
    if signal is None or bits == 24 or signal.source_rms < silence_rms(24) or (signal.is_16_bit and gains[0] > 0.5):
        return ""
    steps = gains[0] * signal.output_rms / step
    return f"would lose what it holds, because it has an RMS of only {steps:.2g} steps" * (steps < _LEAST_MACHINE_STEPS)


def _write(
    key: str, signal: Sound | None, noise: Sound | None, gains: Sequence[float], settings: Settings, folder: str
) -> Measured:
    parts = [(sound, gain) for sound, gain in zip((signal, noise), gains, strict=True) if sound]
    scale = 1.0
    # Most clips are far from full scale, which their parts' peaks show without adding them up.
    if sum(gain * sound.output_peak for sound, gain in parts) > 0.999:
        scale = steady(headroom_scale(np.sum([gain * sound.samples for sound, gain in parts], axis=0), settings.bits))
        parts = [(sound, gain * scale) for sound, gain in parts]
    pcm, level = mix([(sound.samples, gain) for sound, gain in parts], settings.bits)
    # A cluster may run a task twice at once, so the file gets its name only when it is whole.
    file = os.path.join(folder, key)
    unfinished = f"{file}.{secrets.token_hex(4)}"
    write_wav(unfinished, pcm, settings.sample_rate)
    os.replace(unfinished, file)
    levels = [gain * sound.output_rms for sound, gain in parts]
    snr_db = round(20 * math.log10(levels[0] / levels[1]), 6) + 0.0 if len(levels) == 2 and all(levels) else None
    facts = [(it.hashes, it.offsets, it.rms, gain * it.weight) for sound, gain in parts for it in sound.shares]
    return Measured(
        level,
        pcm_sha256(pcm),
        snr_db,
        signal.source_peak if signal else None,
        scale,
        [*[ABSENT] * (signal is None), *facts],
        signal.cues if signal else NO_CUES,
    )


def _gains(output: Output, signal: Sound | None, noise: Sound | None, settings: Settings) -> tuple[float, float]:
    ratio = noise_ratio(output.level_rms, noise.source_rms, output.snr_db) if noise else 0.0
    levelling = (
        output.level_rms / signal.source_rms if signal and settings.level_each_clip and output.level_rms else 1.0
    )
    share = balanced_share(ratio) if settings.balanced else 1.0
    return levelling * share, ratio * share
