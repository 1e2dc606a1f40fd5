"""Read and write YAML 1.2, which JSON is part of. Reading works from the parser's events, to stop at a limit early."""

import io
import re
from collections.abc import Callable, Iterator
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.representer import SafeRepresenter

from toyadmos2_builder.base.errors import SpecError
from toyadmos2_builder.spec.nodes import MAX_BYTES, Faults, Node, Unquoted, check_size

_NULLS = {"", "~", "null", "Null", "NULL"}
_TEXT_TAGS = {"!", "tag:yaml.org,2002:str"}
_HINTS = {
    "'\\t'": "Indent with spaces, not tabs.",
    "'`'": "Remove the ``` lines around the spec.",
    "escape": "Write paths with forward slashes, or in single quotes.",
    "alias": "Put text that starts with * in quotes.",
    "alphabetic": "Put text that starts with * or & in quotes.",
}
_HINT = "Check the indentation and brackets there, and put text that holds { } [ ] : , or # in quotes."


def parse(source: bytes | str, place: Callable[[int], str], faults: Faults) -> Node:
    """Read one document. `place` names a line. Repeated keys go to `faults`.

    Raises:
        SpecError: it is not YAML or JSON, or is past a limit.
    """
    try:
        return _Composer(YAML(typ="safe", pure=True).parse(source), place, faults).document()
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        begun = f" {error.context}, from line {error.context_mark.line + 1}," if error.context_mark else ""
        hint = next((hint for sign, hint in _HINTS.items() if sign in error.problem), _HINT)
        raise SpecError(f"{place(line)}: this is not valid YAML or JSON:{begun} {error.problem}. {hint}") from None
    except ReaderError as error:
        line = source[: error.position].count(b"\n") + 1 if isinstance(source, bytes) else 1
        raise SpecError(
            f"{place(line)}: this is not UTF-8 text ({error.reason}). Save the spec as plain text in UTF-8."
        ) from None
    except (AssertionError, ValueError, OverflowError) as error:
        # The parser asserts on a %YAML directive's version, and does not check the range of an escaped character.
        raise SpecError(f"{faults.origin}: this is not valid YAML 1.2 or JSON ({error}). Mend it.") from None


def write_yaml(data: Any) -> str:
    """YAML that `parse` reads back to the same values, in the same order."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer = _Representer
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = MAX_BYTES
    text = io.StringIO()
    yaml.dump(data, text)
    return text.getvalue()


class _Representer(SafeRepresenter):
    def text(self, value: str) -> Any:
        """Quote all but simple text. Left alone, the writer leaves bare some that the parser refuses, like `[?0]`."""
        simple = re.fullmatch(r"\w[\w .,/'()+-]*", value) and value.lower() not in ("true", "false")
        return self.represent_scalar("tag:yaml.org,2002:str", value, style=None if simple else '"')


_Representer.add_representer(str, _Representer.text)


class _Composer:
    def __init__(self, stream: Iterator[Any], place: Callable[[int], str], faults: Faults) -> None:
        self.stream, self.place, self.faults = stream, place, faults
        #: Each anchor's node, with the items, characters and depth that an alias to it adds.
        self.anchors: dict[str, tuple[Node, int, int, int]] = {}
        self.items = self.characters = self.deepest = 0

    def document(self) -> Node:
        found = Node(None, self.place(1))
        for event in self.stream:
            if isinstance(event, events.NodeEvent) and (node := self.node(event, 0)).value is not None:
                if found.value is not None:
                    raise SpecError(f"{node.place}: a second document starts here. Remove the --- above it.")
                found = node
        return found

    def node(self, event: Any, depth: int) -> Node:
        place = self.place(event.start_mark.line + 1)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self.anchors:
                raise SpecError(f"{place}: no finished &{event.anchor} comes before *{event.anchor}. {_HINTS['alias']}")
            node, items, characters, height = self.anchors[event.anchor]
            self.count(place, items, characters, depth + height)
            return node
        items, characters, deepest, self.deepest = self.items, self.characters, self.deepest, 0
        self.count(place, 1, len(getattr(event, "value", "")), depth)
        if event.tag is not None and str(event.tag) not in _TEXT_TAGS:
            raise SpecError(f"{place}: a spec has no use for the tag {event.tag}. Remove it, or quote the text.")
        if isinstance(event, events.ScalarEvent):
            node = Node(_scalar(event), place)
        elif isinstance(event, events.SequenceStartEvent):
            node = Node([self.node(child, depth + 1) for child in self.until_end()], place)
        else:
            node = Node(self.mapping(depth + 1), place)
        if event.anchor is not None:
            self.anchors[event.anchor] = node, self.items - items, self.characters - characters, self.deepest - depth
        self.deepest = max(self.deepest, deepest)
        return node

    def count(self, place: str, items: int, characters: int, depth: int) -> None:
        self.items += items
        self.characters += characters
        self.deepest = max(self.deepest, depth)
        check_size(place, items=self.items, characters=self.characters, depth=depth)

    def until_end(self) -> Iterator[Any]:
        while not isinstance(event := next(self.stream), events.CollectionEndEvent):
            yield event

    def mapping(self, depth: int) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for event in self.until_end():
            key, value = self.node(event, depth), self.node(next(self.stream), depth)
            name = str(getattr(event, "value", "") if key.value is None else key.value).strip()
            if isinstance(key.value, dict | list) or not name:
                raise SpecError(f"{key.place}: a key must be text, and not empty. {_HINT}")
            if name == "<<" and isinstance(key.value, Unquoted):
                for source in value.value if isinstance(value.value, list) else [value]:
                    if not isinstance(source.value, dict):
                        raise SpecError(f"{key.place}: << must be followed by an alias of a mapping, such as *base.")
                    merged |= {inner: node for inner, node in source.value.items() if inner not in merged}
            elif name in own:
                self.faults.add(key.place, (), f"the key {name!r} is repeated from {own[name].place}. Keep only one.")
            else:
                own[name] = Node(value.value, key.place)
        return merged | own


def _scalar(event: Any) -> str | None:
    if event.style is None and event.tag is None:
        return None if event.value in _NULLS else Unquoted(event.value)
    # JSON escapes a character beyond 16 bits as two halves, which the parser leaves apart.
    return event.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
