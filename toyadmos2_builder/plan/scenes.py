"""Give each clip its chains of effects, and check a scene against the corpus."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from toyadmos2_builder.audio.effects.filters import HIGHEST_CUTOFF
from toyadmos2_builder.audio.effects.response import read_response
from toyadmos2_builder.audio.effects.room import Room, simulated
from toyadmos2_builder.audio.effects.speed import as_ratio
from toyadmos2_builder.audio.resample import frames_in, resampled_frames
from toyadmos2_builder.audio.source import is_audio
from toyadmos2_builder.audio.twins import twin_channels
from toyadmos2_builder.base.errors import AudioError, CorpusError, Fault, Location, PlanError, counted, suggest
from toyadmos2_builder.base.extras import require_extra
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.benchmark.manifest.effects import Effect, Effects, stored_room, value_in
from toyadmos2_builder.benchmark.manifest.parts import Excerpt
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.plan.clips import Setup
from toyadmos2_builder.spec.model import Domain, Spec
from toyadmos2_builder.spec.scene import Chain, Scene, Step
from toyadmos2_builder.spec.values import extremes

#: Parquet's readers refuse metadata of 100 MB, and it holds these twice, in base 64. A usual room has 1 MB.
MAX_ROOM_BYTES = 24_000_000
_RT60_TOLERANCE = 0.15


class _File(NamedTuple):
    sha256: str
    rate: int
    channels: int
    has_twins: bool


class Scenes:
    """The scenes of one spec. Each response is read once, and each room is simulated once for each rate."""

    def __init__(self, spec: Spec, catalog: Catalog) -> None:
        self._spec, self._catalog = spec, catalog
        self._files: dict[str, _File] = {}
        self._widths: dict[tuple[str, str, int, int], Setup] = {}
        self._hashes: dict[tuple[Room, int], list[str]] = {}
        #: The simulated responses, as the manifest stores them.
        self.rooms: dict[str, str] = {}

    def check_responses(self) -> None:
        """Raise `PlanError` with every response that is missing, damaged, silent or too long."""
        faults: dict[str, Fault] = {}
        for domain in self._spec.domains:
            for step in (step for step in domain.scene.steps if step.name == "response"):
                for path in (it for it in extremes(step.value) if it not in self._files and it not in faults):
                    try:
                        self._files[path] = self._read(path)
                    except (AudioError, CorpusError) as error:
                        faults[path] = self._where(domain, *step.keys).fault(str(error))
        if faults:
            raise PlanError("The spec names responses that cannot be used:", faults.values())

    def set_up(self, domain: Domain, signal: Excerpt, drawn: Callable[..., Any]) -> tuple[Excerpt, Setup]:
        """A clip's chains, and the part of its cut that is heard. `drawn` takes a stated value and its place.

        Raises:
            PlanError: channel counts or a filter do not fit the recording.
        """
        scene = domain.scene
        if scene == Scene():
            return signal, Setup(signal.frames, len(signal.channels), len(signal.channels))
        if (key := (domain.machine, domain.name, len(signal.channels), signal.rate)) not in self._widths:
            self._check_filters(domain, signal)
            self._widths[key] = self._checked_widths(domain, len(signal.channels))
        widths, rooms = self._widths[key], self._room(domain, signal.rate)

        def effects(chain: Chain, source: int | None = None) -> Effects:
            room = [Effect("room", rooms[source])] if source is not None and source < len(rooms) else []
            return *(self._effect(step, drawn(step.value, source, *step.keys)) for step in chain), *room

        machine, frames = effects(scene.machine, 0), signal.frames
        if speed := value_in(machine, "speed"):
            # Every take gives the length that the fastest would, so the length does not tell the speed.
            frames = frames_in(domain.clip_seconds, signal.rate) if domain.clip_seconds else int(frames / scene.fastest)
            frames = resampled_frames(
                resampled_frames(frames, signal.rate, self._spec.sample_rate), self._spec.sample_rate, signal.rate
            )
            signal = signal._replace(frames=max(1, min(signal.frames, math.ceil(frames * speed))))
        noises = tuple(effects(chain, source) for source, chain in enumerate(scene.noise, start=1))
        return signal, widths._replace(
            frames=frames, machine=machine, loudspeakers=noises, microphone=effects(scene.microphone)
        )

    def _effect(self, step: Step, value: Any) -> Effect:
        if step.name == "response":
            return Effect(step.name, value, self._files[value].sha256, self._files[value].rate)
        return Effect(step.name, float(as_ratio(value)) if step.name == "speed" else value)

    def _where(self, domain: Domain, *keys: str | int) -> Location:
        return self._spec.where("machines", domain.machine, domain.name, "scene", *keys)

    def _read(self, path: str) -> _File:
        corpus = self._catalog.corpus
        assert corpus is not None
        if not corpus.has(path):
            hint = suggest(path, self._catalog.unmatched or [it for it in corpus.files if is_audio(it)][:10_000])
            raise CorpusError(
                f"the corpus has no file {path!r}. Paths are relative to the corpus, and a further folder is added "
                f"as --corpus NAME=DIR. {hint}"
            )
        decoded = read_response(corpus.source(path))
        if twins := twin_channels(corpus.source(path)):
            log.warning(
                "Channels %d and %d of the response %s are the same, so they are one microphone.", *twins[0], path
            )
        return _File(decoded.sha256, decoded.rate, decoded.stored.shape[1], bool(twins))

    def _check_filters(self, domain: Domain, signal: Excerpt) -> None:
        for step in (step for step in domain.scene.steps if step.name.endswith("_hz")):
            if (hertz := max(extremes(step.value))) > HIGHEST_CUTOFF * signal.rate:
                raise PlanError(
                    self._where(domain, *step.keys).fault(
                        f"{step.name} is {hertz:g}, and {signal.recordings[0]} holds nothing above "
                        f"{signal.rate / 2:g} Hz. Give at most {HIGHEST_CUTOFF * signal.rate:g}, or remove the filter."
                    )
                )

    def _checked_widths(self, domain: Domain, recorded: int) -> Setup:
        """A setup with nothing but its channel counts."""
        scene = domain.scene
        mixed = self._through(domain, scene.machine, recorded, scene.room)
        noises = [self._through(domain, chain, 1, scene.room) for chain in scene.noise if self._spec.noisy] or [1]
        if max(noises) > 1 and (wrong := [n for n, width in enumerate(noises) if width != mixed]):
            raise PlanError(
                self._where(domain, "noise", wrong[0]).fault(
                    f"loudspeaker {wrong[0] + 1} reaches {counted(noises[wrong[0]], 'microphone')}, and the machine "
                    f"reaches {mixed}. Give the machine and every loudspeaker responses with as many channels."
                )
            )

        def tells_apart(chain: Chain) -> bool:
            """Whether some effect surely gives each microphone another sound."""
            files = ([self._files[it] for it in extremes(step.value)] for step in chain if step.name == "response")
            in_room = scene.room is not None and len(scene.room.microphones_at) > 1
            return in_room or any(all(it.channels > 1 and not it.has_twins for it in own) for own in files)

        written = self._through(domain, scene.microphone, mixed, None)
        return Setup(0, mixed, written, max(noises) > 1 and any(map(tells_apart, scene.noise)))

    def _through(self, domain: Domain, chain: Chain, width: int, room: Room | None) -> int:
        """The number of channels after a chain."""
        steps = [
            (step.keys, {self._files[path].channels: path for path in extremes(step.value)})
            for step in chain
            if step.name == "response"
        ]
        for keys, names in [*steps, *([(("room",), {len(room.microphones_at): "the room"})] if room else [])]:
            told = ", and ".join(f"{name} has {counted(count, 'channel')}" for count, name in names.items())
            if len(names) > 1:
                raise PlanError(self._where(domain, *keys).fault(f"{told}. Choose among responses with as many."))
            (count,) = names
            if width > 1 and count not in (1, width):
                raise PlanError(
                    self._where(domain, *keys).fault(
                        f"{told}, but the sound already has {width}. Give it one channel or {width}, or start from one "
                        "channel: set audio.channels to separate, and keep one response with several."
                    )
                )
            width = max(width, count)
        return width

    def _room(self, domain: Domain, rate: int) -> list[str]:
        """The hashes of the responses of the machine and of each loudspeaker."""
        if (room := domain.scene.room) is None:
            return []
        if (room, rate) not in self._hashes:
            place = self._where(domain, "room")
            require_extra("room", f"{place}: a simulated room", "pyroomacoustics")
            size = 4 * room.rt60_s * rate * len(room.microphones_at) * (1 + len(room.noise_at))
            if (size := size + 0.75 * sum(map(len, self.rooms.values()))) > MAX_ROOM_BYTES:
                raise PlanError(
                    place.fault(
                        f"with this room, the simulated responses come to {size / 1e6:.0f} MB; the limit is "
                        f"{MAX_ROOM_BYTES / 1e6:.0f} MB. Use fewer rooms, microphones or loudspeakers."
                    )
                )
            acoustics = simulated(room, rate)
            if any(abs(seconds / room.rt60_s - 1) > _RT60_TOLERANCE for seconds in acoustics.rt60_s):
                log.warning(
                    "%s: this room's responses ring for %.2f to %.2f s, and rt60_s is %g. The time varies so much with "
                    "the position in a long or flat room, and close to a source.",
                    place,
                    *acoustics.rt60_s,
                    room.rt60_s,
                )
            stored = [stored_room(wav) for wav in acoustics.wavs]
            self._hashes[room, rate] = [sha256 for sha256, _ in stored]
            self.rooms.update(stored)
        return self._hashes[room, rate]
