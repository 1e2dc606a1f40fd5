"""The sample of audio behind the maps: a stretch from each of a few clips of every domain, split and label."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from toyadmos2_builder.audio.decode import scan
from toyadmos2_builder.audio.mix import rms
from toyadmos2_builder.audio.resample import resample
from toyadmos2_builder.audio.source import AUDIO_EXTENSIONS, Source
from toyadmos2_builder.base.errors import AudioError, listing
from toyadmos2_builder.base.files import walk
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.reporting.outline import PLACE, Place
from toyadmos2_builder.reporting.sound import doublings, first_channel, wav
from toyadmos2_builder.task.columns import ATTRIBUTE_PREFIX
from toyadmos2_builder.task.evidence import with_evidence

Kind = Literal["train", "normal", "anomaly", "external"]

#: A browser cannot amplify a file on disk, so the page needs louder copies. Stretches keep those copies small.
STRETCH_SECONDS = 1.5
LEAD_SECONDS, TAIL_SECONDS = 0.25, 0.75
EXTERNAL_SECONDS = 30


class Population(NamedTuple):
    """Clips that get an equal share of a map's points. Outside audio has a `folder` in place of a `place`."""

    kind: Kind
    place: Place | None
    folder: str = ""


@dataclass(frozen=True, eq=False)
class Snippet:
    """A clip, and the stretch of it that points are drawn from. `path` is relative to the benchmark or the folder."""

    group: Population
    path: str
    take: str
    damage: str | None
    read: Callable[[], np.ndarray]
    longest_seconds: float
    #: Where the stretch starts, from 0 (as early as it can) to 1 (as late).
    position: float
    #: The clip's unit of evidence, its noise take and its attributes. Outside audio has none of them.
    unit: str = ""
    noise: str = ""
    attributes: dict[str, str] = field(default_factory=dict)

    def stretch(self, clip_seconds: float) -> tuple[float, float]:
        """The stretch's start and end, in seconds."""
        length = min(self.longest_seconds, clip_seconds)
        start = self.position * (clip_seconds - length)
        return start, start + length

    def sound(self, rate: int) -> tuple[bytes, float]:
        """The stretch with a margin, amplified, as WAV; and the second of the clip at which that begins."""
        samples = self.read()
        start, end = self.stretch(len(samples) / rate)
        first = max(0, round((start - LEAD_SECONDS) * rate))
        samples = samples[first : round((end + TAIL_SECONDS) * rate)]
        return wav(samples, rate, doublings(np.abs(samples).max(), rms(samples))), first / rate


def random_for(*identity: object) -> np.random.Generator:
    """A generator that depends on these values alone, so that one draw never shifts another."""
    return np.random.default_rng(list(hashlib.sha256(repr(identity).encode()).digest()))


def benchmark_excerpts(
    benchmark: Benchmark, clips: pd.DataFrame, places: Sequence[Place], most: int, seed: int
) -> list[Snippet]:
    """At most `most` clips of each domain's training, normal test and anomalous test clips. `clips` are of one SNR."""

    def read(row: Any) -> np.ndarray:
        return first_channel(benchmark.audio(row))

    kinds = clips["label"].where(clips["split"] == "test", clips["split"])
    groups = dict(iter(with_evidence(clips).assign(kind=kinds).sort_values("clip_id").groupby([*PLACE, "kind"])))
    excerpts = []
    order: tuple[Kind, ...] = ("train", "normal", "anomaly")
    for place in places:
        for kind in order:
            if (rows := groups.get((*place.key, kind))) is None:
                continue
            chosen, positions, longest = _draw(len(rows), most, random_for(seed, place.key, kind))
            rows = rows.iloc[chosen]
            for index, (row, position) in enumerate(zip(rows.itertuples(), positions, strict=True)):
                attributes = {name: str(rows[name].iloc[index]) for name in rows if name.startswith(ATTRIBUTE_PREFIX)}
                damage = row.damage if isinstance(row.damage, str) else None
                clip = Population(kind, place), row.path, row.take, damage, partial(read, row)
                excerpts.append(Snippet(*clip, longest, position, row.unit, row.noise, attributes))
    return excerpts


def external_excerpts(folder: Path, rate: int, most: int, seed: int) -> list[Snippet]:
    """At most `most` audio files from under a folder: the start of their first channel, at the benchmark's rate.

    Raises:
        AudioError: the folder does not exist, or holds no audio file.
    """
    if not folder.is_dir():
        raise AudioError(f"{folder} is not a folder. Give --external a folder of audio files.")
    paths = sorted(path for path in walk(folder) if Source(path).extension in AUDIO_EXTENSIONS)
    if not paths:
        raise AudioError(
            f"{folder} holds no audio. Give --external a folder with {listing(sorted(AUDIO_EXTENSIONS), 20)}."
        )
    group = Population("external", None, folder.resolve().name)
    chosen, positions, longest = _draw(len(paths), most, random_for(seed, group.folder))
    return [
        Snippet(group, paths[index], paths[index], None, partial(_read_start, folder / paths[index], rate), longest, at)
        for index, at in zip(chosen, positions, strict=True)
    ]


def _draw(count: int, most: int, random: np.random.Generator) -> tuple[np.ndarray, list[float], float]:
    """Which clips, where their stretches lie, and how long those are: longer where clips are few."""
    chosen = random.permutation(count)[:most]
    return chosen, random.random(len(chosen)).tolist(), STRETCH_SECONDS * most / len(chosen)


def _read_start(file: Path, rate: int) -> np.ndarray:
    blocks: list[np.ndarray] = []

    def keep(block: np.ndarray) -> None:
        if sum(map(len, blocks)) < EXTERNAL_SECONDS * 192_000:
            blocks.append(block[:, 0].copy())

    header, _ = scan(Source(str(file.absolute())), keep)
    return resample(np.concatenate(blocks)[: EXTERNAL_SECONDS * header.rate], header.rate, rate).astype(np.float32)
