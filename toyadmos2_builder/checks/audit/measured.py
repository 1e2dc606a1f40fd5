"""The cues that were measured of each clip's machine part, as far as they reach the WAVs or tell of other equipment."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from toyadmos2_builder.audio.cues import CODECS, CUE_NAMES, MAINS_HZ
from toyadmos2_builder.base.errors import counted
from toyadmos2_builder.benchmark.manifest.schema import CUE_PREFIX, LIKENESS_COLUMNS
from toyadmos2_builder.checks.audit.cue import Category, Cue, Quantity, by_example
from toyadmos2_builder.checks.audit.planned import LEAST_GAP_DB, PLAIN_GAP_DB
from toyadmos2_builder.checks.rows import Rows

#: Resampling keeps this share of the band below the output's Nyquist frequency.
_PASSED = 0.95
#: Far under any margin, which is what keeps small offsets and hums from counting.
_TINY = 1e-9
#: A channel's power is taken from a sample, which may be off by this much.
_LEAST_BALANCE_DB = 0.2


def has_cues(rows: Rows) -> bool:
    return any(CUE_PREFIX + name in rows.table.column_names for name in CUE_NAMES)


def cue_column(rows: Rows, name: str) -> np.ndarray:
    """A cue's figures, with NaN where there is none."""
    has = CUE_PREFIX + name in rows.table.column_names
    return rows.numbers(CUE_PREFIX + name) if has else np.full(len(rows), np.nan)


def measured_cues(rows: Rows) -> Iterator[Cue]:
    if has_cues(rows):
        for cues in (_offsets, _hums, _edges, _samples, _balance, _files):
            yield from cues(rows)
    if set(LIKENESS_COLUMNS) <= set(rows.table.column_names):
        yield likeness_cue(*(np.nan_to_num(rows.numbers(name)) for name in LIKENESS_COLUMNS))


def likeness_cue(surely: np.ndarray, maybe: np.ndarray) -> Quantity:
    """For each row, whether another test clip surely shares its random fluctuation, and whether one may."""
    effect = by_example(lambda row: "another clip like it" if surely[row] else "no clip like it")
    name = "likeness to other test clips"
    return Quantity(
        code="likeness", name=name, values=surely + maybe, bounds=(surely, maybe), least_gap=0.01, effect=effect
    )


def _bounded(
    code: str, name: str, values: np.ndarray, low: np.ndarray, high: np.ndarray, gap: float, shown: Callable[[int], str]
) -> Cue:
    """A clip without a figure exceeds no other, and none exceeds it."""
    unknown = np.isnan(low) | np.isnan(high)
    return Quantity(
        code=code,
        name=name,
        values=np.where(unknown, 0, values),
        bounds=(np.where(unknown, -np.inf, low), np.where(unknown, np.inf, high)),
        least_gap=gap,
        effect=by_example(shown),
    )


def _offsets(rows: Rows) -> Iterator[Cue]:
    """Even where the build takes it out, an offset that differs by label shows that they had different equipment."""
    offset, margin = cue_column(rows, "offset"), cue_column(rows, "offset_margin")
    cue = partial(_bounded, "dc-offset", "a DC offset", gap=_TINY, shown=lambda row: f"{offset[row]:.2g}")
    sure = np.maximum(np.abs(offset) - margin, 0)
    yield cue(sure * np.sign(offset), offset - margin, offset + margin)
    if (sure * offset > 0).any() and (sure * offset < 0).any():
        yield cue(sure, sure, np.abs(offset) + margin)


def _hums(rows: Rows) -> Iterator[Cue]:
    def hum(hertz: int) -> Cue:
        line, margin = (cue_column(rows, f"hum{hertz}_{name}") for name in ("rms", "margin"))
        sure = np.maximum(line - margin, 0)

        def shown(row: int) -> str:
            return f"{20 * np.log10(line[row]):.0f} dBFS at {hertz} Hz" if sure[row] else "none"

        # The same hum varies a little from take to take.
        return _bounded("mains-hum", "mains hum", sure, sure, 1.2 * line + margin, _TINY, shown)

    return map(hum, MAINS_HZ)


def _edges(rows: Rows) -> Iterator[Cue]:
    limit = _PASSED * rows.numbers("sample_rate") / 2
    top, above, bottom, below = (
        np.minimum(cue_column(rows, name), limit) for name in ("top_hz", "top_edge_hz", "bottom_hz", "bottom_edge_hz")
    )

    def shown_top(row: int) -> str:
        return f"nothing above {above[row]:,.0f} Hz" if above[row] < limit[row] else f"sound up to {top[row]:,.0f} Hz"

    def shown_bottom(row: int) -> str:
        return f"nothing below {below[row]:,.0f} Hz" if below[row] else f"sound down to {bottom[row]:,.0f} Hz"

    for edge, low, high, shown in ((above, top, above, shown_top), (below, below, bottom, shown_bottom)):
        edge_db, low_db, high_db = 20 * np.log10(np.maximum([edge, low, high], 1))
        yield _bounded("band-edge", "a band edge", edge_db, low_db, high_db, LEAST_GAP_DB, shown)


def _samples(rows: Rows) -> Iterator[Cue]:
    silence, flat, bits = cue_column(rows, "silence_seconds"), cue_column(rows, "flat_share"), _bits_written(rows)
    for code, name, values, gap, shown in (
        ("digital-silence", "digital silence", silence, 0.0009, lambda row: f"{1000 * silence[row]:,.0f} ms"),
        ("flat-tops", "clipping", flat, 0.00001, lambda row: f"{100 * flat[row]:.2g}% of samples in flat tops"),
        ("bits-in-use", "the number of bits in use", bits, 0.9, lambda row: f"{bits[row]:.3g} bits"),
    ):
        yield _bounded(code, name, values, values, values, gap, shown)


def _balance(rows: Rows) -> Iterator[Cue]:
    """A clip's level is that of all its channels, but most detectors hear the first alone."""

    def cue(which: str) -> Cue:
        decibels = np.nan_to_num(cue_column(rows, f"{which}_channel_db"))
        return Quantity(
            code="channel-balance",
            name="the balance of the channels",
            values=decibels,
            applies=lambda part: bool(decibels[part].any()),
            least_gap=_LEAST_BALANCE_DB,
            plain_gap=PLAIN_GAP_DB,
            effect=by_example(lambda row: f"its {which} channel at {decibels[row]:+.1f} dB"),
        )

    return map(cue, ("first", "weakest"))


def _bits_written(rows: Rows) -> np.ndarray:
    """A WAV shows no more bits than it has. Without noise or resampling, a gain only spreads its recording's steps."""
    is_copy = ~rows.present("snr_db") & (rows.numbers("sample_rate") == rows.numbers("source_rate"))
    gain = rows.numbers("signal_gain")
    spread = np.log2(np.where(is_copy & (gain > 0), gain, 1))
    return np.minimum(cue_column(rows, "bits") - spread, rows.numbers("bits"))


def _files(rows: Rows) -> Iterator[Cue]:
    codec, depth, channels = (cue_column(rows, name) for name in ("codec", "file_bits", "file_channels"))
    codecs = np.where(np.isin(codec, range(len(CODECS))), codec, 1).astype(int)
    yield Category(
        code="file-format",
        name="the files' codec",
        values=codecs,
        shown=lambda row: CODECS[codecs[row]],
        is_plain=True,
    )
    # A lossy file has no depth.
    depth = np.where(depth > 0, depth, np.nan)
    for name, values, unit in (("bit depth", depth, "bit"), ("channel count", channels, "channel")):
        shown = partial(_count, values, unit)
        yield _bounded("file-format", f"the files' {name}", values, values, values, 1, shown)


def _count(values: np.ndarray, unit: str, row: int) -> str:
    return counted(int(values[row]), unit)
