"""What `evaluate` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from toyadmos2_builder.evaluation.ranking import Standing
from toyadmos2_builder.evaluation.results import Results
from toyadmos2_builder.evaluation.rules import RULES, TABLE_4
from toyadmos2_builder.evaluation.tables import cell_table, ranking_table, table_4, with_short_names

#: How intervals are made where takes are known. It ends a sentence whose subject is the intervals.
RESAMPLED = "come from resampling series or takes, noise takes and seeds. A figure with too few has no interval."


@dataclass(frozen=True)
class Evaluation:
    """`results` are those of the first system that was given. Two systems or more have a `ranking`, best first.

    With just two, `other` has the second's figures, and `difference` the first's minus those.
    """

    rule: str
    #: Where the labels are from: `names`, `ground truth` or `benchmark`.
    labels: str
    #: What the bootstrap drew: `takes`, which go by series where there are any, or else `clips`.
    resampled: str
    results: Results
    other: Results | None = None
    difference: Results | None = None
    ranking: Sequence[Standing] = field(default=(), repr=False)
    #: Whether the labels are those of a benchmark of simulated audio.
    simulated: bool = False

    @property
    def official_score(self) -> float | None:
        """The first system's official score. None under a rule that has none."""
        return None if self.results.official is None else self.results.official.value

    @property
    def ranked_by(self) -> str:
        return "mean AUC" if self.results.official is None else "official score"

    @property
    def notes(self) -> list[str]:
        """What a reader of the figures must know."""
        if self.resampled == "takes":
            drawn = RESAMPLED
        else:
            drawn = (
                "treat each clip as its own take, since no takes are known. They are too narrow if clips share a take, "
                "or if a clip appears twice."
            )
        return [
            f"Rule {self.rule}: {RULES[self.rule]}. Labels from the {self.labels}.",
            f"[95% intervals] {drawn}",
            *["The audio is simulated."] * self.simulated,
        ]

    def to_json(self) -> dict[str, Any]:
        """What `evaluate --json` prints."""
        paired = {"other": self.other, "difference": self.difference}
        ranking = {"ranked_by": self.ranked_by, "ranking": [standing.to_json() for standing in self.ranking]}
        return {
            "rule": self.rule,
            "labels": self.labels,
            "resampled": self.resampled,
            **self.results.to_json(),
            **{key: results.to_json() for key, results in paired.items() if results},
            **(ranking if self.ranking else {}),
        }

    def to_latex(self) -> str:
        """What `evaluate --latex` prints: the ranking of several systems, or one system's figures."""
        if self.ranking:
            return ranking_table(with_short_names(self.ranking), self.ranked_by).to_latex(self.notes)
        if self.rule == TABLE_4:
            return table_4(self.results, [f"AUC of {self.results.name}.", *self.notes])
        return cell_table(self.results).to_latex([f"{self.results.name}.", *self.notes])
