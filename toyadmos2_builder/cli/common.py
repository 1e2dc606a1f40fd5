"""Options that several commands share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from toyadmos2_builder.base.workers import Workers, open_workers

PATH = click.Path(path_type=Path)
DCASE_LAYOUTS = [f"dcase{year}" for year in range(2020, 2027)]

corpus_option = click.option(
    "--corpus",
    multiple=True,
    metavar="[NAME=]DIR",
    help="The folder or archive of recordings. Repeat it as NAME=DIR to add a further folder under that name.",
)
workers_option = click.option(
    "--workers",
    type=click.IntRange(min=1),
    help="The number of processes on this computer.  [default: one for each core]",
)
scheduler_option = click.option(
    "--scheduler",
    metavar="URL",
    help="The address of a Dask scheduler. Its workers are used in place of local processes.",
)
full_option = click.option("--full", is_flag=True, help="Print every finding and every table before the summary.")


def examples(*commands: str) -> str:
    """A command's epilog. The backspace keeps Click from wrapping it."""
    return "\n  ".join(["\b\nExamples:", *commands])


@contextmanager
def building(options: dict[str, Any], corpus: Sequence[str], out: Path | None, dry_run: bool) -> Iterator[Workers]:
    """The workers of a command that builds, whose options this takes out of `options`.

    Such a command needs a corpus and, unless it is a dry run, a folder to write to.
    """
    if not corpus:
        raise click.UsageError("Missing option '--corpus'.")
    if out is None and not dry_run:
        raise click.UsageError("Missing option '--out'.")
    workers, scheduler = options.pop("workers"), options.pop("scheduler")
    with open_workers(workers, None if dry_run else scheduler) as pool:
        yield pool
