"""Make a release folder from a benchmark."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.base.files import human_bytes, write_text
from toyadmos2_builder.base.progress import log, progress
from toyadmos2_builder.benchmark.guard import scratch
from toyadmos2_builder.benchmark.layout import MANIFEST, REPORT, RESULTS, SPEC
from toyadmos2_builder.benchmark.manifest.store import Manifest
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.benchmark.partial import PARTIAL, LeftOut, portions_of
from toyadmos2_builder.benchmark.results import (
    METRICS,
    SCORES,
    measured_benchmarks,
    read_scores,
)
from toyadmos2_builder.checks.findings import Validation
from toyadmos2_builder.checks.validate.run import validate_benchmark
from toyadmos2_builder.exchange.release import index as names
from toyadmos2_builder.exchange.release.credits import citation_file, read_credits
from toyadmos2_builder.exchange.release.croissant import croissant_file
from toyadmos2_builder.exchange.release.datasheet import datasheet, summary
from toyadmos2_builder.exchange.release.folder import Release, earlier_release, finish, hashes_in
from toyadmos2_builder.exchange.release.index import ReleaseError, ReleaseIndex
from toyadmos2_builder.exchange.release.rights import Rights, idle_exceptions, read_rights
from toyadmos2_builder.exchange.release.shards import Shard, packing_list, plan_shards, write_shard, write_zip
from toyadmos2_builder.exchange.release.withholding import withhold
from toyadmos2_builder.reporting.report import report
from toyadmos2_builder.spec.load import dump_spec, load_spec

_SEED_NOTE = (
    "# The {} split is withheld. The seed below is a default, not the one that this benchmark was built with.\n"
)


def make_release(
    benchmark: Benchmark, out: Path, *, withheld: str | None = None, audio: bool = True, overrides: Sequence[str] = ()
) -> Release:
    """Write a release into `out`, in place of any earlier one. The caller holds the benchmark's lock.

    Raises:
        ReleaseError: the spec lacks credits, the split cannot be withheld, the benchmark has validation errors, or
            its audio is absent.
        FolderError: `out` holds other files.
    """
    manifest = with_overrides(benchmark.manifest, overrides)
    credits = read_credits(manifest.spec)
    doubt = idle_exceptions(manifest.spec.publish.get("sources") or (), manifest.table)
    if withheld is not None:
        manifest = withhold(manifest, withheld)
    rights = read_rights(manifest.spec.publish.get("sources") or (), manifest.table)
    no_audio_because = (rights.obstacle() or doubt or None) if audio else "it was asked for without audio"
    shards = [] if no_audio_because else _shards(benchmark, manifest, rights)
    earlier = earlier_release(out)
    refuse_errors(benchmark, validate_benchmark(benchmark))
    for file in earlier:
        file.unlink()
    paragraphs = summary(manifest, credits, audio=bool(shards))
    abstract = " ".join(paragraphs)
    with scratch(out) as folder:
        # The stage is made of links, which the benchmark's own drive may not support.
        with tempfile.TemporaryDirectory(prefix="toyadmos2-") as stage:
            validation = _write_benchmark_files(benchmark, Benchmark(Path(stage), manifest), shards, folder)
        with progress("Packing audio", sum(shard.size for shard in shards), in_bytes=True) as advance:
            for shard in shards:
                write_shard(shard, benchmark.folder, folder, advance)
        write_text(folder / names.DATASHEET, datasheet(manifest, credits, rights, validation, audio=bool(shards)))
        write_text(folder / names.CITATION, citation_file(credits, abstract, manifest.content_id))
        sha256, rows = hashes_in(folder), {shard.name: shard.rows for shard in shards}
        croissant = croissant_file(manifest.table.schema, manifest.content_id, credits, abstract, list(rows), sha256)
        write_text(folder / names.CROISSANT, croissant)
        files = finish(folder, out, ReleaseIndex(manifest.content_id, (), rows), sha256)
    return Release(out, files, manifest.content_id, manifest.withheld, no_audio_because, credits, tuple(paragraphs))


def with_overrides(manifest: Manifest, overrides: Sequence[str]) -> Manifest:
    """Apply `--set` to the stored spec. Only what has no bearing on the clips may change.

    With none, sealing gives the very bytes that the build wrote.
    """
    old = manifest.spec.data
    new = load_spec(old, overrides=overrides, origin="the manifest's spec").data
    changed = {key for key in {*old, *new} if old.get(key) != new.get(key)} - {"publish", "version", "description"}
    if changed:
        raise ReleaseError(
            f"--set changes the spec's {listing(sorted(changed))}; here it may change only publish, version and "
            "description. For anything else, build the benchmark again."
        )
    return Manifest.seal(manifest.table, {**manifest.metadata, "spec": new})


def _shards(benchmark: Benchmark, manifest: Manifest, rights: Rights) -> list[Shard]:
    left_out = benchmark.left_out
    if left_out and left_out.mask(manifest.table).any():
        raise ReleaseError(
            f"{benchmark.folder} lacks audio: {left_out.describe()}. Get all of it first, or give --no-audio."
        )
    for source in rights.sources:
        if not source.redistribute and not source.recordings:
            log.warning(
                "publish.sources holds back %s, but no recording of this benchmark has such a path.",
                listing(source.covered),
            )
    items = packing_list(manifest)
    warn_of_quota(sum(item.wav.size for item in items))
    return plan_shards(items, list(manifest.spec.stated))


def warn_of_quota(size: int) -> None:
    if size > names.USUAL_QUOTA_BYTES:
        log.warning(
            "The audio takes %s. A record on Zenodo holds %s until you raise its quota on the draft's page, and other "
            "servers have quotas of their own. An upload that runs out of room goes on once there is more.",
            *(human_bytes(size), human_bytes(names.USUAL_QUOTA_BYTES)),
        )


def refuse_errors(benchmark: Benchmark, validation: Validation) -> None:
    """An edited spec.yaml counts as an error here: the edit may be one that holds audio back.

    An imported benchmark is as it was published. Its leaks are the tree's own, and the datasheet tells of them.
    """
    errors = [each for each in validation.findings if each.severity == "error" or each.code == "spec-file"]
    if benchmark.manifest.is_imported:
        errors = [each for each in errors if not each.code.endswith("-leak") and each.code != "anomaly-in-training"]
    if errors:
        faults = (f"{each.code}: {each.message} {each.remedy}" for each in errors)
        step = "`toyadmos2 validate` shows where."
        raise ReleaseError(f"{benchmark.folder} has validation errors, so it is not released:", faults, step, shown=10)


def _write_benchmark_files(source: Benchmark, staged: Benchmark, shards: Sequence[Shard], folder: Path) -> Validation:
    """Write the manifest, the spec, the results and the report, and give the audit of just those.

    The audit and the report are made in a staged folder that holds only what is released. They cannot show what they
    cannot see: a withheld split, audio that may not be passed on, or the owner's other files.
    """
    manifest, stage = staged.manifest, staged.folder
    manifest.write(stage / MANIFEST)
    write_text(stage / SPEC, "".join(map(_SEED_NOTE.format, manifest.withheld)) + dump_spec(manifest.spec))
    if not shards:
        LeftOut(frozenset(portions_of(manifest.table)), recipe_only=True).write(stage)
    results = _results(source.folder, manifest.content_id)
    for path in (*results, *(item.wav.path for shard in shards for item in shard.items)):
        (stage / path).parent.mkdir(parents=True, exist_ok=True)
        (stage / path).symlink_to((source.folder / path).absolute())
    validation = validate_benchmark(staged, hash_audio=False)
    refuse_errors(source, validation)
    report(staged, folder / REPORT, audio=bool(shards))
    for name in (MANIFEST, SPEC, *(() if shards else (PARTIAL,))):
        shutil.copyfile(stage / name, folder / name)
    if results:
        write_zip(folder / names.RESULTS_ZIP, ((path, (stage / path).read_bytes()) for path in results))
    return validation


def _results(folder: Path, content_id: str) -> list[str]:
    """The result files that carry this content id. None made before a split was withheld does."""
    files = [folder / RESULTS / name / SCORES for name in read_scores(folder, content_id)]
    if files and measured_benchmarks(folder) == {content_id}:
        files.insert(0, folder / RESULTS / METRICS)
    return [file.relative_to(folder).as_posix() for file in files]
