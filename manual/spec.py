"""Read the keys of a spec from its schema."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML

from toyadmos2_builder.spec.schema import Schema, expected, spec_schema


@dataclass(frozen=True)
class Key:
    """One key. `default` and `example` are YAML, and `section` is the title of the section that has its own keys."""

    name: str
    description: str
    expected: str
    required: bool
    default: str
    example: str
    section: str
    guide: str


@dataclass(frozen=True)
class Section:
    title: str
    description: str
    keys: list[Key]


def sections() -> list[Section]:
    """The top level, and then each definition that has an `x-section`. Those are used in many places."""
    root = spec_schema()
    found = [({"title": "Top level", "description": "These keys go at the top of the file."}, root)]
    made = []
    for heading, schema in found:
        keys = []
        for name, part, required in _walk(schema):
            keys.append(_key(name, part, required))
            inner = _with_section(part)
            if inner and all(inner["x-section"] != known for known, _ in found):
                found.append((inner["x-section"], inner))
        made.append(Section(heading["title"], heading["description"], keys))
    return made


def _walk(schema: Schema, prefix: str = "") -> Iterator[tuple[str, Schema, bool]]:
    """Each key below `schema` that no other section has: its dotted name, its schema, and whether it is required."""
    for name, part in schema.get("properties", {}).items():
        yield f"{prefix}{name}", part, name in schema.get("required", ())
        if not _with_section(part):
            yield from _walk(part, f"{prefix}{name}.")
    for part in _contents(schema):
        yield from _walk(part, prefix and f"{prefix[:-1]}[].")


def _contents(schema: Schema) -> list[Schema]:
    """The schemas of a list's items, and of a mapping's values under names that the user chooses."""
    return [part for word in ("items", "additionalProperties") if isinstance(part := schema.get(word), dict)]


def _with_section(schema: Schema) -> Schema | None:
    return schema if "x-section" in schema else next(filter(None, map(_with_section, _contents(schema))), None)


def _key(name: str, schema: Schema, required: bool) -> Key:
    inner = _with_section(schema)
    return Key(
        name=name,
        description=schema["description"],
        expected=expected(schema),
        required=required,
        default=_yaml(schema["default"]) if schema.get("default", {}) != {} else "",
        example=f"{name.rpartition('.')[2]}: {_yaml(schema['examples'][0])}" if "examples" in schema else "",
        section=inner["x-section"]["title"] if inner else "",
        guide=schema.get("x-guide", ""),
    )


def _yaml(value: Any) -> str:
    """On one line. ruamel would drop the braces of a list's one-key mapping, so it writes only the scalars."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_yaml, value)) + "]"
    text = io.StringIO()
    # As a list's item, a scalar is quoted wherever braces or brackets need that.
    YAML(typ="safe", pure=True).dump([value], text)
    return text.getvalue().strip()[1:-1]
