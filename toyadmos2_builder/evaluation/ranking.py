"""Rank any number of systems. Each is set against the first and the one above it, so the work grows as they do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from toyadmos2_builder.evaluation.results import Results, flat_figures
from toyadmos2_builder.metrics.estimate import Estimate, Gap, harmonic, mean

#: Scores that are equal but for the order of a sum share a rank.
_DIGITS = 12


@dataclass(frozen=True)
class Standing:
    """One system in a ranking. `score` is the official score, or the mean AUC under a rule that has none."""

    name: str
    score: Estimate
    seeds: int
    #: The same mean of each machine's figures.
    machines: Mapping[str, float] = field(repr=False)
    rank: int = 1
    #: The first system's score less this one's, and that of the system just above. The first has neither.
    gap: Gap | None = None
    gap_above: Gap | None = None

    @classmethod
    def of(cls, results: Results) -> "Standing":
        """All that is kept of a system, since its cells' replicates take megabytes."""
        cells = [cell for cell in results.cells if cell.damage is None]

        def of_machine(name: str) -> float:
            own = [cell for cell in cells if cell.machine == name]
            if results.official is None:
                return float(np.mean([results.area(cell).value for cell in own]))
            areas = [it.by_seed for cell in own for it in results.cells[cell].values() if isinstance(it, Estimate)]
            return float(harmonic(np.array(areas)).mean())

        machines = {name: of_machine(name) for name in dict.fromkeys(cell.machine for cell in cells)}
        score = results.official if isinstance(results.official, Estimate) else mean([*map(results.area, cells)])
        return cls(results.name, score, results.seeds, machines)

    def to_json(self) -> dict[str, Any]:
        figures = flat_figures({"score": self.score, "gap": self.gap, "gap_above": self.gap_above})
        absent = {f"{name}_{end}": None for name in ("gap", "gap_above") for end in ("low", "high")}
        rest = {"seeds": self.seeds, "machines": dict(self.machines)}
        return {"rank": self.rank, "name": self.name} | figures | (absent if self.gap is None else {}) | rest


def ranked(standings: Sequence[Standing]) -> list[Standing]:
    """Best first, and equals by name. All must come from the same draws."""
    first, *rest = sorted(standings, key=lambda it: (-round(it.score.value, _DIGITS), it.name))
    ranking = [first]
    for place, each in enumerate(rest, start=2):
        above = ranking[-1]
        rank = above.rank if round(above.score.value, _DIGITS) == round(each.score.value, _DIGITS) else place
        ranking.append(
            replace(each, rank=rank, gap=Gap(first.score, each.score), gap_above=Gap(above.score, each.score))
        )
    return ranking
