"""`toyadmos2 inspect`."""

import math
from pathlib import Path
from typing import Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.cli.common import PATH, examples
from toyadmos2_builder.cli.results import with_interval
from toyadmos2_builder.cli.table import echo_table
from toyadmos2_builder.cli.text import echo, shown_path

_HEADER = ("machine", "section", "domain", "SEP (95% interval)", "DSUP (95% interval)", "shift")


@click.command(
    "inspect",
    short_help="Draw maps of a benchmark's sounds.",
    epilog=examples(
        "toyadmos2 inspect bench", "toyadmos2 inspect bench --features log-stft --stack 1 --stack 10 --snr 0"
    ),
)
@click.argument("benchmark", type=PATH)
@click.option("--out", type=PATH, help="The folder to write.  [default: BENCHMARK/inspect]")
@click.option(
    "--features",
    multiple=True,
    type=click.Choice(["log-mel", "log-stft"], case_sensitive=False),
    help="The kind of spectrum to map. You can repeat it.  [default: log-mel, unless there is an --embedding]",
)
@click.option(
    "--embedding",
    "embeddings",
    multiple=True,
    metavar="NAME",
    help="Map these embeddings: a Hugging Face audio encoder, file.py:function, a table, or a folder of .npz "
    "files. You can repeat it.",
)
@click.option(
    "--stack",
    "stacks",
    multiple=True,
    type=click.IntRange(1, 100),
    default=[5],
    show_default=True,
    help="The number of consecutive frames that make one point, such as 1, 5 or 10. You can repeat it.",
)
@click.option("--snr", metavar="S", help="The SNR to map, as clean or a number of dB.  [default: the cleanest]")
@click.option(
    "--external",
    multiple=True,
    type=PATH,
    metavar="DIR",
    help="A folder of outside audio to add to every map. You can repeat it.",
)
@click.option(
    "--points",
    type=click.IntRange(100, 50_000),
    default=5000,
    show_default=True,
    help="The largest number of points in one UMAP fit.",
)
@click.option(
    "--clips",
    type=click.IntRange(min=1),
    default=50,
    show_default=True,
    help="The largest number of clips to take from each domain's training clips, normal clips and anomalous clips.",
)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="The seed that decides which points are drawn and how they are laid out.",
)
def command(benchmark: Path, out: Path | None, **options: Any) -> None:
    """Draw UMAP maps of a benchmark, and measure how plain its faults and shifts are.

    BENCHMARK is the benchmark's folder. The command writes PNG pictures, measures.csv, and a page on which a click
    plays a point. It needs the extra 'inspect'.
    """
    from toyadmos2_builder.reporting.pages import short

    result = tb.inspect(benchmark, out, **options)
    for (features, stack), maps in result.measures.groupby(["features", "stack"], sort=False):
        echo(f"{short(features)}, stacks of {stack}")
        echo_table(_HEADER, map(_cells, maps.itertuples()), text_columns=3)
        echo()
    echo(f"Open {shown_path(result.page)}")


def _cells(row: Any) -> list[str]:
    from toyadmos2_builder.reporting.pages import short

    place = short(row.machine) or "all", short(row.section), short(row.domain)
    shift = "-" if math.isnan(row.shift) else f"{row.shift:.2f}"
    return [*place, with_interval(row, "sep"), with_interval(row, "dsup"), shift]
