"""One detector's results on a benchmark, looked up by domain, damage level and SNR."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from toyadmos2_builder.base.errors import ManifestError, suggest
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.benchmark.results import read_scores
from toyadmos2_builder.detectors.registry import CONTROLS
from toyadmos2_builder.evaluation.cautions import cautions
from toyadmos2_builder.evaluation.decisions import unusable_decisions
from toyadmos2_builder.evaluation.leaderboard import leaderboard
from toyadmos2_builder.evaluation.measure import measure
from toyadmos2_builder.evaluation.results import Results
from toyadmos2_builder.metrics.estimate import Estimate
from toyadmos2_builder.reporting.outline import PLACE, Place
from toyadmos2_builder.task.snr import Snr


@dataclass(frozen=True, eq=False)
class Performance:
    """`clips` are the detector's test clips, with the first seed's `score` and `decision`."""

    detector: str
    settings: Mapping[str, Any]
    results: Results
    clips: pd.DataFrame
    #: Of every detector.
    leaderboard: pd.DataFrame
    #: For every detector that did not learn somewhere, those machines and SNRs.
    unlearned: Mapping[str, Sequence[tuple[str, Snr]]]
    cautions: Sequence[str]
    #: Without the detector itself, if that is a control.
    controls: Sequence[Results]

    def estimate(self, place: Place, snr: Snr, damage: str | None = None) -> Estimate | None:
        """A domain's AUC at one damage level, or else its mean over them."""
        return self._estimates.get((*place.key, snr, damage))

    def scored(self, place: Place, snr: Snr) -> pd.DataFrame:
        """A domain's test clips at one SNR, lowest score first."""
        return self.clips.iloc[self._rows.get((*place.key, snr), [])]

    def false_alarms(self, place: Place, snr: Snr) -> float | None:
        return self._false_alarms.get((*place.key, snr))

    @cached_property
    def threshold_warning(self) -> str | None:
        return unusable_decisions(self.results)

    @cached_property
    def _false_alarms(self) -> dict[tuple[object, ...], float]:
        return {(it.machine, it.section, it.domain, it.snr): share for it, share in self.results.false_alarms.items()}

    @cached_property
    def _estimates(self) -> dict[tuple[object, ...], Estimate]:
        return {
            (it.machine, it.section, it.domain, it.snr, it.damage): self.results.area(it) for it in self.results.cells
        }

    @cached_property
    def _rows(self) -> Mapping[tuple[object, ...], Any]:
        return self.clips.groupby([*PLACE, "snr"], observed=True).indices


def read_performance(
    benchmark: Benchmark, clips: pd.DataFrame, detector: str | None, measured: Mapping[str, Results] | None = None
) -> Performance | None:
    """The results of `detector`, or else of the spec's baseline, or else of the first detector that is no control.

    Results of another content id are passed over: they are not about these clips. Every figure is measured
    from the scores, since `metrics.csv` lags behind them when a call fails or a result is copied in. `measured`
    saves that work, if it is of the same detectors as the folder's results.

    Raises:
        ManifestError: `detector` has no results here, or a result file is damaged.
    """
    found = read_scores(benchmark.folder, benchmark.content_id)
    if measured is None or measured.keys() != found.keys():
        measured = measure(benchmark, found.values())
    names = sorted(measured, key=lambda name: (not measured[name].cells, name))
    if detector is not None and detector not in names:
        step = suggest(detector, names) if names else "Run `toyadmos2 score` first."
        raise ManifestError(f"{benchmark.folder} has no results of the detector {detector!r}. {step}")
    if detector is None and not (names := [name for name in names if name not in CONTROLS]):
        return None
    baseline = benchmark.spec.baseline["detector"]
    own = found[detector or (baseline if baseline in names and measured[baseline].cells else names[0])]
    frame = own.frame
    first = frame.loc[frame["seed"] == frame["seed"].min(), ["path", "score", "decision"]]
    scored = clips.merge(first, on="path").sort_values(["score", "path"])
    unlearned = {name: each.unlearned for name, each in found.items() if each.unlearned}
    ranking, notes = leaderboard(measured.values()), cautions(measured, [own.detector])
    controls = [measured[name] for name in CONTROLS if name in measured and name != own.detector]
    return Performance(own.detector, own.settings, measured[own.detector], scored, ranking, unlearned, notes, controls)
