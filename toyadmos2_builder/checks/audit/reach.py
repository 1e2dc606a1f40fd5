"""What a quiet audit is worth: what it looked for, and the smallest effect that it could have found."""

from typing import NamedTuple

from toyadmos2_builder.benchmark.manifest.store import table_cells
from toyadmos2_builder.checks.audit.chance import least_auc
from toyadmos2_builder.checks.audit.shortcuts import LEAST_AUC, cell_name, shortcut_tests
from toyadmos2_builder.checks.rows import Rows
from toyadmos2_builder.spec.model import Spec
from toyadmos2_builder.task.cells import Cell


class Reach(NamedTuple):
    """How far the audit's tests can see in one benchmark."""

    #: The cues that were tested, in plain words that can stand within a sentence.
    looked_for: tuple[str, ...]
    #: The cells with too few units for even a perfect cue to be beyond chance. Without a complete cell, a line says so.
    weak_cells: tuple[str, ...]
    #: The least AUC at which a cue is found in the weakest domain. None if there not even a perfect cue would be.
    least_auc: float | None


def audit_reach(rows: Rows, spec: Spec | None) -> Reach:
    cells = table_cells(rows.table, spec)
    cleanest = min((cell.snr for cell in cells), default=None)
    domains = [cell for cell in cells if cell.snr == cleanest and cell.complete]
    if not domains:
        return Reach((), ("no domain has both normal and anomalous test clips",), None)
    looked_for, threshold = shortcut_tests(rows, cells)

    def least(cell: Cell) -> float | None:
        normals, anomalies = map(rows.count_units, (cell.normal, cell.anomaly))
        return least_auc(normals, anomalies, threshold)

    weak = [
        cell_name(cell, with_damage=len(whole.levels) > 1)
        for whole in domains
        for cell in whole.levels
        if least(cell) is None
    ]
    aucs = [auc for auc in map(least, domains) if auc is not None]
    return Reach(tuple(looked_for), tuple(weak), max(LEAST_AUC, *aucs) if len(aucs) == len(domains) else None)
