"""Give the chosen clips of each domain a spectrogram and a sound that fit the page's budget."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from toyadmos2_builder.audio.features import HOP, log_mel
from toyadmos2_builder.audio.mix import rms
from toyadmos2_builder.base.errors import AudioError
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.reporting.choosing import choose
from toyadmos2_builder.reporting.outline import MAX_DOMAINS, PLACE, Outline, Place, by_machine
from toyadmos2_builder.reporting.pages import data_url
from toyadmos2_builder.reporting.performance import Performance
from toyadmos2_builder.reporting.sound import MEDIA_TYPE, doublings, first_channel, wav

MAX_SAMPLES = MAX_DOMAINS
MAX_SECONDS = 15
RANGE_DB = 60
_MELS, _COLUMNS, _SHADES = 96, 240, 32
#: About the most that a spectrogram takes.
_PICTURE_BYTES = 20_000
#: From quiet to loud. Lightness rises throughout, so the picture survives grey print and colour blindness.
_RAMP = ((16, 18, 38), (66, 38, 110), (160, 54, 112), (236, 116, 74), (252, 240, 178))


class Example(NamedTuple):
    """`row` is the clip's row of the manifest, with its `score` if it has one. `seconds` is how much of it is here."""

    title: str
    row: Any
    seconds: float
    picture: str
    sound: str

    @property
    def is_cut(self) -> bool:
        return self.seconds < self.row.frames / self.row.sample_rate


@dataclass(frozen=True)
class Listening:
    """One machine's samples by domain. They share a gain and a colour scale, so differences in loudness survive."""

    machine: str
    gain_db: float
    domains: dict[Place, list[Example]]
    #: For each domain, where its errors were found or that it has none.
    notes: dict[Place, str]


class _Heard(NamedTuple):
    title: str
    row: Any
    samples: np.ndarray


def listening(
    benchmark: Benchmark, clips: pd.DataFrame, shown: Outline, performance: Performance | None, budget_bytes: int
) -> list[Listening]:
    """Samples whose pictures and sounds take at most `budget_bytes`. A WAV that is missing or changed gives none."""
    most = _samples_a_domain(clips, len(shown.places), budget_bytes)
    domains = dict(iter(clips[benchmark.present].groupby(PLACE)))
    heard, choices = {}, {}
    for place in shown.places:
        rows = domains.get(place.key, clips[:0])
        present = set(rows["snr"].unique())
        snrs = [snr for snr in shown.snrs if snr in present]
        if snrs:
            choices[place] = choose(place, rows, snrs, performance)
            if found := _read(benchmark, choices[place].clips[:most]):
                heard[place] = found
    share = budget_bytes // max(1, sum(map(len, heard.values())))
    machines = []
    for machine, places in by_machine(heard).items():
        sounds = [clip.samples for place in places for clip in heard[place]]
        doubled = doublings(max(np.abs(sound).max() for sound in sounds), max(map(rms, sounds)))
        spectra = {place: [_spectrum(clip) for clip in heard[place]] for place in places}
        top_db = max(np.quantile(spectrum, 0.999) for group in spectra.values() for spectrum in group)
        samples = {
            place: [_sample(*pair, doubled, top_db, share) for pair in zip(heard[place], spectra[place], strict=True)]
            for place in places
        }
        notes = {place: choices[place].note for place in places}
        machines.append(Listening(machine, 20 * math.log10(2**doubled), samples, notes))
    return machines


def _samples_a_domain(clips: pd.DataFrame, domains: int, budget_bytes: int) -> int:
    """As many pairs as fit whole, because a clip that is cut may lose its fault. Only a single pair is cut to fit."""
    if clips.empty or not domains:
        return 0
    frames = np.minimum(clips["frames"], MAX_SECONDS * clips["sample_rate"]).max()
    # A frame has two bytes, and a data URL makes four of three.
    pairs = budget_bytes // (2 * domains * (int(frames) * 8 // 3 + _PICTURE_BYTES))
    return min(2 * max(1, pairs), MAX_SAMPLES // domains)


def _read(benchmark: Benchmark, chosen: Sequence[tuple[str, Any]]) -> list[_Heard]:
    heard = []
    for title, row in chosen:
        try:
            heard.append(
                _Heard(title, row, first_channel(benchmark.audio(row))[: MAX_SECONDS * row.sample_rate].copy())
            )
        except AudioError:
            continue
    return heard


def _spectrum(clip: _Heard) -> np.ndarray:
    """Log-mel frames, no more than a picture has columns. Long clips keep each column's loudest, so clicks stay."""
    hop = int(np.clip(len(clip.samples) // _COLUMNS, 1, HOP))
    frames = log_mel(clip.samples, clip.row.sample_rate, mels=_MELS, hop=hop)
    return np.maximum.reduceat(frames, np.unique(np.arange(_COLUMNS) * len(frames) // _COLUMNS))


def _sample(clip: _Heard, spectrum: np.ndarray, doubled: int, top_db: float, share: int) -> Example:
    """Encode a clip, and as much of its start as fits if the whole does not."""
    rate, frames = clip.row.sample_rate, len(clip.samples)
    while True:
        columns = spectrum[: max(1, len(spectrum) * frames // len(clip.samples))]
        picture = data_url("image/png", _picture(columns, top_db))
        sound = data_url(MEDIA_TYPE, wav(clip.samples[:frames], rate, doubled))
        size = len(picture) + len(sound)
        if size <= share or frames == 1:
            return Example(clip.title, clip.row, frames / rate, picture, sound)
        frames = max(1, int(0.97 * frames * share / size))


def _picture(spectrum: np.ndarray, top_db: float) -> bytes:
    shades = ((spectrum.T[::-1] - top_db + RANGE_DB) / RANGE_DB * _SHADES).clip(0, _SHADES - 1).astype(np.uint8)
    stops = np.linspace(0, _SHADES - 1, len(_RAMP))
    palette = np.stack([np.interp(np.arange(_SHADES), stops, part) for part in zip(*_RAMP, strict=True)], axis=1)
    image = Image.fromarray(np.ascontiguousarray(shades))
    image.putpalette(palette.astype(np.uint8).tobytes())
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()
