"""The classes that a classifier learns to tell apart: what the manifest says of the training clips, and speeds."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from toyadmos2_builder.audio.resample import resample
from toyadmos2_builder.detectors.base import TrainingClip

#: An attribute that leaves most of a machine's clips in smaller classes names clips or takes, not conditions.
SMALLEST_CLASS = 5
#: In per cent of the recorded speed.
SPEEDS = (80, 90, 110, 120)


class Examples:
    """The training clips, and then all of them again at each speed, where each class has a new number."""

    def __init__(self, clips: Sequence[TrainingClip], labels: np.ndarray, speeds: Sequence[int] = ()) -> None:
        self.originals, self._versions, classes = len(clips), 1 + len(speeds), int(labels.max()) + 1
        self.clips = [
            *clips,
            *(replace(clip, read=partial(_played, clip, speed)) for speed in speeds for clip in clips),
        ]
        self.labels = np.concatenate([labels + version * classes for version in range(self._versions)])
        self.classes = classes * self._versions

    def drawn(self, clips: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The numbers of examples: each of these clips at one random speed, which may be its own."""
        return clips + self.originals * random.integers(self._versions, size=len(clips))


def _played(clip: TrainingClip, speed: int) -> np.ndarray:
    return resample(clip.samples, speed, 100).astype(np.float32)


def count_classes(labels: np.ndarray) -> int:
    """How many of these classes have clips enough to count."""
    return int((np.bincount(labels) >= SMALLEST_CLASS).sum())


def condition_classes(clips: Sequence[TrainingClip]) -> np.ndarray:
    """Give each clip the number of its machine, section, domain and attributes."""
    by_machine = defaultdict(list)
    for clip in clips:
        by_machine[clip.machine].append(clip)
    names = {machine: _condition_attributes(own) for machine, own in by_machine.items()}
    numbers: dict[Hashable, int] = {}
    labels = [numbers.setdefault(_condition(clip, names[clip.machine]), len(numbers)) for clip in clips]
    return np.array(labels, np.int64)


def _condition(clip: TrainingClip, names: Sequence[str]) -> Hashable:
    return clip.machine, clip.section, clip.domain, *(clip.attributes.get(name) for name in names)


def _condition_attributes(clips: Sequence[TrainingClip]) -> list[str]:
    """Take attributes, those with the fewest values first, while half of the clips stay in classes of some size."""
    names = {name for clip in clips for name in clip.attributes}
    kept: list[str] = []
    for name in sorted(names, key=lambda name: (len({clip.attributes.get(name) for clip in clips}), name)):
        sizes = Counter(_condition(clip, [*kept, name]) for clip in clips).values()
        if 2 * sum(size for size in sizes if size >= SMALLEST_CLASS) >= len(clips):
            kept.append(name)
    return kept
