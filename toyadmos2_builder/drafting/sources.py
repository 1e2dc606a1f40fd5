"""Find out what a corpus's files are: by what the catalog knows, by a known layout, or else by their names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from toyadmos2_builder.base.errors import CorpusError, counted, listing
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.corpus.catalog import UndescribedError, read_catalog
from toyadmos2_builder.corpus.files import Corpus
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.drafting.atoms import names_in
from toyadmos2_builder.drafting.labels import MEANINGS, SKIP, Labelled, label_paths
from toyadmos2_builder.drafting.layouts import known_layout
from toyadmos2_builder.drafting.patterns import SKIPPED, Pattern, propose_patterns
from toyadmos2_builder.task.evidence import SERIES
from toyadmos2_builder.task.words import natural

_MOST_FOLDERS = 100


class Described(NamedTuple):
    """A catalog, the patterns that it needs, and what was assumed in proposing them."""

    catalog: Catalog
    patterns: Sequence[Pattern]
    notes: Sequence[str]


def describe_corpus(corpus: Corpus, labels: Mapping[str, str], machine: str, workers: Workers) -> Described:
    """Propose patterns for each root of which the catalog knows nothing.

    Raises:
        LabelError: the names do not tell some files' label.
        CorpusError: the corpus cannot be catalogued, or `labels` names nothing that needs one.
    """
    try:
        catalog = read_catalog(corpus, workers=workers)
        known = set(map(corpus.root_of, catalog.rows["path"]))
        files = [path for path in catalog.unmatched if corpus.root_of(path) not in known]
    except UndescribedError as error:
        files = [fault.text for fault in error.faults]
    # Patterns try this path first, and it is the one that an archive's member has once it is unpacked.
    paths = [corpus.paths_of(file)[0] for file in files]
    patterns, notes = [], []
    if layout := known_layout(paths, machine):
        patterns, notes = list(layout.patterns), [layout.note]
        paths = [path for path in paths if path not in layout.paths]
    if paths:
        labelled = label_paths(paths, labels)
        patterns += propose_patterns(labelled, machine)
        notes += _label_notes(labelled)
    elif labels:
        raise CorpusError("Every recording's label is known, from an index or a known layout. Leave out --label.")
    if files:
        catalog = read_catalog(corpus, patterns, workers=workers)
        catalog = replace(catalog, rows=catalog.rows[catalog.rows["machine"] != SKIPPED])
    if pieces := [pattern["path"] for pattern in patterns if SERIES in pattern]:
        notes.append(
            f"The names in {listing(pieces, 1)} suggest that several files are pieces of one recording or session, so "
            "those have one `series`. If each file was recorded by itself, remove `series` and `split_by`."
        )
    if catalog.unmatched:
        notes.append(f"Not used: {counted(len(catalog.unmatched), 'audio file')}, such as {catalog.unmatched[0]}.")
    return Described(catalog, patterns, notes)


def _label_notes(labelled: Mapping[str, Labelled]) -> list[str]:
    told: dict[tuple[str, str], list[str]] = {}
    for path, own in labelled.items():
        told.setdefault((own.label, own.name), []).append(path)
    notes = []
    for (label, name), paths in sorted(told.items(), key=lambda item: MEANINGS.index(item[0][0])):
        folders = {
            folder
            for path in paths
            for reading in labelled[path].readings
            for folder in names_in(path)[:-1][reading.depth : reading.depth + 1]
            if reading.name == name
        }
        named = f" The folders are {listing(sorted(folders, key=natural), _MOST_FOLDERS)}." if folders - {name} else ""
        notes.append(
            f"{'Skipped' if label == SKIP else f'Taken as {label}'}, by the name {name!r}: "
            f"{counted(len(paths), 'file')}, such as {paths[0]}.{named}"
        )
    return notes
