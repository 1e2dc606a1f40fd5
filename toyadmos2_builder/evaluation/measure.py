"""A benchmark's own results: Table 4 for each detector, as figures and as the rows of `metrics.csv`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.benchmark.results import AVERAGE, METRIC_COLUMNS, Scores
from toyadmos2_builder.evaluation.results import Results
from toyadmos2_builder.evaluation.rules import TABLE_4, Judge
from toyadmos2_builder.metrics.estimate import Estimate, Gap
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

    def results(scores: Scores) -> Results:
        values, decisions = (
            scores.frame.pivot(index="path", columns="seed", values=name).reindex(paths).to_numpy(float).T
            for name in ("score", "decision")
        )
        unlearned = [cell for cell in judge.cells if (cell.machine, cell.snr) in scores.unlearned]
        if not len(values):
            values = decisions = np.full((1, len(paths)), np.nan)
        return replace(judge.results(scores.detector, values, decisions), unlearned=unlearned)

    return {each.detector: results(each) for each in found}


def metrics_table(measured: Iterable[Results], content_id: str) -> pd.DataFrame:
    rows = [row | {"content_id": content_id} for results in measured for row in _rows(results)]
    return pd.DataFrame(rows, columns=list(METRIC_COLUMNS))


def figure_columns(auc: Estimate, pauc: Estimate) -> dict[str, Any]:
    """What `metrics.csv` and the leaderboard give of an AUC and a pAUC."""
    return {
        **area_columns("auc", auc),
        **area_columns("pauc", pauc),
        "auc_seed_sd": np.nan if auc.seed_sd is None else auc.seed_sd,
    }


def area_columns(name: str, figure: Estimate | Gap) -> dict[str, float]:
    """A figure and the ends of its interval, which are NaN where it has none."""
    low, high = figure.interval or (np.nan, np.nan)
    return {name: figure.value, f"{name}_low": low, f"{name}_high": high}


def _rows(results: Results) -> Iterator[dict[str, Any]]:
    domains = [*results.scored, *results.unlearned]
    for domain, cell in ((whole, it) for whole in domains for it in (*whole.named_levels, whole)):
        yield {
            "detector": results.name,
            "seeds": results.seeds,
            "snr_db": np.nan if cell.snr.db is None else cell.snr.db,
            **{name: getattr(cell, name) for name in ("machine", "section", "domain", "role")},
            "damage": AVERAGE if cell.damage is None else cell.damage,
            "average": cell.damage is None,
            "normals": len(cell.normal),
            "anomalies": len(cell.anomaly),
            "false_alarms": results.false_alarms.get(domain, np.nan),
            "learned": domain not in results.unlearned,
            **(figure_columns(results.area(cell), results.area(cell, "pauc")) if cell in results.cells else {}),
        }
