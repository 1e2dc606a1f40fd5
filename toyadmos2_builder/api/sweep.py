"""`sweep`: build, validate and score a family of benchmarks, and summarise them over draws."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from toyadmos2_builder.api.build import commit, validate_built
from toyadmos2_builder.base.arguments import as_list
from toyadmos2_builder.base.errors import BuilderError
from toyadmos2_builder.base.files import StrPath, human_bytes
from toyadmos2_builder.base.progress import log, progress
from toyadmos2_builder.base.workers import Workers, open_workers
from toyadmos2_builder.benchmark.guard import check_room, locked
from toyadmos2_builder.benchmark.layout import MANIFEST
from toyadmos2_builder.checks.findings import Validation
from toyadmos2_builder.corpus.files import Corpus, Roots
from toyadmos2_builder.evaluation.measure import measure, metrics_table
from toyadmos2_builder.plan.clips import Plan
from toyadmos2_builder.render.shelf import Shelf
from toyadmos2_builder.render.store import open_store
from toyadmos2_builder.scoring.jobs import Job, kept
from toyadmos2_builder.scoring.score import check_seeds, score
from toyadmos2_builder.scoring.selection import Lineup, Named, select
from toyadmos2_builder.scoring.training import duration
from toyadmos2_builder.spec.model import SpecSource
from toyadmos2_builder.studies.bundles import Bundle, bundled, jobs_of, naming, run_bundle
from toyadmos2_builder.studies.folder import check_sweep_out, clear_unfinished, open_shelf, warn_of_others
from toyadmos2_builder.studies.forecast import Forecast, Forecaster
from toyadmos2_builder.studies.members import Redraw, SweepMember, members_of
from toyadmos2_builder.studies.planning import Planning
from toyadmos2_builder.studies.quiet import quietly
from toyadmos2_builder.studies.result import Digests, Finished, SweepResult
from toyadmos2_builder.studies.summary import areas_of
from toyadmos2_builder.studies.varied import Vary, read_varied


def sweep(
    spec: SpecSource,
    corpus: Roots,
    out: StrPath | None = None,
    *,
    vary: Vary = (),
    draws: int = 5,
    redraw: Redraw = "all",
    detectors: Named | Sequence[Named] = (),
    options: Mapping[str, object] | None = None,
    seeds: int = 1,
    overrides: str | Sequence[str] = (),
    dry_run: bool = False,
    workers: int | Workers | None = None,
    scheduler: str | None = None,
) -> SweepResult | Forecast:
    """Build and score a family of benchmarks, and write tables, figures and a page that compare them.

    One benchmark is made for each combination of the varied values in each draw. A draw is one random choice of the
    clips. The work of an earlier or interrupted sweep in `out` is reused.

    Args:
        spec: the name of a shipped spec, a YAML or JSON file, or a mapping with the same keys.
        corpus: the folder of recordings. For several folders, give a list of `NAME=DIR` texts, or a mapping from names
            to folders.
        out: the folder for the benchmarks and the results. A dry run does not need it.
        vary: the keys to vary, as `KEY=[A, B]` texts or as a mapping from keys to values. The first key is the axis of
            the tables and figures.
        draws: how many times the clips are drawn. Draw `n` uses the spec's seed plus `n`.
        redraw: `all` draws every clip again. `train` draws only the training clips again, and keeps the test clips and
            the machine's level.
        detectors: the detectors, as in `score`.
        options: the detectors' options, as in `score`.
        seeds: how many times each detector is trained on each benchmark.
        overrides: changes to the spec of every benchmark, each written as `KEY=VALUE`.
        dry_run: whether to only plan the sweep and write nothing.
        workers: the number of local processes, or a `Workers`. The default is one process for each core.
        scheduler: the address of a Dask scheduler, to use in place of local processes.

    Returns:
        A result with the benchmark folders as `members`, the rows of `sweep.csv` as `metrics`, and the rows of
        `summary.csv` as `summary`. A dry run returns a forecast, with the numbers of `members` and `wavs`, the
        `size_bytes` and a rough estimate of the `seconds`.

    Raises:
        BuilderError: the spec, the corpus, a detector or the folder has a fault, or the sweep exceeds a limit. If the
            corpus has too few recordings for some benchmarks, all of them are named before any is built.
    """
    if out is None and not dry_run:
        raise BuilderError("A sweep needs a folder to write to. Give `out`, or ask for a dry run.")
    check_seeds(seeds)
    varied, sources = read_varied(vary), Corpus.open(corpus)
    with quietly():
        members = members_of(spec, as_list(overrides), varied, draws, redraw)
    asked = _Asked([detectors] if isinstance(detectors, str | type) else detectors, options or {}, seeds)
    asked.check(members)
    folder = Path(out or "").absolute()
    if out is not None:
        check_sweep_out(folder, members, sources.roots.values())
    with ExitStack() as stack:
        roots = list(sources.roots.values())
        pool = stack.enter_context(open_workers(workers, None if dry_run else scheduler, paths=roots))
        asked = replace(asked, workers=None if dry_run else pool, _lineups={})
        shelf = None if dry_run else stack.enter_context(open_shelf(folder))
        planning, forecaster, needed = Planning(sources, pool), Forecaster(seeds), []

        def count(member: SweepMember, plan: Plan, levels: Mapping[str, Mapping]) -> None:
            size = forecaster.add(plan, levels, asked.lineup(member))
            needed.append(0 if (folder / member.path / MANIFEST).exists() else size)
            advance(1)

        with progress("Planning members", len(members)) as advance, quietly():
            planning.settle(members, count, shelf.journal if shelf else None)
        first = members[0].spec
        forecast = forecaster.forecast(planning.plan(first), planning.catalog(first), pool.count)
        if out is not None:
            check_room(next(path for path in (folder, *folder.parents) if path.exists()), sum(needed))
        if shelf is None:
            return forecast
        log.info(
            "From an empty folder this takes %s and about %s. If it is stopped, the same command continues it.",
            *(human_bytes(forecast.size_bytes), duration(forecast.seconds)),
        )
        with progress("Building and scoring members", len(members)) as advance, quietly():
            run = _Run(shelf, planning, asked, pool, advance)
            result = SweepResult(folder, varied, redraw, run.all(members), run.wavs, run.rendered)
        # matplotlib takes a second to load, which a dry run and a refusal are spared.
        from toyadmos2_builder.studies.outputs import write_outputs

        write_outputs(result)
        clear_unfinished(folder)
        kept(folder).trim()
        warn_of_others(folder, members)
        return result


@dataclass
class _Asked:
    """The scoring that each member gets."""

    detectors: Sequence[Named]
    options: Mapping[str, object]
    seeds: int
    #: Until they are open, no device is chosen.
    workers: Workers | None = None
    _lineups: dict[str, Lineup] = field(default_factory=dict)

    def check(self, members: Sequence[SweepMember]) -> None:
        """Raise unless the detectors suit every member, and no value of a varied `baseline` is passed over."""
        seen: dict[str, str] = {}
        for member in (it for it in members if it.draw == 0):
            scored = [(choice.name, choice.options) for choice in self.lineup(member).detectors]
            key = repr(({**member.spec.data, "baseline": None}, scored))
            if (twin := seen.setdefault(key, member.setting)) != member.setting:
                raise BuilderError(
                    f"{twin} and {member.setting} would be scored alike, because --detector or --option replaces "
                    "what varies. Leave that out."
                )

    def lineup(self, member: SweepMember) -> Lineup:
        if (baseline := repr(member.spec.baseline)) not in self._lineups:
            self._lineups[baseline] = select(self.detectors, self.options, member.spec.baseline, self.workers)
        return self._lineups[baseline]


@dataclass
class _Run:
    """While the workers score one draw, this process builds the next, and measures those that are done."""

    shelf: Shelf
    planning: Planning
    asked: _Asked
    workers: Workers
    advance: Callable[[float], None]
    wavs: int = 0
    rendered: int = 0

    def all(self, members: Sequence[SweepMember]) -> list[Finished]:
        waiting: dict[SweepMember, Validation] = {}
        finished: dict[SweepMember, Finished] = {}
        unscored: Counter[Path] = Counter()

        def finish_scored() -> None:
            for member in [it for it in waiting if not unscored[self.shelf.folder / it.path]]:
                finished[member] = self._finish(member, waiting.pop(member))

        def tasks() -> Iterator[Bundle]:
            for _, own in groupby(members, lambda member: member.draw):
                jobs: dict[Job, float] = {}
                for member in own:
                    waiting[member], needed = self._build(member)
                    jobs |= needed
                self.workers.check_visible(sorted({path for job in jobs for path in job.paths}))
                unscored.update(job.folder for job in jobs)
                yield from bundled(jobs.items())
                finish_scored()

        for bundle, _ in self.workers.run(run_bundle, tasks()):
            unscored.subtract(job.folder for job in bundle)
            finish_scored()
        finish_scored()
        return [finished[member] for member in members]

    def _build(self, member: SweepMember) -> tuple[Validation, dict[Job, float]]:
        folder, spec = self.shelf.folder / member.path, member.spec
        with naming(member.path), open_store(folder, self.workers, self.shelf) as store:
            made = self.planning.render(spec, store)
            benchmark = commit(made, store)
            self.wavs, self.rendered = self.wavs + len(made.keys), self.rendered + made.rendered
            validation = validate_built(benchmark)
            self.advance(0.5)
            return validation, jobs_of(benchmark, self.asked.lineup(member), self.asked.seeds, self.shelf.folder)

    def _finish(self, member: SweepMember, validation: Validation) -> Finished:
        folder, asked = self.shelf.folder / member.path, self.asked
        with naming(member.path), locked(folder):
            result = score(folder, asked.detectors, options=asked.options, seeds=asked.seeds, workers=self.workers)
            clear_unfinished(folder)
        benchmark, controls = result.benchmark, [choice.name for choice in asked.lineup(member).controls]
        if benchmark.content_id != validation.content_id:
            raise BuilderError(f"{folder} was built over while the sweep ran. Run the sweep again.")
        measured = {name: result.measured[name] for name in (*result.scores, *controls)}
        # A member keeps earlier results that have further seeds. The sweep's figures are of those that it asked for.
        fuller = (it for name, it in result.scores.items() if measured[name].seeds > asked.seeds)
        measured |= measure(benchmark, (replace(it, frame=it.frame[it.frame["seed"] < asked.seeds]) for it in fuller))
        self.advance(0.5)
        return Finished(
            member,
            benchmark.content_id,
            validation,
            metrics_table(measured.values(), benchmark.content_id),
            {name: areas_of(results) for name, results in measured.items()},
            Digests.of(benchmark),
            benchmark.manifest.is_simulated,
        )
