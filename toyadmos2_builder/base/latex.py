"""LaTeX for a paper: users' names as text, and tables that need no package."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from toyadmos2_builder.base.text import composed, printable

_SPELT = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # After a row's end, a bracket or a star would be taken for its option. Quotes would join in ligatures.
    **{character: f"{{{character}}}" for character in "[]*`'"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "\N{EN DASH}": r"\textendash{}",
    "\N{EM DASH}": r"\textemdash{}",
    "\N{MINUS SIGN}": "$-$",
    "\N{PLUS-MINUS SIGN}": r"$\pm$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{DEGREE SIGN}": r"$^\circ$",
    "\N{MICRO SIGN}": r"$\mu$",
    **{it: f"\\{name}{{}}" for it, name in zip("ßæÆœŒøØłŁ", "ss ae AE oe OE o O l L".split(), strict=True)},  # noqa: SIM905
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_OTHER = r"\codepoint"
_RULES = ("toprule", "midrule", "bottomrule")


class Raw(str):
    """LaTeX that goes into a table as it is. Any other text is escaped."""

    __slots__ = ()


class Heading(NamedTuple):
    """A heading over several columns."""

    text: str
    columns: int


def escape(text: str) -> Raw:
    r"""LaTeX that prints `text` with any engine, and runs nothing. `Raw` text is passed through.

    A character that LaTeX's own fonts lack becomes `\codepoint{65E5}{日}`, which `tabular` defines to print its number.
    """
    if isinstance(text, Raw):
        return text
    spelt = "".join(map(_character, composed(printable(text))))
    return Raw(re.sub(r"([-,])(?=\1)", r"\1{}", spelt))


def number(value: float | None, digits: int = 2) -> Raw:
    """A figure with a true minus sign, or a dash for None and NaN."""
    if value is None or value != value:
        return Raw("--")
    return Raw(f"{value:z.{digits}f}".replace("-", "$-$"))


def with_interval(value: float | None, interval: tuple[float, float] | None, digits: int = 2) -> Raw:
    """A figure, and in small type the ends of its interval if it has one."""
    if interval is None or interval[0] != interval[0]:
        return number(value, digits)
    low, high = (number(end, digits) for end in interval)
    return Raw(rf"{number(value, digits)} {{\scriptsize[{low}, {high}]}}")


def tabular(
    header: Sequence[Sequence[str | Heading]],
    groups: Iterable[Sequence[Sequence[str]]],
    *,
    text_columns: int = 1,
    notes: Iterable[str] = (),
) -> str:
    r"""A table to `\input` into a float. It has booktabs' rules where the paper loads that package.

    Args:
        header: one row of headings or several.
        groups: the rows, in groups that a rule sets apart.
        text_columns: so many columns align left, and the rest are centred.
        notes: comments to put above it, such as what the caption should say.
    """
    width = sum(cell.columns if isinstance(cell, Heading) else 1 for cell in header[0])
    body = [r"\toprule", *map(_row, header)]
    for rows in groups:
        body += [r"\midrule", *map(_row, rows)]
    lines = [f"% {printable(note)}" for note in notes]
    lines += [r"\begingroup", *(rf"\providecommand{{\{rule}}}{{\hline}}%" for rule in _RULES)]
    if any(_OTHER in line for line in body):
        lines.append(rf"% With a font that has every character, put \newcommand{{{_OTHER}}}[2]{{#2}} in the preamble.")
        lines.append(rf"\providecommand{{{_OTHER}}}[2]{{[U+#1]}}%")
    lines.append(rf"\begin{{tabular}}{{{'l' * text_columns}{'c' * (width - text_columns)}}}")
    return "\n".join([*lines, *body, r"\bottomrule", r"\end{tabular}%", r"\endgroup", ""])


def _row(cells: Sequence[str | Heading]) -> str:
    spelt = (
        rf"\multicolumn{{{cell.columns}}}{{c}}{{{escape(cell.text)}}}" if isinstance(cell, Heading) else escape(cell)
        for cell in cells
    )
    return " & ".join(spelt) + r" \\"


def _character(character: str) -> str:
    if character in _SPELT or character.isascii():
        return _SPELT.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{_OTHER}{{{ord(character):04X}}}{{{character}}}"
