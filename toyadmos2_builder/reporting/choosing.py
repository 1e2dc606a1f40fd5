"""Choose the clips of a domain that the report plays: the detector's worst errors, and typical clips."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.reporting.outline import Place
from toyadmos2_builder.reporting.performance import Performance
from toyadmos2_builder.task.snr import Snr
from toyadmos2_builder.task.words import UNKNOWN, Split

_Titled = list[tuple[str, pd.DataFrame]]


class Playlist(NamedTuple):
    """Titled rows, in pairs of an anomaly and a normal clip, the most telling first. `note` is about the errors."""

    clips: list[tuple[str, Any]]
    note: str


class _Extremes(NamedTuple):
    """One SNR's lowest-scored anomaly and highest-scored normal clip, as a row each."""

    snr: Snr
    anomaly: pd.DataFrame
    normal: pd.DataFrame

    @property
    def is_misranked(self) -> bool:
        return bool(self.anomaly["score"].item() < self.normal["score"].item())

    @property
    def is_miss(self) -> bool:
        return self.is_misranked and not self.anomaly["decision"].item()

    @property
    def is_false_alarm(self) -> bool:
        return self.is_misranked and bool(self.normal["decision"].item())


def choose(place: Place, clips: pd.DataFrame, snrs: Sequence[Snr], performance: Performance | None) -> Playlist:
    """Choose among a domain's `clips`. `snrs` are those that have WAVs, cleanest first."""
    scored = {snr: rows for snr in snrs if performance and len(rows := performance.scored(place, snr))}
    if scored:
        (errors, note), by_snr = _errors(scored), scored
        normal, anomaly, blind = _by_label(next(iter(scored.values())))
        typical = [("Clearest anomaly", anomaly[-1:]), ("Typical normal clip", normal[(len(normal) - 1) // 2 :][:1])]
        unlabelled = [("Unlabelled, highest score", blind[-1:]), ("Unlabelled, lowest score", blind[:1])]
    else:
        clips = clips[clips["split"] != Split.SUPPLEMENTAL].sort_values(["split", "path"])
        errors, note, by_snr = [], "", {snr: clips[clips["snr"] == snr] for snr in (snrs[0], snrs[-1])}
        normal, anomaly, blind = _by_label(by_snr[snrs[0]])
        typical, unlabelled = [("Anomaly", anomaly[:1]), ("Normal clip", normal[:1])], [("Unlabelled", blind[:1])]
    noisiest = max(by_snr)
    rows = by_snr[noisiest]
    noisy = [(f"{title}, {noisiest.title}", rows[rows["clip_id"].isin(row["clip_id"])]) for title, row in typical]
    chosen: dict[str, tuple[str, Any]] = {}
    for title, found in (*errors, *typical, *noisy, *unlabelled):
        for row in found[:1].itertuples():
            chosen.setdefault(row.path, (title, row))
    return Playlist(list(chosen.values()), note)


def _errors(scored: Mapping[Snr, pd.DataFrame]) -> tuple[_Titled, str]:
    """The pair from the cleanest SNR at which both clips are errors, or else at which they are in the wrong order.

    A clip is called an error only if the pair is in the wrong order, and the threshold gets that clip wrong too.
    """
    pairs = []
    for snr, rows in scored.items():
        normal, anomaly, _ = _by_label(rows)
        if len(normal) and len(anomaly):
            pairs.append(_Extremes(snr, anomaly[:1], normal[-1:]))
    if not pairs:
        return [], ""
    pair = max(pairs, key=lambda it: (it.is_miss and it.is_false_alarm, it.is_misranked))
    titled = [
        ("Worst miss" if pair.is_miss else "Lowest-scored anomaly", pair.anomaly),
        ("Worst false alarm" if pair.is_false_alarm else "Highest-scored normal clip", pair.normal),
    ]
    right = listing((it.snr.title for it in pairs if not it.is_misranked), len(pairs))
    if not pair.is_misranked:
        return titled, f"There is no ranking error to play: no anomaly scores below a normal clip ({right})."
    others = f" These SNRs have no ranking errors: {right}." if right else ""
    return titled, f"The ranking error is taken from this SNR: {pair.snr.title}.{others}"


def _by_label(rows: pd.DataFrame) -> list[pd.DataFrame]:
    return [rows[rows["label"] == label] for label in ("normal", "anomaly", UNKNOWN)]
