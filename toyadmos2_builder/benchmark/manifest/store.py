"""Read and write manifests."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from toyadmos2_builder.base.errors import ManifestError
from toyadmos2_builder.base.files import StrPath, atomic_write
from toyadmos2_builder.base.formats import Format
from toyadmos2_builder.benchmark.layout import MANIFEST, manifest_file, unsafe_paths
from toyadmos2_builder.benchmark.manifest import identity
from toyadmos2_builder.benchmark.manifest.migrations import MANIFEST_FORMAT
from toyadmos2_builder.benchmark.manifest.schema import METADATA_KEY, manifest_schema, schema_faults
from toyadmos2_builder.spec.load import load_spec
from toyadmos2_builder.spec.model import Spec
from toyadmos2_builder.spec.rules import MAX_ROWS
from toyadmos2_builder.task.cells import CELL_COLUMNS, Cell, cells_of

#: What chose a benchmark's clips. Only a spec states domains; the others have its settings alone.
ORIGINS = ("spec", "workbook", "import")
_METADATA_TYPES = {"spec": dict, "libraries": dict, "levels": dict, "content_id": str, "checksum": str}


@dataclass(frozen=True)
class Manifest:
    """A row per WAV, and the metadata stored beside the rows.

    The metadata has `format_version`, `origin`, `spec`, `libraries`, `levels` (per machine: `rms` and `origin`),
    `content_id` and `checksum`. A release without some split also has `withheld`, the list of those splits.
    An import, or a build from a tree, has `units_untold`: the sides of the split whose takes are not known.
    """

    table: pa.Table
    metadata: Mapping[str, Any]

    @classmethod
    def seal(cls, table: pa.Table, metadata: Mapping[str, Any]) -> "Manifest":
        """Sort the rows by path, put them under the schema, and work out the content id and the checksum."""
        schema = manifest_schema(table.column_names)
        for field in (field for field in schema if field.nullable and field.name not in table.column_names):
            table = table.append_column(field, pa.nulls(len(table), field.type))
        table = identity.in_path_order(table.select(schema.names).cast(schema))
        sealed = {**metadata, "format_version": MANIFEST_FORMAT.version, "content_id": identity.content_id(table)}
        sealed = json.loads(json.dumps(sealed))
        return cls(table, {**sealed, "checksum": identity.checksum(table, sealed)})

    @property
    def content_id(self) -> str:
        return self.metadata["content_id"]

    @property
    def origin(self) -> str:
        return self.metadata["origin"]

    @property
    def withheld(self) -> tuple[str, ...]:
        return tuple(self.metadata.get("withheld", ()))

    @property
    def is_imported(self) -> bool:
        return self.metadata.get("origin") == "import"

    @property
    def is_simulated(self) -> bool:
        """Whether some of its recordings were written by `simulate`."""
        return bool(self.metadata.get("simulated"))

    def rows_at(self, paths: Iterable[str]) -> pa.Table:
        return self.table.filter(pc.is_in(self.table["path"], pa.array(list(paths), pa.string())))

    def tells_units(self, side: str) -> bool:
        """Whether the takes or series on one side of the split are known. A published tree seldom tells them."""
        untold = self.metadata.get("units_untold", ())
        return not (isinstance(untold, list) and side in untold)

    @property
    def copies(self) -> list[list[str]]:
        """The recordings of each take that was joined from copies."""
        return [take["recordings"] for take in self.metadata.get("copies", ())]

    @cached_property
    def spec(self) -> Spec:
        """The spec that the benchmark was built from. Raises `SpecError` if the stored one is not valid."""
        return load_spec(self.metadata["spec"], origin="the manifest's spec")

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The rows as a DataFrame. It is shared, so copy it before you change it."""
        return self.table.to_pandas()

    def write(self, path: Path) -> None:
        """Write the file, whole or not at all. The same manifest and pyarrow release give the same bytes."""
        table = self.table.replace_schema_metadata({METADATA_KEY: json.dumps(self.metadata)})
        with atomic_write(path) as temporary:
            pq.write_table(table, temporary, compression="zstd", row_group_size=65536)


def table_cells(table: pa.Table, spec: Spec | None) -> list[Cell]:
    """The cells of a manifest's rows."""
    return cells_of(table.select(CELL_COLUMNS).to_pandas(), spec.stated if spec else {})


def read_unchecked(path: StrPath) -> Manifest:
    """Read a manifest file, or a benchmark folder's, in the newest format, whatever its columns and hashes.

    Raises:
        FormatVersionError: it is of an unknown format version.
        ManifestError: it is missing, is not Parquet, lacks our metadata, or has too many rows.
    """
    file = manifest_file(path)
    if not file.is_file():
        raise ManifestError(
            f"{file} does not exist. Give a benchmark folder or its manifest.parquet; "
            "if a build was stopped, run it again to finish it."
        )
    try:
        with pq.ParquetFile(file) as parquet:
            metadata = stored_metadata(file, parquet.schema_arrow, "manifest", MANIFEST_FORMAT, _METADATA_TYPES)
            if parquet.metadata.num_rows > MAX_ROWS:
                raise ManifestError(
                    f"{file} has {parquet.metadata.num_rows:,} rows; the limit is {MAX_ROWS:,}. "
                    "Build it as several benchmarks."
                )
            table = parquet.read().replace_schema_metadata(None)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise ManifestError(f"{file} cannot be read as Parquet ({error}). Fetch or build it again.") from None
    if not _lists_copies(metadata.get("copies", [])):
        raise ManifestError(
            f"{file} has copies in its metadata that are no lists of recordings. Fetch or build it again."
        )
    return (
        Manifest(table, metadata)
        if metadata["format_version"] == MANIFEST_FORMAT.version
        else _migrated(file, table, metadata)
    )


def _lists_copies(takes: object) -> bool:
    lists = (
        [it.get("recordings") if isinstance(it, dict) else None for it in takes] if isinstance(takes, list) else [None]
    )
    return all(isinstance(paths, list) and all(isinstance(path, str) for path in paths) for paths in lists)


def _migrated(file: Path, table: pa.Table, metadata: Mapping[str, Any]) -> Manifest:
    """The checksum is verified as stored. If it does not match, it is left to fail on the new rows too."""
    try:
        rows, new = MANIFEST_FORMAT.upgraded((table, metadata), metadata["format_version"], file)
    except (pa.ArrowException, KeyError) as error:
        raise ManifestError(f"{file} lacks the columns of its format ({error}). Fetch or build it again.") from None
    new = {**new, "format_version": MANIFEST_FORMAT.version}
    if not schema_faults(rows) and identity.checksum(table, metadata) == metadata["checksum"]:
        new["checksum"] = identity.checksum(rows, new)
    return Manifest(rows, new)


def read_manifest(path: StrPath) -> Manifest:
    """Read a manifest file, or a benchmark folder's, that is as it was written.

    Raises:
        ManifestError: as `read_unchecked`; or it breaks the schema, fails its checksum, or has a path that leaves
            the folder.
    """
    manifest = read_unchecked(path)
    faults = schema_faults(manifest.table)
    if not faults and identity.checksum(manifest.table, manifest.metadata) != manifest.metadata["checksum"]:
        faults = ["its checksum does not match, so it was changed after it was written"]
    if not faults:
        outside = manifest.table["path"].filter(unsafe_paths(manifest.table["path"]))
        faults = [f"path {path!r} is not a WAV inside audio/" for path in outside[:5].to_pylist()]
    if faults:
        raise ManifestError(
            f"{manifest_file(path)} cannot be used:",
            faults,
            "Build it again from its spec; `toyadmos2 validate` lists every fault.",
            shown=10,
        )
    return manifest


def stored_metadata(
    file: Path, schema: pa.Schema, kind: str, format_: Format, types: Mapping[str, type]
) -> dict[str, Any]:
    """Take our JSON object from a Parquet file's metadata, and check its format version and that it has `types`."""
    foreign = ManifestError(
        f"{file} lacks the metadata of a {kind}: it is another table, or was saved again by a program that drops "
        "metadata. Use the file that toyadmos2 wrote."
    )
    try:
        metadata = json.loads((schema.metadata or {})[METADATA_KEY])
        version = metadata["format_version"]
    except (KeyError, TypeError, ValueError, RecursionError):
        raise foreign from None
    format_.check(version, file)
    if not all(isinstance(metadata.get(key), expected) for key, expected in types.items()):
        raise foreign
    return metadata


def stated_checksum(folder: Path) -> str | None:
    """The checksum in a folder's manifest, without reading its rows. None if it cannot be told."""
    with suppress(pa.ArrowException, OSError, ManifestError):
        return stored_metadata(folder, pq.read_schema(folder / MANIFEST), "manifest", MANIFEST_FORMAT, _METADATA_TYPES)[
            "checksum"
        ]
    return None
