"""`toyadmos2 import`."""

from pathlib import Path

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.errors import counted
from toyadmos2_builder.base.text import printable
from toyadmos2_builder.cli.common import PATH, echo_table, workers_option
from toyadmos2_builder.cli.validate import echo_findings, echo_verdict, ground_truth_option


@click.command("import", short_help="Make a published DCASE or MIMII tree a benchmark.")
@click.argument("trees", metavar="TREE...", nargs=-1, required=True)
@click.option("--out", type=PATH, metavar="DIR", required=True, help="A new folder, or an earlier import to replace.")
@ground_truth_option
@click.option("--no-report", is_flag=True, help="Do not write report.html.")
@workers_option
def command(trees: tuple[str, ...], out: Path, ground_truth: Path | None, no_report: bool, workers: int | None) -> None:
    """Make TREE a benchmark, with the same samples, split and names, and audit it.

    TREE is a DCASE Task 2 set of any year, MIMII DUE or DG, or an export: its root, one machine's folder, or the zip
    archives that were downloaded. It is never written to, and its WAVs are linked where the filesystem can. A tree
    with a leak or a shortcut is imported as it is.
    """
    result = tb.import_tree(trees, out, ground_truth=ground_truth, report=not no_report, workers=workers)
    clips = result.benchmark.clips
    kinds = clips["label"].where(clips["split"] == "test", clips["split"])
    counts = clips.groupby(["machine", "section", kinds]).size().unstack(fill_value=0)
    titles = {"train": "training", "supplemental": "supplemental", "normal": "test normal"}
    titles |= {"anomaly": "test anomalous", "unknown": "test blind"}
    counts = counts[[kind for kind in titles if kind in counts]]
    echo_table(
        ["machine", "section", *(titles[kind] for kind in counts)],
        ([printable(machine), section, *(f"{it:,}" for it in own)] for (machine, section), *own in counts.itertuples()),
        text_columns=2,
    )
    click.echo()
    echo_findings(result.validation, closing=False)
    echo_verdict(result.validation)
    copied = len(clips) - result.linked
    how = [f"{result.linked:,} linked"] * bool(result.linked) + [f"{copied:,} copied"] * bool(copied)
    click.echo(f"\nImported {counted(len(clips), 'clip')} ({', '.join(how)}) in the layout {result.layout} to {out}.")
    click.echo(f"Content id: {result.benchmark.content_id}")
    if result.report:
        click.echo(f"Report: {result.report}")
