"""`toyadmos2 validate`."""

import json
import os
from typing import Any

import click

from toyadmos2_builder.checks.findings import as_json
from toyadmos2_builder.cli.common import PATH, corpus_option, examples, workers_option
from toyadmos2_builder.cli.findings import echo_validation

ground_truth_option = click.option(
    "--ground-truth",
    type=PATH,
    metavar="DIR",
    help="The folder of DCASE's evaluator, which has the labels of a tree's blind test clips.",
)


def _print_schema(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from importlib.resources import files

        click.echo(files("toyadmos2_builder.checks").joinpath("validation.schema.json").read_text("utf-8"), nl=False)
        context.exit()


@click.command(
    "validate",
    short_help="Check a spec, a benchmark or a published tree for faults.",
    epilog=examples(
        "toyadmos2 validate bench",
        "toyadmos2 validate spec.yaml --corpus corpus",
        "toyadmos2 validate bench/manifest.parquet --strict --json",
    ),
)
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@corpus_option
@click.option("--spec", metavar="SPEC", help="Also check that the manifest still follows this spec.")
@ground_truth_option
@click.option("--strict", is_flag=True, help="Also fail on warnings that the spec does not accept.")
@click.option("--json", "in_json", is_flag=True, help="Print the findings as JSON.")
@click.option(
    "--json-schema",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_schema,
    help="Print the JSON Schema of --json, and exit.",
)
@workers_option
def command(paths: tuple[str, ...], corpus: tuple[str, ...], spec: str | None, in_json: bool, **options: Any) -> None:
    """Check specs, manifests, benchmarks or published trees for faults.

    Each PATH is one of those. A manifest file is checked alone, with no audio. In a benchmark's folder, every WAV is
    hashed too. With --corpus, a manifest's recordings are hashed, and a spec is planned. A DCASE or MIMII tree can be a
    folder or a zip archive, and it needs no import.

    The command prints every finding, and then the verdict: broken, shortcut, unproven or sound. It exits with 1 if
    there is an error.
    """

    from toyadmos2_builder.api.validate import is_spec, validate
    from toyadmos2_builder.checks.annotations import annotations

    if spec is not None and (specs := [path for path in paths if is_spec(path)]):
        raise click.UsageError(f"--spec goes with a manifest or a benchmark folder, but {specs[0]} is a spec.")
    validations = []
    for path in paths:
        validations.append(validate(path, corpus=corpus or None, spec=spec, **options))
        if not in_json:
            echo_validation(validations[-1])
        if os.environ.get("GITHUB_ACTIONS") == "true":
            for line in annotations(validations[-1]):
                # The runner reads commands from both streams, so stdout can stay pure JSON.
                click.echo(line, err=in_json)
    if in_json:
        click.echo(json.dumps(as_json(validations), indent=2))
    if not all(validation.ok for validation in validations):
        raise click.exceptions.Exit(1)
