"""The design as it was built: what each domain holds, how each target differs from its source, and the counts.

All but the scenes is read from the manifest's rows, so it is true of a workbook's benchmark and of an import too.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.benchmark.manifest.schema import attribute_names
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.reporting.outline import PLACE, Outline, Place, sources_of
from toyadmos2_builder.reporting.pages import short
from toyadmos2_builder.spec.model import Domain, Spec
from toyadmos2_builder.task.columns import ATTRIBUTE_PREFIX
from toyadmos2_builder.task.words import UNKNOWN, Split, natural

MAX_COLUMNS = 8
_SCENE_TITLES = {
    "machine": "machine effects",
    "noise": "noise effects",
    "room": "room",
    "microphone": "microphone effects",
}
#: An attribute with more values than this in one machine names recordings rather than conditions.
_MOST_CONDITIONS = 8
#: A sitting of ToyADMOS2 belongs to one model and speed, so it differs whenever they do and says nothing more.
_IDENTIFIERS = {"series"}
#: The values of each condition, keyed by its kind and name.
_Conditions = dict[tuple[str, str], set[str]]


class Count(NamedTuple):
    clips: int
    takes: int


@dataclass(frozen=True)
class DomainRow:
    """`conditions` pairs each column's values with whether they differ from the source's. `differs` names all such."""

    place: Place
    conditions: Sequence[tuple[str, bool]]
    differs: Sequence[str]
    train: Count
    normal: Count
    anomaly: Count
    by_damage: Mapping[str, int]
    #: Test clips whose label is not told.
    unlabelled: Count
    supplemental: Count


@dataclass(frozen=True)
class DesignTable:
    machine: str
    columns: Sequence[str]
    rows: Sequence[DomainRow]


def designs(benchmark: Benchmark, clips: pd.DataFrame, shown: Outline) -> list[DesignTable]:
    """A table per machine. `clips` are the manifest's rows with their `snr`."""
    if not shown.places:
        return []
    # All SNRs share their clips, and the noisiest has the noise too.
    domains = dict(iter(clips[clips["snr"] == shown.snrs[-1]].groupby(PLACE)))
    tables = []
    for machine, places in shown.machines.items():
        stated = [domain for domain in benchmark.spec.domains if domain.machine == machine]
        selections = [(domain.select, domain.exclude, domain.train_select, domain.test_select) for domain in stated]
        selected = {name for group in selections for selection in group for name in selection}
        rows = {place: domains.get(place.key, clips[:0]) for place in places}
        by_name = {domain.name: domain for domain in stated}
        conditions = {
            place: _conditions(own) | _stated(by_name.get(place.key[-1]), benchmark.spec) for place, own in rows.items()
        }
        tables.append(_design(machine, rows, conditions, selected, shown.levels))
    return tables


def _design(
    machine: str,
    rows: Mapping[Place, pd.DataFrame],
    conditions: Mapping[Place, _Conditions],
    selected: set[str],
    levels: Sequence[str],
) -> DesignTable:
    sources = {place: sources_of(place, rows) for place in rows if place.role == "target"}

    def differs(place: Place, column: tuple[str, str]) -> bool:
        if not sources.get(place):
            return False
        own, source = conditions[place][column], set().union(*(conditions[other][column] for other in sources[place]))
        # Where the spec leaves a column to chance, a target that drew only some of the source's values is no shift.
        return own != source if column[0] == "mix" or column[1] in selected else not own <= source

    def telling(column: tuple[str, str]) -> bool:
        kind, name = column
        held = [values[column] for values in conditions.values()]
        if name in selected or (kind == "mix" and any(held)):
            return True
        few = len(set().union(*held)) <= _MOST_CONDITIONS and name not in _IDENTIFIERS
        return few and any(differs(place, column) for place in rows)

    columns = list(filter(telling, next(iter(conditions.values()))))
    kept = sorted(columns, key=lambda column: not any(differs(place, column) for place in rows))[:MAX_COLUMNS]
    kept = [column for column in columns if column in kept]
    table = []
    for place, clips in rows.items():
        train, test = clips[clips["split"] == "train"], clips[clips["split"] == "test"]
        normal, anomaly = test[test["label"] == "normal"], test[test["label"] == "anomaly"]
        damage = anomaly["damage"].value_counts()
        table.append(
            DomainRow(
                place,
                [(_values(conditions[place][column]), differs(place, column)) for column in kept],
                [short(column[1]) for column in columns if differs(place, column)],
                _count(train),
                _count(normal),
                _count(anomaly),
                {level: int(damage[level]) for level in levels if level in damage},
                _count(test[test["label"] == UNKNOWN]),
                _count(clips[clips["split"] == Split.SUPPLEMENTAL]),
            )
        )
    return DesignTable(machine, [short(name) for _, name in kept], table)


def _count(clips: pd.DataFrame) -> Count:
    return Count(len(clips), clips["take"].nunique())


def _conditions(clips: pd.DataFrame) -> _Conditions:
    """Normal clips tell them, for they have no defect."""
    normal = clips[clips["label"] == "normal"] if (clips["label"] == "normal").any() else clips
    attributes = attribute_names(clips.columns)
    return {
        **{("catalog", name): set(normal[ATTRIBUTE_PREFIX + name].dropna()) for name in attributes},
        ("catalog", "channel"): {"+".join(map(str, channels)) for channels in normal["channel"].dropna()},
        ("mix", "noise"): set(clips["noise_kind"].dropna()) - {""},
    }


def _stated(domain: Domain | None, spec: Spec) -> _Conditions:
    """What is drawn for each take is shown as the spec states it, since the drawn values differ by chance."""
    if domain is None:
        return {}
    offset, scene = domain.snr_offset_db, domain.scene.described(noisy=spec.noisy)
    signed = f"{offset:+g} dB" if isinstance(offset, float) else f"{offset} dB"
    seconds = f"{domain.clip_seconds:g} s" if domain.clip_seconds else "whole"
    lengths = {it.clip_seconds for it in spec.domains if it.machine == domain.machine}
    texts = {
        "SNR offset": signed if offset and spec.noisy else None,
        "length": seconds if len(lengths) > 1 else None,
        **{title: scene.get(key) for key, title in _SCENE_TITLES.items()},
    }
    return {("mix", title): {text} if text else set() for title, text in texts.items()}


def _values(values: set[str]) -> str:
    return listing((short(value, 24 if len(values) > 1 else 120) for value in sorted(values, key=natural)), 5) or "none"
