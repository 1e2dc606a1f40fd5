"""Make clips audible in a browser. ToyADMOS2 lies near 60 dB below full scale, where a plain player gives silence.

Both pages store sound as WAV. A lossy codec could hide a faint fault, and in a FLAC file Chromium cannot seek to the
last frames, whatever their size: its player then stops with an error.
"""

import math

import numpy as np

from toyadmos2_builder.audio.resample import resample
from toyadmos2_builder.audio.wav import FULL_SCALE, wav_parts

MEDIA_TYPE = "audio/wav"
#: Samples are raised no further than this, so that a click on a page never startles.
_COMFORTABLE_RMS = 0.125
_MOST_DOUBLINGS = 12
#: Rates that every browser plays.
_RATES = range(8000, 48001)


def doublings(peak: float, rms: float) -> int:
    """How often samples can be doubled before they clip or grow loud.

    A gain that is a power of two loses nothing.
    """
    if peak <= 0 or rms <= 0:
        return 0
    room = min((FULL_SCALE - 1) / FULL_SCALE / peak, _COMFORTABLE_RMS / rms)
    return min(max(math.floor(math.log2(room)), 0), _MOST_DOUBLINGS)


def wav(samples: np.ndarray, rate: int, doubled: int) -> bytes:
    """Mono samples at full scale 1.0, times `2**doubled`, as a 16-bit WAV file."""
    playable = min(max(rate, _RATES[0]), _RATES[-1])
    steps = np.rint(resample(samples, rate, playable) * (FULL_SCALE << doubled))
    return b"".join(wav_parts(steps.clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)[:, None], playable))


def first_channel(samples: np.ndarray) -> np.ndarray:
    """What the detectors hear of a clip."""
    return samples if samples.ndim == 1 else samples[:, 0]
