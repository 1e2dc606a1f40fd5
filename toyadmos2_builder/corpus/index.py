"""An index: a table named `recordings` in a root folder, with a row per file."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from toyadmos2_builder.audio.source import ARCHIVE_ERRORS, Source
from toyadmos2_builder.base.errors import CorpusError, TableError, listing
from toyadmos2_builder.base.files import is_outside, stand_in
from toyadmos2_builder.base.table_formats import check_table_size
from toyadmos2_builder.base.tables import Table, read_table
from toyadmos2_builder.base.text import composed
from toyadmos2_builder.corpus.described import Entry
from toyadmos2_builder.corpus.files import Corpus, split_path

INDEX_NAMES = ("recordings.csv", "recordings.tsv", "recordings.parquet", "recordings.xlsx")


def files_named(corpus: Corpus, names: Sequence[str]) -> list[str]:
    """The files in any folder that have one of these lower-case names, in any letter case."""
    return [path for path in corpus.files if path[path.rfind("/") + 1 :].lower() in names]


def find_indexes(corpus: Corpus) -> dict[str, str]:
    """The index of each root that has one, by the root's name.

    Raises:
        CorpusError: a root has several.
    """
    found = defaultdict(list)
    for path in files_named(corpus, INDEX_NAMES):
        if any(split_path(other)[0] == corpus.root_of(other) for other in corpus.paths_of(path)):
            found[corpus.root_of(path)].append(path)
    for name, paths in found.items():
        if len(paths) > 1:
            raise CorpusError(f"{corpus.roots[name]} has several indexes: {listing(paths)}. Keep only the right one.")
    return {name: paths[0] for name, paths in found.items()}


def read_bytes(source: Source) -> bytes:
    """A whole file, from an archive too. Raises `TableError` if it cannot be read."""
    try:
        with source.open() as file:
            return file.read()
    except OSError as error:
        raise TableError(f"{source}: cannot read it ({error.strerror or error}). Check its folder.") from None
    except (*ARCHIVE_ERRORS, RuntimeError) as error:
        raise TableError(f"{source}: it cannot be read from its archive ({error}). Fetch or unpack it.") from None


def read_corpus_file(corpus: Corpus, path: str) -> bytes:
    """One of the corpus's tables, as bytes. Raises `TableError` if it is unreadable, or too large for one."""
    source = corpus.source(path)
    # Reading says why a file has no size.
    with suppress(OSError):
        check_table_size(str(source), size=corpus.size(path))
    content = read_bytes(source)
    if content and (cause := stand_in(content[:64])):
        raise TableError(f"{source}: {cause}")
    return content


def read_corpus_table(corpus: Corpus, path: str, required: Sequence[str]) -> Table:
    """Read one of the corpus's files as a table."""
    table = read_table(str(corpus.source(path)), required, content=read_corpus_file(corpus, path))
    return replace(table, columns={name: list(map(composed, cells)) for name, cells in table.columns.items()})


def read_index(corpus: Corpus, index: str) -> list[Entry]:
    """An entry for each row of an index.

    Raises:
        CorpusError: paths leave the corpus or are missing.
        TableError: the table cannot be read.
    """
    table = read_corpus_table(corpus, index, ("path", "label"))
    if not len(table):
        raise CorpusError(f"{corpus.source(index)} has a header and no rows. List the recordings in it.")
    root = corpus.root_of(index)
    columns = {name: cells for name, cells in table.columns.items() if name != "path"}
    if "machine" not in columns and any(label.lower() != "noise" for label in columns["label"]):
        raise CorpusError(
            f"{corpus.source(index)}: the header lacks 'machine'; it has {listing(table.columns)}. "
            "Add that column, which only an index of noise can do without."
        )

    @cache
    def spellings() -> dict[str, list[str]]:
        paths = defaultdict(list)
        for file in corpus.files:
            for path in corpus.paths_of(file):
                paths[_folded(path)].append(path)
        return paths

    entries: list[Entry] = []
    faults: list[str] = []
    for row, written in enumerate(table.columns["path"]):
        inside = _relative(written, corpus.roots[root])
        path = f"{root}/{inside}" if root else inside
        if not written:
            faults.append(f"{table.where(row)}: the path is empty. Give it, or remove the row.")
        elif is_outside(inside):
            faults.append(
                f"{table.where(row)}: {written} leaves the corpus. Make it relative to the index's folder, "
                "and add other folders with --corpus NAME=DIR."
            )
        else:
            # Windows and macOS ignore letter case.
            matches = [path] if corpus.lists(path) else spellings().get(_folded(path), [])
            if len(matches) == 1 or corpus.has(path):
                values = {name: cells[row] for name, cells in columns.items()}
                entries.append(Entry(matches[0] if len(matches) == 1 else path, values, table.where(row)))
            else:
                near = matches or (corpus.locate(path) if len(faults) < 20 else [])
                hint = f"Did you mean {near[0]}?" if near else "Correct the path, or remove the row."
                faults.append(f"{table.where(row)}: there is no file {written} in the corpus. {hint}")
    if faults and not entries and (packed := corpus.unopened()):
        raise CorpusError(f"{corpus.source(index)}: none of the files that it lists is in the corpus. {packed}")
    CorpusError.raise_any("The corpus", faults)
    return entries


def _relative(written: str, root: os.PathLike[str]) -> str:
    path = posixpath.normpath(written.replace("\\", "/"))
    return path.removeprefix(composed(os.fspath(root)).replace("\\", "/") + "/")


def _folded(text: str) -> str:
    return composed(text).casefold()
