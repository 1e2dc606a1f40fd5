"""`toyadmos2 demo`."""

from pathlib import Path

import click

import toyadmos2_builder as tb
from toyadmos2_builder.cli.build import echo_build
from toyadmos2_builder.cli.common import PATH, full_option, workers_option


@click.command("demo")
@click.argument("out", type=PATH)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="For the audio and the build.")
@full_option
@workers_option
def command(out: Path, seed: int, full: bool, workers: int | None) -> None:
    """Simulate, build, validate, score and report a small benchmark.

    It has the shape of the ToyADMOS2 paper's Table 3. The recordings go to OUT/corpus and the benchmark to
    OUT/benchmark, about 0.5 GB in all.
    """
    echo_build(tb.demo(out, seed=seed, workers=workers), full=full)
