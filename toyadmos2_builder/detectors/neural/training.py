"""What every network here shares: its device, its seed, its training loop and its stored state."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn

from toyadmos2_builder.detectors.base import DetectorError, Effort, Model, require, require_positive
from toyadmos2_builder.detectors.neural.autodial import AutoDial
from toyadmos2_builder.detectors.neural.checkpoints import load_weights, resume, snapshot, weights_of

_SETTLING_BATCHES = 8
#: What a training step and a scored clip cost beside their arithmetic.
_STEP_SECONDS, _CLIP_SECONDS = 0.02, 0.005


class Standardise(nn.Module):
    """Subtract a mean and divide by a deviation, along the last axis. Both are kept with the weights."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.empty(shape))
        self.register_buffer("deviation", torch.empty(shape))

    def reset_parameters(self) -> None:
        self.mean.zero_()
        self.deviation.fill_(1)

    def assign(self, mean: np.ndarray, deviation: np.ndarray) -> None:
        self.mean.copy_(torch.as_tensor(mean))
        self.deviation.copy_(torch.as_tensor(deviation))

    def forward(self, inputs: Tensor) -> Tensor:
        return (inputs - self.mean) / self.deviation


def seeded(build: Callable[[], nn.Module], random: np.random.Generator) -> nn.Module:
    """Build a network with Glorot-uniform weights and zero biases, all from `random`.

    PyTorch's layers draw from its global generator as they are made, except on the meta device, which holds no values.
    """
    with torch.device("meta"):
        network = build()
    generator = torch.Generator().manual_seed(int(random.integers(2**63)))
    for layer in network.to_empty(device="cpu").modules():
        if isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d):
            nn.init.xavier_uniform_(layer.weight, generator=generator)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
        elif callable(reset := getattr(layer, "reset_parameters", None)):
            reset()
    return network


@dataclass(eq=False)
class NeuralModel(Model):
    """A network and the options of its training. An epoch takes one random crop of each clip.

    Args:
        epochs: by default `min_epochs`, or as many as make `min_steps`, since a small set's epoch is a step or two.
    """

    #: About what one core does with these layers. It serves only to tell minutes from hours before a run.
    multiply_adds_per_second: ClassVar[float] = 1e10

    seed: int = 0
    epochs: int | None = None
    min_epochs: int = 50
    min_steps: int = 1
    batch_size: int = 64
    learning_rate: float = 2e-3
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: int = 1

    def __post_init__(self) -> None:
        require(self.epochs is None or self.epochs > 0, "epochs", self.epochs, "a number above 0")
        require_positive(min_epochs=self.min_epochs, min_steps=self.min_steps)
        require_positive(learning_rate=self.learning_rate, threads=self.threads)
        require(self.batch_size >= 2, "batch_size", self.batch_size, "2 or more")

    def build(self, sizes: Mapping[str, int]) -> nn.Module:
        """The network for these options, and for the sizes that `fit` found in the clips."""
        raise NotImplementedError

    def multiply_adds(self, samples: float) -> float:
        """Roughly, for a forward pass over that many samples."""
        raise NotImplementedError

    def crop_samples(self) -> float:
        """The longest training crop, at 16 kHz."""
        raise NotImplementedError

    def batch_count(self, clips: int) -> int:
        """The steps of an epoch. Batches are even, so that batch norm never meets a last batch of one."""
        return min(math.ceil(clips / self.batch_size), max(1, clips // 2))

    def epoch_count(self, clips: int) -> int:
        if self.epochs is not None:
            return self.epochs
        return max(self.min_epochs, math.ceil(self.min_steps / self.batch_count(clips)))

    def effort(self, lengths: Sequence[int]) -> Effort:
        epochs = self.epoch_count(len(lengths))
        steps = epochs * self.batch_count(len(lengths))
        if self._device().type == "cuda":
            return Effort(steps, checked=True)
        samples, speed = float(np.mean(lengths)), self.multiply_adds_per_second * self.threads
        crops = 3 * len(lengths) * self.multiply_adds(min(samples, self.crop_samples())) / speed
        scoring = _CLIP_SECONDS + self.multiply_adds(samples) / speed
        return Effort(steps, epochs * crops + steps * _STEP_SECONDS, scoring, checked=True)

    def state(self) -> dict[str, np.ndarray]:
        sizes = {f"size.{name}": np.array(size) for name, size in self.sizes.items()}
        return weights_of(self.network) | sizes | {"learned": np.array(self.learned)}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.start({key.removeprefix("size."): int(size) for key, size in state.items() if key.startswith("size.")})
        load_weights(self.network, state)
        self.learned = bool(state["learned"])

    def start(self, sizes: Mapping[str, int]) -> None:
        """Make an untrained network, and begin the seed's random stream anew."""
        self.sizes = dict(sizes)
        self.random = np.random.default_rng(self.seed)
        self._place = self._device()
        self.network: Any = seeded(lambda: self.build(sizes), self.random).to(self._place).eval()

    def tensor(self, array: np.ndarray) -> Tensor:
        """A copy on the network's device."""
        return torch.tensor(array, device=self._place)

    @contextmanager
    def computing(self, *, gradients: bool = False) -> Iterator[None]:
        """Use `threads` threads within the block. Sums, and so the scores' last digits, depend on their number."""
        before = torch.get_num_threads()
        torch.set_num_threads(self.threads)
        try:
            with torch.set_grad_enabled(gradients):
                yield
        finally:
            torch.set_num_threads(before)

    def optimiser(self) -> torch.optim.Optimizer:
        """Adamax, with the gradient's norm clipped at 5."""

        def clip_gradient(*_: object) -> None:
            nn.utils.clip_grad_norm_(self.network.parameters(), 5.0)

        optimiser = torch.optim.Adamax(self.network.parameters(), self.learning_rate)
        optimiser.register_step_pre_hook(clip_gradient)
        return optimiser

    def train(self, clips: int, loss_of: Callable[[np.ndarray], Tensor]) -> None:
        """Minimise the loss of batches of clip indices, from the course's checkpoint if it has one.

        Raises:
            DetectorError: the loss is no longer a number.
        """
        optimiser, epochs, steps = self.optimiser(), self.epoch_count(clips), self.batch_count(clips)
        parts = (self.network, optimiser, self.random)
        done = resume(*parts, saved) if (saved := self.course.checkpoint()) else 0
        self.network.train()
        with self.computing(gradients=True):
            for epoch in range(done, epochs):
                for step, batch in enumerate(self._batches(clips), 1):
                    optimiser.zero_grad()
                    loss = loss_of(batch)
                    if not loss.isfinite():
                        raise DetectorError(
                            f"Training diverged in epoch {epoch + 1}: the loss is {loss.item()}. "
                            f"Lower the option learning_rate from {self.learning_rate}."
                        )
                    loss.backward()
                    optimiser.step()
                    state = partial(snapshot, *parts, epoch + 1) if step == steps else None
                    self.course.passed(epoch * steps + step, epochs * steps, state)
        optimiser.zero_grad()
        self.settle_norms(clips, loss_of)

    def settle_norms(self, clips: int, loss_of: Callable[[np.ndarray], Tensor]) -> None:
        """Measure the batch norms' statistics under the present weights. A short training leaves them far behind.

        The crops are the same each time, so that only the weights make a difference.
        """
        kinds = nn.BatchNorm1d, nn.BatchNorm2d, AutoDial
        norms = [layer for layer in self.network.modules() if isinstance(layer, kinds)]
        stream, self.random = self.random, np.random.default_rng(self.seed)
        self.network.train()
        with self.computing():
            for count, batch in enumerate(self._batches(clips)[:_SETTLING_BATCHES] if norms else (), 1):
                for norm in norms:
                    norm.momentum = 1 / count
                loss_of(batch)
        self.network.eval()
        self.random = stream

    def _batches(self, clips: int) -> list[np.ndarray]:
        return np.array_split(self.random.permutation(clips), self.batch_count(clips))

    def _device(self) -> torch.device:
        has_cuda = self.device != "cpu" and torch.cuda.is_available()
        require(has_cuda or self.device != "cuda", "device", self.device, "cpu or auto, as PyTorch finds no GPU here")
        return torch.device("cuda" if has_cuda else "cpu")
