"""`toyadmos2 build`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.errors import counted
from toyadmos2_builder.base.files import human_bytes
from toyadmos2_builder.base.workers import open_workers
from toyadmos2_builder.cli.common import (
    PATH,
    corpus_option,
    full_option,
    require_folders,
    scheduler_option,
    workers_option,
)
from toyadmos2_builder.cli.summary import echo_summary
from toyadmos2_builder.cli.table import echo_table
from toyadmos2_builder.cli.text import echo

if TYPE_CHECKING:
    from toyadmos2_builder.api.build import BuildResult
    from toyadmos2_builder.benchmark.model import Benchmark
    from toyadmos2_builder.plan.clips import Plan


@click.command("build")
@click.argument("spec")
@corpus_option
@click.option("--out", type=PATH, metavar="DIR", help="The benchmark folder: new, empty, or an earlier build.")
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change the spec, as in mix.level=clip.")
@click.option("--snr", multiple=True, metavar="DB", help="An SNR, or clean, in place of the spec's; repeatable.")
@click.option("--dry-run", is_flag=True, help="Print each cell's size and margin of error; write nothing.")
@click.option("--no-score", is_flag=True, help="Do not train the baseline.")
@click.option("--no-report", is_flag=True, help="Do not write report.html.")
@full_option
@workers_option
@scheduler_option
def command(
    spec: str, corpus: tuple[str, ...], out: Path | None, dry_run: bool, no_score: bool, no_report: bool, **options: Any
) -> None:
    """Plan, render, validate and score a benchmark.

    SPEC is a shipped name such as table3, a YAML or JSON file, a workbook of the official mixer, or a manifest to
    rebuild. Run the same command again to finish a build that was stopped.
    """
    require_folders(corpus, out, dry_run)
    workers, scheduler, full = map(options.pop, ("workers", "scheduler", "full"))
    with open_workers(workers, None if dry_run else scheduler) as pool:
        pool.preload("toyadmos2_builder.render.mixer")
        if dry_run:
            _echo_plan(tb.dry_run(spec, corpus, workers=pool, **options))
        else:
            built = tb.build(spec, corpus, out, score=not no_score, report=not no_report, workers=pool, **options)
            echo_build(built, full=full)


def echo_build(result: "BuildResult", *, full: bool) -> None:
    benchmark, count = result.benchmark, len(result.benchmark.manifest.table)
    wavs = f"{counted(count, 'WAV')} ({result.rendered:,} rendered, {count - result.rendered:,} reused)"
    title, notes = f"Built {benchmark.spec.name} {benchmark.spec.version}: {wavs}", list(manifest_notes(benchmark))
    echo_summary(title, benchmark, result.validation, result.scores, result.report, full=full, notes=notes)


def manifest_notes(benchmark: "Benchmark") -> Iterator[str]:
    """What a build did that its spec did not ask for."""
    import pyarrow.compute as pc

    from toyadmos2_builder.reporting.copies import joined_copies

    if scaled := pc.sum(pc.less(benchmark.manifest.table["peak_scale"], 1)).as_py():
        yield f"Scaled down to stay under full scale: {scaled:,} (see peak_scale and the gains in the manifest)"
    if copies := joined_copies(benchmark.manifest):
        yield copies


def _echo_plan(plan: "Plan") -> None:
    rows = [(*cell[:5], f"{cell.clips:,}", f"{cell.takes:,}") for cell in plan.cells()]
    echo_table(("machine", "domain", "split", "label", "damage", "clips", "takes"), rows, text_columns=5)
    snrs = ", ".join(map(str, plan.spec.snrs))
    echo(f"\n{len(plan.clips):,} clips at each SNR ({snrs}): {plan.files:,} WAVs, {human_bytes(plan.size_bytes)}.")
    _echo_foresight(plan)
    echo("\nNothing was written. Silence and copies are looked for only by a build.")


def _echo_foresight(plan: "Plan") -> None:
    from toyadmos2_builder.evaluation.foresight import foresee
    from toyadmos2_builder.metrics.margins import TYPICAL_AUC

    if not (foreseen := foresee(plan.table({}), plan.spec.stated)):
        return
    echo(f"\nWhat the test clips could show, around an AUC of {TYPICAL_AUC}")
    rows = [
        (
            *((cell.machine, cell.domain, cell.damage or "avg") if cell else ("leaderboard", "", "")),
            f"{normal:,} + {anomalous:,}",
            *map(_range, best, worst),
        )
        for cell, normal, anomalous, best, worst in foreseen
    ]
    echo_table(("machine", "domain", "damage", "units", "95% margin", "least gap"), rows, text_columns=3)
    echo(
        "Units are normal + anomalous series, or else takes. The least gap ranks two detectors whose errors are "
        "unrelated. A range runs from clips that vary freely to units whose clips all score alike."
    )


def _range(best: float | None, worst: float | None) -> str:
    if best is None:
        return "too few"
    return f"{best:.2f} or more" if worst is None else "-".join(dict.fromkeys(f"{it:.2f}" for it in (best, worst)))
