"""A plan: every clip of a benchmark, with every choice made and no audio read."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import pyarrow as pa

from toyadmos2_builder.audio.resample import resampled_frames
from toyadmos2_builder.audio.wav import wav_size
from toyadmos2_builder.base.errors import PlanError
from toyadmos2_builder.benchmark.layout import AUDIO
from toyadmos2_builder.benchmark.manifest.effects import MICROPHONE, Effects, dump_effects
from toyadmos2_builder.benchmark.manifest.parts import SIGNAL, Excerpt, PartColumns, noise_columns
from toyadmos2_builder.benchmark.manifest.schema import manifest_schema
from toyadmos2_builder.spec.model import Spec
from toyadmos2_builder.spec.rules import MAX_ROWS
from toyadmos2_builder.task.columns import ATTRIBUTE_PREFIX
from toyadmos2_builder.task.snr import Snr
from toyadmos2_builder.task.words import Split

#: A clip is mixed in memory. This is 11 minutes of one channel at 48 kHz.
MAX_CLIP_SAMPLES = 2**25


class Setup(NamedTuple):
    """A clip's shape, and its scene with every value drawn."""

    #: At the machine's rate.
    frames: int
    #: The channels on which the parts are added up, and those of the WAV.
    mixed: int
    written: int
    #: Whether the loudspeakers' chains give each of the former a sound of its own.
    spreads_noise: bool = False
    machine: Effects = ()
    loudspeakers: tuple[Effects, ...] = ((),)
    microphone: Effects = ()


class PlannedNoise(NamedTuple):
    """What one loudspeaker plays. Generated noise has no recordings."""

    excerpt: Excerpt
    effects: Effects
    #: Counts the silent excerpts that were passed over.
    rank: int = 0


class PlannedClip(NamedTuple):
    """One clip, which becomes a WAV at each SNR. `damage` and attribute values are "" where there is none."""

    #: Below `audio/<snr>/`. Its last part is the clip's id.
    path: str
    machine: str
    section: str
    domain: str
    role: str
    split: str
    label: str
    damage: str
    snr_offset_db: float
    attributes: Mapping[str, str]
    #: In a clip of noise alone it has no recordings, and only gives the channels and the rate.
    signal: Excerpt
    setup: Setup
    noise_kind: str = ""
    #: `plan.noise.add_noise` fills in the rest.
    noises: tuple[PlannedNoise, ...] = ()
    noise_place: int = 0

    @property
    def is_mixed(self) -> bool:
        """Whether it gets noise at an SNR."""
        return self.split != Split.SUPPLEMENTAL or self.label == "noise"


class Tally(NamedTuple):
    """How much audio one place in the task has, at each SNR."""

    machine: str
    domain: str
    split: str
    label: str
    damage: str
    clips: int
    takes: int


@dataclass(frozen=True, repr=False)
class Plan:
    """A spec and its clips.

    Raises:
        PlanError: there are no clips or too many, a clip is too long or too short, or two share a path.
    """

    spec: Spec
    clips: Sequence[PlannedClip]
    #: What chose the clips, as the manifest records it.
    origin: str = "spec"
    #: The simulated responses, as the manifest stores them.
    rooms: Mapping[str, str] = field(default_factory=dict)
    #: For each machine, the cuts whose mean RMS is its level, by their length in seconds.
    level_cuts: Mapping[str, Mapping[float | None, Sequence[Excerpt]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.clips:
            raise PlanError(f"{self.spec.origin}: every count is 0, so there is nothing to build. Ask for some clips.")
        if self.files > MAX_ROWS:
            raise PlanError(
                f"{self.spec.origin}: this makes {self.files:,} WAVs; the limit is {MAX_ROWS:,}. "
                "Ask for fewer clips or SNRs, or build several benchmarks."
            )
        if faults := list(dict.fromkeys([*self._length_faults(), *self._path_faults()])):
            raise PlanError(f"{self.spec.origin} cannot be built:", faults, shown=10)

    def __repr__(self) -> str:
        return f"Plan({self.spec.name!r}, {len(self.clips):,} clips, {self.files:,} WAVs)"

    @property
    def files(self) -> int:
        return sum(map(self._copies, self.clips))

    @property
    def size_bytes(self) -> int:
        """The size of all WAVs."""
        return sum(
            wav_size(self._frames(clip), clip.setup.written, self.spec.bits) * self._copies(clip) for clip in self.clips
        )

    def cells(self) -> list[Tally]:
        """Clips and takes per machine, domain, split, label and damage, in the order of the clips."""
        takes: dict[tuple[str, str, str, str, str], list[str]] = defaultdict(list)
        for clip in self.clips:
            takes[clip.machine, clip.domain, clip.split, clip.label, clip.damage].append(clip.signal.take)
        return [Tally(*place, len(names), len(set(names) - {""})) for place, names in takes.items()]

    def table(self, levels: Mapping[str, float]) -> pa.Table:
        """The manifest's columns that need no audio, with a row per clip and SNR. `levels` is Eq. 1's, per machine."""
        clips = self.clips
        attributes = sorted({name for clip in clips for name, value in clip.attributes.items() if value})
        families = [noise_columns(number + 1) for number in range(max(1, *(len(clip.noises) for clip in clips)))]
        schema = manifest_schema([*(ATTRIBUTE_PREFIX + name for name in attributes), *(it.start for it in families)])
        text = cache(dump_effects)

        def typed(**columns: list) -> dict[str, pa.Array]:
            return {name: pa.array(values, schema.field(name).type) for name, values in columns.items()}

        def part(
            columns: PartColumns, excerpts: Sequence[Excerpt | None], chains: Iterable[Effects]
        ) -> dict[str, pa.Array]:
            stored = [_stored(excerpt) for excerpt in excerpts]
            own = {name: [values[place] for values in stored] for place, name in enumerate(columns.excerpt)}
            return typed(**own, **{columns.effects: list(map(text, chains))})

        keeps_offset = self.spec.level != "clip"
        names = ("machine", "section", "domain", "role", "split", "label", "snr_offset_db")
        shared = typed(
            **{name: [getattr(clip, name) for clip in clips] for name in names},
            **{ATTRIBUTE_PREFIX + name: [clip.attributes.get(name) or None for clip in clips] for name in attributes},
            clip_id=[clip.path.rpartition("/")[2] for clip in clips],
            damage=[clip.damage or None for clip in clips],
            sample_rate=[self.spec.sample_rate] * len(clips),
            frames=[self._frames(clip) for clip in clips],
            channels=[clip.setup.written for clip in clips],
            bits=[self.spec.bits] * len(clips),
            # An offset that is null is measured, and taken out.
            signal_offset=[[0.0] * len(it.signal.recordings) or None if keeps_offset else None for it in clips],
            level_rms=[levels.get(clip.machine) for clip in clips],
            **{MICROPHONE: [text(clip.setup.microphone) for clip in clips]},
        )
        shared |= part(SIGNAL, [clip.signal for clip in clips], (clip.setup.machine for clip in clips))
        noise = typed(noise_kind=[clip.noise_kind if clip.noises else None for clip in clips])
        for number, columns in enumerate(families):
            own = [clip.noises[number] if number < len(clip.noises) else None for clip in clips]
            noise |= part(columns, [it and it.excerpt for it in own], (it.effects if it else () for it in own))
            noise |= typed(**{columns.offset: [None] * len(clips)})
        no_noise = {name: pa.nulls(len(clips), column.type) for name, column in noise.items()}
        tables = []
        for snr_db in self.spec.snr_db:
            folder = f"{AUDIO}/{Snr.of(snr_db).folder}/"
            place = typed(path=[folder + clip.path for clip in clips], snr_db=[snr_db] * len(clips))
            table = pa.table({**place, **shared, **(no_noise if snr_db is None else noise)})
            is_whole = snr_db is not None or not table[SIGNAL.recording].null_count
            tables.append(table if is_whole else table.filter(table[SIGNAL.recording].is_valid()))
        return pa.concat_tables(tables)

    def _copies(self, clip: PlannedClip) -> int:
        """A clip has a WAV at each SNR, but noise alone has none that is clean."""
        return len(self.spec.snr_db) - (not clip.signal.recordings and None in self.spec.snr_db)

    def _frames(self, clip: PlannedClip) -> int:
        return resampled_frames(clip.setup.frames, clip.signal.rate, self.spec.sample_rate)

    def _length_faults(self) -> list[str]:
        faults = []
        for clip in (clip for clip in self.clips if clip.signal.recordings):
            signal, frames = clip.signal, self._frames(clip)
            samples = max(signal.frames, clip.setup.frames, frames) * clip.setup.written
            if samples > MAX_CLIP_SAMPLES:
                faults.append(
                    f"{signal.recordings[0]} gives a clip of {signal.frames / signal.rate:,.0f} s and {samples:,} "
                    f"samples; the limit is {MAX_CLIP_SAMPLES:,}. Cut it with a lower audio.clip_seconds."
                )
            elif not frames:
                faults.append(f"{signal.recordings[0]} gives a clip of less than one sample. Use longer clips.")
        return faults

    def _path_faults(self) -> list[str]:
        seen: dict[str, PlannedClip] = {}
        return [
            f"{first.path} (domain {first.domain}) and {clip.path} (domain {clip.domain}) would be one file, at least "
            "where letter case is ignored. Rename a machine, domain or damage level."
            for clip in self.clips
            if (first := seen.setdefault(clip.path.casefold(), clip)) is not clip
        ]


def _stored(excerpt: Excerpt | None) -> Sequence[object]:
    """An excerpt's columns. Generated noise has no recordings or channels, and noise alone has no take of a machine."""
    if excerpt is None:
        return (None,) * len(Excerpt._fields)
    if excerpt.recordings:
        return excerpt
    return (
        None,
        excerpt.channels or None,
        *((excerpt.take, excerpt.start) if excerpt.take else (None, None)),
        excerpt.frames,
        excerpt.rate,
    )
