"""Get every detector's outcome on every group and seed: from earlier calls where they left it, or else from workers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.base.progress import log, polled
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.detectors.base import Backend, Company, Detector, DetectorError, Effort
from toyadmos2_builder.detectors.cache import content_key
from toyadmos2_builder.detectors.embedding_table import check_embeddings
from toyadmos2_builder.detectors.registry import BUILT_IN, CONTROLS, Choice
from toyadmos2_builder.scoring.groups import Group
from toyadmos2_builder.scoring.jobs import Entrant, Job, Outcome, companies, kept, read_outcome, run_job, train_company
from toyadmos2_builder.scoring.selection import QUICK_DETECTOR

#: A model that gets fewer optimiser steps than this has learned little.
FEW_STEPS = 1000
#: From this many seconds on, a training is announced with its length.
LONG_SECONDS = 20

#: By detector name, seed and group.
Outcomes = dict[tuple[str, int, Group], Outcome]


@dataclass(frozen=True)
class _Stint:
    """One detector's share of a job, for any seed."""

    choice: Choice
    groups: tuple[Group, ...]
    table: Path | None
    effort: Effort
    key: str
    model_key: str | None
    company: Company | None


class Training:
    """The work that a call needs on one benchmark. Making it checks the detectors against the clips.

    Raises:
        DetectorError: clips are too short for a detector, or it needs clips that a partial download lacks.
    """

    def __init__(
        self, folder: Path, groups: Sequence[Group], choices: Sequence[Choice], seeds: int, *, fresh: bool
    ) -> None:
        stints = [stint for choice in choices for stint in _stints(choice, groups, folder)]
        _warn_of_few_steps(stints)
        names = {choice.name for choice in choices}
        #: Whether these are the detectors that a call scores unasked.
        self._is_beside = names != {QUICK_DETECTOR} and names <= {*CONTROLS, QUICK_DETECTOR}
        self._store = kept(folder)
        self._keys: dict[tuple[str, int, Group], str] = {}
        self._done: dict[str, Outcome] = {}
        sharing: dict[tuple[str, int], list[tuple[_Stint, Entrant]]] = {}
        for stint in stints:
            for seed in range(seeds):
                keys = tuple(content_key(stint.key, seed, group.machine, group.test_key) for group in stint.groups)
                self._keys |= {(stint.choice.name, seed, g): key for g, key in zip(stint.groups, keys, strict=True)}
                found = {key: done for key in keys if not fresh and (done := read_outcome(self._store, key))}
                self._done |= found
                if len(found) < len(keys):
                    share = content_key(stint.model_key or stint.key, str(stint.groups[0].snr))
                    sharing.setdefault((share, seed), []).append((stint, Entrant(stint.choice, keys, stint.table)))
        #: Each job that is still to do, with the seconds that it should take.
        self.jobs: dict[Job, float] = {}
        #: The optimiser steps of those that have a model to train.
        self._steps: dict[Job, int] = {}
        #: Whether some have many steps, and cannot say how long those take.
        self.is_untimed = False
        samples = sum(row.frames for group in groups for row in (*group.train, *group.test))
        for (_, seed), shared in sharing.items():
            stint = shared[0][0]
            model_key = stint.model_key and content_key(stint.model_key, seed)
            entrants = tuple(entrant for _, entrant in shared)
            # A neural detector may ask for its clips' log-mels in every epoch, so the cache always serves it.
            heard = 0 if stint.choice.origin or BUILT_IN[stint.choice.name][1] else samples
            job = Job(folder, seed, stint.groups, entrants, model_key, fresh, company=stint.company, samples=heard)
            left = 0.0 if job.is_trained else 1.0
            if left and stint.effort.steps:
                self._steps[job] = stint.effort.steps
                self.is_untimed |= stint.effort.seconds is None and stint.effort.steps >= FEW_STEPS
                left -= 0 if fresh else job.course.share()
            scoring = stint.effort.seconds_per_clip * sum(len(group.train) + len(group.test) for group in stint.groups)
            self.jobs[job] = scoring + left * (stint.effort.seconds or 0)

    def seconds(self, workers: int) -> float:
        """Roughly how long `run` will take. Companies may have to wait for one GPU, and so count in turn."""
        together = companies(self.jobs)
        alone = [seconds for job, seconds in self.jobs.items() if not job.company or job.is_trained]
        return _wall_seconds(alone, workers) + sum(max(map(self.jobs.__getitem__, jobs)) for jobs in together)

    def run(self, workers: Workers) -> Outcomes:
        """Do the jobs that are left, longest first."""
        if self._done and not self._is_beside:
            log.info("Reusing %d of %d finished results.", len(self._done), len(set(self._keys.values())))
        if (seconds := self.seconds(workers.count)) >= LONG_SECONDS:
            again = "the same command without --fresh" if any(job.fresh for job in self.jobs) else "the same command"
            log.info("This should take about %s. If it is stopped, %s goes on.", duration(seconds), again)
        jobs, steps = sorted(self.jobs, key=self.jobs.__getitem__, reverse=True), self._steps
        if together := companies(jobs):
            _train_companies(together, steps, workers)
            jobs = [replace(job, fresh=False) if job.company else job for job in jobs]
            steps = {job: count for job, count in steps.items() if not job.company}
        if steps:
            with _by_steps("Training and scoring, in steps", {job: steps.get(job, 1) for job in jobs}) as finish:
                for job, outcomes in workers.run(run_job, jobs):
                    self._done |= outcomes
                    finish(job)
        else:
            doing = self._scoring() if self._is_beside or together else "Training and scoring"
            for _, outcomes in workers.map(run_job, jobs, doing, 1):
                self._done |= outcomes
        self.jobs = {}
        self._store.trim()
        return {place: self._done[key] for place, key in self._keys.items()}

    def _scoring(self) -> str:
        names = dict.fromkeys(entrant.choice.name for job in self.jobs for entrant in job.entrants)
        others = [name for name in names if name not in CONTROLS]
        parts = [listing(others)] * bool(others) + ["the controls"] * (len(names) > len(others))
        return f"Scoring {' and '.join(parts)}"


def _train_companies(together: Sequence[tuple[Job, ...]], steps: Mapping[Job, int], workers: Workers) -> None:
    # This process knows its GPUs already, and a worker would first have to look for them.
    pool = Workers() if len(together) == 1 and not workers.are_remote else workers
    with _by_steps("Training, in steps", {job: steps.get(job, 1) for jobs in together for job in jobs}) as finish:
        for jobs, _ in pool.run(train_company, together):
            for job in jobs:
                finish(job)


@contextmanager
def _by_steps(doing: str, steps: Mapping[Job, int]) -> Iterator[Callable[[Job], None]]:
    """A bar of the jobs' steps, wherever they are taken. A job's last step counts once the job is said to be done."""
    courses, finished = {job: job.course for job in steps}, set[Job]()
    for course in courses.values():
        course.clear_share()

    def done() -> int:
        return sum(it if job in finished else int(courses[job].share() * (it - 1)) for job, it in steps.items())

    with polled(doing, sum(steps.values()), done):
        yield finished.add


def _stints(choice: Choice, groups: Sequence[Group], folder: Path) -> Iterator[_Stint]:
    detector = choice.make(0)
    key, model_key = choice.key(), choice.model_key()
    table = Path(detector.embedding_table).absolute() if detector.embedding_table else None
    company = detector.model.company() if isinstance(detector, Backend) else None
    hearings = list(_heard_together(choice, detector, groups))
    paths = [row.path for heard in hearings for group in heard for row in (*group.train, *group.test)]
    content = table and check_embeddings(table, paths)
    for heard in hearings:
        rows = [row for group in heard for row in (*group.train, *group.test)]
        if short := [row for row in rows if row.frames < detector.min_samples]:
            raise DetectorError(
                f"{choice.name} needs clips of {detector.min_samples:,} samples or more, and these are shorter: "
                f"{listing((f'{row.path} ({row.frames:,})' for row in short), 3)}. "
                "Build without them, or use another detector, such as knn."
            )
        with choice.blamed():
            effort = detector.effort([row.frames for group in heard for row in group.train])
        # A table is keyed by path, so for a detector that has one the paths matter too.
        clips = [group.train_key for group in heard], table and [content, [r.path for r in rows]]
        further = [_supplemental_key(choice, group, folder) for group in heard if detector.uses_supplemental]
        keys = content_key(key, clips, further), model_key and content_key(model_key, clips, further)
        yield _Stint(choice, heard, table, effort, *keys, company)


def _supplemental_key(choice: Choice, group: Group, folder: Path) -> str:
    kinds = (group.noise_alone, group.machine_alone)
    if absent := [row.path for rows in kinds for row in rows if not (folder / row.path).is_file()]:
        raise DetectorError(
            f"{choice.name} uses the supplemental clips, and this folder lacks {listing(absent, 3)}. "
            "Download them with --split supplemental, or run the build again."
        )
    return content_key([[row[1:] for row in rows] for rows in kinds])


def _heard_together(choice: Choice, detector: Detector, groups: Sequence[Group]) -> Iterator[tuple[Group, ...]]:
    if not detector.across_machines:
        yield from ((group,) for group in groups if group.scorable)
        return
    for snr in dict.fromkeys(group.snr for group in groups if group.scorable):
        heard = tuple(group for group in groups if group.snr == snr and group.train)
        if absent := [group for group in heard if not group.present]:
            raise DetectorError(
                f"{choice.name} trains one model on every machine, and this folder lacks the WAVs of "
                f"{listing(absent)}. Download them too."
            )
        yield heard


def _warn_of_few_steps(stints: Sequence[_Stint]) -> None:
    fewest: dict[str, int] = {}
    for stint in stints:
        steps = None if stint.effort.checked else stint.effort.steps
        if steps is not None and steps < fewest.get(stint.choice.name, FEW_STEPS):
            fewest[stint.choice.name] = steps
    for name, steps in fewest.items():
        log.warning(
            "%s: a model gets only about %d training steps. Under %s it has learned little, and its AUCs say little "
            "about the benchmark. Raise its epochs, or add training clips.",
            *(name, steps, f"{FEW_STEPS:,}"),
        )


def _wall_seconds(seconds: Sequence[float], workers: int) -> float:
    """How long jobs take when each, longest first, goes to the worker that is free soonest."""
    busy = [0.0] * max(1, min(workers, len(seconds)))
    for job in sorted(seconds, reverse=True):
        busy[busy.index(min(busy))] += job
    return max(busy)


def duration(seconds: float) -> str:
    """A rough time in words."""
    if seconds < 90:
        return f"{max(10, round(seconds, -1)):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
