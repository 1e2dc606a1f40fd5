"""One draw's clips at any SNR. Every effect is linear, so a clean WAV and one at 0 dB hold both of a clip's parts."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from toyadmos2_builder.audio.mix import balanced_share, headroom_scale, mix, noise_ratio, step_of
from toyadmos2_builder.audio.wav import HEADER_BYTES
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.detectors.cache import uncached
from toyadmos2_builder.scoring.groups import ClipFacts
from toyadmos2_builder.scoring.jobs import Job, Outcome, run_job

#: What a draw is rendered with, in place of the spec's own settings.
RENDERED = ("mix.snr_db=[clean, 0]", "mix.gain=fixed", "audio.bits=24")


class WavPair(NamedTuple):
    """What the manifest says of a clip's two WAVs. A clip of noise alone has no clean one."""

    clean: str | None
    clean_scale: float
    noisy_scale: float
    #: Eq. 1's k at 0 dB.
    ratio: float


def pairs_of(benchmark: Benchmark) -> dict[str, WavPair]:
    """By the path of the noisy WAV."""
    clips = benchmark.clips[["machine", "split", "clip_id", "path", "snr_db", "peak_scale", "noise_gain"]]
    clean = {row[:3]: (row.path, row.peak_scale) for row in clips[clips["snr_db"].isna()].itertuples(index=False)}
    return {
        row.path: WavPair(*clean.get(row[:3], (None, 1.0)), row.peak_scale, row.noise_gain / row.peak_scale)
        for row in clips[clips["snr_db"].notna()].itertuples(index=False)
    }


@dataclass(frozen=True)
class Remix:
    """Gives the samples that a build at `snr_db` would write, to within the rounding of 24 bits."""

    folder: Path
    pairs: Mapping[str, WavPair]
    snr_db: float
    bits: int
    balanced: bool

    def __call__(self, row: ClipFacts) -> np.ndarray:
        pair, louder = self.pairs[row.path], noise_ratio(1, 1, self.snr_db)
        share = balanced_share(pair.ratio * louder) if self.balanced else 1.0
        # The noise is the noisy WAV less the clean one.
        mixture = self._read(row.path, row.frames, share * louder / pair.noisy_scale)
        if pair.clean:
            mixture += self._read(pair.clean, row.frames, share * (1 - louder) / pair.clean_scale)
        return mix([(mixture, headroom_scale(mixture, self.bits))], self.bits)[0]

    def _read(self, path: str, frames: int, gain: float) -> np.ndarray:
        """One of our own 24-bit WAVs, times a gain. libsndfile would take as long over it as a detector does."""
        octets = (self.folder / path).read_bytes()
        count = (len(octets) - HEADER_BYTES) // 3
        # Each sample is read as four bytes, of which the lowest belongs to the one before.
        whole = np.ndarray(count, "<i4", octets, HEADER_BYTES - 1, (3,)) >> 8
        kind = np.float32 if self.bits == 16 else np.float64
        return np.multiply(whole, gain * step_of(24), dtype=kind).reshape(frames, -1)


def run_remixed(job: Job) -> dict[str, Outcome]:
    """A worker's task."""
    with uncached():
        return run_job(job)
