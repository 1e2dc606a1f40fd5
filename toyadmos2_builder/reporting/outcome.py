"""One detector's results on a benchmark, looked up by domain, damage level and SNR."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from toyadmos2_builder.base.errors import ManifestError, suggest
from toyadmos2_builder.manifest.benchmark import Benchmark
from toyadmos2_builder.manifest.results import read_metrics, read_scores
from toyadmos2_builder.reporting.charts import Estimate
from toyadmos2_builder.reporting.outline import PLACE, Place, with_snr_labels


@dataclass(frozen=True, eq=False)
class Outcome:
    """`metrics` are the detector's rows of metrics.csv, and `clips` its test clips with the first seed's `score`."""

    detector: str
    settings: Mapping[str, Any]
    seeds: int
    metrics: pd.DataFrame
    clips: pd.DataFrame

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

    Results of another content id are passed over: they are not about these clips.

    Raises:
        ManifestError: `detector` has no results here, or a result file is damaged.
    """
    scores, metrics = read_scores(benchmark.folder, benchmark.content_id), read_metrics(benchmark.folder)
    names = []
    if metrics is not None:
        metrics = metrics[(metrics["content_id"] == benchmark.content_id) & metrics["auc"].notna()]
        names = sorted(set(scores) & set(metrics["detector"]))
    if detector is not None and detector not in names:
        step = suggest(detector, names) if names else "Run `toyadmos2 score` first."
        raise ManifestError(f"{benchmark.folder} has no results of the detector {detector!r}. {step}")
    if metrics is None or not names:
        return None
    baseline = benchmark.spec.baseline["detector"]
    name = detector or (baseline if baseline in names else names[0])
    frame = scores[name].frame
    first = frame.loc[frame["seed"] == frame["seed"].min(), ["path", "score"]]
    scored = clips.merge(first, on="path").sort_values(["score", "path"])
    own = with_snr_labels(metrics[metrics["detector"] == name])
    return Outcome(name, scores[name].settings, frame["seed"].nunique(), own, scored)
