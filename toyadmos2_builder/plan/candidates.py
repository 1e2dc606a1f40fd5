"""The clips that a domain may choose from: its selection of the catalog, stacked and cut as the spec says."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, starmap, zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from toyadmos2_builder.audio.resample import frames_in
from toyadmos2_builder.base.errors import Fault, PlanError, listing, suggest
from toyadmos2_builder.base.numerals import NotationError
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.corpus.model import SPLIT, Catalog
from toyadmos2_builder.plan.rank import rank
from toyadmos2_builder.plan.recordings import CatalogRow, bundles, identity, read_headers, records, whole
from toyadmos2_builder.spec.model import Count, Domain, Selection, Spec
from toyadmos2_builder.spec.rules import MAX_ROWS
from toyadmos2_builder.spec.values import Between
from toyadmos2_builder.task.evidence import SERIES, unit_name
from toyadmos2_builder.task.words import SIDE, Split, natural


class Candidate(NamedTuple):
    """A clip that could be chosen. Candidates sort by rank."""

    rank: int
    take: str
    #: Its unit of evidence.
    unit: str
    #: The number of the cut, where recordings are cut.
    cut: int
    #: What must stay on one side of the split if this is chosen. The last is the widest: the candidate's group.
    ties: tuple[str, ...]
    #: A value for each of its cell's balanced columns.
    condition: tuple[str, ...]
    rows: tuple[CatalogRow, ...]


@dataclass(frozen=True)
class Demand:
    """One cell of a domain: how many clips it asks for, and its candidates in rank order."""

    domain: Domain
    split: str
    label: str
    #: "" unless the spec counts anomalies by damage level.
    damage: str
    count: Count
    columns: tuple[str, ...]
    candidates: list[Candidate]
    #: Ranks a value of one of `columns`, to settle which conditions get what does not divide evenly.
    order: Callable[[int, str], int]


def value_of(rows: Sequence[CatalogRow], column: str) -> str:
    """A column's value as text. Where stacked channels differ, their values are joined by `+`."""
    if len(rows) == 1:
        return str(rows[0][column])
    return "+".join(dict.fromkeys(str(row[column]) for row in rows if row[column] != ""))


def selection_faults(spec: Spec, domain: Domain, rows: pd.DataFrame) -> Iterator[Fault]:
    """Name each column that the catalog lacks, and each listed value that matches none of the machine's `rows`."""
    at = ("machines", domain.machine, domain.name)
    selections = {
        ("select",): domain.select,
        ("exclude",): domain.exclude,
        ("train", "select"): domain.train_select,
        ("test", "select"): domain.test_select,
        ("test", "anomaly", "select"): domain.anomaly_select,
    }
    named = [(keys, column) for keys, selection in selections.items() for column in selection]
    named += [(("balance",), column) for column in domain.balance or ()]
    unknown = [(keys, column) for keys, column in named if column not in rows.columns]
    for keys, column in unknown:
        yield spec.where(*at, *keys, column).fault(
            f"the catalog has no column {column!r}. {suggest(column, rows.columns)}"
        )
    if unknown:
        return
    if faults := [*_range_faults(spec, at, selections, rows)]:
        yield from faults
        return
    domain = _with_values(domain, rows)
    ranged = {(keys, name) for keys, it in selections.items() for name in it if isinstance(it[name], Between)}

    def unmatched(keys: tuple[str, ...], selection: Selection, among: pd.DataFrame, what: str) -> Iterator[Fault]:
        if not selection:
            return
        # A value that no row has is the likely cause of the rest, so only then are the columns tried together.
        for scope, others in ((among, ""), (among[_matches(among, selection)], " among those otherwise selected")):
            listed = (column for column in selection if (keys, column) not in ranged)
            absent = [(c, v) for c in listed for v in sorted(set(_listed(selection[c])) - _values(scope, c))]
            for column, value in absent:
                rest = {name: values for name, values in selection.items() if others and name != column}
                yield (
                    spec.where(*at, *keys, column).fault(
                        f"{domain.machine} has no {what} with {column} {value!r}"
                        f"{others}. {suggest(value, _values(among[_matches(among, rest)], column) - {''})}"
                    )
                )
            if absent:
                return

    for column, values in domain.exclude.items():
        yield from unmatched(("exclude",), {column: values}, rows, "recording")
    if faults := list(unmatched(("select",), domain.select, rows, "recording")):
        yield from faults
        return
    chosen = rows[_matches(rows, domain.select)]
    anomalies = chosen[(chosen["label"] == "anomaly") & _matches(chosen, domain.test_select)]
    what = f"recording in domain {domain.name}"
    if domain.train:
        yield from unmatched(("train", "select"), domain.train_select, chosen[chosen["label"] == "normal"], what)
    if domain.normal or domain.anomaly:
        yield from unmatched(("test", "select"), domain.test_select, chosen, what)
    if domain.anomaly and len(anomalies):
        yield from unmatched(("test", "anomaly", "select"), domain.anomaly_select, anomalies, f"anomalous {what}")
        yield from unmatched(("test",), {"damage": domain.damage}, anomalies, f"anomalous {what}")


def _range_faults(
    spec: Spec, at: tuple[str, ...], selections: Mapping[tuple[str, ...], Selection], rows: pd.DataFrame
) -> Iterator[Fault]:
    for keys, selection in selections.items():
        for column, wanted in selection.items():
            if isinstance(wanted, Between):
                place, values = spec.where(*at, *keys, column), _values(rows, column)
                try:
                    if not wanted.among(values):
                        have = listing(sorted(values - {""}, key=natural), 12) or "no values"
                        yield place.fault(f"{at[1]} has no recording with {column} from {wanted}. It has {have}.")
                except NotationError as error:
                    yield place.fault(f"{column} cannot be selected with between: {error}")


def _with_values(domain: Domain, rows: pd.DataFrame) -> Domain:
    """The domain with the values of its machine's `rows` in place of each range."""

    def listed(selection: Selection) -> Selection:
        return {
            column: tuple(it.among(_values(rows, column))) if isinstance(it, Between) else it
            for column, it in selection.items()
        }

    names = ("select", "exclude", "train_select", "test_select", "anomaly_select")
    changes: dict[str, Any] = {name: listed(getattr(domain, name)) for name in names}
    return replace(domain, **changes)


def _listed(values: tuple[str, ...] | Between) -> tuple[str, ...]:
    assert not isinstance(values, Between), "ranges are turned to values first"
    return values


def demands(spec: Spec, domain: Domain, rows: pd.DataFrame, catalog: Catalog, workers: Workers) -> list[Demand]:
    """A domain's cells: training, the clean supplement, test normals, then anomalies. `rows` are its machine's."""
    domain = _with_values(domain, rows)
    rows = rows[_matches(rows, domain.select)]
    if domain.exclude:
        rows = rows[~_matches(rows, domain.exclude)]
    normals = rows[rows["label"] == "normal"]

    def demand(split: str, label: str, damage: str, count: Count, *narrowings: Selection) -> Demand:
        own = {"label": (label,)}
        if damage:
            own["damage"] = (damage,)
        if catalog.is_tree and spec.split_by == (SPLIT,):
            own[SPLIT] = (SIDE[split],)
        columns = _balanced_columns(domain, narrowings, normals)
        chosen = records(rows[_matches(rows, own, *narrowings)]) if count else []
        together: list[tuple[CatalogRow, ...]] = (
            _stacked(chosen, rows, narrowings) if spec.channels == "stack" else [(row,) for row in chosen]
        )

        def order(column: int, value: str) -> int:
            return rank(spec.seed, "condition", domain.machine, columns[column], value)

        candidates = _capped(
            _candidates(spec, domain, together, columns, catalog, workers),
            domain.most_per_take(SIDE[split], label),
            order,
        )
        return Demand(domain, split, label, damage, count, columns, candidates, order)

    return [
        demand(
            "train",
            "normal",
            "",
            "all" if domain.train == "all" else max(domain.train, domain.reserve),
            domain.train_select,
        ),
        demand(Split.SUPPLEMENTAL, "normal", "", domain.supplemental_machine, domain.train_select),
        demand("test", "normal", "", domain.normal, domain.test_select),
        *(
            demand("test", "anomaly", damage, domain.anomaly, domain.test_select, domain.anomaly_select)
            for damage in domain.damage or ("",)
        ),
    ]


def _values(rows: pd.DataFrame, column: str) -> set[str]:
    return {str(value) for value in rows[column].unique()}


def _matches(rows: pd.DataFrame, *selections: Selection) -> np.ndarray:
    mask = np.ones(len(rows), bool)
    for column, values in chain.from_iterable(selection.items() for selection in selections):
        mask &= (rows[column].astype(str) if column == "channel" else rows[column]).isin(_listed(values)).to_numpy()
    return mask


def _balanced_columns(domain: Domain, narrowings: Sequence[Selection], normals: pd.DataFrame) -> tuple[str, ...]:
    """The columns in the order in which `quotas` divides by them: last those that only anomalies have."""
    columns = domain.balance
    if columns is None:
        selected = (name for selection in (domain.select, *narrowings) for name in sorted(selection))
        columns = tuple(dict.fromkeys(("channel", *selected, "unit", "damage", "defect")))
    present = [column for column in columns if column in normals.columns]
    return tuple(sorted(present, key=lambda column: _values(normals, column) <= {""}))


def _stacked(
    rows: list[CatalogRow], selected: pd.DataFrame, narrowings: Sequence[Selection]
) -> list[tuple[CatalogRow, ...]]:
    """The bundles that have every channel of the domain, so that the number of channels says nothing of the label."""
    wanted = _values(selected, "channel")
    for narrowing in narrowings:
        wanted &= set(_listed(narrowing["channel"])) if "channel" in narrowing else wanted
    return [bundle for bundle in bundles(rows) if len(bundle) == len(wanted)]


def _candidates(
    spec: Spec,
    domain: Domain,
    together: list[tuple[CatalogRow, ...]],
    columns: tuple[str, ...],
    catalog: Catalog,
    workers: Workers,
) -> list[Candidate]:
    cuts = [1] * len(together)
    if domain.cut_seconds is not None:
        read_headers(catalog, chain.from_iterable(together), workers)
        excerpts = (whole(rows, catalog) for rows in together)
        cuts = [excerpt.frames // frames_in(domain.cut_seconds, excerpt.rate) for excerpt in excerpts]
        if sum(cuts) > MAX_ROWS:
            own_key = ("machines", domain.machine, domain.name, "clip_seconds")
            raise PlanError(
                spec.where(*own_key if own_key in spec.places else ("audio", "clip_seconds")).fault(
                    f"{domain.clip_seconds:g} s cuts one cell's recordings into "
                    f"{sum(cuts):,} clips; the limit is {MAX_ROWS:,}. Use longer clips, or select fewer recordings."
                )
            )
    candidates = []
    for own, count in zip(together, cuts, strict=True):
        rows = tuple(map(catalog.joins.renamed, own))
        machine, take, name = rows[0]["machine"], rows[0]["take"], identity(own)
        unit = unit_name(rows[0].get(SERIES), take)
        ties, condition = (
            _ties(spec, rows, (machine, take) in catalog.joins.takes),
            tuple(value_of(rows, column) for column in columns),
        )
        candidates += [
            Candidate(rank(spec.seed, machine, name, n), take, unit, n, ties, condition, rows) for n in range(count)
        ]
    return sorted(candidates, key=lambda candidate: (candidate.rank, candidate.rows[0]["path"]))


def _ties(spec: Spec, rows: tuple[CatalogRow, ...], has_copies: bool) -> tuple[str, ...]:
    take = f"take {rows[0]['take']}"
    if spec.split_by == ("recording",):
        return (take,) if spec.channels == "stack" or has_copies else (f"recording {rows[0]['path']}",)
    # Takes are kept apart anyway. As one of a pair of values, the take would leave the other column free to cross.
    if not (columns := [column for column in spec.split_by if column != "take"]):
        return (take,)
    values = [value_of(rows, column) for column in columns]
    if columns == [SERIES] and values == [""]:
        return (take,)
    if "" in values:
        raise PlanError(
            spec.where("split_by").fault(
                f"{rows[0]['path']} has no {columns[values.index('')]}, so its side of "
                "the split cannot be told. Give it a value, exclude it, or split by another column."
            )
        )
    return take, f"values {values!r}"


def _capped(candidates: list[Candidate], most: int | None, order: Callable[[int, str], int]) -> list[Candidate]:
    """Keep `most` of each take. Each take starts on another condition, so that its channels stay evenly on offer."""
    if most is None:
        return candidates
    takes: dict[str, dict[tuple[str, ...], list[Candidate]]] = defaultdict(lambda: defaultdict(list))
    for candidate in candidates:
        takes[candidate.take][candidate.condition].append(candidate)
    turns: dict[tuple[tuple[str, ...], ...], int] = defaultdict(int)
    kept: list[Candidate] = []
    for by_condition in takes.values():
        conditions = tuple(sorted(by_condition, key=lambda condition: list(starmap(order, enumerate(condition)))))
        first = turns[conditions] % len(conditions)
        turns[conditions] += most
        rounds = zip_longest(*(by_condition[condition] for condition in conditions[first:] + conditions[:first]))
        kept += islice(filter(None, chain.from_iterable(rounds)), most)
    return sorted(kept, key=lambda candidate: candidate.rank)
