"""List an audiofolder that `export` wrote. Its tables tell more than names do: domains, damage and takes."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from toyadmos2_builder.audio.source import Source, is_audio
from toyadmos2_builder.base.errors import Fault, Location, listing
from toyadmos2_builder.base.files import is_safe_path, safe_name
from toyadmos2_builder.corpus.audiofolder import REQUIRED, TABLE
from toyadmos2_builder.corpus.index import read_bytes
from toyadmos2_builder.dcase.tree import TreeError, is_beside
from toyadmos2_builder.importing.clips import ListedClip
from toyadmos2_builder.task.columns import ATTRIBUTE_PREFIX
from toyadmos2_builder.task.words import CLIP_LABELS, LABELS, ROLES, UNKNOWN, Split


def read_audiofolder(
    tables: Sequence[str], files: Mapping[str, Source]
) -> tuple[list[ListedClip], list[Fault], list[Fault]]:
    """The clips, the faults and the stray files.

    Raises:
        TreeError: there are several audiofolders, or a table is not one of ours.
    """
    folders = [posixpath.dirname(table) for table in tables]
    if len({posixpath.dirname(folder) for folder in folders}) > 1:
        raise TreeError(f"There are several audiofolders, with {listing(tables, 4)}. Give one at a time.")
    clips, faults, seen = [], [], set(tables)
    for table, folder in zip(tables, folders, strict=True):
        split = posixpath.basename(folder)
        for number, row in enumerate(_rows(table, files[table]), 1):
            path = f"{folder}/{row['file_name']}"
            if cause := next(_row_faults(row, split, path in files, path in seen), None):
                faults.append(Location(f"{table}, row {number}").fault(f"{cause}. Export it again"))
            else:
                clips.append(_listed(row, split, path, files[path]))
            seen.add(path)
    strays = []
    for path in (path for path in files if path not in seen and not is_beside(path)):
        if is_audio(path) and posixpath.dirname(path) in folders:
            faults.append(Location(path).fault(f"{TABLE} has no row, and so no label, for it. Move it away"))
        else:
            strays.append(Location(path).fault(f"no {TABLE} lists it"))
    return clips, faults, strays


def _rows(path: str, source: Source) -> list[dict[str, Any]]:
    try:
        table = pq.read_table(pa.BufferReader(read_bytes(source)))
    except pa.ArrowException as error:
        raise TreeError(f"{path} cannot be read as Parquet ({error}). Export it again.") from None
    if missing := [name for name in REQUIRED if name not in table.column_names]:
        raise TreeError(
            f"{path} lacks the columns {listing(missing)}, so `toyadmos2 export` did not write it. For other "
            "recordings, run `toyadmos2 init`."
        )
    return table.to_pylist()


def _row_faults(row: Mapping[str, Any], split: str, exists: bool, is_repeated: bool) -> Iterator[str]:
    name = row["file_name"]
    for column in REQUIRED:
        if not (isinstance(row[column], str) and row[column]):
            yield f"{column} of {name} is {row[column]!r}; expected text"
    labels = LABELS if split == Split.SUPPLEMENTAL else CLIP_LABELS
    for column, choices in (("role", ROLES), ("label", labels)):
        if row[column] not in (*choices, UNKNOWN):
            yield f"{column} of {name} is {row[column]!r}; expected {' or '.join(choices)}"
    if not exists or is_repeated:
        yield f"{name} is {'listed twice' if exists else 'missing'}"
    if not (is_safe_path(name) and name.endswith(".wav")) or "/" in name:
        yield f"{name} is not the plain name of a WAV"


def _listed(row: Mapping[str, Any], split: str, path: str, source: Source) -> ListedClip:
    texts = {name: str(value) for name, value in row.items() if value is not None}
    attributes = {
        name.removeprefix(ATTRIBUTE_PREFIX): text for name, text in texts.items() if name.startswith(ATTRIBUTE_PREFIX)
    }
    # An imported clip is a whole file, whose channels count from 1, and has no noise part. These remain conditions.
    conditions = {"mic": "+".join(map(str, row.get("channel") or ())), "noise": texts.get("noise_kind")}
    tree_path = f"{split}/{row['file_name']}"
    return ListedClip(
        file=path,
        source=source,
        tree_path=tree_path,
        recording=tree_path,
        place=f"{safe_name(row['machine'])}/{tree_path}",
        split=split,
        attributes={name: text for name, text in conditions.items() if text} | attributes,
        **{name: texts.get(name, "") for name in (*REQUIRED[1:], "take", "damage")},
    )
