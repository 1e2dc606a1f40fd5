"""Train detectors on a benchmark, score its test clips, and write its results."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from toyadmos2_builder.base.errors import BuilderError, listing, suggest
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.workers import Workers, open_workers
from toyadmos2_builder.benchmark.guard import locked
from toyadmos2_builder.benchmark.layout import RESULTS
from toyadmos2_builder.benchmark.model import Benchmark, load
from toyadmos2_builder.benchmark.results import (
    SCORES,
    Scores,
    check_results_vacant,
    read_scores,
    write_metrics,
    write_scores,
)
from toyadmos2_builder.detectors.base import DetectorError
from toyadmos2_builder.detectors.ensemble import weight_grid
from toyadmos2_builder.detectors.registry import Choice, choose
from toyadmos2_builder.evaluation.cautions import cautions
from toyadmos2_builder.evaluation.decisions import unusable_decisions
from toyadmos2_builder.evaluation.leaderboard import leaderboard
from toyadmos2_builder.evaluation.measure import measure, metrics_table
from toyadmos2_builder.evaluation.results import Results
from toyadmos2_builder.scoring import fusion
from toyadmos2_builder.scoring.groups import groups_of
from toyadmos2_builder.scoring.selection import QUICK_DETECTOR, Lineup, Named, select
from toyadmos2_builder.scoring.submission import SUBMISSION_LAYOUTS, SubmissionFolder
from toyadmos2_builder.scoring.training import Outcomes, Training

MAX_SEEDS = 1000
#: From a training of so many seconds on, a build reports what it has before it.
WAIT_SECONDS = 60


@dataclass(frozen=True, repr=False, eq=False)
class ScoreResult:
    """What a call gave.

    `scores` and `metrics` are of its own detectors. `leaderboard` has the controls and earlier calls' detectors too.
    """

    benchmark: Benchmark
    scores: Mapping[str, Scores]
    #: Rows of `results/metrics.csv`.
    metrics: pd.DataFrame
    leaderboard: pd.DataFrame
    #: The submission files that were written.
    submission: tuple[Path, ...] = ()
    #: Sentences that say where a control separates the labels, and where a detector is not ahead of one or has failed.
    cautions: tuple[str, ...] = ()
    #: The figures of every detector on the leaderboard.
    measured: Mapping[str, Results] = field(default_factory=dict)
    #: The folder's report, if this call brought it up to date.
    report: Path | None = None

    def __repr__(self) -> str:
        return f"ScoreResult({listing(self.scores)} on {self.benchmark!r})"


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
    before_wait: Callable[[Mapping[str, Results]], None] | None = None,
) -> ScoreResult:
    """All that the public `score` does, but for the report. It has that one's arguments and errors.

    Args:
        before_wait: a build's. The quick detector is then scored beside the controls. If the detectors' training will
            be long, those results are written first, and this is called with their figures.
    """
    check_seeds(seeds)
    if layout is not None and layout not in SUBMISSION_LAYOUTS:
        raise BuilderError(f"There is no layout {layout!r}. {suggest(layout, SUBMISSION_LAYOUTS)}")
    benchmark = load(benchmark)
    named = [detectors] if isinstance(detectors, str | type) else detectors
    with ExitStack() as stack:
        stack.enter_context(locked(benchmark.folder))
        benchmark = benchmark.current()
        entry = None if submission is None else SubmissionFolder.of(Path(submission), benchmark, layout)
        if scheduler is not None:
            workers = stack.enter_context(open_workers(workers, scheduler))
        lineup = select(
            named, options or {}, benchmark.spec.baseline, workers if isinstance(workers, Workers) else Workers()
        )
        development = _development(benchmark, lineup)
        earlier = read_scores(benchmark.folder, benchmark.content_id)
        beside = (*(_quick(benchmark, lineup, earlier) if before_wait else ()), *lineup.controls)
        names = [it.name for it in (*lineup.detectors, *beside, lineup.ensemble) if it]
        check_results_vacant(benchmark.folder, names)
        groups = groups_of(benchmark)
        trainings = [
            Training(benchmark.folder, groups, lineup.detectors, seeds, fresh=fresh),
            # No seed changes these.
            Training(benchmark.folder, groups, beside, 1, fresh=fresh),
        ]
        if development is not None:
            stack.enter_context(locked(development.folder))
            trainings.append(Training(development.folder, groups_of(development), lineup.members, seeds, fresh=fresh))
        own_training, beside_training, *searches = trainings
        with _opened(trainings, workers) as pool:
            if before_wait and (own_training.is_untimed or own_training.seconds(pool.count) >= WAIT_SECONDS):
                so_far = _beside(benchmark, beside, beside_training.run(pool), earlier)
                before_wait(_record(benchmark, so_far, earlier))
            outcomes, of_beside = own_training.run(pool), beside_training.run(pool)
            searched = [training.run(pool) for training in searches]
        results = [_scores(benchmark, choice, outcomes) for choice in lineup.detectors]
        if lineup.ensemble:
            results.append(_ensemble_scores(benchmark, lineup, outcomes, development, *searched))
        if not fresh:
            results = [_fullest(earlier.get(scores.detector), scores) for scores in results]
        others = _beside(benchmark, beside, of_beside, {} if fresh else earlier)
        measured = _record(benchmark, [*results, *others], earlier)
    files = entry.write(results) if entry else []
    own = {scores.detector: scores for scores in results}
    for warning in filter(None, (unusable_decisions(measured[name]) for name in own if entry)):
        log.warning("%s", warning)
    metrics = _metrics([measured[name] for name in own], benchmark.content_id)
    ranking = leaderboard(measured.values())
    return ScoreResult(benchmark, own, metrics, ranking, tuple(files), tuple(cautions(measured, own)), measured)


def check_seeds(seeds: int) -> None:
    """Raise `BuilderError` unless this is a number of trainings that `score` takes."""
    if not 1 <= seeds <= MAX_SEEDS:
        raise BuilderError(f"seeds is {seeds}; expected 1 to {MAX_SEEDS:,}. It counts trainings, and is not a seed.")


def check_detector(name: str, options: Mapping[str, object]) -> None:
    """Raise what `score` would for a spec whose `baseline` has this detector and these options."""
    select((), {}, {**options, "detector": name}, None)


def _quick(benchmark: Benchmark, lineup: Lineup, earlier: Mapping[str, Scores]) -> tuple[Choice, ...]:
    """The quick detector, unless the call has it, or it would replace what the user made with other options."""
    choice = choose(QUICK_DETECTOR).configured({})
    if stored := earlier.get(choice.name):
        is_free = stored.settings == choice.settings
    else:
        is_free = not (benchmark.folder / RESULTS / choice.name / SCORES).exists()
    return (choice,) if is_free and all(it.name != choice.name for it in lineup.detectors) else ()


def _beside(
    benchmark: Benchmark, choices: Sequence[Choice], outcomes: Outcomes, earlier: Mapping[str, Scores]
) -> list[Scores]:
    """The results of detectors that the call did not name."""
    results = [_scores(benchmark, choice, outcomes) for choice in choices]
    return [earlier[it.detector] if _holds(earlier.get(it.detector), it) else it for it in results]


def _development(benchmark: Benchmark, lineup: Lineup) -> Benchmark | None:
    """The benchmark to search an ensemble's weights on, once it is clear that the search can be done."""
    if lineup.ensemble is None or lineup.ensemble.options["development"] is None:
        return None
    development = load(lineup.ensemble.options["development"])
    fusion.check_separate(development, benchmark)
    weight_grid(len(lineup.members), lineup.ensemble.options["step"])
    if tabled := [member.name for member in lineup.members if member.make(0).embedding_table]:
        raise DetectorError(
            f"ensemble: the embeddings of {listing(tabled)} are a table for one benchmark, so it cannot score the "
            "development benchmark too. Leave it out of the members, or use equal weights."
        )
    return development


@contextmanager
def _opened(trainings: Sequence[Training], workers: int | Workers | None) -> Iterator[Workers]:
    jobs = [job for training in trainings for job in training.jobs]
    # Trainings run one after the other, so with a job each there is nothing to share out.
    serial = all(len(training.jobs) <= 1 for training in trainings)
    if not jobs or (serial and not isinstance(workers, Workers)):
        workers = 1
    with open_workers(workers) as pool:
        pool.check_visible(sorted({path for job in jobs for path in job.paths}))
        yield pool


def _scores(benchmark: Benchmark, choice: Choice, outcomes: Outcomes, **settings: Any) -> Scores:
    own = {(seed, group): it for (name, seed, group), it in outcomes.items() if name == choice.name and group.scorable}
    # If only the seeds that learned counted, their mean would flatter the detector.
    failed = {group for (_, group), outcome in own.items() if not outcome.learned}
    frames = [
        pd.DataFrame({"path": [row.path for row in group.test], "seed": seed, "score": outcome.test}).assign(
            decision=outcome.test > outcome.threshold
        )
        for (seed, group), outcome in own.items()
    ]
    frame = pd.concat(frames).sort_values(["seed", "path"], ignore_index=True)
    frame = frame[~frame["path"].isin([row.path for group in failed for row in group.test])].reset_index(drop=True)
    if failed:
        log.warning(
            "%s did not learn, and gets no AUC: %s. On its training clips it is no better than a guess that needs no "
            "training. Raise its epochs, or go back to its default options.",
            *(choice.name, listing(sorted(map(str, failed)))),
        )
    unlearned = tuple(sorted((group.machine, group.snr) for group in failed))
    return Scores(choice.name, frame, benchmark.content_id, {**choice.settings, **settings}, unlearned)


def _ensemble_scores(
    benchmark: Benchmark,
    lineup: Lineup,
    outcomes: Outcomes,
    development: Benchmark | None,
    searched: Outcomes | None = None,
) -> Scores:
    assert lineup.ensemble is not None
    names = [member.name for member in lineup.members]
    weights = np.full(len(names), 1 / len(names))
    if development and searched:
        grid = weight_grid(len(names), lineup.ensemble.options["step"])
        weights = fusion.search(development, searched, names, grid)
    return _scores(
        benchmark,
        lineup.ensemble,
        fusion.fuse(outcomes, names, weights),
        members={member.name: member.settings for member in lineup.members},
        weights=dict(zip(names, weights.tolist(), strict=True)),
        development=development.content_id if development else None,
    )


def _fullest(stored: Scores | None, scores: Scores) -> Scores:
    """The stored results if they include these, so that another build, or a partial download, loses none of them."""
    if stored is None:
        return scores
    if not _holds(stored, scores):
        log.info("%s: replacing its earlier results.", scores.detector)
        return scores
    if len(stored.frame) > len(scores.frame):
        log.info("%s: keeping its earlier results, which hold these scores and more.", scores.detector)
    return stored


def _holds(stored: Scores | None, scores: Scores) -> bool:
    if stored is None or stored.settings != scores.settings or scores.unlearned:
        return False
    return len(scores.frame.merge(stored.frame)) >= len(scores.frame)


def _record(benchmark: Benchmark, results: Sequence[Scores], earlier: Mapping[str, Scores]) -> dict[str, Results]:
    """Write the scores, and the metrics of every detector that has some. Give those detectors' figures."""
    for scores in results:
        write_scores(benchmark.folder, scores)
    measured = measure(benchmark, dict(sorted({**earlier, **{it.detector: it for it in results}}.items())).values())
    write_metrics(benchmark.folder, metrics_table(measured.values(), benchmark.content_id))
    return measured


def _metrics(measured: Sequence[Results], content_id: str) -> pd.DataFrame:
    metrics = metrics_table(measured, content_id)
    if one_label := {
        f"{row.machine} {row.domain}" for row in metrics[metrics["auc"].isna() & metrics["learned"]].itertuples()
    }:
        log.warning("No AUC, because the test clips have one label only: %s.", listing(sorted(one_label)))
    return metrics
