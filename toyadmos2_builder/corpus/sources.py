"""Find a manifest's recordings in a corpus that may have been moved, unpacked or converted since."""

import os
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.audio.decode import scan
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.base.errors import AudioError
from toyadmos2_builder.base.workers import Workers, open_workers
from toyadmos2_builder.benchmark.manifest.effects import effects_in
from toyadmos2_builder.benchmark.manifest.parts import parts_in
from toyadmos2_builder.corpus.files import Corpus

#: A machine, and a recording's path as the manifest has it. Only the machine tells ToyADMOS2's noise files apart.
SourceKey = tuple[str, str]

#: Less than this is hashed before worker processes would have started.
_PARALLEL_BYTES = 100_000_000


@dataclass(frozen=True)
class VerifiedSources:
    """The sources whose hashes match, and a line of text for each one that is missing or different."""

    found: dict[SourceKey, Source]
    missing: list[str]
    changed: list[str]


class _Search(NamedTuple):
    sha256: str
    candidates: tuple[Source, ...]


def recorded_hashes(table: pa.Table) -> dict[SourceKey, set[str]]:
    """The hash of every recording and response in a manifest. Only a faulty manifest gives one file several."""
    hashes: dict[SourceKey, set[str]] = {}
    for names in ((part.recording, part.sha256) for part in parts_in(table.column_names)):
        for batch in table.select(["machine", *names]).to_batches(65536):
            machines = batch["machine"].take(pc.list_parent_indices(batch[names[0]])).to_pylist()
            paths, digests = (batch[name].flatten().to_pylist() for name in names)
            for machine, path, digest in zip(machines, paths, digests, strict=True):
                hashes.setdefault((machine, path), set()).add(digest)
    for machine, effect in effects_in(table):
        if effect.sha256:
            hashes.setdefault((machine, effect.value), set()).add(effect.sha256)
    return dict(sorted(hashes.items()))


def find_sources(table: pa.Table, corpus: Corpus) -> dict[SourceKey, list[Source]]:
    """The files that may be each recording of a manifest, the likeliest first. No file is opened."""
    return {key: [*map(corpus.source, corpus.locate(key[1], key[0]))] for key in recorded_hashes(table)}


def verify_sources(table: pa.Table, corpus: Corpus, workers: int | Workers | None = None) -> VerifiedSources:
    """Find each recording of a manifest by its hash. A damaged file counts as changed, and raises nothing."""
    candidates, hashes = find_sources(table, corpus), recorded_hashes(table)
    wanted = [(key, _Search(sha256, tuple(candidates[key]))) for key in hashes for sha256 in sorted(hashes[key])]
    # Machines may share their noise, which is then read once.
    searches = list(dict.fromkeys(search for _, search in wanted if search.candidates))
    size = sum(
        os.path.getsize(file) for file in {search.candidates[0].file for search in searches} if os.path.exists(file)
    )
    with open_workers(workers if size >= _PARALLEL_BYTES or isinstance(workers, Workers) else 1) as pool:
        answers = dict(pool.map(_search, searches, "Hashing recordings", 64))
    return VerifiedSources(
        found={key: answer for key, search in wanted if isinstance(answer := answers.get(search), Source)},
        missing=sorted({path for (_, path), search in wanted if not search.candidates}),
        changed=sorted({answer for answer in answers.values() if isinstance(answer, str)}),
    )


def _search(search: _Search) -> Source | str:
    """The first candidate with the hash, or else what is wrong with the likeliest."""
    faults = []
    for source in search.candidates:
        try:
            header, actual = scan(source)
        except AudioError as error:
            faults.append(str(error))
            continue
        if actual == search.sha256:
            return source
        faults.append(f"{source}: its {'samples' if header.lossless else 'bytes'} are not those in the manifest")
    return faults[0]
