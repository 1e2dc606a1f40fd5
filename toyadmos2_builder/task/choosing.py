"""Choose rows by what a user names: SNRs, machines, sections and splits."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

from toyadmos2_builder.base.arguments import as_list
from toyadmos2_builder.base.errors import BuilderError, suggest
from toyadmos2_builder.task.snr import Snr

Value = TypeVar("Value")


def choose_among(
    kind: str, asked: Any, present: Iterable[Value], owner: object, key: Callable[[str], Hashable] = str.casefold
) -> set[Value]:
    """The values that are asked for, or all if none is. A name that is not there exactly is looked up by its `key`.

    Args:
        asked: one name or several.
        owner: what has the values, for the start of a message.

    Raises:
        BuilderError: a name is none of those present.
    """
    values = {str(value): value for value in present}
    chosen = set()
    for name in map(str, as_list(asked)):
        found = [name] if name in values else [other for other in values if key(other) == key(name)]
        if not found:
            raise BuilderError(f"{owner} has no {kind} {name!r}. {suggest(name, values)}")
        chosen |= {values[each] for each in found}
    return chosen or set(values.values())


def choose_snrs(asked: Any, present: Iterable[Snr], owner: object) -> list[Snr]:
    """As `choose_among`, cleanest first."""
    return sorted(choose_among("SNR", [Snr.parse(each) for each in as_list(asked)], present, owner))
