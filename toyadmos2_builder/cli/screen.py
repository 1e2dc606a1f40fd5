"""One screen of text: the passages that matter most get its lines first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import click

from toyadmos2_builder.cli.table import table_lines
from toyadmos2_builder.cli.text import columns_of, echo, width, wrapped

HEIGHT = 24
_MORE = " [...]"


@dataclass(frozen=True)
class Passage:
    """Some text, and its claim on the screen.

    It always gets `least` lines, or all its lines if that is None. A passage whose `least` is 0 is shown whole or not
    at all. The lines that are left go to the passages of the lowest `rank` first.
    """

    text: str = ""
    least: int | None = None
    rank: int = 0
    style: Mapping[str, Any] = field(default_factory=dict)

    @property
    def lines(self) -> list[str]:
        lines = wrapped(self.text)
        # A passage that may be cut leaves room for the mark.
        return lines if not self.least or len(lines) <= self.least else wrapped(self.text, width() - len(_MORE))

    @property
    def height(self) -> int:
        """The lines that it always gets."""
        return len(self.lines[: self.least])


def table_passages(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[Passage]:
    """A table whose first column is text. All its lines are shown."""
    lines = table_lines(header, rows, in_one_block=True)
    return [Passage(line, style={"bold": True} if is_header else {}) for line, is_header in lines]


def spare_lines(passages: Sequence[Passage]) -> int:
    return HEIGHT - sum(passage.height for passage in passages)


def echo_screen(passages: Sequence[Passage]) -> None:
    """Print the passages in their order. One that is cut short ends with a mark."""
    for passage, height in zip(passages, _heights(passages), strict=True):
        lines = passage.lines[:height]
        if lines and height < len(passage.lines) and columns_of(lines[-1] + _MORE) <= width():
            lines[-1] += _MORE
        for line in lines:
            click.echo(click.style(line, **passage.style) if passage.style else line)


def echo_left_out(passages: Sequence[Passage]) -> None:
    """Print, in full, the passages that the screen cuts short or has no room for."""
    if texts := [
        passage.text
        for passage, height in zip(passages, _heights(passages), strict=True)
        if height < len(passage.lines)
    ]:
        echo("\n".join([*texts, ""]))


def _heights(passages: Sequence[Passage]) -> list[int]:
    """Where very long paths take more than the screen can spare, the empty lines go too."""
    heights, spare = [passage.height for passage in passages], spare_lines(passages)
    if spare < 0:
        return [height if passage.text else 0 for passage, height in zip(passages, heights, strict=True)]
    for number, passage in sorted(enumerate(passages), key=lambda pair: pair[1].rank):
        lacking = len(passage.lines) - heights[number]
        if spare > 0 and (passage.least or lacking <= spare):
            heights[number] += min(lacking, spare)
            spare -= min(lacking, spare)
    return heights
