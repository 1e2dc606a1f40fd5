"""Run every check that applies to a manifest or a benchmark folder."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from toyadmos2_builder.base.errors import ManifestError, SpecError, counted
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.formats import FormatVersionError
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.benchmark.layout import MANIFEST
from toyadmos2_builder.benchmark.manifest.store import Manifest, read_unchecked
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.checks.audit import design
from toyadmos2_builder.checks.audit.reach import audit_reach
from toyadmos2_builder.checks.audit.run import audit_design
from toyadmos2_builder.checks.findings import Checked, Finding, Kind, Skipped, Validation, found, found_in_error, gather
from toyadmos2_builder.checks.rows import Rows
from toyadmos2_builder.checks.validate import conformance, folder, integrity, leakage
from toyadmos2_builder.checks.validate.gains import check_gains
from toyadmos2_builder.corpus.files import Corpus
from toyadmos2_builder.corpus.sources import verify_sources
from toyadmos2_builder.spec.load import load_spec, with_split
from toyadmos2_builder.spec.model import Spec, SpecSource
from toyadmos2_builder.task.evidence import SERIES_COLUMN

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
        if not any(isinstance(each, Skipped) and each.check == "audit" for each in outcomes):
            reach = audit_reach(rows, stored)
        if home is None:
            outcomes += _skip(("audio", "results"), "only a manifest was given, not its folder")
        else:
            outcomes += folder.check_audio(home, rows, hash_audio=hash_audio, workers=workers)
            outcomes += folder.check_results(home, manifest.content_id)
            outcomes += folder.check_spec_file(home, stored) if stored else _skip(("spec file",), _NO_SPEC)
        outcomes += _check_sources(manifest, corpus, workers, outcomes)
    accept = ruling.accept if ruling else {}
    return Validation(path, kind, *gather(outcomes, accept), strict, manifest.content_id, reach)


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
    yield from (bad_values := list(integrity.check_values(rows)))
    yield from integrity.check_paths(rows)
    yield from integrity.check_shared_clips(rows)
    yield from leakage.check_labels(rows, manifest.copies)
    yield from leakage.check_leakage(rows, stored.split_by if stored else ("take",))
    if withheld:
        checks = ("leakage", "counts", *(("audit",) if "test" in withheld else ()))
        yield from _skip(checks, f"this release withholds its {' and '.join(withheld)} split")

    if stored is None:
        yield from _skip(("counts and spec", "gains"), _NO_SPEC)
    else:
        yield from check_gains(rows, stored, manifest.metadata["levels"])
        yield from conformance.check_rows_follow(rows, stored, withheld, joined)
    if given is not None and (stored is None or given.data != stored.data):
        yield from conformance.check_rows_follow(rows, given, withheld, joined)
    if given is not None and stored is not None:
        yield from conformance.check_settings_follow(given, stored, withheld)

    if bad_values:
        yield Skipped("audit", _BAD_VALUES)
    else:
        yield from audit_design(rows, stored, is_whole=not withheld)
        yield from design.check_clips(rows)


def _check_sources(
    manifest: Manifest, corpus: Any, workers: int | Workers | None, so_far: list[Checked]
) -> list[Checked]:
    if not corpus:
        return [Skipped("sources", "no corpus was given")]
    if any(isinstance(each, Finding) and each.code in ("bad-value", "unsafe-path") for each in so_far):
        return [Skipped("sources", _BAD_VALUES)]
    sources = verify_sources(manifest.table, Corpus.open(corpus), workers)
    faults = (
        ("source-missing", "Recordings are not in the corpus", sources.missing),
        ("source-changed", "Recordings are not those that the benchmark was built from", sources.changed),
    )
    return [found(code, f"{text} ({counted(len(lines), 'file')}).", lines) for code, text, lines in faults if lines]
