"""`toyadmos2 export`."""

from pathlib import Path
from typing import Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.cli.common import PATH
from toyadmos2_builder.cli.table import echo_table
from toyadmos2_builder.cli.text import echo

DCASE_LAYOUTS = [f"dcase{year}" for year in range(2020, 2027)]
attribute_option = click.option(
    "--attribute", multiple=True, metavar="NAME", help="Only this attribute in names and tables; repeatable."
)
section_option = click.option(
    "--section", multiple=True, help="Only this section, by its number or its target domain; repeatable."
)


@click.command()
@click.argument("benchmark", type=PATH)
@click.argument("out", type=PATH)
@click.option(
    "--layout",
    type=click.Choice([*DCASE_LAYOUTS, "audiofolder"], case_sensitive=False),
    required=True,
    help="A year of DCASE's Task 2, or Hugging Face's audiofolder.",
)
@click.option("--snr", help="clean, or a number. Needed if the benchmark has several.")
@click.option("--machine", multiple=True, metavar="NAME", help="Only this machine; repeatable.")
@section_option
@attribute_option
@click.option("--blind", is_flag=True, help="Hide every machine's test labels, and refuse if a shortcut tells them.")
@click.option("--reveal", is_flag=True, help="Show the labels and attributes that the spec's challenge hides.")
@click.option(
    "--ground-truth", type=PATH, metavar="DIR", help="Write the labels here.  [default if blind: OUT-ground-truth]"
)
def command(benchmark: Path, out: Path, layout: str, **options: Any) -> None:
    """Copy one SNR of a benchmark into a tree that other tools read.

    OUT must be new or empty. In a DCASE layout, each target domain becomes a section, and the machines under the
    spec's challenge.evaluation are blind.
    """
    if layout == "audiofolder" and (options["blind"] or options["attribute"] or options["ground_truth"]):
        raise click.UsageError(
            "An audiofolder carries its labels. --blind, --attribute and --ground-truth need a DCASE layout."
        )
    result = tb.export(benchmark, out, layout=layout, **options)
    if layout != "audiofolder":
        rows = [
            (each.folder, each.number, " + ".join(each.sources) or "-", each.target or "-") for each in result.sections
        ]
        echo_table(("machine", "section", "source", "target"), rows, text_columns=4)
    counts = result.files["split"].value_counts()
    further = f", and {counts['supplemental']:,} supplemental ones," if "supplemental" in counts else ""
    clips = f"{counts.get('train', 0):,} training and {counts.get('test', 0):,} test clips{further}"
    echo(f"Exported {clips} at SNR {result.snr} to {result.folder}.")
    if result.blind:
        echo(f"Blind, in eval_data: {', '.join(result.blind)}.")
    if result.ground_truth is not None:
        advice = " Keep it private and safe: the order of the clips cannot be made again." if result.blind else ""
        echo(f"The ground truth is in {result.ground_truth}.{advice}")
