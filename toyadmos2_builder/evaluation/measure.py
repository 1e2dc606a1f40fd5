"""A benchmark's own results: Table 4 for each detector, as figures and as the rows of `metrics.csv`."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.benchmark.results import AVERAGE, METRIC_COLUMNS, Scores
from toyadmos2_builder.evaluation.results import Results
from toyadmos2_builder.evaluation.rules import TABLE_4, Judge
from toyadmos2_builder.metrics.bootstrap import Estimate
from toyadmos2_builder.task.evidence import with_evidence
from toyadmos2_builder.task.words import Split


def judge_of(benchmark: Benchmark) -> tuple[Judge, pd.Index]:
    """The judge of a benchmark's test clips, and the order of the paths that it takes scores in."""
    tests = with_evidence(benchmark.clips[benchmark.clips["split"] == Split.TEST])
    return Judge(TABLE_4, tests, benchmark.spec.stated), pd.Index(tests["path"])


def measure(benchmark: Benchmark, found: Iterable[Scores]) -> dict[str, Results]:
    """Each detector's figures, in every domain whose test clips all have scores."""
    if not (found := list(found)):
        return {}
    judge, paths = judge_of(benchmark)
    by_seed = (each.frame.pivot(index="path", columns="seed", values="score").reindex(paths) for each in found)
    return {
        each.detector: judge.results(each.detector, it.to_numpy().T) for each, it in zip(found, by_seed, strict=True)
    }


def metrics_table(measured: Iterable[Results], content_id: str) -> pd.DataFrame:
    rows = [row | {"content_id": content_id} for results in measured for row in _rows(results)]
    return pd.DataFrame(rows, columns=list(METRIC_COLUMNS))


def figure_columns(auc: Estimate, pauc: Estimate) -> dict[str, Any]:
    """What `metrics.csv` and the leaderboard give of an AUC and a pAUC."""
    spread = np.nan if auc.seed_sd is None else auc.seed_sd
    interval = {"auc_low": auc.low, "auc_high": auc.high, "reliable": auc.reliable}
    return {"auc": auc.value, "pauc": pauc.value, **interval, "auc_seed_sd": spread}


def _rows(results: Results) -> Iterator[dict[str, Any]]:
    for cell in (cell for domain in results.scored for cell in (*domain.named_levels, domain)):
        yield {
            "detector": results.name,
            "seeds": results.seeds,
            "snr_db": np.nan if cell.snr.db is None else cell.snr.db,
            **{name: getattr(cell, name) for name in ("machine", "section", "domain", "role")},
            "damage": AVERAGE if cell.damage is None else cell.damage,
            "average": cell.damage is None,
            "normals": len(cell.normal),
            "anomalies": len(cell.anomaly),
            **(
                figure_columns(results.area(cell), results.area(cell, "pauc")) if cell.complete else {"reliable": False}
            ),
        }
