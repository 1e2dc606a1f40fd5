"""Fill a benchmark folder, from a plan or from a manifest. The folder stays locked while the caller's block runs."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.base.errors import AudioError, CorpusError, ManifestError, PlanError, bullets, listing
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.checks.findings import Finding
from toyadmos2_builder.checks.leakage import check_leakage
from toyadmos2_builder.checks.rows import Rows
from toyadmos2_builder.checks.validate import validate_benchmark
from toyadmos2_builder.corpus.files import Corpus
from toyadmos2_builder.corpus.headers import read_headers
from toyadmos2_builder.corpus.levels import machine_level
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.corpus.sources import SourceKey, find_sources, verify_sources
from toyadmos2_builder.manifest.identity import in_path_order
from toyadmos2_builder.manifest.store import Manifest
from toyadmos2_builder.plan.clips import Plan
from toyadmos2_builder.plan.noise import replace_silent
from toyadmos2_builder.render.folder import BuildFolder, open_folder
from toyadmos2_builder.render.jobs import library_versions
from toyadmos2_builder.render.reader import Recording
from toyadmos2_builder.render.renderer import Rendered, SilentNoise, render
from toyadmos2_builder.spec.model import Spec


@contextmanager
def make(plan: Plan, catalog: Catalog, out: Path, workers: Workers) -> Iterator[tuple[Manifest, int]]:
    """Render a plan into `out`, and give its manifest and the number of WAVs that had to be made.

    Raises:
        PlanError: no usable noise is left, or a copy of some audio is on both sides of the split.
        AudioError: a recording is damaged.
        FolderError: the folder is in use, too small, or holds other files where ours go.
    """
    spec = plan.spec
    with open_folder(out, workers) as folder:
        levels = _levels(spec, catalog, workers)
        rendered = _render_plan(plan, catalog, {name: level["rms"] for name, level in levels.items()}, folder, workers)
        leaks = [
            finding
            for finding in check_leakage(Rows(rendered.table), spec.split_by)
            if isinstance(finding, Finding) and finding.severity == "error"
        ]
        if leaks:
            raise PlanError(
                f"The corpus has copies of some audio, and they fell on both sides of the split:{explain(leaks)}\n"
                "Remove the copies, or give them one `take`. No benchmark was written."
            )
        libraries = library_versions(spec.resampler)
        metadata = {"spec": spec.data, "libraries": libraries, "levels": levels, "simulated": catalog.simulated}
        manifest = Manifest.seal(rendered.table, metadata)
        folder.commit(manifest, rendered.keys)
        made = rendered.made
        del plan, catalog, rendered
        yield manifest, made


@contextmanager
def remake(manifest: Manifest, corpus: Corpus, out: Path, workers: Workers) -> Iterator[tuple[Manifest, int]]:
    """Render a manifest's own rows into `out`, and prove by their hashes that the samples are the same.

    Raises:
        ManifestError: the manifest is not valid, or the same sources give other samples here.
        CorpusError: sources are missing or different. All of them are named.
        FolderError: as `make`.
    """
    if errors := validate_benchmark(manifest).errors:
        raise ManifestError(f"The manifest is not valid, so it is not rebuilt:{explain(errors)}")
    manifest = Manifest(in_path_order(manifest.table), manifest.metadata)
    table = manifest.table
    with open_folder(out, workers) as folder:
        # Rendering hashes every source anyway, so try the likeliest files first, and search only if that fails.
        rendered = None
        candidates = find_sources(table, corpus)
        likeliest = {key: found[0] for key, found in candidates.items() if found}
        if len(likeliest) == len(candidates):
            with suppress(AudioError, SilentNoise):
                rendered = _render_again(manifest, likeliest, folder, workers)
        if rendered is None or any(rendered.table[it] != table[it] for it in ("recording_sha256", "noise_sha256")):
            rendered = _render_again(manifest, _verified(table, corpus, workers), folder, workers)
        changed = table["path"].filter(pc.not_equal(rendered.table["sha256"], table["sha256"]))
        if len(changed):
            raise ManifestError(
                f"The sources are the same, but {len(changed):,} of {len(table):,} WAVs came out with other samples, "
                f"such as {changed[0]}. {_likely_cause(manifest)} No benchmark was written."
            )
        folder.commit(manifest, rendered.keys)
        yield manifest, rendered.made


def explain(findings: Iterable[Finding]) -> str:
    """Findings as the bullets of an error."""
    return bullets(
        f"{finding.message} [{finding.code}]" + "".join(f"\n      {it}" for it in finding.examples[:8])
        for finding in findings
    )


def _levels(spec: Spec, catalog: Catalog, workers: Workers) -> dict[str, dict]:
    if not isinstance(spec.level, str):
        return {machine: {"rms": spec.level, "origin": "spec"} for machine in spec.machines}
    if spec.level == "corpus" and all(snr_db is None for snr_db in spec.snr_db):
        # No gain depends on the level, and measuring it may mean reading the whole corpus.
        return {}
    return {machine: machine_level(catalog, machine, workers)._asdict() for machine in spec.machines}


def _render_plan(
    plan: Plan, catalog: Catalog, levels: Mapping[str, float], folder: BuildFolder, workers: Workers
) -> Rendered:
    """Render, and replace silent noise until there is none. Looking for it first would decode all noise twice."""

    def locate(machine: str, path: str) -> Recording:
        assert catalog.corpus is not None
        return Recording(catalog.corpus.source(path), catalog.headers[path])

    made = 0
    while True:
        try:
            rendered = render(plan.table(levels), plan.spec, locate, folder, workers)
        except SilentNoise as silent:
            made += silent.made
            plan, catalog = replace_silent(plan, {row % len(plan.clips) for row in silent.rows}, catalog, workers)
        else:
            return rendered._replace(made=made + rendered.made)


def _render_again(
    manifest: Manifest, sources: Mapping[SourceKey, Source], folder: BuildFolder, workers: Workers
) -> Rendered:
    headers = read_headers(sources.values(), workers)

    def locate(machine: str, path: str) -> Recording:
        return Recording(sources[machine, path], headers[sources[machine, path]])

    return render(manifest.table, manifest.spec, locate, folder, workers)


def _verified(table: pa.Table, corpus: Corpus, workers: Workers) -> dict[SourceKey, Source]:
    sources = verify_sources(table, corpus, workers)
    if faults := [*(f"{path}: it is missing" for path in sources.missing), *sources.changed]:
        raise CorpusError(
            f"The corpus is not the one that the manifest was made from: {len(sources.missing):,} sources are missing "
            f"and {len(sources.changed):,} differ.{bullets(faults)}\n"
            "Restore them, or give the right --corpus, with each further root under its name."
        )
    return sources.found


def _likely_cause(manifest: Manifest) -> str:
    then, now = manifest.metadata["libraries"], library_versions(manifest.spec.resampler)
    if others := [f"{name} {then.get(name)} (here {it})" for name, it in now.items() if then.get(name) != it]:
        return f"The manifest was made with {listing(others)}. Install those releases, and run this again."
    return (
        "The libraries are those that made the manifest. Lossy sources may decode differently on another processor; "
        "otherwise the manifest's gains or positions were changed. Build from the spec to get a benchmark of your own."
    )
