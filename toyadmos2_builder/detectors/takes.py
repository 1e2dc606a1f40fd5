"""Hold training clips out by take, so that no clip is judged by another cut or microphone of the same moment."""

from collections.abc import Sequence

import numpy as np

from toyadmos2_builder.detectors.base import TrainingClip


def take_numbers(clips: Sequence[TrainingClip]) -> np.ndarray:
    """Number each clip's take from 0. Where all clips are of one take, each clip stands for a take instead."""
    numbers: dict[object, int] = {}
    takes = [numbers.setdefault(clip if clip.take is None else clip.take, len(numbers)) for clip in clips]
    return np.array(takes) if len(numbers) > 1 else np.arange(len(clips))
