"""Ways to choose among candidates: from few takes, from many takes, or at the least cost to training.

Candidates come in rank order, and so do the results, but for shots.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from operator import attrgetter

import numpy as np

from toyadmos2_builder.plan.balance import Condition
from toyadmos2_builder.plan.candidates import Candidate

_BY_RANK = attrgetter("rank")


def group_of(candidate: Candidate) -> str:
    return candidate.ties[-1]


def ties_of(candidates: Iterable[Candidate]) -> set[str]:
    return {tie for candidate in candidates for tie in candidate.ties}


def without(candidates: Iterable[Candidate], ties: set[str]) -> list[Candidate]:
    return [candidate for candidate in candidates if ties.isdisjoint(candidate.ties)]


def packed(
    candidates: Sequence[Candidate], quotas: Mapping[Condition, int], cost: Callable[[Candidate], int]
) -> list[Candidate]:
    """Fill the quotas from few groups, and from few takes within those. Lower `cost` is used up first."""
    groups = {group_of(candidate) for candidate in _greedy_cover(candidates, quotas, group_of, cost)}
    within = [candidate for candidate in candidates if group_of(candidate) in groups]
    return sorted(_greedy_cover(within, quotas, attrgetter("take"), cost), key=_BY_RANK)


def _greedy_cover(
    candidates: Sequence[Candidate],
    quotas: Mapping[Condition, int],
    unit_of: Callable[[Candidate], str],
    cost: Callable[[Candidate], int],
) -> list[Candidate]:
    units = list(_grouped(candidates, unit_of).values())
    left = Counter(quotas)

    def useful(unit: list[Candidate]) -> list[Candidate]:
        seen: Counter[Condition] = Counter()
        found = []
        for candidate in unit:
            seen[candidate.condition] += 1
            if seen[candidate.condition] <= left[candidate.condition]:
                found.append(candidate)
        return found

    heap = [(cost(unit[0]), -len(useful(unit)), place) for place, unit in enumerate(units)]
    heapq.heapify(heap)
    picked: list[Candidate] = []
    wanted = left.total()
    while len(picked) < wanted:
        price, gain, place = heapq.heappop(heap)
        found = useful(units[place])
        # Gains only fall, so a unit whose gain still holds is the best one.
        if len(found) == -gain:
            picked += found
            left.subtract(candidate.condition for candidate in found)
        elif found:
            heapq.heappush(heap, (price, -len(found), place))
    return picked


def spread(candidates: Sequence[Candidate], quotas: Mapping[Condition, int], spent: Collection[str]) -> list[Candidate]:
    """Fill the quotas from many takes, and those from many units.

    Groups in `spent` come first among equals, which leaves more for later domains.
    """
    heaps: dict[Condition, list[tuple[int, bool, int, int]]] = {condition: [] for condition in sorted(quotas)}
    # A unit's takes join the queue one at a time, so every unit has its first turn before any has its second.
    turns: dict[tuple[Condition, str], dict[str, int]] = defaultdict(dict)
    for place, candidate in enumerate(candidates):
        if candidate.condition in heaps:
            own = turns[candidate.condition, candidate.unit]
            turn = own.setdefault(candidate.take, len(own))
            heapq.heappush(heaps[candidate.condition], (0, group_of(candidate) not in spent, turn, place))
    uses: Counter[str] = Counter()
    picked = []
    left = dict(quotas)
    # Conditions may share takes, as channels do, so they pick in turn: first those with the least to choose from.
    waiting = sorted(heaps, key=lambda condition: len(heaps[condition]))
    while waiting:
        for condition in waiting:
            heap = heaps[condition]
            while (now := uses[candidates[heap[0][-1]].take]) != heap[0][0]:
                heapq.heapreplace(heap, (now, *heap[0][1:]))
            picked.append(candidates[heapq.heappop(heap)[-1]])
            uses[picked[-1].take] += 1
            left[condition] -= 1
        waiting = [condition for condition in waiting if left[condition]]
    return sorted(picked, key=_BY_RANK)


def shots(candidates: Sequence[Candidate], count: int, cost: Callable[[Candidate], int]) -> list[Candidate]:
    """The first `count` of one sequence, so that a larger count contains a smaller.

    It goes through every take before it repeats one, and keeps the conditions even. Among equals it finishes a group
    before it starts another, lowest `cost` first, which leaves the most to the test.
    """
    groups = sorted(_grouped(candidates, group_of).values(), key=lambda group: cost(group[0]))
    ordered = [candidate for group in groups for candidate in group]
    heaps: dict[Condition, list[tuple[int, int]]] = defaultdict(list)
    for place, candidate in enumerate(ordered):
        heaps[candidate.condition].append((0, place))
    uses: Counter[str] = Counter()
    values: Counter[tuple[int, str]] = Counter()

    def need(condition: Condition) -> tuple[int, list[int], int]:
        heap = heaps[condition]
        while (now := uses[ordered[heap[0][1]].take]) != heap[0][0]:
            heapq.heapreplace(heap, (now, heap[0][1]))
        return now, [values[value] for value in enumerate(condition)], heap[0][1]

    picked = []
    for _ in range(count):
        condition = min((condition for condition, heap in heaps.items() if heap), key=need)
        picked.append(ordered[heapq.heappop(heaps[condition])[1]])
        uses[picked[-1].take] += 1
        values.update(enumerate(condition))
    return picked


def cheapest(candidates: Sequence[Candidate], count: int, losses: Mapping[str, int]) -> list[Candidate]:
    """Choose `count` from the groups whose `losses` add up to the least, whatever the conditions.

    This is a knapsack problem, and is solved exactly, so that a domain is refused only if it cannot be met.
    """
    alike: dict[tuple[int, int], list[list[Candidate]]] = defaultdict(list)
    for name, group in _grouped(candidates, group_of).items():
        alike[len(group), losses.get(name, 0)].append(group)
    # Lots of 1, 2, 4... alike groups can make up any number of them, which keeps the table small.
    lots = [
        (size * len(lot), loss * len(lot), lot)
        for (size, loss), groups in alike.items()
        for power in range(len(groups).bit_length())
        if (lot := groups[2**power - 1 : 2 ** (power + 1) - 1])
    ]
    needs = np.arange(count + 1)
    least = np.where(needs == 0, 0.0, np.inf)
    used = []
    for size, loss, _ in lots:
        with_lot = least[np.maximum(needs - size, 0)] + loss
        used.append(with_lot < least)
        least = np.minimum(least, with_lot)
    picked: list[Candidate] = []
    for (_, _, lot), better in zip(reversed(lots), reversed(used), strict=True):
        if better[max(count - len(picked), 0)]:
            picked += (candidate for group in lot for candidate in group)
    return sorted(picked[:count], key=_BY_RANK)


def half(candidates: Sequence[Candidate], barred: set[str]) -> list[Candidate]:
    """Whole groups that hold half of the takes, rounded up, evenly from each condition and with no tie in `barred`."""
    strata: dict[frozenset[Condition], list[list[Candidate]]] = defaultdict(list)
    for group in _grouped(candidates, group_of).values():
        strata[frozenset(candidate.condition for candidate in group)].append(group)
    turns = []
    for groups in strata.values():
        free = [allowed for group in reversed(groups) if (allowed := without(group, barred))]
        turns += [((place + 0.5) / len(groups), group[0].rank, group) for place, group in enumerate(free)]
    wanted = len({candidate.take for candidate in candidates}) / 2
    picked: list[Candidate] = []
    takes: set[str] = set()
    for *_, group in sorted(turns, key=lambda turn: turn[:2]):
        if len(takes) >= wanted:
            break
        picked += group
        takes.update(candidate.take for candidate in group)
    return picked


def _grouped(candidates: Iterable[Candidate], key: Callable[[Candidate], str]) -> dict[str, list[Candidate]]:
    groups = defaultdict(list)
    for candidate in candidates:
        groups[key(candidate)].append(candidate)
    return groups
