"""Find the clips that share their random fluctuation with another: the same take or noise, on any microphone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from toyadmos2_builder.audio.copies import find_copies

#: Neighbouring words overlap, so every fourth is compared, and of those the first 16 s.
_COMPARED = slice(0, 1024, 4)
#: One of those holds about so many independent bits, and chance stays within so many standard deviations.
_FREE_BITS, _DEVIATIONS = 20, 5.5
#: A fault makes two clips of one take a little less alike. So those just beyond chance may count, or may not.
_SURE = 1.25
_BLOCK_CLIPS = 1024


class Likeness(NamedTuple):
    """For each clip, whether another is surely like it, and whether one may be."""

    surely: np.ndarray
    maybe: np.ndarray


def likeness(prints: Sequence[np.ndarray]) -> Likeness:
    """`prints` has the fingerprint words of one channel of each clip.

    Clips are compared from their starts, which finds a faint likeness. A copy is found wherever it starts.
    """
    words = np.zeros((len(prints), max((len(own[_COMPARED]) for own in prints), default=0)), "<u4")
    for row, own in zip(words, prints, strict=True):
        row[: len(own[_COMPARED])] = own[_COMPARED]
    counts = np.maximum(np.count_nonzero(words, axis=1), 1)

    def signs(block: slice) -> np.ndarray:
        bits = np.unpackbits(words[block].view(np.uint8), axis=1).astype(np.float32)
        return (2 * bits - 1) * np.repeat(words[block] != 0, 32, axis=1)

    best = np.zeros(len(prints))
    blocks = [slice(start, start + _BLOCK_CLIPS) for start in range(0, len(prints), _BLOCK_CLIPS)]
    for place, first in enumerate(blocks):
        own = signs(first)
        for second in blocks[place:]:
            compared = np.minimum.outer(counts[first], counts[second])
            deviations = own @ signs(second).T / 32 * np.sqrt(_FREE_BITS / compared)
            if first == second:
                np.fill_diagonal(deviations, 0)
            best[first] = np.maximum(best[first], deviations.max(axis=1))
            best[second] = np.maximum(best[second], deviations.max(axis=0))
    for match in find_copies(prints, range(len(prints))):
        best[[match.first, match.second]] = np.inf
    return Likeness(best > _SURE * _DEVIATIONS, best > _DEVIATIONS)
