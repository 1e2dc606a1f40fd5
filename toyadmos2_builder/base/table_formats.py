"""Unpack Parquet and xlsx, within the limits that hold for every table. A small file of either kind can be huge."""

import datetime
import io
import math
import posixpath
import re
import zipfile
import zlib
from functools import cache
from itertools import product
from string import ascii_uppercase
from typing import Any
from xml.etree import ElementTree

from toyadmos2_builder.base.errors import TableError

#: Of a file, and of its content once unpacked.
MAX_BYTES = 250_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 30_000_000

#: A cell that holds something: its column, its row, its other attributes and its content.
_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"([^<>/]*)>(?!\s*</)(.*?)</(?:\w+:)?c>', re.DOTALL)
_UNSTORED = re.compile(rb"\s*<f[^<>]*(?:/>|>([^<]*)</f>)\s*(?:<v ?/>|<v></v>)?\s*")


class UnstoredFormula(str):
    """A formula, such as `=A1*2`, that a program wrote and no spreadsheet has worked out."""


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
    return f"{_column_letters()[column - 1]}{row}"


@cache
def _column_letters() -> list[str]:
    return ["".join(letters) for length in (1, 2, 3) for letters in product(ascii_uppercase, repeat=length)]


def parquet_columns(content: bytes, name: str) -> tuple[list[str], list[list[str]]]:
    """The names and text of a Parquet file's columns, but for those of lists and records."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        metadata = pq.read_metadata(pa.BufferReader(content))
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        chunks = [group.column(n) for group in groups for n in range(group.num_columns)]
        rows, width = metadata.num_rows, metadata.num_columns
        size = sum(chunk.total_uncompressed_size for chunk in chunks)
        check_table_size(name, size=size, rows=rows, columns=width, cells=rows * width)
        # Read as a dictionary, text that is repeated is held once.
        coded = {chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page}
        file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=coded)
        names = [f.name for f in file.schema_arrow if not pa.types.is_nested(f.type) and not f.name.startswith("__")]
        columns = [[text for part in it.chunks for text in _array_text(part)] for it in file.read(names).columns]
    except (pa.ArrowException, OSError, ValueError) as error:
        raise TableError(f"{name}: this Parquet file is damaged or cut short ({error}). Save it again.") from None
    check_table_size(name, size=sum(sum(map(len, column)) for column in columns))
    return names, columns


def _array_text(array: Any) -> list[str]:
    if not hasattr(array, "dictionary"):
        return [cell_text(value) for value in array.to_pylist()]
    texts = _array_text(array.dictionary)
    return ["" if index is None else texts[index] for index in array.indices.to_pylist()]


def read_sheets(content: bytes, name: str, *, fill_merged: bool) -> dict[str, list[list[Any]]]:
    """Each worksheet of an xlsx file as rows of one length, from cell A1. An empty cell is None.

    A formula gives its stored value, or an `UnstoredFormula` if it has none.

    Args:
        fill_merged: whether a cell that is merged downwards holds for each of its rows.
    """
    import python_calamine as calamine

    try:
        unstored = _survey(content, name)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {}
        for title in (it.name for it in book.sheets_metadata if it.typ == calamine.SheetTypeEnum.WorkSheet):
            sheet = book.get_sheet_by_name(title, load_merged_cells=True)
            cells = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
            rows = [[it.value if isinstance(it, calamine.CellError) else it for it in row] for row in cells]
            for (row, column), formula in unstored[title].items():
                rows += [[] for _ in range(len(rows), row + 1)]
                rows[row] += [None] * (column + 1 - len(rows[row]))
                rows[row][column] = formula
            width = max(map(len, rows), default=0)
            sheets[title] = rows = [row + [None] * (width - len(row)) for row in rows]
            for (first, column), (last, _) in sheet.merged_cell_ranges if fill_merged else ():
                for below in rows[first + 1 : last + 1] if column < width else ():
                    if any(value is not None for value in below):
                        below[column] = rows[first][column]
        return sheets
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError) as error:
        raise TableError(f"{name}: this is not a sound xlsx workbook ({error}). Save it again as .xlsx.") from None


def _survey(content: bytes, name: str) -> dict[str, dict[tuple[int, int], UnstoredFormula]]:
    """Check a workbook's limits, and give each sheet's formulas that have no value, by row and column from 0.

    calamine tells neither: it reads such a formula as an empty cell, and fills a sheet out to its farthest cell.
    """
    numbers = {letters.encode(): number for number, letters in enumerate(_column_letters())}
    unstored: dict[str, dict[tuple[int, int], UnstoredFormula]] = {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_table_size(name, size=sum(member.file_size for member in archive.infolist()))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        parts = {
            link.attrib["Id"]: posixpath.normpath(posixpath.join("/xl", link.attrib["Target"]))[1:] for link in links
        }
        cells = 0
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet"):
            part = parts[next((value for key, value in sheet.items() if key.endswith("}id")), "")]
            found, height, width = unstored.setdefault(sheet.attrib["name"], {}), 0, 0
            for letters, row, attributes, inside in (cell.groups() for cell in _CELL.finditer(archive.read(part))):
                height, width = max(height, int(row)), max(width, numbers[letters] + 1)
                # A formula whose value is empty text has the type `str`.
                if (formula := _UNSTORED.fullmatch(inside)) and b't="str"' not in attributes:
                    found[int(row) - 1, numbers[letters]] = UnstoredFormula(f"={(formula[1] or b'').decode()}")
            check_table_size(name, columns=width, cells=(cells := cells + height * width))
    return unstored
