"""`toyadmos2 inspect`."""

import math
from pathlib import Path
from typing import Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.cli.common import PATH
from toyadmos2_builder.cli.table import echo_table
from toyadmos2_builder.cli.text import echo


@click.command("inspect")
@click.argument("benchmark", type=PATH)
@click.option("--out", type=PATH, help="The folder to write.  [default: BENCHMARK/inspect]")
@click.option(
    "--features",
    multiple=True,
    type=click.Choice(["log-mel", "log-stft"], case_sensitive=False),
    help="Spectra to map; repeatable.  [default: log-mel, unless there is an --embedding]",
)
@click.option(
    "--embedding",
    "embeddings",
    multiple=True,
    metavar="NAME",
    help="A Hugging Face audio encoder, file.py:function, a table, or a folder of .npz files; repeatable.",
)
@click.option(
    "--stack",
    "stacks",
    multiple=True,
    type=click.IntRange(1, 100),
    default=[5],
    show_default=True,
    help="Frames in a point, such as 1, 5 or 10; repeatable.",
)
@click.option("--snr", metavar="S", help="The SNR to map: clean, or a number.  [default: the cleanest]")
@click.option("--external", multiple=True, type=PATH, metavar="DIR", help="Outside audio to add; repeatable.")
@click.option(
    "--points", type=click.IntRange(100, 50_000), default=5000, show_default=True, help="Most points in a fit."
)
@click.option(
    "--clips",
    type=click.IntRange(min=1),
    default=50,
    show_default=True,
    help="Most clips from each domain's training, normal and anomalous clips.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Decides sample and layout.")
def command(benchmark: Path, out: Path | None, **options: Any) -> None:
    """Draw UMAP maps of a benchmark, and measure how plain its faults and shifts are.

    Writes PNGs, measures.csv, and a page on which a click plays a point. Needs the extra 'inspect'.
    """
    from toyadmos2_builder.reporting.pages import short

    result = tb.inspect(benchmark, out, **options)
    for (features, stack), maps in result.measures.groupby(["features", "stack"], sort=False):
        echo(f"{short(features)}, stacks of {stack}")
        rows = [
            [short(row.machine) or "all", short(row.section), short(row.domain)]
            + ["-" if math.isnan(number) else f"{number:.2f}" for number in (row.sep, row.dsup, row.shift)]
            for row in maps.itertuples()
        ]
        echo_table(["machine", "section", "domain", "SEP", "DSUP", "shift"], rows, text_columns=3)
        echo()
    echo(f"Open {result.page}")
