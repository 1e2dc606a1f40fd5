"""The manifest's columns. docs/manifest.md says what each means."""

from collections.abc import Collection, Iterable

import pyarrow as pa

from toyadmos2_builder.benchmark.manifest.parts import parts_in
from toyadmos2_builder.task.columns import ATTRIBUTE_PREFIX, TREE_PATH

#: The key, in the Parquet metadata, of our JSON object.
METADATA_KEY = b"toyadmos2"
#: Before the name of what was measured of a clip's machine part, for the audit.
CUE_PREFIX = "cue_"
#: Only an imported manifest has it: a training clip whose audio a test clip holds.
COPY_OF = "copy_of"
#: And whether another test clip is surely like it, and whether one may be.
LIKENESS_COLUMNS = (f"{CUE_PREFIX}like_surely", f"{CUE_PREFIX}like_maybe")

_TEXT, _WHOLE, _REAL = pa.string(), pa.int64(), pa.float64()
#: Parquet calls a list's items "element", so with that name a manifest is written the same after it was read.
_TEXTS, _WHOLES, _REALS = (pa.list_(pa.field("element", kind)) for kind in (_TEXT, _WHOLE, _REAL))


def _required(name: str, kind: pa.DataType) -> pa.Field:
    return pa.field(name, kind, nullable=False)


_FIELDS = (
    _required("path", _TEXT),
    _required("sample_rate", _WHOLE),
    _required("frames", _WHOLE),
    _required("channels", _WHOLE),
    _required("bits", _WHOLE),
    _required("rms", _REAL),
    _required("sha256", _TEXT),
    _required("clip_id", _TEXT),
    _required("machine", _TEXT),
    _required("section", _TEXT),
    _required("domain", _TEXT),
    _required("role", _TEXT),
    _required("split", _TEXT),
    _required("label", _TEXT),
    pa.field("damage", _TEXT),
    pa.field("snr_db", _REAL),
    _required("snr_offset_db", _REAL),
    pa.field("measured_snr_db", _REAL),
    # Null where no gain depends on it: a benchmark with clean clips only, at `level: corpus`.
    pa.field("level_rms", _REAL),
    # The largest magnitude in the machine's part, before its gain. Near 1 the recording was clipped.
    pa.field("signal_peak", _REAL),
    pa.field("noise_kind", _TEXT),
    pa.field("microphone_effects", _TEXT),
    # Below 1 where the clip was scaled down to fit in its bits. Every gain includes it.
    _required("peak_scale", _REAL),
)
_PART_TYPES = (_TEXTS, _WHOLES, _TEXT, _WHOLE, _WHOLE, _WHOLE, _TEXTS, _REALS, _TEXT, _REAL, _REAL)


def manifest_schema(columns: Collection[str] = ()) -> pa.Schema:
    """The schema, with those further noises, cues, attributes and import's columns that are among some columns."""
    parts = (
        pa.field(name, kind, nullable=name != part.gain)
        for part in parts_in(columns)
        for name, kind in zip(part, _PART_TYPES, strict=True)
    )
    prefixed = (
        pa.field(name, kind)
        for prefix, kind in ((CUE_PREFIX, _REAL), (ATTRIBUTE_PREFIX, _TEXT))
        for name in sorted(columns)
        if name.startswith(prefix)
    )
    imported = (_required(TREE_PATH, _TEXT), pa.field(COPY_OF, _TEXT)) if TREE_PATH in columns else ()
    return pa.schema([*_FIELDS, *parts, *imported, *prefixed])


def attribute_names(columns: Iterable[str]) -> list[str]:
    """The attributes among column names, sorted and without their prefix."""
    return sorted(name.removeprefix(ATTRIBUTE_PREFIX) for name in columns if name.startswith(ATTRIBUTE_PREFIX))


def schema_faults(table: pa.Table) -> list[str]:
    """Say how a table departs from the schema: columns that are missing, unknown, of another type, or hold nulls."""
    names = table.column_names
    if len(set(names)) < len(names):
        return [f"column {name} is repeated" for name in sorted(set(names)) if names.count(name) > 1]
    expected = manifest_schema(names)
    faults = [f"column {name} is unknown" for name in names if name not in expected.names]
    for field in expected:
        if field.name not in names:
            faults.append(f"column {field.name} is missing")
        elif (column := table[field.name]).type != field.type:
            faults.append(f"column {field.name} is {column.type}, not {field.type}")
        elif column.null_count and not field.nullable:
            faults.append(f"column {field.name} is empty in {column.null_count:,} rows")
    return faults
