"""A figure with its 95% interval, and the means and differences of such figures. docs/evaluating.md has the method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

#: DCASE's floor under the values of a harmonic mean.
FLOOR = float(np.finfo(np.float64).eps)
_NORMAL_QUANTILE = 1.96
#: The variance that one clip a unit would give counts as so many degrees of freedom beside the measured one.
_PRIOR = 3.0
#: There is no interval where units whose spread cannot be measured carry more than this share of a figure's variance.
_MOST_UNMEASURED = 0.1


class Support(NamedTuple):
    """The units behind a figure: their numbers, each one's weight in it, and whether its spread cannot be measured."""

    units: np.ndarray
    weights: np.ndarray
    unmeasured: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Support"], shares: Sequence[float]) -> "Support":
        """That of a weighted sum. A unit that serves several parts is still one unit."""
        units, places = np.unique(np.concatenate([part.units for part in parts]), return_inverse=True)
        weights = np.concatenate([part.weights * share for part, share in zip(parts, shares, strict=True)])
        unmeasured = np.concatenate([part.unmeasured for part in parts])
        return cls(units, np.bincount(places, weights), np.bincount(places, unmeasured) > 0)

    @property
    def size(self) -> float:
        """So many units of each label, all of one weight, would be as much evidence."""
        return max(1.0, 2 / float(self.weights @ self.weights))

    @property
    def freedom(self) -> float:
        """Satterthwaite's degrees of freedom, less one for each label."""
        return max(0.0, float((self.weights**2).sum() ** 2 / (self.weights**4).sum()) - 2)


@dataclass(frozen=True, eq=False)
class Estimate:
    """An area under an ROC curve, or a mean of such areas."""

    value: float
    #: Its value in each replicate, in three rows: with units drawn, with noise takes drawn, and with their pairs drawn.
    replicates: np.ndarray = field(repr=False)
    support: Support = field(repr=False)
    #: The least that it could be: 0 for an AUC, and a little under 0.5 for a pAUC.
    least: float = 0.0
    noise_takes: int = 0
    #: Where it is a mean over training seeds, each seed's figure.
    by_seed: np.ndarray | None = field(default=None, repr=False)

    @property
    def seed_sd(self) -> float | None:
        """The standard deviation over training seeds. None with one."""
        return None if self.by_seed is None or len(self.by_seed) < 2 else float(self.by_seed.std(ddof=1))

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        """A score interval: the true values from which this one would be no surprise. None if none can be trusted.

        How the variance falls toward the edges is Newcombe's (2006, method 5). Its size is measured, and drawn toward
        his where the measurement rests on few units, as it always does near an edge.
        """
        from scipy.special import stdtrit

        weights = self.support.weights**2
        if weights[self.support.unmeasured].sum() > _MOST_UNMEASURED * weights.sum():
            return None
        span = 1 - self.least
        # A pAUC from few normals runs high and a harmonic mean runs low, and the replicates add as much again.
        centre = float(np.clip((2 * self.value - self.replicates[0].mean() - self.least) / span, 0, 1))
        observed, size = min(max((self.value - self.least) / span, 0.0), 1.0), self.support.size
        expected = max(auc_variance(observed, size), FLOOR) * span**2
        of_units, of_noise, of_seeds = (variance / expected for variance in self._variances)
        freedom = self._freedom
        of_units = (freedom * of_units + _PRIOR) / (freedom + _PRIOR)
        parts = np.array([of_units, of_noise, of_seeds])
        freedoms = np.maximum(
            [freedom + _PRIOR, self.noise_takes - 1, 0 if self.by_seed is None else len(self.by_seed) - 1], 1
        )
        # Student's t widens what was measured. What was assumed needs no widening.
        assumed = _PRIOR / (freedom + _PRIOR)
        measured = parts - [assumed, 0, 0]
        overall = parts.sum() ** 2 / max((measured**2 / freedoms).sum(), FLOOR)
        # At an edge an interval can miss on one side only, so that side may have all of the 5%.
        tails = (0.025 * (1 + assumed * (observed > 0.5)), 0.025 * (1 + assumed * (observed < 0.5)))
        low, high = (
            self.least + span * _score_limit(centre, edge, stdtrit(overall, 1 - tails[edge]), parts.sum(), size)
            for edge in (0, 1)
        )
        return min(low, self.value), max(high, self.value)

    @property
    def _freedom(self) -> float:
        """Near an edge only the few units that overlap the other label tell of the spread."""
        observed = min(max((self.value - self.least) / (1 - self.least), 0.0), 1.0)
        return self.support.freedom * 4 * observed * (1 - observed)

    @property
    def _variances(self) -> tuple[float, float, float]:
        return _variances(self.replicates, self.by_seed)


@dataclass(frozen=True, eq=False)
class Gap:
    """One figure less another, both from the same draws."""

    first: Estimate
    second: Estimate

    @property
    def value(self) -> float:
        return self.first.value - self.second.value

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        """The two figures' intervals, joined by their correlation (Newcombe's method for paired differences)."""
        first, second = self.first, self.second
        if first.interval is None or second.interval is None:
            return None
        one, other = sum(first._variances), sum(second._variances)
        paired = (
            sum(_variances(first.replicates - second.replicates, None)) + first._variances[2] + second._variances[2]
        )
        freedom = min(first._freedom, second._freedom)
        correlation = (one + other - paired) / max(2 * math.sqrt(one * other), FLOOR) * freedom / (freedom + 1)

        def margin(a: float, b: float) -> float:
            return math.sqrt(max(0.0, a * a + b * b - 2 * min(correlation, 1) * a * b))

        below = margin(first.value - first.interval[0], second.interval[1] - second.value)
        above = margin(first.interval[1] - first.value, second.value - second.interval[0])
        return max(self.value - below, -1.0), min(self.value + above, 1.0)


def mean(estimates: Sequence[Estimate], weights: Sequence[float] | None = None) -> Estimate:
    """The arithmetic mean of cells."""
    shares = np.ones(len(estimates)) if weights is None else np.array(weights, float)

    def averaged(values: list) -> np.ndarray:
        return np.average(values, axis=0, weights=shares)

    by_seed = [each.by_seed for each in estimates if each.by_seed is not None]
    return Estimate(
        float(averaged([each.value for each in estimates])),
        averaged([each.replicates for each in estimates]),
        Support.joined([each.support for each in estimates], list(shares / shares.sum())),
        float(averaged([each.least for each in estimates])),
        max(each.noise_takes for each in estimates),
        averaged(by_seed) if by_seed else None,
    )


def over_seeds(estimates: Sequence[Estimate]) -> Estimate:
    """The mean of one figure over training seeds."""
    return replace(mean(estimates), by_seed=np.array([each.value for each in estimates]))


def harmonic_mean(estimates: Sequence[Estimate]) -> Estimate:
    """The harmonic mean, with DCASE's floor under each value."""
    value, least = (float(harmonic([getattr(each, name) for each in estimates])) for name in ("value", "least"))
    return replace(mean(estimates), value=value, least=least, replicates=harmonic([it.replicates for it in estimates]))


def harmonic(values: ArrayLike) -> np.ndarray:
    """The harmonic mean along the first axis, with DCASE's floor under each value."""
    return 1 / np.mean(1 / np.maximum(values, FLOOR), axis=0)


def _variances(replicates: np.ndarray, by_seed: np.ndarray | None) -> tuple[float, float, float]:
    """What units, noise takes and training seeds each add.

    Drawing noise takes also varies the clips, which drawing units has counted already. Drawing the pairs tells how
    much that is (Cameron, Gelbach and Miller, 2011).
    """
    units, noise, pairs = replicates.var(axis=1, ddof=1).tolist()
    seeds = 0.0 if by_seed is None or len(by_seed) < 2 else float(by_seed.var(ddof=1)) / len(by_seed)
    return units, max(0.0, noise - pairs), seeds


def auc_variance(auc: float, size: float) -> float:
    """The variance of an AUC from `size` independent scores of each label."""
    return auc * (1 - auc) * (1 + (size - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))) / size**2


def _score_limit(centre: float, edge: int, quantile: float, scale: float, size: float) -> float:
    """The true value between `centre` and `edge` at which `centre` becomes a surprise.

    Near an edge a figure is skewed as a proportion is. Without Gart and Nam's term for that, limits lie far too wide.
    """
    near, far = centre, float(edge)
    for _ in range(40):
        true = (near + far) / 2
        variance = scale * auc_variance(true, size)
        skew = (_NORMAL_QUANTILE**2 - 1) / 6 * (1 - 2 * true) * variance / max(true * (1 - true), FLOOR)
        plausible = (centre - true - skew) * (1 - 2 * edge) <= quantile * math.sqrt(variance)
        plausible = plausible or _separates(1 - true if edge else true, size) >= 0.05
        near, far = (true, far) if plausible else (near, true)
    return far


def _separates(auc: float, size: float) -> float:
    """The chance that all anomalies score above all normals, by Lehmann's model. With two or three units it is high."""
    rivals = size * (1 - auc) / max(auc, 1e-6)
    return math.exp(math.lgamma(1 + size) + math.lgamma(1 + rivals) - math.lgamma(1 + size + rivals))
