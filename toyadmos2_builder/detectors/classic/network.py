"""A dense autoencoder with batch norm, trained by Adam, in NumPy.

A step should cost little more than its matrix products, so it allocates no large array, and Adam runs over one flat
buffer. Activations are (units, batch), which makes every batch-norm statistic a pass along contiguous rows.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

# Keras's defaults, which the DCASE 2020 baseline uses.
NORM_MOMENTUM, NORM_EPSILON = 0.99, 1e-3
ADAM_BETAS, ADAM_EPSILON = (0.9, 0.999), 1e-7
#: The epsilon for moments that are kept without their factors 1 - beta.
ADAM_FLOOR = ADAM_EPSILON / math.sqrt(1 - ADAM_BETAS[1])
#: Adam's moments for a dead unit decay into denormal numbers, which many processors handle a hundred times more
#: slowly. This often, moments too small to move a weight are set to zero. In between, none falls that far.
_FLUSH_STEPS = 100
_NEGLIGIBLE = 1e-25


def adam_rate(learning_rate: float, step: int) -> float:
    """What the ratio of such moments is multiplied by in a step, counted from 1."""
    beta1, beta2 = ADAM_BETAS
    return learning_rate * math.sqrt(1 - beta2**step) / (1 - beta1**step) * (1 - beta1) / math.sqrt(1 - beta2)


class Layer(NamedTuple):
    """Linear, batch norm, ReLU. The linear part has no bias: batch norm cancels one, so its gradient is zero."""

    weights: np.ndarray
    scale: np.ndarray
    shift: np.ndarray


class Parameters:
    """One flat float32 buffer, and views of it: the hidden layers, and the output's weights and bias."""

    def __init__(self, widths: Sequence[int]) -> None:
        shapes: list[tuple[int, ...]] = []
        for inputs, units in itertools.pairwise(widths[:-1]):
            shapes += [(units, inputs), (units,), (units,)]
        # The bias is the last column, so that the matrix products add it and find its gradient.
        shapes.append((widths[-1], widths[-2] + 1))
        sizes = [math.prod(shape) for shape in shapes]
        self.flat = np.zeros(sum(sizes), np.float32)
        parts = np.split(self.flat, np.cumsum(sizes)[:-1])
        views = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
        self.hidden = [Layer(*views[start : start + 3]) for start in range(0, len(views) - 1, 3)]
        self.output = views[-1]


class Network:
    """The parameters, and batch norm's statistics for inference: per hidden layer, the mean and the variance."""

    def __init__(self, widths: Sequence[int], random: np.random.Generator) -> None:
        self.widths = tuple(widths)
        self.parameters = Parameters(widths)
        self.statistics = np.zeros((2, sum(widths[1:-1])), np.float32)
        self.statistics[1] = 1
        for weights in (*(layer.weights for layer in self.parameters.hidden), self.parameters.output[:, :-1]):
            glorot = math.sqrt(6 / sum(weights.shape))
            weights[:] = random.uniform(-glorot, glorot, weights.shape)
        for layer in self.parameters.hidden:
            layer.scale[:] = 1

    def start_at(self, mean: np.ndarray) -> None:
        """Make the output this vector, whatever the input. Training can then only improve on predicting the mean."""
        self.parameters.output[:] = 0
        self.parameters.output[:, -1] = mean

    def per_layer(self, statistics: np.ndarray) -> list[np.ndarray]:
        """Views of shape (2, units) into an array shaped like `statistics`."""
        return np.split(statistics, np.cumsum(self.widths[1:-2]), axis=1)

    def reconstruct(self, vectors: np.ndarray, *, measure: bool = False) -> np.ndarray:
        """Map each row by itself. With `measure`, first set batch norm's statistics to those of these rows."""
        active = np.ascontiguousarray(vectors)
        for layer, statistics in zip(self.parameters.hidden, self.per_layer(self.statistics), strict=True):
            active = active @ layer.weights.T
            if measure:
                statistics[:] = active.mean(axis=0, dtype=np.float64), active.var(axis=0, dtype=np.float64)
            active -= statistics[0]
            active *= layer.scale / np.sqrt(statistics[1] + np.float32(NORM_EPSILON))
            active += layer.shift
            np.maximum(active, np.zeros_like(active), out=active)
        return active @ self.parameters.output[:, :-1].T + self.parameters.output[:, -1]


class _Buffers:
    """Every large array of a step, for one batch size."""

    def __init__(self, widths: Sequence[int], batch: int) -> None:
        def block(units: int) -> np.ndarray:
            return np.zeros((units, batch), np.float32)

        hidden = widths[1:-1]
        self.centred = [block(units) for units in hidden]
        self.last_with_ones = block(hidden[-1] + 1) + 1
        self.active = [*(block(units) for units in hidden[:-1]), self.last_with_ones[:-1]]
        self.error = np.zeros((batch, widths[-1]), np.float32)
        self.slopes = block(max(hidden)), block(max(hidden))
        # NumPy's maximum is five times as fast against an array as against a scalar.
        self.zeros = block(max(hidden))
        self.mask = np.zeros((max(hidden), batch), bool)
        self.ones = np.ones(batch, np.float32)


class Trainer:
    """Minimises the mean squared error of reconstruction, with Adam as Keras has it."""

    def __init__(self, network: Network, learning_rate: float) -> None:
        self.network = network
        self.learning_rate = learning_rate
        self.steps = 0
        self.gradients = Parameters(network.widths)
        self._moments = np.zeros((2, len(self.gradients.flat)), np.float32)
        self.batch_statistics = np.zeros_like(network.statistics)
        self._layer_statistics = network.per_layer(self.batch_statistics)
        self._buffers: dict[int, _Buffers] = {}

    def state(self) -> dict[str, np.ndarray]:
        """A copy of all that later steps depend on."""
        return {
            "parameters": self.network.parameters.flat.copy(),
            "statistics": self.network.statistics.copy(),
            "moments": self._moments.copy(),
            "steps": np.array(self.steps),
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.network.parameters.flat[:], self.network.statistics[:] = state["parameters"], state["statistics"]
        self._moments[:], self.steps = state["moments"], int(state["steps"])

    def step(self, batch: np.ndarray) -> None:
        """Learn from a C-contiguous float32 batch of shape (vectors, width)."""
        self.differentiate(batch)
        self._update()

    def differentiate(self, batch: np.ndarray) -> None:
        """Fill `gradients` with those of the batch's loss."""
        if len(batch) not in self._buffers:
            self._buffers[len(batch)] = _Buffers(self.network.widths, len(batch))
        buffers = self._buffers[len(batch)]
        with np.errstate():
            # With a larger buffer, NumPy copies a broadcast column out in full before it uses it.
            np.setbufsize(512)
            self._backward(batch, buffers, self._forward(batch, buffers))

    def _forward(self, batch: np.ndarray, buffers: _Buffers) -> list[np.ndarray]:
        """Leave the reconstruction error in the buffers, and give each layer's 1 / deviation."""
        parameters, size = self.network.parameters, len(batch)
        inverses, below = [], batch.T
        for layer, centred, active, (mean, variance) in zip(
            parameters.hidden, buffers.centred, buffers.active, self._layer_statistics, strict=True
        ):
            np.matmul(layer.weights, below, out=centred)
            np.divide(centred @ buffers.ones, size, out=mean)
            centred -= mean[:, None]
            np.divide(np.vecdot(centred, centred), size, out=variance)
            inverses.append((variance + NORM_EPSILON) ** -0.5)
            np.multiply(centred, (layer.scale * inverses[-1])[:, None], out=active)
            active += layer.shift[:, None]
            below = np.maximum(active, buffers.zeros[: len(active)], out=active)
        np.matmul(buffers.last_with_ones.T, parameters.output.T, out=buffers.error)
        buffers.error -= batch
        return inverses

    def _backward(self, batch: np.ndarray, buffers: _Buffers, inverses: list[np.ndarray]) -> None:
        """Back-propagate. A layer's slope lacks a factor per unit, `gain`, which is put on the smaller arrays."""
        parameters, size = self.network.parameters, len(batch)
        np.matmul(buffers.error.T, buffers.last_with_ones.T, out=self.gradients.output)
        self.gradients.output *= 2 / batch.size
        slope, weights = buffers.error.T, parameters.output[:, :-1] * (2 / batch.size)
        for index in reversed(range(len(inverses))):
            layer, gradient, inverse = parameters.hidden[index], self.gradients.hidden[index], inverses[index]
            centred, units = buffers.centred[index], len(inverse)
            slope = np.matmul(weights.T, slope, out=buffers.slopes[index % 2][:units])
            slope *= np.greater(buffers.active[index], 0, out=buffers.mask[:units])
            np.matmul(slope, buffers.ones, out=gradient.shift)
            np.multiply(np.vecdot(slope, centred), inverse, out=gradient.scale)
            centred *= (gradient.scale * inverse / size)[:, None]
            slope -= centred
            slope -= (gradient.shift / size)[:, None]
            gain = (layer.scale * inverse)[:, None]
            np.matmul(slope, buffers.active[index - 1].T if index else batch, out=gradient.weights)
            np.multiply(gradient.weights, gain, out=gradient.weights)
            if index:
                weights = layer.weights * gain

    def _update(self) -> None:
        """One step of Adam, which spends the gradients. The moments are kept without their factors 1 - beta."""
        self.steps += 1
        (first, second), work, (beta1, beta2) = self._moments, self.gradients.flat, ADAM_BETAS
        first *= beta1
        first += work
        second *= beta2
        second += np.square(work, out=work)
        np.sqrt(second, out=work)
        work += ADAM_FLOOR
        np.divide(first, work, out=work)
        work *= adam_rate(self.learning_rate, self.steps)
        self.network.parameters.flat -= work
        self.network.statistics += (1 - NORM_MOMENTUM) * (self.batch_statistics - self.network.statistics)
        if self.steps % _FLUSH_STEPS == 0:
            self._moments[np.abs(self._moments) < _NEGLIGIBLE] = 0
