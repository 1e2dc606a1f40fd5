"""What a network is fed: prepared clips within a memory limit, and crops of one length from clips of any."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from toyadmos2_builder.detectors.base import Clip

HELD_BYTES = 256 * 2**20


class Prepared:
    """An array for each clip, with time first. Those that fit in `HELD_BYTES` are kept; the rest are made anew.

    Args:
        originals: iteration ends after so many, where the later clips are made from those.
    """

    def __init__(
        self, clips: Sequence[Clip], prepare: Callable[[Clip], np.ndarray], originals: int | None = None
    ) -> None:
        self._clips, self._prepare, self._originals = clips, prepare, originals or len(clips)
        self._held: dict[int, np.ndarray] = {}
        self._room = HELD_BYTES

    def __getitem__(self, index: int) -> np.ndarray:
        if index in self._held:
            return self._held[index]
        array = self._prepare(self._clips[index])
        if array.nbytes <= self._room:
            self._held[index] = array
            self._room -= array.nbytes
        return array

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(self._originals))

    def crop_length(self, most: int) -> int:
        """`most`, or the median length where that is less: a crop longer than the clips would only repeat them."""
        return max(1, min(most, int(np.median([len(array) for array in self]))))

    def random_crops(self, indices: Iterable[int], length: int, random: np.random.Generator) -> np.ndarray:
        """A crop of each of these clips, stacked."""
        arrays = (looped(self[index], length) for index in indices)
        return np.stack([array[random.integers(len(array) - length + 1) :][:length].copy() for array in arrays])


def looped(array: np.ndarray, length: int) -> np.ndarray:
    """Repeat an array in time until it has at least that length. Silence would be a sound that training never had."""
    return array if len(array) >= length else array[np.arange(length) % len(array)]


def covering_crops(array: np.ndarray, length: int, step: int) -> list[np.ndarray]:
    """The fewest evenly spread crops, at most `step` apart, that reach from the start to the end."""
    array = looped(array, length)
    last = len(array) - length
    return [array[start : start + length] for start in np.linspace(0, last, 1 - (-last // step)).round().astype(int)]


def mean_and_deviation(arrays: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Over the first axis of all the arrays together. Where nothing varies, the deviation is small and not zero."""
    count, total, squares = 0, np.zeros(()), np.zeros(())
    for array in arrays:
        count += len(array)
        total = total + array.sum(0, dtype=np.float64)
        squares = squares + np.square(array, dtype=np.float64).sum(0)
    mean = total / count
    deviation = np.sqrt(np.maximum(squares / count - mean**2, 0))
    return mean, np.maximum(deviation, 1e-3 * deviation.mean() or 1)
