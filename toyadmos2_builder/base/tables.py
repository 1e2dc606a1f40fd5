"""Tables as people save them (CSV, TSV, Parquet, xlsx), read as text; and CSV that is safe to open in a spreadsheet."""

import csv
import io
import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

from toyadmos2_builder.base import table_formats
from toyadmos2_builder.base.errors import TableError, did_you_mean, listing
from toyadmos2_builder.base.files import StrPath, atomic_write
from toyadmos2_builder.base.numerals import Notation, NotationError, numeral
from toyadmos2_builder.base.table_formats import (
    UnstoredFormula,
    cell_name,
    cell_text,
    check_table_size,
)
from toyadmos2_builder.base.text import composed

#: A row's number in its file, and its cells.
_Row = tuple[int, list[str]]

#: In order of preference where several fit: commas may be decimal ones, but tabs and semicolons are rarely data.
_SEPARATORS = "\t;,|"
#: The header is looked for in this many rows that are not empty.
_HEAD_ROWS = 50
#: A line is held in memory several times over while it is split.
_LONGEST_LINE = 1_000_000
_FORMULA = re.compile(r"'*\s*[-=+@]|'*[\t\r]")
#: Most numbers that programs write. They need no look at their column, which saves time on a table of millions.
_UNMISTAKABLE = re.compile(r"-?(?:0\.\d+|\d+(?:\.\d{4,}|\.\d\d?)?)(?:e[-+]\d+)?", re.ASCII)


@dataclass(frozen=True)
class Table:
    """Columns of stripped text, in which "" is an empty cell."""

    columns: dict[str, list[str]]
    #: What comes before a row's number in a message, such as `f.csv, line`.
    place: str
    numbers: Sequence[int]
    #: Between the cells of a text file. Other formats have none.
    separator: str = ""

    def __len__(self) -> int:
        return len(self.numbers)

    def where(self, row: int) -> str:
        """The place of a row in its file, for the start of a message."""
        return f"{self.place} {self.numbers[row]}"

    def number(self, column: str, row: int) -> float:
        """A cell as a number, in its column's notation. `nan` and `inf` are numbers; an empty cell is not.

        Raises:
            NotationError: it has several readings.
            TableError: it has none.
        """
        text = self.columns[column][row]
        if _UNMISTAKABLE.fullmatch(text):
            return float(text)
        if (written := numeral(text)) is None:
            raise TableError(f"{self._cell(column, row)}; expected a number such as 0.25. Correct it.")
        if not written.group and not written.percent:
            return written.value("")
        if column not in self._notations:
            self._notations[column] = Notation.of(self.columns[column], self.separator)
        try:
            return self._notations[column].read(written)
        except NotationError as error:
            raise NotationError(f"{self._cell(column, row)}; {error}") from None

    @cached_property
    def _notations(self) -> dict[str, Notation]:
        return {}

    def _cell(self, column: str, row: int) -> str:
        text = self.columns[column][row]
        name = f"column {int(column) + 1}" if column.isdecimal() else column
        return f"{self.where(row)}: {name} is {repr(text[:80]) if text else 'empty'}"


def read_table(
    path: StrPath, required: Sequence[str] = (), *, header: bool = True, content: bytes | None = None
) -> Table:
    """Read a table, whatever its separator, line ends, empty rows, or title above the header.

    Args:
        path: a CSV, TSV, Parquet or xlsx file. Its first bytes tell which.
        required: lower-case names of the columns that it must have. They also find the header and the sheet.
        header: without one, columns are named "0", "1" and so on.
        content: the file's bytes, where `path` only names them.

    Raises:
        TableError: the file cannot be read, lacks a column, or is past a limit.
    """
    content = _read_bytes(path) if content is None else content
    if content.startswith(b"PAR1"):
        names, cells = table_formats.parquet_columns(content, str(path))
        names = _column_names(names, required, str(path)) if header else [str(n) for n in range(len(names))]
        columns = {name: column for name, column in zip(names, cells, strict=True) if name}
        return Table(columns, f"{path}, row", range(1, len(cells[0]) + 1 if cells else 1))
    if content.startswith(b"PK\x03\x04"):
        sheets = table_formats.read_sheets(content, str(path), fill_merged=True)
        title = _choose_sheet(sheets, required, str(path))
        rows = _sheet_text(sheets[title], f"{path}, sheet {title!r}")
        return _tabulate(rows, f"{path}, sheet {title!r}, row", required, header, ragged=True)
    separator = _check_text(content, required, str(path))
    table = _tabulate(_parse(content, separator, str(path)), f"{path}, line", required, header, ragged=False)
    return replace(table, separator=separator)


def sheet_rows(path: StrPath) -> dict[str, list[list[Any]]]:
    """The sheets of an xlsx workbook, as `read_sheets` gives them.

    Raises:
        TableError: the file is not a workbook, or is past a limit.
    """
    return table_formats.read_sheets(_read_bytes(path), str(path), fill_merged=False)


def write_csv(path: StrPath, header: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> None:
    """Write UTF-8 CSV, whole or not at all. None and NaN are empty cells.

    Text that a spreadsheet would run as a formula gains a leading apostrophe, which `read_table` takes off again.
    """

    def cell(value: object) -> object:
        if isinstance(value, str):
            return f"'{value}" if _FORMULA.match(value) and not numeral(value) else value
        return "" if isinstance(value, float) and math.isnan(value) else value

    with atomic_write(Path(path)) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        plain = csv.writer(file, lineterminator="\n")
        quoted = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        for row in chain([] if header is None else [header], rows):
            cells = [cell(value) for value in row]
            # Quotes keep a spreadsheet that splits at another separator from finding a formula inside the text.
            risky = any(isinstance(value, str) and re.search(r"[;\t\r|]", value) for value in cells)
            (quoted if risky else plain).writerow(cells)


def _read_bytes(path: StrPath) -> bytes:
    try:
        check_table_size(str(path), size=os.stat(path).st_size)
        with open(path, "rb") as file:
            content = file.read(table_formats.MAX_BYTES + 1) if not os.path.isfile(path) else file.read()
    except OSError as error:
        raise TableError(f"{path}: cannot read it ({error.strerror}). Check the path.") from None
    check_table_size(str(path), size=len(content))
    return content


def _check_text(content: bytes, required: Sequence[str], name: str) -> str:
    """Refuse what is not text or is past a limit, and give the separator."""
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise TableError(f"{name}: this is an old .xls workbook, or has a password. Save it as .xlsx or CSV UTF-8.")
    if b"\0" in content[:4096]:
        raise TableError(f"{name}: this is not UTF-8 text; it may be UTF-16. Save it as CSV UTF-8.")
    lines = max(content.count(b"\n"), content.count(b"\r"))
    check_table_size(name, rows=lines - 1)
    separator = _separator(content[: 2**16].decode("utf-8-sig", "replace"), required)
    width = max(line.count(separator.encode()) + 1 for line in content[: 2**16].splitlines() or [b""])
    check_table_size(name, cells=max(lines * width, content.count(separator.encode())))
    return separator


def _separator(start: str, required: Sequence[str]) -> str:
    """The one that brings out the required columns or, failing that, the one in a row below any title."""
    lines = [line for line in start.splitlines() if line.strip(f'{_SEPARATORS} "')][:_HEAD_ROWS] or [""]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    sniffed = ","
    with suppress(csv.Error):
        sniffed = sniffer.sniff(
            next((it for it in lines[::-1] if set(it) & set(_SEPARATORS)), "")[:1000], _SEPARATORS
        ).delimiter

    def fit(separator: str) -> int:
        return max(_found(line.replace('"', "").split(separator), required) for line in lines)

    return max([sniffed, *_SEPARATORS], key=fit)


def _parse(content: bytes, separator: str, name: str) -> Iterator[_Row]:
    """Yield the rows that are not empty."""
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")
    reader = csv.reader(_lines(text, name), delimiter=separator, skipinitialspace=True, strict=True)
    defused = b"'" in content
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if defused:
                cells = [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells]
            # Excel reads a first line such as `sep=;` as the separator's name.
            if any(cells) and not (line == 1 and re.fullmatch("sep=.?", "".join(cells))):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise TableError(f"{name}, line {line}: this is not valid CSV ({error}). Check the quotes there.") from None
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 20].decode(errors="replace")
        raise TableError(f"{name}: this is not UTF-8 text, at {near!r}. Save it as CSV UTF-8.") from None


def _lines(text: io.TextIOWrapper, name: str) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE + 1), ""), 1):
        if len(line) > _LONGEST_LINE:
            raise TableError(
                f"{name}, line {number}: it is longer than {_LONGEST_LINE:,} characters, the limit. "
                "Check that this is the right file, with a line for each row."
            )
        yield line


def _choose_sheet(sheets: Mapping[str, list[list[Any]]], required: Sequence[str], name: str) -> str:
    def fit(title: str) -> int:
        head = islice(filter(any, sheets[title]), _HEAD_ROWS)
        return max((_found(map(cell_text, row), required) for row in head), default=-1)

    if not sheets:
        raise TableError(f"{name}: the workbook has no sheet of cells. Save the table again.")
    if len(full := [title for title in sheets if required and fit(title) == len(required)]) > 1:
        raise TableError(f"{name}: sheets {listing(full)} each have the columns {listing(required)}. Make them one.")
    return max(sheets, key=fit)


def _sheet_text(rows: list[list[Any]], place: str) -> Iterator[_Row]:
    for number, row in enumerate(rows, 1):
        for column, value in enumerate(row, 1):
            if isinstance(value, UnstoredFormula):
                raise TableError(
                    f"{place}, cell {cell_name(number, column)}: the formula {value} has no "
                    "stored value. Open the workbook in a spreadsheet program and save it."
                )
        if any(cells := [cell_text(value) for value in row]):
            yield number, cells


def column_name(text: str) -> str:
    """Column names are lower case, with single spaces."""
    return " ".join(composed(text).lower().split())


def _found(cells: Iterable[str], required: Sequence[str]) -> int:
    return len({column_name(cell) for cell in cells}.intersection(required))


def _column_names(cells: Sequence[str], required: Sequence[str], place: str) -> list[str]:
    """Normalise a header. Unnamed columns, such as pandas's row numbers, get the name ""."""
    names = [re.sub(r"^unnamed: \d+$", "", column_name(cell)) for cell in cells]
    check_table_size(place, columns=len(names))
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise TableError(f"{place}: the column {repeated[0]!r} is repeated. Rename or remove one.")
    if missing := [name for name in required if name not in names]:
        found = [name[:60] for name in names if name]
        near = did_you_mean(missing[0], set(found) - set(required))
        raise TableError(
            f"{place}: the header lacks {listing(map(repr, missing))}; it has {listing(found)}. "
            f"{near}Give the table a header row with {listing(required)}."
        )
    return names


def _tabulate(rows: Iterator[_Row], place: str, required: Sequence[str], header: bool, *, ragged: bool) -> Table:
    """Gather rows under their header. Unless `ragged`, a cell past the header means that a row was split wrongly."""
    head = list(islice(rows, _HEAD_ROWS))
    if not head:
        raise TableError(f"{place} 1: the table is empty. Check that it is the right file.")
    names: list[str] = []
    if header:
        start = max(range(len(head)), key=lambda n: (_found(head[n][1], required), sum(map(bool, head[n][1])) > 1))
        names = _column_names(head[start][1], required, f"{place} {head[start][0]}")
        while not names[-1] and len(names) > 1:
            names.pop()
        title, head = head[start][1], head[start + 1 :]
    numbers: list[int] = []
    columns: list[list[str]] = [[] for _ in names]
    for number, cells in chain(head, rows):
        # Tables that were joined end to end repeat their header.
        if header and cells == title:
            continue
        if len(cells) != len(columns):
            width = max(n for n, cell in enumerate(cells, 1) if cell)
            check_table_size(f"{place} {number}", columns=width, cells=max(width, len(columns)) * len(numbers))
            if not header:
                columns += [[""] * len(numbers) for _ in range(len(columns), width)]
            elif width > len(columns) and not ragged:
                raise TableError(
                    f"{place} {number}: it has {width} cells, and the header {len(columns)}. Name every column, "
                    "and put quotes around values that hold the separator, such as decimal commas."
                )
            cells = (cells + [""] * len(columns))[: len(columns)]
        for column, cell in zip(columns, cells, strict=True):
            column.append(cell)
        numbers.append(number)
    names = names if header else [str(n) for n in range(len(columns))]
    return Table({name: column for name, column in zip(names, columns, strict=True) if name}, place, numbers)
