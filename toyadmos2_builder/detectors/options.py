"""A detector's options: found in its constructor, and converted from what a user typed or a spec holds."""

import inspect
import json
import os
import re
import types
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import Any, Literal, Union, get_args, get_origin

from toyadmos2_builder.detectors.base import DetectorError

_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", type(None): "none"}


def constructor_options(cls: type) -> dict[str, inspect.Parameter]:
    """The constructor's named arguments, other than those that scoring supplies."""
    try:
        parameters = inspect.signature(cls, eval_str=True).parameters
    except NameError:
        # An annotation names something that is imported for type checkers only. The defaults then give the kinds.
        parameters = inspect.signature(cls).parameters
    named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    return {name: each for name, each in parameters.items() if each.kind in named and name != "seed"}


def option_value(parameter: inspect.Parameter, value: object) -> Any:
    """Convert a value to the kind that the parameter's annotation gives, or else its default.

    Raises:
        DetectorError: it is not of that kind.
    """
    kind = parameter.annotation
    if kind is parameter.empty or isinstance(kind, str):
        kind = Any if parameter.default is None else type(parameter.default)
    import pydantic

    if not (
        get_origin(kind) or kind in (*_WORDS, tuple, list) or (isinstance(kind, type) and issubclass(kind, PurePath))
    ):
        kind = Any
    config = pydantic.ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True, str_min_length=1)
    adapter = pydantic.TypeAdapter(tuple[kind], config=config)  # type: ignore[valid-type]
    for reading in _readings(os.fspath(value) if isinstance(value, os.PathLike) else value):
        with suppress(pydantic.ValidationError):
            (converted,) = adapter.validate_python([reading])
            # pydantic takes true for the number 1.
            if isinstance(converted, bool) or not isinstance(reading, bool):
                return tuple(converted) if get_origin(kind) is Sequence else converted
    raise DetectorError(
        f"option {parameter.name} is {value!r}; expected {_described(kind)}. Change it, or leave it out."
    )


def _readings(value: object) -> Iterator[object]:
    """What a value may stand for, likeliest first."""
    text = str(value).strip()
    if not isinstance(value, str):
        yield value
    elif text.lower() in ("none", "null"):
        yield None
    with suppress(ValueError):
        yield json.loads(text)
    if isinstance(value, str | int | float):
        yield from (text, text.lower())
        items = [item.strip().strip("'\"") for item in text.strip("[]() ").split(",") if item.strip()]
        yield [next(_readings(item)) if re.fullmatch(r"[-+.\deE]+|true|false", item) else item for item in items]
        yield items


def _described(kind: Any) -> str:
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, types.UnionType):
        return " or ".join(map(_described, arguments))
    if origin is Literal:
        return " or ".join(map(str, arguments))
    if origin in (tuple, list, Sequence):
        return "a list with commas" + (f", each item {_described(arguments[0])}" if arguments else "")
    return _WORDS.get(kind, "a path")
