"""A network that learns to tell classes apart: what it trains on, and whether it has learned them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from toyadmos2_builder.detectors.base import DetectorError, TrainingClip, require
from toyadmos2_builder.detectors.neural.classes import SMALLEST_CLASS, SPEEDS, Examples, count_classes
from toyadmos2_builder.detectors.neural.training import NeuralModel

_JUDGED_EXAMPLES = 256
#: A classifier has learned if it saves this share of the errors made without learning, and this many standard errors.
_SAVED_SHARE, _SAVED_DEVIATIONS = 0.1, 2


@dataclass(eq=False)
class ClassifierModel(NeuralModel):
    """One classifier for all machines: the other machines are classes to tell each from.

    Args:
        min_classes: with fewer, the clips are played at other speeds to make more. A network that has only a few
            classes to tell apart need keep next to nothing of the sound.
    """

    across_machines = True

    min_steps: int = 250
    min_classes: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.min_classes >= 0, "min_classes", self.min_classes, "0 or more")

    def examples(self, clips: Sequence[TrainingClip], labels: np.ndarray) -> Examples:
        """What to train on, given each clip's class.

        Raises:
            DetectorError: that makes one class.
        """
        if count_classes(labels) < self.min_classes:
            return Examples(clips, labels, SPEEDS)
        if not labels.any():
            raise DetectorError(
                f"The {len(clips):,} training clips of {clips[0].machine} are all of one class, and a classifier needs "
                f"two or more. Classes are machines, sections, domains, and attribute values with {SMALLEST_CLASS} or "
                "more clips. Leave out min_classes, or use a detector without classes, such as nf-cdee or knn."
            )
        return Examples(clips, labels)

    def learn_classes(
        self,
        examples: Examples,
        loss_of: Callable[[np.ndarray], Tensor],
        logits_of: Callable[[np.ndarray, np.random.Generator], Tensor],
    ) -> None:
        """Train the started network, and set `learned`. Both functions take the numbers of some examples.

        It must beat both the guess of the commonest class and its own start, which can be right by luck.
        """
        judged = np.random.default_rng(self.seed).permutation(len(examples.labels))[:_JUDGED_EXAMPLES]
        labels = examples.labels[judged]

        def errors() -> int:
            random, batches = np.random.default_rng(self.seed), np.array_split(judged, self.batch_count(len(judged)))
            with self.computing():
                guesses = [logits_of(batch, random).argmax(1).cpu().numpy() for batch in batches]
            return int((np.concatenate(guesses) != labels).sum())

        def loss_of_clips(batch: np.ndarray) -> Tensor:
            return loss_of(examples.drawn(batch, self.random))

        self.settle_norms(examples.originals, loss_of_clips)
        unlearned = min(errors(), len(labels) - np.bincount(labels).max())
        self.train(examples.originals, loss_of_clips)
        chance = _SAVED_DEVIATIONS * math.sqrt(unlearned * (1 - unlearned / len(labels)))
        self.learned = bool(errors() <= max(0, unlearned - max(_SAVED_SHARE * unlearned, chance)))
