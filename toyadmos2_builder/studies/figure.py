"""Draw a sweep for a paper, as PDF and SVG: a panel for each pane, and a line for each detector."""

import warnings
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from toyadmos2_builder.base.files import atomic_write
from toyadmos2_builder.detectors.registry import CONTROLS
from toyadmos2_builder.reporting.pages import short
from toyadmos2_builder.studies.panes import Arrangement, Pane, detector_title

_STYLE = {
    # Names are users' text: a `$` in one must not start a formula.
    "text.parse_math": False,
    # Text stays text, and publishers refuse the Type 3 fonts that are the default.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "svg.hashsalt": "toyadmos2",
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
#: Without dates, the same figures give the same bytes.
_UNDATED = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}
#: The report's colours. With the markers, lines stay apart in grey print too.
_COLOURS = ("#0068a8", "#cf5600", "#3b2f63", "#00875f", "#b8568f", "#8f7500")
_MARKERS = "os^DvPX"
_CONTROL_LOOKS = dict(zip(CONTROLS, cycle([":", "--"]), strict=False))
_GREY = "#8b95a1"
_COLUMNS, _PANEL_INCHES, _MOST_TICKS = 3, 2.3, 8


def draw_sweep(files: Sequence[Path], arrangement: Arrangement, area: str) -> None:
    """Write the figure of `auc` or `pauc` to each file, in the format that its suffix names."""
    panes = arrangement.panes
    names = sorted(dict.fromkeys(name for pane in panes for name in pane.lines), key=CONTROLS.__contains__)
    columns = 2 if len(panes) == 4 else min(_COLUMNS, len(panes))
    rows, width = -(-len(panes) // columns), max(3.4, _PANEL_INCHES * columns)
    legend_columns = max(1, min(len(names), int(width * 15 / (max(len(_label(name)) for name in names) + 5))))
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        height = rows * (2.1 + 0.13 * len(panes[0].setting)) + 0.2 * -(-len(names) // legend_columns)
        figure = Figure(figsize=(width, height), layout="constrained")
        panels = figure.subplots(rows, columns, sharey=True, squeeze=False)
        handles: dict[str, Line2D] = {}
        for axes, pane in zip(panels.flat, panes, strict=False):
            handles |= _draw_pane(axes, pane, arrangement, names, area)
        for axes in panels.flat[len(panes) :]:
            axes.remove()
        for axes in panels[:, 0]:
            axes.set_ylabel({"auc": "AUC", "pauc": "pAUC"}[area])
        panels[0, 0].set_ylim(top=min(1.01, panels[0, 0].get_ylim()[1]))
        shown = [handles[name] for name in names], list(map(_label, names))
        figure.legend(*shown, loc="outside lower center", ncols=legend_columns, frameon=False)
        for file in files:
            with atomic_write(file) as temporary:
                figure.savefig(temporary, format=file.suffix[1:], metadata=_UNDATED[file.suffix])


def _label(name: str) -> str:
    return detector_title(short(name, 24))


def _draw_pane(axes: Axes, pane: Pane, arrangement: Arrangement, names: Sequence[str], area: str) -> dict[str, Line2D]:
    steps, handles = arrangement.steps, {}
    detectors = [name for name in names if name not in CONTROLS]
    for name, line in pane.lines.items():
        spreads = [pooled and getattr(pooled, area) for pooled in line]
        means = np.array([spread.value if spread else np.nan for spread in spreads])
        if name in CONTROLS:
            look = {"color": _GREY, "linestyle": _CONTROL_LOOKS[name], "marker": "_" if len(steps) == 1 else ""}
            (handles[name],) = axes.plot(means, linewidth=1, zorder=1, **look)  # type: ignore[arg-type]
            continue
        number = detectors.index(name)
        # Lines are set a little apart, so that their intervals do not hide each other.
        places = np.arange(len(steps)) + (number - (len(detectors) - 1) / 2) * min(0.1, 0.5 / len(detectors))
        ends = np.array([(spread and spread.interval) or (np.nan, np.nan) for spread in spreads]).T
        colour, marker = _COLOURS[number % len(_COLOURS)], _MARKERS[number % len(_MARKERS)]
        axes.vlines(places, *ends, color=colour, linewidth=0.9, alpha=0.6)
        (handles[name],) = axes.plot(places, means, color=colour, marker=marker, markersize=3.5, linewidth=1.2)
    every = -(-len(steps) // _MOST_TICKS)
    labels = [short(step, 16) for step in steps[::every]]
    is_crowded = max(map(len, labels)) * len(labels) > 30
    axes.set_xticks(
        range(0, len(steps), every), labels, rotation=30 * is_crowded, ha="right" if is_crowded else "center"
    )
    axes.set(xlim=(-0.5, len(steps) - 0.5), xlabel=short(arrangement.axis, 36))
    axes.set_title("\n".join(short(part, 30) for part in (*pane.setting, pane.place)))
    axes.grid(axis="y", color="#e8ebee", linewidth=0.6)
    axes.set_axisbelow(True)
    return handles
