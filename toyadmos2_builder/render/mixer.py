"""What a worker does: turn jobs into WAVs. A WAV is a pure function of its job and the recordings."""

import math
import os
import secrets
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from toyadmos2_builder.audio.cues import CUE_NAMES, file_cues, sound_cues
from toyadmos2_builder.audio.fingerprint import Fingerprint
from toyadmos2_builder.audio.mix import headroom_scale, mix, noise_ratio, offsets_of, peak, rms, silence_rms, step_of
from toyadmos2_builder.audio.resample import resample
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.audio.wav import FULL_SCALE, as_float, pcm_sha256, write_wav
from toyadmos2_builder.base.errors import AudioError
from toyadmos2_builder.render.reader import Part, Reader

#: Rounding adds noise of a twelfth of a squared step. Added noise of so many steps grows by 0.5 dB from that.
_LEAST_NOISE_STEPS = math.sqrt(1 / 12 / (10**0.05 - 1))
#: Under a machine of so many steps, that noise is 20 dB down.
_LEAST_MACHINE_STEPS = math.sqrt(100 / 12)


class Settings(NamedTuple):
    """What the spec says of every clip."""

    sample_rate: int
    resampler: str
    bits: int
    level_each_clip: bool
    balanced: bool


class Output(NamedTuple):
    """One WAV of a clip. `snr_db` includes the domain's offset. A rebuild gives the `gains` that it must repeat."""

    key: str
    snr_db: float | None
    level_rms: float | None
    #: One for each part.
    gains: tuple[float, ...] | None


class Mixture(NamedTuple):
    """One clip, and the WAVs of it that are still to be made. The machine is None in a clip of noise alone."""

    signal: Part | None
    #: Empty if the WAVs are all clean.
    noises: tuple[Part, ...]
    outputs: tuple[Output, ...]

    @property
    def lead(self) -> Part:
        """The part whose length and rate the others are given."""
        return self.signal or self.noises[0]


class Batch(NamedTuple):
    """A worker's task: clips to render, and the recordings among theirs whose fingerprints are not known yet."""

    jobs: Sequence[Mixture]
    unknown: frozenset[Source]


_NO_CUES = (None,) * len(CUE_NAMES)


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
    cues: Sequence[float | None] = _NO_CUES


#: What `Measured.parts` has for a part that a clip lacks.
ABSENT = (None, None, None, 0.0)


class _Sound(NamedTuple):
    """A part at the output rate, with what was measured before resampling. No offset counts toward an RMS."""

    samples: np.ndarray
    hashes: list[str]
    #: What was taken out of each channel.
    offsets: list[float]
    is_16_bit: bool
    source_rms: float
    source_peak: float
    output_rms: float
    output_peak: float
    cues: Sequence[float | None]


def render_jobs(settings: Settings, folder: str, batch: Batch) -> tuple[dict[str, Measured], dict[Source, Fingerprint]]:
    """Write each output to `folder` under its key. A job whose noise is silent is left out of the result.

    Raises:
        AudioError: a recording is damaged, is silent where it must be brought to a level, or needs more bits.
    """
    jobs = batch.jobs
    # Jobs with one excerpt are next to each other, and then it is read and resampled once.
    fits = [(job.noises, job.lead.frames, job.lead.rate) for job in jobs]
    fresh = [place == 0 or fit != fits[place - 1] for place, fit in enumerate(fits)]
    read = (part for job, new in zip(jobs, fresh, strict=True) for part in (job.signal, *(job.noises if new else ())))
    reader = Reader(filter(None, read), batch.unknown)
    results = {}
    noises: list[_Sound] = []
    for job, new in zip(jobs, fresh, strict=True):
        # A rebuild repeats its manifest, whatever a new build would make of the same recordings.
        silence, repeats = silence_rms(settings.bits), job.outputs[0].gains is not None
        if new:
            noises = [_load(reader, part, job.lead, settings) for part in job.noises]
        if any(noise.source_rms < silence for noise in noises) and not repeats:
            continue
        signal = job.signal and _load(reader, job.signal, job.lead, settings, with_cues=True)
        if signal and settings.level_each_clip and signal.source_rms < silence and not repeats:
            raise AudioError(
                f"{job.lead.recordings[0].source} is silent from sample {job.lead.start:,} on channel "
                f"{job.lead.channels[0]}, so mix.level: clip cannot bring it to a level. Exclude it in the spec."
            )
        for output in job.outputs:
            heard = [] if output.snr_db is None else noises
            gains = output.gains or _gains(output, signal, heard, settings)
            if not repeats and (loss := _rounding_loss(signal, heard, gains, settings.bits)):
                step = (
                    "Set audio.bits: 24." if settings.bits == 16 else "Lower the SNR, or raise the recordings' level."
                )
                raise AudioError(f"{job.lead.recordings[0].source}: rounding to {settings.bits} bits {loss}. {step}")
            results[output.key] = _write(output.key, signal, heard, gains, settings, folder)
    return results, reader.fingerprints


def _load(reader: Reader, part: Part, like: Part, settings: Settings, *, with_cues: bool = False) -> _Sound:
    """Read a part, give it the length and rate of the machine's part, measure it there, and resample it."""
    stored, hashes = reader.read(part)
    headers = [recording.header for recording in part.recordings]
    cues = (*sound_cues(stored, part.rate), *file_cues(headers)) if with_cues else _NO_CUES
    needed = -(-like.frames * part.rate // like.rate)
    if len(stored) < needed:
        stored = np.resize(stored, (needed, stored.shape[1]))
    samples = as_float(stored, np.float64)
    means = [_steady(mean) for mean in offsets_of(samples)]
    offsets = list(part.offsets) or means
    # The squares of 16-bit values add up exactly, in any order.
    is_exact = stored.dtype == np.int16 and part.rate == like.rate
    level = _about(rms(samples, any_order=True), means) if is_exact else None
    if any(offsets):
        samples = samples - offsets
    remaining = np.subtract(means, offsets)
    samples = resample(samples, part.rate, like.rate, settings.resampler)[: like.frames]
    output = resample(samples, like.rate, settings.sample_rate, settings.resampler)
    if level is None:
        level = rms(samples - remaining if remaining.any() else samples)
    heard = _about(rms(output, any_order=True), offsets_of(output))
    is_16_bit = stored.dtype == np.int16 or not (stored[:4096] * FULL_SCALE % 1).any()
    return _Sound(output, hashes, offsets, is_16_bit, _steady(level), peak(stored), heard, peak(output), cues)


def _about(level: float, means: Sequence[float]) -> float:
    """An RMS over all channels, without their offsets."""
    return math.sqrt(max(0.0, level**2 - fmean(mean**2 for mean in means)))


def _rounding_loss(signal: _Sound | None, noises: Sequence[_Sound], gains: Sequence[float], bits: int) -> str:
    """What rounding would spoil, as the rest of a sentence. It is empty if nothing."""
    step = step_of(bits)
    if noises:
        noise = math.hypot(*(gain * it.output_rms for it, gain in zip(noises, gains[1:], strict=False))) / step
        if noise >= _LEAST_NOISE_STEPS:
            return ""
        moved = 10 * math.log10(1 + 1 / 12 / max(noise, 1e-6) ** 2)
        return f"would move its SNR by {moved:.1f} dB, because the noise has an RMS of only {noise:.2g} steps"
    if signal is None or bits == 24 or signal.source_rms < silence_rms(24) or (signal.is_16_bit and gains[0] > 0.5):
        return ""
    steps = gains[0] * signal.output_rms / step
    return f"would lose what it holds, because it has an RMS of only {steps:.2g} steps" * (steps < _LEAST_MACHINE_STEPS)


def _write(
    key: str, signal: _Sound | None, noises: Sequence[_Sound], gains: Sequence[float], settings: Settings, folder: str
) -> Measured:
    parts = [(sound, gain) for sound, gain in zip((signal, *noises), gains, strict=False) if sound]
    scale = 1.0
    # Most clips are far from full scale, which their parts' peaks show without adding them up.
    if sum(gain * sound.output_peak for sound, gain in parts) > 0.999:
        scale = _steady(headroom_scale(np.sum([gain * sound.samples for sound, gain in parts], axis=0), settings.bits))
        parts = [(sound, gain * scale) for sound, gain in parts]
    pcm, level = mix([(sound.samples, gain) for sound, gain in parts], settings.bits)
    # A cluster may run a task twice at once, so the file gets its name only when it is whole.
    file = os.path.join(folder, key)
    unfinished = f"{file}.{secrets.token_hex(4)}"
    write_wav(unfinished, pcm, settings.sample_rate)
    os.replace(unfinished, file)
    machine, *noise = [0.0] * (signal is None) + [gain * sound.output_rms for sound, gain in parts]
    snr_db = round(20 * math.log10(machine / math.hypot(*noise)), 6) + 0.0 if machine and any(noise) else None
    facts = [(sound.hashes, sound.offsets, sound.source_rms, gain) for sound, gain in parts]
    return Measured(
        level,
        pcm_sha256(pcm),
        snr_db,
        signal.source_peak if signal else None,
        scale,
        [*[ABSENT] * (signal is None), *facts],
        signal.cues if signal else _NO_CUES,
    )


def _gains(output: Output, signal: _Sound | None, noises: Sequence[_Sound], settings: Settings) -> tuple[float, ...]:
    """Several noises share one gain, and their powers add."""
    ratio = (
        noise_ratio(output.level_rms, math.hypot(*(it.source_rms for it in noises)), output.snr_db) if noises else 0.0
    )
    levelling = (
        output.level_rms / signal.source_rms if signal and settings.level_each_clip and output.level_rms else 1.0
    )
    share = 1 / (1 + ratio) if settings.balanced else 1.0
    return levelling * share, *[ratio * share] * len(noises)


def _steady(value: float) -> float:
    """Drop the last bits, which after resampling depend on the processor, so that they do not reach the manifest."""
    return float(f"{value:.12g}")
