"""High-pass and low-pass filters."""

import math

import numpy as np

from toyadmos2_builder.audio.effects.kernel import Kernel

_ORDER = 4
#: The ringing is cut off where it has fallen to this, which is far below a step of 24 bits.
_NEGLIGIBLE = 1e-11
#: The highest cutoff, as a share of the sample rate. Nearer to a half, the filter rings without end.
HIGHEST_CUTOFF = 0.499


def butterworth(kind: str, hertz: float, rate: int) -> Kernel:
    """`kind` is `highpass` or `lowpass`. It runs forward only, as a microphone's own filter does."""
    from scipy.signal import butter, sosfilt, zpk2sos

    zeros, poles, factor = butter(_ORDER, hertz, kind, fs=rate, output="zpk")
    impulse = np.zeros(_ORDER + math.ceil(math.log(_NEGLIGIBLE) / math.log(np.abs(poles).max())))
    impulse[0] = 1
    return Kernel(sosfilt(zpk2sos(zeros, poles, factor), impulse)[:, None])
