"""Takes that hold copies of one sound are one take, and their series are one series."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from toyadmos2_builder.task.evidence import SERIES, unit_name

#: A take is known by its machine ("" for noise that serves all) and its name.
Take = tuple[str, str]


class TakeFile(NamedTuple):
    """A recording, and its place in the catalog."""

    take: Take
    series: str
    path: str


class Copy(NamedTuple):
    """Two recordings that share audio, and how much later it comes in the second."""

    first: TakeFile
    second: TakeFile
    lag_seconds: float


@dataclass(frozen=True)
class Joins:
    """What copies make of a catalog's takes. Specs still select by the catalog's own names."""

    copies: tuple[Copy, ...] = ()
    #: For each joined take, the one that names the group, and when it starts after that one, in seconds.
    takes: Mapping[Take, tuple[Take, float]] = field(default_factory=dict)
    #: For each joined unit of evidence, by machine, the series that it is now part of.
    series: Mapping[tuple[str, str], str] = field(default_factory=dict)

    @classmethod
    def of(cls, copies: Iterable[Copy]) -> "Joins":
        copies = tuple(sorted(copies))
        units = _groups((_unit(it.first), _unit(it.second), 0.0) for it in copies)
        names = {_unit(each): each.series for it in copies for each in it[:2]}
        # "series" sorts before "take", so a group that has a series is named after one.
        series = {unit: names[first] for unit, (first, _) in units.items()}
        return cls(copies, _groups((it.first.take, it.second.take, it.lag_seconds) for it in copies), series)

    def take_of(self, take: Take) -> Take:
        return self.takes.get(take, (take, 0.0))[0]

    def start_of(self, take: Take) -> float:
        return self.takes.get(take, (take, 0.0))[1]

    def renamed(self, row: Mapping[str, Any]) -> Mapping[str, Any]:
        """A catalog's row under its joined take and series."""
        if not self.takes:
            return row
        machine, take = row["machine"], row["take"]
        series = self.series.get((machine, unit_name(row.get(SERIES), take)))
        return {**row, "take": self.take_of((machine, take))[1], **({SERIES: series} if series else {})}

    def described(self) -> list[dict[str, Any]]:
        """As the manifest's metadata has them: each joined take, with the recordings that were found to be copies."""
        paths: dict[Take, set[str]] = defaultdict(set)
        for copy in self.copies:
            paths[self.take_of(copy.first.take)] |= {copy.first.path, copy.second.path}
        return [{"machine": it[0], "take": it[1], "recordings": sorted(own)} for it, own in sorted(paths.items())]


def _unit(heard: TakeFile) -> tuple[str, str]:
    return heard.take[0], unit_name(heard.series, heard.take[1])


def _groups(links: Iterable[tuple[Take, Take, float]]) -> dict[Take, tuple[Take, float]]:
    """For each linked name, the least that it is connected with, and its start on that one's clock."""
    near: dict[Take, list[tuple[Take, float]]] = defaultdict(list)
    for first, second, lag in links:
        near[first].append((second, -lag))
        near[second].append((first, lag))
    placed: dict[Take, tuple[Take, float]] = {}
    for least in (name for name in sorted(near) if name not in placed):
        placed[least], reached = (least, 0.0), [least]
        for name in reached:
            for other, later in near[name]:
                if other not in placed:
                    placed[other] = least, placed[name][1] + later
                    reached.append(other)
    return placed
