"""A draft as YAML, with its comments."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from toyadmos2_builder.base.text import printable
from toyadmos2_builder.spec.model import KeyPath

#: A spec reads these as they are written. Anything else is quoted.
_PLAIN = re.compile(r"(?!(?:null|true|false)$)[a-z][\w-]*|[1-9][0-9]{0,8}", re.IGNORECASE | re.ASCII)
#: So many levels of each key are written a line each. What lies deeper stays on one line.
_DEPTHS = {"corpus": 2, "audio": 1, "mix": 1, "machines": 3}


def draft_text(data: Mapping[str, Any], comments: Mapping[KeyPath, Sequence[str]]) -> str:
    """Each comment stands above the key that it is for, and those for `()` at the top."""

    def lines(keys: KeyPath, value: Any) -> Iterator[str]:
        indent = "  " * (len(keys) - 1)
        for comment in comments.get(keys, ()):
            yield from textwrap.wrap(
                printable(comment), 118, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# "
            )
        head = "-" if keys and isinstance(keys[-1], int) else f"{_flow(keys[-1])}:" if keys else ""
        if keys and len(keys) > _DEPTHS.get(str(keys[0]), 0):
            yield f"{indent}{head} {_flow(value)}"
            return
        yield from [indent + head] if keys else ()
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from lines((*keys, key), item)

    return "".join(f"{line}\n" for line in lines((), data))


def _flow(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return value
    text = json.dumps(value, ensure_ascii=False)
    return "".join(it if it.isprintable() else f"\\U{ord(it):08x}" for it in text)
