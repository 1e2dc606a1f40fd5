"""`toyadmos2 download`."""

from pathlib import Path
from typing import Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.files import human_bytes
from toyadmos2_builder.cli.common import PATH, corpus_option, examples, workers_option
from toyadmos2_builder.cli.findings import echo_validation
from toyadmos2_builder.cli.table import echo_table
from toyadmos2_builder.cli.text import echo


@click.command(
    "download",
    epilog=examples(
        "toyadmos2 download RECORD bench",
        "toyadmos2 download RECORD bench --split test --snr 0",
        "toyadmos2 download RECORD files --files '*.zip'",
    ),
)
@click.argument("record")
@click.argument("out", type=PATH)
@click.option(
    "--split",
    multiple=True,
    metavar="SPLIT",
    help="Fetch only the audio of this split: train, test or supplemental. You can repeat it.  [default: all]",
)
@click.option(
    "--machine",
    multiple=True,
    metavar="NAME",
    help="Fetch only the audio of this machine. You can repeat it.  [default: all]",
)
@click.option(
    "--snr",
    multiple=True,
    metavar="SNR",
    help="Fetch only the audio at this SNR, given as clean or a number of dB. You can repeat it.  [default: all]",
)
@corpus_option
@click.option(
    "--files",
    multiple=True,
    metavar="GLOB",
    help="Fetch the files that match this pattern, from any record, and do not unpack them. You can repeat it.",
)
@click.option("--sandbox", is_flag=True, help="Look for the record's id on Zenodo's sandbox.")
@click.option(
    "--server",
    metavar="URL",
    help="Look for the record's id or DOI on another InvenioRDM server.  [default: https://zenodo.org]",
)
@workers_option
def command(record: str, out: Path, **options: Any) -> None:
    """Download a published benchmark, and validate it.

    RECORD is a DOI, a URL or an id, and OUT is the folder to write. A release without audio is rebuilt from --corpus,
    and a challenge is unpacked into a DCASE tree. For any other record, the command lists the files, and fetches those
    that match --files. A second run continues where the first stopped.
    """
    if options["sandbox"] and options["server"] is not None:
        raise click.UsageError("--sandbox and --server each name a server. Give one of them.")

    result = tb.download(record, out, **options)
    echo(f"Record {result.record}: {result.title}" + (f" (DOI {result.doi})" if result.doi else ""))
    if result.benchmark and result.validation:
        echo(f"Benchmark: {out}\nContent id: {result.benchmark.content_id}")
        echo_validation(result.validation)
        if result.left_out and result.left_out.recipe_only:
            imported = f"Import its tree into this folder: toyadmos2 import TREE --out {out}"
            rebuilt = "To rebuild it, run this again with --corpus DIR."
            echo(f"The record has no audio. {imported if result.benchmark.manifest.is_imported else rebuilt}")
        if not result.validation.ok:
            raise click.exceptions.Exit(1)
    elif result.layout:
        echo(f"Unpacked {len(result.fetched)} zips into {out}. It is a challenge in the layout {result.layout}.")
        echo("To score it, make it a benchmark with `toyadmos2 import`.")
    elif options["files"]:
        echo(f"Fetched {len(result.fetched)} files into {out}. All that match are there, checked by md5.")
    else:
        echo_table(("file", "size"), ((file.key, human_bytes(file.size)) for file in result.files))
        total = human_bytes(sum(file.size for file in result.files))
        echo(f"{len(result.files)} files, {total}. This is no benchmark release: choose some with --files GLOB.")
