"""`toyadmos2 catalog`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.tables import write_csv
from toyadmos2_builder.cli.common import PATH, corpus_option, echo_table
from toyadmos2_builder.task.words import LABELS

if TYPE_CHECKING:
    from toyadmos2_builder.corpus.summary import MachineSummary

_SHOWN = 12


@click.command("catalog", short_help="Show what a corpus has to select from.")
@click.argument("roots", nargs=-1, metavar="CORPUS [NAME=DIR]...")
@corpus_option
@click.option("--spec", metavar="SPEC", help="A spec whose corpus.patterns describe the folders.")
@click.option("--all", "everything", is_flag=True, help="List every value and unmatched file, however many there are.")
@click.option(
    "--csv", type=PATH, metavar="FILE", help="Also write the rows to a new file, which can serve as an index."
)
def command(
    roots: tuple[str, ...], corpus: tuple[str, ...], spec: str | None, everything: bool, csv: Path | None
) -> None:
    """Show a corpus's machines, the columns and values that a spec can select, and the audio that matched nothing."""
    from toyadmos2_builder.corpus.summary import summarise_catalog

    if not roots and not corpus:
        raise click.UsageError("Missing argument 'CORPUS': the folder of recordings.")
    if csv is not None and csv.exists():
        raise click.ClickException(f"{csv} exists, and would be lost. Give --csv the name of a new file.")
    found = tb.catalog([*roots, *corpus], spec=spec)
    limit = None if everything else _SHOWN
    click.echo(f"{found.rows['path'].nunique():,} recordings, from {found.origin}.")
    if found.simulated:
        click.echo("The audio is simulated.")
    for summary in summarise_catalog(found):
        click.echo()
        echo_table([summary.machine or "Noise for every machine", "", *LABELS], _lines(summary, limit), text_columns=2)
    click.echo("\nCounts below 'files' are takes.")
    if found.unmatched:
        click.echo(f"\nAudio files that matched nothing ({len(found.unmatched):,}):")
        for path in found.unmatched[:limit]:
            click.echo(f"  {path}")
        if more := len(found.unmatched) - len(found.unmatched[:limit]):
            click.echo(f"  and {more:,} more; --all lists them")
    if csv is not None:
        write_csv(csv, list(found.rows.columns), found.rows.itertuples(index=False))


def _lines(summary: "MachineSummary", limit: int | None) -> Iterator[list[str]]:
    def line(column: str, value: str, counts: tuple[int, ...]) -> list[str]:
        return [column, value, *(f"{count:,}" if count else "-" for count in counts)]

    yield line("files", "", summary.files)
    yield line("takes", "", summary.takes)
    for column, values in summary.values.items():
        shown = list(values.items())[: 3 if limit is not None and len(values) > limit else None]
        for number, (value, counts) in enumerate(shown):
            yield line("" if number else column, value, counts)
        if len(shown) < len(values):
            yield ["", f"and {len(values) - len(shown):,} more (--all)", "", "", ""]
