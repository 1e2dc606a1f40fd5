"""`toyadmos2 export`."""

from pathlib import Path
from typing import Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.cli.common import DCASE_LAYOUTS, PATH, examples
from toyadmos2_builder.cli.table import echo_table
from toyadmos2_builder.cli.text import echo, shown_path

attribute_option = click.option(
    "--attribute",
    multiple=True,
    metavar="NAME",
    help="Give only this attribute in file names and tables. You can repeat it.  [default: all]",
)
section_option = click.option(
    "--section",
    multiple=True,
    help="Include only this section, named by its number or its target domain. You can repeat it.  [default: all]",
)


@click.command(
    "export",
    short_help="Copy a benchmark into a layout that other tools read.",
    epilog=examples(
        "toyadmos2 export bench dcase --layout dcase2023 --snr 0",
        "toyadmos2 export bench challenge --layout dcase2025 --snr 0 --blind",
    ),
)
@click.argument("benchmark", type=PATH)
@click.argument("out", type=PATH)
@click.option(
    "--layout",
    type=click.Choice([*DCASE_LAYOUTS, "audiofolder"], case_sensitive=False),
    required=True,
    help="The layout of the tree: a year of DCASE's Task 2, or Hugging Face's audiofolder.",
)
@click.option(
    "--snr", help="The SNR to export, as clean or a number of dB. It is required if the benchmark has several."
)
@click.option(
    "--machine", multiple=True, metavar="NAME", help="Export only this machine. You can repeat it.  [default: all]"
)
@section_option
@attribute_option
@click.option(
    "--blind",
    is_flag=True,
    help="Hide the test labels of every machine. The export is refused if a shortcut gives them away.",
)
@click.option("--reveal", is_flag=True, help="Show the labels and attributes that the spec's challenge hides.")
@click.option(
    "--ground-truth",
    type=PATH,
    metavar="DIR",
    help="Write the test labels to this folder.  [default: OUT-ground-truth, if any labels are hidden]",
)
def command(benchmark: Path, out: Path, layout: str, **options: Any) -> None:
    """Copy one SNR of a benchmark into a tree of folders that other tools read.

    BENCHMARK is the benchmark's folder, and OUT must be a new or empty folder. In a DCASE layout, each target domain
    becomes a section. The test labels of the machines under the spec's challenge.evaluation are hidden.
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
    echo(f"Exported {clips} at SNR {result.snr} to {shown_path(result.folder)}.")
    if result.blind:
        echo(f"Blind, in eval_data: {', '.join(result.blind)}.")
    if result.ground_truth is not None:
        advice = " Keep it private and safe: the order of the clips cannot be made again." if result.blind else ""
        echo(f"The ground truth is in {shown_path(result.ground_truth)}.{advice}")
