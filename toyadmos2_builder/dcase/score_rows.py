"""Scores as someone handed them in, whether in DCASE's files or in one table."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from toyadmos2_builder.base.errors import BuilderError, Fault, TableError
from toyadmos2_builder.base.numerals import NotationError, numeral
from toyadmos2_builder.base.tables import Table, read_table
from toyadmos2_builder.dcase.names import parse_name

_FLAG = re.compile(r"(?:(?P<yes>1)|0)(?:[.,]0*)?(?:e[-+]?0+)?|(?P<true>true)|false", re.IGNORECASE)
ONE_EACH = "Give each test clip one finite score. Decisions are optional, but for all clips or for none."


class ScoreError(BuilderError):
    """Scores or their labels are incomplete, or do not fit together."""


class ScoreRow(NamedTuple):
    """One score. `machine` and `section` come from the name of a DCASE file, and are empty in a table."""

    path: str
    score: float
    decision: bool | None
    seed: str
    where: str
    machine: str = ""
    section: str = ""


@dataclass(frozen=True)
class Submission:
    """One system's scores. `layout` is the one that its files are named for, or None for a table."""

    origin: Path
    rows: Sequence[ScoreRow]
    layout: str | None = None


def refuse(origin: Path, faults: Mapping[str, Sequence[str]], step: str) -> None:
    """Raise `ScoreError` if any kind of fault has rows, with the count and the first rows of each kind."""
    kinds = [Fault(f"{kind} ({len(rows):,}):", examples=tuple(rows)) for kind, rows in faults.items() if rows]
    if kinds:
        raise ScoreError(f"{origin} cannot be evaluated:", kinds, step)


def flag(text: str) -> bool | None:
    """Read 0 or 1 as programs and spreadsheets write them. None if it is neither."""
    match = _FLAG.fullmatch(text)
    return None if match is None else bool(match["yes"] or match["true"])


def finite_score(table: Table, column: str, row: int) -> float | None:
    """A cell's number, or None if it is not a finite one. Raises `NotationError` if it has several readings."""
    try:
        score = table.number(column, row)
    except NotationError:
        raise
    except TableError:
        return None
    return score if math.isfinite(score) else None


def read_pairs(file: Path, value: str = "value", *, numbers_are_data: bool = False) -> Table:
    """Read a file of `name,value` rows into the column `name` and the one that `value` names.

    Titles, a header or a line of thresholds may stand above the first clip, and row numbers before the names.

    Args:
        numbers_are_data: keep a row of a name and a number even above the first clip, unless it is a threshold. It is
            for files in which nothing else would show that a clip with a damaged name was lost.

    Raises:
        TableError: it cannot be read, has no clips, or has other than two columns.
    """
    table = read_table(file, header=False)
    columns = list(table.columns.values())
    first = next((number for number, cells in enumerate(columns) if any(map(is_clip, cells))), 0)
    expected = "Each row should be a clip's name and one value, such as `section_00_0001.wav,1`."
    if len(columns) < first + 2:
        raise TableError(f"{file} has no values beside its names. {expected}")
    names, values, *rest = columns[first:]
    start = next((row for row, name in enumerate(names) if is_clip(name)), len(table))
    if numbers_are_data or start == len(table):
        start = next((row for row in range(start) if numeral(values[row]) and not _is_heading(names[row])), start)
    if start == len(table):
        raise TableError(f"{file} lists no clips. {expected}")
    if wide := [row for cells in rest for row in range(start, len(table)) if cells[row]]:
        raise TableError(
            f"{table.where(min(wide))}: there is more than one value, or a decimal comma or thousands separator "
            f"without quotes. {expected}"
        )
    return replace(table, columns={"name": names[start:], value: values[start:]}, numbers=table.numbers[start:])


def _is_heading(cell: str) -> bool:
    """pandas writes the header `0,1` over unnamed columns, and thresholds come with that word or with none."""
    return numeral(cell) is not None or "thresh" in cell.lower()


def is_clip(text: str) -> bool:
    """Whether a cell names a clip, as opposed to a column or a title."""
    return text.lower().endswith(".wav") or parse_name(text) is not None


def read_flags(file: Path, step: str) -> dict[str, bool]:
    """Read a file of `name,0` and `name,1` rows. Raises `ScoreError`, with `step`, on any other value or a repeat."""
    table = read_pairs(file)
    flags: dict[str, bool] = {}
    unusable, repeated = [], []
    for row, (name, text) in enumerate(zip(*table.columns.values(), strict=True)):
        if name in flags:
            repeated.append(f"{table.where(row)}: {name}")
        if flag(text) is None:
            unusable.append(f"{table.where(row)}: {name} has {text!r}")
        flags[name] = bool(flag(text))
    refuse(file, {"Values that are not 0 or 1": unusable, "Clips that are listed twice": repeated}, step)
    return flags
