"""The arithmetic of mixing: levels, Eq. 1's gain, and rounding to 16 bits."""

import math
from typing import Any

import numpy as np

from toyadmos2_builder.audio.wav import FULL_SCALE

#: An RMS under half a 16-bit step is silence: at most dither, which a gain would turn into a clip's only noise.
SILENCE_RMS = 0.5 / FULL_SCALE


def rms(samples: np.ndarray) -> float:
    """The root mean square over all samples. NumPy's pairwise sum, unlike BLAS, is the same on every processor."""
    return math.sqrt(np.square(samples, dtype=np.float64).sum() / samples.size)


def noise_ratio(level_rms: Any, noise_rms: Any, snr_db: Any) -> Any:
    """Eq. 1: the factor k that puts noise `snr_db` below the machine's level. Takes numbers or arrays."""
    return level_rms / noise_rms / 10 ** (snr_db / 20)


def mix(
    signal: np.ndarray, signal_gain: float, noise: np.ndarray | None, noise_gain: float
) -> tuple[np.ndarray, float]:
    """Give the gained sum in 16-bit steps, rounded half to even, and the scale that it needs to fit in 16 bits.

    The scale is 1 for a sum that fits. Otherwise multiply both gains by it and mix again.
    """
    steps = signal * (signal_gain * FULL_SCALE)
    if noise is not None:
        steps += noise * (noise_gain * FULL_SCALE)
    low, high = steps.min(), steps.max()
    fits = low >= -FULL_SCALE - 0.5 and high < FULL_SCALE - 0.5
    return np.rint(steps, out=steps), 1.0 if fits else float((FULL_SCALE - 1) / max(high, -low))
