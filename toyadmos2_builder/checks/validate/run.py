"""Run every check that applies to a manifest or a benchmark folder."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from toyadmos2_builder.base.errors import ManifestError, SpecError, counted
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.formats import FormatVersionError
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.benchmark.layout import MANIFEST
from toyadmos2_builder.benchmark.manifest.effects import effects_columns, is_chain
from toyadmos2_builder.benchmark.manifest.schema import COPY_OF
from toyadmos2_builder.benchmark.manifest.store import Manifest, read_unchecked
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.checks.audit import design
from toyadmos2_builder.checks.audit.flaws import check_clips
from toyadmos2_builder.checks.audit.reach import Reach, audit_reach
from toyadmos2_builder.checks.audit.run import audit_design
from toyadmos2_builder.checks.findings import Checked, Finding, Kind, Skipped, Validation, found, found_in_error, gather
from toyadmos2_builder.checks.rows import Rows
from toyadmos2_builder.checks.validate import conformance, folder, integrity, leakage, published
from toyadmos2_builder.checks.validate.gains import check_gains
from toyadmos2_builder.corpus.files import Corpus
from toyadmos2_builder.corpus.sources import verify_sources
from toyadmos2_builder.spec.load import load_spec, with_split
from toyadmos2_builder.spec.model import Spec, SpecSource
from toyadmos2_builder.task.evidence import SERIES_COLUMN
from toyadmos2_builder.task.words import Split

_CHECKS = ("hashes", "values", "paths", "leakage", "counts and spec", "gains", "audit", "audio", "results", "sources")
_NO_SPEC = "the manifest's spec is not valid"
_BAD_VALUES = "the manifest has values or paths that are not allowed"


def validate_benchmark(
    benchmark: StrPath | Benchmark | Manifest,
    *,
    corpus: Any = None,
    spec: SpecSource | None = None,
    hash_audio: bool = True,
    strict: bool = False,
    workers: int | Workers | None = None,
) -> Validation:
    """Check a benchmark. Its faults, even a manifest that cannot be read, come back as findings.

    Args:
        benchmark: a folder or a `Benchmark`; or a manifest file or a `Manifest`, for which no audio is looked for.
        corpus: what `Corpus.open` takes. Every source is then found and hashed.
        spec: a spec that the manifest must still follow. Its `accept` replaces the stored spec's.
        hash_audio: False checks only that each WAV is there and has the right size.
        strict: whether warnings that the spec does not accept make `ok` false.
        workers: processes for hashing. They are started only where there is much to hash.

    Raises:
        CorpusError: `corpus` cannot be opened.
    """
    path, home = _place(benchmark)
    kind: Kind = "benchmark" if home else "manifest"
    try:
        opened = benchmark.manifest if isinstance(benchmark, Benchmark) else benchmark
        manifest = opened if isinstance(opened, Manifest) else read_unchecked(opened)
    except ManifestError as error:
        faults = [found_in_error("format-version" if isinstance(error, FormatVersionError) else "unreadable", error)]
        return Validation(path, kind, *gather([*faults, *_skip(_CHECKS, "the manifest cannot be read")], {}), strict)

    outcomes: list[Checked] = []
    stored = _loaded(manifest.metadata["spec"], "the manifest's spec", outcomes)
    given = None if spec is None else _loaded(spec, None, outcomes)
    given = given and with_split(given, SERIES_COLUMN in manifest.table.column_names)
    if ruling := given or stored:
        outcomes += design.check_accept(ruling)
    reach = None
    if faults := list(integrity.check_schema(manifest)):
        outcomes += [*faults, *_skip(_CHECKS, "the manifest breaks its schema")]
    else:
        rows = Rows(manifest.table)
        outcomes += _check_manifest(manifest, rows, stored, given)
        reach = _reach(rows, stored, outcomes)
        if home is None:
            outcomes += _skip(("audio", "results"), "only a manifest was given, not its folder")
        else:
            outcomes += folder.check_audio(home, rows, hash_audio=hash_audio, workers=workers)
            outcomes += folder.check_results(home, manifest.content_id)
            outcomes += folder.check_spec_file(home, stored) if stored else _skip(("spec file",), _NO_SPEC)
        outcomes += _check_sources(manifest, corpus, workers, outcomes)
    accept = ruling.accept if ruling else {}
    gathered = gather(outcomes, accept, is_published=manifest.is_imported)
    return Validation(path, kind, *gathered, strict, manifest.content_id, reach, manifest.is_imported)


def validate_tree(
    manifest: Manifest, files: Mapping[str, str], of_files: Sequence[Finding], *, spec: SpecSource | None = None
) -> Validation:
    """Check the manifest that was just made of a tree.

    Args:
        files: each row's file in the tree, by its `path`. Findings name those.
        of_files: what was found of the tree's other files.
        spec: one whose `accept` counts.
    """
    table = manifest.table
    for name in ("path", COPY_OF):
        shown = pa.array([files.get(path) for path in table[name].to_pylist()], pa.string())
        table = table.set_column(table.column_names.index(name), name, shown)
    rows, outcomes = Rows(table), list[Checked](of_files)
    given = None if spec is None else _loaded(spec, None, outcomes)
    outcomes += design.check_accept(given) if given else ()
    outcomes += _check_task(manifest, rows, manifest.spec, is_auditable=True)
    gathered = gather(outcomes, given.accept if given else {}, is_published=True)
    reach = _reach(rows, manifest.spec, outcomes)
    return Validation("", "tree", *gathered, content_id=manifest.content_id, reach=reach, is_published=True)


def _reach(rows: Rows, spec: Spec | None, so_far: Sequence[Checked]) -> Reach | None:
    return None if any(isinstance(it, Skipped) and it.check == "audit" for it in so_far) else audit_reach(rows, spec)


def _place(benchmark: StrPath | Benchmark | Manifest) -> tuple[str, Path | None]:
    """What to call the benchmark, and its folder if that is to be checked."""
    if isinstance(benchmark, Manifest):
        return MANIFEST, None
    if isinstance(benchmark, Benchmark):
        return os.fspath(benchmark.folder), benchmark.folder
    path = Path(benchmark)
    return os.fspath(path), path if path.is_dir() else None


def _loaded(source: SpecSource, origin: str | None, outcomes: list[Checked]) -> Spec | None:
    try:
        return load_spec(source, origin=origin)
    except SpecError as error:
        outcomes.append(found_in_error("spec-invalid", error))
        return None


def _skip(checks: tuple[str, ...], reason: str) -> list[Skipped]:
    return [Skipped(check, reason) for check in checks]


def _check_manifest(manifest: Manifest, rows: Rows, stored: Spec | None, given: Spec | None) -> Iterator[Checked]:
    """The checks that need nothing but the manifest."""
    withheld = manifest.withheld
    # A release that withholds a split does not name its copies.
    joined = bool(manifest.copies or withheld)
    yield from integrity.check_hashes(manifest)
    yield from (bad_values := list(integrity.check_values(rows, manifest.metadata)))
    yield from integrity.check_paths(rows)
    yield from integrity.check_shared_clips(rows)
    yield from _check_task(manifest, rows, stored, is_auditable=not bad_values)
    if manifest.is_imported:
        return
    if bad_values and not _has_chains(rows):
        yield from _skip(("counts and spec", "gains"), _BAD_VALUES)
        return
    if stored is None:
        yield from _skip(("counts and spec", "gains"), _NO_SPEC)
    else:
        yield from check_gains(rows, stored, manifest.metadata["levels"])
        yield from conformance.check_rows_follow(rows, stored, withheld, joined)
    if given is not None and (stored is None or given.data != stored.data):
        yield from conformance.check_rows_follow(rows, given, withheld, joined)
    if given is not None and stored is not None:
        yield from conformance.check_settings_follow(given, stored, withheld)


def _has_chains(rows: Rows) -> bool:
    """Whether every row's effects can be read."""
    columns = effects_columns(rows.table.column_names)
    return all(is_chain(text) for name in columns for text in rows.values(name).to_pylist())


def _check_task(manifest: Manifest, rows: Rows, stored: Spec | None, *, is_auditable: bool) -> Iterator[Checked]:
    """Leaks and shortcuts: what can be wrong with a benchmark that is just as it was meant to be."""
    yield from leakage.check_labels(rows, manifest.copies)
    yield from leakage.check_leakage(rows, stored.split_by if stored else ("take",))
    if withheld := manifest.withheld:
        checks = ("leakage", "counts", *(("audit",) if "test" in withheld else ()))
        yield from _skip(checks, f"this release withholds its {' and '.join(withheld)} split")
    yield from published.check_units_told(manifest)
    if manifest.is_imported:
        yield from published.check_untold(manifest, rows)
    if not is_auditable:
        yield Skipped("audit", _BAD_VALUES)
        return
    yield from audit_design(rows, stored, is_whole=not withheld)
    # A tree's supplemental clips are one part of a mixture, and so rightly quieter than the rest.
    mixed = Rows(rows.table.filter(~rows.has("split", Split.SUPPLEMENTAL))) if manifest.is_imported else rows
    yield from check_clips(mixed)


def _check_sources(
    manifest: Manifest, corpus: Any, workers: int | Workers | None, so_far: list[Checked]
) -> list[Checked]:
    if not corpus:
        return [] if manifest.is_imported else [Skipped("sources", "no corpus was given")]
    if any(isinstance(each, Finding) and each.code in ("bad-value", "unsafe-path") for each in so_far):
        return [Skipped("sources", _BAD_VALUES)]
    sources = verify_sources(manifest.table, Corpus.open(corpus), workers)
    faults = (
        ("source-missing", "Recordings are not in the corpus", sources.missing),
        ("source-changed", "Recordings are not those that the benchmark was built from", sources.changed),
    )
    return [found(code, f"{text} ({counted(len(lines), 'file')}).", lines) for code, text, lines in faults if lines]
