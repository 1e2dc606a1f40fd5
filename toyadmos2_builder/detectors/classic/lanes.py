"""Autoencoders side by side in PyTorch. Every tensor has a lane for each, and one step trains them all.

This is `network.Trainer`'s arithmetic, and it runs on any device. A step has one shape, whatever the lanes hold: a
short batch is padded and masked, and a lane without a batch stays as it is. It also reads nothing back. So it can be
compiled and captured once, and a model's bits do not depend on the models beside it.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from toyadmos2_builder.detectors.classic.lesson import Lesson, TrainerState
from toyadmos2_builder.detectors.classic.network import (
    ADAM_BETAS,
    ADAM_FLOOR,
    NORM_EPSILON,
    NORM_MOMENTUM,
    Parameters,
)

#: In place of a vector's number, where a batch is short.
PADDING = -1
Stepper = Callable[..., tuple[Tensor, ...]]


def differentiate(widths: Sequence[int], flat: Tensor, batch: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """The loss's gradient, laid out as `flat`, and the batch's statistics, of shape (lanes, 2, hidden units).

    Args:
        flat: (lanes, parameters).
        batch: (lanes, vectors, width).
        mask: (lanes, vectors, 1), with 1 for a vector and 0 for padding.
    """
    lanes, shapes = len(flat), []
    for index in range(1, len(widths) - 1):
        shapes += [(widths[index], widths[index - 1]), (1, widths[index]), (1, widths[index])]
    shapes += [(widths[-1], widths[-2]), (1, widths[-1])]
    pieces = flat.split([rows * columns for rows, columns in shapes], 1)
    parts = [pieces[index].reshape(lanes, *shapes[index]) for index in range(len(shapes))]
    count = mask.sum(1, keepdim=True).clamp(min=1)

    # Batch norm cancels the batch's mean anyway. Without its tens of decibels, TF32 has more bits for what varies.
    offset = (batch * mask).sum(1, keepdim=True) / count
    actives, normals, inverses, means, variances = [batch - offset], [], [], [], []
    for index in range(0, len(parts) - 2, 3):
        weights, scale, shift = parts[index : index + 3]
        linear = torch.bmm(actives[-1], weights.transpose(1, 2))
        means.append((linear * mask).sum(1, keepdim=True) / count)
        centred = (linear - means[-1]) * mask
        variances.append((centred * centred).sum(1, keepdim=True) / count)
        inverses.append(torch.rsqrt(variances[-1] + NORM_EPSILON))
        normals.append(centred * inverses[-1])
        actives.append(torch.relu(normals[-1] * scale + shift))
    means[0] = means[0] + (parts[0] * offset).sum(2).unsqueeze(1)

    weights, bias = parts[-2:]
    slope = (torch.bmm(actives[-1], weights.transpose(1, 2)) + bias - batch) * (mask * 2 / (count * widths[-1]))
    gradients = [torch.bmm(slope.transpose(1, 2), actives[-1]), slope.sum(1)]
    for layer in range(len(normals) - 1, -1, -1):
        slope = torch.bmm(slope, weights) * (actives[layer + 1] > 0)
        of_shift, of_scale = slope.sum(1, keepdim=True), (slope * normals[layer]).sum(1, keepdim=True)
        weights, scale = parts[3 * layer : 3 * layer + 2]
        slope = (slope - (of_shift + normals[layer] * of_scale) / count) * (scale * inverses[layer]) * mask
        gradients = [torch.bmm(slope.transpose(1, 2), actives[layer]), of_scale, of_shift, *gradients]
    statistics = torch.cat([torch.cat(means, 2), torch.cat(variances, 2)], 1)
    return torch.cat([gradient.flatten(1) for gradient in gradients], 1), statistics


def stepped(
    widths: Sequence[int], state: Sequence[Tensor], batch: Tensor, mask: Tensor, rates: Tensor
) -> tuple[Tensor, ...]:
    """The parameters, Adam's two moments and the moving averages, after a step. It changes none of its arguments."""
    flat, first, second, averages = state
    gradient, statistics = differentiate(widths, flat, batch, mask)
    is_live = mask[:, 0] > 0
    new_first, new_second = first * ADAM_BETAS[0] + gradient, second * ADAM_BETAS[1] + gradient * gradient
    return (
        torch.where(is_live, flat - new_first / (new_second.sqrt() + ADAM_FLOOR) * rates[:, None], flat),
        torch.where(is_live, new_first, first),
        torch.where(is_live, new_second, second),
        torch.where(is_live[:, :, None], averages + (1 - NORM_MOMENTUM) * (statistics - averages), averages),
    )


class Lanes:
    """Lessons of one shape and batch size on a device. `step` trains on `numbers`, at `rates`."""

    def __init__(self, lessons: Sequence[Lesson], count: int, device: str, stepper: Stepper = stepped) -> None:
        self.widths, self.stepper = lessons[0].widths, stepper
        size = len(Parameters(self.widths).flat)
        shapes = [(size,), (size,), (size,), (2, sum(self.widths[1:-1]))]
        self.state = [torch.zeros(count, *shape, device=device) for shape in shapes]
        self.numbers = torch.full((count, lessons[0].batch_size), PADDING, dtype=torch.int64, device=device)
        self.rates = torch.zeros(count, device=device)
        # NumPy keeps the output's bias as a column of its weights. Here it follows them, so that rows stay aligned.
        hidden = size - self.widths[-1] * (self.widths[-2] + 1)
        output = np.arange(hidden, size).reshape(self.widths[-1], -1)
        self._order = np.concatenate([np.arange(hidden), output[:, :-1].ravel(), output[:, -1]])
        self._hold_vectors(lessons, count, device)

    def load(self, lane: int, state: TrainerState) -> None:
        flats = (array[self._order] for array in (state["parameters"], *state["moments"]))
        for tensor, array in zip(self.state, (*flats, state["statistics"]), strict=True):
            tensor[lane].copy_(torch.tensor(array))

    def read(self, lane: int, steps: int) -> TrainerState:
        """A lane's state, given the number of steps that it has done."""
        flats = np.empty((3, len(self._order)), np.float32)
        flats[:, self._order] = [tensor[lane].cpu().numpy() for tensor in self.state[:3]]
        statistics = self.state[3][lane].cpu().numpy().copy()
        return {"parameters": flats[0], "statistics": statistics, "moments": flats[1:], "steps": np.array(steps)}

    def step(self) -> None:
        mask = (self.numbers != PADDING).unsqueeze(2).float()
        numbers = self.numbers.clamp(min=0) + self._first_vectors
        batch = self._runs(self._ends[0][numbers])
        if self._weights is not None:
            batch = batch + self._weights[numbers].unsqueeze(2) * (self._runs(self._ends[1][numbers]) - batch)
        after = self.stepper(self.widths, self.state, batch, mask, self.rates)
        for tensor, new in zip(self.state, after, strict=True):
            tensor.copy_(new)

    def _runs(self, starts: Tensor) -> Tensor:
        rows = (starts.unsqueeze(2) + self._stack).flatten()
        return self._frames.index_select(0, rows).view(*starts.shape, -1)

    def _hold_vectors(self, lessons: Sequence[Lesson], count: int, device: str) -> None:
        """Put the lessons' frames end to end on the device, and number their vectors through."""
        sets = [lesson.vectors for lesson in lessons]
        bounds = [0, *itertools.accumulate(len(vectors.frames) for vectors in sets)]
        self._frames = torch.empty(bounds[-1], sets[0].frames.shape[1], device=device)
        ends, weights = [], []
        for vectors, (start, stop) in zip(sets, itertools.pairwise(bounds), strict=True):
            self._frames[start:stop].copy_(torch.from_numpy(vectors.frames))
            own_ends, own_weights = vectors.as_blends()
            ends.append(own_ends + start)
            weights.append(own_weights)
        self._ends = [torch.tensor(np.ascontiguousarray(it), device=device) for it in np.concatenate(ends).T]
        self._weights = torch.tensor(np.concatenate(weights), device=device) if any(map(np.any, weights)) else None
        firsts = [sum(map(len, sets[:lane])) if lane < len(sets) else 0 for lane in range(count)]
        self._first_vectors = torch.tensor(firsts, device=device).unsqueeze(1)
        self._stack = torch.arange(sets[0].stack, device=device)
