"""A simulated room: a box whose walls absorb just enough to give a stated reverberation time."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

import numpy as np

Point = tuple[float, ...]

_SOUND_M_PER_S = 343.0
#: Time and memory grow with the cube of the number of reflections in a row. This is about 4.5 million paths.
MAX_REFLECTIONS = 150
#: What pyroomacoustics is set to. Its responses change with the number of threads, and its defaults between releases.
_CONSTANTS = {
    "num_threads": 1,
    "c": _SOUND_M_PER_S,
    "frac_delay_length": 81,
    "rir_hpf_enable": True,
    "rir_hpf_fc": 10.0,
}
_MOST_TRIALS = 6


class Room(NamedTuple):
    size_m: Point
    rt60_s: float
    machine_at: Point
    noise_at: tuple[Point, ...]
    microphones_at: tuple[Point, ...]

    def __str__(self) -> str:
        distances = ", ".join(f"{math.dist(self.machine_at, it):.2g}" for it in self.microphones_at)
        size = " x ".join(f"{side:g}" for side in self.size_m)
        return f"{size} m, RT60 {self.rt60_s:g} s, microphones {distances} m from the machine"

    @property
    def reflections(self) -> int:
        """The most walls that sound can meet within the reverberation time."""
        return math.ceil(_SOUND_M_PER_S * self.rt60_s * math.hypot(*(1 / side for side in self.size_m)))


class Acoustics(NamedTuple):
    """A WAV with a channel per microphone, for the machine and then for each loudspeaker."""

    wavs: tuple[bytes, ...]
    #: The shortest and the longest reverberation time among all those channels.
    rt60_s: tuple[float, float]


@lru_cache(64)
def simulated(room: Room, rate: int) -> Acoustics:
    """Simulate by image sources. Needs pyroomacoustics.

    Eyring's formula assumes a diffuse field, and a box rings for up to twice as long. So that is only the first guess
    at the walls' loss, which is then corrected by what is measured.
    """
    from scipy.io import wavfile

    width, depth, height = room.size_m
    free_path = 2 * width * depth * height / (width * depth + depth * height + height * width)
    loss = 6 * math.log(10) * free_path / (_SOUND_M_PER_S * room.rt60_s)
    trials = []
    for _ in range(_MOST_TRIALS):
        responses = [_response(room, source, 1 - math.exp(-loss), rate) for source in (room.machine_at, *room.noise_at)]
        times = [reverberation_seconds(channel, rate) for response in responses for channel in response.T]
        excess = (min(times) + max(times)) / 2 / room.rt60_s
        trials.append((abs(excess - 1), responses, (min(times), max(times))))
        if abs(excess - 1) < 0.02:
            break
        loss *= excess
    _, responses, spread = min(trials, key=lambda trial: trial[0])
    files = [io.BytesIO() for _ in responses]
    for file, response in zip(files, responses, strict=True):
        wavfile.write(file, rate, response)
    return Acoustics(tuple(file.getvalue() for file in files), spread)


def _response(room: Room, source: Point, absorption: float, rate: int) -> np.ndarray:
    import pyroomacoustics as pra

    with _constants():
        box = pra.ShoeBox(
            room.size_m,
            fs=rate,
            materials=pra.Material(absorption),
            max_order=room.reflections,
            air_absorption=False,
            ray_tracing=False,
            use_rand_ism=False,
        )
        box.add_source(source)
        box.add_microphone_array(np.array(room.microphones_at).T)
        box.compute_rir()
    farthest = max(math.dist(source, microphone) for microphone in room.microphones_at)
    response = np.zeros((round((room.rt60_s + farthest / _SOUND_M_PER_S) * rate), len(box.rir)), np.float32)
    for channel, (taps,) in zip(response.T, box.rir, strict=True):
        channel[: len(taps)] = taps[: len(channel)]
    return response


@contextmanager
def _constants() -> Iterator[None]:
    from pyroomacoustics import constants

    before = {name: constants.get(name) for name in _CONSTANTS}
    try:
        for name, value in _CONSTANTS.items():
            constants.set(name, value)
        yield
    finally:
        for name, value in before.items():
            constants.set(name, value)


def reverberation_seconds(response: np.ndarray, rate: int) -> float:
    """Schroeder's T30: the slope of the energy that is still to come, over the 30 dB after its first 5 dB of fall."""
    left = np.cumsum(np.square(response[::-1], dtype=np.float64))[::-1]
    decibels = 10 * np.log10(np.maximum(left / left[0], 1e-30))
    first = int(np.argmax(decibels < -5))
    last = first + max(2, int(np.argmax(decibels[first:] < decibels[first] - 30)))
    return -60 / np.polyfit(np.arange(first, last) / rate, decibels[first:last], 1)[0]
