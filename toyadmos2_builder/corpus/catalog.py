"""Catalog a corpus: each audio file by its index, or else a pattern, or else ToyADMOS2's or DCASE's names."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain

import pandas as pd

from toyadmos2_builder.audio.source import Source, is_audio
from toyadmos2_builder.base.errors import CorpusError, listing
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.corpus.audiofolder import refuse_audiofolder
from toyadmos2_builder.corpus.described import Entry, describe
from toyadmos2_builder.corpus.files import Corpus, split_path
from toyadmos2_builder.corpus.index import INDEX_NAMES, files_named, find_indexes, read_index
from toyadmos2_builder.corpus.model import COLUMNS, Catalog
from toyadmos2_builder.corpus.toyadmos2 import catalog_names
from toyadmos2_builder.corpus.tree import ORIGIN as TREE_ORIGIN
from toyadmos2_builder.corpus.tree import tree_entries
from toyadmos2_builder.dcase.names import parse_name
from toyadmos2_builder.spec.patterns import PathPattern

#: A file of this name marks a corpus whose audio is not real.
SIMULATED_MARKER = "SIMULATED.txt"


class UndescribedError(CorpusError):
    """Nothing says what a corpus's recordings are, so it needs patterns. The faults are its audio files."""


def read_catalog(
    corpus: Corpus,
    patterns: Sequence[Mapping[str, str]] = (),
    *,
    responses: Collection[str] = (),
    workers: Workers | None = None,
) -> Catalog:
    """List what a corpus holds. Files that are not audio are passed over.

    Args:
        patterns: a spec's `corpus.patterns`.
        responses: the files that a spec plays its clips through. They are no recordings, whatever describes them.
        workers: read the headers of the files that an index or patterns describe.

    Raises:
        CorpusError: nothing is catalogued, a pattern matches nothing, or what is said of a file cannot be so.
        TableError: an index cannot be read.
        AudioError: such a file is damaged.
    """
    spared = {corpus.original(path) for path in responses if corpus.has(path)}
    audio = [path for path in corpus.files if is_audio(path) and not (spared and corpus.original(path) in spared)]
    CorpusError.raise_any(
        "The corpus", [f"{path!a}: this name is not valid Unicode. Rename it." for path in audio if not _is_text(path)]
    )
    indexes = find_indexes(corpus)
    entries = [entry for index in indexes.values() for entry in read_index(corpus, index)]
    entries = [entry for entry in entries if not (spared and corpus.original(entry.path) in spared)]
    origins = [index.rpartition("/")[2] for index in indexes.values()]
    if entries:
        listed = {corpus.original(entry.path) for entry in entries}
        audio = [path for path in audio if corpus.original(path) not in listed]
    if patterns:
        matched, audio = _match_patterns(corpus, audio, patterns, bool(indexes))
        entries += matched
        origins.append("patterns")
    if not entries:
        refuse_audiofolder(corpus)
    # An index leaves files out on purpose.
    left_out = [path for path in audio if corpus.root_of(path) in indexes] if indexes else []
    named = catalog_names(set(audio) - set(left_out) if left_out else audio, corpus=corpus)
    # So do patterns that describe a part of a tree.
    described_roots = {*indexes, *(corpus.root_of(it.path) for it in entries if parse_name(split_path(it.path)[1]))}
    candidates = {path for path in named.unmatched if corpus.root_of(path) not in described_roots}
    published = tree_entries(corpus, _with_tables(corpus, candidates))
    unmatched = tuple(sorted({*left_out, *named.unmatched} - {entry.path for entry in published}))
    if published:
        entries += published
        origins.append(TREE_ORIGIN)
    if len(named.rows):
        origins.append(named.origin)
    elif not entries:
        raise _nothing_found(corpus, unmatched)

    rows, headers = named.rows, named.headers
    if entries:
        described, headers = describe(entries, corpus, workers or Workers())
        rows = pd.concat([pd.DataFrame(described), rows]) if len(rows) else pd.DataFrame(described)
        rows = rows[[*COLUMNS, *(column for column in rows.columns if column not in COLUMNS)]]
        rows = rows.fillna("").sort_values(["path", "channel"], ignore_index=True)
    simulated = bool(files_named(corpus, [SIMULATED_MARKER.lower()]))
    return Catalog(rows, headers, corpus, unmatched, " and ".join(dict.fromkeys(origins)), simulated, bool(published))


def _with_tables(corpus: Corpus, audio: Collection[str]) -> list[str]:
    """A tree's attribute files go with its clips."""
    return [path for path in corpus.files if path in audio or not is_audio(path)] if audio else []


def _is_text(path: str) -> bool:
    return path.isascii() or not any("\ud800" <= character <= "\udfff" for character in path)


def _match_patterns(
    corpus: Corpus, audio: Sequence[str], patterns: Sequence[Mapping[str, str]], indexed: bool
) -> tuple[list[Entry], list[str]]:
    """The entries that the patterns give, and the files that are left."""
    compiled = list(enumerate(map(PathPattern, patterns)))
    entries: dict[str, Entry] = {}
    left, used = [], set()
    for file in audio:
        matches = ((n, path, pattern.match(path)) for path in corpus.paths_of(file) for n, pattern in compiled)
        for number, path, columns in matches:
            if columns is not None:
                if path != file:
                    corpus.check_unambiguous(path)
                entries[path] = Entry(path, columns, f"{path} (by corpus.patterns[{number}])")
                used.add(number)
                break
        else:
            left.append(file)
    others = f" that {'the index and ' if indexed else ''}earlier patterns leave"
    CorpusError.raise_any(
        "The corpus",
        [
            f"corpus.patterns[{number}], {pattern.path!r}, matches no audio file"
            f"{others if number or indexed else ''}. "
            f"Correct or remove it. Paths are relative to the corpus, such as: {_examples(left or corpus.files)}."
            f"{'' if left else f' {corpus.unopened()}'.rstrip()}"
            for number, pattern in compiled
            if number not in used
        ],
    )
    return _each_once(corpus, entries.values(), left)


def _each_once(corpus: Corpus, entries: Iterable[Entry], left: list[str]) -> tuple[list[Entry], list[str]]:
    """A second link to a folder adds a file only if it says something else of it, as when machines share noise."""
    kept: dict[Source, list[Entry]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: corpus.source(entry.path) != corpus.original(entry.path)):
        others = kept[corpus.original(entry.path)]
        if all(entry.columns | {"take": ""} != other.columns | {"take": ""} for other in others):
            others.append(entry)
    return list(chain.from_iterable(kept.values())), [path for path in left if corpus.original(path) not in kept]


def _examples(paths: Sequence[str]) -> str:
    """One path from each of a few folders."""
    return listing(list({split_path(path)[0]: path for path in paths}.values())[:4]) or "(it is empty)"


def _nothing_found(corpus: Corpus, unmatched: Sequence[str]) -> CorpusError:
    roots = listing(corpus.roots.values())
    if not unmatched:
        step = corpus.unopened() or "Give the folder that holds the recordings."
        return CorpusError(f"{roots}: there are no audio files in it. {step}")
    deeper = files_named(corpus, INDEX_NAMES)
    step = (
        f"There is an index further down, {deeper[0]}: give its folder as the corpus."
        if deeper
        else "Describe them with corpus.patterns in the spec, which `toyadmos2 init` proposes, or in a recordings.csv "
        "with path, label and machine."
    )
    if misnamed := [path for path in corpus.files if path.lower().startswith("recordings.") and "/" not in path]:
        step = f"{misnamed[0]} is not read as one: save it as one of {listing(INDEX_NAMES)}."
    return (CorpusError if deeper or misnamed else UndescribedError)(
        f"{roots}: it has no index, and none of its {len(unmatched):,} audio files has a ToyADMOS2 name or a labelled "
        f"DCASE name. {step} These matched nothing:",
        unmatched,
        shown=20,
    )
