"""Spread a count evenly over conditions, in a way that does not depend on the label."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping

#: A value for each balanced column.
Condition = tuple[str, ...]


def quotas(supply: Mapping[Condition, int], count: int, order: Callable[[int, str], int]) -> dict[Condition, int]:
    """Share out `count`, which is at most the total supply.

    The first column's values get equal shares, then the second's within each of those, and so on. So two labels get
    the same shares of the earlier columns even where the later ones differ, as defects do. A value that runs short
    passes its share on. What does not divide goes to the values that have had least, so that every column is even by
    itself too; `order(column, value)` settles ties.
    """
    shares: dict[Condition, int] = {(): count}
    for column in range(len(next(iter(supply), ()))):
        room: dict[Condition, Counter[str]] = defaultdict(Counter)
        for condition, amount in supply.items():
            room[condition[:column]][condition[column]] += amount
        shares = _divide_column(shares, room, column, order)
    return {condition: share for condition, share in shares.items() if share}


def _divide_column(
    shares: Mapping[Condition, int],
    room: Mapping[Condition, Mapping[str, int]],
    column: int,
    order: Callable[[int, str], int],
) -> dict[Condition, int]:
    even = {parent: _water_level(room[parent], share) for parent, share in shares.items()}
    totals: Counter[str] = Counter()
    pairs: Counter[tuple[int, str, str]] = Counter()

    def give(parent: Condition, value: str, amount: int) -> None:
        divided[*parent, value] += amount
        totals[value] += amount
        for earlier, other in enumerate(parent):
            pairs[earlier, other, value] += amount

    divided: Counter[Condition] = Counter()
    for parent, level in even.items():
        for value, amount in room[parent].items():
            give(parent, value, min(amount, level))
    for parent in sorted(shares):
        left = shares[parent] - sum(divided[*parent, value] for value in room[parent])
        needs = [
            (totals[value], sum(pairs[*pair, value] for pair in enumerate(parent)), order(column, value), value)
            for value, amount in room[parent].items()
            if left and amount > even[parent]
        ]
        for *_, value in sorted(needs)[:left]:
            give(parent, value, 1)
    return dict(divided)


def _water_level(room: Mapping[str, int], count: int) -> int:
    """The most that every value can be given, or all that it has room for, without passing `count`."""
    amounts = sorted(room.values())
    for filled, amount in enumerate(amounts):
        if amount * (len(amounts) - filled) > count:
            return count // (len(amounts) - filled)
        count -= amount
    return amounts[-1]
