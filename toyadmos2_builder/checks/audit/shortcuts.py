"""The audit's tests: does anything but the sound of a fault tell anomalies from normals?

A cue is tested in each cell, in each domain with its damage levels pooled, and in each machine with its domains pooled.
All tests share one error budget: equal parts go to the cues that vary, and each cue's part is split among its tests.
A cue that parts a cell's labels perfectly is reported whatever its test says.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from toyadmos2_builder.base.errors import Fault, counted
from toyadmos2_builder.checks.audit.chance import Sample, category_p, rank_p
from toyadmos2_builder.checks.audit.cue import Category, Cue, Quantity
from toyadmos2_builder.checks.audit.flaws import flaw_cues
from toyadmos2_builder.checks.audit.measured import measured_cues
from toyadmos2_builder.checks.audit.planned import planned_cues
from toyadmos2_builder.checks.findings import Finding, found
from toyadmos2_builder.checks.rows import Rows, combine, first_with_key
from toyadmos2_builder.task.cells import Cell

#: The chance, at most, that a benchmark without shortcuts gets any warning that says "beyond chance".
ERROR_BUDGET = 0.02
#: A cue whose AUC is nearer to 0.5 than this is no shortcut, however many units confirm it.
LEAST_AUC = 0.55
#: The cues that only a clip's recordings tell, and so a published tree does not.
OF_SOURCES = ("source-rate", "channel", "noise-kind")
#: So many clips of each label are parted perfectly by chance once in 126 times.
_FEWEST_MIXTURES = 5
_SHOWN_SCOPES = 8
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_NARROW = "Cues separate the labels perfectly{}, in cells with too few units to rule out chance."


class _Scope(NamedTuple):
    """The cells of one test, which are of one machine, and what to call them."""

    name: str
    cells: list[Cell]

    @property
    def rows(self) -> np.ndarray:
        return np.concatenate([cell.rows for cell in self.cells])


class _Telling(NamedTuple):
    """How a cue tells the labels in one scope."""

    effect: str
    #: A row that shows it.
    example: int
    p: float
    #: Whether it parts the labels of a single cell perfectly, and whether by a plain gap.
    is_perfect: bool
    is_plain: bool


def check_shortcuts(rows: Rows, cells: Sequence[Cell]) -> Iterator[Finding]:
    return check_cues(rows, cells, _cues(rows, cells), rows.units)


def check_cues(rows: Rows, cells: Sequence[Cell], cues: Iterable[Cue], units: np.ndarray) -> Iterator[Finding]:
    """Test some cues under one error budget. `units` has a code for each row, and those with one code count once."""
    unit = combine(units, rows.codes("label"))
    tested = _tested(cues, _scopes_by_snrs(rows, cells, unit))
    lines: dict[tuple[str, str], list[tuple[bool, Fault]]] = {}
    narrow: list[tuple[Cue, Fault]] = []
    for cue, scopes in tested:
        threshold = ERROR_BUDGET / len(tested) / len(scopes)
        # Only the first few lines are shown, so the widest scopes come first.
        for scope in sorted(scopes, key=lambda scope: -sum(len(cell.anomaly) for cell in scope.cells)):
            if not (telling := _telling(cue, scope, unit)):
                continue
            # Only loudness differs from one SNR to the next.
            place = scope.name + f", {scope.cells[0].snr.folder}" * (cue.code == "loudness" and not rows.is_imported)
            if telling.p <= threshold or (telling.is_plain and _is_ample(rows, scope)):
                case = _case(rows, place, scope, unit, telling)
                lines.setdefault((cue.code, cue.name), []).append((telling.p <= threshold, case))
            elif telling.is_perfect:
                narrow.append((cue, _case(rows, f"{place}, by {cue.name}", scope, unit, telling)))
    for (code, name), own in lines.items():
        how = ", beyond chance" if any(sure for sure, _ in own) else " perfectly, though the units are few"
        cases = list(dict.fromkeys(case for _, case in own))
        message = f"{name[0].upper()}{name[1:]} tells anomalies from normals{how}."
        yield found(code, message, cases[:_SHOWN_SCOPES], len(cases))
    if cases := [case for cue, case in narrow if (cue.code, cue.name) not in lines]:
        yield found(
            "few-takes", _NARROW.format("" if rows.is_imported else " but narrowly"), cases[:_SHOWN_SCOPES], len(cases)
        )


def _is_ample(rows: Rows, scope: _Scope) -> bool:
    """Mixtures differ widely by their noise alone, so among a few clips of a tree even a wide gap may be chance."""
    sides = (side for cell in scope.cells for side in (cell.normal, cell.anomaly))
    return not rows.is_imported or min(map(len, sides)) >= _FEWEST_MIXTURES


def shortcut_tests(rows: Rows, cells: Sequence[Cell]) -> tuple[list[str], float]:
    """What is looked for in some complete cells, and the p under which one more cue would be beyond chance."""
    scopes = _scopes_by_snrs(rows, cells, combine(rows.units, rows.codes("label")))
    cues = list(_cues(rows, cells))
    names = dict.fromkeys(cue.name for cue in cues if any(cue.applies(scope.rows) for scope in scopes[cue.snrs]))
    return list(names), ERROR_BUDGET / (len(_tested(cues, scopes)) + 1) / len(scopes["cleanest"])


def cell_name(cell: Cell, *, with_damage: bool) -> str:
    return f"{cell.machine}, {cell.domain}" + (f", damage {cell.damage or 'not stated'}" if with_damage else "")


def _cues(rows: Rows, cells: Sequence[Cell]) -> Iterator[Cue]:
    if cells:
        planned = planned_cues(rows, sorted({cell.snr for cell in cells}))
        yield from (cue for cue in planned if not (rows.is_imported and cue.code in OF_SOURCES))
        yield from measured_cues(rows)
        yield from flaw_cues(rows)


def _tested(cues: Iterable[Cue], scopes: dict[str, list[_Scope]]) -> list[tuple[Cue, list[_Scope]]]:
    """The cues that vary, with the scopes in which they do. That takes no labels, so it needs none of the budget."""
    pairs = ((cue, [it for it in scopes[cue.snrs] if _varies(cue, it) and cue.applies(it.rows)]) for cue in cues)
    return [(cue, own) for cue, own in pairs if own]


def _scopes_by_snrs(rows: Rows, cells: Sequence[Cell], unit: np.ndarray) -> dict[str, list[_Scope]]:
    """The scopes for each value of `Cue.snrs`."""
    layers = [
        list(_scopes(rows, [cell for cell in cells if cell.snr == snr], unit))
        for snr in sorted({cell.snr for cell in cells})
    ] or [[]]
    return {"cleanest": layers[0], "others": [it for layer in layers[1:] for it in layer], "noisiest": layers[-1]}


def _scopes(rows: Rows, layer: Sequence[Cell], unit: np.ndarray) -> Iterator[_Scope]:
    domains: dict[str, list[Cell]] = {}
    for whole in (cell for cell in layer if cell.complete):
        domains.setdefault(whole.machine, []).append(whole)
        yield _Scope(cell_name(whole, with_damage=False), [whole])
        for cell in whole.levels if len(whole.levels) > 1 else ():
            yield _Scope(cell_name(cell, with_damage=True), [cell])
    # A unit that serves several domains is one piece of evidence, so it counts only in the first.
    domain = rows.codes("domain")
    home = domain[first_with_key(unit, rows.mask(np.concatenate([cell.rows for cell in layer])))] == domain
    for machine, cells in domains.items():
        own = [replace(it, normal=it.normal[home[it.normal]], anomaly=it.anomaly[home[it.anomaly]]) for it in cells]
        if len(own := [cell for cell in own if cell.complete]) > 1:
            yield _Scope(f"{machine}, all domains", own)


def _varies(cue: Cue, scope: _Scope) -> bool:
    if isinstance(cue, Quantity):
        return any(cue.low[own].max() - cue.high[own].min() >= cue.least_gap for own in (c.rows for c in scope.cells))
    return any(np.ptp(cue.values[cell.rows]) for cell in scope.cells)


def _samples(cue: Cue, scope: _Scope, unit: np.ndarray) -> list[Sample]:
    return [
        Sample(*(_one_per_unit(cue.values[side], unit[side]) for side in (cell.normal, cell.anomaly)))
        for cell in scope.cells
    ]


def _one_per_unit(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Let one clip stand for each unit, at evenly spread quantiles of the units' own values.

    A unit's mean would not do: three microphones averaged differ from one alone, though each is used as often.
    """
    order = np.lexsort((values, units))
    starts = np.flatnonzero(np.diff(units[order], prepend=-1))
    sizes = np.diff(starts, append=len(order))
    quantiles = (0.5 + np.arange(len(starts)) * _GOLDEN_RATIO) % 1
    return values[order[starts + (quantiles * sizes).astype(int)]]


def _telling(cue: Cue, scope: _Scope, unit: np.ndarray) -> _Telling | None:
    """None if the effect is too small to matter."""
    if isinstance(cue, Quantity):
        return _by_order(cue, scope, unit)
    assert isinstance(cue, Category)
    return _by_category(cue, scope, unit)


def _by_order(cue: Quantity, scope: _Scope, unit: np.ndarray) -> _Telling | None:
    gap = float(np.mean([cue.values[c.anomaly].mean() - cue.values[c.normal].mean() for c in scope.cells]))
    leads = [_exceeding(cue, c.anomaly, c.normal) - _exceeding(cue, c.normal, c.anomaly) for c in scope.cells]
    auc = 0.5 + float(np.mean(leads)) / 2
    if abs(gap) < cue.least_gap or max(auc, 1 - auc) < LEAST_AUC:
        return None
    # The examples are the furthest apart in the cell that shows it best.
    cell = scope.cells[np.argmax(np.multiply(leads, auc - 0.5))]
    upper, lower = (cell.anomaly, cell.normal) if auc > 0.5 else (cell.normal, cell.anomaly)
    ends = int(lower[cue.high[lower].argmin()]), int(upper[cue.low[upper].argmax()])
    normal, anomaly = ends if auc > 0.5 else ends[::-1]
    is_perfect = len(scope.cells) == 1 and auc in (0, 1)
    is_plain = is_perfect and cue.low[upper].min() - cue.high[lower].max() >= cue.plain_gap
    effect = f"AUC {auc:.2f}; {cue.effect(gap, normal, anomaly)}"
    return _Telling(effect, anomaly, rank_p(_samples(cue, scope, unit), is_shown=is_perfect), is_perfect, is_plain)


def _exceeding(cue: Quantity, rows: np.ndarray, others: np.ndarray) -> float:
    """The share of pairs in which one of `rows` exceeds one of `others`."""
    below = np.searchsorted(np.sort(cue.high[others]), cue.low[rows] - cue.least_gap, side="right")
    return int(below.sum()) / (len(rows) * len(others))


def _by_category(cue: Category, scope: _Scope, unit: np.ndarray) -> _Telling | None:
    p, codes = category_p(_samples(cue, scope, unit))
    first, *others = scope.cells
    if (
        is_plain := cue.is_plain
        and not others
        and not np.isin(cue.values[first.normal], cue.values[first.anomaly]).any()
    ):
        codes = np.unique(cue.values[first.anomaly])
    elif p > ERROR_BUDGET:
        return None
    normal, anomaly = np.mean(
        [[np.isin(cue.values[side], codes).mean() for side in (c.normal, c.anomaly)] for c in scope.cells], axis=0
    )
    if 0.5 + abs(anomaly - normal) / 2 < LEAST_AUC:
        return None
    holders = np.concatenate([side for cell in scope.cells for side in (cell.anomaly, cell.normal)])
    holders = holders[np.isin(cue.values[holders], codes)]
    firsts = holders[np.unique(cue.values[holders], return_index=True)[1]]
    names = " or ".join(map(cue.shown, firsts[:6])) + " or more" * (len(firsts) > 6)
    effect = f"{anomaly:.0%} of anomalies and {normal:.0%} of normals have {names}"
    return _Telling(effect, holders[0], p, is_plain, is_plain)


def _case(rows: Rows, name: str, scope: _Scope, unit: np.ndarray, telling: _Telling) -> Fault:
    units = counted(sum(len(np.unique(unit[cell.rows])) for cell in scope.cells), "unit")
    chance = f"p = {telling.p:.1g}" if telling.p > 1e-12 else "p < 1e-12"
    return Fault(f"{name}: {telling.effect} ({units}, {chance})", examples=(rows.at("path", telling.example),))
