"""What every network here shares: its device, its seed, its training loop and its stored state."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn

from toyadmos2_builder.detectors.base import DetectorError, Effort, Model, require, require_positive
from toyadmos2_builder.detectors.neural.autodial import AutoDial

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
    """A network and the options of its training. An epoch takes one random crop of each clip."""

    #: About what one core does with these layers. It serves only to tell minutes from hours before a run.
    multiply_adds_per_second: ClassVar[float] = 1e10

    seed: int = 0
    epochs: int = 50
    batch_size: int = 64
    learning_rate: float = 2e-3
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: int = 1

    def __post_init__(self) -> None:
        require_positive(epochs=self.epochs, learning_rate=self.learning_rate, threads=self.threads)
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

    def effort(self, lengths: Sequence[int]) -> Effort:
        if self._device().type == "cuda":
            return Effort()
        samples, speed = float(np.mean(lengths)), self.multiply_adds_per_second * self.threads
        crops = 3 * len(lengths) * self.multiply_adds(min(samples, self.crop_samples())) / speed
        epoch = crops + _STEP_SECONDS * math.ceil(len(lengths) / self.batch_size)
        return Effort(None, self.epochs * epoch, _CLIP_SECONDS + self.multiply_adds(samples) / speed)

    def state(self) -> dict[str, np.ndarray]:
        weights = {f"network.{name}": value.cpu().numpy() for name, value in self.network.state_dict().items()}
        return weights | {f"size.{name}": np.array(size) for name, size in self.sizes.items()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.start({key.removeprefix("size."): int(size) for key, size in state.items() if key.startswith("size.")})
        self.network.load_state_dict({key: torch.tensor(state[f"network.{key}"]) for key in self.network.state_dict()})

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
        """Minimise the loss of batches of clip indices.

        Raises:
            DetectorError: the loss is no longer a number.
        """
        optimiser = self.optimiser()
        self.network.train()
        with self.computing(gradients=True):
            for epoch in range(self.epochs):
                for batch in self._batches(clips):
                    optimiser.zero_grad()
                    loss = loss_of(batch)
                    if not loss.isfinite():
                        raise DetectorError(
                            f"Training diverged in epoch {epoch + 1}: the loss is {loss.item()}. "
                            f"Lower the option learning_rate from {self.learning_rate}."
                        )
                    loss.backward()
                    optimiser.step()
        optimiser.zero_grad()
        self._settle_norms(clips, loss_of)
        self.network.eval()

    def _settle_norms(self, clips: int, loss_of: Callable[[np.ndarray], Tensor]) -> None:
        """Measure the batch norms' statistics under the final weights. A short training leaves them far behind."""
        kinds = nn.BatchNorm1d, nn.BatchNorm2d, AutoDial
        norms = [layer for layer in self.network.modules() if isinstance(layer, kinds)]
        with self.computing():
            for count, batch in enumerate(self._batches(clips)[:_SETTLING_BATCHES] if norms else (), 1):
                for norm in norms:
                    norm.momentum = 1 / count
                loss_of(batch)

    def _batches(self, clips: int) -> list[np.ndarray]:
        """Even batches, so that batch norm never meets a last batch of one."""
        count = min(math.ceil(clips / self.batch_size), max(1, clips // 2))
        return np.array_split(self.random.permutation(clips), count)

    def _device(self) -> torch.device:
        has_cuda = self.device != "cpu" and torch.cuda.is_available()
        require(has_cuda or self.device != "cuda", "device", self.device, "cpu or auto, as PyTorch finds no GPU here")
        return torch.device("cuda" if has_cuda else "cpu")
