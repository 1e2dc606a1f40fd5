"""`toyadmos2 report`."""

from pathlib import Path

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.errors import counted
from toyadmos2_builder.cli.build import manifest_notes
from toyadmos2_builder.cli.common import PATH, examples
from toyadmos2_builder.cli.results import ensemble_notes
from toyadmos2_builder.cli.summary import echo_summary


@click.command(
    "report",
    short_help="Write a benchmark's report, or print its full tables.",
    epilog=examples(
        "toyadmos2 report bench",
        "toyadmos2 report bench --detector knn --no-audio --out knn.html",
        "toyadmos2 report bench --full",
    ),
)
@click.argument("benchmark", type=PATH)
@click.option(
    "--out", type=PATH, help="The .html file to write, or a folder for report.html.  [default: BENCHMARK/report.html]"
)
@click.option(
    "--detector",
    metavar="NAME",
    help="The detector whose results are shown in detail.  [default: the spec's baseline, or all with --full]",
)
@click.option("--no-audio", is_flag=True, help="Leave out the sound samples and their spectrograms.")
@click.option(
    "--full", is_flag=True, help="Write no file. Print every finding and every table of the stored results instead."
)
def command(benchmark: Path, out: Path | None, detector: str | None, no_audio: bool, full: bool) -> None:
    """Write a benchmark's report, which is one HTML file that works offline.

    BENCHMARK is the benchmark's folder. Every build writes the report, and `score` keeps it up to date. Run this
    command to see another detector's figures, to make a copy without sound, or to print the full tables.
    """
    if full and (out or no_audio):
        raise click.UsageError("--full prints, and writes no file. --out and --no-audio do not go with it.")
    if full:
        _echo_stored(benchmark, detector)
    else:
        click.echo(tb.report(benchmark, out, audio=not no_audio, detector=detector))


def _echo_stored(folder: Path, detector: str | None) -> None:
    from toyadmos2_builder.api.score import stored_scores
    from toyadmos2_builder.checks.validate.run import validate_benchmark

    benchmark = tb.load(folder)
    scores, validation = stored_scores(benchmark, detector), validate_benchmark(benchmark, hash_audio=False)
    notes = [*manifest_notes(benchmark), *(ensemble_notes(scores) if scores else ())]
    title = f"{benchmark.spec.name} {benchmark.spec.version}: {counted(len(benchmark.manifest.table), 'WAV')}"
    echo_summary(title, benchmark, validation, scores, None, full=True, notes=notes)
