"""Split training clips so that each can be scored by something that has not heard its take."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from toyadmos2_builder.detectors.base import TrainingClip
from toyadmos2_builder.detectors.takes import take_numbers


def take_folds(clips: Sequence[TrainingClip], most: int) -> Iterator[tuple[list[TrainingClip], list[TrainingClip]]]:
    """Yield each fold of one machine's takes, with the other clips. A lone clip has only itself to be compared with."""
    folds = take_numbers(clips) % most
    for fold in np.unique(folds):
        yield list(compress(clips, folds == fold)), list(compress(clips, folds != fold)) or list(clips)
