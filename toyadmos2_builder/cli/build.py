"""`toyadmos2 build`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.files import human_bytes
from toyadmos2_builder.base.workers import open_workers
from toyadmos2_builder.cli.common import PATH, corpus_option, echo_table, scheduler_option, workers_option
from toyadmos2_builder.cli.results import echo_cautions, echo_leaderboard, echo_scores
from toyadmos2_builder.cli.validate import echo_validation

if TYPE_CHECKING:
    from toyadmos2_builder.api.build import BuildResult
    from toyadmos2_builder.plan.clips import Plan


@click.command("build")
@click.argument("spec")
@corpus_option
@click.option("--out", type=PATH, metavar="DIR", help="The benchmark folder: new, empty, or an earlier build.")
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change the spec, as in mix.level=clip.")
@click.option("--snr", multiple=True, metavar="DB", help="An SNR, or clean, in place of the spec's; repeatable.")
@click.option("--dry-run", is_flag=True, help="Print clips and takes per cell and the size on disk; write nothing.")
@click.option("--no-score", is_flag=True, help="Do not train the baseline.")
@click.option("--no-report", is_flag=True, help="Do not write report.html.")
@workers_option
@scheduler_option
def command(
    spec: str, corpus: tuple[str, ...], out: Path | None, dry_run: bool, no_score: bool, no_report: bool, **options: Any
) -> None:
    """Plan, render, validate and score a benchmark.

    SPEC is a shipped name such as table3, a YAML or JSON file, a workbook of the official mixer, or a manifest to
    rebuild. Run the same command again to finish a build that was stopped.
    """
    if not corpus:
        raise click.UsageError("Missing option '--corpus'.")
    if out is None and not dry_run:
        raise click.UsageError("Missing option '--out'.")
    workers, scheduler = options.pop("workers"), options.pop("scheduler")
    with open_workers(workers, None if dry_run else scheduler) as pool:
        pool.preload("toyadmos2_builder.render.mixer")
        if dry_run:
            _echo_plan(tb.dry_run(spec, corpus, workers=pool, **options))
        else:
            echo_build(tb.build(spec, corpus, out, score=not no_score, report=not no_report, workers=pool, **options))


def echo_build(result: "BuildResult") -> None:
    """Print what was built, what validation found, and the scores."""
    import pyarrow.compute as pc

    benchmark, table = result.benchmark, result.benchmark.manifest.table
    click.secho(f"Built {benchmark.spec.name} {benchmark.spec.version} in {benchmark.folder}", bold=True)
    if result.scores is not None:
        echo_cautions(result.scores)
    click.echo(f"WAVs: {len(table):,} ({result.rendered:,} rendered, {len(table) - result.rendered:,} reused)")
    if scaled := pc.sum(pc.less(table["peak_scale"], 1)).as_py():
        click.echo(f"Scaled down to stay under full scale: {scaled:,} (see peak_scale and the gains in the manifest)")
    click.echo(f"Content id: {benchmark.content_id}")
    if benchmark.manifest.metadata.get("simulated"):
        click.echo("The audio is simulated.")
    echo_validation(result.validation)
    if result.scores is not None:
        echo_scores(result.scores)
        echo_leaderboard(result.scores)
    if result.report is not None:
        click.echo(f"\nReport: {result.report}")


def _echo_plan(plan: "Plan") -> None:

    rows = [(*cell[:5], f"{cell.clips:,}", f"{cell.takes:,}") for cell in plan.cells()]
    echo_table(("machine", "domain", "split", "label", "damage", "clips", "takes"), rows, text_columns=5)
    snrs = ", ".join(map(str, plan.spec.snrs))
    click.echo(
        f"\n{len(plan.clips):,} clips at each SNR ({snrs}): {plan.files:,} WAVs, {human_bytes(plan.size_bytes)}."
    )
    click.echo("Nothing was written. Only headers were read, so silence and copies were not looked for.")
