"""The one engine that turns scores into figures, by Table 4's rule or by that of a year of DCASE."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import repeat

import numpy as np
import pandas as pd

from toyadmos2_builder.base.errors import BuilderError, suggest
from toyadmos2_builder.dcase.placement import EDITIONS, naming_of
from toyadmos2_builder.evaluation.results import DECISION_FIGURES, Figures, Results, mean_figures, summarise
from toyadmos2_builder.metrics import roc
from toyadmos2_builder.metrics.bootstrap import Bootstrap
from toyadmos2_builder.metrics.roc import precision_recall_f1
from toyadmos2_builder.task.cells import Cell, Stated, cells_of
from toyadmos2_builder.task.words import ROLES

TABLE_4 = "table4"
RULES = {
    "dcase2020": "each id's normals against its anomalies; that year had no official score",
    "dcase2021": "each domain's normals against its own anomalies",
    "dcase2022": "each domain's normals against the anomalies of both domains; pAUC over both",
    TABLE_4: "each domain's normals against its own anomalies of one damage level, and the mean over the levels",
}
#: Every name that a rule goes by. The years since 2022 have kept that year's.
RULE_NAMES = {**{name: name for name in RULES}, **{name: naming_of(name) for name in EDITIONS}}
#: The columns that do not divide a rule's cells.
_POOLED = {
    "dcase2020": ("domain", "role", "damage"),
    "dcase2021": ("domain", "damage"),
    "dcase2022": ("domain", "role", "damage"),
    TABLE_4: (),
}
#: Scores times combinations that are ranked at once.
_BLOCK = 2**21


def rule_named(name: str) -> str:
    """The rule of a name or of a bare year. Raises `BuilderError` if there is none."""
    spelt = re.sub(r"[ _-]", "", name.lower())
    if rule := RULE_NAMES.get(spelt) or RULE_NAMES.get(f"dcase{spelt}"):
        return rule
    raise BuilderError(f"There is no rule {name!r}. {suggest(name, RULE_NAMES)}")


class Judge:
    """Applies one rule to some test clips, with the same bootstrap draws for every set of scores.

    Args:
        rows: with `CELL_COLUMNS` and what `with_evidence` adds. Those whose `split` is empty are in no cell, but are
            drawn too: so a cell has one interval, whichever other cells are asked for.
        stated: the spec's domains.
    """

    def __init__(self, rule: str, rows: pd.DataFrame, stated: Stated) -> None:
        self.rule = rule
        self.cells = cells_of(rows.assign(**dict.fromkeys(_POOLED[rule], "")), stated)
        self._draws = Bootstrap(rows["unit"], rows["group"], rows["noise"])
        self._roles = rows["role"].to_numpy()

    def results(self, name: str, scores: np.ndarray, decisions: np.ndarray | None = None) -> Results:
        """The figures of every cell whose clips all have scores.

        Args:
            scores: a row for each training seed, with NaN for a clip that has none. `decisions` is likewise.
        """
        scored = [cell for cell in self.cells if not np.isnan(scores[:, cell.rows]).any()]
        apply = self._both_domains if self.rule == "dcase2022" else self._by_level
        complete = [cell for cell in scored if cell.complete]
        seeds = zip(scores, repeat(None) if decisions is None else decisions, strict=False)
        by_seed = [dict(pair for cell in complete for pair in apply(cell, *seed)) for seed in seeds]
        unscored = sum(cell.complete for cell in self.cells) - len(complete)
        results = summarise(name, by_seed, scored, unscored, official=self.rule in ("dcase2021", "dcase2022"))
        if decisions is None:
            return results
        alarms = {cell: float(decisions[:, cell.normal].mean()) for cell in scored if len(cell.normal)}
        return replace(results, false_alarms=alarms)

    def weighed(self, weights: np.ndarray, scores: np.ndarray) -> list[np.ndarray]:
        """For each cell that has scores, its AUC under each row of `weights`. `scores` has a row for each system."""

        def aucs(cell: Cell) -> np.ndarray:
            blocks = np.array_split(weights, min(len(weights), 1 + len(weights) * len(cell.rows) // _BLOCK))
            return np.concatenate(
                [roc.aucs(it @ scores[:, cell.normal], it @ scores[:, cell.anomaly]) for it in blocks]
            )

        scored = (cell for cell in self.cells if cell.complete and not np.isnan(scores[:, cell.rows]).any())
        return [np.mean([aucs(level) for level in cell.levels], axis=0) for cell in scored]

    def _by_level(self, cell: Cell, scores: np.ndarray, decisions: np.ndarray | None) -> Iterator[tuple[Cell, Figures]]:
        levels: dict[Cell, Figures] = {
            level: {
                "auc": self._draws.auc(scores, level.normal, level.anomaly),
                "pauc": self._draws.pauc(scores, level.normal, level.anomaly),
            }
            for level in cell.levels
        }
        yield from ((level, levels[level]) for level in cell.named_levels)
        yield cell, mean_figures(list(levels.values())) | _decided(cell.normal, cell.anomaly, decisions)

    def _both_domains(
        self, cell: Cell, scores: np.ndarray, decisions: np.ndarray | None
    ) -> Iterator[tuple[Cell, Figures]]:
        figures: Figures = {"pauc": self._draws.pauc(scores, cell.normal, cell.anomaly)}
        for role in ROLES:
            normal, anomaly = (rows[self._roles[rows] == role] for rows in (cell.normal, cell.anomaly))
            if len(normal):
                figures[f"auc_{role}"] = self._draws.auc(scores, normal, cell.anomaly)
            if len(normal) or len(anomaly):
                figures |= {f"{name}_{role}": value for name, value in _decided(normal, anomaly, decisions).items()}
        yield cell, figures


def _decided(normal: np.ndarray, anomaly: np.ndarray, decisions: np.ndarray | None) -> Figures:
    if decisions is None:
        return {}
    rows = np.concatenate([normal, anomaly])
    values = precision_recall_f1(np.arange(len(rows)) >= len(normal), decisions[rows])
    return dict(zip(DECISION_FIGURES, values, strict=True))
