"""Aligned tables that fit the terminal's width without losing a figure or a letter."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

import click

from toyadmos2_builder.base.text import printable
from toyadmos2_builder.cli.text import columns_of, unsteering, width, wrapped

_GAP = 2
#: In a table that is too wide, a title of a column of figures is wrapped to this width, and no name gets less.
_TITLE, _NAME = 24, 12


def echo_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, text_columns: int = 1) -> None:
    """Print a table as `table_lines` lays it out."""
    for line, is_header in table_lines(header, rows, text_columns=text_columns):
        click.secho(line, bold=is_header or None)


def table_lines(
    header: Sequence[str], rows: Iterable[Sequence[object]], *, text_columns: int = 1, in_one_block: bool = False
) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is of a header. The first `text_columns` align left, and the figures right.

    The figures that do not fit go on in another block, beside the same names. A name that is too long for its column
    ends its line, and its row goes on in the next. With `in_one_block`, names give way until all figures fit.
    """
    room, titles = width(), [[printable(title)] for title in header]
    body = [[printable(str(cell)) for cell in row] for row in rows]

    def measured() -> list[int]:
        return [max(map(columns_of, [*title, *(row[n] for row in body)])) for n, title in enumerate(titles)]

    if _span(widths := measured()) > room:
        titles[text_columns:] = [_title_lines(title) for (title,) in titles[text_columns:]]
        widths = measured()
    names, figures = widths[:text_columns], widths[text_columns:]
    wanted = _span(figures) if in_one_block else min(_span(figures), max([room // 3, *figures]))
    while _span([*names, wanted]) > room and max(names, default=0) > _NAME:
        names[names.index(max(names))] -= 1
    blocks: list[list[int]] = [[]]
    for column in range(text_columns, len(header)):
        if blocks[-1] and _span([*names, *(widths[n] for n in (*blocks[-1], column))]) > room:
            blocks.append([])
        blocks[-1].append(column)
    for number, block in enumerate(blocks):
        if number:
            yield "", False
        columns = [*range(text_columns), *block]
        own = [*names, *(widths[n] for n in block)]
        for line in zip_longest(*(titles[n] for n in columns), fillvalue=""):
            yield from ((text, True) for text in _row(line, own, text_columns, room))
        for row in body:
            yield from ((text, False) for text in _row([row[n] for n in columns], own, text_columns, room))


def fits(header: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether a table needs only one line for each row."""
    return _span([max(map(columns_of, column)) for column in zip(header, *rows, strict=True)]) <= width()


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)


def _title_lines(title: str) -> list[str]:
    from rich.cells import chop_cells

    return [piece for line in wrapped(title, _TITLE) for piece in chop_cells(line.strip(), _TITLE)] or [""]


def _row(cells: Sequence[str], widths: Sequence[int], text_columns: int, room: int) -> Iterator[str]:
    line, start = "", 0
    for number, (cell, own) in enumerate(zip(cells, widths, strict=True)):
        size = columns_of(cell)
        at = start if number < text_columns else start + own - size
        start += own + _GAP
        if not cell:
            continue
        if line and (columns_of(line) + _GAP > at or at + size > room):
            yield unsteering(line)
            line = ""
        if at + size > room:
            yield from map(unsteering, wrapped(cell, room))
        else:
            line += " " * (at - columns_of(line)) + cell
    if line or not any(cells):
        yield unsteering(line)
