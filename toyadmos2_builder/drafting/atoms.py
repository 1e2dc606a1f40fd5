"""A path, taken apart into words, numbers and the marks between them."""

import re
from functools import lru_cache
from typing import NamedTuple

from toyadmos2_builder.corpus.files import split_path

_ATOM = re.compile(
    r"(?P<date>(?<!\d)\d{4}-\d\d-\d\d(?!\d))"
    r"|(?P<number>(?:(?<![^_ =])-)?\d+(?:\.\d+)?)"
    r"|(?P<word>[A-Z]+(?![a-z])(?![^\W\d_])|[A-Z]+(?=[A-Z][a-z])|[^\W\d_][^\W\d_A-Z]*)"
    r"|(?P<mark>.)",
    re.DOTALL,
)


class Atom(NamedTuple):
    """`kind` is `word`, `number`, `date` or `mark`."""

    kind: str
    text: str


@lru_cache(maxsize=4096)
def atoms_of(name: str) -> tuple[Atom, ...]:
    """The parts of one folder's or file's name. A capital starts a new word, as in `NormalSound`."""
    return tuple(Atom(str(match.lastgroup), match[0]) for match in _ATOM.finditer(name))


def words_of(name: str) -> list[tuple[int, str]]:
    """All but the marks, in lower case, each with its position among the atoms."""
    return [(at, atom.text.casefold()) for at, atom in enumerate(atoms_of(name)) if atom.kind != "mark"]


def names_in(path: str) -> list[str]:
    """A path's folders, and then its file's name without the extension."""
    folder, stem, _ = split_path(path)
    return [*folder.split("/"), stem] if folder else [stem]
