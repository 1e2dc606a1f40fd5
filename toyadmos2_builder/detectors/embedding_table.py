"""A user's own embeddings: a table with a row per clip, or per frame, keyed by the manifest's `path`."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from toyadmos2_builder.base.errors import TableError, listing
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.tables import read_table
from toyadmos2_builder.detectors.embeddings import Frames

#: Only such columns are dimensions, so that a `label` or an index beside them never reaches a detector.
_DIMENSION = re.compile(r"(?:e|x|d|f|dim|emb|embedding|feat|feature)?[ _]?\d+")
_INSIDE_BENCHMARK = re.compile(r"(?:^|/)(audio/(?:clean|[^/]+dB)/.*)")
_LAYOUT = (
    "Give a column path, optionally a column time, and either numbered columns (0, 1, ... or e0, e1, ...) "
    "or, in Parquet, a column embedding of lists."
)


def read_embeddings(file: StrPath, paths: Iterable[str]) -> dict[str, Frames]:
    """Read the embeddings of those manifest paths, each in order of time. Without a `time` column, times are 0.

    The table's paths may start with the benchmark's folder, and may have backslashes.

    Raises:
        TableError: the table cannot be read, lacks a path, or holds something other than finite numbers.
    """
    file = Path(file)
    names, vectors, times = _read_parquet(file) if file.suffix.lower() == ".parquet" else _read_text(file)
    if len(faulty := np.flatnonzero(~np.isfinite(vectors).all(axis=1) | ~np.isfinite(times))):
        raise TableError(f"{file}: values are missing or not finite for {listing(names[row] for row in faulty)}.")
    rows: dict[str, list[int]] = {}
    for row in np.argsort(times, kind="stable"):
        name = names[row].replace("\\", "/")
        rows.setdefault(inside[1] if (inside := _INSIDE_BENCHMARK.search(name)) else name, []).append(row)
    paths = list(paths)
    if missing := [path for path in paths if path not in rows]:
        raise TableError(
            f"{file} has no embedding for {listing(missing, 3)}. "
            "Give one for every training and test clip, under the manifest's path."
        )
    return {path: Frames(vectors[rows[path]], times[rows[path]]) for path in paths}


def _read_text(file: Path) -> tuple[list[str], np.ndarray, np.ndarray]:
    table = read_table(file, ["path"])

    def numbers(column: str) -> np.ndarray:
        return np.array([table.number(column, row) for row in range(len(table))])

    vectors = np.column_stack([numbers(column) for column in _dimensions(file, table.columns)]).astype(np.float32)
    return table.columns["path"], vectors, numbers("time") if "time" in table.columns else np.zeros(len(table))


def _read_parquet(file: Path) -> tuple[list[str], np.ndarray, np.ndarray]:
    try:
        with pq.ParquetFile(file) as parquet:
            table = parquet.read()
        columns = {name.strip().lower(): table[name] for name in table.column_names}
        if "embedding" in columns:
            vectors = np.stack(columns["embedding"].to_numpy()).reshape(len(table), -1)
        else:
            vectors = np.column_stack([columns[name].to_numpy() for name in _dimensions(file, columns)])
        times = columns["time"].to_numpy().astype(float) if "time" in columns else np.zeros(len(table))
        return columns["path"].cast(pa.string()).fill_null("").to_pylist(), vectors.astype(np.float32), times
    except KeyError as error:
        raise TableError(f"{file} has no column {error}. {_LAYOUT}") from None
    except (pa.ArrowException, OSError, ValueError, TypeError) as error:
        raise TableError(f"{file} cannot be read as embeddings of one length ({error}). {_LAYOUT}") from None


def _dimensions(file: Path, columns: Iterable[str]) -> list[str]:
    if dimensions := [name for name in columns if _DIMENSION.fullmatch(name)]:
        return sorted(dimensions, key=lambda name: (len(name), name))
    raise TableError(f"{file} has no embedding among its columns ({listing(columns)}). {_LAYOUT}")
