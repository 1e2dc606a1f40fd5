"""`toyadmos2 sweep`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.errors import counted
from toyadmos2_builder.base.files import human_bytes
from toyadmos2_builder.base.text import printable
from toyadmos2_builder.base.workers import open_workers
from toyadmos2_builder.cli.common import (
    PATH,
    corpus_option,
    echo_table,
    require_folders,
    scheduler_option,
    workers_option,
)
from toyadmos2_builder.cli.score import options_option

if TYPE_CHECKING:
    from toyadmos2_builder.studies.forecast import Forecast
    from toyadmos2_builder.studies.result import SweepResult

_COUNT = click.IntRange(min=1)


@click.command("sweep", short_help="Build and score a family of benchmarks, over several draws.")
@click.argument("spec")
@corpus_option
@click.option("--out", type=PATH, metavar="DIR", help="The sweep's folder: new, empty, or an earlier sweep.")
@click.option(
    "--vary",
    multiple=True,
    metavar="'KEY=[A, B]'",
    help="A key of the spec and its values; repeatable. A * in a machine's or domain's name stands for all that match.",
)
@click.option("--draws", type=_COUNT, default=5, show_default=True, help="Draw the clips this many times.")
@click.option(
    "--redraw",
    type=click.Choice(["all", "train"]),
    default="all",
    show_default=True,
    help="What each draw chooses anew. With train, the test clips and the level are held.",
)
@click.option(
    "--detector",
    "detectors",
    multiple=True,
    metavar="NAME",
    help="As for `score`; repeatable.  [default: the spec's baseline]",
)
@options_option
@click.option("--seeds", type=_COUNT, default=1, show_default=True, help="Train this many times on each member.")
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change the spec of every member.")
@click.option("--dry-run", is_flag=True, help="Plan every member, and print the count, the disk and the time.")
@workers_option
@scheduler_option
def command(spec: str, corpus: tuple[str, ...], out: Path | None, dry_run: bool, **options: Any) -> None:
    """Build, validate and score SPEC at every combination of the varied values, in each draw.

    Writes sweep.csv, summary.csv, LaTeX tables, figures and sweep.html. The members are ordinary benchmark folders,
    which share what is the same. Run the same command again to finish a sweep that was stopped.
    """
    require_folders(corpus, out, dry_run)
    workers, scheduler = options.pop("workers"), options.pop("scheduler")
    with open_workers(workers, None if dry_run else scheduler) as pool:
        if not dry_run:
            pool.preload("toyadmos2_builder.studies.bundles")
        result = tb.sweep(spec, corpus, out, dry_run=dry_run, workers=pool, **options)
    (_echo_forecast if dry_run else _echo_sweep)(result)


def _echo_forecast(forecast: "Forecast") -> None:
    from toyadmos2_builder.scoring.training import duration

    click.echo(f"Members: {forecast.members:,}, and the corpus can meet them all.")
    click.echo(f"WAVs: {forecast.wavs:,}, of which at most {forecast.distinct_wavs:,} are distinct.")
    click.echo(f"Disk: {human_bytes(forecast.size_bytes)}, where the filesystem has hard links.")
    click.echo(f"Time: about {duration(forecast.seconds)} with {counted(forecast.workers, 'worker')}.")
    click.echo("\nNothing was written. Silence and copies were not looked for.")


def _echo_sweep(result: "SweepResult") -> None:
    from toyadmos2_builder.studies import panes
    from toyadmos2_builder.studies.outputs import PAGE

    shown = result.arrangement

    def table(title: str, say: Callable[[Any], str], *, overall: bool = True, controls: bool = False) -> None:
        click.echo("\n" + printable(f"{title}. Columns: {shown.axis}"))
        rows = (
            map(printable, ("" if number else pane.title, panes.detector_title(name), *map(say, line)))
            for pane in shown.panes
            if pane.is_overall or not overall
            for number, (name, line) in enumerate((pane.lines if controls else pane.detectors).items())
        )
        echo_table(["domain", "detector", *map(printable, shown.steps)], map(list, rows), text_columns=2)

    click.secho(f"Swept {counted(len(result.finished), 'member')} in {result.folder}", bold=True)
    click.echo(result.verdicts)
    for caution in result.cautions:
        click.secho(printable(caution), fg="yellow", bold=True)
    click.echo(f"\nWAVs: {result.wavs:,} ({result.rendered:,} rendered, {result.wavs - result.rendered:,} reused)")
    table("AUC (95% interval)", panes.in_words, overall=False, controls=True)
    if result.varied and len(shown.steps) > 1:
        table(f"The AUC's change from {shown.steps[0]}", partial(panes.in_words, figure="change"), overall=False)
    if any(len(pane.detectors) > 1 for pane in shown.panes):
        table("Draws in which it ranks first", panes.firsts_in_words)
    if result.seeds > 1:
        table("The AUC's sd due to the draw / the training seed (the draw's share)", panes.spread_in_words)
    elif result.draws > 1:
        table("The AUC's sd over draws (--seeds 2 tells the training seed's part apart)", panes.spread_in_words)
    click.echo("\n" + "\n".join(result.notes))
    click.echo(f"\nPage: {result.folder / PAGE}")
