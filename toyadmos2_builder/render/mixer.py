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


class Gains(NamedTuple):
    signal_gain: float
    noise_gain: float
    peak_scale: float


class Output(NamedTuple):
    """One WAV of a clip. `snr_db` includes the domain's offset. A rebuild gives the `gains` that it must repeat."""

    key: str
    snr_db: float | None
    level_rms: float | None
    gains: Gains | None


class Job(NamedTuple):
    """One clip, and the WAVs of it that are still to be made. Their noise is None if they are all clean."""

    signal: Part
    noise: Part | None
    outputs: tuple[Output, ...]


class Measured(NamedTuple):
    """The manifest's columns that only the audio can give."""

    rms: float
    sha256: str
    measured_snr_db: float | None
    recording_sha256: list[str]
    noise_sha256: list[str] | None
    noise_rms: float | None
    signal_rms: float
    signal_peak: float
    signal_gain: float
    noise_gain: float
    peak_scale: float


class _Sound(NamedTuple):
    """A part at the output rate, with what was measured before resampling."""

    samples: np.ndarray
    hashes: list[str]
    source_rms: float
    source_peak: float
    output_rms: float
    output_peak: float


def render_jobs(settings: Settings, folder: str, jobs: Sequence[Job]) -> dict[str, Measured]:
    """Write each output to `folder` under its key. A job whose noise is silent is left out of the result.

    Raises:
        AudioError: a recording is damaged, or is silent where it must be brought to a level.
    """
    # Jobs with one excerpt are next to each other, and then it is read and resampled once.
    fits = [(job.noise, job.signal.frames, job.signal.rate) for job in jobs]
    fresh = [place == 0 or fit != fits[place - 1] for place, fit in enumerate(fits)]
    noises = (job.noise for job, new in zip(jobs, fresh, strict=True) if new and job.noise)
    reader = Reader([*(job.signal for job in jobs), *noises])
    results = {}
    noise = None
    for job, new in zip(jobs, fresh, strict=True):
        if new:
            noise = _load(reader, job.noise, job.signal, settings) if job.noise else None
        if noise and noise.source_rms < SILENCE_RMS:
            continue
        signal = _load(reader, job.signal, job.signal, settings)
        if settings.level_each_clip and signal.source_rms < SILENCE_RMS:
            raise AudioError(
                f"{job.signal.recordings[0].source} is silent from sample {job.signal.start:,} on channel "
                f"{job.signal.channels[0]}, so mix.level: clip cannot bring it to a level. Exclude it in the spec."
            )
        for output in job.outputs:
            results[output.key] = _write(output, signal, None if output.snr_db is None else noise, settings, folder)
    return results


def _load(reader: Reader, part: Part, like: Part, settings: Settings) -> _Sound:
    """Read a part, give it the length and rate of the machine's part, measure it there, and resample it."""
    stored, hashes = reader.read(part)
    needed = -(-like.frames * part.rate // like.rate)
    if len(stored) < needed:
        stored = np.resize(stored, (needed, stored.shape[1]))
    samples = resample(as_float(stored, np.float64), part.rate, like.rate, settings.resampler)[: like.frames]
    output = resample(samples, like.rate, settings.sample_rate, settings.resampler)
    level = _steady(rms(samples, any_order=stored.dtype == np.int16 and part.rate == like.rate))
    return _Sound(output, hashes, level, peak(stored), rms(output, any_order=True), peak(output))


def _write(output: Output, signal: _Sound, noise: _Sound | None, settings: Settings, folder: str) -> Measured:
    gains = output.gains or _gains(output, signal, noise, settings)
    sounds = (signal, noise) if noise else (signal,)
    # Most clips are far from full scale, which their parts' peaks show without adding them up.
    if sum(gain * sound.output_peak for sound, gain in zip(sounds, gains, strict=False)) > 0.999:
        scale = headroom_scale(gains.signal_gain * signal.samples + (gains.noise_gain * noise.samples if noise else 0))
        gains = Gains(*(gain * _steady(scale) for gain in gains))
    pcm, level = mix([(sound.samples, gain) for sound, gain in zip(sounds, gains, strict=False)])
    # A cluster may run a task twice at once, so the file gets its name only when it is whole.
    file = os.path.join(folder, output.key)
    unfinished = f"{file}.{secrets.token_hex(4)}"
    write_wav(unfinished, pcm, settings.sample_rate)
    os.replace(unfinished, file)
    heard = (gains.signal_gain * signal.output_rms, gains.noise_gain * noise.output_rms if noise else 0)
    return Measured(
        level,
        pcm_sha256(pcm),
        round(20 * math.log10(heard[0] / heard[1]), 6) + 0.0 if all(heard) else None,
        signal.hashes,
        noise.hashes if noise else None,
        noise.source_rms if noise else None,
        signal.source_rms,
        signal.source_peak,
        *gains,
    )


def _gains(output: Output, signal: _Sound, noise: _Sound | None, settings: Settings) -> Gains:
    ratio = noise_ratio(output.level_rms, noise.source_rms, output.snr_db) if noise else 0.0
    levelling = output.level_rms / signal.source_rms if settings.level_each_clip and output.level_rms else 1.0
    share = 1 / (1 + ratio) if settings.balanced else 1.0
    return Gains(levelling * share, ratio * share, 1.0)


def _steady(value: float) -> float:
    """Drop the last bits, which after resampling depend on the processor, so that they do not reach the manifest."""
    return float(f"{value:.12g}")
