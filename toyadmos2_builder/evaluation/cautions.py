"""What to know before reading a detector's scores: that a control does as well, or that the detector has failed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.detectors.registry import CONTROLS
from toyadmos2_builder.evaluation.results import Results
from toyadmos2_builder.metrics.estimate import Gap
from toyadmos2_builder.task.cells import Cell

#: From this mean AUC on, as printed, a control separates the labels.
SEPARATES = 0.95
#: Under this mean AUC, as printed, a detector has failed: it takes anomalies for more normal than normal clips.
FAILED = 0.4
_SHOWN = 3


def cautions(measured: Mapping[str, Results], detectors: Iterable[str]) -> list[str]:
    """Sentences about the controls, and about each of `detectors`. Each machine is judged by itself."""
    controls = [measured[name] for name in CONTROLS if name in measured]
    lines = []
    for control in controls:
        if places := list(_separated(control)):
            alone = "Loudness alone separates" if control.name == "loudness" else "Waveform statistics alone separate"
            lines.append(f"{alone} the labels of {listing(places, _SHOWN)}.")
    for results in (measured[name] for name in detectors if name not in CONTROLS):
        if failed := [f"{it.machine} {it.domain} (AUC {auc:.2f})" for it, auc in failures(results)]:
            lines.append(
                f"{results.name} has failed on {listing(failed, _SHOWN)}: it scores anomalies below normal clips. "
                "That does not show that the benchmark is hard."
            )
        if places := list(_not_ahead(results, controls)):
            lines.append(f"{results.name} is not ahead of a control, beyond chance, on {listing(places, _SHOWN)}.")
    return lines


def has_failed(auc: float, interval: tuple[float, float] | None = None) -> bool:
    """A low AUC whose interval reaches 0.5 may be chance."""
    return round(auc, 2) < FAILED and (interval is None or interval[1] < 0.5)


def _separated(control: Results) -> Iterator[str]:
    """Noise can hide what is plain without it, so each SNR is judged too."""
    for machine, cells in _by(control, "machine").items():
        scored = sorted({cell.snr for cell in cells})
        aucs = {snr: control.mean_auc([cell for cell in cells if cell.snr == snr]).value for snr in scored}
        snrs = [snr for snr, auc in aucs.items() if round(auc, 2) >= SEPARATES]
        if len(snrs) == len(aucs):
            yield f"{machine} (AUC {control.mean_auc(cells).value:.2f})"
        elif snrs:
            least = f"{min(aucs[snr] for snr in snrs):.2f}{' or more' * (len(snrs) > 1)}"
            yield f"{machine} (AUC {least} at {listing(snr.title for snr in snrs)}, and less at other SNRs)"


def failures(results: Results) -> Iterator[tuple[Cell, float]]:
    """A cell of each domain on which a detector has failed, with the mean AUC over its SNRs."""
    for cells in _by(results, "machine", "section", "domain").values():
        auc = results.mean_auc(cells)
        if has_failed(auc.value, auc.interval):
            yield cells[0], auc.value


def _not_ahead(results: Results, controls: Sequence[Results]) -> Iterator[str]:
    """A detector is ahead where the interval of the paired gap lies above 0."""
    for machine, cells in _by(results, "machine").items():
        rivals = [control for control in controls if any(cell in control.cells for cell in cells)]
        shared = [cell for cell in cells if all(cell in control.cells for control in rivals)]
        gaps = {it.name: Gap(results.mean_auc(shared), it.mean_auc(shared)) for it in rivals if shared}
        level = {name: gap for name, gap in gaps.items() if gap.interval is None or gap.interval[0] <= 0}
        if level:
            others = " and ".join(f"{gap.second.value:.2f} for {name}" for name, gap in level.items())
            yield f"{machine} (AUC {results.mean_auc(shared).value:.2f}, against {others})"


def _by(results: Results, *names: str) -> dict[str, list[Cell]]:
    """The domains' cells, by some of their fields."""
    groups: dict[str, list[Cell]] = {}
    for cell in results.domain_cells:
        groups.setdefault("\0".join(getattr(cell, name) for name in names), []).append(cell)
    return groups
