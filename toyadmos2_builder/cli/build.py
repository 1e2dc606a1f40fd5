"""`toyadmos2 build`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.errors import counted
from toyadmos2_builder.base.files import human_bytes
from toyadmos2_builder.cli.common import (
    PATH,
    building,
    corpus_option,
    examples,
    full_option,
    scheduler_option,
    workers_option,
)
from toyadmos2_builder.cli.results import echo_cells
from toyadmos2_builder.cli.summary import echo_summary
from toyadmos2_builder.cli.table import echo_table
from toyadmos2_builder.cli.text import echo

if TYPE_CHECKING:
    from toyadmos2_builder.api.build import BuildResult
    from toyadmos2_builder.benchmark.model import Benchmark
    from toyadmos2_builder.plan.clips import Plan


@click.command(
    "build",
    epilog=examples(
        "toyadmos2 build spec.yaml --corpus corpus --dry-run",
        "toyadmos2 build spec.yaml --corpus corpus --out bench",
        "toyadmos2 build spec.yaml --corpus corpus --out bench --snr clean --snr 0 --set mix.level=clip --full",
    ),
)
@click.argument("spec")
@corpus_option
@click.option(
    "--out",
    type=PATH,
    metavar="DIR",
    help="The benchmark's folder. It must be new, empty, or an earlier build. Only a dry run does not need it.",
)
@click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change one value of the spec for this build, as in mix.level=clip. You can repeat it.",
)
@click.option(
    "--snr",
    multiple=True,
    metavar="DB",
    help="Use this signal-to-noise ratio in dB, or clean, in place of the spec's. You can repeat it.",
)
@click.option(
    "--dry-run",
    is_flag=True,
    help="Print the planned clips, the size on disk and the expected margins of error. Write nothing.",
)
@click.option("--no-score", is_flag=True, help="Do not train or score any detector.")
@click.option("--no-report", is_flag=True, help="Do not write report.html.")
@full_option
@workers_option
@scheduler_option
def command(
    spec: str,
    corpus: tuple[str, ...],
    out: Path | None,
    dry_run: bool,
    no_score: bool,
    no_report: bool,
    full: bool,
    **options: Any,
) -> None:
    """Plan, render, validate and score a benchmark.

    SPEC is a shipped name such as table3, a YAML or JSON file, a workbook of the official mixer, or a manifest to
    rebuild. --corpus is required. Run the same command again to finish a build that was stopped.

    The command ends with a summary of one screen. `toyadmos2 report BENCHMARK --full` prints all findings and tables
    later, and trains nothing.
    """
    with building(options, corpus, out, dry_run) as pool:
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
    echo_cells(plan)
    snrs = ", ".join(map(str, plan.spec.snrs))
    echo(f"\n{len(plan.clips):,} clips at each SNR ({snrs}): {plan.files:,} WAVs, {human_bytes(plan.size_bytes)}.")
    _echo_foresight(plan)
    echo("\nNothing was written. Only a real build looks for silent recordings and copies.")


def _echo_foresight(plan: "Plan") -> None:
    from toyadmos2_builder.evaluation.foresight import foresee
    from toyadmos2_builder.metrics.margins import TYPICAL_AUC

    if not (foreseen := foresee(plan.table({}), plan.spec.stated)):
        return
    echo(f"\nThe precision to expect from these test clips, for an AUC near {TYPICAL_AUC}")
    names = ["machine", "domain", *["damage"] * any(cell and cell.damage for cell, *_ in foreseen)]
    rows = [
        (
            *((cell.machine, cell.domain, cell.damage or "avg") if cell else ("leaderboard", "", ""))[: len(names)],
            f"{normal:,} + {anomalous:,}",
            *map(_range, best, worst),
        )
        for cell, normal, anomalous, best, worst in foreseen
    ]
    echo_table((*names, "normal + anomalous", "95% margin", "least gap"), rows, text_columns=len(names))
    echo(
        "The counts are of series (recording sessions), or of takes where no series are known.\n"
        "The least gap is the difference in AUC that is needed to rank two detectors whose errors are unrelated.\n"
        "The low end of a range holds if all clips are independent, and the high end if the clips of one series or "
        "take all score alike."
    )


def _range(best: float | None, worst: float | None) -> str:
    if best is None:
        return "too few"
    return f"{best:.2f} or more" if worst is None else "-".join(dict.fromkeys(f"{it:.2f}" for it in (best, worst)))
