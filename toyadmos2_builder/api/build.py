"""`build`: plan, render, validate, score and report."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from toyadmos2_builder.base.arguments import as_list
from toyadmos2_builder.base.errors import BuilderError, ManifestError, MissingExtraError, PlanError
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.workers import Workers, open_workers
from toyadmos2_builder.benchmark.layout import REPORT
from toyadmos2_builder.benchmark.manifest.store import Manifest, read_manifest
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.checks.audit.design import check_accept
from toyadmos2_builder.checks.audit.run import audit_plan
from toyadmos2_builder.checks.findings import Finding, Validation, gather
from toyadmos2_builder.checks.rows import Rows
from toyadmos2_builder.checks.validate.leakage import check_leakage
from toyadmos2_builder.checks.validate.run import validate_benchmark
from toyadmos2_builder.corpus.catalog import read_catalog
from toyadmos2_builder.corpus.files import Corpus, Roots
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.evaluation.results import Results
from toyadmos2_builder.plan.clips import Plan
from toyadmos2_builder.plan.planner import make_plan
from toyadmos2_builder.plan.workbook.planner import plan_workbook
from toyadmos2_builder.render.loop import Made, render_manifest, render_plan
from toyadmos2_builder.render.store import Store, check_out, open_store
from toyadmos2_builder.reporting.report import write_report
from toyadmos2_builder.scoring.groups import NothingToScoreError
from toyadmos2_builder.scoring.score import ScoreResult, score
from toyadmos2_builder.scoring.selection import select
from toyadmos2_builder.spec.load import is_workbook, load_spec, shipped_names
from toyadmos2_builder.spec.model import Spec, SpecSource
from toyadmos2_builder.task.snr import GivenSnr, Snr


@dataclass(frozen=True)
class BuildResult:
    """What a build made. `rendered` counts the WAVs that were not there already."""

    benchmark: Benchmark
    rendered: int
    validation: Validation
    scores: ScoreResult | None
    report: Path | None


def build(
    spec: SpecSource,
    corpus: Roots,
    out: StrPath,
    *,
    overrides: str | Sequence[str] = (),
    snr: GivenSnr | Sequence[GivenSnr] = (),
    score: bool = True,
    report: bool = True,
    workers: int | Workers | None = None,
    scheduler: str | None = None,
) -> BuildResult:
    """Make a benchmark: choose its clips, write the WAV files, validate it, score it and write its report.

    WAV files that an earlier or interrupted build left in `out` are reused.

    Args:
        spec: the name of a shipped spec, a YAML or JSON file, or a mapping with the same keys. It may also be a
            workbook of the official mixer, or a manifest to rebuild.
        corpus: the folder of recordings. For several folders, give a list of `NAME=DIR` texts, or a mapping from names
            to folders.
        out: the benchmark folder. It must be new, empty or an earlier build.
        overrides: changes to the spec, each written as `KEY=VALUE`.
        snr: the SNRs, each `clean` or a number of decibels. They replace a spec's `mix.snr_db`. A workbook has no SNRs
            of its own.
        score: whether to score the spec's baseline, `knn` and the controls, which are two trivial detectors.
        report: whether to write `report.html`. Before a long training, it is also written with the scores so far.
        workers: the number of local processes, or a `Workers`. The default is one process for each core.
        scheduler: the address of a Dask scheduler, to use in place of local processes.

    Returns:
        A result with `benchmark`, `validation` (as `validate` returns it), `scores` (as `score` returns them, or None)
        and `report` (a path, or None). Its `rendered` counts the WAV files that were not there already.

    Raises:
        BuilderError: the spec, the corpus or the folder has a fault, or the benchmark fails validation. A benchmark
            that was in `out` is still there, unless the fault came from scoring or validation.
    """
    folder, sources = Path(out).absolute(), Corpus.open(corpus)
    check_out(folder, sources.roots.values())
    overrides, snr = as_list(overrides), as_list(snr)
    recipe = _read(spec, overrides, snr)
    if isinstance(recipe, Manifest) and recipe.is_imported:
        raise BuilderError(
            f"{spec} was imported from a published tree, and has no recipe. "
            f"Run `toyadmos2 import TREE --out {out}` with that tree."
        )
    with open_workers(workers, scheduler, paths=list(sources.roots.values())) as pool, ExitStack() as stack:
        if isinstance(recipe, Manifest):
            _check_baseline(recipe.spec, score, pool)
            if errors := validate_benchmark(recipe).errors:
                raise ManifestError("The manifest is not valid, so it is not rebuilt:", map(Finding.fault, errors))
            store = stack.enter_context(open_store(folder, pool))
            made = render_manifest(recipe, sources, store, pool)
        else:
            planned, catalog = _plan(recipe, sources, overrides, snr, pool)
            _check_baseline(planned.spec, score, pool)
            store = stack.enter_context(open_store(folder, pool))
            made = render_plan(planned, catalog, store, pool)
            del planned, catalog
        benchmark = commit(made, store)
        checked = validate_benchmark(benchmark, hash_audio=False)
        validation = _passed(benchmark, checked)
        scores = _score(benchmark, checked, pool, report) if score else None
        measured = scores.measured if scores else None
        page = write_report(benchmark, folder / REPORT, checked, measured=measured) if report else None
        return BuildResult(benchmark, made.rendered, validation, scores, page)


def dry_run(
    spec: SpecSource,
    corpus: Roots,
    *,
    overrides: str | Sequence[str] = (),
    snr: GivenSnr | Sequence[GivenSnr] = (),
    workers: int | Workers | None = None,
) -> Plan:
    """Choose the clips as `build` does, but write nothing. Use it to check a spec and to see the benchmark's size.

    Only file headers are read, so silence, loudness and copied recordings are not noticed. Possible shortcuts that the
    plan already shows are logged as warnings.

    Args:
        spec: a spec, in any form that `build` takes.
        corpus: the folder of recordings. For several folders, give a list of `NAME=DIR` texts, or a mapping from names
            to folders.
        overrides: changes to the spec, each written as `KEY=VALUE`.
        snr: the SNRs, as in `build`.
        workers: the number of local processes, or a `Workers`. The default is one process for each core.

    Returns:
        The plan. It has the chosen `clips`, the number of WAV `files` and their `size_bytes`. Its method `cells()`
        counts the clips and takes of each machine, domain, split, label and damage level.

    Raises:
        BuilderError: the spec or the corpus has a fault, or the corpus has too few recordings for the spec.
    """
    plan = plan_alone(spec, corpus, as_list(overrides), as_list(snr), workers)
    # The build may run elsewhere, or without scoring.
    with suppress(MissingExtraError):
        _check_baseline(plan.spec, score=True, workers=None)
    for finding in gather([*check_accept(plan.spec), *audit_plan(plan.table({}), plan.spec)], plan.spec.accept)[0]:
        if finding.accepted is None:
            log.warning("%s\n  Remedy: %s", finding.fault(), finding.remedy)
    return plan


def plan_alone(
    spec: SpecSource, corpus: Roots, overrides: Sequence[str], snr: Sequence[GivenSnr], workers: int | Workers | None
) -> Plan:
    """The plan of a spec or a workbook. Raises as `dry_run`."""
    recipe = _read(spec, overrides, snr)
    if isinstance(recipe, Manifest):
        raise BuilderError(
            f"{spec} is a manifest, which needs no planning. To see whether a corpus can rebuild it, "
            "run `toyadmos2 validate` on it with --corpus."
        )
    with open_workers(workers) as pool:
        return _plan(recipe, Corpus.open(corpus), overrides, snr, pool)[0]


def _read(spec: SpecSource, overrides: Sequence[str], snr: Sequence[GivenSnr]) -> Spec | Manifest | Path:
    """A spec, a manifest, or the path of a workbook, which can be read only beside a catalog."""
    path = None if isinstance(spec, Mapping | Spec) else Path(spec)
    if path and is_workbook(path):
        return path
    # A folder may have the name of a shipped spec, as `build table3 --out table3` leaves one.
    if path and (path.suffix.lower() == ".parquet" or (path.is_dir() and str(spec) not in shipped_names())):
        if overrides or snr:
            raise BuilderError(f"{spec} is rebuilt as it is, so --set and --snr do not apply. Build its spec.yaml.")
        return read_manifest(path)
    labels = ", ".join(str(Snr.parse(value)) for value in snr)
    return load_spec(spec, overrides=[*overrides, f"mix.snr_db=[{labels}]"] if snr else overrides)


def _plan(
    recipe: Spec | Path, corpus: Corpus, overrides: Sequence[str], snr: Sequence[GivenSnr], workers: Workers
) -> tuple[Plan, Catalog]:
    if isinstance(recipe, Spec):
        catalog = read_catalog(corpus, recipe.patterns, responses=recipe.responses, workers=workers)
        return make_plan(recipe, catalog, workers), catalog
    catalog = read_catalog(corpus, workers=workers)
    return plan_workbook(recipe, catalog, snrs=[*map(Snr.parse, snr)], overrides=overrides, workers=workers), catalog


def validate_built(benchmark: Benchmark) -> Validation:
    """The checks that follow a build. Raises `BuilderError` if they find an error."""
    return _passed(benchmark, validate_benchmark(benchmark, hash_audio=False))


def _passed(benchmark: Benchmark, validation: Validation) -> Validation:
    if validation.errors:
        raise BuilderError(f"{benchmark.folder} was built, but is not valid:", map(Finding.fault, validation.errors))
    # A build has just read every source.
    return replace(validation, skipped=tuple(it for it in validation.skipped if it.check != "sources"))


def commit(made: Made, store: Store) -> Benchmark:
    """Put what was rendered in its place. Raises `PlanError`, and changes nothing, if its rows have a leak."""
    checked = check_leakage(Rows(made.manifest.table), made.manifest.spec.split_by)
    if leaks := [each.fault() for each in checked if isinstance(each, Finding) and each.severity == "error"]:
        raise PlanError(
            "The corpus has copies of some audio, and they fell on both sides of the split:",
            leaks,
            "Remove the copies, or give them one `take`. No benchmark was written.",
        )
    store.commit(made.manifest, made.keys)
    return Benchmark(store.path, made.manifest)


def _check_baseline(spec: Spec, score: bool, workers: Workers | None) -> None:
    """Fail before rendering, not after, on a detector that cannot run."""
    if score:
        try:
            select((), {}, spec.baseline, workers)
        except BuilderError as error:
            raise type(error)(f"{spec.where('baseline')}: {error}") from None


def _score(benchmark: Benchmark, validation: Validation, workers: Workers, report: bool) -> ScoreResult | None:
    def before_wait(measured: Mapping[str, Results]) -> None:
        if report:
            baseline = str(benchmark.spec.baseline["detector"])
            page = write_report(benchmark, benchmark.folder / REPORT, validation, training=baseline, measured=measured)
            log.info("A first report is ready: %s\nIt is brought up to date once %s has trained.", page, baseline)

    try:
        return score(benchmark, workers=workers, before_wait=before_wait)
    except NothingToScoreError:
        log.warning("Nothing was scored, because no machine has both training and test clips.")
        return None
