"""`toyadmos2 score`."""

from pathlib import Path
from typing import Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.errors import counted, listing
from toyadmos2_builder.cli.common import DCASE_LAYOUTS, PATH, examples, full_option, scheduler_option, workers_option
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
    help="Set an option of every detector that takes it, or of the detector NAME alone. You can repeat it.",
)


@click.command(
    "score",
    short_help="Train detectors on a benchmark, and score it.",
    epilog=examples(
        "toyadmos2 score bench",
        "toyadmos2 score bench --detector ae --detector knn --option ae.epochs=20 --seeds 3 --full",
        "toyadmos2 score bench --detector my_detector.py:MyDetector --submission submission",
    ),
)
@click.argument("benchmark", type=PATH)
@click.option(
    "--detector",
    "detectors",
    multiple=True,
    metavar="NAME",
    help="The detector to train: ae, mahalanobis, mahalanobis-smote, knn, twfr-gmm, far-mic, mdam-cosine, "
    "mdam-knn, xvector1d, wavenet-xvector, nf-cdee, ensemble, or your own file.py:Class. You can repeat "
    "it. The two controls, loudness and statistics, are always ranked too.  [default: the spec's "
    "baseline]",
)
@options_option
@click.option(
    "--seeds",
    type=click.IntRange(min=1),
    default=1,
    show_default=True,
    help="Train each detector this many times, with another seed each time.",
)
@click.option("--fresh", is_flag=True, help="Train again, even where finished models and scores are kept.")
@click.option("--submission", type=PATH, metavar="DIR", help="Write DCASE submission files to DIR/<detector>/<snr>/.")
@click.option(
    "--layout",
    type=click.Choice(DCASE_LAYOUTS),
    help="The year whose clip names the submission files use, as `export` gives them.  [default: dcase2022, or "
    "an import's own layout]",
)
@full_option
@workers_option
@scheduler_option
def command(benchmark: Path, full: bool, **options: Any) -> None:
    """Train detectors on a benchmark's training clips, score its test clips, and rank the detectors.

    BENCHMARK is the benchmark's folder. The results go to BENCHMARK/results/ and into its report. Finished work is
    reused, so you can run a stopped command again.

    The command ends with a summary of one screen. `toyadmos2 report BENCHMARK --full` prints all tables later, and
    trains nothing.
    """
    from toyadmos2_builder.checks.validate.run import validate_benchmark

    result = tb.score(benchmark, **options)
    notes = ensemble_notes(result)
    if submission := options["submission"]:
        notes.insert(0, f"Wrote {counted(len(result.submission), 'submission file')} under {shown_path(submission)}.")
    spec, validation = result.benchmark.spec, validate_benchmark(result.benchmark, hash_audio=False)
    title = f"Scored {listing(result.scores, 4)} on {spec.name} {spec.version}"
    echo_summary(title, result.benchmark, validation, result, result.report, full=full, notes=notes)
