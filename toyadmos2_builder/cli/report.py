"""`toyadmos2 report`."""

from pathlib import Path

import click

import toyadmos2_builder as tb
from toyadmos2_builder.cli.common import PATH


@click.command("report")
@click.argument("benchmark", type=PATH)
@click.option("--out", type=PATH, help="An .html file, or a folder.  [default: BENCHMARK/report.html]")
@click.option("--detector", metavar="NAME", help="Whose results the figures show.  [default: the spec's baseline]")
@click.option("--no-audio", is_flag=True, help="Leave out the sound samples and their spectrograms.")
def command(benchmark: Path, out: Path | None, detector: str | None, no_audio: bool) -> None:
    """Write a benchmark's report: one HTML file that works offline.

    Every build writes it, and `score` keeps it up to date. Run this for another detector's figures, or for a copy
    without sound.
    """
    click.echo(tb.report(benchmark, out, audio=not no_audio, detector=detector))
