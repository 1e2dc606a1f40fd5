"""The report's figures of one detector: heat maps, AUC against SNR and damage, histograms and ROC curves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from toyadmos2_builder.metrics.estimate import Estimate, mean
from toyadmos2_builder.reporting.charts import MARKERS, Chart, auc_chart, histogram_chart, roc_chart
from toyadmos2_builder.reporting.outline import Outline, Place, by_machine
from toyadmos2_builder.reporting.pages import short
from toyadmos2_builder.reporting.paper import paper_auc
from toyadmos2_builder.reporting.performance import Performance
from toyadmos2_builder.task.snr import Snr

#: Pairs of a histogram and a ROC chart, over all domains and SNRs.
MAX_PANELS = 128


class HeatCell(NamedTuple):
    estimate: Estimate
    paper: float | None

    @property
    def shade(self) -> int:
        """The tenth that the AUC, as printed, falls in."""
        return min(round(self.estimate.value * 100) // 10, 9)


class HeatRow(NamedTuple):
    """One damage level of a domain, or with `damage` None the mean over them. It has a cell for each SNR."""

    damage: str | None
    cells: Sequence[HeatCell | None]


class Captioned(NamedTuple):
    caption: str
    detail: str
    chart: Chart


class Panel(NamedTuple):
    place: Place
    histogram: Chart
    roc: Chart


@dataclass(frozen=True)
class Illustrations:
    """`heat` is keyed by machine and domain, and `panels` by SNR. `snrs` are those that were scored."""

    snrs: Sequence[Snr]
    heat: dict[str, dict[Place, list[HeatRow]]]
    trends: Sequence[Captioned]
    panels: dict[Snr, list[Panel]]


def figures(performance: Performance, shown: Outline, *, beside_paper: bool) -> Illustrations:
    """Lay out every figure, for the domains and SNRs that were scored."""
    places = [place for place in shown.places if any(performance.estimate(place, snr) for snr in shown.snrs)]
    snrs = [snr for snr in shown.snrs if any(performance.estimate(place, snr) for place in places)]
    heat: dict[str, dict[Place, list[HeatRow]]] = {}
    for place in places:
        heat.setdefault(place.machine, {})[place] = _heat_rows(performance, place, snrs, shown.levels, beside_paper)
    trends = [
        figure
        for own in by_machine(places).values()
        for figure in (
            *_trends(performance, own, snrs, shown.levels),
            *_across_domains(performance, own, snrs[0], shown.levels),
        )
    ]
    charted = snrs[: max(1, MAX_PANELS // max(1, len(places)))]
    panels = {snr: list(_panels(performance, places, snr, shown.levels)) for snr in charted}
    return Illustrations(snrs, heat, trends, panels)


def _heat_rows(
    performance: Performance, place: Place, snrs: Sequence[Snr], levels: Sequence[str], beside_paper: bool
) -> list[HeatRow]:
    def cell(snr: Snr, damage: str | None) -> HeatCell | None:
        paper = paper_auc(place.machine, place.domain, snr, damage) if beside_paper else None
        return HeatCell(estimate, paper) if (estimate := performance.estimate(place, snr, damage)) else None

    rows = [HeatRow(damage, [cell(snr, damage) for snr in snrs]) for damage in (*levels, None)]
    rows = [row for row in rows if any(row.cells)]
    aucs = [[cell and cell.estimate.value for cell in row.cells] for row in rows]
    # The mean of one level would only repeat it.
    return rows[:1] if len(rows) == 2 and aucs[0] == aucs[1] else rows


def _trends(
    performance: Performance, places: Sequence[Place], snrs: Sequence[Snr], levels: Sequence[str]
) -> Iterator[Captioned]:
    for caption, group in _line_groups(places):
        if len(snrs) > 1:
            lines = {place.domain: [performance.estimate(place, snr) for snr in snrs] for place in group}
            yield Captioned(caption, "AUC against SNR", auc_chart("SNR", [snr.title for snr in snrs], lines))
        lines = {place.domain: [performance.estimate(place, snrs[0], level) for level in levels] for place in group}
        if any(map(_is_line, lines.values())):
            yield Captioned(caption, f"AUC against damage, {snrs[0].title}", auc_chart("Damage", levels, lines))


def _across_domains(
    performance: Performance, places: Sequence[Place], snr: Snr, levels: Sequence[str]
) -> Iterator[Captioned]:
    """AUC against damage for a machine whose domains have one level each, as workbooks have: the mean for each role."""
    estimates = {place: [performance.estimate(place, snr, level) for level in levels] for place in places}
    if any(map(_is_line, estimates.values())):
        return
    lines: dict[str, list[Estimate | None]] = {}
    for role in sorted({place.role for place in places}):
        by_level = zip(*(estimates[place] for place in places if place.role == role), strict=True)
        lines[role] = [mean(found) if (found := list(filter(None, level))) else None for level in by_level]
    if any(map(_is_line, lines.values())):
        detail = f"AUC against damage, {snr.title}; means over domains"
        yield Captioned(short(places[0].machine), detail, auc_chart("Damage", levels, lines))


def _is_line(estimates: Sequence[Estimate | None]) -> bool:
    return sum(map(bool, estimates)) > 1


def _line_groups(places: Sequence[Place]) -> Iterator[tuple[str, list[Place]]]:
    """The domains that share a chart: those of one section, as many as there are styles of line."""
    sections: dict[tuple[str, str], list[Place]] = {}
    for place in places:
        sections.setdefault((place.machine, place.section), []).append(place)
    for (machine, section), group in sections.items():
        several = sum(other == machine for other, _ in sections) > 1
        caption = f"{short(machine)}, section {short(section, 16)}" if several else short(machine)
        for start in range(0, len(group), len(MARKERS)):
            yield caption, group[start : start + len(MARKERS)]


def _panels(performance: Performance, places: Sequence[Place], snr: Snr, levels: Sequence[str]) -> Iterator[Panel]:
    for place in places:
        clips, estimate = performance.scored(place, snr), performance.estimate(place, snr)
        normal, anomaly = (clips[clips["label"] == label] for label in ("normal", "anomaly"))
        if estimate is None or normal.empty or anomaly.empty:
            continue
        groups = {"anomaly": anomaly["score"].to_numpy()}
        if anomaly["damage"].isin(levels).all():
            by_level = {level: anomaly.loc[anomaly["damage"] == level, "score"].to_numpy() for level in levels}
            groups = {level: scores for level, scores in by_level.items() if len(scores)}
        scores = normal["score"].to_numpy()
        yield Panel(place, histogram_chart(scores, groups), roc_chart(scores, groups))
