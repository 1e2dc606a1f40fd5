"""An evaluation's figures in rows and columns, for the terminal and for LaTeX."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from toyadmos2_builder.base import latex
from toyadmos2_builder.benchmark.results import AVERAGE
from toyadmos2_builder.evaluation.ranking import Standing
from toyadmos2_builder.evaluation.results import Figure, Mean, Results, figure_names
from toyadmos2_builder.metrics.estimate import Estimate, Gap
from toyadmos2_builder.task.cells import Cell
from toyadmos2_builder.task.words import by_damage

_TITLES = {"auc": "AUC", "pauc": "pAUC", "f1": "F1"}
_PLACES = ("SNR", "machine", "section", "domain", "damage")


class FigureTable(NamedTuple):
    """Each row is some text, and then figures."""

    header: list[str]
    rows: list[tuple[list[str], list[Figure | None]]]

    @property
    def text_columns(self) -> int:
        return len(self.rows[0][0])

    def to_latex(self, notes: Sequence[str]) -> str:
        rows = [[*text, *(_latex(it, 3) for it in figures)] for text, figures in self.rows]
        return latex.tabular([self.header], [rows], text_columns=self.text_columns, notes=notes)


def cell_table(results: Results) -> FigureTable:
    """A row for each cell and each mean."""

    def snr(key: Cell | Mean) -> str:
        return str(key.snr) if results.snr_known else ""

    rows = [
        ((snr(cell), cell.machine, cell.section, cell.domain or cell.role, _damage(cell)), figures)
        for cell, figures in results.cells.items()
    ]
    shown = [column for column in range(len(_PLACES)) if any(place[column] for place, _ in rows)]
    rows += [
        ((snr(mean), "(all)" if mean.machine is None else mean.machine, f"{mean.kind} mean", "", ""), figures)
        for mean, figures in results.means.items()
    ]
    snrs = list(dict.fromkeys(place[0] for place, _ in rows))
    machines = [*dict.fromkeys(cell.machine for cell in results.cells), "(all)"]
    rows.sort(key=lambda row: (snrs.index(row[0][0]), machines.index(row[0][1])))
    names = figure_names(list(results.cells.values()))
    titles = (" ".join(_TITLES.get(word, word) for word in name.split("_")) for name in names)
    return FigureTable(
        [*(_PLACES[column] for column in shown), *titles],
        [([place[column] for column in shown], [figures.get(name) for name in names]) for place, figures in rows],
    )


def ranking_table(ranking: Sequence[Standing], score: str) -> FigureTable:
    """`score` says what the systems are ranked by."""
    return FigureTable(
        ["rank", "system", score, "behind the first", "behind the one above"],
        [([str(it.rank), it.name], [it.score, it.gap, it.gap_above]) for it in ranking],
    )


def with_short_names(ranking: Sequence[Standing]) -> list[Standing]:
    """Without the folders that all paths start with, or the names that they all end in. A paper needs neither."""
    parts = [PurePath(it.name).parts for it in ranking]
    for end in (0, -1):
        while min(map(len, parts)) > 1 and len({own[end] for own in parts}) == 1:
            parts = [own[:-1] if end else own[1:] for own in parts]
    return [replace(it, name="/".join(own)) for it, own in zip(ranking, parts, strict=True)]


def table_4(results: Results, notes: Sequence[str]) -> str:
    """AUCs as the paper's Table 4 has them: domains and damage levels down, and SNRs across.

    The machines stand below each other, which keeps the intervals within a page's width.
    """
    snrs = sorted({cell.snr for cell in results.cells})
    domains: dict[tuple[str, str], dict[str | None, dict[object, Estimate]]] = {}
    for cell in results.cells:
        levels = domains.setdefault((cell.machine, cell.domain), {})
        levels.setdefault(cell.damage, {})[cell.snr] = results.area(cell)
    groups = []
    for place, levels in domains.items():
        named = [level for level in levels if level is not None]
        titles = {level: level or "none stated" for level in by_damage(named, named)}
        rows: list[list[str]] = []
        for level, title in (*titles.items(), (None, latex.Raw(r"\emph{mean}") if named else "all")):
            figures = (_latex(levels[level].get(snr), 2) for snr in snrs)
            rows.append([*(("", "") if rows else place), title, *figures])
        groups.append(rows)
    header = ["Machine", "Domain", "Damage", *(snr.title.replace("-", "\N{MINUS SIGN}") for snr in snrs)]
    return latex.tabular([header], groups, text_columns=3, notes=notes)


def _damage(cell: Cell) -> str:
    return AVERAGE if cell.domain and cell.damage is None else cell.damage or ""


def _latex(figure: Figure | None, digits: int) -> str:
    if isinstance(figure, Estimate | Gap):
        return latex.with_interval(figure.value, figure.interval, digits)
    return latex.number(figure, digits)
