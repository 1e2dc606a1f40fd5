"""From one detector's scores to its AUCs. Intervals resample test takes; the spread over seeds is kept apart."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from toyadmos2_builder.manifest.benchmark import Benchmark
from toyadmos2_builder.manifest.results import AVERAGE, METRIC_COLUMNS, Scores, read_scores
from toyadmos2_builder.metrics import bootstrap, roc
from toyadmos2_builder.metrics.bootstrap import Estimate
from toyadmos2_builder.scoring.cells import DomainCells, MachineCells, cells_of


class Figure(NamedTuple):
    """An AUC and a pAUC, each the mean over training seeds, and each seed's AUC."""

    auc: Estimate
    pauc: float
    by_seed: np.ndarray

    @classmethod
    def mean(cls, figures: Sequence["Figure"]) -> "Figure":
        aucs, paucs, by_seed = zip(*figures, strict=True)
        return cls(bootstrap.mean(aucs), float(np.mean(paucs)), np.mean(by_seed, axis=0))

    def columns(self) -> dict[str, Any]:
        return {
            "auc": self.auc.value,
            "pauc": self.pauc,
            "auc_low": self.auc.low,
            "auc_high": self.auc.high,
            "reliable": self.auc.reliable,
            "auc_seed_sd": float(self.by_seed.std(ddof=1)) if len(self.by_seed) > 1 else np.nan,
        }


class Measured(NamedTuple):
    """One detector's rows of `metrics.csv`, and the figure behind each `avg` row that has one."""

    scores: Scores
    seeds: int
    rows: list[dict[str, Any]]
    #: By machine, position among the machine's domains and SNRs, and role.
    averages: dict[tuple[str, int, str], Figure]
    #: How many domains, counted at each SNR, have both labels but lack scores.
    unscored: int


def measure_results(benchmark: Benchmark) -> dict[str, Measured]:
    """Measure every detector that has scores for this benchmark's content id.

    Raises:
        ManifestError: a result file is damaged.
    """
    found = read_scores(benchmark.folder, benchmark.content_id)
    machines = cells_of(benchmark) if found else []
    return {name: measure(machines, scores) for name, scores in found.items()}


def measure(machines: Sequence[MachineCells], scores: Scores) -> Measured:
    """Measure every domain whose test clips all have scores."""
    by_seed = scores.frame.pivot(index="path", columns="seed", values="score")
    measured = Measured(scores, by_seed.shape[1], [], {}, 0)
    common = {"detector": scores.detector, "seeds": measured.seeds, "content_id": scores.content_id}
    for machine in machines:
        values = by_seed.reindex(machine.paths).to_numpy().T
        for position, domain in enumerate(machine.domains):
            if np.isnan(values[:, np.concatenate([domain.normal, *domain.anomalies.values()])]).any():
                continue
            place = {"machine": machine.machine, "normals": len(domain.normal)}
            place |= {name: getattr(domain, name) for name in ("snr_db", "section", "domain", "role")}
            for damage, anomalies, figure in _figures(machine, domain, values):
                row = {"damage": AVERAGE if damage is None else damage, "average": damage is None}
                row |= figure.columns() if figure else {"reliable": False}
                measured.rows.append({**common, **place, **row, "anomalies": anomalies})
                if damage is None and figure:
                    measured.averages[machine.machine, position, domain.role] = figure
    complete = sum(domain.complete for machine in machines for domain in machine.domains)
    return measured._replace(unscored=complete - len(measured.averages))


def metrics_table(measured: Sequence[Measured]) -> pd.DataFrame:
    return pd.DataFrame([row for each in measured for row in each.rows], columns=list(METRIC_COLUMNS))


def _figures(
    machine: MachineCells, domain: DomainCells, values: np.ndarray
) -> Iterator[tuple[str | None, int, Figure | None]]:
    """Each damage level with its count of anomalies and its figure, and last, under None, their mean."""
    figures = []
    for damage, anomalies in domain.anomalies.items():
        if domain.complete:
            aucs = [machine.bootstrap.auc(seed, domain.normal, anomalies) for seed in values]
            pauc = np.mean([roc.pauc(seed[domain.normal], seed[anomalies]) for seed in values])
            figures.append(Figure(bootstrap.mean(aucs), float(pauc), np.array([auc.value for auc in aucs])))
        if damage or len(domain.anomalies) > 1:
            yield damage, len(anomalies), figures[-1] if figures else None
    yield None, sum(map(len, domain.anomalies.values())), Figure.mean(figures) if figures else None
