"""Rank a benchmark's detectors by their mean AUC."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from toyadmos2_builder.detectors.registry import CONTROLS
from toyadmos2_builder.evaluation.measure import area_columns, figure_columns
from toyadmos2_builder.evaluation.results import Results
from toyadmos2_builder.metrics.estimate import Estimate, Gap, mean
from toyadmos2_builder.task.words import ROLES

COLUMNS = (
    *("detector", "auc", "auc_low", "auc_high", "source_auc", "target_auc", "pauc", "pauc_low", "pauc_high"),
    *("seeds", "auc_seed_sd", "gap", "gap_low", "gap_high", "control"),
)


def leaderboard(measured: Collection[Results]) -> pd.DataFrame:
    """A row of `COLUMNS` for each detector that has an AUC and learned everywhere, best first.

    `auc` and `pauc` are means of Table 4's `avg` rows over machines, SNRs and domains: those that every detector has.
    `gap` is how far a detector is behind the first, with the interval of that paired difference. Of equals, a
    control comes last.
    """
    measured = [each for each in measured if each.cells and not each.unlearned]
    first = measured[0].cells if measured else ()
    shared = [cell for cell in first if cell.damage is None and all(cell in each.cells for each in measured)]

    def overall(results: Results, name: str) -> Estimate:
        return mean([results.area(cell, name) for cell in shared])

    ranked = sorted(
        ((each, overall(each, "auc")) for each in measured if shared),
        key=lambda pair: (-pair[1].value, pair[0].name in CONTROLS, pair[0].name),
    )
    rows: list[dict[str, object]] = []
    for each, auc in ranked:
        row = {"detector": each.name, "seeds": each.seeds, **figure_columns(auc, overall(each, "pauc"))}
        row["control"] = each.name in CONTROLS
        for role in ROLES:
            aucs = [each.area(cell).value for cell in shared if cell.role == role]
            row[f"{role}_auc"] = np.mean(aucs) if aucs else np.nan
        rows.append({**row, **(area_columns("gap", Gap(ranked[0][1], auc)) if rows else {"gap": 0.0})})
    return pd.DataFrame(rows, columns=list(COLUMNS))
