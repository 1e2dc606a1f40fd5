"""A detector's options: found in its constructor, and converted from what a user typed or a spec holds."""

import inspect
import json
import math
import os
import types
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, Union, get_args, get_origin

from toyadmos2_builder.detectors.base import DetectorError

_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", type(None): "none"}
_SEQUENCES = (tuple, list, Sequence)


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
    try:
        return _converted(os.fspath(value) if isinstance(value, os.PathLike) else value, kind)
    except (ValueError, KeyError, TypeError, OverflowError):
        raise DetectorError(
            f"option {parameter.name} is {value!r}; expected {_described(kind)}. Change it, or leave it out."
        ) from None


def _converted(value: Any, kind: Any) -> Any:
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, types.UnionType):
        for choice in sorted(arguments, key=lambda each: (each is not type(None), each is str)):
            with suppress(ValueError, KeyError, TypeError):
                return _converted(value, choice)
        raise ValueError
    if origin is Literal:
        return {str(choice).lower(): choice for choice in arguments}[str(value).lower()]
    if origin in _SEQUENCES:
        if isinstance(value, str):
            value = [item.strip().strip("'\"") for item in value.strip("[]() ").split(",") if item.strip()]
        items = [_converted(item, arguments[0] if arguments else Any) for item in value]
        return items if origin is list else tuple(items)
    if kind in _WORDS:
        return _scalar(value, kind)
    if isinstance(kind, type) and issubclass(kind, os.PathLike):
        return kind(value)  # type: ignore[call-arg]
    with suppress(ValueError):
        return json.loads(value) if isinstance(value, str) else value
    return value


def _scalar(value: Any, kind: type) -> Any:
    text = str(value).strip()
    if kind is bool:
        return _TRUTH[text.lower()]
    if kind is type(None):
        return {"none": None, "null": None}[text.lower()]
    if kind is str and isinstance(value, str | int | float) and text:
        return text
    number = float(text)
    if not math.isfinite(number) or (kind is int and not number.is_integer()):
        raise ValueError
    return kind(number)


def _described(kind: Any) -> str:
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, types.UnionType):
        return " or ".join(map(_described, arguments))
    if origin is Literal:
        return " or ".join(map(str, arguments))
    if origin in _SEQUENCES:
        return "a list with commas" + (f", each item {_described(arguments[0])}" if arguments else "")
    return _WORDS.get(kind, "a path")
