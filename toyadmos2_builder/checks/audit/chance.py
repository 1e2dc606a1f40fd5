"""Permutation tests of whether a value tells anomalies from normals. They are exact wherever samples are small."""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

#: Past these sizes the exact distribution is slow to find, and the normal curve is close to it.
_EXACT_PAIRS = 2500
_EXACT_SUPPORT = 12_000
#: A statistic within this many standard deviations of its mean is too far from any threshold to need an exact p.
_UNREMARKABLE = 2.0


class Sample(NamedTuple):
    """One value for each take of a domain. Labels are shuffled within a sample, and never between samples."""

    normal: np.ndarray
    anomaly: np.ndarray


class _Ranked(NamedTuple):
    """A sample's scores, as whole numbers: each distinct score, how many takes have it, and the anomalies' sum."""

    scores: np.ndarray
    ties: np.ndarray
    anomalies: int
    observed: int

    @property
    def takes(self) -> int:
        return int(self.ties.sum())

    @property
    def mean(self) -> float:
        return self.anomalies * float(self.scores @ self.ties) / self.takes

    @property
    def variance(self) -> float:
        spread = float((self.scores - self.mean / self.anomalies) ** 2 @ self.ties)
        return spread * self.anomalies * (self.takes - self.anomalies) / (self.takes * (self.takes - 1))

    @property
    def support(self) -> float:
        """How many sums the exact distribution spans; infinite where it is too slow to find."""
        pairs = self.anomalies * (self.takes - self.anomalies)
        if len(self.scores) == 2 and self.scores[1] == 1:
            return min(self.anomalies, self.takes - self.anomalies, *self.ties) + 1
        return 2 * pairs + 1 if pairs <= _EXACT_PAIRS else math.inf


def rank_p(samples: Sequence[Sample], *, is_shown: bool = False) -> float:
    """The two-sided p of the rank-sum test, summed over samples, with ties.

    Boolean samples are counted rather than ranked, which for one sample is Fisher's exact test. Unless p
    `is_shown` whatever it is, a large one is only estimated.
    """
    ranked = [each for each in map(_ranked, samples) if len(each.scores) > 1]
    if not ranked:
        return 1.0
    observed = sum(each.observed for each in ranked)
    distance = abs(observed - sum(each.mean for each in ranked))
    z = max(0.0, distance - 0.5) / math.sqrt(sum(each.variance for each in ranked))
    if (z < _UNREMARKABLE and not is_shown) or sum(each.support for each in ranked) > _EXACT_SUPPORT:
        return math.erfc(z / math.sqrt(2))
    least, chances = 0, np.ones(1)
    for each in ranked:
        low, own = _count_chances(each) if each.scores[-1] == 1 else _rank_sum_chances(each)
        least, chances = least + low, np.convolve(chances, own)
    return min(1.0, 2 * float(min(chances[: observed - least + 1].sum(), chances[observed - least :].sum())))


def category_p(samples: Sequence[Sample]) -> tuple[float, np.ndarray]:
    """Test category codes: give p, and the codes on which it rests.

    Two sets are tried: the one most lopsided code, and all the codes that anomalies favour. The data chose them, so
    each p is multiplied by the number of sets that might have been chosen.
    """
    codes = np.unique(np.concatenate([side for sample in samples for side in sample]))
    if len(codes) < 2:
        return 1.0, codes
    excess, variance = np.zeros(len(codes)), np.zeros(len(codes))
    for sample in samples:
        normal, anomaly = (np.bincount(np.searchsorted(codes, side), minlength=len(codes)) for side in sample)
        takes, share = len(sample.normal) + len(sample.anomaly), (normal + anomaly) / (normal + anomaly).sum()
        excess += anomaly - len(sample.anomaly) * share
        variance += share * (1 - share) * len(sample.normal) * len(sample.anomaly) / (takes - 1)

    def tested(chosen: np.ndarray, sets: float) -> tuple[float, np.ndarray]:
        p = rank_p([Sample(*(np.isin(side, chosen) for side in sample)) for sample in samples])
        return min(1.0, p * sets), chosen

    lopsided = codes[[np.argmax(excess**2 / np.maximum(variance, 1e-12))]]
    if len(codes) <= 3:
        return tested(lopsided, 1 if len(codes) == 2 else 3)
    tests = [tested(lopsided, 2 * len(codes))]
    if len(codes) < 1000:
        tests.append(tested(codes[excess > 0], 2.0 ** len(codes)))
    return min(tests, key=lambda test: test[0])


@lru_cache(maxsize=1024)
def least_auc(normals: int, anomalies: int, p: float) -> float | None:
    """The least AUC at which `rank_p` gives `p` or less, without ties. None if even a perfect one is too likely."""
    pairs, sample = normals * anomalies, _ranked(Sample(np.arange(normals), normals + np.arange(anomalies)))
    if sample.support > _EXACT_SUPPORT:
        # Scores are twice the ranks.
        won = math.ceil(pairs / 2 + (0.5 - NormalDist().inv_cdf(p / 2) * math.sqrt(sample.variance)) / 2)
    else:
        won = pairs + 1 - int(np.searchsorted(2 * _rank_sum_chances(sample)[1][::2].cumsum(), p, side="right"))
    return won / pairs if won <= pairs else None


def _ranked(sample: Sample) -> _Ranked:
    values, inverse, ties = np.unique(np.concatenate(sample), return_inverse=True, return_counts=True)
    # Twice the mid-rank is a whole number.
    scores = np.arange(len(values)) if values.dtype == bool else 2 * np.cumsum(ties) - ties + 1
    return _Ranked(scores, ties, len(sample.anomaly), int(scores[inverse[len(sample.normal) :]].sum()))


def _count_chances(sample: _Ranked) -> tuple[int, np.ndarray]:
    """The hypergeometric distribution: its least count, and the chance of each count from there on."""
    # scipy.stats has it ready, but takes a second to import.
    from scipy.special import gammaln, softmax

    (without, marked), drawn = sample.ties, sample.anomalies
    counts = np.arange(max(0, drawn - without), min(drawn, marked) + 1)
    table = np.array([counts, marked - counts, drawn - counts, without - drawn + counts])
    return int(counts[0]), softmax(-gammaln(table + 1).sum(axis=0))


def _rank_sum_chances(sample: _Ranked) -> tuple[int, np.ndarray]:
    """The least sum of the anomalies' scores, and the chance of each sum from there on."""
    scores = np.repeat(sample.scores, sample.ties)
    drawn = min(sample.anomalies, sample.takes - sample.anomalies)
    low, high = int(scores[:drawn].sum()), int(scores[-drawn:].sum())
    # ways[k, s] is the number of ways in which k of the scores so far sum to s.
    ways = np.zeros((drawn + 1, high + 1))
    ways[0, 0] = 1
    for score in scores:
        ways[1:, score:] += ways[:-1, : high + 1 - score].copy()
    chances = ways[drawn, low:] / ways[drawn].sum()
    return (low, chances) if drawn == sample.anomalies else (int(scores.sum()) - high, chances[::-1])
