"""Rank a benchmark's detectors by their mean AUC."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from toyadmos2_builder.metrics.bootstrap import difference
from toyadmos2_builder.scoring.measure import Figure, Measured

COLUMNS = (
    *("detector", "auc", "auc_low", "auc_high", "reliable", "source_auc", "target_auc", "pauc"),
    *("seeds", "auc_seed_sd", "gap", "gap_low", "gap_high"),
)


def leaderboard(measured: Collection[Measured]) -> pd.DataFrame:
    """A row of `COLUMNS` for each detector, best first.

    `auc` and `pauc` are means of Table 4's `avg` rows over machines, SNRs and domains: those that every detector has.
    `gap` is how far a detector is behind the first, with the interval of that paired difference.
    """
    shared = sorted(set.intersection(*(set(each.averages) for each in measured))) if measured else []
    overall = [(each, Figure.mean([each.averages[key] for key in shared])) for each in measured if shared]
    overall.sort(key=lambda pair: (-pair[1].auc.value, pair[0].scores.detector))
    rows = []
    for each, figure in overall:
        gap = difference(overall[0][1].auc, figure.auc)
        row = {"detector": each.scores.detector, "seeds": each.seeds, **figure.columns()}
        for role in ("source", "target"):
            aucs = [each.averages[key].auc.value for key in shared if key[-1] == role]
            row[f"{role}_auc"] = np.mean(aucs) if aucs else np.nan
        rows.append({**row, "gap": gap.value, "gap_low": gap.low, "gap_high": gap.high})
    return pd.DataFrame(rows, columns=list(COLUMNS))
