"""Whether a score on one benchmark is a score on another.

A detector trains once per machine and SNR. A cell's score carries over where that training set and the cell's own
clips have the same samples in the same places, whatever the files are called.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.checks.rows import Rows, groups
from toyadmos2_builder.checks.shortcuts import domain_cells
from toyadmos2_builder.manifest.layout import snr_label

Verdict = Literal["yes", "in part", "no", "unknown", "only in A", "only in B"]


@dataclass(frozen=True)
class Comparison:
    """The verdict for one machine at one SNR. A cell is named by its domain and any damage level."""

    machine: str
    snr: str
    verdict: Verdict
    reason: str
    same_cells: tuple[str, ...] = ()
    #: Cells of A that B has changed or dropped.
    other_cells: tuple[str, ...] = ()
    new_cells: tuple[str, ...] = ()


def compare_scores(rows: Rows, later: np.ndarray, withheld: tuple[str, ...]) -> list[Comparison]:
    """Compare two manifests' rows, of which B's are marked `later`. The cleanest SNR comes first."""
    clip = rows.key("sha256", "sample_rate", "frames", "section", "domain", "role", "label")
    train = rows.has("split", "train")
    parts = groups(rows.key("machine", "snr_db"), np.arange(len(rows)))
    snrs = np.nan_to_num(rows.numbers("snr_db"), nan=np.inf)

    def contents(part: np.ndarray) -> bytes:
        return np.sort(clip[part]).tobytes()

    def cells(part: np.ndarray) -> dict[tuple[str, str | None], bytes]:
        return {
            (rows.at("domain", cell.anomaly[0]), rows.at("damage", cell.anomaly[0])): contents(np.concatenate(cell))
            for _, levels in domain_cells(rows, part)
            for cell in levels
        }

    comparisons = []
    for part in sorted(parts, key=lambda part: (rows.at("machine", part[0]), -snrs[part[0]])):
        place = rows.at("machine", part[0]), snr_label(rows.at("snr_db", part[0]))
        a, b = part[~later[part]], part[later[part]]
        if not len(a) or not len(b):
            comparisons.append(Comparison(*place, "only in A" if len(a) else "only in B", ""))
        elif contents(a[train[a]]) != contents(b[train[b]]):
            comparisons.append(Comparison(*place, "no", "the training clips differ"))
        elif withheld:
            comparisons.append(Comparison(*place, "unknown", f"the {' and '.join(withheld)} split is withheld"))
        else:
            comparisons.append(_by_cell(place, cells(a), cells(b)))
    return comparisons


def _by_cell(
    place: tuple[str, str], a: dict[tuple[str, str | None], bytes], b: dict[tuple[str, str | None], bytes]
) -> Comparison:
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
