"""Print scores: the paper's Table 4, and the leaderboard."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from toyadmos2_builder.base.text import printable
from toyadmos2_builder.cli.common import echo_table

if TYPE_CHECKING:
    import pandas as pd

    from toyadmos2_builder.scoring.score import ScoreResult


def echo_cautions(result: "ScoreResult") -> None:
    for caution in result.cautions:
        click.secho(printable(caution), fg="yellow", bold=True)


def echo_scores(result: "ScoreResult") -> None:
    """For each detector and machine, AUC and pAUC by domain, damage and SNR, with the mean over damage."""
    from toyadmos2_builder.reporting.published import published_notes

    manifest = result.benchmark.manifest
    echo_grid = partial(_echo_grid, is_imported=manifest.is_imported)
    for (detector, machine), rows in result.metrics.groupby(["detector", "machine"], sort=False):
        seeds = rows["seeds"].iloc[0]
        title = f"{detector} on {machine}" + (f", mean of {seeds} seeds" if seeds > 1 else "")
        echo_grid(f"{title}: AUC (95% interval)", rows, _with_interval)
        echo_grid(f"{title}: pAUC, up to 10% false positives", rows, lambda row: _with_interval(row, "pauc"))
        alarms = rows[rows["average"]]
        echo_grid(f"{title}: normal test clips called anomalous", alarms, lambda row: _share(row.false_alarms))
        if seeds > 1:
            title = f"{detector} on {machine}: the AUC's standard deviation over {seeds} training seeds"
            echo_grid(title, rows, lambda row: _figure(row.auc_seed_sd))
    if len(result.metrics) and manifest.tells_units("test"):
        click.echo(
            "\nIntervals come from resampling series or takes, noise takes and seeds. With too few there is none."
        )
    if notes := list(published_notes(result.benchmark)):
        click.echo("\n".join(["", *notes]))
    if manifest.metadata.get("simulated"):
        click.echo("The audio is simulated, so these figures say nothing of real machines or of the paper's.")


def echo_leaderboard(result: "ScoreResult") -> None:
    """Every detector that has results for the benchmark, best first, and the weights of the call's ensemble."""
    from toyadmos2_builder.detectors.registry import ENSEMBLE

    if result.leaderboard.empty:
        return
    click.echo("\nLeaderboard: means over machines, SNRs and domains")
    echo_table(
        ("detector", "AUC (95% interval)", "source", "target", "pAUC", "seeds", "seed sd", "behind the first"),
        (
            (
                row.detector + " (control)" * row.control,
                _with_interval(row),
                *map(_figure, (row.source_auc, row.target_auc, row.pauc)),
                row.seeds,
                _figure(row.auc_seed_sd),
                _with_interval(row, "gap", " to ") if rank else "",
            )
            for rank, row in enumerate(result.leaderboard.itertuples())
        ),
    )
    if ENSEMBLE in result.scores:
        settings = result.scores[ENSEMBLE].settings
        origin = "searched on the development benchmark" if settings["development"] else "equal"
        weights = ", ".join(f"{name} {weight:.2f}" for name, weight in settings["weights"].items())
        click.echo(f"The ensemble's weights are {origin}: {weights}.")


def _echo_grid(title: str, rows: "pd.DataFrame", cell: Callable[[Any], str], *, is_imported: bool) -> None:
    from toyadmos2_builder.task.snr import Snr

    names = ["section"] * (rows["section"].nunique() > 1) + ["domain", "damage"]
    columns = sorted(set(map(Snr.of, rows["snr_db"])))
    grid: dict[tuple[bool, tuple[str, ...]], dict[Snr, str]] = {}
    for row in rows.itertuples():
        place = tuple(getattr(row, name) or "(none)" for name in names)
        grid.setdefault((row.average, place), {})[Snr.of(row.snr_db)] = cell(row)
    click.echo(f"\n{title}")
    lines = ((*place, *(cells.get(snr, "-") for snr in columns)) for (_, place), cells in grid.items())
    echo_table(
        [*names, *("as published" if is_imported else snr.title for snr in columns)], lines, text_columns=len(names)
    )


def _figure(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"


def _share(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.0%}"


def _with_interval(row: Any, name: str = "auc", to: str = "-") -> str:
    value, low, high = (getattr(row, name + end) for end in ("", "_low", "_high"))
    if not getattr(row, "learned", True):
        return "did not learn"
    return _figure(value) + ("" if math.isnan(low) else f" ({low:.2f}{to}{high:.2f})")
