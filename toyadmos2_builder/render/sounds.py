"""Make a clip's two sounds, the machine and the sum of its noises. Effects are linear, so they serve every SNR."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from toyadmos2_builder.audio.colours import COLOURS, coloured_noise
from toyadmos2_builder.audio.cues import CUE_NAMES, file_cues, sound_cues
from toyadmos2_builder.audio.mix import offsets_of, peak, rms, silence_rms
from toyadmos2_builder.audio.resample import resample
from toyadmos2_builder.audio.wav import FULL_SCALE, as_float
from toyadmos2_builder.benchmark.manifest.effects import Effects, value_in
from toyadmos2_builder.render.chains import Filter, Responses, misfit
from toyadmos2_builder.render.reader import Part, Reader

NO_CUES = (None,) * len(CUE_NAMES)


class Settings(NamedTuple):
    """What the spec says of every clip."""

    sample_rate: int
    resampler: str
    bits: int
    level_each_clip: bool
    balanced: bool


class Frame(NamedTuple):
    """What a clip's parts have in common: the machine's rate, the length at that rate, and the microphone's chain."""

    rate: int
    frames: int
    microphone: Effects
    #: Levels are measured on so many channels as the machine was recorded with: for one, on the first microphone.
    measured: int


class Share(NamedTuple):
    """What the manifest says of one part. Its gain is that of its sound times `weight`."""

    hashes: list[str] | None
    #: What was taken out of each channel.
    offsets: list[float] | None
    rms: float
    weight: float = 1.0


class Sound(NamedTuple):
    """Samples at the output rate, with what was measured on the way. No offset counts toward an RMS."""

    samples: np.ndarray
    shares: Sequence[Share]
    #: Eq. 1's, at the machine's rate and before the microphone.
    source_rms: float
    output_rms: float
    output_peak: float
    #: These are of the machine's excerpt, before any effect.
    source_peak: float | None = None
    is_16_bit: bool = False
    cues: Sequence[float | None] = NO_CUES


class Studio:
    """Makes the sounds of one batch of clips."""

    def __init__(self, reader: Reader, responses: Responses, settings: Settings) -> None:
        self._reader, self._responses, self._settings = reader, responses, settings

    def machine(self, part: Part, frame: Frame) -> Sound:
        """The audio around the excerpt rings into it, and after its chain it has the RMS that it had before."""
        chain, microphone = self._filter(part.effects, frame), self._filter(frame.microphone, frame)
        around = microphone.needs(0, frame.frames)
        before, frames = chain.needs(*around)
        before = min(before, part.start)
        frames = max(part.frames, min(frames, min(it.header.frames for it in part.recordings) - part.start))
        read, hashes = self._reader.read(part._replace(start=part.start - before, frames=before + frames))
        stored = read[before : before + part.frames]
        cues = (*sound_cues(stored, part.rate), *file_cues([recording.header for recording in part.recordings]))
        samples, offsets, level = self._measured(stored, part, frame.rate, part.frames)
        if len(read) > len(stored):
            samples = as_float(read, np.float64) - offsets
        samples = chain.applied(samples, before, *around)
        if part.effects and (wet := _level(samples[around[0] :][: frame.frames], frame.measured)):
            samples = samples * steady(level / wet)
        is_16_bit = stored.dtype == np.int16 or not (stored[:4096] * FULL_SCALE % 1).any()
        sound = self._finished(samples, microphone, frame, [Share(hashes, offsets, level)], level)
        return sound._replace(
            source_peak=peak(stored), is_16_bit=is_16_bit and not (part.effects or frame.microphone), cues=cues
        )

    def noise(self, parts: Sequence[Part], frame: Frame, *, allow_silence: bool) -> Sound | None:
        """The noises added up, or None if one is silent. Those that go to one channel are brought to the first's level.

        Only a noise's own excerpt is used, because what lies before it may belong to the other side of the split.
        """
        microphone = self._filter(frame.microphone, frame)
        around, measured = microphone.needs(0, frame.frames), frame.measured
        sums: dict[int, np.ndarray] = {}
        shares, routes = [], [value_in(part.effects, "to_channel", 0) for part in parts]
        for part, route in zip(parts, routes, strict=True):
            chain = self._filter(part.effects, frame)
            samples, share = self._excerpt(part, frame.rate, math.ceil(frame.frames * chain.speed))
            if share.rms < silence_rms(self._settings.bits) and not allow_silence:
                return None
            samples = chain.applied(samples, 0, *around)
            if route and samples.shape[1] > 1:
                samples = samples[:, route - 1 : route]
            if chain.kernel or chain.speed != 1:
                share = share._replace(rms=_level(samples[around[0] :][: frame.frames], measured))
            if route in sums and sums[route].shape != samples.shape:
                raise misfit()
            sums[route] = sums[route] + samples if route in sums else samples
            shares.append(share)
        if len(parts) == 1 and not routes[0]:
            return self._finished(sums[0], microphone, frame, shares, shares[0].rms)
        if list(sums) not in ([0], list(range(1, len(sums) + 1))):
            raise misfit()
        levels = {route: _level(samples[around[0] :][: frame.frames], measured) for route, samples in sums.items()}
        weights = {route: steady(levels[routes[0]] / level) for route, level in levels.items()}
        # Excerpts are never quite unrelated, so each gets its share of the RMS that their sum really has.
        apart = {
            it: math.hypot(*(share.rms for share, own in zip(shares, routes, strict=True) if own == it)) for it in sums
        }
        shares = [
            share._replace(rms=steady(share.rms * levels[route] / apart[route]), weight=weights[route])
            for share, route in zip(shares, routes, strict=True)
        ]
        samples = sums[0] if 0 in sums else np.hstack([sums[route] * weights[route] for route in sums])
        return self._finished(samples, microphone, frame, shares, levels[routes[0]])

    def _filter(self, effects: Effects, frame: Frame) -> Filter:
        return Filter(effects, self._responses, frame.rate, self._settings.resampler)

    def _excerpt(self, part: Part, rate: int, frames: int) -> tuple[np.ndarray, Share]:
        """So many frames of a noise at the machine's rate. One that is shorter loops."""
        wanted = -(-frames * part.rate // rate)
        if part.recordings:
            stored, hashes = self._reader.read(part)
            stored = np.resize(stored, (wanted, stored.shape[1])) if len(stored) < wanted else stored
        else:
            colour, seed, *_ = next(effect for effect in part.effects if effect.name in COLOURS)
            stored, hashes = coloured_noise(colour, seed, wanted, part.rate), None
        samples, offsets, level = self._measured(stored, part, rate, frames)
        return samples, Share(hashes, offsets if hashes else None, level)

    def _measured(
        self, stored: np.ndarray, part: Part, rate: int, frames: int
    ) -> tuple[np.ndarray, list[float], float]:
        """The samples less their offsets, at the machine's rate; those offsets; and the RMS."""
        samples = as_float(stored, np.float64)
        means = [steady(mean) for mean in offsets_of(samples)]
        offsets = list(part.offsets) or means if part.recordings else [0.0]
        # The squares of 16-bit values add up exactly, in any order.
        level = _about(rms(samples, any_order=True), means) if stored.dtype == np.int16 and part.rate == rate else None
        if any(offsets):
            samples = samples - offsets
        remaining = np.subtract(means, offsets)
        samples = resample(samples, part.rate, rate, self._settings.resampler)[:frames]
        if level is None:
            level = rms(samples - remaining if remaining.any() else samples)
        return samples, offsets, steady(level)

    def _finished(
        self,
        samples: np.ndarray,
        microphone: Filter,
        frame: Frame,
        shares: Sequence[Share],
        level: float,
    ) -> Sound:
        samples = microphone.applied(samples, microphone.behind, 0, frame.frames)
        output = np.ascontiguousarray(
            resample(samples, frame.rate, self._settings.sample_rate, self._settings.resampler)
        )
        heard = output[:, : frame.measured]
        return Sound(output, shares, level, _about(rms(heard, any_order=True), offsets_of(heard)), peak(output))


def _level(samples: np.ndarray, channels: int) -> float:
    """The RMS on the first so many channels."""
    heard = samples[:, :channels]
    return steady(rms(heard - offsets_of(heard)))


def _about(level: float, means: Sequence[float]) -> float:
    """An RMS over all channels, without their offsets."""
    return math.sqrt(max(0.0, level**2 - fmean(mean**2 for mean in means)))


def steady(value: float) -> float:
    """Drop the last bits, which after resampling depend on the processor, so that they do not reach the manifest."""
    return float(f"{value:.12g}")
