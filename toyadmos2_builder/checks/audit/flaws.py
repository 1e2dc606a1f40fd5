"""Clips that are silent, far too quiet, or at full scale."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from toyadmos2_builder.audio.mix import silence_rms
from toyadmos2_builder.audio.wav import FULL_SCALE
from toyadmos2_builder.checks.audit.cue import Category, Cue
from toyadmos2_builder.checks.audit.measured import cue_column
from toyadmos2_builder.checks.findings import Finding
from toyadmos2_builder.checks.rows import Rows, groups

#: Speeds and microphones of one machine seldom differ by so much, and a dead or unplugged one does.
_QUIET_DB = 25


def check_clips(rows: Rows) -> Iterator[Finding]:
    def source(row: int) -> str:
        return f"from {(rows.at('recording', row) or ['noise alone'])[0]}"

    def how_quiet(row: int) -> str:
        what, decibels = ("it", below[row]) if below[row] >= _QUIET_DB else ("a channel", below[row] - weakest[row])
        return f"{what} is {decibels:.0f} dB below, {source(row)}"

    (below, weakest), (silent, quiet, clipped) = _levels_db(rows), _flaws(rows).values()
    yield from rows.finding("silent-clips", silent, "Clips have no machine sound", source)
    yield from rows.finding(
        "quiet-clips", quiet, "Clips, or channels of them, are far below their machine's level", how_quiet
    )
    yield from rows.finding("clipped-clips", clipped, "Clips come from recordings that reach full scale", source)
    scale = rows.numbers("peak_scale")
    yield from rows.finding(
        "scaled-clips",
        scale < 1,
        "Clips were scaled down to stay under full scale",
        lambda row: f"by {-20 * np.log10(scale[row]):.2g} dB",
    )


def flaw_cues(rows: Rows) -> Iterator[Cue]:
    """A few flawed clips are a blemish. Where they fall on one label, they are a shortcut."""
    if {"signal_rms", "signal_peak"} <= {*rows.table.column_names}:
        for name, marks in _flaws(rows).items():
            if marks.any():
                shown, applies = partial(_shown, name, marks), partial(_has_some, marks)
                yield Category(
                    code="one-label-flaw", name=f"being {name}", values=marks.astype(int), shown=shown, applies=applies
                )


def _shown(name: str, marks: np.ndarray, row: int) -> str:
    return name if marks[row] else f"not {name}"


def _has_some(marks: np.ndarray, part: np.ndarray) -> bool:
    return bool(marks[part].any())


def _flaws(rows: Rows) -> dict[str, np.ndarray]:
    silent = np.minimum(rows.numbers("rms"), rows.numbers("signal_rms")) < silence_rms(rows.numbers("bits"))
    below, weakest = _levels_db(rows)
    return {
        "silent": silent,
        "far too quiet": (below - weakest >= _QUIET_DB) & ~silent,
        "at full scale": rows.numbers("signal_peak") >= (FULL_SCALE - 1) / FULL_SCALE,
    }


def _levels_db(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """How far each machine part is below its machine's median normal one, before any gain; and its weakest channel."""
    levels, normal = 20 * np.log10(np.maximum(rows.numbers("signal_rms"), silence_rms(24))), rows.has("label", "normal")
    below = np.full(len(rows), np.nan)
    for own in groups(rows.codes("machine"), np.flatnonzero(rows.present("signal_rms"))):
        below[own] = np.median(levels[own[normal[own]] if normal[own].any() else own]) - levels[own]
    return below, np.nan_to_num(cue_column(rows, "weakest_channel_db"))
