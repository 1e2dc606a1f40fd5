"""The tables beside an export's audio."""

from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from toyadmos2_builder.base.tables import write_csv
from toyadmos2_builder.dcase.placement import Section
from toyadmos2_builder.task.columns import ATTRIBUTE_PREFIX
from toyadmos2_builder.task.words import Split

_METADATA_COLUMNS = (
    *("label", "machine", "section", "domain", "role", "damage", "snr_db", "take", "channel", "noise_kind"),
    *("clip_id", "path"),
)
_TELLING_COLUMNS = ("take", "channel", "noise_kind", "clip_id", "path")


def write_sections(folder: Path, sections: Sequence[Section], hidden: Collection[str]) -> None:
    """`sections.csv`: which of the benchmark's machines and domains each DCASE section holds.

    A domain's name may tell its conditions, so the folders with `hidden` attributes get none.
    """
    header = ("folder", "section", "machine", "benchmark_section", "source", "target")
    rows = [
        (each.folder, each.number, each.machine, each.origin, " + ".join(each.sources), each.target or "")
        if each.folder not in hidden
        else (each.folder, each.number, each.machine, "", "", "")
        for each in sections
    ]
    write_csv(folder / "sections.csv", header, rows)


def write_attributes(folder: Path, files: pd.DataFrame) -> None:
    """`attributes_SS.csv` for each machine, of its training clips and its open test clips. Pairs are packed left.

    Args:
        files: those of a tree's `Contents`.
    """
    listed = (files["split"] == Split.TRAIN) | ((files["split"] == Split.TEST) & ~files["blind"])
    for (root, machine, section), rows in files[listed].groupby(["root", "machine", "section"]):
        width = max(map(len, rows["attributes"]))
        header = ["file_name", *(f"d{number}{part}" for number in range(1, width + 1) for part in "pv")]
        lines = [
            [file.partition("/")[2], *(text for pair in pairs for text in pair), *[""] * (2 * (width - len(pairs)))]
            for file, pairs in zip(rows["file"], rows["attributes"], strict=True)
        ]
        write_csv(folder / root / machine / f"attributes_{section}.csv", header, lines)


def write_metadata(folder: Path, manifest: pa.Table, files: pd.DataFrame) -> None:
    """A `metadata.parquet` in each split's folder, since `datasets` ignores one at the root.

    Args:
        files: each exported clip's `path` in `manifest`, its `file`, which is `<split>/<name>`, and whether its
            attributes are `hidden`. Then so is all that names its recording or its place in the plan.
    """
    attributes = [name for name in manifest.column_names if name.startswith(ATTRIBUTE_PREFIX)]
    table = manifest.select([*_METADATA_COLUMNS, *attributes])
    # `datasets` opens the values of any column with such a name as audio.
    names = [f"{name}_" if name.endswith(("_file_name", "_file_names")) else name for name in table.column_names]
    hidden = pc.is_in(table["path"], pa.array(files["path"][files["hidden"]].tolist(), pa.string()))
    for number, name in enumerate(table.column_names):
        if name in _TELLING_COLUMNS or name in attributes:
            table = table.set_column(number, name, pc.if_else(hidden, pa.scalar(None, table[name].type), table[name]))
    row_of = {path: row for row, path in enumerate(manifest["path"].to_pylist())}
    for split, rows in files.groupby("split"):
        part = table.take([row_of[path] for path in rows["path"]]).rename_columns(names)
        file_names = pa.array([file.partition("/")[2] for file in rows["file"]], pa.string())
        pq.write_table(part.add_column(0, "file_name", file_names), folder / split / "metadata.parquet")
