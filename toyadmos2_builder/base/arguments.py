"""Arguments of the Python functions that take one value or several."""

from collections.abc import Iterable
from typing import Any


def as_list(given: Any) -> list[Any]:
    """One value stands for a list of it, and None for no value. Text is one value: `"10"` is not 1 and 0."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def as_names(given: Any) -> list[str]:
    """Likewise, with each value as text, and none twice."""
    return list(dict.fromkeys(map(str, as_list(given))))
