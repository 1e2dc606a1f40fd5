"""A manifest's columns as integer codes, so that checks group and compare rows in NumPy."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.base.errors import counted
from toyadmos2_builder.checks.findings import Finding, found
from toyadmos2_builder.task.columns import ATTRIBUTE_PREFIX, TREE_PATH
from toyadmos2_builder.task.evidence import SERIES_COLUMN, units_of
from toyadmos2_builder.task.snr import Snr
from toyadmos2_builder.task.words import SIDE, Split

SHOWN_ROWS = 5
#: Where a manifest keeps the catalog's columns that are not attributes.
_CATALOG_COLUMNS = {"path": "recording", **{name: name for name in ("machine", "label", "damage", "take", "channel")}}


class Rows:
    """A table under the manifest's schema. A column is coded on first use, and null is a value like any other."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table
        self._coded: dict[str, tuple[np.ndarray, pa.Array]] = {}
        self._lists: dict[str, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.table)

    @property
    def is_imported(self) -> bool:
        """Whether they are a published tree's. Then a null attribute is one that is not told."""
        return TREE_PATH in self.table.column_names

    def codes(self, name: str) -> np.ndarray:
        """For each row, the position of its value in `values(name)`. For a list column, see `items`."""
        return self._code(name)[0]

    def values(self, name: str) -> pa.Array:
        """The distinct values of a column, or the distinct items of a list column."""
        return self._code(name)[1]

    def items(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The row and the code of each value: one per row, or one per item in a list column."""
        listed = pa.types.is_list(self.table[name].type)
        return np.repeat(np.arange(len(self)), self.lengths(name) if listed else 1), self.codes(name)

    def lengths(self, name: str) -> np.ndarray:
        """The length of each row's list; 0 for null."""
        return pc.list_value_length(self.table[name]).fill_null(0).to_numpy()

    def key(self, *names: str) -> np.ndarray:
        """A code per row that is equal where all these columns are. Lists are compared whole."""
        return combine(*(self._whole_codes(name) for name in names))

    @cached_property
    def units(self) -> np.ndarray:
        """A code for each row's unit of evidence."""
        rows = self.table.select([name for name in ("take", SERIES_COLUMN) if name in self.table.column_names])
        return combine(self.codes("machine"), pd.factorize(units_of(rows.to_pandas()))[0])

    def count_units(self, part: np.ndarray) -> int:
        return len(np.unique(self.units[part]))

    def numbers(self, name: str) -> np.ndarray:
        """A numeric column, with NaN for null."""
        return self.table[name].to_numpy()

    def present(self, name: str) -> np.ndarray:
        return self.table[name].is_valid().to_numpy()

    def has(self, name: str, *wanted: Any) -> np.ndarray:
        """Mark the rows whose value is one of `wanted`."""
        return self.marked(name, lambda values: pc.is_in(values, pa.array(wanted, values.type)))

    def on_side(self, side: str) -> np.ndarray:
        return self.has("split", *(split for split in Split if SIDE[split] == side))

    def at_snr(self, snr: Snr) -> np.ndarray:
        return np.array([Snr.of(value) == snr for value in self.values("snr_db").to_pylist()])[self.codes("snr_db")]

    def marked(self, name: str, test: Callable[[pa.Array], pa.Array]) -> np.ndarray:
        """Mark the rows with a value, or any list item, that passes a test. Each distinct value is tested once."""
        rows, codes = self.items(name)
        passing = test(self.values(name)).fill_null(False).to_numpy(zero_copy_only=False)
        return self.mask(rows[passing[codes]])

    def tested(self, name: str, part: np.ndarray, test: Callable[[Any], bool]) -> np.ndarray:
        """Test the value of each row of `part` in Python, once for each distinct value."""
        _, first, inverse = np.unique(self._whole_codes(name)[part], return_index=True, return_inverse=True)
        return np.array([test(value) for value in self.table[name].take(part[first]).to_pylist()], bool)[inverse]

    def mask(self, rows: np.ndarray) -> np.ndarray:
        marks = np.zeros(len(self), bool)
        marks[rows] = True
        return marks

    def at(self, name: str, row: int) -> Any:
        return self.table[name][int(row)].as_py()

    def column_of(self, catalog_column: str) -> str | None:
        """The manifest's column for one that a spec names, if it has one."""
        name = _CATALOG_COLUMNS.get(catalog_column, ATTRIBUTE_PREFIX + catalog_column)
        return name if name in self.table.column_names else None

    def finding(
        self, code: str, marks: np.ndarray, problem: str, detail: Callable[[int], str] | None = None
    ) -> Iterator[Finding]:
        """Yield a finding if any row is marked. Its examples are the first rows' paths, each with its `detail`."""
        rows = np.flatnonzero(marks)
        if len(rows):
            shown = [self.at("path", row) + (f": {detail(row)}" if detail else "") for row in rows[:SHOWN_ROWS]]
            yield found(code, f"{problem} ({counted(len(rows), 'row')}).", shown, len(rows))

    def _code(self, name: str) -> tuple[np.ndarray, pa.Array]:
        if name not in self._coded:
            column = self.table[name]
            if pa.types.is_list(column.type):
                column = pc.list_flatten(column)
            # Arrow tells -0.0 from 0.0.
            self._coded[name] = encode(pc.add(column, 0.0) if pa.types.is_floating(column.type) else column)
        return self._coded[name]

    def _whole_codes(self, name: str) -> np.ndarray:
        if not pa.types.is_list(self.table[name].type):
            return self.codes(name)
        if name not in self._lists:
            self._lists[name] = _list_codes(self.codes(name), self.lengths(name))
        return self._lists[name]


def _list_codes(items: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """A code for each whole list, from its items' codes."""
    starts = np.cumsum(lengths) - lengths
    if lengths.max(initial=0) <= 1:
        return np.append(items + 1, 0)[np.where(lengths > 0, starts, -1)]
    lists = pa.ListArray.from_arrays(np.append(starts, len(items)), pa.array(items).cast(pa.string()))
    return encode(pa.chunked_array([pc.binary_join(lists, ",")]))[0]


def encode(column: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Each value's position among the distinct values, and those values."""
    chunks = pc.dictionary_encode(column, null_encoding="encode").chunks
    if not chunks:
        return np.zeros(0, np.int32), pa.array([], column.type)
    return np.concatenate([chunk.indices.to_numpy() for chunk in chunks]), chunks[-1].dictionary


def combine(*codes: np.ndarray) -> np.ndarray:
    """One code for each combination of codes. It stays within a few times their length, so it can index an array."""
    key = np.zeros(len(codes[0]), np.int64)
    for part in codes:
        key = key * (int(part.max(initial=0)) + 1) + part
        if key.max(initial=0) > 2 * len(key):
            key = encode(pa.chunked_array([key]))[0].astype(np.int64)
    return key


def first_with_key(key: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
    """For each position, the first position with the same key among those marked; -1 if there is none."""
    positions = np.arange(len(key)) if among is None else np.flatnonzero(among)
    first = np.full(key.max(initial=0) + 1, len(key))
    np.minimum.at(first, key[positions], positions)
    first[first == len(key)] = -1
    return first[key]


def groups(key: np.ndarray, rows: np.ndarray) -> Sequence[np.ndarray]:
    """Part `rows` by their keys, the lowest first. Each part keeps its order."""
    ordered = rows[np.argsort(key[rows], kind="stable")]
    return np.split(ordered, np.flatnonzero(np.diff(key[ordered])) + 1) if len(rows) else []
