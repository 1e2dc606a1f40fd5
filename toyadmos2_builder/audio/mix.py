"""The arithmetic of mixing: levels, Eq. 1's gain, and rounding to 16 bits."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from toyadmos2_builder.audio.wav import FULL_SCALE, as_float

#: An RMS under half a 16-bit step is silence: at most dither, which a gain would turn into a clip's only noise.
SILENCE_RMS = 0.5 / FULL_SCALE
#: So many float64 samples stay in the processor's cache.
_CACHED_SAMPLES = 2**15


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


def peak(samples: np.ndarray) -> float:
    """The largest magnitude of 16-bit or floating-point samples, at full scale 1.0."""
    return float(np.abs(as_float(np.array([samples.min(), samples.max()]), np.float64)).max())


def headroom_scale(mixture: np.ndarray) -> float:
    """1 if the samples round to 16 bits, and otherwise the factor that brings their peak to the largest step."""
    fits = mixture.min() * FULL_SCALE >= -FULL_SCALE - 0.5 and mixture.max() * FULL_SCALE < FULL_SCALE - 0.5
    return 1.0 if fits else (FULL_SCALE - 1) / FULL_SCALE / peak(mixture)


def mix(parts: Sequence[tuple[np.ndarray, float]]) -> tuple[np.ndarray, float]:
    """Add (frames, channels) samples times their gains, and round half to even. The sum must fit in 16 bits.

    Gives the int16 samples and their RMS.
    """
    (first, first_gain), *others = parts
    pcm = np.empty(first.shape, "<i2")
    energy = 0.0
    step = max(1, _CACHED_SAMPLES // first.shape[1])
    for block in (slice(start, start + step) for start in range(0, len(first), step)):
        steps = first[block] * (first_gain * FULL_SCALE)
        for samples, gain in others:
            steps += samples[block] * (gain * FULL_SCALE)
        pcm[block] = np.rint(steps, out=steps)
        # Whole numbers of this size add up exactly in any order, so BLAS will do.
        energy += float(np.vdot(steps, steps))
    return pcm, math.sqrt(energy / pcm.size) / FULL_SCALE
