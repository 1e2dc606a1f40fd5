"""A sweep's figures over its draws: means, intervals, paired changes, and which detector comes first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from toyadmos2_builder.benchmark.results import AVERAGE
from toyadmos2_builder.detectors.registry import CONTROLS
from toyadmos2_builder.evaluation.results import Results
from toyadmos2_builder.studies.members import Values
from toyadmos2_builder.studies.spread import Spread, area_spread, spread_of
from toyadmos2_builder.task.cells import Cell
from toyadmos2_builder.task.snr import Snr

AREAS = ("auc", "pauc")
COLUMNS = (
    *("detector", "machine", "snr", "section", "domain", "damage", "auc", "auc_low", "auc_high"),
    *("pauc", "pauc_low", "pauc_high", "change", "change_low", "change_high", "first"),
    *("auc_draw_sd", "auc_seed_sd", "draw_share", "draws", "seeds", "learned", "role", "average"),
)


class Extent(NamedTuple):
    """The cells that a figure is the mean of. None stands for all."""

    machine: str | None = None
    section: str | None = None
    domain: str | None = None
    role: str | None = None
    snr: Snr | None = None
    damage: str | None = None


#: One detector's figures in one member: for each extent, a row of AUCs and a row of pAUCs, with a column for each seed.
#: They are NaN where a model did not learn.
Areas = dict[Extent, np.ndarray]


@dataclass(frozen=True)
class Pooled:
    """One detector's figures in one extent, over the draws of one combination of values."""

    draws: int
    seeds: int
    #: None if a model did not learn in some draw. The mean of the other draws would flatter the detector.
    auc: Spread | None
    pauc: Spread | None
    #: The AUC less that at the first value of the first key, draw by draw. None at that value itself.
    change: Spread | None = None
    #: In how many draws its AUC is the highest. Equals share a draw. None for a control, and for a lone detector.
    firsts: float | None = None
    #: The AUC less that of the control with the highest mean, draw by draw.
    lead: Spread | None = None


#: In the order of the sweep's values, and of the benchmark's cells.
Summary = dict[tuple[Values, Extent], dict[str, Pooled]]


def areas_of(results: Results) -> Areas:
    """Each cell's figures, and their means over SNRs, over domains, and over both."""

    def figures(cell: Cell) -> np.ndarray:
        if cell not in results.cells:
            return np.full((len(AREAS), results.seeds), np.nan)
        return np.array([results.area(cell, name).by_seed for name in AREAS])

    found: dict[Extent, list[np.ndarray]] = defaultdict(list)
    for whole in (cell for cell in (*results.scored, *results.unlearned) if cell.complete):
        domain = Extent(whole.machine, whole.section, whole.domain, whole.role)
        for level in whole.named_levels:
            found[domain._replace(snr=whole.snr, damage=level.damage)].append(figures(level))
        for extent in (domain._replace(snr=whole.snr), domain, Extent(snr=whole.snr), Extent()):
            found[extent].append(figures(whole))
    return {extent: np.mean(each, axis=0) for extent, each in found.items()}


def summarise_draws(runs: Iterable[tuple[Values, int, Mapping[str, Areas]]]) -> Summary:
    """Pool members' figures, which come with their values and their draw, by detector."""
    gathered: dict[tuple[Values, Extent], dict[str, dict[int, np.ndarray]]] = defaultdict(lambda: defaultdict(dict))
    runs = list(runs)
    domains: dict[Values, set[Extent]] = defaultdict(set)
    for values, _, measured in runs:
        domains[values[1:]] |= _domains(measured)
    for values, draw, measured in runs:
        # A mean over some of the domains is not to be set beside a mean over all.
        is_whole = _domains(measured) == domains[values[1:]]
        for name, areas in measured.items():
            for extent, figures in areas.items():
                if is_whole or extent.domain is not None:
                    gathered[values, extent][name][draw] = figures
    start = next(iter(gathered))[0][:1] if gathered else ()
    summary: Summary = {}
    for (values, extent), detectors in gathered.items():
        before = gathered.get((start + values[1:], extent), {}) if values[:1] != start else {}
        controls = [it for name, it in detectors.items() if name in CONTROLS]
        control = max(controls, key=lambda it: np.mean([own[0] for own in it.values()]), default={})
        firsts = _firsts({name: it for name, it in detectors.items() if name not in CONTROLS})
        summary[values, extent] = {
            name: _pooled(own, before.get(name, {}), firsts.get(name), {} if name in CONTROLS else control)
            for name, own in detectors.items()
        }
    return summary


def summary_table(summary: Summary, keys: Sequence[str]) -> pd.DataFrame:
    """The rows of `summary.csv`."""
    return pd.DataFrame(_rows(summary, keys), columns=[*keys, *COLUMNS])


def _domains(measured: Mapping[str, Areas]) -> set[Extent]:
    return {it for areas in measured.values() for it in areas if it.domain is not None and it.snr is None}


def _pooled(
    own: Mapping[int, np.ndarray],
    before: Mapping[int, np.ndarray],
    firsts: float | None,
    control: Mapping[int, np.ndarray],
) -> Pooled:
    seeds = max(figures.shape[1] for figures in own.values())
    if any(np.isnan(figures).any() for figures in own.values()):
        return Pooled(len(own), seeds, None, None, None, firsts)
    auc, pauc = (area_spread(it) for it in np.stack(list(own.values()), axis=1))
    return Pooled(len(own), seeds, auc, pauc, _difference(own, before), firsts, _difference(own, control))


def _difference(own: Mapping[int, np.ndarray], other: Mapping[int, np.ndarray]) -> Spread | None:
    gaps = [figures[0] - other[draw][0] for draw, figures in own.items() if draw in other]
    if not gaps or np.isnan(gaps).any():
        return None
    spread = spread_of(np.array(gaps))
    return spread._replace(interval=spread.interval and (max(spread.interval[0], -1.0), min(spread.interval[1], 1.0)))


def _firsts(detectors: Mapping[str, Mapping[int, np.ndarray]]) -> dict[str, float]:
    if len(detectors) < 2:
        return {}
    firsts = dict.fromkeys(detectors, 0.0)
    for draw in {draw for own in detectors.values() for draw in own}:
        aucs = {name: round(float(own[draw][0].mean()), 9) for name, own in detectors.items() if draw in own}
        best = max((auc for auc in aucs.values() if not np.isnan(auc)), default=None)
        for name in (leaders := [name for name, auc in aucs.items() if auc == best]):
            firsts[name] += 1 / len(leaders)
    return firsts


def _rows(summary: Summary, keys: Sequence[str]) -> Iterator[dict[str, object]]:
    for (values, extent), detectors in summary.items():
        place = extent._asdict() | {"snr": extent.snr and str(extent.snr), "average": extent.damage is None}
        place["damage"] = AVERAGE if extent.damage is None else extent.damage
        for name, pooled in detectors.items():
            row = dict(zip(keys, values, strict=True)) | place
            row |= {"detector": name, "draws": pooled.draws, "seeds": pooled.seeds, "learned": bool(pooled.auc)}
            row["first"] = np.nan if pooled.firsts is None else pooled.firsts / pooled.draws
            for column in (*AREAS, "change"):
                if spread := getattr(pooled, column):
                    low, high = spread.interval or (np.nan, np.nan)
                    row |= {column: spread.value, f"{column}_low": low, f"{column}_high": high}
            if auc := pooled.auc:
                parts = {"auc_draw_sd": auc.draw_sd, "auc_seed_sd": auc.seed_sd, "draw_share": auc.draw_share}
                row |= {column: value for column, value in parts.items() if value is not None}
            yield row
