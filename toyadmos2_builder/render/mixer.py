"""What a worker does: turn jobs into WAVs. A WAV is a pure function of its job and the recordings."""

import math
import os
import secrets
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from toyadmos2_builder.audio.mix import SILENCE_RMS, headroom_scale, mix, noise_ratio, peak, rms
from toyadmos2_builder.audio.resample import resample
from toyadmos2_builder.audio.wav import as_float, pcm_sha256, write_wav
from toyadmos2_builder.base.errors import AudioError
from toyadmos2_builder.render.reader import Part, Reader


class Settings(NamedTuple):
    """What the spec says of every clip."""

    sample_rate: int
    resampler: str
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


class Measured(NamedTuple):
    """The manifest's columns that only the audio can give."""

    rms: float
    sha256: str
    measured_snr_db: float | None
    signal_peak: float | None
    peak_scale: float
    #: The hashes, the RMS and the gain of the machine, and then of each noise.
    parts: list[tuple[list[str] | None, float | None, float]]


#: What `Measured.parts` has for a part that a clip lacks.
ABSENT = (None, None, 0.0)


class _Sound(NamedTuple):
    """A part at the output rate, with what was measured before resampling."""

    samples: np.ndarray
    hashes: list[str]
    source_rms: float
    source_peak: float
    output_rms: float
    output_peak: float


def render_jobs(settings: Settings, folder: str, jobs: Sequence[Mixture]) -> dict[str, Measured]:
    """Write each output to `folder` under its key. A job whose noise is silent is left out of the result.

    Raises:
        AudioError: a recording is damaged, or is silent where it must be brought to a level.
    """
    # Jobs with one excerpt are next to each other, and then it is read and resampled once.
    fits = [(job.noises, job.lead.frames, job.lead.rate) for job in jobs]
    fresh = [place == 0 or fit != fits[place - 1] for place, fit in enumerate(fits)]
    read = (part for job, new in zip(jobs, fresh, strict=True) for part in (job.signal, *(job.noises if new else ())))
    reader = Reader(filter(None, read))
    results = {}
    noises: list[_Sound] = []
    for job, new in zip(jobs, fresh, strict=True):
        if new:
            noises = [_load(reader, part, job.lead, settings) for part in job.noises]
        if any(noise.source_rms < SILENCE_RMS for noise in noises):
            continue
        signal = job.signal and _load(reader, job.signal, job.lead, settings)
        if signal and settings.level_each_clip and signal.source_rms < SILENCE_RMS:
            raise AudioError(
                f"{job.lead.recordings[0].source} is silent from sample {job.lead.start:,} on channel "
                f"{job.lead.channels[0]}, so mix.level: clip cannot bring it to a level. Exclude it in the spec."
            )
        for output in job.outputs:
            results[output.key] = _write(output, signal, [] if output.snr_db is None else noises, settings, folder)
    return results


def _load(reader: Reader, part: Part, like: Part, settings: Settings) -> _Sound:
    """Read a part, give it the length and rate of the machine's part, measure it there, and resample it."""
    stored, hashes = reader.read(part)
    needed = -(-like.frames * part.rate // like.rate)
    if len(stored) < needed:
        stored = np.resize(stored, (needed, stored.shape[1]))
    samples = as_float(stored, np.float64) - part.offsets if any(part.offsets) else as_float(stored, np.float64)
    samples = resample(samples, part.rate, like.rate, settings.resampler)[: like.frames]
    output = resample(samples, like.rate, settings.sample_rate, settings.resampler)
    level = _steady(
        rms(samples, any_order=stored.dtype == np.int16 and part.rate == like.rate and not any(part.offsets))
    )
    return _Sound(output, hashes, level, peak(stored), rms(output, any_order=True), peak(output))


def _write(
    output: Output, signal: _Sound | None, noises: Sequence[_Sound], settings: Settings, folder: str
) -> Measured:
    gains = output.gains or _gains(output, signal, noises, settings)
    parts = [(sound, gain) for sound, gain in zip((signal, *noises), gains, strict=False) if sound]
    scale = 1.0
    # Most clips are far from full scale, which their parts' peaks show without adding them up.
    if sum(gain * sound.output_peak for sound, gain in parts) > 0.999:
        scale = _steady(headroom_scale(np.sum([gain * sound.samples for sound, gain in parts], axis=0)))
        parts = [(sound, gain * scale) for sound, gain in parts]
    pcm, level = mix([(sound.samples, gain) for sound, gain in parts])
    # A cluster may run a task twice at once, so the file gets its name only when it is whole.
    file = os.path.join(folder, output.key)
    unfinished = f"{file}.{secrets.token_hex(4)}"
    write_wav(unfinished, pcm, settings.sample_rate)
    os.replace(unfinished, file)
    machine, *noise = [0.0] * (signal is None) + [gain * sound.output_rms for sound, gain in parts]
    snr_db = round(20 * math.log10(machine / math.hypot(*noise)), 6) + 0.0 if machine and any(noise) else None
    facts = [(sound.hashes, sound.source_rms, gain) for sound, gain in parts]
    return Measured(
        level,
        pcm_sha256(pcm),
        snr_db,
        signal.source_peak if signal else None,
        scale,
        [*[ABSENT] * (signal is None), *facts],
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
