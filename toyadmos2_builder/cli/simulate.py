"""`toyadmos2 simulate`."""

from pathlib import Path
from typing import Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.files import human_bytes
from toyadmos2_builder.cli.common import PATH, workers_option
from toyadmos2_builder.cli.text import echo


@click.command("simulate")
@click.argument("out", type=PATH)
@click.option("--machines", multiple=True, metavar="LIST", help="[default: ToyCar,ToyTrain]")
@click.option("--models", multiple=True, metavar="LIST", help="Of A to E.  [default: B,D]")
@click.option("--speeds", multiple=True, metavar="LIST", help="Of 1 to 5.  [default: 1,2,3,5]")
@click.option("--microphones", multiple=True, metavar="LIST", help="The car has 1-5, the train 1-8.  [default: all]")
@click.option("--takes", type=int, help="Takes in each normal series.  [default: 10]")
@click.option("--anomaly-takes", type=int, help="Takes in each anomalous series.  [default: 2]")
@click.option("--noise-takes", type=int, help="Takes of each noise.  [default: 6]")
@click.option("--seconds", type=float, help="The length of a take.  [default: 1]")
@click.option("--seed", type=int, help="Another seed gives other takes of the same toys.  [default: 0]")
@workers_option
def command(out: Path, **options: Any) -> None:
    """Write a synthetic corpus in ToyADMOS2's layout.

    OUT is a new or empty folder, or one that this command made. A LIST has commas between its values.
    """
    result = tb.simulate(out, **{name: value for name, value in options.items() if value not in (None, ())})
    kept = f", of which {result.files - result.written:,} were there already" if result.written < result.files else ""
    echo(f"{result.folder}: {result.files:,} simulated recordings ({human_bytes(result.size_bytes)}){kept}.")
