"""One autoencoder's training, whatever device does it: its vectors, their order, and how far it has come."""

import copy
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from toyadmos2_builder.detectors.classic.network import Network, Trainer
from toyadmos2_builder.detectors.classic.vectors import Vectors
from toyadmos2_builder.detectors.course import Course

#: As `Trainer.state` gives it.
TrainerState = dict[str, np.ndarray]


def batch_starts(vectors: int, batch_size: int) -> range:
    """A last batch of one vector is left out of its epoch: batch norm would turn it into a constant."""
    return range(0, vectors - 1, batch_size)


@dataclass(frozen=True, eq=False)
class Lesson:
    """Nothing changes it, so it can be begun again, or sent to another process."""

    widths: tuple[int, ...]
    learning_rate: float
    epochs: int
    batch_size: int
    vectors: Vectors
    #: As it is before the first epoch's shuffle.
    random: np.random.Generator
    start: TrainerState
    course: Course

    @property
    def epoch_steps(self) -> int:
        return len(batch_starts(len(self.vectors), self.batch_size))

    @property
    def steps(self) -> int:
        return self.epochs * self.epoch_steps

    def resumed(self) -> TrainerState:
        """The checkpoint, or else the start."""
        return self.course.checkpoint() or self.start

    def trainer(self, state: TrainerState) -> Trainer:
        trainer = Trainer(Network(self.widths, np.random.default_rng(0)), self.learning_rate)
        trainer.restore(state)
        return trainer

    def batches(self, done: int) -> Iterator[np.ndarray]:
        """The vectors' numbers for each step after the first `done`. Earlier epochs are shuffled again, and dropped."""
        random, count = copy.deepcopy(self.random), len(self.vectors)
        orders = (random.permutation(count) for _ in range(self.epochs))
        starts = batch_starts(count, self.batch_size)
        return itertools.islice((order[it : it + self.batch_size] for order in orders for it in starts), done, None)

    def learn(self) -> TrainerState:
        """Do the steps that are left, in NumPy."""
        trainer, steps = self.trainer(self.resumed()), self.steps
        for numbers in self.batches(trainer.steps):
            trainer.step(self.vectors.gather(numbers))
            self.course.passed(trainer.steps, steps, trainer.state)
        return trainer.state()
