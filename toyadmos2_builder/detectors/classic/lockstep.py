"""Take lessons through their lanes, a leg of steps at a time, and check steps against NumPy's on the way."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from toyadmos2_builder.detectors.classic.lanes import PADDING, Lanes
from toyadmos2_builder.detectors.classic.lesson import Lesson, TrainerState
from toyadmos2_builder.detectors.classic.network import ADAM_BETAS, ADAM_FLOOR, NORM_MOMENTUM, adam_rate

#: The batches of so many vectors a lane go to the device at once. The next leg is drawn while it works on them.
_LEG_VECTORS = 2**17
#: Checked are a run's first steps, one in so many, the end of each lesson's first epoch, and each lesson's last step.
_FIRST_CHECKS, _CHECK_STEPS = 3, 8192
#: Over fewer vectors, or ones that hardly differ, batch norm magnifies rounding until only the first layer's
#: means can be compared.
_COMPARABLE_VECTORS, _COMPARABLE_DB = 16, 0.1
#: The share of its size by which a part of a step may be off. TF32 turns some ReLUs over, which gradients feel.
_GRADIENT_TOLERANCE, _STATISTICS_TOLERANCE, _ADAM_TOLERANCE = 0.5, 0.05, 0.01
#: A difference of two states is no more exact than this share of their size.
_ROUNDING = 1e-6


class WrongStepError(ArithmeticError):
    """A step on the device is not the one that NumPy takes."""


def learn_in_lanes(lessons: Sequence[Lesson], lanes: Lanes, step: Callable[[], None]) -> list[TrainerState]:
    """Do the steps that are left of each lesson. Only a state that has just passed a check is kept or returned.

    Args:
        step: `lanes.step`, or a faster way to do the same.

    Raises:
        WrongStepError: a checked step is off.
    """
    starts = [lesson.resumed() for lesson in lessons]
    for lane, state in enumerate(starts):
        lanes.load(lane, state)
    firsts, ends = [int(state["steps"]) for state in starts], [lesson.steps for lesson in lessons]
    feeds = [lesson.batches(first) for lesson, first in zip(lessons, firsts, strict=True)]
    for leg, is_checked in _legs(lessons, firsts):
        numbers, rates = np.full((len(leg), *lanes.numbers.shape), PADDING), np.zeros((len(leg), len(lanes.rates)))
        live = [lane for lane in range(len(lessons)) if firsts[lane] + leg.start < ends[lane]]
        for lane in live:
            for row, batch in enumerate(itertools.islice(feeds[lane], len(leg))):
                numbers[row, lane, : len(batch)] = batch
                rates[row, lane] = adam_rate(lessons[lane].learning_rate, firsts[lane] + leg[row] + 1)
        before = {lane: lanes.read(lane, firsts[lane] + leg.start) for lane in live if is_checked}
        sent = torch.from_numpy(numbers).to(lanes.numbers), torch.from_numpy(rates).to(lanes.rates)
        for own_numbers, own_rates in zip(*sent, strict=True):
            lanes.numbers.copy_(own_numbers)
            lanes.rates.copy_(own_rates)
            step()
        for lane in live:
            lesson, done = lessons[lane], firsts[lane] + leg.stop
            if is_checked:
                starts[lane], batch = lanes.read(lane, done), numbers[0, lane]
                check_step(lesson, before[lane], starts[lane], batch[batch != PADDING])
            lesson.course.passed(done, ends[lane], starts[lane].copy if is_checked else None)
    return starts


def check_step(lesson: Lesson, before: TrainerState, after: TrainerState, numbers: np.ndarray) -> None:
    """Raise `WrongStepError` unless a step on these vectors leads from one state to the other."""
    for part, share, tolerance in departures(lesson, before, after, numbers):
        if not share <= tolerance:
            raise WrongStepError(f"in step {int(after['steps']):,}, {part} is off by {share:.2g} of its size")


def departures(
    lesson: Lesson, before: TrainerState, after: TrainerState, numbers: np.ndarray
) -> Iterator[tuple[str, float, float]]:
    """Each part of a step, the share of its size by which it differs from NumPy's, and the share that is allowed.

    Adam turns the least gradient into a whole step, so its update is checked against the device's own gradient.
    """
    trainer, batch = lesson.trainer(before), lesson.vectors.gather(numbers)
    with np.errstate(all="ignore"):
        trainer.differentiate(batch)
        if not np.isfinite(np.square(trainer.gradients.flat)).all():
            # The training has diverged, and scoring will say so.
            return
    (first, second), (new_first, new_second) = (it["moments"].astype(float) for it in (before, after))
    gradient = new_first - ADAM_BETAS[0] * first
    is_comparable = len(numbers) >= _COMPARABLE_VECTORS and batch.std(axis=0).mean() >= _COMPARABLE_DB
    if is_comparable:
        sizes = [sum(part.size for part in layer) for layer in trainer.gradients.hidden]
        layers = (np.split(it, np.cumsum(sizes)) for it in (gradient, trainer.gradients.flat, first))
        for number, arrays in enumerate(zip(*layers, strict=True), 1):
            yield f"the gradient of layer {number}", _share(*arrays), _GRADIENT_TOLERANCE
    added = new_second - ADAM_BETAS[1] * second
    yield "Adam's second moment", _share(added, gradient**2, second), _ADAM_TOLERANCE
    update = adam_rate(lesson.learning_rate, int(after["steps"])) * new_first / (np.sqrt(new_second) + ADAM_FLOOR)
    moved = before["parameters"].astype(float) - after["parameters"]
    yield "Adam's update", _share(moved, update, before["parameters"]), _ADAM_TOLERANCE
    added = after["statistics"] - NORM_MOMENTUM * before["statistics"].astype(float)
    expected = (1 - NORM_MOMENTUM) * trainer.batch_statistics
    parts: dict[str, Any] = {"means": 0, "variances": 1} if is_comparable else {"means": np.s_[0, : lesson.widths[1]]}
    for name, part in parts.items():
        share = _share(added[part], expected[part], before["statistics"][part])
        yield f"the row of batch norm's {name}", share, _STATISTICS_TOLERANCE


def _share(found: np.ndarray, expected: np.ndarray, beside: np.ndarray) -> float:
    error, size, rounded = (np.linalg.norm(it.astype(float)) for it in (found - expected, expected, beside))
    return float(np.maximum(error - _ROUNDING * rounded, 0) / max(size, 1e-12))


def _legs(lessons: Sequence[Lesson], firsts: Sequence[int]) -> Iterator[tuple[range, bool]]:
    """The steps of this run, counted from 0. One that is checked is a leg of its own."""
    left = [lesson.steps - first for lesson, first in zip(lessons, firsts, strict=True)]
    short = (it.epoch_steps - first % it.epoch_steps - 1 for it, first in zip(lessons, firsts, strict=True))
    wanted = {*range(_FIRST_CHECKS), *range(0, max(left), _CHECK_STEPS), *short, *(count - 1 for count in left)}
    length, start = max(1, _LEG_VECTORS // max(lessons[0].batch_size, 512)), 0
    for checked in sorted(step for step in wanted if 0 <= step < max(left)):
        yield from ((range(it, min(it + length, checked)), False) for it in range(start, checked, length))
        yield range(checked, start := checked + 1), True
