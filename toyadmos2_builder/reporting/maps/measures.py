"""SEP, DSUP and the size of a shift, measured among the points themselves and never on their map.

Fernandez and Plumbley judge separability (SEP) and discriminative support (DSUP) by eye. These numbers are ours.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import pairwise_distances_chunked
from sklearn.neighbors import NearestNeighbors

from toyadmos2_builder.metrics.bootstrap import Bootstrap
from toyadmos2_builder.metrics.estimate import Estimate, mean
from toyadmos2_builder.reporting.maps.folds import conditions_of, folds_of

NEIGHBOURS = 15
#: A distance is an outlier this many interquartile ranges above the upper quartile: Tukey's outer fence.
_FENCE = 3
#: Each unit is tested in one fold and votes in the others, so a chance likeness of two units counts twice. A bootstrap
#: of the votes sees it once.
_VOTING_VARIANCE = 2.0


class Measures(NamedTuple):
    """The numbers of one map. Each is None where the points do not allow it; only a target domain has a `shift`."""

    sep: Estimate | None
    dsup: Estimate | None
    shift: float | None

    def in_words(self) -> dict[str, tuple[str, str]]:
        """Each number and its interval as the page and the pictures write them. What does not exist is ""."""
        words = {
            name: (f"{it.value:.2f}" if it else "", _ends(it.interval) if it and it.interval else "")
            for name, it in (("SEP", self.sep), ("DSUP", self.dsup))
        }
        return {**words, "Shift": ("" if self.shift is None else f"{self.shift:.2f}\N{MULTIPLICATION SIGN}", "")}


def mean_measures(domains: Sequence[Measures]) -> Measures:
    """The means over the domains that have each figure. Pooled points would let a domain's sound tell the label."""
    seps, dsups = ([it for one in domains if (it := getattr(one, name))] for name in ("sep", "dsup"))
    return Measures(mean(seps) if seps else None, mean(dsups) if dsups else None, None)


class Cloud:
    """One machine's points. The methods take positions among them.

    Args:
        vectors: of shape (points, dimensions).
        evidence: a row for each point, with its `take`, its `unit`, its `noise` take or "", and a `group` that names a
            test point's domain and label, and is "" for other points.
        attributes: a row of text for each point, such as the toy's model and speed.
    """

    def __init__(self, vectors: np.ndarray, evidence: pd.DataFrame, attributes: pd.DataFrame) -> None:
        # Centring moves no point relative to another, and keeps single precision from losing the distances.
        self._vectors = vectors - vectors.mean(axis=0)
        self._takes, self._units = (pd.factorize(evidence[name], sort=True)[0] for name in ("take", "unit"))
        self._attributes, self._tested = attributes, (evidence["group"] != "").to_numpy()
        tested = evidence[self._tested]
        self._bootstrap = Bootstrap(tested["unit"], tested["group"], tested["noise"]) if len(tested) else None

    def separability(self, normal: np.ndarray, anomalous: np.ndarray) -> Estimate | None:
        """SEP: the AUC of a nearest-neighbour vote that has seen both labels. None without two folds of each label."""
        rows = np.concatenate([normal, anomalous])
        labels, votes = np.arange(len(rows)) >= len(normal), np.empty(len(rows))
        conditions = conditions_of(self._units[rows], labels, self._attributes.iloc[rows])
        if (folds := folds_of(self._units[rows], labels, conditions)) is None:
            return None
        # Toys and speeds differ by more than most faults do. Less its mean, one condition can vote on another.
        vectors = self._vectors[rows]
        for own in (conditions == condition for condition in np.unique(conditions)):
            vectors[own] -= vectors[own].mean(axis=0)
        for held in (folds == fold for fold in np.unique(folds)):
            sizes = np.bincount(labels[~held])
            search = NearestNeighbors(n_neighbors=min(NEIGHBOURS, *sizes), algorithm="brute")
            neighbours = search.fit(vectors[~held]).kneighbors(vectors[held])[1]
            # Both labels weigh the same in every fold. Otherwise a fold's votes would lean against its own labels.
            share = labels[~held][neighbours].mean(axis=1)
            votes[held] = share / sizes[1] / (share / sizes[1] + (1 - share) / sizes[0])
        found = self._auc(normal, anomalous, votes)
        centre, wider = found.replicates.mean(axis=1, keepdims=True), _VOTING_VARIANCE**0.5
        return replace(found, replicates=centre + wider * (found.replicates - centre))

    def support(
        self, training: np.ndarray, source_training: np.ndarray, normal: np.ndarray, anomalous: np.ndarray
    ) -> Estimate | None:
        """DSUP: the chance that a normal point is covered by training, and is nearer to it than an anomalous point.

        A point is covered unless its distance to training would be an outlier among the gaps within the source's
        training. None without both labels, or without two takes of that training.
        """
        apart = self._units if len(np.unique(self._units[source_training])) > 1 else self._takes
        gaps = self._nearest(source_training, source_training, apart)
        near, far = (self._nearest(rows, training, self._takes) for rows in (normal, anomalous))
        if not all(len(distances) and np.isfinite(distances).all() for distances in (gaps, near, far)):
            return None
        # A normal point that is not covered loses against every anomalous point.
        near[near > _reach(gaps)] = 2 * far.max() + 1
        return self._auc(normal, anomalous, np.concatenate([near, far]))

    def shift(self, source_training: np.ndarray, source_normal: np.ndarray, target_normal: np.ndarray) -> float | None:
        """How many times further the target's normal points lie from the source's training than the source's own do.

        It is a ratio of median distances to the nearest training point: 1 is no shift. Unlike an AUC it has no ceiling,
        so it still ranks shifts that are all plain to hear.
        """
        found = (self._nearest(rows, source_training, self._takes) for rows in (source_normal, target_normal))
        usual, shifted = (distances[np.isfinite(distances)] for distances in found)
        if not len(usual) or not len(shifted) or not np.median(usual):
            return None
        return float(np.median(shifted) / np.median(usual))

    def _auc(self, normal: np.ndarray, anomalous: np.ndarray, scores: np.ndarray) -> Estimate:
        """`scores` are those of the normal points, and then those of the anomalous points."""
        assert self._bootstrap
        place = np.cumsum(self._tested) - 1
        every = np.zeros(place[-1] + 1)
        every[place[np.concatenate([normal, anomalous])]] = scores
        return self._bootstrap.auc(every, place[normal], place[anomalous])

    def _nearest(self, points: np.ndarray, references: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """Each point's distance to the nearest reference of another owner. It is infinite where there is none."""

        def least(distances: np.ndarray, start: int) -> np.ndarray:
            distances[owners[points[start : start + len(distances)], None] == owners[references]] = np.inf
            return distances.min(axis=1)

        if not len(points) or not len(references):
            return np.full(len(points), np.inf)
        vectors = self._vectors[points], self._vectors[references]
        return np.concatenate(list(pairwise_distances_chunked(*vectors, reduce_func=least, working_memory=64)))


def _reach(gaps: np.ndarray) -> float:
    """The largest distance that is no outlier among these. Distances are skewed, so the fence is set on logarithms."""
    if not gaps.any():
        return 0.0
    lower, upper = np.quantile(np.log(gaps[gaps > 0]), [0.25, 0.75])
    return float(np.exp(upper + _FENCE * (upper - lower)))


def _ends(interval: tuple[float, float]) -> str:
    return "\N{EN DASH}".join(f"{end:.2f}" for end in interval)
