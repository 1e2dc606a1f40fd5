"""Add to planned rows the columns that were measured while their WAVs were made."""

from itertools import chain

import pyarrow as pa

from toyadmos2_builder.audio.cues import CUE_NAMES
from toyadmos2_builder.benchmark.manifest.parts import parts_in
from toyadmos2_builder.benchmark.manifest.schema import CUE_PREFIX, manifest_schema
from toyadmos2_builder.render.jobs import BLOCK_ROWS
from toyadmos2_builder.render.mixer import ABSENT, Measured
from toyadmos2_builder.render.store import Store


def with_measurements(rows: pa.Table, keys: pa.Array, store: Store) -> pa.Table:
    cues = [CUE_PREFIX + name for name in CUE_NAMES]
    parts, fields = parts_in(rows.column_names), manifest_schema({*rows.column_names, *cues})
    names = [
        *Measured._fields[:-2],
        *cues,
        *(name for part in parts for name in (part.sha256, part.offset, part.rms, part.gain)),
    ]
    schema = pa.schema([fields.field(name) for name in names])

    def values(key: str) -> list[object]:
        *shared, own, heard = store.journal.measured(key)
        return [*shared, *heard, *chain(*own, *[ABSENT] * (len(parts) - len(own)))]

    blocks = []
    for start in range(0, len(keys), BLOCK_ROWS):
        columns = zip(*map(values, keys.slice(start, BLOCK_ROWS).to_pylist()), strict=True)
        blocks.append(pa.record_batch([list(column) for column in columns], schema=schema))
    measured = pa.Table.from_batches(blocks)
    return pa.table({name: table[name] for table in (rows, measured) for name in table.column_names})
