"""Unpack Parquet and xlsx, within the limits that hold for every table. A small file of either kind can be huge."""

import datetime
import io
import math
import re
import warnings
import zipfile
from dataclasses import dataclass
from typing import Any

from toyadmos2_builder.base.errors import TableError

#: Of a file, and of its content once unpacked.
MAX_BYTES = 250_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 30_000_000

#: What a skipped row counts for: enough that about one sheet's worth of them is allowed.
_EMPTY_ROW_CELLS = 25
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
#: A formula cell with no value. One whose value is empty text has the type `str`.
_UNSTORED = re.compile(
    rb'<c r="([A-Z]{1,3})(\d{1,7})"(?![^<>]*t="str")[^<>]*>\s*<f[^<>]*(?:/>|>([^<]*)</f>)\s*(?:<v ?/>|<v></v>)?\s*</c>'
)


class UnstoredFormula(str):
    """A formula, such as `=A1*2`, that a program wrote and no spreadsheet has worked out."""


@dataclass(frozen=True)
class Sheet:
    """A worksheet's rows, from its first, without the empty cells at their ends."""

    name: str
    rows: list[list[Any]]
    #: The first column, first row and last row of each merged range, counted from 1.
    merged: list[tuple[int, int, int]]

    def with_merged_cells_filled(self, file: str) -> list[list[Any]]:
        """The rows as they look: a cell that is merged downwards holds for each of its rows."""
        check_table_size(
            file, cells=sum(column * (min(last, len(self.rows)) - first) for column, first, last in self.merged)
        )
        rows = [list(row) for row in self.rows]
        for column, first, last in self.merged:
            if 0 < first <= len(rows) and column <= len(rows[first - 1]):
                for row in filter(None, rows[first:last]):
                    _put(row, column, rows[first - 1][column - 1])
        return rows


def check_table_size(place: str, *, size: int = 0, rows: int = 0, columns: int = 0, cells: int = 0) -> None:
    """Raise `TableError` if a figure is past its limit."""
    for figure, limit, unit in (
        (size, MAX_BYTES, "bytes, packed or unpacked"),
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (cells, MAX_CELLS, "cells"),
    ):
        if figure > limit:
            raise TableError(
                f"{place}: the table is past the limit of {limit:,} {unit}. Remove the rows and columns that you do "
                "not need, empty ones too."
            )


def cell_text(value: Any) -> str:
    """A cell as a spreadsheet shows it: 3.0 is `3`, and a date has no midnight."""
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(value).removesuffix(".0")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return value.decode().strip()
    return "" if value is None else str(value).strip()


def cell_name(row: int, column: int) -> str:
    """Such as `B7`, from numbers that count from 1."""
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(column)}{row}"


def parquet_columns(content: bytes, name: str) -> tuple[list[str], list[list[str]]]:
    """The names and text of a Parquet file's columns, but for those of lists and records."""
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    try:
        metadata = pq.read_metadata(pa.BufferReader(content))
        check_table_size(name, rows=metadata.num_rows, columns=metadata.num_columns)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        chunks = [group.column(n) for group in groups for n in range(group.num_columns)]
        size = sum(chunk.total_uncompressed_size for chunk in chunks)
        check_table_size(name, size=size, cells=metadata.num_rows * metadata.num_columns)
        # Read as a dictionary, text that is repeated can be measured before it is expanded.
        delta = {chunk.path_in_schema for chunk in chunks if any("DELTA" in kind for kind in chunk.encodings)}
        coded = {chunk.path_in_schema for chunk in chunks} - delta
        file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=coded)
        names = [f.name for f in file.schema_arrow if not pa.types.is_nested(f.type) and not f.name.startswith("__")]
        batches, size = [], 0
        for batch in file.iter_batches(1024 if delta else MAX_ROWS, columns=names, use_threads=False):
            for array in batch.columns:
                if pa.types.is_dictionary(array.type) and array.type.value_type in (pa.string(), pa.binary()):
                    size += pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
                else:
                    size += array.nbytes
                check_table_size(name, size=size)
            batches.append(batch)
        return names, [[text for batch in batches for text in _array_text(batch[n])] for n in range(len(names))]
    except (pa.ArrowException, OSError, ValueError) as error:
        raise TableError(f"{name}: this Parquet file is damaged or cut short ({error}). Save it again.") from None


def _array_text(array: Any) -> list[str]:
    if not hasattr(array, "dictionary"):
        return [cell_text(value) for value in array.to_pylist()]
    texts = _array_text(array.dictionary)
    return ["" if index is None else texts[index] for index in array.indices.to_pylist()]


def read_sheets(content: bytes, name: str) -> list[Sheet]:
    """The worksheets of an xlsx file, with the stored values of formulas."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings():
            # openpyxl warns of each style and extension that it cannot keep, which matters only for writing.
            warnings.simplefilter("ignore")
            check_table_size(name, size=sum(member.file_size for member in archive.infolist()))
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
            sheets, cells, size = [], 0, 0
            for sheet in book.worksheets:
                # The stated dimensions are often wrong, and would cut rows off or add a million empty ones.
                sheet.reset_dimensions()
                rows: list[list[Any]] = []
                for values in sheet.iter_rows(values_only=True):
                    cells += len(values) or _EMPTY_ROW_CELLS
                    rows.append(_trimmed(values) if values else [])
                    if values or cells > MAX_CELLS:
                        size += sum(len(value) for value in filter(None, values) if isinstance(value, str))
                        check_table_size(name, size=size, columns=len(rows[-1]), cells=cells)
                sheets.append(_sheet(sheet.title, rows, archive.read(sheet._worksheet_path), name))
            return sheets
    except TableError:
        raise
    except Exception as error:  # openpyxl raises whatever its parsers meet.
        raise TableError(f"{name}: this is not a sound xlsx workbook ({error}). Save it again as .xlsx.") from None


def _trimmed(values: Any) -> list[Any]:
    if values[-1] is not None:
        return list(values)
    filled = len(values) - values.count(None)
    row = []
    for value in values:
        if not filled:
            break
        row.append(value)
        filled -= value is not None
    return row


def _sheet(title: str, rows: list[list[Any]], xml: bytes, name: str) -> Sheet:
    """Add what openpyxl's streaming reader does not tell: formulas without a value, and merged cells."""
    from openpyxl.utils import column_index_from_string as column_number

    for letters, row, formula in _UNSTORED.findall(xml) if b"<f" in xml else ():
        check_table_size(name, columns=column_number(letters.decode()))
        _put(rows[int(row) - 1], column_number(letters.decode()), UnstoredFormula(f"={formula.decode()}"))
    while rows and not rows[-1]:
        rows.pop()
    ranges = _MERGED.findall(xml) if b"mergeCell" in xml else ()
    return Sheet(title, rows, [(column_number(c.decode()), int(first), int(last)) for c, first, last in ranges])


def _put(row: list[Any], column: int, value: Any) -> None:
    row += [None] * (column - len(row))
    row[column - 1] = value
