"""Divide the noise between training and test."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from toyadmos2_builder.corpus.joins import Take
from toyadmos2_builder.plan.rank import rank
from toyadmos2_builder.plan.recordings import CatalogRow
from toyadmos2_builder.task.evidence import SERIES
from toyadmos2_builder.task.words import Split

#: The side of a take that is cut in the middle.
BOTH = "both"
#: The key, in a row of noise, of its take once copies are joined.
JOINED = "joined take"


def take_of(row: CatalogRow) -> Take:
    return row[JOINED]


def recorded_take(row: CatalogRow) -> Take:
    return row["machine"], row["take"]


def divide_noise(seed: int, rows: Sequence[CatalogRow]) -> dict[Take, str]:
    """The side of each take. The takes of a series stay together, unless that would leave one side without noise."""
    by_take = _divide(seed, rows)
    if not any(row.get(SERIES) for row in rows):
        return by_take
    units = [{**row, JOINED: (take_of(row)[0], f"{SERIES} {row[SERIES]}")} if row[SERIES] else row for row in rows]
    by_unit = _divide(seed, units)
    sides = ((take_of(row), by_unit[take_of(unit)]) for row, unit in zip(rows, units, strict=True))
    return {take: by_take[take] if side == BOTH else side for take, side in sides}


def _divide(seed: int, rows: Sequence[CatalogRow]) -> dict[Take, str]:
    """Deal each kind's takes to the two sides in turn. Where one side would lack a channel, a take serves both."""
    kinds: dict[Take, set[str]] = defaultdict(set)
    channels: dict[Take, set[int]] = defaultdict(set)
    for row in rows:
        kinds[take_of(row)].add(row["noise"])
        channels[take_of(row)].add(row["channel"])
    groups: dict[tuple[str, tuple[str, ...]], list[Take]] = defaultdict(list)
    for take, names in kinds.items():
        groups[take[0], tuple(sorted(names))].append(take)
    sides: dict[Take, str] = {}
    for takes in groups.values():
        holders = Counter(channel for take in takes for channel in channels[take])
        sides |= {take: BOTH for take in takes if any(holders[channel] == 1 for channel in channels[take])}
        # Takes with the same channels stand together, so that each side gets its share of every channel.
        rest = sorted(
            (it for it in takes if it not in sides),
            key=lambda take: (sorted(channels[take]), rank(seed, "side", *take)),
        )
        sides |= {take: (Split.TRAIN, Split.TEST)[place % 2] for place, take in enumerate(rest)}
        if len(rest) == 1:
            sides[rest[0]] = BOTH
        for channel in sorted(holders):
            holding = [take for take in takes if channel in channels[take]]
            if len({sides[take] for take in holding}) == 1:
                sides[min(holding, key=lambda take: rank(seed, "side", *take))] = BOTH
    return sides
