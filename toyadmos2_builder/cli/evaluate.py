"""`toyadmos2 evaluate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import toyadmos2_builder as tb
from toyadmos2_builder.cli.common import PATH, echo_table

if TYPE_CHECKING:
    from toyadmos2_builder.evaluation.results import Evaluation, Mean, Results
    from toyadmos2_builder.metrics.estimate import Estimate, Gap
    from toyadmos2_builder.task.cells import Cell

_TITLES = {"auc": "AUC", "pauc": "pAUC", "f1": "F1"}


@click.command()
@click.argument("scores", type=PATH)
@click.argument("other", type=PATH, required=False)
@click.option("--benchmark", type=PATH, metavar="DIR", help="Take labels and takes from this benchmark.")
@click.option("--ground-truth", type=PATH, metavar="DIR", help="Take labels from an evaluator's or a blind export's.")
@click.option(
    "--column", multiple=True, metavar="NAME", help="A table's column of scores; once, or for each.  [default: score]"
)
@click.option(
    "--rule",
    type=click.Choice(["dcase2020", "dcase2021", "dcase2022", "table4"], case_sensitive=False),
    help="dcase2022 also serves later years, and table4 gives the figures of `score`.  "
    "[default: the year that the files are named for, or else dcase2021]",
)
@click.option("--snr", multiple=True, help="Only this SNR of the benchmark; repeatable.  [default: each with scores]")
@click.option("--machine", multiple=True, help="Only this machine; repeatable.")
@click.option("--section", multiple=True, help="Only this section, as `export` takes it; repeatable.")
@click.option("--json", "as_json", is_flag=True, help="Print every figure and interval as JSON.")
def command(scores: Path, other: Path | None, as_json: bool, **options: Any) -> None:
    """Give DCASE's metrics for anyone's scores, with error bars.

    SCORES is a folder of DCASE score files, or a table of path,score[,decision]. With OTHER, a second system's scores,
    the paired difference is given too. Labels come from the clips' names, --benchmark or --ground-truth.
    """
    if options["benchmark"] and options["ground_truth"]:
        raise click.UsageError("Give --benchmark or --ground-truth, not both.")
    if options["snr"] and not options["benchmark"]:
        raise click.UsageError("--snr chooses among a benchmark's SNRs, so it needs --benchmark.")
    evaluation = tb.evaluate(scores, other, **options)
    if as_json:
        click.echo(json.dumps(evaluation.to_json(), indent=1))
    else:
        _echo(evaluation)


def _echo(evaluation: "Evaluation") -> None:
    from toyadmos2_builder.evaluation.rules import RULES

    click.echo(f"Rule {evaluation.rule}: {RULES[evaluation.rule]}. Labels from the {evaluation.labels}.")
    if evaluation.resampled == "takes":
        click.echo(
            "[95% intervals] come from resampling series or takes, noise takes and seeds. With too few there is none."
        )
    else:
        click.echo(
            "[95% intervals] treat each clip as its own take, since no takes are known. They are too narrow if clips "
            "share a take or repeat."
        )
    for results in filter(None, (evaluation.results, evaluation.other, evaluation.difference)):
        click.secho(f"\n{results.name}", bold=True)
        _echo_results(results, "+" if results is evaluation.difference else "")


def _echo_results(results: "Results", sign: str) -> None:
    from toyadmos2_builder.evaluation.results import figure_names

    def snr(key: "Cell | Mean") -> str:
        return str(key.snr) if results.snr_known else ""

    rows = [
        ((snr(cell), cell.machine, cell.section, cell.domain or cell.role, _damage(cell)), figures)
        for cell, figures in results.cells.items()
    ]
    shown = [column for column in range(5) if any(place[column] for place, _ in rows)]
    rows += [
        ((snr(mean), "(all)" if mean.machine is None else mean.machine, f"{mean.kind} mean", "", ""), figures)
        for mean, figures in results.means.items()
    ]
    snrs = list(dict.fromkeys(place[0] for place, _ in rows))
    machines = [*dict.fromkeys(cell.machine for cell in results.cells), "(all)"]
    rows.sort(key=lambda row: (snrs.index(row[0][0]), machines.index(row[0][1])))
    names = figure_names(list(results.cells.values()))
    echo_table(
        [*(("SNR", "machine", "section", "domain", "damage")[column] for column in shown), *map(_title, names)],
        (
            [*(place[column] for column in shown), *(_figure(figures.get(name), sign) for name in names)]
            for place, figures in rows
        ),
        text_columns=len(shown),
    )
    if len(results.official_by_snr) > 1:
        for at, estimate in results.official_by_snr.items():
            click.echo(f"Official score at SNR {at}: {_figure(estimate, sign, 6)}")
    if results.official is not None:
        scope = " over all SNRs" if len(results.official_by_snr) > 1 else ""
        click.echo(f"Official score{scope}: {_figure(results.official, sign, 6)}")
    if results.seeds > 1:
        spread = (
            "" if results.seed_sd is None else f" The official score's standard deviation is {results.seed_sd:.6f}."
        )
        click.echo(f"Figures are means over {results.seeds} training seeds.{spread}")


def _damage(cell: "Cell") -> str:
    return "avg" if cell.domain and cell.damage is None else cell.damage or ""


def _title(name: str) -> str:
    return " ".join(_TITLES.get(word, word) for word in name.split("_"))


def _figure(figure: "Estimate | Gap | float | None", sign: str, digits: int = 4) -> str:
    if figure is None:
        return "-"
    if isinstance(figure, float | int):
        return f"{figure:{sign}.{digits}f}"
    ends = ", ".join(f"{end:{sign}.3f}" for end in figure.interval or ())
    return f"{figure.value:{sign}.{digits}f}" + (ends and f" [{ends}]")
