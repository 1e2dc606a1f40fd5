"""Get every detector's outcome on every group and seed: from earlier calls where they left it, or else from workers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.detectors.base import Detector, DetectorError, Effort
from toyadmos2_builder.detectors.cache import content_key
from toyadmos2_builder.detectors.embedding_table import check_embeddings
from toyadmos2_builder.detectors.registry import CONTROLS, Choice
from toyadmos2_builder.scoring.groups import Group
from toyadmos2_builder.scoring.jobs import Entrant, Job, Outcome, kept, read_outcome, run_job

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
        self._only_controls = all(choice.name in CONTROLS for choice in choices)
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
        for (_, seed), shared in sharing.items():
            stint = shared[0][0]
            model_key = stint.model_key and content_key(stint.model_key, seed)
            job = Job(folder, seed, stint.groups, tuple(entrant for _, entrant in shared), model_key, fresh)
            trained = model_key and not fresh and model_key in self._store
            scoring = stint.effort.seconds_per_clip * sum(len(group.train) + len(group.test) for group in stint.groups)
            self.jobs[job] = scoring + (0 if trained else stint.effort.seconds or 0)

    def run(self, workers: Workers) -> Outcomes:
        """Do the jobs, longest first."""
        if self._done and not self._only_controls:
            log.info("Reusing %d of %d finished results.", len(self._done), len(set(self._keys.values())))
        if (seconds := _wall_seconds(list(self.jobs.values()), workers.count)) >= LONG_SECONDS:
            log.info("This should take about %s. If it is stopped, finished models are kept.", duration(seconds))
        jobs = sorted(self.jobs, key=self.jobs.__getitem__, reverse=True)
        doing = "Scoring the controls" if self._only_controls else "Training and scoring"
        for _, outcomes in workers.map(run_job, jobs, doing, 1):
            self._done |= outcomes
        self._store.trim()
        return {place: self._done[key] for place, key in self._keys.items()}


def _stints(choice: Choice, groups: Sequence[Group], folder: Path) -> Iterator[_Stint]:
    detector = choice.make(0)
    key, model_key = choice.key(), choice.model_key()
    table = Path(detector.embedding_table).absolute() if detector.embedding_table else None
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
        yield _Stint(choice, heard, table, effort, *keys)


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
