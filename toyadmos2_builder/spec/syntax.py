"""Read and write YAML 1.2, which JSON is part of."""

import io
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from ruamel.yaml import YAML, nodes
from ruamel.yaml.composer import Composer
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.representer import SafeRepresenter

from toyadmos2_builder.base.errors import Location, SpecError
from toyadmos2_builder.spec.nodes import MAX_BYTES, Faults, Node, Unquoted, check_size

_NULLS = {"", "~", "null", "Null", "NULL"}
_TEXT_TAGS = {"!", "tag:yaml.org,2002:str"}
#: By the character at which the parser stopped, or at which the value began.
_HINTS = {
    "\t": "Indent with spaces, not tabs.",
    "`": "Remove the ``` lines around the spec.",
    '"': "Close the quotes, and write paths with forward slashes or in single quotes.",
    **dict.fromkeys("*&", "Put text that starts with * or & in quotes."),
}
#: Spaces that YAML takes for letters: no-break ones from web pages, and the wide one of East Asian keyboards.
_ODD_SPACE = "[\xa0\u2002-\u200a\u202f\u3000]"
_ODD_SPACE_HINT = "There is a no-break or wide space, as in text copied from a web page. Type a plain space instead."
#: The parser reads past these, and stops a line later.
_HINTS_BY_LINE = {
    rf"(?:^ *-?|:){_ODD_SPACE}": _ODD_SPACE_HINT,
    r"(?:^|\s)/[/*]\s|^\s*//": "A comment starts with #, also in JSON. Change or remove the // or /* comment.",
}
_HINT = "Check the indentation and brackets there, and put text that holds { } [ ] : , or # in quotes."


def parse(source: bytes | str, place: Callable[[int], Location], faults: Faults) -> Node:
    """Read one document. `place` names a line. Repeated keys go to `faults`.

    Raises:
        SpecError: it is not YAML or JSON, or is past a limit.
    """
    yaml = YAML(typ="safe", pure=True)
    yaml.Composer = partial(_LimitedComposer, place)  # type: ignore[assignment]
    try:
        documents = [node for it in yaml.compose_all(source) if (node := _read(it, place, faults)).value is not None]
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        begun = f" {error.context}, from line {error.context_mark.line + 1}," if error.context_mark else ""
        text = source if isinstance(source, str) else source.decode(yaml.reader.encoding or "utf-8", "replace")
        signs = (text[mark.index : mark.index + 1] for mark in (error.problem_mark, error.context_mark) if mark)
        near = "\n".join(text.split("\n")[max(0, line - 2) : line])
        by_line = (hint for sign, hint in _HINTS_BY_LINE.items() if re.search(sign, near, re.MULTILINE))
        hint = next(filter(None, (*map(_HINTS.get, signs), *by_line)), _HINT)
        raise SpecError(place(line).fault(f"this is not valid YAML or JSON:{begun} {error.problem}. {hint}")) from None
    except ReaderError as error:
        line = source[: error.position].count(b"\n") + 1 if isinstance(source, bytes) else 1
        raise SpecError(
            place(line).fault(f"this is not UTF-8 text ({error.reason}). Save the spec as plain text in UTF-8.")
        ) from None
    except (AssertionError, ValueError, OverflowError) as error:
        # The parser asserts on a %YAML directive's version, and does not check the range of an escaped character.
        raise SpecError(f"{faults.origin}: this is not valid YAML 1.2 or JSON ({error}). Mend it.") from None
    if len(documents) > 1:
        raise SpecError(documents[1].place.fault("a second document starts here. Remove the --- above it."))
    return documents[0] if documents else Node(None, place(1))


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


class _LimitedComposer(Composer):
    """Stops at a limit or a tag as soon as it comes to it: composing all of a large file would take seconds."""

    def __init__(self, place: Callable[[int], Location], loader: YAML) -> None:
        super().__init__(loader)
        self.warn_double_anchors = False
        self._place, self._items, self._levels = place, 0, 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.parser.peek_event()
        place, tag = self._place(event.start_mark.line + 1), getattr(event, "tag", None)
        self._items += 1
        check_size(place, items=self._items, depth=self._levels)
        if tag is not None and str(tag) not in _TEXT_TAGS:
            raise SpecError(place.fault(f"a spec has no use for the tag {tag}. Remove it, or quote the text."))
        self._levels += 1
        node = super().compose_node(parent, index)
        self._levels -= 1
        if tag is not None and isinstance(node, nodes.ScalarNode):
            node.style = "'"
        return node


def _read(document: Any, place: Callable[[int], Location], faults: Faults) -> Node:
    """Turn the composer's nodes into ours. What an alias stands for counts toward the limits each time."""
    items = characters = 0

    def read(node: Any, depth: int) -> Node:
        nonlocal items, characters
        at, is_scalar = place(node.start_mark.line + 1), isinstance(node, nodes.ScalarNode)
        items, characters = items + 1, characters + (len(node.value) if is_scalar else 0)
        check_size(at, items=items, characters=characters, depth=depth)
        if is_scalar and node.style is None:
            return Node(None if node.value in _NULLS else Unquoted(node.value), at)
        if is_scalar:
            # JSON escapes a character beyond 16 bits as two halves, which the parser leaves apart.
            return Node(node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace"), at)
        if isinstance(node, nodes.SequenceNode):
            return Node([read(child, depth + 1) for child in node.value], at)
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for written, child in node.value:
            key, value = read(written, depth + 1), read(child, depth + 1)
            name = str(written.value if key.value is None else key.value).strip()
            if isinstance(key.value, dict | list) or not name:
                raise SpecError(key.place.fault(f"a key must be text, and not empty. {_HINT}"))
            # Indented with such spaces, a key would land in the mapping above its own.
            misread = f":{_ODD_SPACE}" + ("" if node.flow_style else f"|^{_ODD_SPACE}")
            if isinstance(key.value, Unquoted) and re.search(misread, key.value):
                raise SpecError(key.place.fault(f"the key {name[:80]!r} cannot be read. {_ODD_SPACE_HINT}"))
            if name == "<<" and isinstance(key.value, Unquoted):
                for source in value.value if isinstance(value.value, list) else [value]:
                    if not isinstance(source.value, dict):
                        raise SpecError(key.place.fault("<< must be followed by an alias of a mapping, such as *base."))
                    merged |= {inner: it for inner, it in source.value.items() if inner not in merged}
            elif name in own:
                faults.add(key.place, (), f"the key {name!r} is repeated from {own[name].place}. Keep only one.")
            else:
                own[name] = Node(value.value, key.place)
        return Node(merged | own, at)

    return read(document, 0)
