"""`ae`: the DCASE 2020 baseline autoencoder, seeded, and trained on all training clips."""

import copy
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from functools import cache
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from toyadmos2_builder.audio.features import HOP, MELS, frame_count, stacked
from toyadmos2_builder.detectors import base, gpus
from toyadmos2_builder.detectors.base import (
    Backend,
    Clip,
    Company,
    DetectorError,
    Effort,
    Model,
    TrainingClip,
)
from toyadmos2_builder.detectors.cache import clip_log_mel
from toyadmos2_builder.detectors.classic.lesson import Lesson, TrainerState, batch_starts
from toyadmos2_builder.detectors.classic.network import Network, Trainer
from toyadmos2_builder.detectors.classic.together import lane_count, learn_together
from toyadmos2_builder.detectors.classic.vectors import Vectors
from toyadmos2_builder.detectors.takes import one_holding

#: After this many steps, batch norm's moving averages hold under 0.005% of their starting values.
SETTLED_STEPS = 1000
_MEASURED_VECTORS = 16384
#: A network that starts at the mean must save this share of the mean's error, unless there is none to speak of.
_LEAST_SAVING, _NO_ERROR = 1e-4, 1e-3
_BLOCK_VECTORS = 4096
#: A guess, which serves only to tell seconds from minutes before a run.
_GPU_STEP_SECONDS = 0.001
#: With `threshold_from=auto`, only a smaller set gets a rehearsal. DCASE's sets and `table3` are larger.
REHEARSED_VECTORS = 250_000
#: To err as its model does, a rehearsal needs as many steps and nearly as many epochs. Half the batch gives it both.
_LEAST_REHEARSAL_BATCH, _REHEARSAL_TIME = 32, 0.6
_REHEARSAL = "rehearsal."
_LIMITS = {"batch_size": 65536, "stack": 64, "width": 4096, "bottleneck": 4096}


class Autoencoder(Model):
    """Stacks of log-mel frames, through four hidden layers, a bottleneck, and four more.

    A network reconstructs the takes and the noise that it has heard far better than new ones. So a second one, its
    rehearsal, is trained without some of them. Its scores of those clips serve the threshold, and nothing else.

    Args:
        init: with `mean`, the output starts as the mean of the training vectors. `zero` is the published start, from
            which a small or quiet set spends all its steps on reaching that mean.
        device: where it trains: `cpu` in NumPy, or `cuda` in PyTorch. Clips are always scored in NumPy.
        threshold_from: `held-out` clips, or the `training` clips as published. `auto` holds out on a small set.
    """

    rehearsal: "Autoencoder | None" = None

    def __init__(
        self,
        seed: int = 0,
        epochs: int = 100,
        batch_size: int = 512,
        learning_rate: float = 0.001,
        stack: int = 5,
        width: int = 128,
        bottleneck: int = 8,
        init: Literal["mean", "zero"] = "mean",
        device: Literal["auto", "cpu", "cuda"] = "auto",
        threshold_from: Literal["auto", "held-out", "training"] = "auto",
    ) -> None:
        super().__init__(seed)
        sizes = {"batch_size": batch_size, "stack": stack, "width": width, "bottleneck": bottleneck}
        base.require_positive(epochs=epochs, learning_rate=learning_rate, **sizes)
        base.require(batch_size >= 2, "batch_size", batch_size, "2 or more, for batch norm")
        for option, size in sizes.items():
            base.require(size <= _LIMITS[option], option, size, f"at most {_LIMITS[option]:,}")
        self.epochs, self.batch_size, self.learning_rate, self.stack = epochs, batch_size, learning_rate, stack
        self.init, self.device, self.threshold_from = init, device, threshold_from
        self.min_samples = max(1, (stack - 1) * HOP)
        self.widths = (stack * MELS, *[width] * 4, bottleneck, *[width] * 4, stack * MELS)

    def fit(self, clips: Sequence[TrainingClip]) -> None:
        if self.company():
            self.fit_together([self], [clips])
        else:
            for model, lesson in self._lessons(clips):
                model.conclude(lesson, lesson.learn())

    def company(self) -> Company | None:
        if self.device == "cpu" or (self.device == "auto" and not gpus.has_gpu()):
            return None
        return Company((Autoencoder, self.widths, self.batch_size), lane_count(self.widths, self.batch_size))

    @staticmethod
    def fit_together(models: Sequence["Autoencoder"], clips: Sequence[Sequence[TrainingClip]]) -> None:
        context = copy_context()

        def prepared(model: Autoencoder, own: Sequence[TrainingClip]) -> list[tuple[Autoencoder, Lesson]]:
            return context.copy().run(model._lessons, own)

        # The GPU comes first, so that workers that wait for it hold no vectors.
        with gpus.held_gpu() as device, ThreadPoolExecutor(len(models)) as threads:
            plans = list(threads.map(prepared, models, clips))
            # Rehearsals have another batch size, and so a turn of their own.
            turns = [plan[0] for plan in plans], [plan[1] for plan in plans if len(plan) > 1]
            states = [learn_together([lesson for _, lesson in turn], device) for turn in turns]
        for turn, own in zip(turns, states, strict=True):
            for (model, lesson), state in zip(turn, own, strict=True):
                model.conclude(lesson, state)

    def _lessons(self, clips: Sequence[TrainingClip]) -> list[tuple["Autoencoder", Lesson]]:
        """This model with its lesson, and then likewise its rehearsal, if it is to have one and the clips allow it."""
        lesson, self.rehearsal = self.lesson(self.training_vectors(clips)), None
        held, kept = one_holding(clips) if self._rehearses(lesson.vectors.counts.sum()) else ([], [])
        if not held or not kept or len(vectors := self.training_vectors(kept)) < 2:
            return [(self, lesson)]
        rehearsal = copy.copy(self)
        rehearsal.batch_size = max(self.batch_size // 2, min(self.batch_size, _LEAST_REHEARSAL_BATCH))
        rehearsal.epochs = math.ceil(lesson.steps / len(batch_starts(len(vectors), rehearsal.batch_size)))
        course, rehearsal.course = self.course.in_two()
        self.rehearsal = rehearsal
        return [(self, replace(lesson, course=course)), (rehearsal, rehearsal.lesson(vectors))]

    def _rehearses(self, vectors: int) -> bool:
        return self.threshold_from == "held-out" or (self.threshold_from == "auto" and vectors < REHEARSED_VECTORS)

    def training_vectors(self, clips: Sequence[TrainingClip]) -> Vectors:
        return Vectors(map(clip_log_mel, clips), self.stack)

    def lesson(self, vectors: Vectors) -> Lesson:
        """All the epochs, for a new network."""
        if len(vectors) < 2:
            raise DetectorError("the training clips give one vector, and batch norm needs two. Add training clips.")
        random = np.random.default_rng(self.seed)
        network = Network(self.widths, random)
        if self.init == "mean":
            network.start_at(self._sample(vectors).mean(axis=0, dtype=np.float64))
        options = (self.widths, self.learning_rate, self.epochs, self.batch_size)
        return Lesson(*options, vectors, random, Trainer(network, self.learning_rate).state(), self.course)

    def conclude(self, lesson: Lesson, state: TrainerState) -> None:
        """Take the network that a lesson ended with, and find out whether it learned."""
        self.network, sample = lesson.trainer(state).network, self._sample(lesson.vectors)
        # Until the moving averages have settled they lag far behind the weights, and scores would show mostly that.
        reconstructed = self.network.reconstruct(sample, measure=lesson.steps < SETTLED_STEPS)
        error = np.square(sample - reconstructed).mean(dtype=np.float64)
        of_the_mean = sample.var(axis=0, dtype=np.float64).mean()
        self.learned = bool(error <= max((1 - _LEAST_SAVING) * of_the_mean, _NO_ERROR))

    def _sample(self, vectors: Vectors) -> np.ndarray:
        return vectors.gather(np.random.default_rng(self.seed).permutation(len(vectors))[:_MEASURED_VECTORS])

    def residuals(self, clip: Clip) -> Iterator[np.ndarray]:
        """The clip's vectors less their reconstructions, in blocks of rows."""
        vectors = stacked(clip_log_mel(clip), self.stack)
        if not len(vectors):
            raise DetectorError(f"a clip has under {self.min_samples:,} samples, too few for {self.stack} frames.")
        for start in range(0, len(vectors), _BLOCK_VECTORS):
            block = vectors[start : start + _BLOCK_VECTORS]
            yield block - self.network.reconstruct(block)

    def effort(self, lengths: Sequence[int]) -> Effort:
        vectors = sum(max(0, frame_count(length) - self.stack + 1) for length in lengths)
        steps = self.epochs * len(batch_starts(vectors, self.batch_size))
        rehearsals = int(self._rehearses(vectors))
        all_steps = steps * (1 + rehearsals)
        if steps < SETTLED_STEPS:
            return Effort(all_steps, checked=True)
        if self.company():
            return Effort(all_steps, all_steps * _GPU_STEP_SECONDS, checked=True)
        seconds = self.epochs * vectors * _seconds_per_vector(self.widths, min(self.batch_size, 512))
        return Effort(all_steps, seconds * (1 + rehearsals * _REHEARSAL_TIME), checked=True)

    def state(self) -> dict[str, np.ndarray]:
        second = self.rehearsal.state() if self.rehearsal else {}
        return {
            "parameters": self.network.parameters.flat,
            "statistics": self.network.statistics,
            "learned": np.array(self.learned),
            **{_REHEARSAL + name: array for name, array in second.items()},
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.network = Network(self.widths, np.random.default_rng(self.seed))
        self.network.parameters.flat[:] = state["parameters"]
        self.network.statistics[:] = state["statistics"]
        self.learned, self.rehearsal = bool(state["learned"]), None
        if second := {name.removeprefix(_REHEARSAL): it for name, it in state.items() if name.startswith(_REHEARSAL)}:
            self.rehearsal = copy.copy(self)
            self.rehearsal.restore(second)


class AutoencoderBackend(Backend[Autoencoder]):
    """A way to score the residuals. Its threshold comes from the same way of scoring on the model's rehearsal."""

    model_class = Autoencoder
    _held_out_scores: np.ndarray | None = None

    def calibrate(self, clips: Sequence[TrainingClip]) -> None:
        self._held_out_scores = None
        if self.model.rehearsal and self.model.rehearsal.learned:
            (held, kept), second = one_holding(clips), copy.copy(self)
            second.model = self.model.rehearsal
            second.calibrate(kept)
            self._held_out_scores = np.array([second.score(clip) for clip in held])

    def threshold(self, training_scores: np.ndarray) -> float:
        return gamma_threshold(training_scores if self._held_out_scores is None else self._held_out_scores)


class ReconstructionError(AutoencoderBackend):
    """The squared error, averaged over every vector and dimension of a clip."""

    def score(self, clip: Clip) -> float:
        blocks = [(np.square(block).sum(dtype=np.float64), block.size) for block in self.model.residuals(clip)]
        total, size = np.sum(blocks, axis=0)
        return float(total / size)


def gamma_threshold(scores: np.ndarray) -> float:
    """DCASE's rule: the 0.9 quantile of a three-parameter gamma distribution, fitted by maximum likelihood.

    The likelihood has no maximum for a few scores or very skewed ones, and the fit can then land anywhere. Where its
    threshold would pass under 80% of the scores, or lies above them all, their own 0.9 quantile is used.
    """
    from scipy.stats import gamma

    low, plain, high = np.quantile(scores, (0.8, base.THRESHOLD_QUANTILE, 1))
    if low == high:
        return float(plain)
    centre, spread = scores.mean(), scores.std()
    with np.errstate(all="ignore"):
        fitted = centre + spread * gamma.ppf(base.THRESHOLD_QUANTILE, *gamma.fit((scores - centre) / spread))
    return float(fitted if low <= fitted <= high else plain)


@cache
def _seconds_per_vector(widths: tuple[int, ...], batch_size: int) -> float:
    """Time a few steps on made-up data, with one thread, as training has."""
    random = np.random.default_rng(0)
    trainer, batch = Trainer(Network(widths, random), 0.001), random.random((batch_size, widths[0]), np.float32)
    times = []
    with threadpool_limits(1):
        for _ in range(7):
            start = time.perf_counter()
            trainer.step(batch)
            times.append(time.perf_counter() - start)
    return float(np.median(times)) / batch_size
