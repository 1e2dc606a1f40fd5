"""The bootstrap behind every interval. It draws units of evidence, and noise takes.

Clips of one unit move together, and so do clips under one noise take, so drawing clips gives intervals that are too
narrow. A draw holds in every cell that the unit or take serves. Replicates of different cells, systems and seeds can
therefore be averaged or subtracted one by one.
"""

import hashlib
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from toyadmos2_builder.metrics.estimate import Estimate, Support, mean
from toyadmos2_builder.metrics.roc import MAX_FPR, pauc, weighted_area

REPLICATES = 1000
#: Clips times replicates that are worked on at once.
_BLOCK = 1 << 16


class _Draws:
    """How often each named thing is drawn in each replicate. Groups that share one are drawn from together."""

    def __init__(self, names: np.ndarray, groups: np.ndarray, purpose: str) -> None:
        distinct, self.of_row = np.unique(names, return_inverse=True)
        #: Numbers that stand for the names outside this bootstrap too.
        self.numbers = np.array([zlib.crc32(name.encode(errors="surrogatepass")) for name in distinct])
        self._counts, self._scales = np.ones((len(distinct), REPLICATES), np.uint8), np.ones((len(distinct), 1))
        for stratum in (stratum for stratum in _strata(self.of_row, groups) if len(stratum) > 1):
            self._counts[stratum] = _draw([purpose, *distinct[stratum]], len(stratum))
            self._scales[stratum] = len(stratum) / (len(stratum) - 1)

    def weights(self, rows: np.ndarray, replicates: slice) -> np.ndarray:
        return _never_empty(self._counts[self.of_row[rows], replicates] * self._scales[self.of_row[rows]])


class Bootstrap:
    """The draws for some test clips. They follow from the names alone, whatever the order of the rows.

    Args:
        units: each row's unit of evidence.
        groups: for each row, a name that holds its label and whatever else divides rows into cells. A group keeps its
            share in every replicate.
        noises: each row's noise take, or "" where it has none.
    """

    def __init__(self, units: ArrayLike, groups: ArrayLike, noises: ArrayLike | None = None) -> None:
        names = np.asarray(units, object).astype(str).astype(object)
        self._groups = np.unique(np.asarray(groups, object), return_inverse=True)[1]
        self._units = _Draws(names, self._groups, "units")
        takes = np.full(len(names), "", object) if noises is None else np.asarray(noises, object)
        self._noisy = takes != ""
        #: Each row's position among those with noise.
        self._among_noisy = np.cumsum(self._noisy) - 1
        noisy = (("noise", takes[self._noisy]), ("pairs", (names + "\0" + takes)[self._noisy]))
        self._noise = [_Draws(own, self._groups[self._noisy], purpose) for purpose, own in noisy if len(own)]

    def auc(self, scores: ArrayLike, normal: ArrayLike, anomaly: ArrayLike) -> Estimate:
        """One cell's AUC.

        Args:
            scores: a score for every row. Those outside the cell are not looked at.
            normal: the cell's normal rows, as positions or as a mask. `anomaly` is likewise.

        Raises:
            ValueError: the cell lacks a label, or has a score that is not finite.
        """
        # Each group of anomalies keeps its share, so pooling equal groups is the same as averaging their AUCs.
        groups = self._by_group(rows := self._positions(anomaly))
        return mean([self.pauc(scores, normal, it, max_fpr=1.0) for it in groups or [rows]], list(map(len, groups)))

    def pauc(self, scores: ArrayLike, normal: ArrayLike, anomaly: ArrayLike, max_fpr: float = MAX_FPR) -> Estimate:
        """One cell's pAUC. The arguments are those of `auc`."""
        sides = self._positions(normal), self._positions(anomaly)
        normals, anomalies = (np.asarray(scores, np.float64)[rows] for rows in sides)
        value, rows = pauc(normals, anomalies, max_fpr), np.concatenate(sides)
        drawn = [(self._units, sides)]
        noise_takes = 0
        if self._noisy[rows].all():
            noise_takes = len(np.unique(self._noise[0].of_row[self._among_noisy[rows]]))
            drawn += [(draws, (self._among_noisy[sides[0]], self._among_noisy[sides[1]])) for draws in self._noise]
        replicates, width = np.full((3, REPLICATES), value), max(_BLOCK // len(rows), 16)
        for own, (draws, (normal_rows, anomaly_rows)) in zip(replicates, drawn, strict=False):
            for block in (slice(start, start + width) for start in range(0, REPLICATES, width)):
                weights = draws.weights(normal_rows, block), draws.weights(anomaly_rows, block)
                own[block] = weighted_area(normals, anomalies, *weights, max_fpr)
        # A pAUC rests on the highest normals alone, and so on fewer units.
        support = Support.joined([self._support(sides[0], max_fpr), self._support(sides[1], 1.0)], [1, 1])
        return Estimate(value, replicates, support, (1 - max_fpr) / (2 - max_fpr), noise_takes)

    def _support(self, rows: np.ndarray, used: float) -> Support:
        """One label's units, of which the share `used` counts. A spread needs one of those, and two of a group."""
        units, clips = np.unique(self._units.of_row[rows], return_counts=True)
        lone = [own[0] for group in self._by_group(rows) if len(own := np.unique(self._units.of_row[group])) == 1]
        return Support(
            self._units.numbers[units],
            clips / len(rows) / np.sqrt(used),
            np.isin(units, lone) | (len(units) * used < 1),
        )

    def _by_group(self, rows: np.ndarray) -> list[np.ndarray]:
        return [rows[self._groups[rows] == group] for group in np.unique(self._groups[rows])]

    def _positions(self, rows: ArrayLike) -> np.ndarray:
        given = np.asarray(rows)
        return np.flatnonzero(given) if given.dtype == bool else given.astype(np.intp)


def _draw(names: Sequence[str], size: int) -> np.ndarray:
    """Counts by thing and replicate. One fewer is drawn than there are, or a few would seem to vary too little."""
    seed = hashlib.sha256("\0".join(names).encode(errors="surrogatepass")).digest()
    random = np.random.default_rng(int.from_bytes(seed))
    counts, width = np.empty((REPLICATES, size), np.uint8), max(_BLOCK // size, 1)
    for start in range(0, REPLICATES, width):
        block = counts[start : start + width]
        drawn = random.integers(size, size=(len(block), size - 1)) + size * np.arange(len(block))[:, None]
        block[:] = np.bincount(drawn.ravel(), minlength=block.size).reshape(block.shape)
    return counts.T


def _strata(units: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
    """The numbers of the units in each set of groups that are joined by shared units."""
    from scipy.sparse import coo_array, csgraph

    size = units.max() + groups.max() + 2
    links = coo_array((np.ones(len(units)), (units, units.max() + 1 + groups)), shape=(size, size))
    joined = csgraph.connected_components(links, directed=False)[1][: units.max() + 1]
    return [np.flatnonzero(joined == stratum) for stratum in np.unique(joined)]


def _never_empty(counts: np.ndarray) -> np.ndarray:
    """A cell of a few units in a larger stratum can be missed by a replicate. It then stands as it was observed."""
    counts[:, ~counts.any(axis=0)] = 1
    return counts
