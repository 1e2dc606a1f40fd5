"""Bring a manifest of an earlier format up to date, in memory. Its content id stays as it is."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.base.formats import Format

#: A manifest's rows and its metadata.
Stored = tuple[pa.Table, Mapping[str, Any]]


def _to_format_2(stored: Stored) -> Stored:
    """Clips had 16 bits, a machine and at most one noise, and neither offsets nor effects."""
    table, metadata = stored
    added = {"channels": pc.list_value_length(table["channel"]).cast(pa.int64()), "bits": pa.repeat(16, len(table))}
    for name, like in (("signal_offset", "channel"), ("noise_offset", "noise_channel")):
        ends = np.append(0, pc.list_value_length(table[like]).fill_null(0).to_numpy().cumsum())
        added[name] = pa.ListArray.from_arrays(ends, np.zeros(ends[-1]), mask=table[like].is_null().combine_chunks())
    added |= dict.fromkeys(("signal_effects", "noise_effects", "microphone_effects"), pa.nulls(len(table), pa.string()))
    for name, column in added.items():
        table = table.append_column(name, column)
    if "workbook" not in metadata["spec"]:
        return table, {**metadata, "origin": "spec"}
    # The spec of a workbook's benchmark also counted the clips, which the rows tell.
    settings = {key: value for key, value in metadata["spec"].items() if key != "machines"}
    return table, {**metadata, "origin": "workbook", "spec": settings}


MANIFEST_FORMAT: Format[Stored] = Format((_to_format_2,))
