"""What a sweep will take: its members, their WAVs, the disk and the time."""

import time
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
from threadpoolctl import threadpool_limits

from toyadmos2_builder.audio.decode import scan
from toyadmos2_builder.audio.features import log_mel
from toyadmos2_builder.base.errors import BuilderError
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.plan.clips import Plan
from toyadmos2_builder.render.reader import LONG_SAMPLES
from toyadmos2_builder.scoring.selection import Lineup
from toyadmos2_builder.task.words import Split

#: Over all members. A sweep holds about 100 bytes for each distinct one.
MAX_WAVS = 20_000_000
# What steps take, in units of the time for a sample's log-mels, which `benchmarks/sweeping.py` puts to the test.
_PER_SOURCE_SAMPLE, _PER_NEW_SAMPLE, _PER_TRAINED_WAV, _PER_MEMBER_WAV, _PER_MEMBER = 3.0, 4.5, 25e3, 70e3, 30e6


@dataclass(frozen=True)
class Forecast:
    """What a sweep takes in an empty folder."""

    members: int
    wavs: int
    #: At most so many have to be rendered, because no earlier member has them. `size_bytes` is theirs.
    distinct_wavs: int
    size_bytes: int
    #: On this machine, with this many workers. It is rough, and leaves out training that a detector does not foresee.
    seconds: float
    workers: int


@dataclass
class Forecaster:
    """Adds up plans, one at a time."""

    seeds: int
    members: int = 0
    wavs: int = 0
    size_bytes: int = 0
    _recipes: set[int] = field(default_factory=set)
    _models: set[Hashable] = field(default_factory=set)
    #: In units of the time for a sample's log-mels: what workers share out, and what the main process does.
    _shared_work: float = 0.0
    _own_work: float = 0.0
    _training_seconds: float = 0.0
    _decoded_samples: float = 0.0

    def add(self, plan: Plan, levels: Mapping[str, Mapping], lineup: Lineup) -> int:
        """Count a member, and give the size of the WAVs that it adds. Raises `BuilderError` past `MAX_WAVS`."""
        spec = plan.spec
        self.members, self.wavs = self.members + 1, self.wavs + plan.files
        if self.wavs > MAX_WAVS:
            raise BuilderError(
                f"The first {self.members:,} members have {self.wavs:,} WAVs; the limit for a sweep is {MAX_WAVS:,}. "
                "Ask for fewer values, draws, clips or SNRs."
            )
        settings = (spec.sample_rate, spec.bits, spec.resampler, spec.level == "clip", spec.gain)
        clips = [hash((settings, repr(clip._replace(path="", attributes={})))) for clip in plan.clips]
        frames = round(plan.size_bytes / plan.files / (spec.bits // 8))
        new = np.zeros(len(clips), bool)
        before = len(self._recipes)
        for snr_db in spec.snr_db:
            is_levelled = snr_db is not None or spec.level == "clip"
            for number, (clip, key) in enumerate(zip(plan.clips, clips, strict=True)):
                recipe = hash((key, repr(snr_db), is_levelled and levels.get(clip.machine, {}).get("rms")))
                new[number] |= recipe not in self._recipes
                self._recipes.add(recipe)
        share = (len(self._recipes) - before) / (len(clips) * len(spec.snr_db))
        parts = (it for clip in compress(plan.clips, new) for it in (clip.signal, *(n.excerpt for n in clip.noises)))
        decoded = sum(part.frames * len(part.channels) for part in parts)
        self._decoded_samples += decoded
        self._shared_work += _PER_SOURCE_SAMPLE * decoded + _PER_NEW_SAMPLE * share * plan.files * frames
        self._shared_work += _PER_TRAINED_WAV * plan.files * len(lineup.detectors) * self.seeds
        self._own_work += _PER_MEMBER + _PER_MEMBER_WAV * plan.files
        self._add_training(plan, clips, frames, lineup)
        self.size_bytes += (size := round(share * plan.size_bytes))
        return size

    def forecast(self, plan: Plan, catalog: Catalog, workers: int) -> Forecast:
        """Time a little work, to tell how fast this machine is. `plan` is any of the members'."""
        unit = _log_mel_seconds()
        shared = unit * self._shared_work + self._decoded_samples * _decoding_seconds(plan, catalog)
        own = unit * self._own_work
        seconds = max(own, (shared + own + self._training_seconds) / workers)
        return Forecast(self.members, self.wavs, len(self._recipes), self.size_bytes, seconds, workers)

    def _add_training(self, plan: Plan, keys: list[int], frames: int, lineup: Lineup) -> None:
        """What the detectors foresee, for clips of the mean length. A model that an earlier member has is free."""
        for choice in lineup.detectors:
            detector = choice.make(0)
            groups: dict[str, list[int]] = {}
            for clip, key in zip(plan.clips, keys, strict=True):
                if clip.split == Split.TRAIN:
                    groups.setdefault("" if detector.across_machines else clip.machine, []).append(key)
            for own in groups.values():
                with choice.blamed():
                    effort = detector.effort([frames] * len(own))
                models = {(choice.model_key() or choice.key(), hash(tuple(own)), snr) for snr in plan.spec.snrs}
                seconds = len(models - self._models) * (effort.seconds or 0)
                self._training_seconds += self.seeds * (seconds + effort.seconds_per_clip * plan.files / len(groups))
                self._models |= models


def _log_mel_seconds() -> float:
    samples, taken = np.sin(np.arange(80_000, dtype=np.float32)), []
    with threadpool_limits(1):
        for _ in range(20):
            start = time.perf_counter()
            log_mel(samples, 16000)
            taken.append(time.perf_counter() - start)
    return float(np.median(taken)) / len(samples)


def _decoding_seconds(plan: Plan, catalog: Catalog) -> float:
    """For one sample of the corpus. Codecs differ a hundredfold in that."""
    assert catalog.corpus is not None
    path = next(clip.signal for clip in plan.clips if clip.signal.recordings).recordings[0]
    samples, taken = catalog.headers[path].frames * catalog.headers[path].channels, []
    for _ in range(2 if samples <= LONG_SAMPLES else 0):
        start = time.perf_counter()
        scan(catalog.corpus.source(path))
        taken.append(time.perf_counter() - start)
    return min(taken, default=0) / samples
