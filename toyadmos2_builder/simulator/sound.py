"""The sound of one take: a toy or a noise, and what each microphone makes of it.

A toy is its motor's harmonics and its friction, through the resonances of its body. A defect adds a band of sound that
pulses as the wheels turn. All filters are products of spectra. The toys, the noises and the microphones are the same
for every seed, which draws only what differs from take to take.
"""

import hashlib
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from toyadmos2_builder.audio.wav import FULL_SCALE
from toyadmos2_builder.simulator.design import SAMPLE_RATE, Noise, Take, ToySeries


class Defect(NamedTuple):
    """A band of sound. `pulses` come in each turn of the wheels; with `tone`, it whines rather than rasps."""

    centre_hz: float
    octaves: float
    pulses: float
    sharpness: float
    tone: bool = False


class Toy(NamedTuple):
    #: The motor's turns a second at speed 1, and what each step of speed adds.
    motor_hz: float
    step_hz: float
    #: Turns of the motor to one of the wheels.
    gearing: float
    friction_db: float
    first_condenser: int
    defects: dict[str, Defect]


TOYS = {
    "ToyCar": Toy(
        *(168.0, 18.0, 21.0, -6.0, 4),
        {
            "a": Defect(900, 0.3, 2, 1, tone=True),  # bent shaft
            "b": Defect(2600, 0.4, 3, 4),  # deformed gears
            "c": Defect(3900, 0.2, 1, 0.5, tone=True),  # melted gears
            "d": Defect(1500, 0.5, 1, 6),  # damaged wheels
        },
    ),
    "ToyTrain": Toy(
        *(95.0, 19.0, 14.0, -2.0, 5),
        {
            "a": Defect(3000, 0.5, 0.7, 8),  # obstructing stone
            "b": Defect(1800, 0.4, 1.3, 6),  # disjointed rail
            "c": Defect(2300, 0.3, 2, 1, tone=True),  # broken shaft
            "d": Defect(1100, 0.4, 1, 3),  # flat tire
        },
    ),
}
#: A defect's level against the healthy toy's.
DAMAGE_DB = {"L": -20.0, "M": -13.0, "H": -6.0}
#: For each noise: its slope in dB an octave above 300 Hz, how far its level swings in dB, and the pitch of its hum.
NOISES = {1: (-3.0, 1.0, 100.0), 2: (-1.5, 3.0, 0.0), 3: (-6.0, 1.5, 60.0), 4: (-4.0, 5.0, 310.0)}
LEVEL_RMS = 0.02
_TABLE = 2**15


def record(take: Take, frames: int, seed: int) -> list[np.ndarray]:
    """Give int16 samples of shape (frames, 1) for each of the take's microphones, which all hear one event.

    Every file is brought to a level that is drawn without regard to the label, so that loudness is no cue.
    """
    sound = take.sound
    identity = (seed, sound.machine, sound.name, take.number)
    random = _generator(*identity)
    level_db = random.normal(0, 0.4)
    if isinstance(sound, Noise):
        event = _noise(sound, frames, random)
    else:
        event = _toy(sound, frames, random)
        level_db += 0.5 * (sound.speed - 3)
    files = []
    for mic in take.microphones:
        response, gain_db = _microphone(sound.machine, mic, frames)
        heard = _unit(np.fft.irfft(event * response, frames)) + _white(frames, _generator(*identity, mic)) * 0.01
        steps = _unit(heard) * float(FULL_SCALE * LEVEL_RMS * _gain(level_db + gain_db))
        files.append(np.rint(steps).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)[:, None])
    return files


def _toy(series: ToySeries, frames: int, random: np.random.Generator) -> np.ndarray:
    """The spectrum of one run of a toy."""
    toy = TOYS[series.machine]
    pitch, harmonics, body = _build(series.machine, series.model, series.unit, frames)
    motor_hz = (toy.motor_hz + toy.step_hz * (series.speed - 1)) * pitch * (1 + random.normal(0, 0.002))
    turns = np.cumsum(1 + 0.002 * _drift(frames, random), dtype=np.float64) * (motor_hz / SAMPLE_RATE)
    partials = harmonics[: int(12_000 / motor_hz)]
    motor = _periodic(partials * _gain(random.normal(0, 0.7, len(partials))), turns, random)
    friction = _white(frames, random) * float(_gain(toy.friction_db + random.normal(0, 0.4)))
    spectrum = _unit(np.fft.rfft(motor + friction) * body)
    if series.defect:
        fault = _defect(toy.defects[series.defect], turns, toy.gearing, motor_hz, random)
        spectrum += _unit(fault) * float(_gain(DAMAGE_DB[series.damage] + random.normal(0, 1.5)))
    return spectrum


def _defect(
    defect: Defect, turns: np.ndarray, gearing: float, motor_hz: float, random: np.random.Generator
) -> np.ndarray:
    frames = len(turns)
    if defect.tone:
        # Odd multiples of half the motor's rate, which fall between its own harmonics.
        source = _periodic(np.arange(1, int(24_000 / motor_hz)) % 2, turns / 2, random)
    else:
        source = _white(frames, random)
    angle = (2 * np.pi * (turns * (defect.pulses / gearing) + random.random())).astype(np.float32)
    pulses = np.exp(defect.sharpness * (np.cos(angle) - 1))
    return np.fft.rfft(source * pulses) * _band(frames, defect.centre_hz, defect.octaves)


def _noise(noise: Noise, frames: int, random: np.random.Generator) -> np.ndarray:
    _, swing_db, hum_hz = NOISES[noise.kind]
    sound = _white(frames, random)
    if hum_hz:
        sound += 0.2 * _periodic(1 / np.arange(1, 9), np.arange(frames) * (hum_hz / SAMPLE_RATE), random)
    sound *= _gain(swing_db * _drift(frames, random))
    tilt = _gain(np.float32(random.normal(0, 0.15 * swing_db)) * (_octaves(frames) - 10))
    return np.fft.rfft(sound) * _room(noise, frames) * tilt


@lru_cache(maxsize=8)
def _build(machine: str, model: str, unit: int, frames: int) -> tuple[float, np.ndarray, np.ndarray]:
    """A unit's pitch against the usual, its harmonics' levels and its body's response. A model's units are alike."""
    shared, own = _generator(machine, model), _generator(machine, model, unit)
    pitch = shared.uniform(0.88, 1.12) * own.uniform(0.99, 1.01)
    harmonics = _gain(shared.normal(0, 5, 200) + own.normal(0, 1, 200)) / np.arange(1, 201) ** 0.7
    return pitch, harmonics, _colour(frames, -3.0, 7, 12.0, shared) * _colour(frames, 0.0, 4, 1.5, own)


@lru_cache(maxsize=2)
def _room(noise: Noise, frames: int) -> np.ndarray:
    return _colour(frames, NOISES[noise.kind][0], 5, 8.0, _generator(noise.name)) * _pass_band(frames, 40, 9_000)


@lru_cache(maxsize=8)
def _microphone(machine: str, mic: int, frames: int) -> tuple[np.ndarray, float]:
    """A microphone's response, with the delay of its distance, and its sensitivity in dB. Condensers hear wider."""
    random = _generator(machine, "microphone", mic)
    condenser = mic >= TOYS[machine].first_condenser
    band = _pass_band(frames, 30, 14_000) if condenser else _pass_band(frames, 120, 6_000)
    delay = np.exp(-2j * np.pi * np.fft.rfftfreq(frames) * random.integers(10, 60))
    response = band * _colour(frames, 0.0, 6, 7.0 if condenser else 3.0, random) * delay
    return response.astype(np.complex64), random.uniform(-1, 1) + (2.0 if condenser else 0.0)


def _colour(frames: int, slope_db: float, peaks: int, peak_db: float, random: np.random.Generator) -> np.ndarray:
    """A response that slopes above 300 Hz, with resonances between 250 Hz and 7 kHz."""
    decibels = np.float32(slope_db) * np.maximum(_octaves(frames) - float(np.log2(300)), 0)
    for _ in range(peaks):
        centre_hz, octaves = 250 * 28 ** random.random(), random.uniform(0.08, 0.3)
        decibels += peak_db * random.uniform(0.4, 1) * _band(frames, centre_hz, octaves)
    return _gain(decibels)


def _band(frames: int, centre_hz: float, octaves: float) -> np.ndarray:
    return np.exp(-0.5 * np.square((_octaves(frames) - float(np.log2(centre_hz))) / octaves).clip(max=60))


def _pass_band(frames: int, low_hz: float, high_hz: float) -> np.ndarray:
    hertz = np.exp2(_octaves(frames))
    return 1 / np.sqrt((1 + (low_hz / hertz) ** 4) * (1 + (hertz / high_hz) ** 4))


@lru_cache(maxsize=1)
def _octaves(frames: int) -> np.ndarray:
    """Each bin's octaves above 1 Hz."""
    return np.log2(np.fft.rfftfreq(frames, 1 / SAMPLE_RATE).clip(min=1)).astype(np.float32)


def _periodic(amplitudes: np.ndarray, turns: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Harmonics in random phases, read from a table of one period, so that their number costs nothing."""
    partials = np.zeros(len(amplitudes) + 1, np.complex64)
    partials[1:] = amplitudes * np.exp(2j * np.pi * random.random(len(amplitudes)))
    return _unit(np.fft.irfft(partials, _TABLE))[(turns * _TABLE).astype(np.int64) & (_TABLE - 1)]


def _drift(frames: int, random: np.random.Generator) -> np.ndarray:
    """A slow random curve, of about unit size, that turns four times a second."""
    step = SAMPLE_RATE // 4
    knots = random.standard_normal(frames // step + 2, np.float32)
    return (knots[:-1, None] + np.diff(knots)[:, None] * np.arange(step, dtype=np.float32) / step).ravel()[:frames]


def _white(frames: int, random: np.random.Generator) -> np.ndarray:
    """White noise of unit RMS. It is uniform, which is quick to draw, and as good as Gaussian once filtered."""
    return (random.random(frames, np.float32) - 0.5) * 12**0.5


def _unit(values: np.ndarray) -> np.ndarray:
    """Scale samples or a spectrum to unit RMS."""
    return values / float(np.sqrt(np.mean(np.square(np.abs(values)))))


def _gain(decibels: np.ndarray | float) -> np.ndarray:
    return np.exp(decibels * 0.11512925)


def _generator(*identity: object) -> np.random.Generator:
    digest = hashlib.sha256("/".join(map(str, identity)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))
