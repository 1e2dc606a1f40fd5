"""A user's own embeddings, keyed by the manifest's `path`: a table with a row per clip or frame, or a folder."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from toyadmos2_builder.base.errors import TableError, listing
from toyadmos2_builder.base.files import StrPath, file_stamp
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.tables import column_name, read_table
from toyadmos2_builder.base.text import composed
from toyadmos2_builder.benchmark.layout import inside_benchmark
from toyadmos2_builder.detectors import embedding_folder
from toyadmos2_builder.detectors.cache import content_key, path_fingerprint
from toyadmos2_builder.detectors.frames import Frames

#: Only such columns are dimensions, so that a `label` or an index beside them never reaches a detector.
_DIMENSION = re.compile(r"(e|x|d|f|dim|emb|embedding|feat|feature)?[ _]?[0-9]+")
#: Either says that a clip's rows are its frames, and gives their order.
_ORDER = ("time", "frame")
_LAYOUT = (
    "Give a column path, a column time if rows are frames, and either numbered columns (0, 1, ... or e0, e1, ...) "
    "or, in Parquet, a column embedding of lists."
)


class _EmbeddingRows(NamedTuple):
    names: list[str]
    vectors: np.ndarray
    #: The columns of `_ORDER` that the table has.
    order: dict[str, np.ndarray]
    #: The columns of the vectors, and the other ones of numbers.
    used: list[str]
    left: list[str]


def read_embeddings(source: StrPath, paths: Iterable[str]) -> dict[str, Frames]:
    """Read the embeddings of those manifest paths, each in order of time. Without a `time` column, times are 0.

    A table's paths may start with the benchmark's folder, and may have backslashes.

    Raises:
        TableError: it cannot be read, lacks a path or has it twice, or holds something other than finite numbers.
    """
    source, paths = Path(source), list(paths)
    if source.is_dir():
        return embedding_folder.read_files(embedding_folder.locate(source, paths))
    return _by_clip(source, _read(source), paths)


def check_embeddings(source: StrPath, paths: Sequence[str]) -> str:
    """Check them once for all the clips of a call, and say what is left unused. Give a hash that changes with them.

    Raises:
        TableError: as `read_embeddings`, except that a folder's files are only found, and not opened.
    """
    source = Path(source)
    if source.is_dir():
        return content_key({path: file_stamp(file) for path, file in embedding_folder.locate(source, paths).items()})
    rows = _read(source)
    _by_clip(source, rows, paths)
    if rows.left or len({name.rstrip("0123456789") for name in rows.used}) > 1:
        log.warning(
            "%s: the embedding is made of %s%s. Only numbered columns such as e0, e1, ... count, so rename any that "
            "is on the wrong side.",
            *(source, _named(rows.used), f", and leaves out the numbers in {_named(rows.left)}" if rows.left else ""),
        )
    return path_fingerprint(str(source)) or ""


def _named(columns: Sequence[str]) -> str:
    """Columns for a message, with a long numbered run cut to its ends."""
    runs: dict[str, list[str]] = {}
    for name in columns:
        runs.setdefault(name.rstrip("0123456789"), []).append(name[:60])
    return listing(", ".join(run) if len(run) < 4 else f"{run[0]} to {run[-1]}" for run in runs.values())


def _by_clip(file: Path, rows: _EmbeddingRows, paths: Sequence[str]) -> dict[str, Frames]:
    names, vectors = rows.names, rows.vectors
    times = rows.order.get("time", np.zeros(len(names)))
    order = next(iter(rows.order.values()), times)
    if len(faulty := np.flatnonzero(~np.isfinite(vectors).all(axis=1) | ~np.isfinite(order))):
        raise TableError(f"{file}: values are missing or not finite for {listing(names[row] for row in faulty)}.")
    clips: dict[str, list[int]] = {}
    twice = []
    for row in np.argsort(order, kind="stable"):
        name = inside_benchmark(composed(names[row]).strip())
        own = clips.setdefault(name, [])
        if not own or order[own[-1]] != order[row]:
            own.append(row)
        elif name and not np.array_equal(vectors[own[-1]], vectors[row]):
            twice.append(name)
    if missing := [path for path in paths if composed(path) not in clips]:
        raise TableError(
            f"{file} has no embedding for {listing(missing, 3)}. "
            "Give one for every training and test clip, under the manifest's path."
        )
    if twice:
        same = f" at one {next(iter(rows.order))}" if rows.order else ""
        step = "" if rows.order else " If they are frames, add a column time, in seconds, or frame, which counts them."
        raise TableError(
            f"{file} has several rows{same} for {listing(dict.fromkeys(twice), 3)}. "
            f"If a second run was appended, keep only one.{step}"
        )
    return {path: Frames(vectors[own := clips[composed(path)]], times[own]) for path in paths}


def _read(file: Path) -> _EmbeddingRows:
    if file.suffix.lower() == ".npz":
        raise TableError(f"{file} can hold one clip's embedding. Give the folder that has such a file for every clip.")
    with np.errstate(over="ignore"):
        return _read_parquet(file) if file.suffix.lower() == ".parquet" else _read_text(file)


def _read_text(file: Path) -> _EmbeddingRows:
    table = read_table(file, ["path"])

    def numbers(column: str) -> np.ndarray:
        return np.array([table.number(column, row) for row in range(len(table))])

    def has_number(column: str) -> bool:
        with suppress(TableError, StopIteration):
            table.number(column, next(row for row, cell in enumerate(table.columns[column]) if cell))
            return True
        return False

    used = _dimensions(file, table.columns)
    vectors = np.column_stack([numbers(column) for column in used]).astype(np.float32)
    order = {column: numbers(column) for column in _ORDER if column in table.columns}
    left = [column for column in table.columns if column not in {*used, *_ORDER, "path"} and has_number(column)]
    return _EmbeddingRows(table.columns["path"], vectors, order, used, left)


def _read_parquet(file: Path) -> _EmbeddingRows:
    try:
        with pq.ParquetFile(file) as parquet:
            table = parquet.read()
        columns = {column_name(name): table[name] for name in table.column_names if not name.startswith("__")}
        if "embedding" in columns:
            used, vectors = ["embedding"], np.stack(columns["embedding"].to_numpy()).reshape(len(table), -1)
        else:
            used = _dimensions(file, columns)
            vectors = np.column_stack([columns[name].to_numpy() for name in used])
        order = {name: _seconds(columns[name]) for name in _ORDER if name in columns}
        left = [name for name in columns if name not in {*used, *_ORDER} and _holds_numbers(columns[name].type)]
        names = columns["path"].cast(pa.string()).fill_null("").to_pylist()
        return _EmbeddingRows(names, vectors.astype(np.float32), order, used, left)
    except KeyError as error:
        raise TableError(f"{file} has no column {error}. {_LAYOUT}") from None
    except (pa.ArrowException, OSError, ValueError, TypeError) as error:
        raise TableError(f"{file} cannot be read as embeddings of one length ({error}). {_LAYOUT}") from None


def _seconds(column: pa.ChunkedArray) -> np.ndarray:
    """A date, such as when each run was made, is no time into a clip, and fails to be cast."""
    if pa.types.is_duration(column.type):
        return column.to_numpy() / np.timedelta64(1, "s")
    return column.cast(pa.float64()).to_numpy()


def _holds_numbers(kind: pa.DataType) -> bool:
    kind = getattr(kind, "value_type", kind)
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _dimensions(file: Path, columns: Iterable[str]) -> list[str]:
    if dimensions := [name for name in columns if _DIMENSION.fullmatch(name)]:
        return sorted(dimensions, key=lambda name: (len(name), name))
    raise TableError(f"{file} has no embedding among its columns ({listing(columns)}). {_LAYOUT}")
