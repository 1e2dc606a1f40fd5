"""`--set KEY=VALUE`: changes to a spec as it was written, so that domains inherit them."""

import re

from toyadmos2_builder.base.errors import Location, SpecError, suggest
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.spec.model import KeyPath
from toyadmos2_builder.spec.nodes import Faults, Node, dotted
from toyadmos2_builder.spec.schema import schema_at
from toyadmos2_builder.spec.syntax import parse

_DOMAIN_DEPTH = 3


def apply_override(root: Node, override: str, faults: Faults, cleared: set[KeyPath]) -> Node:
    """Set one value, read as YAML. `null` removes a key; `cleared` gains those that it removed inside a domain.

    Raises:
        SpecError: the text is not KEY=VALUE, names a machine, domain or list item that is not there, or removes a key
            that no spec has.
    """
    place = Location(f"--set {override[:100]}")
    path, _, text = (part.strip() for part in override.partition("="))
    if not path or not text:
        raise SpecError(f"{place}: expected KEY=VALUE, such as mix.level=clip. The value null removes a key.")
    value = Node(parse(text, lambda line: place, faults).value, place)
    parts = re.sub(r"\[(\d+)\]", r".\1", path).split(".")
    if "" in parts or len(parts) > 20:
        raise SpecError(f"{place}: the key is not names joined by dots, such as mix.level.")

    def change(node: Node, parts: list[str], keys: KeyPath) -> Node:
        if not parts:
            return value
        if isinstance(node.value, list):
            if parts[0] not in map(str, range(len(node.value))):
                raise SpecError(f"{place}: {dotted(keys)} is a list of {len(node.value)}. Count its items from 0.")
            items, index = list(node.value), int(parts[0])
            items[index] = change(items[index], parts[1:], (*keys, index))
            return Node(items, node.place)
        children = _as_mapping(node, keys)
        # A machine's or a domain's name may itself hold dots.
        length = next((n for n in range(len(parts), 1, -1) if ".".join(parts[:n]) in children), 1)
        key, rest = ".".join(parts[:length]), parts[length:]
        in_machines = keys[:1] == ("machines",)
        in_domain = in_machines and len(keys) >= _DOMAIN_DEPTH
        removing = value.value is None and not rest
        if key not in children and in_machines and not in_domain and (rest or removing):
            raise SpecError(f"{place}: {dotted(keys)} has no {key!r}. {suggest(key, children)}")
        if value.value is None and key not in children and not in_machines:
            _check_possible(place, keys, parts)
            log.warning("%s: the spec does not set %s, so there is nothing to remove.", place, path[:100])
            return node
        if removing and key in children:
            if not in_domain:
                return Node({name: child for name, child in children.items() if name != key}, node.place)
            cleared.add((*keys, key))
        child = change(children.get(key, Node(None, place)), rest, (*keys, key))
        return Node(children | {key: child}, node.place)

    return change(root, parts, ())


def _check_possible(place: Location, keys: KeyPath, parts: list[str]) -> None:
    """A misspelt key is absent too, and the key that was meant would stay."""
    for part in parts:
        schema = schema_at(keys)
        if schema.get("additionalProperties") is False and part not in schema["properties"]:
            raise SpecError(f"{place}: {dotted(keys)} has no key {part!r}. {suggest(part, schema['properties'])}")
        keys = (*keys, part)


def _as_mapping(node: Node, keys: KeyPath) -> dict[str, Node]:
    if isinstance(node.value, dict):
        return node.value
    return {"count": node} if node.value is not None and keys[-1] in ("train", "anomaly") else {}
