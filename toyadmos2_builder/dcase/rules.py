"""Each year's way from scores to figures and to the official score."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from toyadmos2_builder.metrics import bootstrap
from toyadmos2_builder.metrics.bootstrap import Bootstrap, Estimate
from toyadmos2_builder.metrics.decisions import precision_recall_f1

RULES = {
    "dcase2020": "each id's normals against its anomalies; that year had no official score",
    "dcase2021": "each domain's normals against its own anomalies",
    "dcase2022": "each domain's normals against the anomalies of both domains; pAUC over both",
}
ROLES = ("source", "target")
_DECISION_FIGURES = ("precision", "recall", "f1")

#: Figures by name. The areas have intervals; precision, recall and F1 are plain numbers.
Figures = dict[str, Estimate | float]


class Cell(NamedTuple):
    """A row of results. `domain` is `source` or `target` under the 2021 rule, and otherwise empty."""

    snr: str
    machine: str
    section: str
    domain: str


@dataclass(frozen=True)
class Labels:
    """One machine's test clips, as arrays with an item per clip. `snr` and `role` are empty where not known."""

    machine: str
    snr: np.ndarray
    section: np.ndarray
    role: np.ndarray
    anomaly: np.ndarray
    take: np.ndarray


class Judge:
    """Applies one rule to one machine's clips, with the same bootstrap draws for every set of scores."""

    def __init__(self, rule: str, labels: Labels) -> None:
        self._rule, self._labels = rule, labels
        roles = [""] * len(labels.role) if rule == "dcase2020" else labels.role
        self._draws = Bootstrap(labels.machine, labels.take, zip(labels.section, roles, labels.anomaly, strict=True))
        members: dict[Cell, list[int]] = {}
        for row, (snr, section, role) in enumerate(zip(labels.snr, labels.section, labels.role, strict=True)):
            members.setdefault(Cell(snr, labels.machine, section, role if rule == "dcase2021" else ""), []).append(row)
        rows = {cell: np.array(found) for cell, found in members.items()}
        self._rows = {cell: found for cell, found in rows.items() if len(set(labels.anomaly[found])) == 2}
        #: The cells that have one label only, and so no AUC.
        self.one_sided = [cell for cell in rows if cell not in self._rows]

    def figures(self, scores: np.ndarray, decisions: np.ndarray | None) -> dict[Cell, Figures]:
        """The figures of each cell, from a score, and perhaps a decision, for each clip."""
        apply = self._both_domains if self._rule == "dcase2022" else self._one_pool
        return {cell: dict(apply(rows, scores, decisions)) for cell, rows in self._rows.items()}

    def _one_pool(
        self, rows: np.ndarray, scores: np.ndarray, decisions: np.ndarray | None
    ) -> Iterator[tuple[str, Estimate | float]]:
        anomaly = self._labels.anomaly[rows]
        yield "auc", self._draws.auc(scores, rows[~anomaly], rows[anomaly])
        yield "pauc", self._draws.pauc(scores, rows[~anomaly], rows[anomaly])
        if decisions is not None:
            yield from zip(_DECISION_FIGURES, precision_recall_f1(anomaly, decisions[rows]), strict=True)

    def _both_domains(
        self, rows: np.ndarray, scores: np.ndarray, decisions: np.ndarray | None
    ) -> Iterator[tuple[str, Estimate | float]]:
        anomaly = self._labels.anomaly[rows]
        yield "pauc", self._draws.pauc(scores, rows[~anomaly], rows[anomaly])
        for role in ROLES:
            own = self._labels.role[rows] == role
            if (own & ~anomaly).any():
                yield f"auc_{role}", self._draws.auc(scores, rows[own & ~anomaly], rows[anomaly])
            if decisions is not None and own.any():
                values = precision_recall_f1(anomaly[own], decisions[rows[own]])
                yield from zip((f"{name}_{role}" for name in _DECISION_FIGURES), values, strict=True)


def figure_names(rows: Sequence[Figures]) -> list[str]:
    """The figures that any of `rows` has, in the order of the published tables."""
    kinds = ("auc", "pauc", *_DECISION_FIGURES)
    names = (kind + suffix for kind in kinds for suffix in ("", "_source", "_target"))
    return [name for name in names if any(name in row for row in rows)]


def mean_figures(rows: Sequence[Figures], kind: str = "arithmetic") -> Figures:
    """The `arithmetic` or `harmonic` mean of each figure, over the rows that have it."""
    means: Figures = {}
    for name in figure_names(rows):
        values = [row[name] for row in rows if name in row]
        if areas := [value for value in values if isinstance(value, Estimate)]:
            means[name] = bootstrap.mean(areas) if kind == "arithmetic" else bootstrap.harmonic_mean(areas)
        else:
            numbers = np.array(values, np.float64)
            means[name] = float(numbers.mean() if kind == "arithmetic" else bootstrap.harmonic(numbers))
    return means


def official_score(cells: Mapping[Cell, Figures]) -> Estimate:
    """The score of 2021 and later: the harmonic mean of every AUC and every pAUC."""
    return bootstrap.harmonic_mean(
        [figure for figures in cells.values() for figure in figures.values() if isinstance(figure, Estimate)]
    )
