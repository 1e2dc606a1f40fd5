"""One detector's results on a benchmark, looked up by domain, damage level and SNR."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from toyadmos2_builder.base.errors import ManifestError, suggest
from toyadmos2_builder.manifest.benchmark import Benchmark
from toyadmos2_builder.reporting.charts import Estimate
from toyadmos2_builder.reporting.outline import PLACE, Place, with_snr_labels
from toyadmos2_builder.scoring.leaderboard import leaderboard
from toyadmos2_builder.scoring.measure import measure_results, metrics_table


@dataclass(frozen=True, eq=False)
class Outcome:
    """`metrics` are the detector's rows that have an AUC, and `clips` its test clips with the first seed's `score`."""

    detector: str
    settings: Mapping[str, Any]
    seeds: int
    metrics: pd.DataFrame
    clips: pd.DataFrame
    #: As `Measured.unscored`.
    unscored: int
    #: Of every detector.
    leaderboard: pd.DataFrame

    def estimate(self, place: Place, snr: str, damage: str | None = None) -> Estimate | None:
        """A domain's AUC at one damage level, or else its mean over them."""
        return self._estimates.get((*place.key, snr, damage))

    def scored(self, place: Place, snr: str) -> pd.DataFrame:
        """A domain's test clips at one SNR, lowest score first."""
        return self.clips.iloc[self._rows.get((*place.key, snr), [])]

    @cached_property
    def _estimates(self) -> dict[tuple[str | None, ...], Estimate]:
        return {
            (row.machine, row.section, row.domain, row.snr, None if row.average else row.damage): Estimate(
                row.auc, row.auc_low, row.auc_high, row.reliable
            )
            for row in self.metrics.itertuples()
        }

    @cached_property
    def _rows(self) -> Mapping[tuple[str, ...], Any]:
        return self.clips.groupby([*PLACE, "snr"]).indices


def read_outcome(benchmark: Benchmark, clips: pd.DataFrame, detector: str | None) -> Outcome | None:
    """The results of `detector`, or else of the spec's baseline, or else of the first detector that has any.

    Results of another content id are passed over: they are not about these clips. Every figure is measured
    from the scores, since `metrics.csv` lags behind them when a call fails or a result is copied in.

    Raises:
        ManifestError: `detector` has no results here, or a result file is damaged.
    """
    measured = measure_results(benchmark)
    names = sorted(name for name, each in measured.items() if each.averages)
    if detector is not None and detector not in names:
        step = suggest(detector, names) if names else "Run `toyadmos2 score` first."
        raise ManifestError(f"{benchmark.folder} has no results of the detector {detector!r}. {step}")
    if not names:
        return None
    baseline = benchmark.spec.baseline["detector"]
    own = measured[detector or (baseline if baseline in names else names[0])]
    frame = own.scores.frame
    first = frame.loc[frame["seed"] == frame["seed"].min(), ["path", "score"]]
    scored = clips.merge(first, on="path").sort_values(["score", "path"])
    metrics = with_snr_labels(metrics_table([own]).dropna(subset="auc"))
    ranking = leaderboard(measured.values())
    return Outcome(own.scores.detector, own.scores.settings, own.seeds, metrics, scored, own.unscored, ranking)
