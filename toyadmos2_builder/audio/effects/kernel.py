"""An effect that does not change with time, as its impulse response."""

from typing import NamedTuple

import numpy as np


class Kernel(NamedTuple):
    """`taps` is (frames, channels). The first `ahead` of them act on samples that are still to come."""

    taps: np.ndarray
    ahead: int = 0

    @property
    def behind(self) -> int:
        """How many earlier samples still sound."""
        return len(self.taps) - 1 - self.ahead

    def then(self, other: "Kernel") -> "Kernel":
        return Kernel(_convolved(self.taps, other.taps, "full"), self.ahead + other.ahead)

    def applied(self, samples: np.ndarray) -> np.ndarray:
        """Filter (frames, channels) samples. The result lacks the first `behind` and the last `ahead` of them."""
        return _convolved(samples, self.taps, "valid")


def gain(decibels: float) -> Kernel:
    return Kernel(np.full((1, 1), 10 ** (decibels / 20)))


def _convolved(first: np.ndarray, second: np.ndarray, mode: str) -> np.ndarray:
    if len(second) == 1 or (len(first) == 1 and mode == "full"):
        return first * second
    from scipy.signal import oaconvolve

    return oaconvolve(np.ascontiguousarray(first.T), np.ascontiguousarray(second.T), mode, axes=1).T
