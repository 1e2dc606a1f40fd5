"""What an evaluation gives: figures per cell, their means, and the official score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import numpy as np

from toyadmos2_builder.metrics import estimate
from toyadmos2_builder.metrics.estimate import Estimate, Gap
from toyadmos2_builder.task.cells import Cell
from toyadmos2_builder.task.snr import Snr

DECISION_FIGURES = ("precision", "recall", "f1")

#: The areas have intervals; precision, recall and F1 are plain numbers.
Figure = Estimate | Gap | float
Figures = dict[str, Figure]


class Mean(NamedTuple):
    """A row of means over one SNR's cells. `machine` is None for all machines; `kind` is `arithmetic` or `harmonic`."""

    snr: Snr
    machine: str | None
    kind: str


@dataclass(frozen=True)
class Results:
    """One system's figures, each the mean over its training seeds; or the differences between two systems' figures."""

    name: str
    cells: Mapping[Cell, Figures] = field(repr=False)
    means: Mapping[Mean, Figures] = field(repr=False)
    #: Over every cell at every SNR. None under a rule that has none.
    official: Estimate | Gap | None
    official_by_snr: Mapping[Snr, Estimate | Gap] = field(repr=False)
    seeds: int = 1
    #: Every domain's cell that has scores, even if it has one label only and so no figures.
    scored: Sequence[Cell] = field(default=(), repr=False)
    #: How many domains, counted at each SNR, have both labels but lack scores.
    unscored: int = 0
    #: False where nothing told the clips' SNR. They then all count as clean.
    snr_known: bool = True
    #: The share of each domain's normal clips that are called anomalous, where there are decisions.
    false_alarms: Mapping[Cell, float] = field(default_factory=dict, repr=False)
    #: The domains that have no scores because their model did not learn.
    unlearned: Sequence[Cell] = field(default=(), repr=False)

    @property
    def seed_sd(self) -> float | None:
        """The standard deviation of the official score over training seeds."""
        return self.official.seed_sd if isinstance(self.official, Estimate) else None

    def area(self, cell: Cell, name: str = "auc") -> Estimate:
        return cast(Estimate, self.cells[cell][name])

    @property
    def domain_cells(self) -> list[Cell]:
        """Each domain's cell at each SNR, whose figures are means over its damage levels."""
        return [cell for cell in self.cells if cell.damage is None]

    def mean_auc(self, cells: Sequence[Cell]) -> Estimate:
        return estimate.mean([self.area(cell) for cell in cells])

    def to_json(self) -> dict[str, Any]:
        """Plain values. An area `x` comes with `x_low` and `x_high`, which are None where it has no interval."""
        return {
            "name": self.name,
            **flat_figures({"official_score": self.official}),
            "seeds": self.seeds,
            "official_score_seed_sd": self.seed_sd,
            "snrs": [
                {"snr": str(snr)} | flat_figures({"official_score": each})
                for snr, each in self.official_by_snr.items()
                if self.snr_known
            ],
            "cells": [self._row(_place(cell), figures) for cell, figures in self.cells.items()],
            "means": [self._row(key._asdict(), figures) for key, figures in self.means.items()],
        }

    def _row(self, place: dict[str, Any], figures: Figures) -> dict[str, Any]:
        snr = str(place["snr"]) if self.snr_known else None
        return place | {"snr": snr} | flat_figures({name: figures[name] for name in figure_names([figures])})


def summarise(
    name: str, by_seed: Sequence[Mapping[Cell, Figures]], scored: Sequence[Cell], unscored: int, *, official: bool
) -> Results:
    """Take the means and the official score within each seed, as for a submission, and then average the seeds."""
    domains = [cell for cell in by_seed[0] if cell.damage is None]
    groups: dict[tuple[Snr, str | None], list[Cell]] = {}
    for machine_wide in (True, False):
        for cell in domains:
            groups.setdefault((cell.snr, cell.machine if machine_wide else None), []).append(cell)

    def official_score(cells: Sequence[Cell]) -> Estimate:
        """The harmonic mean of every AUC and every pAUC."""
        areas = ([it for cell in cells for it in own[cell].values() if isinstance(it, Estimate)] for own in by_seed)
        return estimate.over_seeds([estimate.harmonic_mean(each) for each in areas])

    means = {
        Mean(*group, kind): mean_figures(
            [mean_figures([own[cell] for cell in cells], kind) for own in by_seed], "seeds"
        )
        for group, cells in groups.items()
        for kind in (("arithmetic", "harmonic") if official else ("arithmetic",))
    }
    return Results(
        name,
        {cell: mean_figures([own[cell] for own in by_seed], "seeds") for cell in by_seed[0]},
        means,
        official_score(domains) if official and domains else None,
        {snr: official_score(cells) for (snr, machine), cells in groups.items() if official and machine is None},
        len(by_seed),
        scored,
        unscored,
    )


def figure_names(rows: Sequence[Figures]) -> list[str]:
    """The figures that any of `rows` has, in the order of the published tables."""
    kinds = ("auc", "pauc", *DECISION_FIGURES)
    names = (kind + suffix for kind in kinds for suffix in ("", "_source", "_target"))
    return [name for name in names if any(name in row for row in rows)]


def mean_figures(rows: Sequence[Figures], kind: str = "arithmetic") -> Figures:
    """The `arithmetic` or `harmonic` mean of each figure over the rows that have it, or that over `seeds`."""
    average: Any = {"arithmetic": estimate.mean, "harmonic": estimate.harmonic_mean, "seeds": estimate.over_seeds}[kind]
    means: Figures = {}
    for name in figure_names(rows):
        values = [row[name] for row in rows if name in row]
        if areas := [value for value in values if isinstance(value, Estimate)]:
            means[name] = average(areas)
        else:
            numbers = np.array(values, np.float64)
            means[name] = float(estimate.harmonic(numbers) if kind == "harmonic" else numbers.mean())
    return means


def subtract(first: Results, second: Results) -> Results:
    """The paired differences, for the figures that both have."""

    def gap(one: object, other: object) -> Gap:
        return Gap(cast(Estimate, one), cast(Estimate, other))

    return Results(
        f"{first.name} minus {second.name}",
        {key: _minus(figures, second.cells[key]) for key, figures in first.cells.items()},
        {key: _minus(figures, second.means[key]) for key, figures in first.means.items()},
        gap(first.official, second.official) if first.official and second.official else None,
        {snr: gap(each, second.official_by_snr[snr]) for snr, each in first.official_by_snr.items()},
        snr_known=first.snr_known,
    )


def _minus(first: Figures, second: Figures) -> Figures:
    result: Figures = {}
    for name, value in first.items():
        other = second.get(name)
        if isinstance(value, Estimate) and isinstance(other, Estimate):
            result[name] = Gap(value, other)
        elif isinstance(value, float) and isinstance(other, float):
            result[name] = value - other
    return result


def _place(cell: Cell) -> dict[str, Any]:
    place = {
        "snr": cell.snr,
        "machine": cell.machine,
        "section": cell.section,
        "domain": cell.domain or cell.role or None,
    }
    return place | ({"damage": cell.damage} if cell.domain else {})


def flat_figures(figures: Mapping[str, Figure | None]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, figure in figures.items():
        if isinstance(figure, Estimate | Gap):
            low, high = figure.interval or (None, None)
            flat |= {name: figure.value, f"{name}_low": low, f"{name}_high": high}
        else:
            flat[name] = figure
    return flat
