"""Score the members of one draw together, so that what they have in common is read, computed and trained once."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from toyadmos2_builder.base.errors import BuilderError, Fault
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.detectors.memory import remembering
from toyadmos2_builder.detectors.registry import CONTROLS
from toyadmos2_builder.scoring.groups import groups_of
from toyadmos2_builder.scoring.jobs import Job, companies, kept, run_job, train_company
from toyadmos2_builder.scoring.selection import Lineup
from toyadmos2_builder.scoring.training import Training

#: Jobs that one worker does one after the other.
Bundle = tuple[Job, ...]


def jobs_of(benchmark: Benchmark, lineup: Lineup, seeds: int, sweep: Path) -> dict[Job, float]:
    """What `score` would have to do for a member, with the seconds that each job should take."""
    kept(benchmark.folder).join(kept(sweep))
    groups = groups_of(benchmark)
    # Nothing is kept of a detector that was given as a class, so `score` is left to train it.
    detectors = [choice for choice in lineup.detectors if not isinstance(choice.origin, type)]
    calls = ((detectors, seeds), (lineup.controls, 1))
    return {
        job: it for call in calls for job, it in Training(benchmark.folder, groups, *call, fresh=False).jobs.items()
    }


def bundled(jobs: Iterable[tuple[Job, float]]) -> list[Bundle]:
    """Jobs of one model or one company go together, and so do quick jobs on the same test clips. Longest first."""
    bundles: dict[Hashable, list[tuple[Job, float]]] = {}
    for job, seconds in jobs:
        common: Hashable = tuple(group.test_key for group in job.groups)
        if job.entrants[0].choice.name not in CONTROLS and (job.model_key or seconds):
            common = job.model_key or job.entrants[0].keys
        bundles.setdefault(common, []).append((job, seconds))
    for first, *others in companies(bundle[0][0] for bundle in bundles.values()):
        for job in others:
            bundles[first.model_key] += bundles.pop(job.model_key)
    ordered = sorted(bundles.values(), key=lambda bundle: -sum(seconds for _, seconds in bundle))
    return [tuple(job for job, _ in bundle) for bundle in ordered]


def run_bundle(bundle: Sequence[Job]) -> None:
    """A worker's task. The outcomes go to the members' stores and the sweep's, where `score` then finds them."""
    with remembering():
        for company in companies(bundle):
            with naming(str(company[0].folder)):
                train_company(company)
        for job in bundle:
            store, keys = kept(job.folder), [key for entrant in job.entrants for key in entrant.keys]
            if not all(key in store for key in keys):
                with naming(str(job.folder)):
                    run_job(job)
                store.contribute([*keys, *filter(None, [job.model_key])])


@contextmanager
def naming(member: str) -> Iterator[None]:
    """Put a member's name before the errors of a block."""
    try:
        yield
    except BuilderError as error:
        error.summary = Fault(f"{member}: {error.summary}")
        raise
