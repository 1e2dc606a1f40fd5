"""95% intervals from a bootstrap that resamples takes.

Clips of one take (its microphones, cuts and SNRs) move together, so resampling clips gives intervals that are too
narrow. Here a take is drawn once per replicate, and that draw holds in every cell that the take serves. Replicates of
different cells, systems and seeds can therefore be averaged or subtracted one by one.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from toyadmos2_builder.metrics.roc import MAX_FPR, pauc, weighted_area

REPLICATES = 2000
#: An interval is unreliable with fewer takes of either label than this, or with an AUC above `MAX_RELIABLE_AUC`.
MIN_RELIABLE_TAKES = 20
MAX_RELIABLE_AUC = 0.95
#: A pAUC rests on the highest tenth of its normals, so it needs more takes of those.
MIN_PAUC_NORMAL_TAKES = 50
#: DCASE's floor under the values of a harmonic mean.
FLOOR = float(np.finfo(np.float64).eps)
#: Clips times replicates that are worked on at once.
_BLOCK = 1 << 16


@dataclass(frozen=True, eq=False)
class Estimate:
    """A figure, and its value in each replicate."""

    value: float
    replicates: np.ndarray = field(repr=False)
    #: The fewest takes that a label has in any cell behind the figure.
    takes: int
    #: For a difference, the higher of the two figures. None for any other figure.
    higher: float | None = None
    #: Whether all behind the figure are pAUCs with under `MIN_PAUC_NORMAL_TAKES`.
    few_normals: bool = False
    #: Where it is a mean over training seeds, each seed's figure.
    by_seed: np.ndarray | None = field(default=None, repr=False)

    @cached_property
    def interval(self) -> tuple[float, float]:
        """The middle 95% of the replicates, corrected for bias, and widened if need be to hold the value.

        A pAUC from few normals runs high and a harmonic mean runs low, and the replicates add as much again. Averaging
        cells shrinks the spread but not that bias, so plain percentiles would often miss. The distance from the value
        to the median replicate is therefore taken off twice.
        """
        low, median, high = np.quantile(self.replicates, (0.025, 0.5, 0.975))
        shift, least = 2 * (self.value - median), 0.0 if self.higher is None else -1.0
        return min(max(float(low + shift), least), self.value), max(min(float(high + shift), 1.0), self.value)

    @property
    def low(self) -> float:
        return self.interval[0]

    @property
    def high(self) -> float:
        return self.interval[1]

    @property
    def seed_sd(self) -> float | None:
        """The standard deviation over training seeds. None with one."""
        return None if self.by_seed is None or len(self.by_seed) < 2 else float(self.by_seed.std(ddof=1))

    @property
    def reliable(self) -> bool:
        level = self.value if self.higher is None else self.higher
        return self.takes >= MIN_RELIABLE_TAKES and level <= MAX_RELIABLE_AUC and not self.few_normals


def mean(estimates: Sequence[Estimate], weights: Sequence[float] | None = None) -> Estimate:
    """The arithmetic mean of cells."""
    replicates = np.average([each.replicates for each in estimates], axis=0, weights=weights)
    combined = _combined(float(np.average([each.value for each in estimates], weights=weights)), replicates, estimates)
    by_seed = [each.by_seed for each in estimates if each.by_seed is not None]
    return replace(combined, by_seed=np.average(by_seed, axis=0, weights=weights)) if by_seed else combined


def over_seeds(estimates: Sequence[Estimate]) -> Estimate:
    """The mean of one figure over training seeds."""
    return replace(mean(estimates), by_seed=np.array([each.value for each in estimates]))


def harmonic_mean(estimates: Sequence[Estimate]) -> Estimate:
    """The harmonic mean, with DCASE's floor under each value."""
    replicates = harmonic([each.replicates for each in estimates])
    value = float(harmonic([each.value for each in estimates]))
    return _combined(value, replicates, estimates)


def harmonic(values: ArrayLike) -> np.ndarray:
    """The harmonic mean along the first axis, with DCASE's floor under each value."""
    return 1 / np.mean(1 / np.maximum(values, FLOOR), axis=0)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """`first` minus `second`, paired: both must come from the same draws."""
    higher = max(first.value, second.value)
    return _combined(first.value - second.value, first.replicates - second.replicates, (first, second), higher)


def _combined(value: float, replicates: np.ndarray, parts: Sequence[Estimate], higher: float | None = None) -> Estimate:
    takes, few_normals = min(each.takes for each in parts), all(each.few_normals for each in parts)
    return Estimate(value, replicates, takes, higher, few_normals)


class Bootstrap:
    """The draws for some test clips. They follow from the names alone, whatever the order of the rows.

    Args:
        units: each row's unit of evidence.
        groups: for each row, a name that holds its label and whatever else divides rows into cells. A group keeps its
            number of units in every replicate. Groups that share a unit are resampled as one.
    """

    def __init__(self, units: ArrayLike, groups: ArrayLike) -> None:
        names, self._take_of_row = np.unique(np.asarray(units, object), return_inverse=True)
        self._group_of_row = np.unique(np.asarray(groups, object), return_inverse=True)[1]
        self._counts = np.empty((len(names), REPLICATES), np.uint8)
        for stratum in _strata(self._take_of_row, self._group_of_row):
            self._counts[stratum] = _draw(names[stratum].tolist())

    def auc(self, scores: ArrayLike, normal: ArrayLike, anomaly: ArrayLike) -> Estimate:
        """One cell's AUC.

        Args:
            scores: a score for every row. Those outside the cell are not looked at.
            normal: the cell's normal rows, as positions or as a mask. `anomaly` is likewise.

        Raises:
            ValueError: the cell lacks a label, or has a score that is not finite.
        """
        # Each group of anomalies keeps its share, so pooling equal groups is the same as averaging their AUCs.
        anomaly = np.arange(len(self._group_of_row))[np.asarray(anomaly)]
        groups = [anomaly[self._group_of_row[anomaly] == it] for it in np.unique(self._group_of_row[anomaly])]
        return mean([self.pauc(scores, normal, it, max_fpr=1.0) for it in groups or [anomaly]], list(map(len, groups)))

    def pauc(self, scores: ArrayLike, normal: ArrayLike, anomaly: ArrayLike, max_fpr: float = MAX_FPR) -> Estimate:
        """One cell's pAUC. The arguments are those of `auc`."""
        values, sides = np.asarray(scores, np.float64), (np.asarray(normal), np.asarray(anomaly))
        normals, anomalies = (values[rows] for rows in sides)
        value = pauc(normals, anomalies, max_fpr)
        takes = [self._take_of_row[rows] for rows in sides]
        width = max(_BLOCK // (len(normals) + len(anomalies)), 16)
        replicates = np.empty(REPLICATES)
        for start in range(0, REPLICATES, width):
            block = slice(start, start + width)
            normal_counts, anomaly_counts = (_never_empty(self._counts[numbers, block]) for numbers in takes)
            replicates[block] = weighted_area(normals, anomalies, normal_counts, anomaly_counts, max_fpr)
        normal_takes, anomaly_takes = (len(np.unique(numbers)) for numbers in takes)
        few_normals = max_fpr < 1 and normal_takes < MIN_PAUC_NORMAL_TAKES
        return Estimate(value, replicates, min(normal_takes, anomaly_takes), few_normals=few_normals)


def _strata(units: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
    """The numbers of the units in each set of groups that are joined by shared units."""
    from scipy.sparse import coo_array, csgraph

    size = units.max() + groups.max() + 2
    links = coo_array((np.ones(len(units)), (units, units.max() + 1 + groups)), shape=(size, size))
    joined = csgraph.connected_components(links, directed=False)[1][: units.max() + 1]
    return [np.flatnonzero(joined == stratum) for stratum in np.unique(joined)]


def _draw(takes: Sequence[str]) -> np.ndarray:
    """How often each take is drawn in each replicate, when as many are drawn as there are."""
    seed = hashlib.sha256("\0".join(takes).encode(errors="surrogatepass")).digest()
    random, size = np.random.default_rng(int.from_bytes(seed)), len(takes)
    counts, width = np.empty((REPLICATES, size), np.uint8), max(_BLOCK // size, 1)
    for start in range(0, REPLICATES, width):
        block = counts[start : start + width]
        drawn = random.integers(size, size=block.shape) + size * np.arange(len(block))[:, None]
        block[:] = np.bincount(drawn.ravel(), minlength=block.size).reshape(block.shape)
    return counts.T


def _never_empty(counts: np.ndarray) -> np.ndarray:
    """A cell of a few takes in a larger stratum can be missed by a replicate. It then stands as it was observed."""
    counts[:, ~counts.any(axis=0)] = 1
    return counts
