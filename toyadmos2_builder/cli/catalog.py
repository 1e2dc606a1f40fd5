"""`toyadmos2 catalog`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.tables import write_csv
from toyadmos2_builder.base.text import printable, span
from toyadmos2_builder.cli.common import PATH, corpus_option, examples
from toyadmos2_builder.cli.table import echo_table
from toyadmos2_builder.cli.text import echo
from toyadmos2_builder.task.words import LABELS

if TYPE_CHECKING:
    from toyadmos2_builder.corpus.model import Catalog
    from toyadmos2_builder.corpus.summary import AudioSummary, MachineSummary

_SHOWN = 12


@click.command(
    "catalog",
    short_help="Show what a corpus has to select from.",
    epilog=examples("toyadmos2 catalog corpus", "toyadmos2 catalog recordings --spec spec.yaml --clip-seconds 4 --all"),
)
@click.argument("roots", nargs=-1, metavar="CORPUS [NAME=DIR]...")
@corpus_option
@click.option("--spec", metavar="SPEC", help="A spec whose corpus.patterns describe the folders and file names.")
@click.option(
    "--clip-seconds",
    type=click.FloatRange(0.01, 86400),
    multiple=True,
    metavar="SECONDS",
    help="Count how many clips of this length the recordings give. You can repeat it.  [default: 10, 5, 2 and 1]",
)
@click.option(
    "--all", "everything", is_flag=True, help="List every value and every unmatched file, however many there are."
)
@click.option(
    "--csv",
    type=PATH,
    metavar="FILE",
    help="Also write a row for each recording to this new file, which can serve as the corpus's index.",
)
def command(
    roots: tuple[str, ...],
    corpus: tuple[str, ...],
    spec: str | None,
    clip_seconds: tuple[float, ...],
    everything: bool,
    csv: Path | None,
) -> None:
    """Show what a corpus has to select from.

    CORPUS is the folder or archive of recordings, and each NAME=DIR adds a further folder. For each machine, the
    command shows how much audio there is and which values a spec can select by. It also lists the files that matched
    nothing.
    """
    from toyadmos2_builder.corpus.summary import summarise_catalog

    if not roots and not corpus:
        raise click.UsageError("Missing argument 'CORPUS': the folder of recordings.")
    if csv is not None and csv.exists():
        raise click.ClickException(f"{csv} exists, and would be lost. Give --csv the name of a new file.")
    found = tb.catalog([*roots, *corpus], spec=spec)
    limit = None if everything else _SHOWN
    echo(f"{found.rows['path'].nunique():,} recordings, from {found.origin}.")
    if found.simulated:
        echo("The audio is simulated.")
    audio, note = _audio(found, clip_seconds)
    for summary in summarise_catalog(found):
        echo()
        own = [audio.get((summary.machine, label)) for label in LABELS]
        lines = _lines(summary, own, limit)
        echo_table([summary.machine or "Noise for every machine", "", *LABELS], lines, text_columns=2)
    echo(f"\nThe rows below 'takes' count takes, and not files. {note}")
    if found.unmatched:
        echo(f"\nAudio files that matched nothing ({len(found.unmatched):,}):")
        for path in found.unmatched[:limit]:
            echo(f"  {printable(path)}")
        if more := len(found.unmatched) - len(found.unmatched[:limit]):
            echo(f"  and {more:,} more; --all lists them")
    if csv is not None:
        write_csv(csv, list(found.rows.columns), found.rows.itertuples(index=False))


def _audio(found: "Catalog", clip_seconds: Sequence[float]) -> tuple[dict[tuple[str, str], "AudioSummary"], str]:
    """The summaries, and a note on them. A damaged file does not hide what the names tell."""
    from toyadmos2_builder.base.errors import AudioError
    from toyadmos2_builder.corpus.lengths import with_lengths
    from toyadmos2_builder.corpus.summary import summarise_audio

    try:
        rows = with_lengths(found, tb.Workers())
    except AudioError as error:
        return {}, f"Lengths are not shown. {error}"
    note = "The time and the clips count one channel of each take."
    if not rows["_read"].all():
        note += f" Only {len(found.headers):,} files were opened. The lengths and formats of the rest are assumed."
    return summarise_audio(rows, clip_seconds), note


def _audio_lines(audio: Sequence["AudioSummary | None"]) -> Iterator[list[str]]:
    def counts(column: str, unit: str, field: str) -> Iterator[list[str]]:
        found: list[dict[float, int]] = [getattr(each, field) if each else {} for each in audio]
        for number, key in enumerate(dict.fromkeys(key for own in found for key in own)):
            yield ["" if number else column, f"{key:g}{unit}", *(f"{it[key]:,}" if key in it else "-" for it in found)]

    def lengths(each: "AudioSummary") -> str:
        return span(each.shortest_seconds, each.longest_seconds, ".4g") + " s"

    yield from counts("  at", " Hz", "rates")
    yield from counts("  with", " ch", "channels")
    yield ["length", "", *(lengths(each) if each else "-" for each in audio)]
    yield ["time", "", *(_clock(each.total_seconds) if each else "-" for each in audio)]
    yield from counts("clips of", " s", "clips")


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def _lines(summary: "MachineSummary", audio: Sequence["AudioSummary | None"], limit: int | None) -> Iterator[list[str]]:
    def line(column: str, value: str, counts: tuple[int, ...]) -> list[str]:
        return [column, value, *(f"{count:,}" if count else "-" for count in counts)]

    yield line("files", "", summary.files)
    yield from _audio_lines(audio) if any(audio) else ()
    yield line("takes", "", summary.takes)
    for column, values in summary.values.items():
        shown = list(values.items())[: 3 if limit is not None and len(values) > limit else None]
        for number, (value, counts) in enumerate(shown):
            yield line("" if number else column, value, counts)
        if len(shown) < len(values):
            yield ["", f"and {len(values) - len(shown):,} more (--all)", "", "", ""]
