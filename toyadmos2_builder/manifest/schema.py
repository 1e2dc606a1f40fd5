"""The manifest's columns. docs/manifest.md says what each means."""

from collections.abc import Iterable

import pyarrow as pa

FORMAT_VERSION = 1
#: The key, in the Parquet metadata, of our JSON object.
METADATA_KEY = b"toyadmos2"
ATTRIBUTE_PREFIX = "attr_"

_TEXT, _WHOLE, _REAL = pa.string(), pa.int64(), pa.float64()
#: Parquet calls a list's items "element", so with that name a manifest is written the same after it was read.
_TEXTS, _WHOLES = (pa.list_(pa.field("element", kind)) for kind in (_TEXT, _WHOLE))


def _required(name: str, kind: pa.DataType) -> pa.Field:
    return pa.field(name, kind, nullable=False)


FIELDS = (
    _required("path", _TEXT),
    _required("sample_rate", _WHOLE),
    _required("frames", _WHOLE),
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
    _required("recording", _TEXTS),
    _required("channel", _WHOLES),
    _required("recording_sha256", _TEXTS),
    _required("take", _TEXT),
    _required("start", _WHOLE),
    _required("source_frames", _WHOLE),
    _required("source_rate", _WHOLE),
    # Every noise_* column but noise_gain is null in a clean row.
    pa.field("noise_recording", _TEXTS),
    pa.field("noise_channel", _WHOLES),
    pa.field("noise_sha256", _TEXTS),
    pa.field("noise_kind", _TEXT),
    pa.field("noise_take", _TEXT),
    pa.field("noise_start", _WHOLE),
    pa.field("noise_frames", _WHOLE),
    pa.field("noise_rate", _WHOLE),
    # Null where no gain depends on it: a benchmark with clean clips only, at `level: corpus`.
    pa.field("level_rms", _REAL),
    pa.field("noise_rms", _REAL),
    # The RMS of the machine's part before any gain, at the source rate. `level: clip` divides by it.
    _required("signal_rms", _REAL),
    # The largest magnitude in the machine's part, likewise. Near 1 the recording was clipped.
    _required("signal_peak", _REAL),
    _required("signal_gain", _REAL),
    _required("noise_gain", _REAL),
    # Below 1 where the clip was scaled down to fit in 16 bits. Both gains include it.
    _required("peak_scale", _REAL),
)


def manifest_schema(attributes: Iterable[str] = ()) -> pa.Schema:
    """The schema with a text column `attr_<name>` for each of the catalog's further columns."""
    return pa.schema([*FIELDS, *(pa.field(ATTRIBUTE_PREFIX + name, _TEXT) for name in sorted(attributes))])


def attribute_names(columns: Iterable[str]) -> list[str]:
    """The attributes among column names, sorted and without their prefix."""
    return sorted(name.removeprefix(ATTRIBUTE_PREFIX) for name in columns if name.startswith(ATTRIBUTE_PREFIX))


def schema_faults(table: pa.Table) -> list[str]:
    """Say how a table departs from the schema: columns that are missing, unknown, of another type, or hold nulls."""
    names = table.column_names
    if len(set(names)) < len(names):
        return [f"column {name} is repeated" for name in sorted(set(names)) if names.count(name) > 1]
    expected = manifest_schema(attribute_names(names))
    faults = [f"column {name} is unknown" for name in names if name not in expected.names]
    for field in expected:
        if field.name not in names:
            faults.append(f"column {field.name} is missing")
        elif (column := table[field.name]).type != field.type:
            faults.append(f"column {field.name} is {column.type}, not {field.type}")
        elif column.null_count and not field.nullable:
            faults.append(f"column {field.name} is empty in {column.null_count:,} rows")
    return faults
