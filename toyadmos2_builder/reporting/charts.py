"""The geometry of the report's charts, as SVG paths. A series has its own dash, marker and colour."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from toyadmos2_builder.metrics.estimate import Estimate
from toyadmos2_builder.metrics.roc import auc, roc_curve
from toyadmos2_builder.reporting.pages import short

WIDTH, HEIGHT = 320, 216
LEFT, RIGHT, TOP, BOTTOM = 54, 302, 8, 178
#: Circle, square, triangle, diamond, inverted triangle and bar, each from its centre. report.css has as many dashes.
MARKERS = (
    "m-3.4 0a3.4 3.4 0 1 0 6.8 0a3.4 3.4 0 1 0-6.8 0z",
    "m-3-3h6v6h-6z",
    "m0-4.4l4 7h-8z",
    "m0-4.4l4.2 4.4l-4.2 4.4l-4.2-4.4z",
    "m0 4.4l4-7h-8z",
    "m-1.6-4.4h3.2v8.8h-3.2z",
)
_BINS = 24
_ROC_CORNERS = 60


class Curve(NamedTuple):
    """One line or area. `style` is an index of `MARKERS`, or None for the grey of normal clips."""

    name: str
    style: int | None
    line: str = ""
    markers: str = ""
    whiskers: str = ""
    area: str = ""
    #: What the legend says after the name.
    note: str = ""


@dataclass(frozen=True)
class Chart:
    """Ticks are pairs of a position and a text. `guide` is the path that a detector would follow by chance."""

    x_label: str
    y_label: str
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    series: Sequence[Curve]
    guide: str = ""


def auc_chart(x_label: str, steps: Sequence[str], lines: Mapping[str, Sequence[Estimate | None]]) -> Chart:
    """AUC over evenly spaced steps. Lines are set a little apart, so that their intervals do not hide each other."""
    places = (np.arange(len(steps)) + 0.5) / len(steps)
    apart = min(0.016, 0.5 / len(steps) / len(lines))
    series = []
    for style, (name, estimates) in enumerate(lines.items()):
        shift = (style - (len(lines) - 1) / 2) * apart
        points = [(_x(at + shift), found) for at, found in zip(places, estimates, strict=True) if found]
        corners = [f"{x} {_y(found.value)}" for x, found in points]
        whiskers = "".join(f"M{x} {_y(ends[0])}V{_y(ends[1])}" for x, found in points if (ends := found.interval))
        if corners:
            markers = "".join(f"M{corner}{MARKERS[style]}" for corner in corners)
            series.append(Curve(name, style, "M" + "L".join(corners), markers, whiskers))
    every = -(-len(steps) // 6)
    room = max(6, 40 * every // len(steps))
    x_ticks = [(_x(at), short(step, room)) for at, step in zip(places[::every], steps[::every], strict=True)]
    y_ticks = [(_y(at), f"{at:g}") for at in (0, 0.25, 0.5, 0.75, 1)]
    return Chart(x_label, "AUC", x_ticks, y_ticks, series, f"M{LEFT} {_y(0.5)}H{RIGHT}")


def histogram_chart(normal: np.ndarray, anomalies: Mapping[str, np.ndarray]) -> Chart:
    """A histogram for each group, one above the other. Far outliers count in the end bins."""
    scores = np.concatenate([normal, *anomalies.values()])
    low, high = np.quantile(scores, [0.01, 0.99], method="nearest")
    if not high > low:
        low, high = low - max(abs(low), 1) / 2, high + max(abs(high), 1) / 2
    bins = int(np.clip(2 * np.sqrt(len(scores)), 8, _BINS))
    groups = [("normal", None, normal), *((name, style, anomalies[name]) for style, name in enumerate(anomalies))]
    series, y_ticks = [], []
    for row, (name, style, values) in enumerate(groups):
        counts = np.bincount(((values - low) / (high - low) * bins).clip(0, bins - 1).astype(int), minlength=bins)
        floor = 1 - (row + 1) / len(groups)
        heights = floor + 0.85 / len(groups) * counts / counts.max()
        steps = "".join(f"V{_y(height)}H{_x((index + 1) / bins)}" for index, height in enumerate(heights))
        series.append(Curve(name, style, area=f"M{LEFT} {_y(floor)}{steps}V{_y(floor)}z"))
        y_ticks.append((_y(floor), short(name, 7)))
    digits = int(np.clip(np.ceil(np.log10(max(abs(low), abs(high)) / (high - low))) + 2, 3, 8))
    x_ticks = [(_x(at), _rounded(low + at * (high - low), digits)) for at in (0.1, 0.5, 0.9)]
    return Chart("Anomaly score", "", x_ticks, y_ticks, series)


def roc_chart(normal: np.ndarray, anomalies: Mapping[str, np.ndarray]) -> Chart:
    """A ROC curve for each group of anomalies against the same normal clips, with the area under that very curve."""
    series = []
    for style, (name, scores) in enumerate(anomalies.items()):
        false_alarms, found = roc_curve(normal, scores)[:2]
        walked = false_alarms + found
        kept = np.unique(np.searchsorted(walked, np.linspace(0, 2, _ROC_CORNERS)))
        kept = np.unique(np.concatenate([kept, kept - 1]).clip(0, len(walked) - 1))
        line = "M" + "L".join(f"{_x(false_alarms[index]):.0f} {_y(found[index]):.0f}" for index in kept)
        at = 0.7 + 0.12 * style
        marker = f"M{_x(np.interp(at, walked, false_alarms))} {_y(np.interp(at, walked, found))}{MARKERS[style]}"
        series.append(Curve(name, style, line, marker, note=f"AUC {auc(normal, scores):.2f}"))
    x_ticks, y_ticks = ([(place(at), f"{at:.0%}") for at in (0, 0.5, 1)] for place in (_x, _y))
    guide = f"M{LEFT} {BOTTOM}L{RIGHT} {TOP}"
    return Chart("False alarms", "Anomalies found", x_ticks, y_ticks, series, guide)


def _rounded(value: float, digits: int) -> str:
    """To that many significant digits, with no exponent for everyday sizes."""
    return f"{float(f'{value:.{digits}g}'):.8g}"


def _x(share: float) -> float:
    return round(float(LEFT + share * (RIGHT - LEFT)), 1)


def _y(share: float) -> float:
    return round(float(BOTTOM + share * (TOP - BOTTOM)), 1)
