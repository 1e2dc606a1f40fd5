"""How a sweep is laid out in the terminal, the table, the figures and the page: panes of detectors against one axis."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from toyadmos2_builder.detectors.registry import CONTROLS
from toyadmos2_builder.studies.members import Values
from toyadmos2_builder.studies.spread import Spread
from toyadmos2_builder.studies.summary import Extent, Pooled, Summary
from toyadmos2_builder.studies.varied import Varied

#: Past this many, the panes of single domains are left to `summary.csv`.
MAX_PANES = 48
ALL = "all domains"


@dataclass(frozen=True)
class Pane:
    """One domain, or the mean of all, at one value of each further key."""

    #: `KEY=VALUE` for each further key.
    setting: tuple[str, ...]
    #: The machine and the domain, or `ALL`.
    place: str
    #: Whether it has all domains, as a lone domain does too.
    is_overall: bool
    #: By detector, controls last: the figures at each step of the axis.
    lines: Mapping[str, Sequence[Pooled | None]]

    @property
    def title(self) -> str:
        return "; ".join([*self.setting, self.place])

    @property
    def detectors(self) -> dict[str, Sequence[Pooled | None]]:
        """The lines that are no controls, unless all are."""
        return {name: line for name, line in self.lines.items() if name not in CONTROLS} or dict(self.lines)


@dataclass(frozen=True)
class Arrangement:
    """The axis is the first varied key, and each figure then a mean over SNRs. With no key it is the SNR."""

    axis: str
    steps: Sequence[str]
    panes: Sequence[Pane]
    #: Whether there were too many panes to show.
    is_cut: bool


def arrange(summary: Summary, varied: Sequence[Varied]) -> Arrangement:
    snrs = sorted({extent.snr for _, extent in summary if extent.snr})
    domains = list(dict.fromkeys(extent for _, extent in summary if extent.domain is not None and not extent.snr))
    settings = list(dict.fromkeys(values[1:] for values, _ in summary))
    extents = [*domains, Extent()] if len(domains) > 1 and any(it == Extent() for _, it in summary) else domains
    if is_cut := len(settings) * len(extents) > MAX_PANES:
        extents = extents[-1:]

    def pane(setting: Values, extent: Extent) -> Pane:
        if varied:
            found = [summary.get(((value, *setting), extent), {}) for value in varied[0].values]
        else:
            found = [summary.get(((), extent._replace(snr=snr)), {}) for snr in snrs]
        names = sorted(dict.fromkeys(name for step in found for name in step), key=CONTROLS.__contains__)
        return Pane(
            tuple(f"{each.key}={value}" for each, value in zip(varied[1:], setting, strict=True)),
            ALL if extent.domain is None else f"{extent.machine} {extent.domain}",
            extent == extents[-1],
            {name: [step.get(name) for step in found] for name in names},
        )

    panes = [each for setting in settings[:MAX_PANES] for extent in extents if (each := pane(setting, extent)).lines]
    if varied:
        return Arrangement(_axis_title(varied[0].key), list(varied[0].values), panes, is_cut)
    return Arrangement("SNR", [snr.title for snr in snrs], panes, is_cut)


def detector_title(name: str) -> str:
    return name + " (control)" * (name in CONTROLS)


def in_words(pooled: Pooled | None, figure: str = "auc") -> str:
    """A figure with its interval, as plain text."""
    spread: Spread | None = getattr(pooled, figure, None)
    if spread is None:
        return "did not learn" if pooled and not pooled.auc else "-"
    if figure == "change":
        return f"{spread.value:+z.3f}" + (" ({:z.3f} to {:z.3f})".format(*spread.interval) if spread.interval else "")
    return f"{spread.value:.3f}" + (" ({:.2f}-{:.2f})".format(*spread.interval) if spread.interval else "")


def firsts_in_words(pooled: Pooled | None) -> str:
    return "-" if pooled is None or pooled.firsts is None else f"{round(pooled.firsts, 1):g} of {pooled.draws}"


def spread_in_words(pooled: Pooled | None) -> str:
    """The standard deviations due to the draw and to the seed, and the draw's share of the variance."""
    if pooled is None or (auc := pooled.auc) is None:
        return "-"
    draw, seed = ("-" if sd is None else f"{sd:.3f}" for sd in (auc.draw_sd, auc.seed_sd))
    if auc.seed_sd is None:
        return draw
    return f"{draw} / {seed}" + ("" if auc.draw_share is None else f" ({auc.draw_share:.0%})")


def _axis_title(key: str) -> str:
    if shots := re.fullmatch(r"machines\.[^.]+\.([^.]+)\.train(\.count)?", key):
        return f"Training clips of {shots[1]}"
    return "SNR (dB)" if key == "mix.snr_db" else key
