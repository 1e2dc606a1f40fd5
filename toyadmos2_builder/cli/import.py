"""`toyadmos2 import`."""

from pathlib import Path
from typing import Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.errors import counted
from toyadmos2_builder.cli.common import PATH, examples, full_option, workers_option
from toyadmos2_builder.cli.summary import echo_summary
from toyadmos2_builder.cli.validate import ground_truth_option


@click.command(
    "import",
    short_help="Make a published DCASE or MIMII tree a benchmark.",
    epilog=examples(
        "toyadmos2 import dev_data --out bench",
        "toyadmos2 import dev_data eval_data --ground-truth evaluator --out bench",
    ),
)
@click.argument("trees", metavar="TREE...", nargs=-1, required=True)
@click.option(
    "--out",
    type=PATH,
    metavar="DIR",
    required=True,
    help="The benchmark's folder. It must be new, or an earlier import, which is replaced.",
)
@ground_truth_option
@click.option("--no-report", is_flag=True, help="Do not write report.html.")
@full_option
@workers_option
def command(trees: tuple[str, ...], out: Path, no_report: bool, full: bool, **options: Any) -> None:
    """Make a published tree a benchmark, with the same samples, split and names, and audit it.

    TREE is a DCASE Task 2 set of any year, MIMII DUE or DG, or an export. Give its root, one machine's folder, or the
    zip archives that you downloaded. The command never writes to the tree, and it links the WAVs where the filesystem
    can. A tree with a leak or a shortcut is imported as it is.
    """
    result = tb.import_tree(trees, out, report=not no_report, **options)
    clips = len(result.benchmark.manifest.table)
    copied = clips - result.linked
    how = [f"{result.linked:,} linked"] * bool(result.linked) + [f"{copied:,} copied"] * bool(copied)
    title = f"Imported {counted(clips, 'clip')} ({', '.join(how)}) in the layout {result.layout}"
    echo_summary(title, result.benchmark, result.validation, None, result.report, full=full)
