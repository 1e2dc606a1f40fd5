"""Numbers as spreadsheets write them, in any country: `0,5`, `1,234.5`, `1 234,5`, `12%`.

`2,003` may be about two or about two thousand. The rest of its column tells which, or else it is refused.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from toyadmos2_builder.base.errors import TableError

_PLAIN = re.compile(
    r"[-+]?(?:(?:\d+(?:(?P<mark>[.,])\d*)?|(?P<first>[.,])\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.I | re.A
)
#: India groups all but the last three digits in twos.
_GROUPED = re.compile(
    r"[-+]?[1-9]\d{0,2}(?P<group>[.,'\u2019 \u00a0\u2009\u202f])"
    r"(?:\d{2,3}(?P=group))*\d{3}(?:(?!(?P=group))(?P<mark>[.,])\d*)?",
    re.ASCII,
)
_NAMES = {",": "comma", ".": "point"}


class NotationError(TableError):
    """A number in a table has several readings."""


class Numeral(NamedTuple):
    """A number as it is written. Where its one mark may be either, that is both `decimal` and `group`."""

    text: str
    decimal: str
    group: str
    percent: bool

    def value(self, group: str) -> float:
        """The number, if `group` is what separates its thousands."""
        number = float((self.text.replace(group, "") if group else self.text).replace(",", "."))
        return number / 100 if self.percent else number


def numeral(cell: str) -> Numeral | None:
    """Take a cell apart. None if it is no number in any notation; `nan` and `inf` are numbers."""
    text = cell.replace("\N{MINUS SIGN}", "-")
    if percent := text.endswith("%"):
        text = text[:-1].rstrip()
    plain, grouped = _PLAIN.fullmatch(text), _GROUPED.fullmatch(text)
    if plain:
        return Numeral(text, plain["mark"] or plain["first"] or "", grouped["group"] if grouped else "", percent)
    return grouped and Numeral(text, grouped["mark"] or "", grouped["group"], percent)


@dataclass(frozen=True)
class Notation:
    """What the cells of one column show of how they are written."""

    #: The marks that are plainly decimal in some cell, and those that plainly separate thousands.
    decimals: frozenset[str]
    groups: frozenset[str]
    #: The marks that are decimal if no cell says otherwise.
    usual: str
    #: Whether some number has no percent sign.
    unscaled: bool

    @classmethod
    def of(cls, cells: Iterable[str], separator: str) -> "Notation":
        """`separator` is the one between the table's cells, and is empty unless the table is text."""
        found = [it for it in map(numeral, set(cells)) if it and it.text[-1] in "0123456789.,"]
        clear = [it for it in found if it.decimal != it.group]
        decimals = frozenset(it.decimal for it in clear)
        # `906` beside `2.003` is how a column of whole numbers looks where thousands are grouped.
        whole = any(not it.decimal and not it.group and it.value("") for it in found)
        # Spreadsheets of countries with a decimal comma put semicolons or tabs between cells.
        usual = "" if whole and separator in (";", "\t") else ".," if separator == ";" else "."
        if {".", ","} <= {it.decimal for it in found}:
            usual = ""
        groups = frozenset(it.group for it in clear if it.decimal or it.group != ".")
        return cls(decimals, groups, usual, any(not it.percent for it in found))

    def read(self, written: Numeral) -> float:
        """The value of one of the column's numerals. Raises `NotationError` if the column leaves it open."""
        if written.percent and self.unscaled:
            raise NotationError(
                "the percent sign is ambiguous, since other rows have none. Save the column in one number format."
            )
        mark = written.group
        if mark == "." and not written.decimal and ("," not in self.decimals or "." in self.decimals):
            raise NotationError(
                "it has several points, as when a spreadsheet took a decimal point for a thousands separator. "
                "Use the file as it was first written, or save it without thousands separators."
            )
        if not mark or mark != written.decimal:
            return written.value(mark)
        if (mark in self.decimals) != (mark in self.groups):
            return written.value(mark if mark in self.groups else "")
        if mark in self.usual:
            return written.value("")
        raise NotationError(
            f"the {_NAMES[mark]} is ambiguous, since this may be {written.value(''):g} or {written.value(mark):g}. "
            "Save the column without thousands separators or, if these are decimals, with four or more of them."
        )
