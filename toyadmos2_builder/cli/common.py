"""Options and output that several commands share."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import click

PATH = click.Path(path_type=Path)

corpus_option = click.option(
    "--corpus", multiple=True, metavar="[NAME=]DIR", help="The recordings. NAME=DIR adds a further root; repeatable."
)
workers_option = click.option("--workers", type=click.IntRange(min=1), help="Local processes.  [default: every core]")
scheduler_option = click.option("--scheduler", metavar="URL", help="A Dask scheduler, in place of local processes.")


def require_folders(corpus: Sequence[str], out: Path | None, dry_run: bool) -> None:
    """A command that builds needs a corpus and, unless it is a dry run, a folder to write to."""
    if not corpus:
        raise click.UsageError("Missing option '--corpus'.")
    if out is None and not dry_run:
        raise click.UsageError("Missing option '--out'.")


def echo_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, text_columns: int = 1) -> None:
    """Print aligned columns, never wrapped or cut. The first `text_columns` align left, and the rest right."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        cells = (
            cell.ljust(width) if index < text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        click.secho("  ".join(cells).rstrip(), bold=number == 0 or None)
