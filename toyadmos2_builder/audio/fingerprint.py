"""A recording's random fluctuation, as a 32-bit word for each 16 ms. A copy shares it, and another take does not.

Each bit says whether the balance between two neighbouring bands rises or falls (after Haitsma and Kalker, 2002). So it
outlasts a change of gain, sign, rate or codec, and tells nothing of the spectrum, which all takes of a machine share.
"""

from typing import NamedTuple

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from toyadmos2_builder.audio.decode import Decoded, probe, scan
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.audio.wav import as_float

_RATE, _FRAME, _STEP = 4000, 1024, 256
#: Band energies change slowly, so this many words are interpolated from each frame. A copy may start anywhere.
_WORDS_A_STEP = 4
WORDS_A_SECOND = _RATE * _WORDS_A_STEP / _STEP
#: 64 bands of 7 bins, from 172 to 1,922 Hz. No two bits share a band, or words would collide far more often.
_BINS = slice(44, 44 + 64 * 7)
_WINDOW = np.hanning(_FRAME + 1)[:-1].astype(np.float32)
_SUMS = np.repeat(np.eye(64, dtype=np.float32), 2 * 7, axis=0)
#: Catmull and Rom's weights of four frames, for each word between the middle two.
_BETWEEN = (
    np.vander(np.arange(_WORDS_A_STEP) / _WORDS_A_STEP, 4)
    @ np.array([[-1, 3, -3, 1], [2, -5, 4, -1], [-1, 0, 1, 0], [0, 2, 0, 0]])
    / 2
).astype(np.float32)
#: Far under a 24-bit step. Silence and constants give the word 0, which means nothing.
_LEAST_ENERGY = 1e-14


class Fingerprint(NamedTuple):
    """Of a whole recording. Its hash still tells an exact copy of one that is too short for words."""

    #: (channels, words)
    words: np.ndarray
    #: Empty for digital silence, which is like all other silence without being a copy.
    sha256: str


class _Fingerprinter:
    """Takes a recording block by block, and holds about a kilobyte for each second and channel."""

    def __init__(self, rate: int, channels: int) -> None:
        self._stream = soxr.ResampleStream(rate, _RATE, channels, quality="LQ")
        self._waiting = np.zeros((0, channels), np.float32)
        self._balances = [np.zeros((channels, 0, 32), np.float16)]

    def add(self, block: np.ndarray, *, last: bool = False) -> None:
        """Take (frames, channels) samples."""
        from scipy.fft import rfft

        samples = np.concatenate([self._waiting, self._stream.resample_chunk(as_float(block), last)])
        count = max(0, (len(samples) - _FRAME) // _STEP + 1)
        self._waiting = samples[count * _STEP :]
        if count:
            frames = sliding_window_view(np.ascontiguousarray(samples.T), _FRAME, axis=1)[:, ::_STEP]
            energies = np.square(rfft(frames * _WINDOW)[..., _BINS].view(np.float32)) @ _SUMS + _LEAST_ENERGY
            self._balances.append(np.log(energies[..., ::2] / energies[..., 1::2]).astype(np.float16))

    def words(self) -> np.ndarray:
        """(channels, words), once all blocks are in."""
        self.add(self._waiting[:0], last=True)
        return np.stack([_words(own.astype(np.float32)) for own in np.concatenate(self._balances, axis=1)])


def words_of(samples: np.ndarray, rate: int) -> np.ndarray:
    """The words of (frames, channels) samples, as (channels, words)."""
    fingerprinter = _Fingerprinter(rate, samples.shape[1])
    fingerprinter.add(samples)
    return fingerprinter.words()


def read_fingerprint(source: Source) -> Fingerprint:
    """Decode a recording in bounded memory. Raises `AudioError` if it is damaged."""
    header, heard = probe(source), []
    fingerprinter = _Fingerprinter(header.rate, header.channels)

    def add(block: np.ndarray) -> None:
        heard.append(block.any())
        fingerprinter.add(block)

    sha256 = scan(source, add)[1]
    return Fingerprint(fingerprinter.words(), sha256 if any(heard) else "")


def fingerprint_of(decoded: Decoded) -> Fingerprint:
    """As `read_fingerprint`, of a recording that is decoded anyway."""
    return Fingerprint(words_of(decoded.stored, decoded.rate), decoded.sha256 if decoded.stored.any() else "")


def _words(balances: np.ndarray) -> np.ndarray:
    if len(changes := balances[2:] - balances[:-2]) < 2:
        return np.zeros(0, np.uint32)
    padded = np.concatenate([changes[:1], changes, changes[-1:]])
    bits = _BETWEEN @ sliding_window_view(padded, 4, axis=0).transpose(0, 2, 1) > 0
    return np.packbits(bits).view("<u4")
