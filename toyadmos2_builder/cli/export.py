"""`toyadmos2 export`."""

from pathlib import Path
from typing import Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.cli.common import PATH, echo_table


@click.command()
@click.argument("benchmark", type=PATH)
@click.argument("out", type=PATH)
@click.option(
    "--layout",
    type=click.Choice(["dcase2020", "dcase2021", "dcase2022", "audiofolder"], case_sensitive=False),
    required=True,
    help="dcase2022 also serves later years; audiofolder is Hugging Face's.",
)
@click.option("--snr", help="clean, or a number. Needed if the benchmark has several.")
@click.option("--section", multiple=True, help="Only this section, by its number or its target domain; repeatable.")
@click.option("--blind", is_flag=True, help="Hide the test clips' labels, and refuse if a shortcut tells them.")
@click.option(
    "--ground-truth", type=PATH, metavar="DIR", help="Write the labels here.  [default with --blind: OUT-ground-truth]"
)
def command(benchmark: Path, out: Path, layout: str, blind: bool, **options: Any) -> None:
    """Copy one SNR of a benchmark into a tree that other tools read.

    OUT must be new or empty. In a DCASE layout, each target domain becomes a section.
    """
    if layout == "audiofolder" and (blind or options["ground_truth"]):
        raise click.UsageError("An audiofolder carries its labels. --blind and --ground-truth need a DCASE layout.")
    result = tb.export(benchmark, out, layout=layout, blind=blind, **options)
    if layout != "audiofolder":
        rows = [
            (each.folder, each.number, " + ".join(each.sources) or "-", each.target or "-") for each in result.sections
        ]
        echo_table(("machine", "section", "source", "target"), rows, text_columns=4)
    training = int((result.files["split"] == "train").sum())
    tests = len(result.files) - training
    click.echo(f"Exported {training:,} training and {tests:,} test clips at SNR {result.snr} to {result.folder}.")
    if result.ground_truth is not None:
        advice = " Keep it private and safe: the order of the clips cannot be made again." if blind else ""
        click.echo(f"The ground truth is in {result.ground_truth}.{advice}")
