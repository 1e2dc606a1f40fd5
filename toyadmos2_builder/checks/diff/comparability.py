"""Whether a score on one benchmark is a score on another.

A detector trains once per machine and SNR. A cell's score carries over where that training set and the cell's own
clips have the same samples in the same places, whatever the files are called.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.checks.rows import Rows, groups
from toyadmos2_builder.task.cells import Cell
from toyadmos2_builder.task.snr import Snr
from toyadmos2_builder.task.words import UNKNOWN

Comparability = Literal["yes", "in part", "no", "unknown", "only in A", "only in B"]
#: The clips of each cell, by its domain and damage level.
_Contents = dict[tuple[str, str | None], bytes]


@dataclass(frozen=True)
class Comparison:
    """The verdict for one machine at one SNR. A cell is named by its domain and any damage level."""

    machine: str
    snr: str
    verdict: Comparability
    reason: str
    same_cells: tuple[str, ...] = ()
    #: Cells of A that B has changed or dropped.
    other_cells: tuple[str, ...] = ()
    new_cells: tuple[str, ...] = ()
    #: Whether both have the same test clips in the same cells. Scores can then be paired, whatever was trained on.
    same_tests: bool = False


def compare_scores(
    rows: Rows, later: np.ndarray, cells: Sequence[Sequence[Cell]], withheld: tuple[str, ...]
) -> list[Comparison]:
    """Compare two manifests' rows, of which B's come last and are marked `later`. The cleanest SNR comes first.

    Args:
        cells: A's and B's, each with positions among its own rows.
    """
    clip = rows.key("sha256", "sample_rate", "frames", "section", "domain", "role", "label")
    train = rows.has("split", "train")
    unlabelled = rows.has("split", "test") & rows.has("label", UNKNOWN)
    parts = groups(rows.key("machine", "snr_db"), np.arange(len(rows)))

    def contents(part: np.ndarray) -> bytes:
        return np.sort(clip[part]).tobytes()

    tested: list[dict[tuple[str, Snr], _Contents]] = [defaultdict(dict), defaultdict(dict)]
    for own, found, first in zip(cells, tested, (0, np.count_nonzero(~later)), strict=True):
        for cell in (level for whole in own for level in whole.levels):
            found[cell.machine, cell.snr][cell.domain, cell.damage or None] = contents(first + cell.rows)

    comparisons = []
    for key, part in sorted(
        {(rows.at("machine", it[0]), Snr.of(rows.at("snr_db", it[0]))): it for it in parts}.items()
    ):
        place = key[0], str(key[1])
        a, b = part[~later[part]], part[later[part]]
        for own, found in zip((a, b), tested, strict=True):
            # Clips whose label was not published are in no cell, but are scored all the same.
            if len(blind := own[unlabelled[own]]):
                found[key]["unlabelled clips", None] = contents(blind)
        same_tests = not withheld and bool(tested[0][key]) and tested[0][key] == tested[1][key]
        if not len(a) or not len(b):
            comparisons.append(Comparison(*place, "only in A" if len(a) else "only in B", ""))
        elif contents(a[train[a]]) != contents(b[train[b]]):
            comparisons.append(Comparison(*place, "no", "the training clips differ", same_tests=same_tests))
        elif withheld:
            comparisons.append(Comparison(*place, "unknown", f"the {' and '.join(withheld)} split is withheld"))
        else:
            comparisons.append(replace(_by_cell(place, tested[0][key], tested[1][key]), same_tests=same_tests))
    return comparisons


def _by_cell(place: tuple[str, str], a: _Contents, b: _Contents) -> Comparison:
    same, other, new = (
        tuple(sorted(domain if damage is None else f"{domain} {damage}" for domain, damage in cells))
        for cells in (
            [cell for cell in a if a[cell] == b.get(cell)],
            [cell for cell in a if a[cell] != b.get(cell)],
            [cell for cell in b if cell not in a],
        )
    )
    if other:
        reason = f"the test clips differ in {listing(other)}" if same else "the test clips differ"
        return Comparison(*place, "in part" if same else "no", reason, same, other, new)
    reason = f"B adds {listing(new)}, so compare cell by cell and not by means" if new else ""
    return Comparison(*place, "yes", reason, same, other, new)
