"""The audit's tests: does anything but the sound of a fault tell anomalies from normals?

A cue is tested in each cell, in each domain with its damage levels pooled, and in each machine with its domains pooled.
All tests share one error budget: equal parts go to the cues that vary, and each cue's part is split among its tests.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from toyadmos2_builder.audio.mix import silence_rms
from toyadmos2_builder.base.errors import Fault, counted
from toyadmos2_builder.benchmark.manifest.schema import ATTRIBUTE_PREFIX
from toyadmos2_builder.checks.audit.chance import Sample, category_p, rank_p
from toyadmos2_builder.checks.audit.conditions import condition_columns, shown_value
from toyadmos2_builder.checks.findings import Finding, found
from toyadmos2_builder.checks.rows import Rows, combine, first_with_key
from toyadmos2_builder.task.cells import Cell
from toyadmos2_builder.task.snr import CLEAN

#: The chance, at most, that a benchmark without shortcuts gets any of these warnings.
ERROR_BUDGET = 0.02
#: Smaller gaps are ignored. In a length or a rate, 0.1 dB is about 1%.
LEAST_GAP_DB = 0.1
#: A cue whose AUC is nearer to 0.5 than this is no shortcut, however many units confirm it.
LEAST_AUC = 0.55
_SHOWN_SCOPES = 8
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class _Scope(NamedTuple):
    """The cells of one test, and what to call them."""

    name: str
    machine: str
    cells: list[Cell]


@dataclass(frozen=True)
class _Cue:
    """A value for every row: in decibels, or else the category code of `column`."""

    code: str
    title: str
    values: np.ndarray
    scopes: Sequence[_Scope]
    column: str | None = None


def check_shortcuts(rows: Rows, cells: Sequence[Cell]) -> Iterator[Finding]:
    unit = combine(rows.units, rows.codes("label"))
    tested = [
        (cue, scopes) for cue in _cues(rows, cells, unit) if (scopes := [s for s in cue.scopes if _varies(cue, s)])
    ]
    lines: dict[tuple[str, str], list[Fault]] = {}
    for cue, scopes in tested:
        threshold = ERROR_BUDGET / len(tested) / len(scopes)
        # Only the first few lines are shown, so the widest scopes come first.
        for scope in sorted(scopes, key=lambda scope: -sum(len(cell.anomaly) for cell in scope.cells)):
            if line := (_category_line if cue.column else _level_line)(rows, cue, scope, unit, threshold):
                lines.setdefault((cue.code, cue.title), []).append(line)
    for (code, title), examples in lines.items():
        yield found(
            code, f"{title} tells anomalies from normals, beyond chance.", examples[:_SHOWN_SCOPES], len(examples)
        )


def shortcut_tests(rows: Rows, cells: Sequence[Cell]) -> tuple[list[str], float]:
    """What is looked for, and the p under which one more cue would be reported."""
    cues = list(_cues(rows, cells, combine(rows.units, rows.codes("label"))))
    varying = sum(any(_varies(cue, scope) for scope in cue.scopes) for cue in cues)
    names = dict.fromkeys(cue.title[0].lower() + cue.title[1:] for cue in cues if cue.scopes)
    return list(names), ERROR_BUDGET / (varying + 1) / max(1, len(cues[0].scopes) if cues else 0)


def cell_name(cell: Cell, *, with_damage: bool) -> str:
    return f"{cell.machine}, {cell.domain}" + (f", damage {cell.damage or 'not stated'}" if with_damage else "")


def _cues(rows: Rows, cells: Sequence[Cell], unit: np.ndarray) -> Iterator[_Cue]:
    layers = [(snr, [cell for cell in cells if cell.snr == snr]) for snr in sorted({cell.snr for cell in cells})]
    if not layers:
        return
    # Every SNR has the same clips, so only loudness needs more than one of them.
    scopes = list(_scopes(rows, layers[0][1], unit, ""))
    decibels = 20 * np.log10(np.maximum(rows.numbers("rms"), silence_rms(24)))
    by_snr = [list(_scopes(rows, layer, unit, f", {snr.folder}")) for snr, layer in layers]
    # A gap in loudness is plainest with the least noise, so that SNR gets a part of the budget to itself.
    yield _Cue("loudness", "Loudness", decibels, by_snr[0])
    yield _Cue("loudness", "Loudness", decibels, [scope for each in by_snr[1:] for scope in each])
    yield _Cue("duration", "Duration", 20 * np.log10(rows.numbers("frames") / rows.numbers("sample_rate")), scopes)
    yield _Cue("source-rate", "The source rate", 20 * np.log10(rows.numbers("source_rate")), scopes)
    yield _Cue("channel", "The channel", rows.key("channel"), scopes, "channel")
    if layers[-1][0] != CLEAN:
        noisy = list(_scopes(rows, layers[-1][1], unit, ""))
        yield _Cue("noise-kind", "The kind of noise", rows.codes("noise_kind"), noisy, "noise_kind")
    for column, audited in condition_columns(rows, layers[0][0]).items():
        own = [scope for scope in scopes if scope.machine in audited]
        yield _Cue("attribute", f"Attribute {column.removeprefix(ATTRIBUTE_PREFIX)!r}", rows.codes(column), own, column)


def _scopes(rows: Rows, layer: Sequence[Cell], unit: np.ndarray, suffix: str) -> Iterator[_Scope]:
    domains: dict[str, list[Cell]] = {}
    for whole in (cell for cell in layer if cell.complete):
        domains.setdefault(whole.machine, []).append(whole)
        yield _Scope(cell_name(whole, with_damage=False) + suffix, whole.machine, [whole])
        for cell in whole.levels if len(whole.levels) > 1 else ():
            yield _Scope(cell_name(cell, with_damage=True) + suffix, cell.machine, [cell])
    # A unit that serves several domains is one piece of evidence, so it counts only in the first.
    domain = rows.codes("domain")
    home = domain[first_with_key(unit, rows.mask(np.concatenate([cell.rows for cell in layer])))] == domain
    for machine, cells in domains.items():
        own = [replace(it, normal=it.normal[home[it.normal]], anomaly=it.anomaly[home[it.anomaly]]) for it in cells]
        if len(own := [cell for cell in own if cell.complete]) > 1:
            yield _Scope(f"{machine}, all domains{suffix}", machine, own)


def _varies(cue: _Cue, scope: _Scope) -> bool:
    return any(np.ptp(cue.values[cell.rows]) >= LEAST_GAP_DB for cell in scope.cells)


def _samples(cue: _Cue, scope: _Scope, unit: np.ndarray) -> list[Sample]:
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


def _level_line(rows: Rows, cue: _Cue, scope: _Scope, unit: np.ndarray, threshold: float) -> Fault | None:
    clips = [Sample(cue.values[cell.normal], cue.values[cell.anomaly]) for cell in scope.cells]
    gap = np.mean([each.anomaly.mean() - each.normal.mean() for each in clips])
    auc = np.mean([_auc_beyond_gap(each) for each in clips])
    if abs(gap) < LEAST_GAP_DB or max(auc, 1 - auc) < LEAST_AUC:
        return None
    samples = _samples(cue, scope, unit)
    if (p := rank_p(samples)) > threshold:
        return None
    if cue.code == "loudness":
        effect = f"anomalies are {abs(gap):.1f} dB {'louder' if gap > 0 else 'quieter'}"
    else:
        effect = f"anomalies have {10 ** (gap / 20):.2f} times the normals' {cue.code.replace('-', ' ')}"
    anomalies = np.concatenate([cell.anomaly for cell in scope.cells])
    example = anomalies[np.argmax(cue.values[anomalies] * np.sign(gap))]
    return _case(rows, f"{scope.name}: AUC {auc:.2f}; {effect}", samples, p, example)


def _auc_beyond_gap(clips: Sample) -> float:
    """The AUC, with values less than `LEAST_GAP_DB` apart counted as ties."""
    normal = np.sort(clips.normal)
    below = np.searchsorted(normal, clips.anomaly - LEAST_GAP_DB, side="right")
    not_above = np.searchsorted(normal, clips.anomaly + LEAST_GAP_DB, side="left")
    return float((below + not_above).mean() / (2 * len(normal)))


def _category_line(rows: Rows, cue: _Cue, scope: _Scope, unit: np.ndarray, threshold: float) -> Fault | None:
    samples = _samples(cue, scope, unit)
    p, codes = category_p(samples)
    if p > threshold:
        return None
    normal, anomaly = np.mean(
        [[np.isin(cue.values[side], codes).mean() for side in (c.normal, c.anomaly)] for c in scope.cells], axis=0
    )
    if 0.5 + abs(anomaly - normal) / 2 < LEAST_AUC:
        return None
    holders = np.concatenate([side for cell in scope.cells for side in (cell.anomaly, cell.normal)])
    holders = holders[np.isin(cue.values[holders], codes)]
    firsts = holders[np.unique(cue.values[holders], return_index=True)[1]]
    names = " or ".join(shown_value(rows.at(str(cue.column), row)) for row in firsts[:6]) + " or more" * (
        len(firsts) > 6
    )
    effect = f"{anomaly:.0%} of anomalies and {normal:.0%} of normals have {names}"
    return _case(rows, f"{scope.name}: {effect}", samples, p, holders[0])


def _case(rows: Rows, text: str, samples: list[Sample], p: float, example: int) -> Fault:
    units = counted(sum(len(side) for sample in samples for side in sample), "unit")
    chance = f"p = {p:.1g}" if p > 1e-12 else "p < 1e-12"
    return Fault(f"{text} ({units}, {chance})", examples=(rows.at("path", example),))
