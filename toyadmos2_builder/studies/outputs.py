"""The files that a sweep writes beside its members."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

from toyadmos2_builder.base import latex
from toyadmos2_builder.base.files import write_text
from toyadmos2_builder.benchmark.results import write_figures
from toyadmos2_builder.metrics.estimate import Estimate
from toyadmos2_builder.reporting import charts
from toyadmos2_builder.reporting.pages import asset, render
from toyadmos2_builder.studies import panes
from toyadmos2_builder.studies.figure import draw_sweep
from toyadmos2_builder.studies.result import SweepResult
from toyadmos2_builder.studies.summary import AREAS, Pooled

METRICS, SUMMARY, PAGE = "sweep.csv", "summary.csv", "sweep.html"


def write_outputs(result: SweepResult) -> None:
    """The same members and scores give the same bytes."""
    write_figures(result.folder / METRICS, result.metrics)
    write_figures(result.folder / SUMMARY, result.summary)
    for area in AREAS:
        write_text(result.folder / f"{area}.tex", latex_table(result, area))
        draw_sweep([result.folder / f"{area}.{kind}" for kind in ("pdf", "svg")], result.arrangement, area)
    page = render(
        "sweep.html",
        style=asset("base.css", "report.css", "sweep.css"),
        result=result,
        spec=result.finished[0].member.spec,
        shown=result.arrangement,
        charts_of=lambda pane: list(_charts(result.arrangement, pane)),
        words=panes,
        frame=charts,
    )
    write_text(result.folder / PAGE, page)


def latex_table(result: SweepResult, area: str) -> str:
    """A group of rows for each pane, and a column for each step of the axis."""
    shown = result.arrangement

    def cell(pooled: Pooled | None) -> str:
        spread = pooled and getattr(pooled, area)
        return latex.with_interval(spread.value, spread.interval) if spread else latex.number(None)

    def heading(pane: panes.Pane) -> list[str]:
        return [latex.Raw(rf"\multicolumn{{{1 + len(shown.steps)}}}{{l}}{{\emph{{{latex.escape(pane.title)}}}}}")]

    groups = [
        [heading(pane), *([panes.detector_title(name), *map(cell, line)] for name, line in pane.lines.items())]
        for pane in shown.panes
    ]
    header = [["", latex.Heading(shown.axis, len(shown.steps))], ["Detector", *shown.steps]]
    title = {"auc": "AUC", "pauc": "pAUC, up to 10% false positives"}[area]
    notes = [f"{title}, on {result.finished[0].member.spec.name}.", *result.notes, result.verdicts, *result.cautions]
    return latex.tabular(cast(Any, header), groups, notes=notes)


def _charts(shown: panes.Arrangement, pane: panes.Pane) -> Iterator[charts.Chart]:
    lines = [(panes.detector_title(name), [it and it.auc for it in line]) for name, line in pane.lines.items()]
    for start in range(0, len(lines), len(charts.MARKERS)):
        # A chart reads only `value` and `interval`.
        some = cast(dict[str, Sequence[Estimate | None]], dict(lines[start : start + len(charts.MARKERS)]))
        yield charts.auc_chart(shown.axis, shown.steps, some)
