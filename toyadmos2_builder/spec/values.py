"""Values that stand for several: a range, or a choice."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.base.numerals import Notation, NotationError, numeral
from toyadmos2_builder.task.words import NOTHING


@dataclass(frozen=True)
class Between:
    """The numbers from `low` to `high`, both included."""

    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"

    def __contains__(self, value: object) -> bool:
        """Text counts if it can be read as such a number."""
        if isinstance(value, str):
            found = numeral(value)
            groups = {found.group, "" if found.group == found.decimal else found.group} if found else ()
            return any(found and found.value(group) in self for group in groups)
        return isinstance(value, int | float) and self.low <= value <= self.high

    def among(self, texts: Collection[str]) -> list[str]:
        """Those of a column's values that are in the range. Raises `NotationError` unless all are numbers or empty."""
        stated = sorted(text for text in texts if text.lower() not in NOTHING)
        if others := [text for text in stated if numeral(text) is None]:
            raise NotationError(f"it has values that are no numbers ({listing(others, 5)}). List the values instead.")
        notation = Notation.of(stated, "")
        return [text for text in stated if (found := numeral(text)) and notation.read(found) in self]


@dataclass(frozen=True)
class OneOf:
    options: tuple[Any, ...]

    def __str__(self) -> str:
        return " or ".join(map(in_words, self.options))

    def __contains__(self, value: object) -> bool:
        return value in self.options


#: A number or a file, or what one is drawn from for each take.
Drawn = float | str | Between | OneOf


def drawn_from(written: Any) -> Drawn:
    """The model of a value that passed the schema."""
    if not isinstance(written, Mapping):
        return written if isinstance(written, str) else float(written)
    if "between" in written:
        return Between(*map(float, written["between"]))
    return OneOf(tuple(map(drawn_from, written["one_of"])))


def extremes(value: Drawn) -> tuple[Any, ...]:
    """The ends of a range, all of a choice, or the value itself."""
    if isinstance(value, Between):
        return value.low, value.high
    return value.options if isinstance(value, OneOf) else (value,)


def may_give(value: Drawn, result: object) -> bool:
    return result in value if isinstance(value, Between | OneOf) else result == value


def in_words(value: Drawn) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
