"""`toyadmos2 demo`."""

from pathlib import Path

import click

import toyadmos2_builder as tb
from toyadmos2_builder.cli.build import echo_build
from toyadmos2_builder.cli.common import PATH, examples, full_option, workers_option


@click.command("demo", epilog=examples("toyadmos2 demo out", "toyadmos2 demo out --seed 1 --full"))
@click.argument("out", type=PATH)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="The seed of the simulated audio and of the choice of clips.",
)
@full_option
@workers_option
def command(out: Path, seed: int, full: bool, workers: int | None) -> None:
    """Simulate, build, validate, score and report a small benchmark.

    The demo needs no recordings. Its benchmark has the shape of Table 3 in the ToyADMOS2 paper, but its scores say
    nothing about real machines. The recordings go to OUT/corpus and the benchmark to OUT/benchmark, about 0.5 GB in
    all.
    """
    echo_build(tb.demo(out, seed=seed, workers=workers), full=full)
