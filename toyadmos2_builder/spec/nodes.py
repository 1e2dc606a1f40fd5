"""A spec as it was written: a tree in which every value knows its place."""

import datetime
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from toyadmos2_builder.base.errors import Fault, Location, SpecError
from toyadmos2_builder.spec.model import KeyPath

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
#: Keys and values, counted after aliases and `extends` are expanded. The paper's benchmark has under 500.
MAX_ITEMS = 20_000
#: Checking stops at this many faults.
MOST_FAULTS = 50


class Unquoted(str):
    """A YAML scalar without quotes. The schema decides whether it is text, so `010` and `1.10` lose nothing."""


class Node(NamedTuple):
    """`value` is a scalar, a list of nodes, or a dict of them. Aliases share nodes, so none is ever changed."""

    value: Any
    place: Location

    def plain(self) -> Any:
        """The value as JSON would hold it."""
        if isinstance(self.value, dict):
            return {key: child.plain() for key, child in self.value.items()}
        return [child.plain() for child in self.value] if isinstance(self.value, list) else self.value

    def children(self) -> Iterator[tuple[Any, "Node"]]:
        if isinstance(self.value, dict):
            return iter(self.value.items())
        return enumerate(self.value if isinstance(self.value, list) else ())

    def walk(self, keys: KeyPath = ()) -> Iterator[tuple[KeyPath, "Node"]]:
        """Yield this node and all below it, each with the keys that lead to it."""
        yield keys, self
        for key, child in self.children():
            yield from child.walk((*keys, key))

    def items(self) -> int:
        """How many keys and values there are, as `MAX_ITEMS` counts them."""
        return 1 + sum(child.items() + isinstance(key, str) for key, child in self.children())

    def at(self, keys: KeyPath) -> "Node":
        node = self
        for key in keys:
            node = node.value[key]
        return node


@dataclass
class Faults:
    """What is wrong with a spec, gathered so that one run reports all of it."""

    origin: str
    found: list[Fault] = field(default_factory=list)
    #: Where the faults are. Later checks skip these parts, so that one mistake gives one message.
    keys: list[KeyPath] = field(default_factory=list)

    def add(self, place: Location, keys: KeyPath, message: str) -> None:
        self.found.append(place.fault(message))
        self.keys.append(keys)
        if len(self.keys) == MOST_FAULTS:
            raise SpecError(f"{self.origin} has too many faults to list. These are the first:", self.found)

    def raise_any(self) -> None:
        SpecError.raise_any(self.origin, self.found)


def dotted(keys: KeyPath) -> str:
    """Keys as `--set` takes them, such as `mix.snr_db[1]`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key[:80]}" for key in keys)[1:] or "the spec"


def check_size(place: Location, *, items: int = 0, depth: int = 0, characters: int = 0) -> None:
    """Raise `SpecError` if a figure is past its limit."""
    if depth > MAX_DEPTH:
        raise SpecError(place.fault(f"values are nested more than {MAX_DEPTH} deep, the limit. Check the brackets."))
    if items > MAX_ITEMS or characters > MAX_BYTES:
        limit = f"{MAX_ITEMS:,} keys and values" if items > MAX_ITEMS else f"{MAX_BYTES:,} characters"
        raise SpecError(
            place.fault(
                f"with aliases and extends expanded, the spec passes the limit of {limit}. "
                "In place of long lists, select by a column of the corpus's index."
            )
        )


def from_python(data: Any, place: Location) -> Node:
    """Make nodes from mappings, sequences and scalars, NumPy's included.

    Raises:
        SpecError: the data is past a limit, or holds something that JSON cannot.
    """
    items = 0

    def convert(value: Any, keys: KeyPath) -> Node:
        nonlocal items
        items += 1 + (bool(keys) and isinstance(keys[-1], str))
        check_size(place, items=items, depth=len(keys))
        if hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, Mapping):
            return Node({str(key).strip(): convert(child, (*keys, str(key))) for key, child in value.items()}, place)
        if isinstance(value, list | tuple | range):
            return Node([convert(child, (*keys, index)) for index, child in enumerate(value)], place)
        if isinstance(value, os.PathLike | datetime.date):
            return Node(str(value), place)
        if value is None or isinstance(value, str | int | float):
            return Node(value, place)
        raise SpecError(
            place.fault(f"{dotted(keys)} is a {type(value).__name__}; expected text, a number, list or dict.")
        )

    return convert(data, ())
