"""One screen of text: the parts that matter most get its lines first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import click

from toyadmos2_builder.cli.table import table_lines
from toyadmos2_builder.cli.text import columns_of, echo, width, wrapped

HEIGHT = 24
_MORE = " [...]"


@dataclass(frozen=True)
class Part:
    """Some text, and its claim on the screen.

    It always gets `least` lines, or all its lines if that is None. A part whose `least` is 0 is shown whole or not at
    all. The lines that are left go to the parts of the lowest `rank` first.
    """

    text: str = ""
    least: int | None = None
    rank: int = 0
    style: Mapping[str, Any] = field(default_factory=dict)

    @property
    def lines(self) -> list[str]:
        lines = wrapped(self.text)
        # A part that may be cut leaves room for the mark.
        return lines if not self.least or len(lines) <= self.least else wrapped(self.text, width() - len(_MORE))

    @property
    def height(self) -> int:
        """The lines that it always gets."""
        return len(self.lines[: self.least])


def table_parts(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[Part]:
    """A table whose first column is text. All its lines are shown."""
    lines = table_lines(header, rows, in_one_block=True)
    return [Part(line, style={"bold": True} if is_header else {}) for line, is_header in lines]


def spare_lines(parts: Sequence[Part]) -> int:
    return HEIGHT - sum(part.height for part in parts)


def echo_screen(parts: Sequence[Part]) -> None:
    """Print the parts in their order. One that is cut short ends with a mark."""
    for part, height in zip(parts, _heights(parts), strict=True):
        lines = part.lines[:height]
        if lines and height < len(part.lines) and columns_of(lines[-1] + _MORE) <= width():
            lines[-1] += _MORE
        for line in lines:
            click.echo(click.style(line, **part.style) if part.style else line)


def echo_left_out(parts: Sequence[Part]) -> None:
    """Print, in full, the parts that the screen cuts short or has no room for."""
    if texts := [part.text for part, height in zip(parts, _heights(parts), strict=True) if height < len(part.lines)]:
        echo("\n".join([*texts, ""]))


def _heights(parts: Sequence[Part]) -> list[int]:
    """Where very long paths take more than the screen can spare, the empty lines go too."""
    heights, spare = [part.height for part in parts], spare_lines(parts)
    if spare < 0:
        return [height if part.text else 0 for part, height in zip(parts, heights, strict=True)]
    for number, part in sorted(enumerate(parts), key=lambda pair: pair[1].rank):
        lacking = len(part.lines) - heights[number]
        if spare > 0 and (part.least or lacking <= spare):
            heights[number] += min(lacking, spare)
            spare -= min(lacking, spare)
    return heights
