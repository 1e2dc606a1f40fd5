"""Text that fits the terminal's width, and whose paths and commands can still be copied."""

import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from toyadmos2_builder.base.progress import WIDEST
from toyadmos2_builder.base.text import printable

NARROWEST = 80

#: Stands for a space at which a line must not break. `printable` keeps it out of users' text.
_GLUE = "\0"
#: What stays on one line if it can: a command in backticks, a value in quotes, a path with spaces in it, or a word.
_PHRASE = re.compile(
    r"""(?: [^ `]*`[^`]+`[^ ]*
          | \(?'[^']+'(?!\w)[^ ]*
          | [^ ]*[/\\][^ ]*(?:(?<![,.:;])(?:[ ][^ /\\,.:;]+){0,3}[ ][^ /\\]+[/\\][^ ]*)*
          | [^ ]+ )""",
    re.VERBOSE,
)
_LEAD = re.compile(r" *(?:- )?")


def width() -> int:
    """The columns to fill: 120 in a pipe, and a terminal's own from 80 to 120. Click's `terminal_width` comes first."""
    if (context := click.get_current_context(silent=True)) and context.terminal_width:
        return context.terminal_width
    columns = shutil.get_terminal_size((WIDEST, 0)).columns if sys.stdout.isatty() else WIDEST
    return max(NARROWEST, min(columns, WIDEST))


def columns_of(text: str) -> int:
    """How many columns a text takes. A Chinese or Japanese character takes two."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text.replace(_GLUE, " "))


def echo(text: str = "", *, err: bool = False, **style: Any) -> None:
    """Print wrapped text, in the style that `click.style` takes."""
    lines = "\n".join(wrapped(text))
    click.echo(click.style(lines, **style) if style else lines, err=err)


def wrapped(text: str, room: int | None = None) -> list[str]:
    """The lines of a text. A line goes on indented, and a path that is wider than `room` stands alone."""
    room = room or width()
    return [line.replace(_GLUE, " ") for given in text.split("\n") for line in _wrap(given, room)]


def shown_path(path: Path) -> str:
    """A path for a sentence, which `wrapped` keeps whole."""
    return printable(str(_near(path))).replace(" ", _GLUE)


def _near(path: Path) -> Path:
    """The path from the working folder, if it lies in that."""
    short = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    # A command would take this for an option.
    return path.absolute() if str(short).startswith("-") else short


def shown_command(label: str, words: Sequence[str | Path]) -> str:
    """A label, and a command that a POSIX shell takes as it is printed. A long one goes on after a backslash."""
    texts = [printable(str(_near(word) if isinstance(word, Path) else word)) for word in words]
    if columns_of(line := f"{label} {shlex.join(texts)}") <= width():
        return line
    return "\n".join([label, *_continued(texts, width())])


def unsteering(line: str) -> str:
    """GitHub's runner takes a line that starts with two colons for a command, and a break can put them there."""
    return re.sub(r"^(\s*)::", r"\1\\x3a:", line)


def _continued(words: Sequence[str], room: int) -> Iterator[str]:
    line = " "
    for word in words:
        if line.strip() and columns_of(f"{line} {shlex.quote(word)} \\") > room:
            yield f"{line} \\"
            line = "   "
        line += " "
        # A shell joins quoted pieces that a backslash and a line break part.
        while columns_of(f"{line}{shlex.quote(word)} \\") > room:
            end = max(n for n in range(room) if columns_of(f"{line}{shlex.quote(word[:n])} \\") <= room)
            yield unsteering(f"{line}{shlex.quote(word[:end])}\\")
            line, word = "", word[end:]
        line = unsteering(line + shlex.quote(word))
    yield line


def _wrap(text: str, room: int) -> Iterator[str]:
    if columns_of(text) <= room:
        yield text
        return
    lead = next(_LEAD.finditer(text))[0][: room // 2]
    indent = " " * (len(lead) or 2)
    line, is_empty = lead, True
    for piece in _pieces(text[len(lead) :], room - len(indent)):
        if not is_empty and columns_of(f"{line} {piece}") > room:
            yield line
            line, is_empty = indent, True
        if is_empty and not line.strip():
            line = unsteering((line if columns_of(line + piece) <= room else "") + piece)
        else:
            line += " " * (not is_empty) + piece
        is_empty = False
    yield line


def _pieces(text: str, room: int) -> Iterator[str]:
    """The parts between which a line may break."""
    from rich.cells import chop_cells

    for phrase in _PHRASE.findall(text):
        for word in [phrase] if columns_of(phrase) <= room else phrase.split(" "):
            if columns_of(word) <= room or re.search(rf"[/\\{_GLUE}]", word):
                yield word
            else:
                # With room for what `unsteering` adds.
                yield from chop_cells(word, room - 3)
