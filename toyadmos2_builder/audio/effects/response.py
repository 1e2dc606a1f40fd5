"""Measured impulse responses."""

import math

import numpy as np

from toyadmos2_builder.audio.decode import Decoded, decode, probe
from toyadmos2_builder.audio.effects.kernel import Kernel
from toyadmos2_builder.audio.mix import silence_rms
from toyadmos2_builder.audio.resample import resample
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.base.errors import AudioError

#: A cathedral rings for about ten seconds.
MAX_SECONDS = 20
MAX_CHANNELS = 32
#: The resampler rings for fewer samples than this, at the lower of its two rates.
RINGING_FRAMES = 256


def read_response(source: Source) -> Decoded:
    """Raises `AudioError` if the file is damaged, past a limit, or silent on some channel."""
    header = probe(source)
    if header.frames > MAX_SECONDS * header.rate:
        raise AudioError(
            f"{source} lasts {header.frames / header.rate:,.1f} s; the limit for a response is {MAX_SECONDS} s. "
            "Cut it where it has died away. A recorded sweep must be deconvolved first."
        )
    if header.channels > MAX_CHANNELS:
        raise AudioError(
            f"{source} has {header.channels} channels; the limit for a response is {MAX_CHANNELS}. Save fewer."
        )
    decoded = decode(source)
    # Dither alone reaches a step or two.
    least = 4 * silence_rms(16 if decoded.stored.dtype == np.int16 else 24)
    if len(silent := np.flatnonzero(np.abs(decoded.samples).max(axis=0, initial=0) <= least)):
        raise AudioError(f"{source} is silent on channel {silent[0] + 1}. Use another response, or drop that channel.")
    return decoded


def at_rate(taps: np.ndarray, rate: int, new_rate: int, resampler: str) -> Kernel:
    """A response for samples of another rate, with the same gain and delay at each frequency."""
    if rate == new_rate:
        return Kernel(taps.astype(np.float64))
    # The resampler rings before the first tap too, and cutting that off would colour the sound.
    step = rate // math.gcd(rate, new_rate)
    room = step * math.ceil(RINGING_FRAMES * max(1, rate / new_rate) / step)
    padded = np.pad(taps, ((room, room), (0, 0)))
    return Kernel(resample(padded, rate, new_rate, resampler) * (rate / new_rate), room * new_rate // rate)
