"""Apply `schema.json`, the one definition of a spec: it types the written values, checks them, and gives defaults."""

import json
import math
import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import chain, islice
from typing import Any

from toyadmos2_builder.base.errors import did_you_mean, listing, nearest, suggest
from toyadmos2_builder.base.text import composed
from toyadmos2_builder.spec.model import KeyPath
from toyadmos2_builder.spec.nodes import MOST_FAULTS, Faults, Node, Unquoted, dotted, from_python

Schema = dict[str, Any]

_WHOLE = re.compile(r"[-+]?[0-9]{1,1000}")
_HEX = re.compile(r"0x[0-9a-fA-F]{1,800}")
_REAL = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_BOOLEANS = {"true": True, "false": False}


@cache
def spec_schema() -> Schema:
    """The schema with its references written out, which also makes checking several times faster."""
    schema = json.loads(files(__package__).joinpath("schema.json").read_text("utf-8"))
    definitions = schema.pop("$defs")

    def inline(part: Any) -> Any:
        if not isinstance(part, dict):
            return part
        base = inline(definitions[part["$ref"].rpartition("/")[2]]) if "$ref" in part else {}
        return base | {key: inline(value) for key, value in part.items() if key != "$ref"}

    return inline(schema)


def schema_at(keys: KeyPath) -> Schema:
    """The part of the schema for the value at `keys`; empty where it says nothing."""
    schema = spec_schema()
    for key in keys:
        schema = _child(schema, key)
    return schema


def typed(node: Node, schema: Schema) -> Node:
    """Give each scalar the type that the schema expects there, if it can be read so. Empty sections are dropped."""
    if isinstance(node.value, list):
        return Node([typed(child, _child(schema, index)) for index, child in node.children()], node.place)
    if isinstance(node.value, dict):
        children = {
            composed(key): typed(child, _child(schema, key))
            for key, child in node.children()
            if child.value is not None or not _may_be_empty(_child(schema, key))
        }
        return Node(children, node.place)
    return Node(_scalar(node.value, schema), node.place)


def check(root: Node, faults: Faults) -> None:
    """Add each departure from the schema to `faults`, in written order."""
    import jsonschema

    found: dict[KeyPath, dict[str, None]] = {}
    errors = jsonschema.Draft202012Validator(spec_schema()).iter_errors(root.plain())
    for keys, message in islice(chain.from_iterable(map(_explain, errors)), 10 * MOST_FAULTS):
        found.setdefault(keys, {})[message] = None
    for keys, node in root.walk():
        for message in found.get(keys, ()):
            faults.add(node.place, keys, message)


def with_defaults(node: Node, schema: Schema) -> Node:
    """Fill in what was left out, and put known keys in the schema's order."""
    if isinstance(node.value, list):
        return Node([with_defaults(child, _child(schema, 0)) for child in node.value], node.place)
    if not isinstance(node.value, dict):
        return node
    children = {
        key: node.value[key] if key in node.value else from_python(part["default"], node.place)
        for key, part in schema.get("properties", {}).items()
        if key in node.value or "default" in part
    } | node.value
    return Node({key: with_defaults(child, _child(schema, key)) for key, child in children.items()}, node.place)


def _child(schema: Schema, key: str | int) -> Schema:
    if isinstance(key, int):
        return schema.get("items", {})
    return schema.get("properties", {}).get(key) or schema.get("additionalProperties") or {}


def _may_be_empty(schema: Schema) -> bool:
    return "default" in schema and schema["type"] in ("object", "array")


def _words(schema: Schema) -> list[str]:
    return schema.get("enum") or schema.get("then", {}).get("enum", [])


def _scalar(value: Any, schema: Schema) -> Any:
    if value is None:
        return None
    if isinstance(value, float) and not math.isfinite(value):
        value = str(value)
    if "type" not in schema:
        return _literal(value) if isinstance(value, Unquoted) else value
    if "string" in schema["type"] and not _words(schema):
        return json.dumps(value) if isinstance(value, bool) else composed(str(value).strip())
    if isinstance(value, str):
        value = value.strip().lower() if value.strip().lower() in _words(schema) else _literal(value.strip())
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def _literal(text: str) -> Any:
    """A number or truth value as YAML 1.2 writes it, or else the text. NaN and infinity stay text."""
    number = text.replace("\N{MINUS SIGN}", "-")
    if _WHOLE.fullmatch(number):
        return int(number)
    if _HEX.fullmatch(number):
        return int(number, 16)
    if _REAL.fullmatch(number) and math.isfinite(float(number)):
        return float(number)
    return _BOOLEANS.get(text.lower(), str(text))


def _explain(error: Any) -> Iterator[tuple[KeyPath, str]]:
    keys, value = tuple(error.absolute_path), error.instance
    schema = schema_at(keys)
    known = schema.get("properties", {})
    if error.validator == "additionalProperties":
        for key in (key for key in value if key not in known):
            yield (*keys, key), f"{dotted(keys)} has the unknown key {key[:80]!r}. {_advice(key, keys, value[key])}"
    elif error.validator == "required":
        # A key that is only misspelt is reported as unknown.
        unknown = [key for key in value if key not in known and schema.get("additionalProperties") is False]
        meant = {nearest(key, known) for key in unknown[:MOST_FAULTS]}
        for key in error.validator_value:
            if key not in value and key not in meant:
                never = " It is never inherited." if key == "train" and "extends" in value else ""
                yield keys, f"{dotted(keys)} lacks {key!r}. Add it: {expected(known[key])}.{never}"
    else:
        near = did_you_mean(value, _words(schema)) if isinstance(value, str) else ""
        yield keys, f"{dotted(keys)} is {_shown(value)}; expected {expected(schema)}. {near}".rstrip()


def _advice(key: str, keys: KeyPath, value: Any) -> str:
    known = schema_at(keys)["properties"]
    advice = suggest(key, known)
    homes = [name for name, part in spec_schema()["properties"].items() if key in part.get("properties", ())]
    if homes and not keys:
        return f"It belongs under {homes[0]}; check its indentation."
    if value is None and ":" in key:
        return f"Put a space after the colon. {advice}"
    if value is None and nearest(key, known) is None:
        return f"Inside braces a comma starts a new key: put a list in [ ], and text in quotes. {advice}"
    return advice


def expected(schema: Schema) -> str:
    """The kind of value that `schema` takes, in words."""
    if "title" in schema:
        return schema["title"]
    if "enum" in schema:
        return " or ".join(schema["enum"])
    return f"a mapping with keys such as {listing(schema['properties'])}" if "properties" in schema else "a mapping"


def _shown(value: Any) -> str:
    if value is None:
        return "empty"
    text = repr(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:77]}..."
