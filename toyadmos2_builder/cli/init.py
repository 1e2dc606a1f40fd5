"""`toyadmos2 init`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.text import printable
from toyadmos2_builder.cli.common import PATH, corpus_option, examples, workers_option
from toyadmos2_builder.cli.results import echo_cells
from toyadmos2_builder.cli.text import echo, shown_command, shown_path

if TYPE_CHECKING:
    from toyadmos2_builder.api.init import InitResult

#: More names than this are better explained with options, or with an index.
_MOST_QUESTIONS = 20


@click.command(
    "init",
    short_help="Write a spec that a corpus can meet.",
    epilog=examples(
        "toyadmos2 init corpus --out spec.yaml",
        "toyadmos2 init recordings --label Propeller=anomaly --machine Motor --out spec.yaml",
    ),
)
@click.argument("roots", nargs=-1, metavar="CORPUS [NAME=DIR]...")
@corpus_option
@click.option("--out", type=PATH, required=True, metavar="SPEC", help="The YAML file to write. It must not exist.")
@click.option(
    "--label",
    multiple=True,
    metavar="NAME=LABEL",
    help="Say what a folder's name or a word in file names means: normal, anomaly, noise, skip or mixed. You "
    "can repeat it.",
)
@click.option(
    "--machine",
    metavar="NAME",
    help="The machine's name, if no path or index gives it.  [default: the name of the corpus's folder]",
)
@workers_option
def command(roots: tuple[str, ...], corpus: tuple[str, ...], out: Path, label: tuple[str, ...], **options: Any) -> None:
    """Write a commented spec that builds from a corpus.

    CORPUS is the folder or archive of recordings, and each NAME=DIR adds a further folder. The spec gets a target
    domain for each condition that can be shifted alone.

    Labels come from an index, a known layout, or plain words such as normal and faulty. The command asks about other
    names, unless --label explains them.
    """
    if not (given := [*roots, *corpus]):
        raise click.UsageError("Missing argument 'CORPUS': the folder of recordings.")
    labels: dict[str, str] = {}
    for text in label:
        name, _, meaning = text.rpartition("=")
        if not name or labels.setdefault(name, meaning) != meaning:
            raise click.UsageError(f"--label is {text!r}; expected one meaning for a name, as in Propeller=anomaly.")
    result = _asking(given, out, labels, options)
    for note in result.notes:
        echo(printable(note))
    echo()
    echo_cells(result.plan)
    build = ["toyadmos2", "build", str(out), *(it for root in given for it in ("--corpus", root)), "--out", "bench"]
    echo(f"\nWrote {shown_path(out)}.")
    echo(shown_command("Read it, and then run:", build))


def _asking(roots: list[str], out: Path, labels: dict[str, str], options: dict[str, Any]) -> "InitResult":
    from toyadmos2_builder.drafting.labels import MEANINGS, REST, LabelError

    while True:
        try:
            return tb.init(roots, out, label=labels, **options)
        except LabelError as error:
            names = {question.name for question in error.questions}
            if not _can_ask() or len(names) > _MOST_QUESTIONS or names & {REST, *labels}:
                raise
            for question in error.questions:
                echo(str(question), err=True)
                labels[question.name] = click.prompt("  These are", type=click.Choice(MEANINGS), err=True)


def _can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()
