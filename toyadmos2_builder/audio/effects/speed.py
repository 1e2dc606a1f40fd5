"""Play a sound faster or slower, which moves its pitch too."""

import math
from fractions import Fraction

import numpy as np

from toyadmos2_builder.audio.effects.response import RINGING_FRAMES
from toyadmos2_builder.audio.resample import resample

#: A speed is rounded to so many decimals, so that it is a ratio of small whole numbers.
DECIMALS = 4


def as_ratio(speed: float) -> Fraction:
    return Fraction(round(speed * 10**DECIMALS), 10**DECIMALS)


def needed(speed: Fraction, before: int, frames: int) -> tuple[int, int]:
    """The samples to play, before and from some point, in order to hear so many before and from it."""
    if speed == 1:
        return before, frames
    ringing = RINGING_FRAMES * max(Fraction(1), 1 / speed)
    periods = math.ceil((before + ringing) / speed.denominator)
    return periods * speed.numerator, math.ceil((frames + ringing) * speed)


def played(samples: np.ndarray, speed: Fraction, before: int, frames: int, resampler: str) -> np.ndarray:
    """What is heard around that point, given the samples that are `needed`."""
    point = int(needed(speed, before, frames)[0] / speed)
    return resample(samples, speed.numerator, speed.denominator, resampler)[point - before : point + frames]
