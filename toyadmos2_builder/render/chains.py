"""Put samples through a chain of effects, in the steady state."""

import io
from collections.abc import Mapping
from functools import lru_cache, reduce

import numpy as np

from toyadmos2_builder.audio.effects.filters import HIGHEST_CUTOFF, butterworth
from toyadmos2_builder.audio.effects.kernel import Kernel, gain
from toyadmos2_builder.audio.effects.response import at_rate, read_response
from toyadmos2_builder.audio.effects.speed import as_ratio, needed, played
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.base.errors import AudioError
from toyadmos2_builder.benchmark.manifest.effects import Effect, Effects, value_in

#: By `Effect.response`, a response's file, or a simulated one's WAV.
Responses = Mapping[str, Source | bytes]


class Filter:
    """A chain at one rate: a change of speed, and then one kernel.

    Raises:
        AudioError: a response is damaged or has changed, or the effects do not fit each other.
    """

    def __init__(self, effects: Effects, responses: Responses, rate: int, resampler: str) -> None:
        self._resampler = resampler
        self.speed = as_ratio(value_in(effects, "speed", 1.0))
        found = ((effect, responses.get(effect.response or "")) for effect in effects)
        stamped = ((effect, it, it.stamp() if isinstance(it, Source) else "") for effect, it in found)
        kernels = [kernel for each in stamped if (kernel := _kernel(*each, rate, resampler))]
        self.channels = max((kernel.taps.shape[1] for kernel in kernels), default=1)
        if any(kernel.taps.shape[1] not in (1, self.channels) for kernel in kernels):
            raise misfit()
        self.kernel = reduce(Kernel.then, kernels) if kernels else None
        self.behind, self.ahead = (self.kernel.behind, self.kernel.ahead) if self.kernel else (0, 0)

    def needs(self, before: int, frames: int) -> tuple[int, int]:
        """The samples that it must be given, before and from a clip's start, in order to give so many."""
        return needed(self.speed, before + self.behind, frames + self.ahead)

    def applied(self, samples: np.ndarray, start: int, before: int, frames: int) -> np.ndarray:
        """What is heard before and from the sample `start`. Where the samples run out, they are mirrored.

        A mirror leaves no gap in the sound and no step, so no fade and no click tells where a recording starts.
        """
        earlier, later = self.needs(before, frames)
        lacking = (max(0, earlier - start), max(0, start + later - len(samples)))
        if any(lacking):
            samples = np.pad(samples, (lacking, (0, 0)), "reflect")
        samples = samples[start + lacking[0] - earlier :][: earlier + later]
        if self.speed != 1:
            samples = played(samples, self.speed, before + self.behind, frames + self.ahead, self._resampler)
        if 1 < samples.shape[1] != self.channels > 1:
            raise misfit()
        return self.kernel.applied(samples) if self.kernel else samples


def misfit() -> AudioError:
    """The planner has checked this, so only a manifest that was made in another way can have it."""
    return AudioError("The manifest has effects that do not fit a clip's channels or rate. Build from the spec.")


@lru_cache(64)
def _kernel(effect: Effect, response: Source | bytes | None, stamp: str, rate: int, resampler: str) -> Kernel | None:
    """A file is read again when its `stamp` changes."""
    if isinstance(response, Source):
        decoded = read_response(response)
        if (decoded.sha256, decoded.rate) != (effect.sha256, effect.rate):
            raise AudioError(
                f"{response} has changed its samples or its rate. Restore it, or build again from the spec."
            )
        return at_rate(decoded.samples, decoded.rate, rate, resampler)
    if response is not None:
        from scipy.io import wavfile

        own_rate, taps = wavfile.read(io.BytesIO(response))
        return at_rate(taps.reshape(len(taps), -1), own_rate, rate, resampler)
    if effect.name.endswith("pass_hz"):
        if effect.value > HIGHEST_CUTOFF * rate:
            raise misfit()
        return butterworth(effect.name.removesuffix("_hz"), effect.value, rate)
    return gain(effect.value) if effect.name == "gain_db" else None
