"""How wide an AUC's interval will be, before there are scores. It is `Estimate`'s, given the variance to expect."""

from typing import NamedTuple

import numpy as np

from toyadmos2_builder.metrics.estimate import Estimate, Gap, Support, auc_variance

#: The AUC at which margins are stated. They are a little wider toward 0.5, and narrower toward 1.
TYPICAL_AUC = 0.75
#: Made-up replicates of two figures, with a mean of 0, a variance of 1 and no correlation.
_UNRELATED = np.array([[1, -1, 1, -1], [1, 1, -1, -1]]) * 0.75**0.5


class Margins(NamedTuple):
    """What some test clips can show. Each is None where they can show no such thing."""

    #: Half the width of the AUC's 95% interval.
    margin: float | None
    #: The least difference between two detectors whose interval leaves out 0, if their errors are unrelated.
    least_gap: float | None


def margins(units: Support, independent: Support, auc: float = TYPICAL_AUC) -> Margins:
    """The margins around `auc` of a figure that rests on `units`.

    Args:
        independent: the things whose scores vary independently: those units, or at best every clip.
    """

    def expected(value: float, detector: int = 0) -> Estimate:
        replicates = np.full((3, _UNRELATED.shape[1]), value)
        replicates[0] += _UNRELATED[detector] * auc_variance(value, independent.size) ** 0.5
        return Estimate(value, replicates, units)

    def resolves(gap: float) -> bool:
        better = min(auc + gap / 2, 1.0)
        interval = Gap(expected(better), expected(better - gap, 1)).interval
        return interval is not None and interval[0] > 0

    if (interval := expected(auc).interval) is None:
        return Margins(None, None)
    margin = (interval[1] - interval[0]) / 2
    # From chance to perfection is the widest gap between two detectors that work.
    too_small, enough = 0.0, 0.5
    if not resolves(enough):
        return Margins(margin, None)
    while enough - too_small > 0.001:
        gap = (too_small + enough) / 2
        too_small, enough = (too_small, gap) if resolves(gap) else (gap, enough)
    return Margins(margin, enough)
