"""`toyadmos2 sweep`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.errors import counted
from toyadmos2_builder.base.files import human_bytes
from toyadmos2_builder.base.text import printable
from toyadmos2_builder.cli.common import (
    PATH,
    building,
    corpus_option,
    examples,
    full_option,
    scheduler_option,
    workers_option,
)
from toyadmos2_builder.cli.findings import COLOURS, foremost
from toyadmos2_builder.cli.score import options_option
from toyadmos2_builder.cli.screen import Passage, echo_left_out, echo_screen, spare_lines, table_passages
from toyadmos2_builder.cli.summary import CAUTION
from toyadmos2_builder.cli.table import echo_table
from toyadmos2_builder.cli.text import echo, shown_path, width
from toyadmos2_builder.task.words import SIMULATED_NOTE

if TYPE_CHECKING:
    from toyadmos2_builder.studies.forecast import Forecast
    from toyadmos2_builder.studies.result import SweepResult

_COUNT = click.IntRange(min=1)


@click.command(
    "sweep",
    short_help="Build and score a family of benchmarks, over several draws.",
    epilog=examples(
        "toyadmos2 sweep spec.yaml --corpus corpus --vary 'mix.level=[source, clip]' --dry-run",
        "toyadmos2 sweep spec.yaml --corpus corpus --vary 'machines.*.target*.train=[0, 4]' --out shots",
    ),
)
@click.argument("spec")
@corpus_option
@click.option(
    "--out",
    type=PATH,
    metavar="DIR",
    help="The sweep's folder. It must be new, empty, or an earlier sweep. Only a dry run does not need it.",
)
@click.option(
    "--vary",
    multiple=True,
    metavar="'KEY=[A, B]'",
    help="A key of the spec, and the list of its values. You can repeat it. A * in the name of a machine or a "
    "domain stands for every name that matches.",
)
@click.option(
    "--draws",
    type=_COUNT,
    default=5,
    show_default=True,
    help="Draw the clips this many times, with another seed each time.",
)
@click.option(
    "--redraw",
    type=click.Choice(["all", "train"]),
    default="all",
    show_default=True,
    help="Which clips each draw chooses anew. With train, the test clips and the level stay the same.",
)
@click.option(
    "--detector",
    "detectors",
    multiple=True,
    metavar="NAME",
    help="The detector to train, named as for `score`. You can repeat it.  [default: the spec's baseline]",
)
@options_option
@click.option(
    "--seeds", type=_COUNT, default=1, show_default=True, help="Train each detector this many times on each member."
)
@click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change one value of the spec for every member. You can repeat it.",
)
@click.option(
    "--dry-run",
    is_flag=True,
    help="Plan every member, and print their number, the disk space and the expected time. Write nothing.",
)
@full_option
@workers_option
@scheduler_option
def command(spec: str, corpus: tuple[str, ...], out: Path | None, dry_run: bool, full: bool, **options: Any) -> None:
    """Build, validate and score a spec at every combination of the varied values, in each draw of the clips.

    SPEC is a shipped name, or a YAML or JSON file. --corpus is required. Each benchmark of the sweep is called a
    member, and is an ordinary benchmark folder. The command also writes sweep.csv, summary.csv, LaTeX tables, figures
    and sweep.html. Run the same command again to finish a sweep that was stopped.
    """
    with building(options, corpus, out, dry_run) as pool:
        if not dry_run:
            pool.preload("toyadmos2_builder.studies.bundles")
        result = tb.sweep(spec, corpus, out, dry_run=dry_run, workers=pool, **options)
    if dry_run:
        _echo_forecast(result)
        return
    if full:
        _echo_tables(result)
    _echo_summary(result, full=full)


def _echo_forecast(forecast: "Forecast") -> None:
    from toyadmos2_builder.scoring.training import duration

    echo(f"Members: {forecast.members:,}. The corpus has enough recordings for all of them.")
    echo(f"WAVs: {forecast.wavs:,}, of which at most {forecast.distinct_wavs:,} are distinct.")
    echo(f"Disk: {human_bytes(forecast.size_bytes)}, where the filesystem has hard links.")
    echo(f"Time: about {duration(forecast.seconds)} with {counted(forecast.workers, 'worker')}.")
    echo("\nNothing was written. A dry run does not check the recordings for silence or copies.")


def _echo_tables(result: "SweepResult") -> None:
    from toyadmos2_builder.studies import panes

    shown = result.arrangement

    def table(title: str, say: Callable[[Any], str], *, overall: bool = True, controls: bool = False) -> None:
        echo(printable(f"{title}. Columns: {shown.axis}"))
        rows = (
            ("" if number else pane.title, panes.detector_title(name), *map(say, line))
            for pane in shown.panes
            if pane.is_overall or not overall
            for number, (name, line) in enumerate((pane.lines if controls else pane.detectors).items())
        )
        echo_table(["domain", "detector", *shown.steps], rows, text_columns=2)
        echo()

    table("AUC (95% interval)", panes.in_words, overall=False, controls=True)
    if result.varied and len(shown.steps) > 1:
        table(f"The AUC's change from {shown.steps[0]}", partial(panes.in_words, figure="change"), overall=False)
    if any(len(pane.detectors) > 1 for pane in shown.panes):
        table("Draws in which it ranks first", panes.firsts_in_words)
    if result.seeds > 1:
        table("The AUC's sd due to the draw / the training seed (the draw's share)", panes.spread_in_words)
    elif result.draws > 1:
        table("The AUC's sd over draws (--seeds 2 tells the training seed's part apart)", panes.spread_in_words)


def _echo_summary(result: "SweepResult", *, full: bool) -> None:
    from toyadmos2_builder.studies.outputs import PAGE

    wavs = f"{counted(result.wavs, 'WAV')} ({result.rendered:,} rendered, {result.wavs - result.rendered:,} reused)"
    head = [Passage(f"Swept {counted(len(result.finished), 'member')}: {wavs}", style={"bold": True})]
    head.append(Passage(result.verdicts, least=2, style={"fg": COLOURS.get(result.verdict), "bold": True}))
    head += [Passage(printable(text), 0 if number else 1, 2, CAUTION) for number, text in enumerate(result.cautions)]
    foot = [Passage(text, None if text == SIMULATED_NOTE else 0, 3) for text in result.notes]
    gravest = (each.validation for each in result.finished if each.validation.verdict == result.verdict)
    if finding := next(filter(None, map(foremost, gravest)), None):
        step = f"Start with [{finding.code}]. {finding.remedy}"
    else:
        step = "Open the page. The tables and figures for a paper are in its folder."
    foot += [Passage(), Passage(f"Next: {step}", least=2, rank=1)]
    if not full:
        rest = f", with {counted(len(result.cautions), 'caution')}" * bool(result.cautions)
        foot.append(Passage(f"Full tables{rest}: run this again with --full. No member is built or trained twice."))
    foot.append(Passage(f"Page: {shown_path(result.folder / PAGE)}"))
    passages = [*head, *_overall_passages(result, spare_lines([*head, *foot]) - 1), *foot]
    if full:
        echo_left_out(passages)
    echo_screen(passages)


def _overall_passages(result: "SweepResult", room: int) -> list[Passage]:
    """The mean over all domains at each step, in `room` lines. A long axis is shown by steps from end to end."""
    from toyadmos2_builder.detectors.registry import CONTROLS
    from toyadmos2_builder.studies import panes

    shown = result.arrangement
    if not (overall := [pane for pane in shown.panes if pane.is_overall]):
        return []
    rows = [(pane, step) for pane in overall for step in range(len(shown.steps))]
    found = dict.fromkeys(name for pane in overall for name in pane.lines)
    controls, detectors = ([name for name in found if (name in CONTROLS) == it] for it in (True, False))

    def passages(count: int, names: list[str]) -> list[Passage]:
        picked = [rows[round(n * (len(rows) - 1) / max(count - 1, 1))] for n in range(count)]
        cells = [
            [
                "; ".join([*pane.setting, shown.steps[step]]),
                *(panes.in_words(pane.lines[name][step]) if name in pane.lines else "-" for name in names),
            ]
            for pane, step in picked
        ]
        cut = [f"{count} of {len(rows)} rows"] * (count < len(rows))
        cut += [f"{len(names)} of {len(found)} detectors"] * (len(names) < len(found))
        title = printable(f"AUC (95% interval) on {overall[0].place}") + f" ({', '.join(cut)})" * bool(cut)
        return [Passage(), Passage(title), *table_passages([shown.axis, *map(panes.detector_title, names)], cells)]

    # Each column takes about 21 of the width, and the steps take one more.
    names = [*detectors[: max(1, width() // 21 - 1 - len(controls))], *controls]
    tables = (passages(count, names) for count in range(min(len(rows), room), 0, -1))
    return next((it for it in tables if sum(part.height for part in it) <= room), [])
