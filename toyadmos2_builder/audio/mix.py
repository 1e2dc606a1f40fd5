"""The arithmetic of mixing: levels, Eq. 1's gain, and rounding to 16 bits."""

import math
from typing import Any, NamedTuple

import numpy as np

from toyadmos2_builder.audio.wav import FULL_SCALE

#: An RMS under half a 16-bit step is silence: at most dither, which a gain would turn into a clip's only noise.
SILENCE_RMS = 0.5 / FULL_SCALE
#: So many float64 samples stay in the processor's cache.
_CACHED_SAMPLES = 2**15


def rms(samples: np.ndarray) -> float:
    """The root mean square over all samples. NumPy's pairwise sum, unlike BLAS, is the same on every processor."""
    flat = samples.reshape(-1)
    blocks = (flat[start : start + _CACHED_SAMPLES] for start in range(0, flat.size, _CACHED_SAMPLES))
    return math.sqrt(math.fsum(np.square(block, dtype=np.float64).sum() for block in blocks) / flat.size)


def noise_ratio(level_rms: Any, noise_rms: Any, snr_db: Any) -> Any:
    """Eq. 1: the factor k that puts noise `snr_db` below the machine's level. Takes numbers or arrays."""
    return level_rms / noise_rms / 10 ** (snr_db / 20)


class Mixture(NamedTuple):
    """16-bit samples and their RMS. If `scale` is below 1 they overflowed: multiply both gains by it, and mix again."""

    pcm: np.ndarray
    rms: float
    scale: float


def mix(signal: np.ndarray, signal_gain: float, noise: np.ndarray | None, noise_gain: float) -> Mixture:
    """Add the gained parts, which are (frames, channels), and round half to even."""
    pcm = np.empty(signal.shape, "<i2")
    low = high = energy = 0.0
    step = max(1, _CACHED_SAMPLES // signal.shape[1])
    for block in (slice(start, start + step) for start in range(0, len(signal), step)):
        steps = signal[block] * (signal_gain * FULL_SCALE)
        if noise is not None:
            steps += noise[block] * (noise_gain * FULL_SCALE)
        low, high = min(low, steps.min()), max(high, steps.max())
        with np.errstate(invalid="ignore"):
            pcm[block] = np.rint(steps, out=steps)
        # Whole numbers of this size add up exactly in any order, so BLAS will do.
        energy += float(np.vdot(steps, steps))
    fits = low >= -FULL_SCALE - 0.5 and high < FULL_SCALE - 0.5
    scale = 1.0 if fits else float((FULL_SCALE - 1) / max(high, -low))
    return Mixture(pcm, math.sqrt(energy / pcm.size) / FULL_SCALE, scale)
