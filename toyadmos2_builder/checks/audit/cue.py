"""A cue is anything but the sound of a fault that might tell a clip's label. Each has a value for every row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Cue:
    """`name` is plain words that can stand within a sentence. Cues with one code and name give one finding."""

    code: str
    name: str
    values: np.ndarray
    #: Where it is tested. Every SNR has the same clips, so most cues need only one.
    snrs: Literal["cleanest", "others", "noisiest"] = "cleanest"
    #: Whether to test it among some test rows, which are of one machine.
    applies: Callable[[np.ndarray], bool] = lambda _: True


@dataclass(frozen=True, kw_only=True)
class Category(Cue):
    """Its values are codes, in no order."""

    #: A row's value, in words.
    shown: Callable[[int], str]
    #: Whether to report labels that share no value, even where chance could do that.
    is_plain: bool = False


@dataclass(frozen=True, kw_only=True)
class Quantity(Cue):
    """Its values have an order. One clip exceeds another if its lower bound is `least_gap` over the other's upper."""

    least_gap: float
    #: Where the labels are so far apart, that is reported even though chance could have ordered them so.
    plain_gap: float = 0.0
    #: Without these, the values are exact.
    bounds: tuple[np.ndarray, np.ndarray] | None = None
    #: The effect in words, given the mean gap from normals to anomalies, a normal row and an anomalous one.
    effect: Callable[[float, int, int], str]

    @property
    def low(self) -> np.ndarray:
        return self.bounds[0] if self.bounds else self.values

    @property
    def high(self) -> np.ndarray:
        return self.bounds[1] if self.bounds else self.values


def by_example(shown: Callable[[int], str]) -> Callable[[float, int, int], str]:
    """An `effect` that shows the two rows' values."""
    return lambda _, normal, anomaly: f"an anomaly has {shown(anomaly)} where a normal has {shown(normal)}"
