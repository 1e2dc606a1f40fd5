"""What one machine's recordings can give a domain, in units of evidence and in clips."""

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

import pandas as pd

from toyadmos2_builder.checks.audit.design import FEWEST_UNITS
from toyadmos2_builder.corpus.model import SPLIT
from toyadmos2_builder.drafting.columns import is_count
from toyadmos2_builder.drafting.sides import sides_among
from toyadmos2_builder.task.evidence import SERIES, is_identifier
from toyadmos2_builder.task.words import NO_FAULT, by_damage, natural

#: Each column's values, as text.
ChosenValues = Mapping[str, tuple[str, ...]]
_Condition = tuple[str, tuple[str, ...]]


class Supply(NamedTuple):
    """The clips of each unit, fewest first. Test clips are those under conditions that both labels have."""

    train: list[int]
    normal: list[int]
    #: A list for each damage level.
    anomaly: list[list[int]]
    #: What keeps the test to the range of a measure that both labels cover.
    test_select: ChosenValues


class Stock:
    """One machine's normal and anomalous rows, each with its `_clips`.

    Args:
        split_by: `series`, `take`, or `SPLIT` where the corpus says which recordings are for training.
    """

    def __init__(self, rows: pd.DataFrame, attributes: tuple[str, ...], split_by: str) -> None:
        rows = rows[rows["_clips"] > 0]
        units = "take " + rows["take"]
        if SERIES in rows and split_by != "take":
            units = units.where(rows[SERIES] == "", rows[SERIES])
        self.rows = rows.assign(channel=rows["channel"].astype(str), _unit=units)
        self.is_split = split_by == SPLIT
        # A design asks about the same few choices for each set of counts that it tries.
        self._chosen, self._supply = lru_cache(8)(self._choose), cache(self._count)
        normals, takes = self.rows[self.rows["label"] == "normal"], self.rows["take"].nunique()
        varied = [
            column
            for column in ("channel", *attributes)
            if column not in (SERIES, SPLIT)
            and normals[column].nunique() > 1
            and not {value.lower() for value in normals[column].unique()} <= NO_FAULT
        ]
        #: Numbers that seldom repeat, such as a speed that each file has of its own.
        self.measures = [it for it in varied if is_identifier(it, self.rows[it].nunique(), takes)]
        #: The conditions, but for those that another settles, as the channel does the kind of microphone.
        self.conditions: list[str] = []
        for column in sorted((it for it in varied if it not in self.measures), key=lambda it: -normals[it].nunique()):
            if column == "channel" or not any(_settles(self.rows, other, column) for other in self.conditions):
                self.conditions.append(column)
        self.conditions.sort(key=varied.index)
        self.measures = [it for it in self.measures if is_measure(self.values(it)) and not is_count(self.values(it))]
        anomalies = self.rows[self.rows["label"] == "anomaly"].groupby("damage")["_unit"].nunique()
        #: The damage levels that have enough units for a cell each.
        self.levels = tuple(by_damage(it for it, units in anomalies.items() if it and units >= FEWEST_UNITS))

    def values(self, column: str, choice: ChosenValues | None = None) -> list[str]:
        """A column's values among the chosen rows, in the order of their numbers or else of their names."""
        values = list(self._chosen(*(choice or {}).items())[column].unique())
        return sorted(values, key=float if is_measure(values) else natural)

    def units(self, choice: ChosenValues) -> set[str]:
        return set(self._chosen(*choice.items())["_unit"].unique())

    def repeated(self, choice: ChosenValues) -> list[str]:
        """The conditions whose combinations mostly have two normal units, and so could be both trained and tested on.

        Those with the most values come first. Of equals, a unit of a model is the likeliest to be a mere repeat.
        """
        normals = self._chosen(*choice.items(), ("label", ("normal",)))
        columns = [column for column in self.conditions if normals[column].nunique() > 1]
        columns.sort(key=lambda column: (-normals[column].nunique(), column == "unit"))
        while len(columns) > 1 and normals.groupby(columns)["_unit"].nunique().median() < 2:
            columns.pop()
        return columns

    def sides(self) -> tuple[ChosenValues, ChosenValues]:
        """What selects the recordings for training, and those for the test."""
        if not self.is_split:
            return {}, {}
        train, test = sides_among(self.values(SPLIT))
        return {SPLIT: train}, {SPLIT: test}

    def supply(self, choice: ChosenValues) -> Supply:
        return self._supply(*choice.items())

    def _choose(self, *choice: _Condition) -> pd.DataFrame:
        rows = self.rows
        for column, values in choice:
            rows = rows[rows[column].isin(values)]
        return rows

    def _count(self, *choice: _Condition) -> Supply:
        train, tests = (self._chosen(*choice, *side.items()) for side in self.sides())
        if self.levels:
            tests = tests[(tests["label"] == "normal") | tests["damage"].isin(self.levels)]
        narrowed: dict[str, tuple[str, ...]] = {}
        for column in (*self.conditions, *self.measures):
            normal, anomalous = (set(tests[column][tests["label"] == label]) for label in ("normal", "anomaly"))
            shared = _common_range(normal, anomalous) if column in self.measures else normal & anomalous
            if shared & normal and shared & anomalous and shared != normal | anomalous:
                tests = tests[tests[column].isin(shared)]
                narrowed |= {column: tuple(sorted(shared, key=float))} if column in self.measures else {}
        # The planner gives both labels the same number of clips a take.
        depth = tests.groupby(["label", "take"])["_clips"].sum().groupby("label").median().min()
        tests = tests.groupby(["label", "damage", "_unit", "take"], as_index=False)["_clips"].sum()
        tests["_clips"] = tests["_clips"].clip(upper=int(depth) if len(tests) else 0)
        anomalies = tests[tests["label"] == "anomaly"]
        return Supply(
            _clips(train[train["label"] == "normal"]),
            _clips(tests[tests["label"] == "normal"]),
            [_clips(anomalies[anomalies["damage"] == level]) for level in self.levels] or [_clips(anomalies)],
            narrowed,
        )

    def written(self, choice: ChosenValues) -> dict[str, Any]:
        """A choice as a spec has it, with a range for a run of many numbers."""
        written: dict[str, Any] = {}
        for column, values in choice.items():
            every = self.values(column)
            run = every[every.index(values[0]) :][: len(values)]
            if len(values) > 3 and is_measure(every) and run == list(values):
                ends = (float(values[0]), float(values[-1]))
                written[column] = {"between": [int(end) if end.is_integer() else end for end in ends]}
            else:
                written[column] = list(values) if len(values) > 1 else values[0]
        return written


def is_measure(values: list[str]) -> bool:
    return all(value.removeprefix("-").replace(".", "", 1).isdecimal() and value.isascii() for value in values)


def _settles(rows: pd.DataFrame, one: str, other: str) -> bool:
    return bool(rows.groupby(one)[other].nunique().max() == 1)


def _common_range(normal: set[str], anomalous: set[str]) -> set[str]:
    """Measures seldom agree exactly, so a range is widened by one of its mean steps."""
    if not normal or not anomalous:
        return set()
    numbers = [sorted(map(float, values)) for values in (normal, anomalous)]
    low, high = max(own[0] for own in numbers), min(own[-1] for own in numbers)
    step = 0 if normal & anomalous else max(high - low, 0) / min(map(len, numbers))
    return {value for value in normal | anomalous if low - step <= float(value) <= high + step}


def _clips(rows: pd.DataFrame) -> list[int]:
    return sorted(rows.groupby("_unit")["_clips"].sum().tolist())
