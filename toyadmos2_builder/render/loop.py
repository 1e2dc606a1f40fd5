"""Render a plan, or a manifest again, until every WAV waits in the store. The caller commits them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.base.errors import AudioError, CorpusError, ManifestError, listing
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.benchmark.manifest.effects import ROOMS, effects_in, rooms_in
from toyadmos2_builder.benchmark.manifest.identity import in_path_order
from toyadmos2_builder.benchmark.manifest.parts import parts_in
from toyadmos2_builder.benchmark.manifest.store import Manifest
from toyadmos2_builder.corpus.catalog import SIMULATED_MARKER
from toyadmos2_builder.corpus.files import Corpus
from toyadmos2_builder.corpus.index import files_named
from toyadmos2_builder.corpus.memo import read_headers
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.corpus.sources import SourceKey, find_sources, recorded_hashes, verify_sources
from toyadmos2_builder.dcase.tree import is_told
from toyadmos2_builder.plan.clips import Plan
from toyadmos2_builder.plan.level import levels_of
from toyadmos2_builder.plan.noise import replace_silent
from toyadmos2_builder.plan.planner import with_joins
from toyadmos2_builder.render.copies import CopySearch
from toyadmos2_builder.render.jobs import library_versions
from toyadmos2_builder.render.reader import Recording
from toyadmos2_builder.render.renderer import Rendered, render
from toyadmos2_builder.render.store import Store
from toyadmos2_builder.task.evidence import SERIES_COLUMN
from toyadmos2_builder.task.words import SIDE


class Made(NamedTuple):
    """A manifest, the key of each of its rows, and how many WAVs had to be rendered."""

    manifest: Manifest
    keys: pa.Array
    rendered: int


def render_plan(plan: Plan, catalog: Catalog, store: Store, workers: Workers) -> Made:
    """Render, and draw again until no copies are apart and no noise is silent.

    Both are found while rendering, because looking for them first would decode every recording twice.

    Raises:
        PlanError: no usable noise is left, or too few takes once copies are joined.
        AudioError: a recording is damaged.
        FolderError: the folder is too small, or holds other files where ours go.
    """
    spec, levels, made = plan.spec, levels_of(plan, catalog, workers), 0
    search = CopySearch(catalog, store.journal, workers)

    def locate(machine: str, path: str) -> Recording:
        assert catalog.corpus is not None
        source = catalog.corpus.source(path)
        # The catalog does not know the responses.
        return Recording(source, catalog.headers.get(path) or read_headers([source], workers)[source])

    def render_now(unknown: Sequence[Source] = ()) -> Rendered:
        nonlocal made
        rows = plan.table({name: it["rms"] for name, it in levels.items()})
        rendered = render(rows, spec, locate, rooms_in({ROOMS: plan.rooms}), store, workers, unknown)
        made += rendered.made
        return rendered

    while True:
        unknown = search.add(plan)
        # A corpus that has some copies likely has more, and then this plan's WAVs would be made for nothing.
        rendered = render_now(unknown) if unknown and not catalog.joins.takes else None
        joins, before = search.joins(), catalog.joins
        catalog = replace(catalog, joins=joins)
        if joins.takes != before.takes:
            plan = with_joins(plan, catalog, workers)
            levels = levels_of(plan, catalog, workers)
            continue
        rendered = rendered or render_now()
        if not rendered.silent:
            break
        plan, catalog = replace_silent(plan, {path.split("/", 2)[2] for path in rendered.silent}, catalog, workers)
    metadata: dict[str, object] = {
        "origin": plan.origin,
        "spec": spec.data,
        "libraries": library_versions(spec.resampler),
    }
    metadata |= {"copies": joins.described()} if joins.takes else {}
    metadata |= {"units_untold": untold} if catalog.is_tree and (untold := _untold_sides(rendered.table)) else {}
    if plan.rooms:
        used = {effect.response for _, effect in effects_in(rendered.table)}
        metadata[ROOMS] = {sha256: wav for sha256, wav in plan.rooms.items() if sha256 in used}
    manifest = Manifest.seal(
        rendered.table, metadata | {"levels": levels, "simulated": _is_simulated(rendered.table, catalog)}
    )
    return Made(manifest, rendered.keys, min(made, len(rendered.keys)))


def render_manifest(manifest: Manifest, corpus: Corpus, store: Store, workers: Workers) -> Made:
    """Render a valid manifest's own rows, and prove by their hashes that the samples are the same.

    Raises:
        ManifestError: the same sources give other samples here.
        CorpusError: sources are missing or different. All of them are named.
        FolderError: as `render_plan`.
    """
    manifest = Manifest(in_path_order(manifest.table), manifest.metadata)
    table = manifest.table
    # Rendering hashes every source anyway, so try the likeliest files first, and search only if that fails.
    rendered = None
    candidates = find_sources(table, corpus)
    likeliest = {key: found[0] for key, found in candidates.items() if found}
    if len(likeliest) == len(candidates):
        with suppress(AudioError):
            rendered = _render_again(manifest, likeliest, store, workers)
    hashes = [part.sha256 for part in parts_in(table.column_names)]
    if rendered is None or rendered.silent or rendered.table.select(hashes).columns != table.select(hashes).columns:
        rendered = _render_again(manifest, _verified(table, corpus, workers), store, workers)
    if rendered.silent:
        raise ManifestError(f"The noise of {rendered.silent[0]} is silent. Build from the spec.")
    changed = table["path"].filter(pc.not_equal(rendered.table["sha256"], table["sha256"]))
    if len(changed):
        raise ManifestError(
            f"The sources are the same, but {len(changed):,} of {len(table):,} WAVs came out with other samples, "
            f"such as {changed[0]}. {_likely_cause(manifest)} No benchmark was written."
        )
    return Made(manifest, rendered.keys, rendered.made)


def _untold_sides(table: pa.Table) -> list[str]:
    """The sides of the split that have clips of a tree which tells neither their take nor their series."""
    rows = table.filter(table[SERIES_COLUMN].is_null()) if SERIES_COLUMN in table.column_names else table
    pairs = zip(rows["split"].to_pylist(), rows["take"].to_pylist(), strict=True)
    return sorted({SIDE[split] for split, take in pairs if take and not is_told(take)})


def _is_simulated(table: pa.Table, catalog: Catalog) -> bool:
    """Whether any recording that is used lies under a folder that `simulate` marked."""
    assert catalog.corpus is not None
    marks = files_named(catalog.corpus, [SIMULATED_MARKER.lower()]) if catalog.simulated else ()
    folders = tuple(other[: -len(SIMULATED_MARKER)] for mark in marks for other in catalog.corpus.paths_of(mark))
    roots = {catalog.corpus.root_of(mark) for mark in marks}
    paths = (path for _, path in recorded_hashes(table)) if marks else ()
    return any(path.startswith(folders) and catalog.corpus.root_of(path) in roots for path in paths)


def _render_again(manifest: Manifest, sources: Mapping[SourceKey, Source], store: Store, workers: Workers) -> Rendered:
    headers = read_headers(sources.values(), workers)

    def locate(machine: str, path: str) -> Recording:
        return Recording(sources[machine, path], headers[sources[machine, path]])

    return render(manifest.table, manifest.spec, locate, rooms_in(manifest.metadata), store, workers)


def _verified(table: pa.Table, corpus: Corpus, workers: Workers) -> dict[SourceKey, Source]:
    sources = verify_sources(table, corpus, workers)
    if faults := [*(f"{path}: it is missing" for path in sources.missing), *sources.changed]:
        raise CorpusError(
            f"The corpus is not the one that the manifest was made from: {len(sources.missing):,} sources are missing "
            f"and {len(sources.changed):,} differ.",
            faults,
            "Restore them, or give the right --corpus, with each further root under its name.",
        )
    return sources.found


def _likely_cause(manifest: Manifest) -> str:
    then, now = manifest.metadata["libraries"], library_versions(manifest.spec.resampler)
    if others := [f"{name} {then.get(name)} (here {it})" for name, it in now.items() if then.get(name, it) != it]:
        return f"The manifest was made with {listing(others)}. Install those releases, and run this again."
    return (
        "The libraries are those that made the manifest. Lossy sources may decode differently on another processor; "
        "otherwise the manifest's gains or positions were changed. Build from the spec to get a benchmark of your own."
    )
