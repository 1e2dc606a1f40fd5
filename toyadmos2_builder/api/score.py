"""`score`: run detectors on a benchmark, and bring its report up to date."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from toyadmos2_builder.base.errors import ManifestError, suggest
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.benchmark.layout import REPORT
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.benchmark.results import read_scores
from toyadmos2_builder.detectors.registry import CONTROLS
from toyadmos2_builder.evaluation.cautions import cautions
from toyadmos2_builder.evaluation.leaderboard import leaderboard
from toyadmos2_builder.evaluation.measure import measure, metrics_table
from toyadmos2_builder.scoring import score as scoring
from toyadmos2_builder.scoring.score import ScoreResult
from toyadmos2_builder.scoring.selection import Named


def score(
    benchmark: StrPath | Benchmark,
    detectors: Named | Sequence[Named] = (),
    *,
    options: Mapping[str, object] | None = None,
    seeds: int = 1,
    fresh: bool = False,
    submission: StrPath | None = None,
    layout: str | None = None,
    workers: int | Workers | None = None,
    scheduler: str | None = None,
) -> ScoreResult:
    """Train detectors on a benchmark, score its test clips, and write the figures to its `results` folder.

    Models and scores that earlier calls finished are reused. If a detector's stored results hold this call's scores and
    more, such as further seeds, they are kept and returned. Two trivial detectors, the controls `loudness` and
    `statistics`, are scored in every call. If the folder has a report, it is written again.

    Args:
        benchmark: a benchmark folder, or a `Benchmark`.
        detectors: the detectors, each as a name, as `file.py:Class`, or as a subclass of `Detector`. The default is the
            spec's `baseline`.
        options: a mapping of options. `KEY` applies to every detector that takes it, and `NAME.KEY` to one detector.
        seeds: how many times each detector is trained. The seeds start at 0.
        fresh: whether to train again, without reusing or keeping anything.
        submission: a folder in which to write DCASE submission files.
        layout: the layout of the names in the submission. The default is `dcase2022`, or an imported tree's own layout.
        workers: the number of local processes, or a `Workers`. The default is one process for each core.
        scheduler: the address of a Dask scheduler, to use in place of local processes.

    Returns:
        A result with the `scores` of this call's detectors, and their `metrics` as a DataFrame. Its `leaderboard` is a
        DataFrame that also has the controls and the detectors of earlier calls. Its `cautions` are sentences that say,
        for example, where a detector is not better than a control.

    Raises:
        DetectorError: a detector or an option is unknown or unsuitable, a detector fails, or a score is not finite.
        MissingExtraError: a detector needs an extra that is not installed.
        NothingToScoreError: no machine has both training and test clips.
        AudioError: a WAV file is missing, or does not match the manifest.
        FolderError: another command is running in the benchmark's folder.
    """
    result = scoring.score(
        benchmark,
        detectors,
        options=options,
        seeds=seeds,
        fresh=fresh,
        submission=submission,
        layout=layout,
        workers=workers,
        scheduler=scheduler,
    )
    if not (result.benchmark.folder / REPORT).is_file():
        return result
    # The report's libraries take a second to load.
    from toyadmos2_builder.reporting.report import refresh

    return replace(result, report=refresh(result.benchmark))


def stored_scores(benchmark: Benchmark, detector: str | None = None) -> ScoreResult | None:
    """The results in a benchmark's folder, as `score` would give them. Nothing is trained or written.

    Its own detectors are `detector`, or else all but the controls. None if nothing was scored.

    Raises:
        ManifestError: `detector` has no results here, or a result file is damaged.
    """
    found = read_scores(benchmark.folder, benchmark.content_id)
    if detector is not None and detector not in found:
        step = suggest(detector, found) if found else "Run `toyadmos2 score` first."
        raise ManifestError(f"{benchmark.folder} has no results of the detector {detector!r}. {step}")
    if not found:
        return None
    names = [detector] if detector else [name for name in found if name not in CONTROLS] or list(found)
    measured = measure(benchmark, found.values())
    return ScoreResult(
        benchmark,
        {name: found[name] for name in names},
        metrics_table((measured[name] for name in names), benchmark.content_id),
        leaderboard(measured.values()),
        cautions=tuple(cautions(measured, names)),
        measured=measured,
    )
