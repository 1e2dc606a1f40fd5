"""Find the fingerprints that are copies of each other, in the time that it takes to sort their words."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from toyadmos2_builder.audio.fingerprint import WORDS_A_SECOND

#: Words that are sorted at once, and proposals that are checked at once.
_SORTED, _CHECKED = 1 << 22, 1 << 12
#: The words around a proposal that are compared: a few at first, and then every fourth of up to 8 s.
_NEAR, _WIDE = np.array([-24, -16, -8, 8, 16, 24]), np.arange(-256, 256, 4)
#: A copy has at most this share of other bits. Other audio has half.
_MOST_DIFFERENT = 0.25
#: It also lies so many standard deviations from half, which chance does not reach among 10^15 alignments.
_LEAST_DEVIATIONS = 9.0
#: Neighbouring words overlap, so one of `_WIDE` holds only so many independent bits.
_FREE_BITS = 22


class Match(NamedTuple):
    """Two fingerprints, by position, and how much later the shared audio comes in the second."""

    first: int
    second: int
    lag_seconds: float


def find_copies(prints: Sequence[np.ndarray], groups: Sequence[int] | np.ndarray) -> list[Match]:
    """Pairs that share audio, from different groups. They connect all copies of a sound, but need not be every pair.

    Args:
        prints: the words of one channel each.
        groups: a number for each. Those of one group are known to belong together.
    """
    distinct: dict[bytes, int] = {}
    matches, kept, numbers = [], [], np.asarray(groups)
    for place in np.argsort(numbers, kind="stable").tolist():
        if np.count_nonzero(prints[place]) * _FREE_BITS / 4 >= _LEAST_DEVIATIONS**2:
            twin = distinct.setdefault(hashlib.sha256(prints[place].tobytes()).digest(), place)
            kept += [place] * (twin == place)
            matches += [Match(twin, place, 0.0)] * int(numbers[twin] != numbers[place])
    if kept:
        found = _Index([prints[place] for place in kept], numbers[kept]).matches()
        matches += [Match(kept[first], kept[second], lag / WORDS_A_SECOND) for (first, second), lag in found.items()]
    return sorted(matches)


class _Index:
    """All words end to end. Each is compared only with the next equal one, so a common word costs no more."""

    def __init__(self, prints: Sequence[np.ndarray], groups: np.ndarray) -> None:
        self._words, self._groups = np.concatenate(prints), groups
        self._starts = np.cumsum([0, *map(len, prints)])

    def matches(self) -> dict[tuple[int, int], int]:
        found: dict[tuple[int, int], int] = {}
        for places in self._proposals():
            owners = np.searchsorted(self._starts, places, side="right") - 1
            apart = self._groups[owners[0]] != self._groups[owners[1]]
            places, owners = places[:, apart], owners[:, apart]
            # One proposal stands for all with its pair and lag.
            unique = np.unique(np.stack([*owners, places[1] - places[0]]), axis=1, return_index=True)[1]
            for start in range(0, len(unique), _CHECKED):
                own = unique[start : start + _CHECKED]
                own = own[self._compared(places[:, own], owners[:, own], _NEAR)[0] < (0.5 + _MOST_DIFFERENT) / 2]
                own = (
                    own[[pair not in found for pair in zip(*owners[:, own].tolist(), strict=True)]] if len(own) else own
                )
                share, count = self._compared(places[:, own], owners[:, own], _WIDE)
                own = own[
                    (share <= _MOST_DIFFERENT) & ((1 - 2 * share) * np.sqrt(count * _FREE_BITS) >= _LEAST_DEVIATIONS)
                ]
                lags = np.diff(places[:, own] - self._starts[owners[:, own]], axis=0)[0]
                found.update(zip(zip(*owners[:, own].tolist(), strict=True), lags.tolist(), strict=True))
        return found

    def _proposals(self) -> Iterator[np.ndarray]:
        """The places of neighbouring equal words, in two rows. Words are sorted a part at a time, to spare memory."""
        parts = min(256, 1 << (len(self._words) // _SORTED).bit_length())
        part_of = self._words.astype(np.uint8) & (parts - 1)
        for part in range(parts):
            places = np.flatnonzero(part_of == part).astype(np.uint64)
            keys = self._words[places].astype(np.uint64) << 32 | places
            keys.sort()
            words = keys >> 32
            equal = np.flatnonzero((words[1:] == words[:-1]) & (words[1:] != 0))
            yield (np.stack([keys[equal], keys[equal + 1]]) & 0xFFFFFFFF).astype(np.int64)

    def _compared(self, places: np.ndarray, owners: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each proposal, the share of bits that differ around it, and the number of words that both sides have."""
        around = places[..., None] + offsets
        inside = (around >= self._starts[owners, None]) & (around < self._starts[owners + 1, None])
        words = self._words.take(around, mode="clip")
        both = (inside & (words != 0)).all(axis=0)
        count = both.sum(axis=1)
        return (np.bitwise_count(words[0] ^ words[1]) * both).sum(axis=1) / np.maximum(32 * count, 1), count
