"""The classes that a classifier learns to tell apart, taken from what the manifest says of the training clips."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from toyadmos2_builder.detectors.base import DetectorError, TrainingClip

#: An attribute that leaves most of a machine's clips in smaller classes names clips or takes, not conditions.
SMALLEST_CLASS = 5


def condition_classes(clips: Sequence[TrainingClip]) -> np.ndarray:
    """Give each clip the number of its machine, section, domain and attributes.

    Raises:
        DetectorError: that makes one class.
    """
    by_machine = defaultdict(list)
    for clip in clips:
        by_machine[clip.machine].append(clip)
    names = {machine: _condition_attributes(own) for machine, own in by_machine.items()}
    numbers: dict[Hashable, int] = {}
    labels = [numbers.setdefault(_condition(clip, names[clip.machine]), len(numbers)) for clip in clips]
    if len(numbers) == 1:
        raise DetectorError(
            f"The {len(clips):,} training clips of {clips[0].machine} are all of one class, and a classifier needs two "
            f"or more. Classes are machines, sections, domains, and attribute values with {SMALLEST_CLASS} or more "
            "clips. Add one of those to the spec, or use a detector without classes, such as nf-cdee or knn."
        )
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
