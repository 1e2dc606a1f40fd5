"""Read a workbook of the official mixer as a list of requests, in the order in which that mixer serves them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.base.table_formats import UnstoredFormula, cell_name, cell_text
from toyadmos2_builder.base.tables import sheet_rows
from toyadmos2_builder.plan.workbook.names import Pattern, parse_pattern

Value = TypeVar("Value")

_SETTINGS = "settings&notes"
#: Headers as they are compared, and as they are written.
_ROW_COLUMNS = {"no": "No.", "folder": "Folder", "fileid": "FileID"}
_REQUEST_COLUMN = re.compile(r"r(\d+)(pat|mics|nz|qty)")
_REQUESTS = range(10)


class SheetRow(NamedTuple):
    """A row of a sheet. `columns` gives each header's position."""

    sheet: str
    number: int
    columns: dict[str, int]
    cells: Sequence[Any]

    def text(self, header: str) -> str:
        return cell_text(self.cells[self.columns[header]]) if header in self.columns else ""

    def where(self, header: str) -> str:
        if header not in self.columns:
            return f"sheet {self.sheet!r}, row {self.number}"
        return f"sheet {self.sheet!r}, cell {cell_name(self.number, self.columns[header] + 1)}"


class Request(NamedTuple):
    """So many files of a row's series. With `reuse` (`R25`), from its start, whether they were used or not."""

    row: SheetRow
    number: int
    pattern: Pattern
    microphones: tuple[int, ...]
    #: Such as `N1`, or empty.
    noise: str
    quantity: int
    reuse: bool

    def where(self, part: str) -> str:
        """The sheet and cell of `pat`, `mics`, `nz` or `qty`."""
        return self.row.where(f"r{self.number}{part}")


@dataclass
class Recipe:
    """What a workbook asks for. `faults` name the cells that could not be read, and `warnings` what was passed over."""

    requests: list[Request] = field(default_factory=list)
    shuffle_normal: bool = False
    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_recipe(path: Path) -> Recipe:
    """Read every sheet. A fault in one cell does not stop the reading of the others.

    Raises:
        TableError: the file is not a workbook, or is too large.
    """
    recipe = Recipe()
    for sheet, cells in sheet_rows(path).items():
        if _key(sheet).replace("and", "&") == _SETTINGS:
            recipe.shuffle_normal = _shuffles(cells)
        elif not sheet.startswith("_"):
            rows = _numbered_rows(sheet, cells, recipe)
            for number in _REQUESTS:
                recipe.requests += filter(None, (_request(row, number, recipe.faults) for row in rows))
    return recipe


def _shuffles(cells: Sequence[Sequence[Any]]) -> bool:
    for index, row in enumerate(cells):
        if "shufflenormal" in (headers := [_key(cell) for cell in row]):
            column = headers.index("shufflenormal")
            below = (_key(later[column]) for later in cells[index + 1 :])
            return next(filter(None, below), "false") not in ("false", "0", "no")
    return False


def _numbered_rows(sheet: str, cells: Sequence[Sequence[Any]], recipe: Recipe) -> list[SheetRow]:
    """The rows below the header that have a `No.`. A sheet that cannot be read gives none, and says why."""
    top = next((number for number, row in enumerate(cells, 1) if any(map(_is_request_header, row))), None)
    if top is None:
        if any(cell_text(cell) for row in cells for cell in row):
            recipe.warnings.append(f"sheet {sheet!r} has no column such as r0_pat, so nothing is taken from it.")
        return []
    headers = [_key(cell) for cell in cells[top - 1]]
    if faults := list(_header_faults(headers)):
        recipe.faults += [f"sheet {sheet!r}, row {top}: {fault}" for fault in faults]
        return []
    columns = {key: column for column, key in enumerate(headers) if key in _ROW_COLUMNS or _is_request_header(key)}
    below = (SheetRow(sheet, number, columns, row) for number, row in enumerate(cells[top:], top + 1))
    rows = [row for row in below if row.text("no")]
    if unstored := [
        cell_name(row.number, column + 1)
        for row in rows
        for column in columns.values()
        if isinstance(row.cells[column], UnstoredFormula)
    ]:
        recipe.faults.append(
            f"sheet {sheet!r}: the formulas in {listing(unstored)} have no stored value. "
            "Open the workbook in Excel or LibreOffice and save it, so that they are worked out."
        )
        return []
    return rows


def _is_request_header(cell: Any) -> bool:
    return _REQUEST_COLUMN.fullmatch(_key(cell)) is not None


def _header_faults(headers: Sequence[str]) -> Iterator[str]:
    needed = dict(_ROW_COLUMNS)
    for number in sorted({found[1] for found in map(_REQUEST_COLUMN.fullmatch, headers) if found}):
        if number not in map(str, _REQUESTS):
            yield f"the header has r{number}, but requests run from r0 to r9. Renumber it, or move it to a new sheet."
        needed |= {f"r{number}{part}": f"r{number}_{part}" for part in ("pat", "mics", "nz", "qty")}
    for header, written in needed.items():
        if headers.count(header) > 1:
            yield f"the header has {written} {headers.count(header)} times. Rename all but the one that is meant."
        elif header not in headers and not header.endswith("nz"):
            yield f"the header has no column {written}. Add it, or put _ before the sheet's name to skip the sheet."


def _request(row: SheetRow, number: int, faults: list[str]) -> Request | None:
    if not row.text(f"r{number}pat") or not row.text(f"r{number}qty"):
        return None

    def read(part: str, parse: Callable[[str], Value]) -> Value | None:
        text = row.text(f"r{number}{part}")
        try:
            return parse(text)
        except ValueError as error:
            faults.append(f"{row.where(f'r{number}{part}')}: r{number}_{part} {text[:120]!r} {error}")
            return None

    amount = read("qty", _quantity)
    if amount and not amount[0]:
        return None
    pattern, microphones, noise = read("pat", parse_pattern), read("mics", _microphones), read("nz", _noise)
    if amount is None or pattern is None or microphones is None or noise is None:
        return None
    return Request(row, number, pattern, microphones, noise, *amount)


def _quantity(text: str) -> tuple[int, bool]:
    if not (found := re.fullmatch(r"([Rr]?)\s*(\d{1,9})(\.0)?", text)):
        raise ValueError("is not a number of files. Write it like 25, or R25 to take files again from the start.")
    return int(found[2]), bool(found[1])


def _microphones(text: str) -> tuple[int, ...]:
    words = re.split(r"[\s,;]+", text.strip("[](), "))
    if not all(re.fullmatch(r"\d{1,3}", word) for word in words):
        raise ValueError("is not a list of microphones. Write it like [1, 2].")
    if len(set(microphones := tuple(map(int, words)))) < len(words):
        raise ValueError("lists a microphone twice. List each once.")
    return microphones


def _noise(text: str) -> str:
    if not text:
        return ""
    if not (found := re.fullmatch(r"[Nn]?(\d{1,3})(\.0)?", text)):
        raise ValueError("is not a kind of noise. Write 1, 2, 3 or 4.")
    return f"N{int(found[1])}"


def _key(cell: Any) -> str:
    """A header without letter case, spaces or punctuation."""
    return re.sub(r"[\s._-]+", "", cell_text(cell).casefold())
