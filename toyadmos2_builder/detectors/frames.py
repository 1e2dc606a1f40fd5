"""A clip's embedding over time, whoever made it."""

from typing import NamedTuple

import numpy as np


class Frames(NamedTuple):
    """float32 `vectors` of shape (frames, width), and the `times` of their centres, in seconds into the clip."""

    vectors: np.ndarray
    times: np.ndarray


def centres(count: int, seconds: float) -> np.ndarray:
    """The times of frames that are spread evenly over a stretch."""
    return (np.arange(count) + 0.5) * seconds / count


def as_frames(vectors: object, times: object = None, seconds: float = 0.0) -> Frames:
    """Frames from an outside array of shape (width,), (frames, width) or (1, frames, width).

    Without `times`, they are spread over `seconds`.

    Raises:
        ValueError: with a phrase for what was given instead.
    """
    given = _numbers(vectors)
    if not given.size or not given.ndim or given.shape[:-2] not in ((), (1,)):
        raise ValueError(f"an array of shape {given.shape}")
    with np.errstate(over="ignore"):
        rows = given.reshape(-1, given.shape[-1]).astype(np.float32)
    moments = centres(len(rows), seconds) if times is None else _numbers(times).astype(float).ravel()
    if len(moments) != len(rows):
        raise ValueError(f"{len(rows):,} frames with {len(moments):,} times")
    if not (np.isfinite(rows).all() and np.isfinite(moments).all()):
        raise ValueError("values that are not finite")
    return Frames(rows, moments)


def _numbers(values: object) -> np.ndarray:
    if hasattr(values, "detach"):
        # NumPy takes no PyTorch tensor that has a gradient, lies on a GPU, or is of bfloat16.
        values = values.detach().cpu().double()
    try:
        if (array := np.asarray(values)).dtype.kind in "iuf":
            return array
    except (ValueError, TypeError, RuntimeError):
        pass
    raise ValueError(f"a {type(values).__name__} that is no array of numbers")
