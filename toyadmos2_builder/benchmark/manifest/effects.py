"""Chains of effects as a manifest stores them: JSON text in the rows, and simulated rooms in the metadata."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import pyarrow as pa

from toyadmos2_builder.audio.colours import COLOURS
from toyadmos2_builder.base.files import is_outside
from toyadmos2_builder.benchmark.manifest.parts import parts_in
from toyadmos2_builder.spec.schema import schema_at

MICROPHONE = "microphone_effects"
#: The metadata's key for the simulated responses: each one's WAV in base 64, under the hash of that WAV.
ROOMS = "rooms"
_HASH = "[0-9a-f]{64}"
_STATED = schema_at(("machines", "", "", "scene", "machine"))
#: A generated source, a room and a channel may be added to those that a spec states.
_MOST_EFFECTS = _STATED["maxItems"] + 3


class Effect(NamedTuple):
    """One link of a chain, with what was drawn for it. docs/manifest.md lists the names."""

    name: str
    value: Any
    #: Of a response's file.
    sha256: str | None = None
    rate: int | None = None

    @property
    def response(self) -> str | None:
        """A name for the content of the response that it convolves with. A file's hash leaves out its rate."""
        return self.value if self.name == "room" else self.sha256 and f"{self.sha256} {self.rate}"


Effects = tuple[Effect, ...]


def effects_columns(columns: Sequence[str]) -> list[str]:
    return [name for name in (*(part.effects for part in parts_in(columns)), MICROPHONE) if name in columns]


def value_in(effects: Effects, name: str, default: Any = None) -> Any:
    return next((effect.value for effect in effects if effect.name == name), default)


def dump_effects(effects: Effects) -> str | None:
    links = [{it.name: it.value, **({"sha256": it.sha256, "rate": it.rate} if it.sha256 else {})} for it in effects]
    return json.dumps(links, ensure_ascii=False) if links else None


@lru_cache(4096)
def read_effects(text: str | None) -> Effects:
    """Raises `ValueError` unless a build could have written the text."""
    if text is None:
        return ()
    with suppress(TypeError, AttributeError, RecursionError):
        links = json.loads(text)
        effects = tuple(
            Effect(name, value, it.get("sha256"), it.get("rate")) for it in links for name, value in [*it.items()][:1]
        )
        if 0 < len(effects) <= _MOST_EFFECTS and dump_effects(effects) == text and all(map(_is_possible, effects)):
            return effects
    raise ValueError("this is no chain of effects")


def is_chain(text: str | None) -> bool:
    try:
        read_effects(text)
    except ValueError:
        return False
    return True


def _is_possible(effect: Effect) -> bool:
    name, value, sha256, rate = effect
    if name == "room":
        return sha256 is None and bool(re.fullmatch(_HASH, value))
    if name == "response":
        return bool(re.fullmatch(_HASH, sha256 or "") and value) and isinstance(rate, int) and not is_outside(value)
    if sha256 is not None or isinstance(value, bool):
        return False
    if name in (*COLOURS, "to_channel"):
        return isinstance(value, int) and value >= (name == "to_channel")
    limits = _STATED["items"]["properties"].get(name)
    return bool(limits) and limits["minimum"] <= value <= limits["maximum"]


def effects_in(table: pa.Table) -> Iterator[tuple[str, Effect]]:
    """Each machine with each of its effects, at least once. Text that is no chain is passed over."""
    for name in effects_columns(table.column_names):
        if table[name].null_count < len(table):
            distinct = table.select(["machine", name]).group_by(["machine", name], use_threads=False).aggregate([])
            for machine, text in zip(distinct["machine"].to_pylist(), distinct[name].to_pylist(), strict=True):
                with suppress(ValueError):
                    yield from ((machine, effect) for effect in read_effects(text))


def responses_in(table: pa.Table) -> dict[str, str]:
    """The files of the corpus that served as responses, each with its hash."""
    return {effect.value: effect.sha256 for _, effect in effects_in(table) if effect.sha256}


def stored_room(wav: bytes) -> tuple[str, str]:
    """A simulated response's key and value under `ROOMS`."""
    return hashlib.sha256(wav).hexdigest(), base64.b64encode(wav).decode()


def rooms_in(metadata: Mapping[str, Any]) -> dict[str, bytes]:
    """The WAV of each simulated response, by its hash. Those that are damaged are left out."""
    rooms, stored = {}, metadata.get(ROOMS)
    for sha256, text in stored.items() if isinstance(stored, dict) else ():
        with suppress(ValueError, TypeError):
            if stored_room(wav := base64.b64decode(text))[0] == sha256:
                rooms[sha256] = wav
    return rooms
