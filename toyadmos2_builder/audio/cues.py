"""Measure what a recorder or an editor leaves in a clip, and no machine can cause. docs/manifest.md has the meanings.

A loud machine hides what a quiet one shows. So a figure that its sound could sway comes with a margin, or as two
bounds, and two clips differ in it only where those do not overlap.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from toyadmos2_builder.audio.decode import Header
from toyadmos2_builder.audio.mix import step_of
from toyadmos2_builder.audio.wav import FULL_SCALE

#: A codec's number is its place here. Lossless ones leave no trace, and so are one. Manifests store these: only append.
CODECS = ("lossless", "another lossy codec", "mp3", "aac", "vorbis", "opus", "ulaw", "alaw")
MAINS_HZ = (50, 60)

#: So many samples, spread over the clip, show its level and the grid of its values.
_PICKS = 8192
#: Machines' own asymmetry and tones reach this share of their RMS.
_LEAST_MARGIN = 0.01
#: An offset is told from rumble by how steady it is over so many stretches, in standard errors.
_STRETCHES, _OFFSET_ERRORS = 16, 6
#: The mains stay within 0.2 Hz. Noise reaches 4 times its median amplitude in one bin of 65,000.
_MAINS_DRIFT_HZ, _AROUND_MAINS_HZ, _NOISE_PEAK = 0.2, 15, 4
_SHORTEST_HUM_SECONDS, _LONGEST_HUM_SECONDS = 0.5, 16
#: The spectrum is the median of so many frames of about 64 ms, in bands of 4 bins.
_FRAMES, _FRAME_SECONDS, _BAND_BINS = 12, 0.064, 4
#: An edge is hard where all beyond it is so far under the octave before it. Machines fall off more steeply below.
_TOP_EDGE_DB, _BOTTOM_EDGE_DB = 20, 30
#: Sound is surely there if it is so much stronger than what an edge leaves, and than dithered rounding.
_HEARD_DB = 8
_LOWEST_TOP_EDGE_HZ = 1000


class SoundCues(NamedTuple):
    """What the samples show, at full scale 1.0. None where the clip is too short to tell."""

    offset: float | None
    offset_margin: float | None
    hum50_rms: float | None
    hum50_margin: float | None
    hum60_rms: float | None
    hum60_margin: float | None
    #: There is sound up to `top_hz`, and none above `top_edge_hz`. The bottom is likewise.
    top_hz: float | None
    top_edge_hz: float | None
    bottom_hz: float | None
    bottom_edge_hz: float | None
    silence_seconds: float
    flat_share: float
    bits: float
    #: Against the mean power of all channels.
    weakest_channel_db: float
    first_channel_db: float


class FileCues(NamedTuple):
    """What the headers of a clip's files state. Of several files, the greatest counts."""

    codec: float
    file_bits: float
    file_channels: float


CUE_NAMES = (*SoundCues._fields, *FileCues._fields)


def file_cues(headers: Sequence[Header]) -> FileCues:
    codecs = (0 if it.lossless else CODECS.index(it.codec) if it.codec in CODECS else 1 for it in headers)
    return FileCues(max(codecs), max(it.bits for it in headers), max(it.channels for it in headers))


def sound_cues(samples: np.ndarray, rate: int) -> SoundCues:
    """Measure whole or floating-point (frames, channels) samples. Each cue is that of the channel that shows it most.

    Figures have three significant digits, so that they do not depend on the processor's last bits.
    """
    unit = step_of(8 * samples.itemsize) if samples.dtype.kind == "i" else 1.0
    powers, channels = zip(*(_channel(np.ascontiguousarray(own), rate, unit) for own in samples.T), strict=True)
    offsets, hums50, hums60, tops, bottoms, silences, flats, bits = zip(*channels, strict=True)

    def plainest(pairs: Sequence[tuple[float, float]]) -> tuple[float, float]:
        return max(pairs, key=lambda pair: abs(pair[0]) - pair[1])

    figures = (
        *(figure for pairs in (offsets, hums50, hums60) for figure in plainest(pairs)),
        *min(tops, key=lambda top: (top[1], -top[0])),
        *max(bottoms, key=lambda bottom: (bottom[1], -bottom[0])),
        *(max(silences), max(flats), min(bits)),
        *(10 * math.log10(max(it / np.mean(powers), 1e-15)) if any(powers) else 0.0 for it in (min(powers), powers[0])),
    )
    return SoundCues._make(None if math.isnan(it) else float(f"{it:.3g}") + 0.0 for it in figures)


def _channel(samples: np.ndarray, rate: int, unit: float) -> tuple[float, tuple]:
    """A channel's power, and its cues. `unit` takes its samples to full scale 1.0."""
    picks = np.sort(samples[_spread(len(samples))]).astype(np.float64) * unit
    bits, power = _bits_in_use(picks), float(picks.var())
    low, high = samples.min().item(), samples.max().item()
    least = max(_LEAST_MARGIN * math.sqrt(power), step_of(24))
    slow, slow_rate = _slowed(samples, rate)
    slow *= unit
    return power, (
        _offset(slow, least),
        *_hums(slow, slow_rate, least),
        *_band(samples, rate, step_of(bits) / unit),
        _silent_samples(samples, max(16, rate // 1000), {low, high} - {0} if low < high else set()) / rate,
        _flat_samples(samples, low, high, step_of(bits) / unit) / len(samples),
        bits,
    )


@lru_cache(maxsize=4)
def _spread(frames: int) -> np.ndarray:
    """Positions all over a clip. Even steps could fall in time with a tone."""
    if frames <= _PICKS:
        return np.arange(frames)
    return np.unique((np.arange(_PICKS) * (5**0.5 - 1) / 2 % 1 * frames).astype(np.intp))


def _bits_in_use(picks: np.ndarray) -> float:
    """The bits that the grid of sorted values amounts to. Only values that repeat show a grid, whatever its gain."""
    steps = np.diff(picks)
    ends = np.flatnonzero(steps)
    commonest = np.diff(ends, prepend=-1, append=len(steps)).max()
    if 0 < len(ends) < 0.8 * (len(picks) - commonest):
        bits = 1 - math.log2(np.sort(steps[ends])[len(ends) // 10])
        if bits <= 17:
            return bits
    return 16 if np.array_equal(np.rint(picks * FULL_SCALE), picks * FULL_SCALE) else 24


def _slowed(samples: np.ndarray, rate: int) -> tuple[np.ndarray, float]:
    """The samples at about 500 Hz, under triangular weights, which keep higher tones from folding onto the mains."""
    size = max(1, rate // 500)
    blocks = samples[: len(samples) // size * size].reshape(-1, size)
    weights = np.stack([np.arange(size), size - np.arange(size)]).astype(np.float64)
    # A few blocks at a time stay in the processor's cache.
    sums = np.empty((2, len(blocks)))
    for start in range(0, len(blocks), 256):
        sums[:, start : start + 256] = weights @ blocks[start : start + 256].astype(np.float64).T
    return (sums[0, :-1] + sums[1, 1:]) / size**2, rate / size


def _offset(slow: np.ndarray, least: float) -> tuple[float, float]:
    if len(slow) < _STRETCHES:
        return math.nan, math.nan
    means = slow[: len(slow) // _STRETCHES * _STRETCHES].reshape(_STRETCHES, -1).mean(axis=1)
    # Of an offset that is all but 0, even the first digits are the processor's.
    offset = round(float(means.mean()), 10)
    return offset, max(least, _LEAST_MARGIN * abs(offset), _OFFSET_ERRORS * means.std(ddof=1) / math.sqrt(_STRETCHES))


def _hums(slow: np.ndarray, rate: float, least: float) -> list[tuple[float, float]]:
    """The RMS of the line at each frequency of the mains, and how much of that the sound around it could explain."""
    if len(slow) + 2 < _SHORTEST_HUM_SECONDS * rate or rate < 4 * max(MAINS_HZ):
        return [(math.nan, math.nan)] * len(MAINS_HZ)
    slow = slow[: round(_LONGEST_HUM_SECONDS * rate)]
    window, size = _hann(len(slow)), 2**14
    levels = np.abs(np.fft.rfft((slow - slow.mean()) * window, size)) * (math.sqrt(2) / window.sum())

    def near(hertz: float, width: float) -> np.ndarray:
        return levels[round((hertz - width) * size / rate) : round((hertz + width) * size / rate) + 1]

    found = []
    for hertz in MAINS_HZ:
        line, around = near(hertz, _MAINS_DRIFT_HZ).max(), np.sort(near(hertz, _AROUND_MAINS_HZ))
        # The flank of a stronger line beside it, such as a motor's just under the mains, is no hum.
        is_flank = near(hertz, _MAINS_DRIFT_HZ + 2 * rate / len(slow)).max() > line
        found.append((round(line, 10), max(least, _NOISE_PEAK * around[len(around) // 2], line * is_flank)))
    return found


@lru_cache(maxsize=4)
def _hann(size: int) -> np.ndarray:
    return np.hanning(size + 2)[1:-1]


class _Bands(NamedTuple):
    """How a rate's spectrum is taken. `under` and `over` have, for each band, bands across the octave beside it."""

    window: np.ndarray
    width_hz: float
    under: np.ndarray
    over: np.ndarray


@lru_cache(maxsize=4)
def _bands(rate: int) -> _Bands:
    size = 256 * max(1, round(rate * _FRAME_SECONDS / 256))
    count, octave = size // 2 // _BAND_BINS, np.linspace(1, 2, 9)
    places = np.arange(count)[:, None]
    under, over = places / 2.4 * octave, np.minimum((places + 1) * 2 * octave, count - 1)
    # Its side lobes are 90 dB down, so that a loud tone does not fill an empty band.
    window = np.kaiser(size, 12)
    return _Bands(window / np.linalg.norm(window), rate / size * _BAND_BINS, under.astype(int), over.astype(int))


def _band(samples: np.ndarray, rate: int, step: float) -> list[tuple[float, float]]:
    """At the top and at the bottom: how far sound surely goes, and from where a hard edge leaves none."""
    window, width_hz, under, over = _bands(rate)
    if len(samples) < 2 * len(window):
        return [(math.nan, math.nan)] * 2
    starts = np.arange(_FRAMES) * (len(samples) - len(window)) // (_FRAMES - 1)
    frames = np.array([samples[start : start + len(window)] for start in starts], np.float64)
    # A plain mean would leave an offset under the window.
    frames -= (frames @ window / window.sum())[:, None]
    frames *= window
    parts = np.fft.rfft(frames)[:, :-1].view(np.float64).reshape(_FRAMES, -1, 2 * _BAND_BINS)
    powers = np.sort(np.einsum("fbi,fbi->bf", parts, parts))[:, _FRAMES // 2] / _BAND_BINS
    # In decibels above the noise of rounding.
    levels = 10 * np.log10(np.maximum(powers * 12 / step**2, 1))
    beside = [np.sort(levels[places])[:, 2] for places in (under, over)]
    # Under that, the octave before an edge is too few bands to tell a row of tones from a filter.
    beside[0][: round(_LOWEST_TOP_EDGE_HZ / width_hz)] = 0
    top = _edge(levels, beside[0], _TOP_EDGE_DB)
    bottom = _edge(levels[::-1], beside[1][::-1], _BOTTOM_EDGE_DB)
    return [
        (top[0] * width_hz, top[1] * width_hz),
        ((len(levels) - bottom[0]) * width_hz, (len(levels) - bottom[1]) * width_hz),
    ]


def _edge(levels: np.ndarray, before: np.ndarray, depth_db: float) -> tuple[int, int]:
    """Of bands in order outward: how many reach to the last that is heard, and how many come before a hard edge."""
    empty = before - np.maximum.accumulate(levels[::-1])[::-1] >= depth_db
    edge = int(empty.argmax()) if empty.any() else len(levels)
    heard = np.flatnonzero((levels >= np.maximum(before - depth_db, 0) + _HEARD_DB)[:edge])
    return int(heard.max(initial=-1)) + 1, edge


def _silent_samples(samples: np.ndarray, shortest: int, tops: set[float]) -> int:
    """The samples in runs of one value, but for those of `tops`."""
    same = samples[1:] == samples[:-1]
    # A run of 16 fills a word of these marks, and most clips have none.
    if not (same[: len(same) // 8 * 8].view(np.uint64) == 0x0101010101010101).any():
        return 0
    starts, ends = np.flatnonzero(np.diff(same, prepend=False, append=False)).reshape(-1, 2).T
    lengths = ends - starts + 1
    return int(lengths[(lengths >= shortest) & ~np.isin(samples[starts], list(tops))].sum())


def _flat_samples(samples: np.ndarray, low: float, high: float, step: float) -> int:
    """How many more samples lie at the extremes than in five times as wide a range within. A sine has fewer."""
    width = max((high - low) / 400, 2.5 * step)
    if high - low < 14 * width:
        return 0
    flat = 0
    for extreme, inward, beyond in ((high, -width, np.greater_equal), (low, width, np.less_equal)):
        near, far = extreme + np.array([inward, 6 * inward]).astype(samples.dtype)
        # Digital silence under a sound of one sign is no flat top.
        if extreme and (count := int(np.count_nonzero(beyond(samples, near)))) >= 8:
            excess = 2 * count - int(np.count_nonzero(beyond(samples, far)))
            flat += excess * (excess >= 2 * math.sqrt(count))
    return flat
