"""Whether a detector's decisions can be used. Its threshold comes from training clips, and may not fit the test's."""

from collections.abc import Iterable
from typing import cast

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.evaluation.results import Results
from toyadmos2_builder.task.cells import Cell

#: From this share of false alarms on, as printed, decisions are not usable. A threshold aims at a third of it.
TOO_MANY_ALARMS = 0.3
#: Nor are they if they find under this share of the anomalies where the AUC is at least that.
TOO_FEW_FOUND, CLEAR_AUC = 0.3, 0.8
_SHOWN = 3


def unusable_decisions(results: Results) -> str | None:
    """Sentences for wherever the decisions are shown or handed on, if a threshold is far too low or far too high."""
    alarms = sorted(results.false_alarms.items(), key=lambda item: -item[1])
    figures = ((cell, results.cells[cell].get("recall")) for cell in results.domain_cells)
    recalls = sorted(((cell, cast(float, it)) for cell, it in figures if it is not None), key=lambda item: item[1])
    low = _places("up to", ((cell, it) for cell, it in alarms if round(it, 2) >= TOO_MANY_ALARMS))
    high = _places(
        "down to", ((cell, it) for cell, it in recalls if it < TOO_FEW_FOUND and results.area(cell).value >= CLEAR_AUC)
    )
    faults = [f"calls too many normal test clips anomalous in {low}"] * bool(low)
    faults += [f"finds too few anomalies for its AUC in {high}"] * bool(high)
    if not faults:
        return None
    return (
        f"The threshold of {results.name} {', and '.join(faults)}. "
        "Do not use its decisions there. The AUC does not depend on them."
    )


def _places(bound: str, shares: Iterable[tuple[Cell, float]]) -> str:
    """Each domain once, with the first of its shares. Empty if there is none."""
    worst: dict[str, float] = {}
    for cell, share in shares:
        worst.setdefault(f"{cell.machine} {cell.domain}", share)
    return listing([f"{place} ({bound} {share:.0%})" for place, share in worst.items()], _SHOWN) if worst else ""
