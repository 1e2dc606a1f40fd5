"""`ensemble`: a weighted mean of its members' standardised scores."""

import itertools
import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from toyadmos2_builder.detectors.base import DetectorError, require

#: The most combinations of weights that a search tries. Six members at a step of 0.05 have 53,130.
MAX_COMBINATIONS = 60_000


class Ensemble:
    """The options of an ensemble. It hears no audio: scoring runs its members and joins their scores.

    Args:
        members: detectors by name. By default, the others in the call.
        development: another benchmark, on which the weights are searched. Without one they are equal.
        step: the spacing of the search's grid.
    """

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "wang2023": {"members": ("mdam-cosine", "mdam-knn", "mahalanobis-smote")},
        "lopez2021": {"members": ("xvector1d", "wavenet-xvector", "nf-cdee")},
    }

    def __init__(self, members: tuple[str, ...] = (), development: str | None = None, step: float = 0.05) -> None:
        divides = 1e-6 <= step <= 1 and math.isclose(1 / step, round(1 / step))
        require(divides, "step", step, "a number that divides 1, such as 0.05 or 0.1")
        self.members, self.development, self.step = members, development, step


def standardised(scores: np.ndarray, training_scores: np.ndarray) -> np.ndarray:
    """Scores in deviations from the mean of the training scores. If those are all equal, only the mean is removed."""
    spread = training_scores.std() if np.ptp(training_scores) else 1.0
    return (scores - training_scores.mean()) / spread


def weight_grid(members: int, step: float) -> np.ndarray:
    """Every convex combination in multiples of `step`, a row each, those nearest to equal weights first.

    Raises:
        DetectorError: there are more than `MAX_COMBINATIONS`.
    """
    parts = round(1 / step)
    places = parts + members - 1
    if (count := math.comb(places, members - 1)) > MAX_COMBINATIONS:
        raise DetectorError(
            f"ensemble: {members} members at a step of {step} give {count:,} combinations; the limit is "
            f"{MAX_COMBINATIONS:,}. Name fewer members, or give a larger ensemble.step."
        )
    dividers = np.array(list(itertools.combinations(range(places), members - 1)))
    shares = np.diff(dividers, axis=1, prepend=-1, append=places) - 1
    return shares[np.argsort(np.square(shares).sum(axis=1), kind="stable")] / parts
