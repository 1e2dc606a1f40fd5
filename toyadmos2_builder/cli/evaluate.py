"""`toyadmos2 evaluate`."""

import json
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.base.text import printable
from toyadmos2_builder.cli.common import PATH, examples
from toyadmos2_builder.cli.table import echo_table, fits
from toyadmos2_builder.cli.text import echo

if TYPE_CHECKING:
    from toyadmos2_builder.evaluation.model import Evaluation
    from toyadmos2_builder.evaluation.results import Figure, Mean, Results
    from toyadmos2_builder.evaluation.tables import FigureTable


def _rule(context: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    from toyadmos2_builder.evaluation.rules import rule_named

    try:
        return None if name is None else rule_named(name)
    except tb.BuilderError as error:
        raise click.BadParameter(str(error)) from None


@click.command(
    "evaluate",
    short_help="Give DCASE's metrics for anyone's scores.",
    epilog=examples(
        "toyadmos2 evaluate bench/results/knn",
        "toyadmos2 evaluate scores.csv --benchmark bench --rule table4 --latex",
        "toyadmos2 evaluate teams/*/* --ground-truth challenge-ground-truth",
    ),
)
@click.argument("scores", type=PATH, nargs=-1, required=True)
@click.option(
    "--benchmark",
    type=PATH,
    multiple=True,
    metavar="DIR",
    help="Take the labels and the takes from this benchmark. Give it once, or once for each of SCORES.",
)
@click.option(
    "--ground-truth",
    type=PATH,
    metavar="DIR",
    help="Take the labels from the folder of DCASE's evaluator, or from the ground truth of a blind export.",
)
@click.option(
    "--column",
    multiple=True,
    metavar="NAME",
    help="The table's column that holds the scores. Give it once, or once for each of SCORES.  [default: score]",
)
@click.option(
    "--rule",
    callback=_rule,
    metavar="NAME",
    help="The rule that turns scores into figures: dcase2020 to dcase2026, or table4 for the figures of "
    "`score`.  [default: the year of the labels, or dcase2022 for a benchmark that a spec built]",
)
@click.option(
    "--snr",
    multiple=True,
    help="Evaluate only this SNR of the benchmark. You can repeat it.  [default: each SNR that has scores]",
)
@click.option("--machine", multiple=True, help="Evaluate only this machine. You can repeat it.  [default: all]")
@click.option(
    "--section",
    multiple=True,
    help="Evaluate only this section, named by its number or its target domain. You can repeat it.  [default: all]",
)
@click.option("--json", "in_json", is_flag=True, help="Print every figure and interval as JSON.")
@click.option("--latex", is_flag=True, help="Print a LaTeX table of the ranking, or of one system's figures.")
def command(scores: tuple[Path, ...], in_json: bool, latex: bool, **options: Any) -> None:
    """Give DCASE's metrics for anyone's scores, with confidence intervals.

    Each of SCORES is one system: a folder of DCASE score files, or a table with the columns path and score, and
    optionally decision. For two systems, the command also prints their paired difference. Three or more systems are
    ranked. Labels come from the clips' names, from --benchmark or from --ground-truth.
    """
    if options["benchmark"] and options["ground_truth"]:
        raise click.UsageError("Give --benchmark or --ground-truth, not both.")
    if in_json and latex:
        raise click.UsageError("Give --json or --latex, not both.")
    evaluation = tb.evaluate(scores, **options)
    if in_json:
        click.echo(json.dumps(evaluation.to_json(), indent=1))
    elif latex:
        click.echo(evaluation.to_latex().encode(), nl=False)
    else:
        _echo(evaluation)


def _echo(evaluation: "Evaluation") -> None:
    from toyadmos2_builder.evaluation.tables import ranking_table

    echo("\n".join(evaluation.notes))
    if len(evaluation.ranking) > 2:
        echo()
        _echo_figures(ranking_table(evaluation.ranking, evaluation.ranked_by), "")
        echo("\nEach gap compares two systems on the same clips. If its interval includes 0, it may be chance.")
        return
    for results in filter(None, (evaluation.results, evaluation.other, evaluation.difference)):
        echo(f"\n{printable(results.name)}", bold=True)
        _echo_results(results, "+" if results is evaluation.difference else "")


def _echo_results(results: "Results", sign: str) -> None:
    from toyadmos2_builder.evaluation.results import DECISION_FIGURES
    from toyadmos2_builder.evaluation.tables import cell_table

    table = cell_table(results := _without_repeats(results))
    decided = {title for title in table.header if title.split()[0].lower() in DECISION_FIGURES}
    if decided and not fits(table.header, _rows(table, sign)):
        _echo_figures(_only(table, set(table.header) - decided), sign)
        echo("\nThe system's decisions")
        table = _only(table, decided)
    _echo_figures(table, sign)
    if len(results.official_by_snr) > 1:
        for at, estimate in results.official_by_snr.items():
            echo(f"Official score at SNR {at}: {_figure(estimate, sign, 6)}")
    if results.official is not None:
        scope = " over all SNRs" if len(results.official_by_snr) > 1 else ""
        echo(f"Official score{scope}: {_figure(results.official, sign, 6)}")
    if results.seeds > 1:
        spread = (
            "" if results.seed_sd is None else f" The official score's standard deviation is {results.seed_sd:.6f}."
        )
        echo(f"Figures are means over {results.seeds} training seeds.{spread}")


def _without_repeats(results: "Results") -> "Results":
    """Without the means that have only one row to average, or the same rows as a machine's mean."""
    domains = [cell for cell in results.cells if cell.damage is None]
    repeating = {cell for cell in domains if len(cell.named_levels) == 1}

    def says_more(mean: "Mean") -> bool:
        own = [cell for cell in domains if cell.snr == mean.snr and mean.machine in (None, cell.machine)]
        return len(own) > 1 and (mean.machine is not None or len({cell.machine for cell in own}) > 1)

    return replace(
        results,
        cells={cell: figures for cell, figures in results.cells.items() if cell not in repeating},
        means={mean: figures for mean, figures in results.means.items() if says_more(mean)},
    )


def _only(table: "FigureTable", titles: set[str]) -> "FigureTable":
    """Some of the figures, and the rows that have any of them."""
    names, kept = table.header[: table.text_columns], [it in titles for it in table.header[table.text_columns :]]
    rows = [(text, list(compress(figures, kept))) for text, figures in table.rows]
    return table._replace(
        header=[*names, *compress(table.header[len(names) :], kept)],
        rows=[row for row in rows if any(figure is not None for figure in row[1])],
    )


def _echo_figures(table: "FigureTable", sign: str) -> None:
    echo_table(table.header, _rows(table, sign), text_columns=table.text_columns)


def _rows(table: "FigureTable", sign: str) -> list[list[str]]:
    return [[*text, *(_figure(it, sign) for it in figures)] for text, figures in table.rows]


def _figure(figure: "Figure | None", sign: str, digits: int = 4) -> str:
    if figure is None:
        return "-"
    if isinstance(figure, float | int):
        return f"{figure:{sign}.{digits}f}"
    ends = ", ".join(f"{end:{sign}.3f}" for end in figure.interval or ())
    return f"{figure.value:{sign}.{digits}f}" + (ends and f" [{ends}]")
