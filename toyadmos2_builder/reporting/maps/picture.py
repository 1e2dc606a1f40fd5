"""Draw one map as a PNG: normal test points on the left and anomalous on the right, over the same shadows."""

import warnings
from pathlib import Path

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from toyadmos2_builder.reporting.maps.views import SHADOWS, STYLES, Fit, Trace, View

#: matplotlib's marker for each of plotly's symbols in `STYLES`.
_MARKERS = dict(zip((symbol for _, symbol in STYLES), "o^sDvPX*", strict=True))
#: Names are users' text: a `$` in one must not start a formula. The user's own matplotlibrc is set aside too.
_STYLE = ["default", {"text.parse_math": False, "axes.edgecolor": "#c9ced5", "font.size": 10}]
_LEGEND_COLUMNS, _LEGEND_ROWS = 5, 4


def draw_map(file: Path, fit: Fit, view: View, snr: str) -> None:
    """Write a view of a fit, with its numbers in the heading. `snr` is the SNR's title."""
    measures = "    ".join(
        f"{name} {value}" + (f" ({interval})" if interval else "")
        for name, (value, interval) in view.measures.in_words().items()
        if value
    )
    with matplotlib.style.context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=(11, 6.6), dpi=110)
        figure.text(0.02, 0.96, view.title, size=14, weight="bold")
        figure.text(0.02, 0.925, f"{fit.title}, {snr}; {len(fit.positions):,} points in the fit", color="#55606e")
        figure.text(0.02, 0.89, measures, size=11, weight="bold")
        spacing = {"left": 0.02, "right": 0.98, "top": 0.83, "bottom": 0.15, "wspace": 0.025}
        panels = figure.subplots(1, 2, sharex=True, sharey=True, gridspec_kw=spacing)
        low, high = fit.positions.min(axis=0), fit.positions.max(axis=0)
        x_limits, y_limits = zip(low - 0.04 * (high - low) - 0.01, high + 0.04 * (high - low) + 0.01, strict=True)
        for axes, kind, title in zip(panels, ("normal", "anomaly"), ("Normal test", "Anomalous test"), strict=True):
            axes.set(title=title, xticks=[], yticks=[], xlim=x_limits, ylim=y_limits)
            for layer in view.layers:
                x, y = fit.positions[layer.points].T
                if layer.kind in SHADOWS:
                    axes.scatter(x, y, 110, layer.colour, alpha=0.3, linewidths=0)
                elif layer.kind == kind:
                    axes.scatter(x, y, 10, layer.colour, marker=_MARKERS[layer.symbol], linewidths=0)
        keys = list({layer.label: _key(layer) for layer in view.layers}.items())
        if keys:
            labels, handles = zip(*keys[: _LEGEND_COLUMNS * _LEGEND_ROWS], strict=True)
            columns = max(1, min(_LEGEND_COLUMNS, 120 // (max(map(len, labels)) + 6)))
            figure.legend(handles, labels, loc="upper center", bbox_to_anchor=(0.5, 0.14), ncols=columns, frameon=False)
        file.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(file)


def _key(layer: Trace) -> Line2D:
    marker, size = ("o", 12) if layer.kind in SHADOWS else (_MARKERS[layer.symbol], 6)
    return Line2D([], [], linestyle="", marker=marker, markersize=size, markeredgewidth=0, color=layer.colour)
