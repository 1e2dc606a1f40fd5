"""What the schema cannot say of ranges and scenes. What needs the corpus is checked by the planner."""

import math
from collections.abc import Iterator

from toyadmos2_builder.audio.effects.room import MAX_REFLECTIONS, Room
from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.base.files import is_outside
from toyadmos2_builder.spec.model import Domain, KeyPath
from toyadmos2_builder.spec.nodes import Faults, Node, dotted
from toyadmos2_builder.spec.scene import ROOM_KEYS, Scene
from toyadmos2_builder.spec.schema import schema_at
from toyadmos2_builder.spec.values import extremes

#: A point source grows without bound toward its centre, and no machine is so small.
_NEAREST_M = 0.01


def check_drawn(domain: Node, at: KeyPath, faults: Faults) -> None:
    """Ranges must rise, and what is drawn must keep to the limits of a plain value."""
    for keys, node in domain.walk(at):
        if not isinstance(node.value, dict) or keys[-1] in ("select", "exclude"):
            continue
        for word in {"between", "one_of"} & {*node.value}:
            values, schema = node.value[word].plain(), schema_at(keys)
            if word == "between" and values[0] > values[1]:
                faults.add(
                    node.place, keys, f"{dotted(keys)} is between {values[0]} and {values[1]}. Put the lower first."
                )
            elif "minimum" in schema and (
                wrong := [it for it in values if not schema["minimum"] <= it <= schema["maximum"]]
            ):
                faults.add(node.place, keys, f"{dotted(keys)} may be {wrong[0]}; expected {schema['title']}.")


def check_scene(node: Node, domain: Domain, noisy: bool, faults: Faults) -> None:
    if (written := node.value.get("scene")) is None:
        return
    at = ("machines", domain.machine, domain.name, "scene")
    found = [*_chain_faults(domain.scene)]
    if room := domain.scene.room:
        found += _room_faults(room, len(domain.scene.noise), noisy)
    elif "room" in written.value:
        lacking = [key for key in ROOM_KEYS if key not in written.value["room"].value]
        found.append((("room",), f"lacks {listing(lacking)}. A room needs {listing(ROOM_KEYS)}."))
    for keys, message in dict.fromkeys(found):
        faults.add(written.at(keys).place, at, f"{dotted((*at, *keys))} {message}")


def _chain_faults(scene: Scene) -> Iterator[tuple[KeyPath, str]]:
    for name, value, keys in scene.steps:
        if name == "speed" and keys[0] == "microphone":
            yield keys, "cannot be, because a microphone does not change the speed. Put it under machine or noise."
        elif name == "speed" and keys[-2] != 0:
            yield keys, "must come first in its chain, and only once. Move it to the front."
        elif name == "response" and (outside := [path for path in extremes(value) if is_outside(path)]):
            yield keys, f"is {outside[0]!r}; expected a path within the corpus. Add its folder as --corpus NAME=DIR."


def _room_faults(room: Room, loudspeakers: int, noisy: bool) -> Iterator[tuple[KeyPath, str]]:
    sources = {("room", "machine_at"): room.machine_at} | {
        ("room", "noise_at", n): it for n, it in enumerate(room.noise_at)
    }
    microphones = {("room", "microphones_at", n): it for n, it in enumerate(room.microphones_at)}
    size = " x ".join(f"{side:g}" for side in room.size_m)
    for keys, point in (*sources.items(), *microphones.items()):
        if not all(0 < at < side for at, side in zip(point, room.size_m, strict=True)):
            yield keys, f"is {list(point)}, which is not inside the room of {size} m. Count metres from one corner."
    for number, (keys, point) in enumerate(microphones.items()):
        if any(math.dist(point, it) < _NEAREST_M for it in (*sources.values(), *room.microphones_at[:number])):
            yield keys, f"is within {_NEAREST_M} m of the machine, a loudspeaker or another microphone. Move it away."
    if noisy and not room.noise_at:
        yield ("room",), "lacks noise_at, and the spec mixes in noise. Add the position of each loudspeaker."
    elif room.noise_at and loudspeakers != len(room.noise_at):
        yield (
            ("noise",),
            (
                f"has {loudspeakers} chains, and room.noise_at has {len(room.noise_at)} positions. "
                "Give a chain for each, one for all, or null."
            ),
        )
    if room.reflections > MAX_REFLECTIONS:
        longest = math.floor(100 * room.rt60_s * MAX_REFLECTIONS / room.reflections) / 100
        yield (
            ("room", "rt60_s"),
            (
                f"is {room.rt60_s:g} s; a room of {size} m can be simulated up to {longest:g} s. "
                "Lower it, or use measured responses."
            ),
        )
