"""Draw a value for each take, so that both labels get the same spread."""

from collections.abc import Sequence
from typing import Any

from toyadmos2_builder.audio.effects.speed import DECIMALS
from toyadmos2_builder.plan.rank import rank
from toyadmos2_builder.spec.values import Between, Drawn, OneOf

#: So many training takes in a row cover a range evenly. Few shots are often four.
_STRATA = 4


class TakeValues:
    """The values of one cell's takes. Neither the label nor the domain's name has a say in them.

    Args:
        takes: in the order in which they were chosen.
        fewest: for a test cell, the number of takes in its domain's smallest one.
    """

    def __init__(self, seed: int, machine: str, takes: Sequence[str], fewest: int | None) -> None:
        self._seed, self._machine, self._fewest = seed, machine, fewest
        ordered = list(dict.fromkeys(takes))
        if fewest:
            ordered.sort(key=lambda take: rank(seed, "draw", machine, take))
        self._turns = {take: turn for turn, take in enumerate(ordered)}
        self._orders: dict[tuple[object, ...], list[int]] = {}

    def value(self, take: str, stated: Drawn, *purpose: object) -> Any:
        """`purpose` tells apart the values that a take needs, and each is drawn independently."""
        if not isinstance(stated, Between | OneOf):
            return stated
        turn, options = self._turns[take], stated.options if isinstance(stated, OneOf) else ()
        if self._fewest:
            # Each cell has an order of its own, and each take its own place in its stratum. Values that cells of one
            # size shared would tell the label, since the labels' cells may differ in size.
            size, within = len(self._turns), take
            place = self._shuffled(size, next(iter(self._turns)), *purpose)[turn]
            if options:
                # An option that the smallest cell has no take for would be heard under one label alone.
                place = self._shuffled(len(options), "options", *purpose)[place % min(len(options), self._fewest)]
        else:
            # A larger count then keeps the values of a smaller.
            size, within = len(options) or _STRATA, str(turn)
            place = self._shuffled(size, turn // size, *purpose)[turn % size]
        share = (place + rank(self._seed, "within", self._machine, within, *purpose) / 2**64) / size
        if isinstance(stated, OneOf):
            return options[place]
        return min(max(round(stated.low + share * (stated.high - stated.low), DECIMALS), stated.low), stated.high) + 0.0

    def _shuffled(self, size: int, *purpose: object) -> list[int]:
        if (key := (size, *purpose)) not in self._orders:
            self._orders[key] = sorted(range(size), key=lambda n: rank(self._seed, "order", self._machine, *key, n))
        return self._orders[key]
