"""What an evaluation gives: figures per cell, their means, and the official score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from toyadmos2_builder.dcase.rules import Cell, Figures, figure_names, mean_figures, official_score
from toyadmos2_builder.metrics import bootstrap
from toyadmos2_builder.metrics.bootstrap import Estimate


class Mean(NamedTuple):
    """A row of means over one SNR's cells. `machine` is None for all machines; `kind` is `arithmetic` or `harmonic`."""

    snr: str
    machine: str | None
    kind: str


@dataclass(frozen=True)
class Results:
    """One system's figures, each the mean over its training seeds; or the differences between two systems' figures."""

    name: str
    cells: Mapping[Cell, Figures] = field(repr=False)
    means: Mapping[Mean, Figures] = field(repr=False)
    #: Over every cell at every SNR. None under the 2020 rule.
    official: Estimate | None
    official_by_snr: Mapping[str, Estimate] = field(repr=False)
    seeds: int = 1
    #: The standard deviation of the official score over training seeds, which the intervals do not include.
    seed_sd: float | None = None

    def to_json(self) -> dict[str, Any]:
        """Plain values. A figure `x` that has an interval comes with `x_low`, `x_high` and `x_reliable`."""
        return {
            "name": self.name,
            **_flat({"official_score": self.official}),
            "seeds": self.seeds,
            "official_score_seed_sd": self.seed_sd,
            "snrs": [{"snr": snr} | _flat({"official_score": each}) for snr, each in self.official_by_snr.items()],
            "cells": [_row(key, figures) for key, figures in self.cells.items()],
            "means": [_row(key, figures) for key, figures in self.means.items()],
        }


@dataclass(frozen=True)
class Evaluation:
    """The results of one system, or of two with `difference`, the first's figures minus the other's."""

    rule: str
    #: Where the labels are from: `names`, `ground truth` or `benchmark`.
    labels: str
    #: What the bootstrap drew: `takes`, or `clips` where takes are not known.
    resampled: str
    results: Results
    other: Results | None = None
    difference: Results | None = None

    @property
    def official_score(self) -> float | None:
        """The first system's official score. None under the 2020 rule, which has none."""
        return None if self.results.official is None else self.results.official.value

    def to_json(self) -> dict[str, Any]:
        """What `evaluate --json` prints."""
        paired = {"other": self.other, "difference": self.difference}
        return {
            "rule": self.rule,
            "labels": self.labels,
            "resampled": self.resampled,
            **self.results.to_json(),
            **{key: results.to_json() for key, results in paired.items() if results},
        }


def summarise(name: str, rule: str, by_seed: Sequence[Mapping[Cell, Figures]]) -> Results:
    """Take the means and the official score within each seed, as for a submission, and then average the seeds."""
    means = [_means(rule, cells) for cells in by_seed]
    overall = [] if rule == "dcase2020" else [official_score(cells) for cells in by_seed]
    by_snr = {
        snr: bootstrap.mean([official_score(_at(snr, cells)) for cells in by_seed])
        for snr in dict.fromkeys(cell.snr for cell in by_seed[0])
        if snr and overall
    }
    return Results(
        name,
        {cell: mean_figures([cells[cell] for cells in by_seed]) for cell in by_seed[0]},
        {key: mean_figures([rows[key] for rows in means]) for key in means[0]},
        bootstrap.mean(overall) if overall else None,
        by_snr,
        len(by_seed),
        float(np.std([each.value for each in overall], ddof=1)) if len(overall) > 1 else None,
    )


def subtract(first: Results, second: Results) -> Results:
    """The paired differences, for the figures that both have."""
    return Results(
        f"{first.name} minus {second.name}",
        {key: _minus(figures, second.cells[key]) for key, figures in first.cells.items()},
        {key: _minus(figures, second.means[key]) for key, figures in first.means.items()},
        bootstrap.difference(first.official, second.official) if first.official and second.official else None,
        {snr: bootstrap.difference(each, second.official_by_snr[snr]) for snr, each in first.official_by_snr.items()},
    )


def _means(rule: str, cells: Mapping[Cell, Figures]) -> dict[Mean, Figures]:
    groups: dict[tuple[str, str | None], list[Figures]] = {}
    for machine_wide in (True, False):
        for cell, figures in cells.items():
            groups.setdefault((cell.snr, cell.machine if machine_wide else None), []).append(figures)
    kinds = ("arithmetic",) if rule == "dcase2020" else ("arithmetic", "harmonic")
    return {Mean(*group, kind): mean_figures(rows, kind) for group, rows in groups.items() for kind in kinds}


def _at(snr: str, cells: Mapping[Cell, Figures]) -> dict[Cell, Figures]:
    return {cell: figures for cell, figures in cells.items() if cell.snr == snr}


def _minus(first: Figures, second: Figures) -> Figures:
    result: Figures = {}
    for name, value in first.items():
        other = second.get(name)
        if isinstance(value, Estimate) and isinstance(other, Estimate):
            result[name] = bootstrap.difference(value, other)
        elif isinstance(value, float) and isinstance(other, float):
            result[name] = value - other
    return result


def _row(key: Cell | Mean, figures: Figures) -> dict[str, Any]:
    place = {name: value or None if name in ("snr", "domain") else value for name, value in key._asdict().items()}
    return place | _flat({name: figures[name] for name in figure_names([figures])})


def _flat(figures: Mapping[str, Estimate | float | None]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, figure in figures.items():
        if isinstance(figure, Estimate):
            flat |= {name: figure.value, f"{name}_low": figure.low, f"{name}_high": figure.high}
            flat[f"{name}_reliable"] = figure.reliable
        else:
            flat[name] = figure
    return flat
