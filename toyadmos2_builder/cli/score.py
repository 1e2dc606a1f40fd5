"""`toyadmos2 score`."""

from pathlib import Path
from typing import Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.errors import counted, listing
from toyadmos2_builder.cli.common import PATH, full_option, scheduler_option, workers_option
from toyadmos2_builder.cli.results import ensemble_notes
from toyadmos2_builder.cli.summary import echo_summary
from toyadmos2_builder.cli.text import shown_path


def _pairs(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    options: dict[str, str] = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise click.BadParameter(f"{text!r} is not KEY=VALUE. Write it like epochs=10 or ae.epochs=10.")
        if options.setdefault(key, value) != value:
            raise click.BadParameter(f"{key} is both {options[key]} and {value}. Name a detector, as in NAME.{text}.")
    return options


options_option = click.option(
    "--option",
    "options",
    multiple=True,
    metavar="[NAME.]KEY=VALUE",
    callback=_pairs,
    help="An option for every detector that takes it, or for the one named; repeatable.",
)


@click.command("score", short_help="Train detectors on a benchmark, and score it.")
@click.argument("benchmark", type=PATH)
@click.option(
    "--detector",
    "detectors",
    multiple=True,
    metavar="NAME",
    help="ae, mahalanobis, mahalanobis-smote, knn, twfr-gmm, far-mic, mdam-cosine, mdam-knn, xvector1d, "
    "wavenet-xvector, nf-cdee, ensemble, or your own file.py:Class; repeatable. The controls, loudness and statistics, "
    "are always ranked too.  [default: the spec's baseline]",
)
@options_option
@click.option("--seeds", type=click.IntRange(min=1), default=1, show_default=True, help="Train this many times.")
@click.option("--fresh", is_flag=True, help="Train again, even where finished models and scores are kept.")
@click.option("--submission", type=PATH, metavar="DIR", help="Write DCASE submission files to DIR/<detector>/<snr>/.")
@click.option(
    "--layout",
    type=click.Choice([f"dcase{year}" for year in range(2020, 2027)]),
    help="The names in the submission files, as `export` gives them.  [default: dcase2022, or an import's own]",
)
@full_option
@workers_option
@scheduler_option
def command(benchmark: Path, full: bool, **options: Any) -> None:
    """Train detectors on BENCHMARK's training clips, score its test clips, and rank them.

    The results go to BENCHMARK/results/, and into its report. Finished work is reused, so a stopped call goes on
    where it was.
    """
    from toyadmos2_builder.checks.validate.run import validate_benchmark

    result = tb.score(benchmark, **options)
    notes = ensemble_notes(result)
    if submission := options["submission"]:
        notes.insert(0, f"Wrote {counted(len(result.submission), 'submission file')} under {shown_path(submission)}.")
    spec, validation = result.benchmark.spec, validate_benchmark(result.benchmark, hash_audio=False)
    title = f"Scored {listing(result.scores, 4)} on {spec.name} {spec.version}"
    echo_summary(title, result.benchmark, validation, result, result.report, full=full, notes=notes)
