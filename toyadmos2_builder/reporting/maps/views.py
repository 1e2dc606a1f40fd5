"""What each map shows: which points in which colour, and the numbers beside it.

A section's or a domain's map is a part of its machine's, so positions compare between them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from toyadmos2_builder.reporting.maps.excerpts import Kind, Snippet
from toyadmos2_builder.reporting.maps.measures import Cloud, Measures, mean_measures
from toyadmos2_builder.reporting.maps.points import Points
from toyadmos2_builder.reporting.outline import Place, sources_of
from toyadmos2_builder.reporting.pages import short

#: Okabe and Ito's colours, darkened for a white page, each with a symbol of its own.
STYLES = (
    *(("#0068a8", "circle"), ("#00875f", "triangle-up"), ("#cf5600", "square"), ("#b8568f", "diamond")),
    *(("#8f7500", "triangle-down"), ("#1b2430", "cross"), ("#3c9fd8", "x"), ("#7a4bc2", "star")),
)
#: The kinds of point that lie under both panels, and what legends call them.
SHADOWS = {"external": "outside audio", "train": "training"}
_EXTERNAL_COLOURS = ("#5a606b", "#6a45b8")
_DAMAGE_STYLES = (("#d99400", "triangle-up"), ("#cf5600", "square"), ("#7a1f2b", "diamond"), *STYLES[3:])


class Trace(NamedTuple):
    """Points in one style."""

    name: str
    kind: Kind
    colour: str
    symbol: str
    points: np.ndarray

    @property
    def label(self) -> str:
        return f"{SHADOWS[self.kind]}: {self.name}" if self.kind in SHADOWS else self.name


@dataclass(frozen=True, eq=False)
class View:
    """One map. `key` is as much of (machine, section, domain) as its scope has."""

    scope: Literal["benchmark", "machine", "section", "domain"]
    key: tuple[str, ...]
    title: str
    layers: Sequence[Trace]
    measures: Measures


@dataclass(frozen=True, eq=False)
class Fit:
    """One UMAP fit: the positions of the points of `excerpts` at `seconds`, and the maps that are drawn from them."""

    features: str
    stack: int
    positions: np.ndarray
    excerpts: np.ndarray
    seconds: np.ndarray
    views: Sequence[View]

    @property
    def title(self) -> str:
        return f"{short(self.features)}, stacks of {self.stack}"


def benchmark_view(points: Points, places: Sequence[Place], fits: Sequence[Fit]) -> View:
    """The map of all machines, with a colour for each. Its numbers come from `fits`, which are the machines' own."""
    machines: dict[str, list[Place]] = {}
    for place in places:
        machines.setdefault(short(place.machine), []).append(place)
    domains = [view.measures for fit in fits for view in fit.views if view.scope == "domain"]
    return View("benchmark", (), "Whole benchmark", _Sets(points).layers(machines), mean_measures(domains))


def machine_views(points: Points, places: Sequence[Place], levels: Sequence[str]) -> Iterator[View]:
    """The map of one machine, of each of its sections if it has several, and of each of its domains."""
    sets, machine = _Sets(points), places[0].machine
    name, measures = short(machine), sets.measures(places)
    yield View("machine", (machine,), name, sets.layers(_hues(places)), mean_measures(list(measures.values())))
    sections = dict.fromkeys(place.section for place in places)
    for section in sections:
        members = [place for place in places if place.section == section]
        if len(sections) > 1:
            title = f"{name}: section {short(section, 16)}"
            means = mean_measures([measures[place] for place in members])
            yield View("section", (machine, section), title, sets.layers(_hues(members)), means)
        for place in members:
            layers = sets.domain(place, sources_of(place, places), levels)
            yield View("domain", place.key, f"{name}: {place.title}", layers, measures[place])


def _hues(places: Sequence[Place]) -> dict[str, list[Place]]:
    """A colour for each domain, or for each role where domains outnumber the colours."""
    hues: dict[str, list[Place]] = {}
    for place in places:
        hues.setdefault(place.title if len(places) <= len(STYLES) else place.role, []).append(place)
    return hues


class _Sets:
    """The points of one fit, picked by domain and kind."""

    def __init__(self, points: Points) -> None:
        self.points = points

    def pick(self, places: Sequence[Place], kind: Kind, test: Callable[[Snippet], bool] = bool) -> np.ndarray:
        wanted = set(places)
        return self.points.where(lambda one: one.group.kind == kind and one.group.place in wanted and test(one))

    def measures(self, places: Sequence[Place]) -> dict[Place, Measures]:
        """The numbers of each domain of one machine. They share their draws, so a mean of them has an interval too."""
        excerpts = self.points.excerpts
        populations = (one.group for one in excerpts)
        evidence = pd.DataFrame(
            [(one.take, one.unit, one.noise) for one in excerpts], columns=["take", "unit", "noise"]
        )
        evidence["group"] = ["" if kind in SHADOWS else repr((place, kind)) for kind, place, _ in populations]
        attributes = pd.DataFrame([one.attributes for one in excerpts]).fillna("")
        cloud, training = Cloud(self.points.vectors, evidence, attributes), self.pick(places, "train")
        found = {}
        for place in places:
            normal, anomalous = self.pick([place], "normal"), self.pick([place], "anomaly")
            sources = sources_of(place, places)
            source_training = self.pick(sources, "train")
            found[place] = Measures(
                cloud.separability(normal, anomalous),
                cloud.support(training, source_training if len(source_training) else training, normal, anomalous),
                cloud.shift(source_training, self.pick(sources, "normal"), normal) if place.role == "target" else None,
            )
        return found

    def layers(self, hues: dict[str, list[Place]]) -> list[Trace]:
        kinds: tuple[Kind, ...] = ("train", "normal", "anomaly")
        return self._over_external(
            [
                Trace(name, kind, *STYLES[index % len(STYLES)], self.pick(places, kind))
                for kind in kinds
                for index, (name, places) in enumerate(hues.items())
            ]
        )

    def domain(self, place: Place, sources: Sequence[Place], levels: Sequence[str]) -> list[Trace]:
        """One domain's test points, with anomalies by damage, over its own and its source's training."""
        style = STYLES[place.role == "target"]
        layers = [Trace("source", "train", *STYLES[0], self.pick(sources, "train"))]
        if place.role == "target":
            layers.append(Trace(short(place.domain), "train", *style, self.pick([place], "train")))
        layers.append(Trace(short(place.domain), "normal", *style, self.pick([place], "normal")))
        for level, level_style in zip(levels, _DAMAGE_STYLES, strict=False):
            found = self.pick([place], "anomaly", lambda one, level=level: one.damage == level)  # type: ignore[misc]
            layers.append(Trace(f"damage {short(level, 24)}", "anomaly", *level_style, found))
        rest = self.pick([place], "anomaly", lambda one: one.damage not in levels)
        return self._over_external([*layers, Trace("anomalous", "anomaly", *_DAMAGE_STYLES[-1], rest)])

    def _over_external(self, layers: Sequence[Trace]) -> list[Trace]:
        folders = np.array([excerpt.group.folder for excerpt in self.points.excerpts], object)
        names = dict.fromkeys(excerpt.group.folder for excerpt in self.points.excerpts if excerpt.group.place is None)
        external = [
            Trace(short(name), "external", _EXTERNAL_COLOURS[index % 2], "circle", np.flatnonzero(folders == name))
            for index, name in enumerate(names)
        ]
        return [_paled(layer) for layer in (*external, *layers) if len(layer.points)]


def _paled(layer: Trace) -> Trace:
    """Lighten a shadow. Transparency alone would not do: where shadows pile up they would hide the test points."""
    if layer.kind not in SHADOWS:
        return layer
    tint = bytes(round(255 - 0.3 * (255 - part)) for part in bytes.fromhex(layer.colour[1:]))
    return layer._replace(colour=f"#{tint.hex()}")
