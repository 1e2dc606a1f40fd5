"""The results in a benchmark folder: `results/<detector>/scores.parquet` and `results/metrics.csv`."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from toyadmos2_builder.base.errors import ManifestError, TableError
from toyadmos2_builder.base.files import StrPath, atomic_write
from toyadmos2_builder.base.formats import Format, FormatVersionError
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.tables import read_table, write_csv
from toyadmos2_builder.benchmark.guard import check_vacant
from toyadmos2_builder.benchmark.layout import RESULTS
from toyadmos2_builder.benchmark.manifest.schema import METADATA_KEY
from toyadmos2_builder.benchmark.manifest.store import stored_metadata
from toyadmos2_builder.task.snr import Snr

SCORES = "scores.parquet"
METRICS = "metrics.csv"
#: The `damage` of a row that is the mean over a domain's damage levels, or that is all of a domain without levels.
AVERAGE = "avg"
METRIC_COLUMNS = (
    *("detector", "machine", "snr_db", "section", "domain", "damage", "auc", "pauc", "auc_low", "auc_high"),
    *("pauc_low", "pauc_high", "false_alarms", "learned", "seeds", "auc_seed_sd", "role", "average"),
    *("normals", "anomalies", "content_id"),
)

#: Of the metadata. Format 1 did not ask whether a model had learned.
_FORMAT: Format[dict[str, Any]] = Format((lambda metadata: {**metadata, "unlearned": []},))
_SCORE_SCHEMA = pa.schema(
    [("path", pa.string()), ("seed", pa.int64()), ("score", pa.float64()), ("decision", pa.bool_())]
)
_METADATA_TYPES = {"content_id": str, "detector": str, "settings": dict}
_FLAG_COLUMNS = ("learned", "average")


@dataclass(frozen=True, eq=False)
class Scores:
    """One detector's results. `frame` has `path`, `seed`, `score` and `decision`, a row per test clip and seed."""

    detector: str
    frame: pd.DataFrame
    content_id: str
    settings: Mapping[str, Any]
    #: The machines and SNRs that have no rows, because a model did not learn there.
    unlearned: tuple[tuple[str, Snr], ...] = ()


def write_scores(folder: Path, scores: Scores) -> None:
    """Write a detector's results into a benchmark folder, whole or not at all."""
    metadata = {
        "format_version": _FORMAT.version,
        "content_id": scores.content_id,
        "detector": scores.detector,
        "settings": scores.settings,
        "unlearned": [[machine, str(snr)] for machine, snr in scores.unlearned],
    }
    table = pa.Table.from_pandas(scores.frame, _SCORE_SCHEMA, preserve_index=False)
    with atomic_write(folder / RESULTS / scores.detector / SCORES) as temporary:
        pq.write_table(table.replace_schema_metadata({METADATA_KEY: json.dumps(metadata)}), temporary)


def read_scores(folder: StrPath, content_id: str | None = None) -> dict[str, Scores]:
    """Read a benchmark folder's results by detector: all of them, or those with `content_id`.

    A `scores.parquet` that is damaged, or is not one of ours, is passed over with a warning.

    Raises:
        FormatVersionError: one is of a newer format.
    """
    found = {}
    for file in score_files(folder):
        try:
            found[file.parent.name] = read_score_file(file)
        except FormatVersionError:
            raise
        except ManifestError:
            log.warning(
                "%s is passed over: it is damaged, or `score` did not write it. `evaluate` reads any table.", file
            )
    return {name: scores for name, scores in found.items() if content_id in (None, scores.content_id)}


def check_results_vacant(folder: Path, detectors: Iterable[str]) -> None:
    """Raise `FolderError` if a table that `score` did not write lies where one of these detectors' results go."""
    foreign = []
    for path in (f"{RESULTS}/{name}/{SCORES}" for name in detectors):
        with suppress(pa.ArrowException, OSError):
            foreign += [path] * (METADATA_KEY not in (pq.read_schema(folder / path).metadata or {}))
    check_vacant(folder, "score", foreign)


def score_files(folder: StrPath) -> list[Path]:
    """Every `results/*/scores.parquet` of a benchmark folder."""
    return sorted(Path(folder, RESULTS).glob(f"*/{SCORES}"))


def read_score_file(file: Path) -> Scores:
    """Read one `scores.parquet`. Its folder's name is the detector's. Raises `ManifestError` if it is not ours."""
    try:
        with pq.ParquetFile(file) as parquet:
            metadata = stored_metadata(file, parquet.schema_arrow, "detector's results", _FORMAT, _METADATA_TYPES)
            table = parquet.read().select(_SCORE_SCHEMA.names).cast(_SCORE_SCHEMA)
        metadata = _FORMAT.upgraded(metadata, metadata["format_version"], file)
        unlearned = tuple((str(machine), Snr.parse(snr)) for machine, snr in metadata["unlearned"])
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
        raise ManifestError(
            f"{file} cannot be read as a detector's results ({error}). Remove it, and score again."
        ) from None
    return Scores(file.parent.name, table.to_pandas(), metadata["content_id"], metadata["settings"], unlearned)


def write_metrics(folder: Path, metrics: pd.DataFrame) -> None:
    """Write `METRIC_COLUMNS` of a table. A clean row's `snr_db` is empty, as is any figure that does not exist."""
    write_figures(folder / RESULTS / METRICS, metrics[list(METRIC_COLUMNS)].astype(dict.fromkeys(_FLAG_COLUMNS, bool)))


def write_figures(file: Path, table: pd.DataFrame) -> None:
    """Write CSV with `true` and `false` for flags, and any `snr_db` as the names of folders have it."""
    cells = table.astype(object).where(table.notna(), "")
    if "snr_db" in table:
        cells["snr_db"] = [snr if snr == "" else str(Snr.of(snr)) for snr in cells["snr_db"]]
    for name in table.select_dtypes(bool):
        cells[name] = ["true" if flag else "false" for flag in table[name]]
    write_csv(file, list(table.columns), cells.to_numpy().tolist())


def stale_results(folder: StrPath, content_id: str) -> list[Path]:
    """The result files that we wrote for another content id. A file that is not recognisably ours is never listed."""
    stale = []
    for file in score_files(folder):
        with suppress(ManifestError):
            stale += [file] * (read_score_file(file).content_id != content_id)
    if measured_benchmarks(folder) - {content_id}:
        stale.append(Path(folder, RESULTS, METRICS))
    return stale


def measured_benchmarks(folder: StrPath) -> set[str]:
    """The content ids in a folder's `metrics.csv`. There are none if it is not one of ours."""
    try:
        return set(read_table(Path(folder, RESULTS, METRICS), ("detector", "auc", "content_id")).columns["content_id"])
    except TableError:
        return set()
