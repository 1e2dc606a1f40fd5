"""The arithmetic of mixing: levels, Eq. 1's gain, and rounding."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from toyadmos2_builder.audio.wav import as_float

#: So many float64 samples stay in the processor's cache.
_CACHED_SAMPLES = 2**15


def step_of(bits: Any) -> Any:
    """The distance between two sample values, at full scale 1.0. Takes a number or an array."""
    return 2.0 ** (1 - bits)


def silence_rms(bits: Any) -> Any:
    """An RMS under half a step is silence: at most dither, which a gain would turn into a clip's only noise."""
    return step_of(bits) / 2


def offsets_of(samples: np.ndarray) -> list[float]:
    """The mean of each channel of float64 samples."""
    return [float(channel.sum()) / len(samples) for channel in samples.T]


def rms(samples: np.ndarray, *, any_order: bool = False) -> float:
    """The root mean square over all samples, the same on every processor.

    `any_order` lets BLAS add the squares, in a third of the time. Their last bits then depend on the processor, unless
    the samples are float64 of 16-bit values, whose squares add up exactly.
    """
    if any_order:
        return math.sqrt(np.vdot(samples, samples) / samples.size)
    flat = samples.reshape(-1)
    blocks = (flat[start : start + _CACHED_SAMPLES] for start in range(0, flat.size, _CACHED_SAMPLES))
    return math.sqrt(math.fsum(np.square(block, dtype=np.float64).sum() for block in blocks) / flat.size)


def noise_ratio(level_rms: Any, noise_rms: Any, snr_db: Any) -> Any:
    """Eq. 1: the factor k that puts noise `snr_db` below the machine's level. Takes numbers or arrays."""
    return level_rms / noise_rms / 10 ** (snr_db / 20)


def balanced_share(ratio: float) -> float:
    """What `mix.gain: balanced` multiplies a mixture by, given Eq. 1's k."""
    return 1 / (1 + ratio)


def peak(samples: np.ndarray) -> float:
    """The largest magnitude of whole or floating-point samples, at full scale 1.0."""
    return float(np.abs(as_float(np.array([samples.min(), samples.max()]), np.float64)).max())


def headroom_scale(mixture: np.ndarray, bits: int) -> float:
    """1 if the samples round to so many bits, and otherwise the factor that brings their peak to the largest step."""
    step = step_of(bits)
    return 1.0 if mixture.min() >= -1 - step / 2 and mixture.max() < 1 - step / 2 else (1 - step) / peak(mixture)


def mix(parts: Sequence[tuple[np.ndarray, float]], bits: int) -> tuple[np.ndarray, float]:
    """Add (frames, channels) samples times their gains, and round half to even. The sum must fit in `bits`.

    Gives the whole samples and their RMS.
    """
    (first, first_gain), *others = parts
    pcm, full_scale = np.empty(first.shape, "<i2" if bits == 16 else "<i4"), 1 / step_of(bits)
    energy = 0.0
    step = max(1, _CACHED_SAMPLES // first.shape[1])
    for block in (slice(start, start + step) for start in range(0, len(first), step)):
        steps = first[block] * (first_gain * full_scale)
        for samples, gain in others:
            steps += samples[block] * (gain * full_scale)
        pcm[block] = np.rint(steps, out=steps)
        # The squares of 16-bit numbers add up exactly in any order, so BLAS will do for those.
        energy += float(np.vdot(steps, steps) if bits == 16 else np.square(steps).sum())
    return pcm if bits == 16 else pcm << 8, math.sqrt(energy / pcm.size) / full_scale
