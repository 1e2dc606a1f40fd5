"""The autoencoder's training vectors. Each frame is kept once, and a batch's vectors are gathered when it is due."""

from collections.abc import Iterable

import numpy as np

from toyadmos2_builder.audio.features import stacked


class Vectors:
    """Every run of `stack` consecutive frames within a clip, numbered clip after clip."""

    def __init__(self, clips: Iterable[np.ndarray], stack: int) -> None:
        # A bytearray grows in place, where joining a list of arrays would hold every frame twice.
        held, lengths, bands = bytearray(), [], 0
        for frames in clips:
            held += np.ascontiguousarray(frames, np.float32).data
            lengths.append(len(frames))
            bands = frames.shape[1]
        #: How many vectors each clip has.
        self.counts = np.maximum(np.array(lengths) - stack + 1, 0)
        firsts = np.cumsum([0, *lengths[:-1]])
        self._starts = np.concatenate([first + np.arange(n) for first, n in zip(firsts, self.counts, strict=True)])
        self.frames, self.stack = np.frombuffer(held, np.float32).reshape(-1, bands), stack

    def __len__(self) -> int:
        return len(self._starts)

    def gather(self, numbers: np.ndarray) -> np.ndarray:
        """Those vectors, as a new array of shape (vectors, stack * bands)."""
        return stacked(self.frames, self.stack)[self._starts[numbers]]

    def as_blends(self) -> tuple[np.ndarray, np.ndarray]:
        """For each vector, the first frames of the two runs that it lies between, and the second run's weight."""
        return np.column_stack([self._starts, self._starts]), np.zeros(len(self._starts), np.float32)
