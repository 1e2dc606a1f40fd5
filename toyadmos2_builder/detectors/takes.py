"""Hold training clips out by take, so that no clip is judged by another cut or microphone of the same moment."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from toyadmos2_builder.detectors.base import TrainingClip


def take_numbers(clips: Sequence[TrainingClip]) -> np.ndarray:
    """Number each clip's take from 0. Where all clips are of one take, each clip stands for a take instead."""
    numbers: dict[object, int] = {}
    takes = [numbers.setdefault(clip if clip.take is None else clip.take, len(numbers)) for clip in clips]
    return np.array(takes) if len(numbers) > 1 else np.arange(len(clips))


def take_folds(clips: Sequence[TrainingClip], most: int) -> Iterator[tuple[list[TrainingClip], list[TrainingClip]]]:
    """Yield each fold of one machine's takes, with the other clips. A lone clip has only itself to be compared with."""
    folds = take_numbers(clips) % most
    for fold in np.unique(folds):
        yield list(compress(clips, folds == fold)), list(compress(clips, folds != fold)) or list(clips)
