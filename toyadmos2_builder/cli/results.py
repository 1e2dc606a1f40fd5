"""Print a benchmark's tables: its clips, the paper's Table 4, and the leaderboard."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from toyadmos2_builder.base.text import printable
from toyadmos2_builder.cli.screen import Passage, table_passages
from toyadmos2_builder.cli.table import echo_table
from toyadmos2_builder.cli.text import echo

if TYPE_CHECKING:
    import pandas as pd

    from toyadmos2_builder.benchmark.model import Benchmark
    from toyadmos2_builder.plan.clips import Plan
    from toyadmos2_builder.scoring.score import ScoreResult

_LEADERBOARD = "Leaderboard: means over machines, SNRs and domains"
_OVERALL = ("detector", "AUC (95% interval)", "source", "target", "pAUC")


def echo_cells(plan: "Plan") -> None:
    """A plan's clips and takes. Without damage levels there is no column for them."""
    cells = list(plan.cells())
    names = ["machine", "domain", "split", "label", *["damage"] * any(cell.damage for cell in cells)]
    rows = ((*cell[: len(names)], f"{cell.clips:,}", f"{cell.takes:,}") for cell in cells)
    echo_table([*names, "clips", "takes"], rows, text_columns=len(names))


def echo_counts(benchmark: "Benchmark") -> None:
    """An import's clips, by machine and section."""
    clips = benchmark.clips
    kinds = clips["label"].where(clips["split"] == "test", clips["split"])
    counts = clips.groupby(["machine", "section", kinds]).size().unstack(fill_value=0)
    titles = {"train": "training", "supplemental": "supplemental", "normal": "test normal"}
    titles |= {"anomaly": "test anomalous", "unknown": "test blind"}
    counts = counts[[kind for kind in titles if kind in counts]]
    echo_table(
        ["machine", "section", *(titles[kind] for kind in counts)],
        ([*place, *(f"{it:,}" for it in own)] for place, *own in counts.itertuples()),
        text_columns=2,
    )


def echo_scores(result: "ScoreResult") -> None:
    """For each detector and machine, AUC and pAUC by domain, damage and SNR, with the mean over damage."""
    from toyadmos2_builder.evaluation.decisions import unusable_decisions
    from toyadmos2_builder.evaluation.model import RESAMPLED

    manifest = result.benchmark.manifest
    echo_grid = partial(_echo_grid, is_imported=manifest.is_imported)
    for (detector, machine), rows in result.metrics.groupby(["detector", "machine"], sort=False):
        seeds = rows["seeds"].iloc[0]
        title = f"{detector} on {machine}" + (f", mean of {seeds} seeds" if seeds > 1 else "")
        echo_grid(f"{title}: AUC (95% interval)", rows, with_interval)
        echo_grid(f"{title}: pAUC, up to 10% false positives", rows, lambda row: with_interval(row, "pauc"))
        alarms = rows[rows["average"]]
        echo_grid(f"{title}: normal test clips called anomalous", alarms, lambda row: _share(row.false_alarms))
        if seeds > 1:
            title = f"{detector} on {machine}: the AUC's standard deviation over {seeds} training seeds"
            echo_grid(title, rows, lambda row: _figure(row.auc_seed_sd))
    if len(result.metrics) and manifest.tells_units("test"):
        echo(f"\nIntervals {RESAMPLED}")
    for warning in filter(None, (unusable_decisions(result.measured[name]) for name in result.scores)):
        echo(printable(warning))


def echo_leaderboard(result: "ScoreResult") -> None:
    """Every detector that has results for the benchmark, best first."""
    if result.leaderboard.empty:
        return
    echo(f"\n{_LEADERBOARD}")
    echo_table(
        (*_OVERALL, "seeds", "seed sd", "behind the first"),
        (
            (*_overall(row), row.seeds, _figure(row.auc_seed_sd), with_interval(row, "gap", " to ") if rank else "")
            for rank, row in enumerate(result.leaderboard.itertuples())
        ),
    )


def unlearned(result: "ScoreResult") -> list[str]:
    """The detectors that are not ranked, because one of their models did not learn."""
    return [name for name, results in result.measured.items() if results.unlearned]


def leaderboard_passages(result: "ScoreResult", room: int) -> list[Passage]:
    """The leaderboard in about `room` lines. One of the call's own detectors and the controls are always in it."""
    from toyadmos2_builder.detectors.registry import CONTROLS

    rows = {row.detector: _overall(row) for row in result.leaderboard.itertuples()}
    rows |= {name: [name, "did not learn", "-", "-", "-"] for name in unlearned(result)}
    if not rows:
        return [
            Passage(),
            Passage("There is no AUC, because no domain has scores for both normal and anomalous test clips."),
        ]
    others = sorted((name for name in rows if name not in CONTROLS), key=lambda name: name not in result.scores)
    for count in range(len(others), min(1, len(others)) - 1, -1):
        shown = [row for name, row in rows.items() if name not in others[count:]]
        title = _LEADERBOARD + f" ({len(shown)} of {len(rows)} detectors)" * (len(shown) < len(rows))
        lines = table_passages(_OVERALL, shown)
        if len(lines) + 2 <= room:
            break
    return [Passage(), Passage(title), *lines]


def ensemble_notes(result: "ScoreResult") -> list[str]:
    """The weights of the call's ensemble, if it has one."""
    from toyadmos2_builder.detectors.registry import ENSEMBLE

    if ENSEMBLE not in result.scores:
        return []
    settings = result.scores[ENSEMBLE].settings
    origin = "searched on the development benchmark" if settings["development"] else "equal"
    weights = ", ".join(f"{name} {weight:.2f}" for name, weight in settings["weights"].items())
    return [printable(f"The ensemble's weights are {origin}: {weights}.")]


def _overall(row: Any) -> list[str]:
    figures = map(_figure, (row.source_auc, row.target_auc, row.pauc))
    return [row.detector + " (control)" * row.control, with_interval(row), *figures]


def _echo_grid(title: str, rows: "pd.DataFrame", cell: Callable[[Any], str], *, is_imported: bool) -> None:
    from toyadmos2_builder.task.snr import Snr

    names = ["section"] * (rows["section"].nunique() > 1) + ["domain"] + ["damage"] * (not rows["average"].all())
    columns = sorted(set(map(Snr.of, rows["snr_db"])))
    grid: dict[tuple[bool, tuple[str, ...]], dict[Snr, str]] = {}
    for row in rows.itertuples():
        place = tuple(getattr(row, name) or "(none)" for name in names)
        grid.setdefault((row.average, place), {})[Snr.of(row.snr_db)] = cell(row)
    echo(f"\n{printable(title)}")
    lines = ((*place, *(cells.get(snr, "-") for snr in columns)) for (_, place), cells in grid.items())
    echo_table(
        [*names, *("as published" if is_imported else snr.title for snr in columns)], lines, text_columns=len(names)
    )


def _figure(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"


def _share(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.0%}"


def with_interval(row: Any, name: str = "auc", to: str = "-") -> str:
    """A row's figure, and the interval from its columns `NAME_low` and `NAME_high` if it has one."""
    value, low, high = (getattr(row, name + end) for end in ("", "_low", "_high"))
    if not getattr(row, "learned", True):
        return "did not learn"
    return _figure(value) + ("" if math.isnan(low) else f" ({low:.2f}{to}{high:.2f})")
