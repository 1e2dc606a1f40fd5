"""The results in a benchmark folder: `results/<detector>/scores.parquet` and `results/metrics.csv`."""

import csv
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from toyadmos2_builder.base.errors import ManifestError
from toyadmos2_builder.base.files import StrPath, atomic_write
from toyadmos2_builder.base.tables import read_table, write_csv
from toyadmos2_builder.manifest.layout import RESULTS, parse_snr, snr_label
from toyadmos2_builder.manifest.schema import FORMAT_VERSION, METADATA_KEY
from toyadmos2_builder.manifest.store import stored_metadata

if TYPE_CHECKING:
    import pandas as pd

SCORES = "scores.parquet"
METRICS = "metrics.csv"
#: The `damage` of a row that is the mean over a domain's damage levels, or that is all of a domain without levels.
AVERAGE = "avg"
METRIC_COLUMNS = (
    *("detector", "machine", "snr_db", "section", "domain", "damage", "auc", "pauc", "auc_low", "auc_high"),
    *("reliable", "seeds", "auc_seed_sd", "role", "average", "normals", "anomalies", "content_id"),
)

_SCORE_SCHEMA = pa.schema(
    [("path", pa.string()), ("seed", pa.int64()), ("score", pa.float64()), ("decision", pa.bool_())]
)
_METADATA_TYPES = {"content_id": str, "detector": str, "settings": dict}
_REAL_COLUMNS = ("auc", "pauc", "auc_low", "auc_high", "auc_seed_sd")
_WHOLE_COLUMNS = ("seeds", "normals", "anomalies")
_FLAG_COLUMNS = ("reliable", "average")


@dataclass(frozen=True, eq=False)
class Scores:
    """One detector's results. `frame` has `path`, `seed`, `score` and `decision`, a row per test clip and seed."""

    detector: str
    frame: "pd.DataFrame"
    content_id: str
    settings: Mapping[str, Any]


def write_scores(folder: Path, scores: Scores) -> None:
    """Write a detector's results into a benchmark folder, whole or not at all."""
    metadata = {
        "format_version": FORMAT_VERSION,
        "content_id": scores.content_id,
        "detector": scores.detector,
        "settings": scores.settings,
    }
    table = pa.Table.from_pandas(scores.frame, _SCORE_SCHEMA, preserve_index=False)
    with atomic_write(folder / RESULTS / scores.detector / SCORES) as temporary:
        pq.write_table(table.replace_schema_metadata({METADATA_KEY: json.dumps(metadata)}), temporary)


def read_scores(folder: StrPath, content_id: str | None = None) -> dict[str, Scores]:
    """Read a benchmark folder's results by detector: all of them, or those with `content_id`.

    Raises:
        ManifestError: a `scores.parquet` is damaged, or is not one of ours.
    """
    found = {file.parent.name: read_score_file(file) for file in score_files(folder)}
    return {name: scores for name, scores in found.items() if content_id in (None, scores.content_id)}


def score_files(folder: StrPath) -> list[Path]:
    """Every `results/*/scores.parquet` of a benchmark folder."""
    return sorted(Path(folder, RESULTS).glob(f"*/{SCORES}"))


def read_score_file(file: Path) -> Scores:
    """Read one `scores.parquet`. Its folder's name is the detector's. Raises as `read_scores`."""
    metadata = _score_metadata(file)
    try:
        with pq.ParquetFile(file) as parquet:
            table = parquet.read().select(_SCORE_SCHEMA.names).cast(_SCORE_SCHEMA)
    except (pa.ArrowException, OSError, KeyError) as error:
        raise _unreadable(file, error) from None
    return Scores(file.parent.name, table.to_pandas(), metadata["content_id"], metadata["settings"])


def write_metrics(folder: Path, metrics: "pd.DataFrame") -> None:
    """Write `METRIC_COLUMNS` of a table. A clean row's `snr_db` is empty, as is any figure that does not exist."""
    cells = metrics[list(METRIC_COLUMNS)].astype(object).where(metrics.notna(), "")
    cells["snr_db"] = [snr if snr == "" else json.loads(snr_label(snr)) for snr in cells["snr_db"]]
    for name in _FLAG_COLUMNS:
        cells[name] = ["true" if flag else "false" for flag in cells[name]]
    write_csv(folder / RESULTS / METRICS, METRIC_COLUMNS, cells.to_numpy().tolist())


def read_metrics(folder: StrPath) -> "pd.DataFrame | None":
    """Read `metrics.csv`, if there is one. Names stay text, and `snr_db` is NaN when clean, as in the manifest.

    Raises:
        TableError: it cannot be read, lacks a column, or has text in place of a number.
    """
    file = Path(folder, RESULTS, METRICS)
    if not file.is_file():
        return None
    import pandas as pd

    table = read_table(file, METRIC_COLUMNS)
    frame = pd.DataFrame({name: table.columns[name] for name in METRIC_COLUMNS})
    frame["snr_db"] = pd.Series([parse_snr(cell or None) for cell in frame["snr_db"]], dtype=float)
    for name in _REAL_COLUMNS:
        numbers = [table.number(name, row) if cell else None for row, cell in enumerate(frame[name])]
        frame[name] = pd.Series(numbers, dtype=float)
    for name in _WHOLE_COLUMNS:
        frame[name] = [int(table.number(name, row)) for row in range(len(frame))]
    for name in _FLAG_COLUMNS:
        frame[name] = [cell.lower() == "true" for cell in frame[name]]
    return frame


def stale_results(folder: StrPath, content_id: str) -> list[Path]:
    """The result files that we wrote for another content id. A file that is not recognisably ours is never listed."""
    stale = []
    for file in score_files(folder):
        try:
            if _score_metadata(file)["content_id"] != content_id:
                stale.append(file)
        except ManifestError:
            continue
    metrics = Path(folder, RESULTS, METRICS)
    if metrics.is_file():
        with open(metrics, encoding="utf-8-sig", errors="replace", newline="") as lines:
            rows = csv.DictReader(lines)
            if tuple(rows.fieldnames or ()) == METRIC_COLUMNS and any(row["content_id"] != content_id for row in rows):
                stale.append(metrics)
    return stale


def _score_metadata(file: Path) -> dict[str, Any]:
    try:
        with pq.ParquetFile(file) as parquet:
            return stored_metadata(file, parquet.schema_arrow, "detector's results", _METADATA_TYPES)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise _unreadable(file, error) from None


def _unreadable(file: Path, error: Exception) -> ManifestError:
    return ManifestError(f"{file} cannot be read as a detector's results ({error}). Remove it, and score again.")
