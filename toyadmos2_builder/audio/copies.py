"""Find the fingerprints that are copies of each other, in the time that it takes to sort their words."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from toyadmos2_builder.audio.fingerprint import WORDS_A_SECOND

#: Proposals that are checked at once.
_CHECKED = 1 << 12
#: The words around a proposal that are compared: a few at first, and then every fourth of up to 8 s.
_NEAR, _WIDE = np.array([-32, -24, -16, -8, 8, 16, 24, 32]), np.arange(-256, 256, 4)
#: A copy has at most this share of other bits. Other audio has half.
_MOST_DIFFERENT = 0.3
#: Of a word's 32 bits, so many may differ in a first look. Nearly all words of a copy pass, and 1 in 40 of others.
_GLANCE_BITS = 10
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
    """All words end to end. Sorted, each is compared only with the next, which shares the most leading bits with it.

    A codec spoils some bits of nearly every word, so equal words would be too much to ask.
    """

    def __init__(self, prints: Sequence[np.ndarray], groups: np.ndarray) -> None:
        self._words, self._groups = np.concatenate(prints), groups
        self._starts = np.cumsum([0, *map(len, prints)])

    def matches(self) -> dict[tuple[int, int], int]:
        """Pairs of fingerprints, each with its lag in words."""
        found: dict[tuple[int, int], int] = {}
        for places in self._proposals():
            owners = np.searchsorted(self._starts, places, side="right") - 1
            apart = np.flatnonzero(self._groups[owners[0]] != self._groups[owners[1]])
            # One proposal stands for all with its pair and lag.
            names = (places[1, apart] - places[0, apart]) * len(self._groups) + owners[0, apart]
            unique = apart[np.unique(names, return_index=True)[1]]
            for own in np.split(unique, range(_CHECKED, len(unique), _CHECKED)):
                near = own[self._compared(places[:, own], owners[:, own], _NEAR)[0] < _MOST_DIFFERENT + 0.05]
                new = [it for it in near.tolist() if (owners[0, it], owners[1, it]) not in found]
                found |= self._confirmed(places[:, new], owners[:, new])
        return found

    def _proposals(self) -> Iterator[np.ndarray]:
        """The places of like words, in two rows. Each byte leads in turn, and a sixteenth is sorted at a time."""
        # Chance makes about log2(n) leading bits alike, so it is the other bits, and another word, that tell.
        most = round((32 - np.log2(len(self._words))) * _MOST_DIFFERENT)
        for turn in (0, 8, 16, 24):
            parts = self._words.view(np.uint8)[3 - turn // 8 :: 4] >> 4
            for part in range(16):
                own = np.flatnonzero(parts == part)
                words = self._words[own]
                keys = (words << turn | words >> (32 - turn)).astype(np.uint64) << 32 | own.astype(np.uint64)
                keys.sort()
                keys = keys[np.searchsorted(keys, np.uint64(1 << 32)) :]
                like = np.flatnonzero(np.bitwise_count((keys[1:] ^ keys[:-1]) >> 32) <= most)
                places = np.sort((np.stack([keys[like], keys[like + 1]]) & 0xFFFFFFFF).astype(np.int64), axis=0)
                before, after = (np.bitwise_xor(*self._words.take(places + it, mode="clip")) for it in (-8, 8))
                yield places[:, np.minimum(np.bitwise_count(before), np.bitwise_count(after)) <= _GLANCE_BITS]

    def _confirmed(self, places: np.ndarray, owners: np.ndarray) -> dict[tuple[int, int], int]:
        """A proposal may be a word off, so the best of three lags counts."""
        shifts = np.array([[[0], [-1]], [[0], [0]], [[0], [1]]])
        shares, counts = np.stack([self._compared(places + shift, owners, _WIDE) for shift in shifts], axis=1)
        deviations = np.where(shares <= _MOST_DIFFERENT, (1 - 2 * shares) * np.sqrt(counts * _FREE_BITS), 0)
        lags = np.diff(places - self._starts[owners], axis=0)[0] + deviations.argmax(axis=0) - 1
        sure = deviations.max(axis=0) >= _LEAST_DEVIATIONS
        return dict(zip(zip(*owners[:, sure].tolist(), strict=True), lags[sure].tolist(), strict=True))

    def _compared(self, places: np.ndarray, owners: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each proposal, the share of bits that differ around it, and the number of words that both sides have."""
        around = places[..., None] + offsets
        inside = (around >= self._starts[owners, None]) & (around < self._starts[owners + 1, None])
        words = self._words.take(around, mode="clip")
        both = (inside & (words != 0)).all(axis=0)
        count = both.sum(axis=1)
        return (np.bitwise_count(words[0] ^ words[1]) * both).sum(axis=1) / np.maximum(32 * count, 1), count
