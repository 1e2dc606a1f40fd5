"""The keys in which two specs differ."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

#: Top-level keys that have no bearing on which clips are made, or on their samples.
_DESCRIPTIVE = ("name", "version", "description", "baseline", "accept", "challenge", "publish", "tree")


class KeyChange(NamedTuple):
    """One value of a resolved spec, before and after. None stands for a key that is null or not stated."""

    keys: tuple[str, ...]
    before: Any
    after: Any

    @property
    def key(self) -> str:
        """The key as `--set` takes it, such as `mix.level`."""
        return ".".join(self.keys)

    @property
    def steers_clips(self) -> bool:
        return self.keys[0] not in _DESCRIPTIVE

    def __str__(self) -> str:
        if isinstance(self.before or self.after, Mapping) and None in (self.before, self.after):
            return f"{self.key}: {'added' if self.before is None else 'removed'}"
        before, after = (json.dumps(value, ensure_ascii=False) for value in (self.before, self.after))
        return f"{self.key}: {before} -> {after}"


def spec_changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[KeyChange]:
    """Compare two specs' resolved data. The order of keys counts only for a machine's domains, which fill in order."""
    return list(_changes((), before, after))


def _changes(keys: tuple[str, ...], before: Any, after: Any) -> Iterator[KeyChange]:
    if not (isinstance(before, Mapping) and isinstance(after, Mapping)):
        if before != after:
            yield KeyChange(keys, before, after)
        return
    for key in dict.fromkeys([*before, *after]):
        yield from _changes((*keys, key), before.get(key), after.get(key))
    if len(keys) == 2 and keys[0] == "machines":
        orders = [key for key in before if key in after], [key for key in after if key in before]
        if orders[0] != orders[1]:
            yield KeyChange(keys, *orders)
