"""A domain's scene: what happens to the machine's sound, to each noise, and to their sum."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from toyadmos2_builder.audio.effects.room import Room
from toyadmos2_builder.spec.values import Drawn, drawn_from, extremes, in_words


class Step(NamedTuple):
    """An effect as a spec states it. `keys` lead to it from the scene."""

    name: str
    value: Drawn
    keys: tuple[str | int, ...]

    def __str__(self) -> str:
        return f"{self.name} {in_words(self.value)}"


Chain = tuple[Step, ...]


@dataclass(frozen=True)
class Scene:
    machine: Chain = ()
    #: A chain for each loudspeaker. Without any, there is one that changes nothing.
    noise: tuple[Chain, ...] = ((),)
    microphone: Chain = ()
    room: Room | None = None

    @property
    def steps(self) -> Iterator[Step]:
        return (step for chain in (self.machine, *self.noise, self.microphone) for step in chain)

    @property
    def responses(self) -> set[str]:
        return {path for step in self.steps if step.name == "response" for path in extremes(step.value)}

    @property
    def fastest(self) -> float:
        """The most seconds of a recording that one second of a clip may take."""
        return max((speed for it in self.machine if it.name == "speed" for speed in extremes(it.value)), default=1.0)

    def described(self, *, noisy: bool = True) -> dict[str, str]:
        """In words, each of `machine`, `noise`, `microphone` and `room` that does something."""

        def words(chain: Chain) -> str:
            return ", then ".join(map(str, chain))

        several = len(self.noise) > 1 and noisy
        noise = "; ".join(dict.fromkeys(filter(None, map(words, self.noise)))) if noisy else ""
        texts = {
            "machine": words(self.machine),
            "noise": f"{len(self.noise)} loudspeakers{': ' * bool(noise)}{noise}" if several else noise,
            "microphone": words(self.microphone),
            "room": str(self.room or ""),
        }
        return {name: text for name, text in texts.items() if text}


def make_scene(scene: Mapping[str, Any]) -> Scene:
    """The model of a scene that passed the schema. A room without all that it needs is left out."""

    def chain(effects: Sequence[Mapping[str, Any]], *keys: str | int) -> Chain:
        steps = ((name, value, place) for place, effect in enumerate(effects) for name, value in effect.items())
        return tuple(Step(name, drawn_from(value), (*keys, place, name)) for name, value, place in steps)

    room = _room(scene.get("room", {}))
    noise = tuple(chain(effects, "noise", place) for place, effects in enumerate(scene.get("noise", ()))) or ((),)
    if room and len(noise) == 1:
        noise *= len(room.noise_at) or 1
    return Scene(
        chain(scene.get("machine", ()), "machine"), noise, chain(scene.get("microphone", ()), "microphone"), room
    )


#: What a room must state.
ROOM_KEYS = ("size_m", "rt60_s", "machine_at", "microphones_at")


def _room(room: Mapping[str, Any]) -> Room | None:
    if not all(key in room for key in ROOM_KEYS):
        return None
    noise, microphones = (
        tuple(tuple(map(float, it)) for it in room.get(key, ())) for key in ("noise_at", "microphones_at")
    )
    size, machine = (tuple(map(float, room[key])) for key in ("size_m", "machine_at"))
    return Room(size, float(room["rt60_s"]), machine, noise, microphones)
