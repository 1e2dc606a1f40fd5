"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path

import click

PATH = click.Path(path_type=Path)

corpus_option = click.option(
    "--corpus", multiple=True, metavar="[NAME=]DIR", help="The recordings. NAME=DIR adds a further root; repeatable."
)
workers_option = click.option("--workers", type=click.IntRange(min=1), help="Local processes.  [default: every core]")
scheduler_option = click.option("--scheduler", metavar="URL", help="A Dask scheduler, in place of local processes.")
full_option = click.option("--full", is_flag=True, help="Print every finding and every table before the summary.")


def require_folders(corpus: Sequence[str], out: Path | None, dry_run: bool) -> None:
    """A command that builds needs a corpus and, unless it is a dry run, a folder to write to."""
    if not corpus:
        raise click.UsageError("Missing option '--corpus'.")
    if out is None and not dry_run:
        raise click.UsageError("Missing option '--out'.")
