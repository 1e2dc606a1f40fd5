"""`toyadmos2 calibrate`."""

import json
from typing import TYPE_CHECKING, Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.text import printable
from toyadmos2_builder.base.workers import open_workers
from toyadmos2_builder.cli.common import corpus_option, examples, workers_option
from toyadmos2_builder.cli.score import options_option
from toyadmos2_builder.cli.table import echo_table
from toyadmos2_builder.cli.text import echo, shown_command
from toyadmos2_builder.task.words import SIMULATED_NOTE

if TYPE_CHECKING:
    from toyadmos2_builder.studies.calibration import Calibration


@click.command(
    "calibrate",
    short_help="Find the SNR at which a detector reaches a stated AUC.",
    epilog=examples(
        "toyadmos2 calibrate spec.yaml --corpus corpus --auc 0.8",
        "toyadmos2 calibrate spec.yaml --corpus corpus --auc 0.7 --detector twfr-gmm --draws 20 --json",
    ),
)
@click.argument("spec")
@corpus_option
@click.option("--auc", type=float, required=True, help="The mean AUC to aim at, such as 0.8.")
@click.option(
    "--detector", default="knn", show_default=True, metavar="NAME", help="The detector to train, named as for `score`."
)
@options_option
@click.option("--draws", type=int, default=10, show_default=True, help="Average over this many draws of the clips.")
@click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change one value of the spec, as in mix.level=clip. You can repeat it.",
)
@click.option("--json", "in_json", is_flag=True, help="Print the result as JSON.")
@workers_option
def command(spec: str, corpus: tuple[str, ...], in_json: bool, workers: int | None, **options: Any) -> None:
    """Find, for each machine of a spec, the SNR at which a detector reaches a mean AUC.

    SPEC is a shipped name, or a YAML or JSON file. --corpus is required. The command prints each machine's curve, the
    SNR with its confidence interval, and the lines to put in the spec. The difficulty holds for this detector only:
    another detector may find the benchmark easier or harder. The command exits with 1 if a machine cannot be brought to
    the AUC.
    """
    if not corpus:
        raise click.UsageError("Missing option '--corpus'.")
    with open_workers(workers) as pool:
        pool.preload("toyadmos2_builder.render.mixer")
        result = tb.calibrate(spec, corpus, workers=pool, **options)
    if in_json:
        click.echo(json.dumps(result.to_json(), indent=2))
    else:
        _echo_calibration(result)
    if not result.ok:
        raise click.exceptions.Exit(1)


def _echo_calibration(result: "Calibration") -> None:
    for machine, crossing in result.machines.items():
        echo(printable(f"{machine}: the mean AUC of {result.detector} at each SNR"))
        rows = (
            (
                f"{snr_db:g}",
                f"{auc.value:.3f}",
                "{:.2f}-{:.2f}".format(*auc.interval) if auc.interval and draws == result.draws else "-",
                f"{auc.draw_sd:.3f}" if draws == result.draws else "-",
                draws,
            )
            for snr_db, auc, draws in crossing.curve
        )
        echo_table(("SNR (dB)", "mean AUC", "95% interval", "sd of one draw", "draws"), rows, text_columns=0)
        echo()
    for machine in result.machines:
        echo(printable(f"{machine}: {result.finding(machine)}"), bold=True)
    if result.changes:
        echo("\nPut these values in the spec:\n")
        echo("".join(f"    {printable(line)}\n" for line in result.lines.splitlines()))
        echo(shown_command("Or build with:", [word for it in result.overrides for word in ("--set", it)]))
        echo(f"This difficulty is for {result.detector}, and is a mean: one draw's AUC will differ from it.")
    if result.simulated:
        echo(SIMULATED_NOTE)
