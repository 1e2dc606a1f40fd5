"""Find where a mean AUC crosses an aim, from each draw's AUC at a few SNRs, and say which SNRs to try next."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from toyadmos2_builder.studies.spread import Spread, area_spread, spread_of

#: The first draws are scored at all of these, which gives the curve its outline and the search its start.
SURVEY_DB = (-24.0, -12.0, 0.0, 12.0, 24.0)
LOWEST_DB, HIGHEST_DB = -48.0, 48.0
#: Noise moves an AUC if some SNR changes it by this much, beyond chance.
LEAST_MOVE = 0.05
#: SNRs are tried on a grid of this step, which is halved where the curve is steep.
_STEP_DB, _FINEST_DB = 3.0, 0.375

#: By SNR, the AUC in each draw that was scored there. Those are always the first draws.
Aucs = Mapping[float, np.ndarray]
Status = Literal["found", "too high", "too low", "flat"]


class Reading(NamedTuple):
    """One point of the curve."""

    snr_db: float
    auc: Spread
    draws: int


@dataclass(frozen=True)
class Crossing:
    """Where one machine's mean AUC reaches the aim. If it does so more than once, this is the lowest SNR."""

    #: `too high` and `too low` are said of an aim that is out of reach, and `flat` of an AUC that noise does not move.
    status: Status
    snr_db: float | None
    #: Of 95%: the SNRs at which the draws do not rule the aim out. An end is None where they rule out none.
    low_db: float | None
    high_db: float | None
    curve: tuple[Reading, ...]

    @property
    def nearest(self) -> Reading:
        """Where an aim is out of reach, the point that comes closest among those with all draws."""
        draws = max(it.draws for it in self.curve)
        return (min if self.status == "too low" else max)(
            (it for it in self.curve if it.draws == draws), key=lambda it: it.auc.value
        )


def wanted_snrs(aucs: Aucs, aim: float, draws: int) -> set[float]:
    """The SNRs at which all draws are to be scored next. There are none once `crossing_of` can answer."""
    whole = _whole(aucs, draws)
    if not whole:
        return _start(aucs, aim)
    snrs, (mean, low, high) = list(whole), _band(whole)
    wanted: set[float] = set()
    places = [_first_reached(values, aim) for values in (mean, high, low)]
    is_bracketed = places[0] not in (0, len(snrs))
    for place in places if is_bracketed else places[:1]:
        # Each step outward is as long as all that were taken, so a far end is soon reached.
        stride = max(_STEP_DB, _STEP_DB * ((snrs[-1] - snrs[0]) // _STEP_DB - 1))
        if place == 0:
            wanted.add(max(LOWEST_DB, snrs[0] - stride))
        elif place == len(snrs):
            wanted.add(min(HIGHEST_DB, snrs[-1] + stride))
        else:
            gap, rise = snrs[place] - snrs[place - 1], mean[place] - mean[place - 1]
            # What is lost between two points must stay well under what the draws leave open.
            is_steep = rise > max(0.03, 1.5 * (high[place] - low[place]))
            if gap > _STEP_DB or (is_steep and gap > _FINEST_DB):
                step = _STEP_DB if gap > _STEP_DB else gap / 2
                wanted.add(snrs[place - 1] + step * (gap / step // 2))
    if not wanted - set(snrs) and any(place in (0, len(snrs)) for place in places):
        wanted = {LOWEST_DB, HIGHEST_DB}
    return wanted - set(snrs)


def crossing_of(aucs: Aucs, aim: float, draws: int) -> Crossing:
    """The answer, once `wanted_snrs` wants no more. The interval inverts that of the mean AUC, as Fieller's does."""
    curve = tuple(Reading(snr, area_spread(aucs[snr][:, None]), len(aucs[snr])) for snr in sorted(aucs))
    whole = _whole(aucs, draws)
    snrs, (mean, low, high) = list(whole), _band(whole)
    if {LOWEST_DB, HIGHEST_DB} <= set(whole) and not any(_differs(it, whole[LOWEST_DB]) for it in whole.values()):
        return Crossing("flat", None, None, None, curve)
    found, least, most = (_between(snrs, values, aim) for values in (mean, high, low))
    if found is None:
        return Crossing("too low" if mean[0] >= aim else "too high", None, None, None, curve)
    least = least if least is None else math.floor(10 * least) / 10
    most = most if most is None else math.ceil(10 * most) / 10
    return Crossing("found", round(found, 1) + 0.0, least, most, curve)


def _whole(aucs: Aucs, draws: int) -> dict[float, np.ndarray]:
    return {snr: aucs[snr] for snr in sorted(aucs) if len(aucs[snr]) == draws}


def _start(aucs: Aucs, aim: float) -> set[float]:
    """The points of the grid on both sides of the survey's crossing, or else both ends and the closest point."""
    snrs = sorted(aucs)
    means = np.array([aucs[snr].mean() for snr in snrs])
    if (guess := _between(snrs, means, aim)) is None:
        return {LOWEST_DB, snrs[int(np.abs(means - aim).argmin())], HIGHEST_DB}
    below = _STEP_DB * (guess // _STEP_DB)
    return {below, below + _STEP_DB}


def _band(whole: Aucs) -> np.ndarray:
    """Rows of the means, and of the low and high ends of their intervals."""
    spreads = (area_spread(aucs[:, None]) for aucs in whole.values())
    return np.array([(it.value, *(it.interval or (it.value, it.value))) for it in spreads]).T


def _first_reached(values: np.ndarray, aim: float) -> int:
    return int(np.append(values >= aim, True).argmax())


def _between(snrs: list[float], values: np.ndarray, aim: float) -> float | None:
    """Where values first reach the aim. An AUC flattens toward 0.5 and toward 1, and is straighter as a logit there."""
    if (place := _first_reached(values, aim)) in (0, len(snrs)):
        return None
    points = np.array([values[place - 1], aim, values[place]])
    if points[0] > 0.52 and points[2] < 0.995:
        points = np.log((points - 0.5) / (1 - points))
    return float(np.interp(points[1], points[::2], snrs[place - 1 : place + 1]))


def _differs(aucs: np.ndarray, others: np.ndarray) -> bool:
    change = spread_of((aucs - others)[:, None])
    low, high = change.interval or (change.value, change.value)
    return abs(change.value) >= LEAST_MOVE and (low > 0 or high < 0)
