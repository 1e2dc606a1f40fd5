"""A plan: every clip of a benchmark, with every choice made and no audio read."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from toyadmos2_builder.audio.resample import resampled_frames
from toyadmos2_builder.audio.wav import wav_size
from toyadmos2_builder.base.errors import PlanError
from toyadmos2_builder.benchmark.layout import AUDIO
from toyadmos2_builder.benchmark.manifest.parts import NOISE, SIGNAL, Excerpt
from toyadmos2_builder.benchmark.manifest.schema import ATTRIBUTE_PREFIX, manifest_schema
from toyadmos2_builder.spec.model import Spec
from toyadmos2_builder.spec.rules import MAX_ROWS
from toyadmos2_builder.task.snr import Snr

#: A clip is mixed in memory. This is 11 minutes of one channel at 48 kHz.
MAX_CLIP_SAMPLES = 2**25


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
    signal: Excerpt
    noise_kind: str = ""
    #: `plan.noise.add_noise` fills in the rest. `noise_rank` counts the silent excerpts that were passed over.
    noise: Excerpt | None = None
    noise_rank: int = 0
    noise_place: int = 0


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
        return len(self.clips) * len(self.spec.snr_db)

    @property
    def size_bytes(self) -> int:
        """The size of all WAVs."""
        sizes = (wav_size(self._frames(clip), len(clip.signal.channels), self.spec.bits) for clip in self.clips)
        return sum(sizes) * len(self.spec.snr_db)

    def cells(self) -> list[Tally]:
        """Clips and takes per machine, domain, split, label and damage, in the order of the clips."""
        takes: dict[tuple[str, str, str, str, str], list[str]] = defaultdict(list)
        for clip in self.clips:
            takes[clip.machine, clip.domain, clip.split, clip.label, clip.damage].append(clip.signal.take)
        return [Tally(*place, len(names), len(set(names))) for place, names in takes.items()]

    def table(self, levels: Mapping[str, float]) -> pa.Table:
        """The manifest's columns that need no audio, with a row per clip and SNR. `levels` is Eq. 1's, per machine."""
        clips = self.clips
        attributes = sorted({name for clip in clips for name, value in clip.attributes.items() if value})
        schema = manifest_schema([ATTRIBUTE_PREFIX + name for name in attributes])

        def typed(**columns: list) -> dict[str, pa.Array]:
            return {name: pa.array(values, schema.field(name).type) for name, values in columns.items()}

        names = ("machine", "section", "domain", "role", "split", "label", "snr_offset_db")
        shared = typed(
            **{name: [getattr(clip, name) for clip in clips] for name in names},
            **{ATTRIBUTE_PREFIX + name: [clip.attributes.get(name) or None for clip in clips] for name in attributes},
            clip_id=[clip.path.rpartition("/")[2] for clip in clips],
            damage=[clip.damage or None for clip in clips],
            sample_rate=[self.spec.sample_rate] * len(clips),
            frames=[self._frames(clip) for clip in clips],
            channels=[len(clip.signal.channels) for clip in clips],
            bits=[self.spec.bits] * len(clips),
            # An offset that is null is measured, and taken out.
            signal_offset=[None if self.spec.level == "clip" else [0.0] * len(clip.signal.channels) for clip in clips],
            level_rms=[levels.get(clip.machine) for clip in clips],
            **{name: [clip.signal[part] for clip in clips] for part, name in enumerate(SIGNAL.excerpt)},
        )
        noise = typed(
            noise_offset=[None] * len(clips),
            noise_kind=[clip.noise_kind if clip.noise else None for clip in clips],
            **{name: [clip.noise and clip.noise[part] for clip in clips] for part, name in enumerate(NOISE.excerpt)},
        )
        no_noise = {name: pa.nulls(len(clips), column.type) for name, column in noise.items()}
        tables = []
        for snr_db in self.spec.snr_db:
            folder = f"{AUDIO}/{Snr.of(snr_db).folder}/"
            own = typed(path=[folder + clip.path for clip in clips], snr_db=[snr_db] * len(clips))
            tables.append(pa.table({**own, **shared, **(no_noise if snr_db is None else noise)}))
        return pa.concat_tables(tables)

    def _frames(self, clip: PlannedClip) -> int:
        return resampled_frames(clip.signal.frames, clip.signal.rate, self.spec.sample_rate)

    def _length_faults(self) -> list[str]:
        faults = []
        for clip in self.clips:
            signal, frames = clip.signal, self._frames(clip)
            samples = max(signal.frames, frames) * len(signal.channels)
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
