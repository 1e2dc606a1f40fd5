"""`toyadmos2 simulate`."""

from pathlib import Path
from typing import Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.files import human_bytes
from toyadmos2_builder.cli.common import PATH, examples, workers_option
from toyadmos2_builder.cli.text import echo, shown_path


@click.command(
    "simulate",
    epilog=examples(
        "toyadmos2 simulate corpus",
        "toyadmos2 simulate corpus --machines ToyCar --speeds 1,2 --microphones 1,4 --seconds 2",
    ),
)
@click.argument("out", type=PATH)
@click.option("--machines", multiple=True, metavar="LIST", help="The machines to simulate.  [default: ToyCar,ToyTrain]")
@click.option("--models", multiple=True, metavar="LIST", help="The models of each toy, from A to E.  [default: B,D]")
@click.option("--speeds", multiple=True, metavar="LIST", help="The speeds, from 1 to 5.  [default: 1,2,3,5]")
@click.option(
    "--microphones",
    multiple=True,
    metavar="LIST",
    help="The microphones. The car has 1 to 5, and the train has 1 to 8.  [default: all]",
)
@click.option("--takes", type=int, help="The number of takes in each normal series.  [default: 10]")
@click.option("--anomaly-takes", type=int, help="The number of takes in each anomalous series.  [default: 2]")
@click.option("--noise-takes", type=int, help="The number of takes of each noise.  [default: 6]")
@click.option("--seconds", type=float, help="The length of a take, in seconds.  [default: 1]")
@click.option(
    "--seed", type=int, help="The random seed. Another seed gives other takes of the same toys.  [default: 0]"
)
@workers_option
def command(out: Path, **options: Any) -> None:
    """Write a synthetic corpus in ToyADMOS2's layout.

    OUT is a new or empty folder, or a folder that this command made. A LIST has commas between its values. A take is
    one stretch of time on all microphones, and a series is the takes of one recording session.
    """
    result = tb.simulate(out, **{name: value for name, value in options.items() if value not in (None, ())})
    kept = f", of which {result.files - result.written:,} were there already" if result.written < result.files else ""
    echo(
        f"{shown_path(result.folder)}: {result.files:,} simulated recordings ({human_bytes(result.size_bytes)}){kept}."
    )
