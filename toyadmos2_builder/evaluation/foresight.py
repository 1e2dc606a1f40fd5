"""What a plan's test clips could show: the margin of each cell's AUC, and the least gap between two detectors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.metrics.bootstrap import Bootstrap
from toyadmos2_builder.metrics.estimate import Estimate, mean
from toyadmos2_builder.metrics.margins import TYPICAL_AUC, Margins, margins
from toyadmos2_builder.task.cells import CELL_COLUMNS, Cell, Stated, cells_of
from toyadmos2_builder.task.evidence import SERIES_COLUMN, with_evidence
from toyadmos2_builder.task.words import Split


class Foresight(NamedTuple):
    """One AUC's prospects. They are the same at every SNR, because its clips are."""

    #: None for the leaderboard's mean over all domains.
    cell: Cell | None
    normal_units: int
    anomalous_units: int
    #: If every clip's score varies by itself.
    at_best: Margins
    #: If all clips of a unit score alike.
    at_worst: Margins


def foresee(rows: pa.Table, stated: Stated, auc: float = TYPICAL_AUC) -> list[Foresight]:
    """For each cell of a plan's or a manifest's rows that has both labels, and then for their mean."""
    names = [*CELL_COLUMNS, "path", "take", "noise_take", *({SERIES_COLUMN} & set(rows.column_names))]
    tests = rows.select(names).filter(pc.field("split") == Split.TEST.value).to_pandas()
    tests = with_evidence(tests[tests["snr_db"].isin(tests["snr_db"][:1])])
    domains = [cell for cell in cells_of(tests, stated) if cell.complete]
    if not domains:
        return []
    units, no_scores = tests["unit"].to_numpy(), np.zeros(len(tests))
    # Only the weights that these give to units and clips are used, and no score changes those.
    draws = [Bootstrap(each, tests["group"]) for each in (units, tests["path"])]

    def foresight(cell: Cell | None, parts: Sequence[Cell], by_unit: Estimate, by_clip: Estimate) -> Foresight:
        normal = {unit for part in parts for unit in units[part.normal]}
        anomalous = {unit for part in parts for unit in units[part.anomaly]}
        best, worst = (margins(by_unit.support, it.support, auc) for it in (by_clip, by_unit))
        return Foresight(cell, len(normal), len(anomalous), best, worst)

    found, means = [], []
    for whole in domains:
        levels = {cell: [it.auc(no_scores, cell.normal, cell.anomaly) for it in draws] for cell in whole.levels}
        means.append([mean(each) for each in zip(*levels.values(), strict=True)])
        found += [foresight(cell, [cell], *levels[cell]) for cell in whole.levels if len(levels) > 1]
        found.append(foresight(whole, [whole], *means[-1]))
    return [*found, foresight(None, domains, *(mean(each) for each in zip(*means, strict=True)))]
