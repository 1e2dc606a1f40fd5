"""A clip with a scene, worked out from its manifest row by the rules of docs/manifest.md, with SciPy alone."""

import base64
import io
import json
from fractions import Fraction

import numpy as np
import pandas as pd
import soundfile
import soxr
from scipy import signal
from scipy.special import ndtri

#: More than any response or filter in the tests rings for, in seconds.
AROUND = 1


def through(samples, text, rate, corpus, rooms):
    """The effects but for speed, on (frames, channels)."""
    for effect in json.loads(text) if isinstance(text, str) else ():
        name, value = next(iter(effect.items()))
        if name in ("response", "room"):
            file = corpus / value if name == "response" else io.BytesIO(base64.b64decode(rooms[value]))
            taps, own_rate = soundfile.read(file, always_2d=True)
            assert own_rate == rate
            samples = signal.fftconvolve(samples, taps, axes=0)[: len(samples)]
        elif name == "gain_db":
            samples = samples * 10 ** (value / 20)
        elif name.endswith("_hz"):
            samples = signal.sosfilt(signal.butter(4, value, name[:-3], fs=rate, output="sos"), samples, axis=0)
    return samples


def effect_of(text, name, default=None):
    return next((it[name] for it in (json.loads(text) if isinstance(text, str) else ()) if name in it), default)


def played(samples, start, frames, text, rate):
    """The clip's frames with a second on each side, mirrored where there is none, at the chain's speed."""
    speed = Fraction(str(effect_of(text, "speed", 1)))
    edge = speed.denominator * -(-2 * AROUND * rate // speed.denominator)
    wide = int(edge * speed)
    samples = np.pad(samples, ((wide, wide + int(frames * speed)), (0, 0)), "reflect")[start:]
    if speed != 1:
        samples = soxr.resample(samples, speed.numerator, speed.denominator, "VHQ")
    return samples[edge - AROUND * rate : edge + frames + AROUND * rate]


def read(corpus, paths, channels):
    files = [soundfile.read(corpus / path, always_2d=True)[0] for path in paths]
    return np.stack([it[:, n - 1 if it.shape[1] > 1 else 0] for it, n in zip(files, channels, strict=True)], axis=1)


def parts(row, corpus, rooms):
    """The machine and the noise before the microphone, with their gains, and a second on each side."""
    rate, frames = int(row.source_rate), round(row.frames * row.source_rate / row.sample_rate)
    if not effect_of(row.signal_effects, "speed"):
        frames = int(row.source_frames)
    machine, noise = 0, np.zeros((frames + 2 * AROUND * rate, 1))
    if row.recording is not None:
        whole = read(corpus, row.recording, row.channel) - row.signal_offset
        machine = played(whole, int(row.start), frames, row.signal_effects, rate)
        machine = through(machine, row.signal_effects, rate, corpus, rooms)
        heard = machine[AROUND * rate :][:frames, : len(row.channel)]
        machine = machine * row.signal_gain * row.signal_rms / np.sqrt(heard.var(axis=0).mean())
    for prefix in (name[:-5] for name in row.index if name.startswith("noise") and name.endswith("_gain")):
        own = pd.Series({name[len(prefix) + 1 :]: row[name] for name in row.index if name.startswith(f"{prefix}_")})
        if own.gain:
            wanted = int(np.ceil(frames * Fraction(str(effect_of(own.effects, "speed", 1)))))
            one = played(_excerpt(own, corpus, wanted, rate), 0, frames, own.effects, rate)
            one = own.gain * through(one, own.effects, rate, corpus, rooms)
            if channel := effect_of(own.effects, "to_channel"):
                one = one * (np.arange(row.channels) == channel - 1)
            noise = noise + one
    return machine, noise, frames


def _excerpt(own, corpus, frames, rate):
    needed = int(np.ceil(frames * own.rate / rate))
    if own.recording is None:
        bits = np.random.PCG64(effect_of(own.effects, "white")).random_raw(needed)
        samples = ndtri(((bits >> np.uint64(12)) + 0.5) / 2**52)[:, None]
    else:
        samples = read(corpus, own.recording, own.channel)[int(own.start) :][: int(own.frames)] - own.offset
        samples = samples[np.arange(needed) % len(samples)]
    return (samples if own.rate == rate else soxr.resample(samples, own.rate, rate, "VHQ"))[:frames]


def worst_steps(benchmark, corpus):
    """The largest gap between a WAV and what its row says, in steps."""
    rooms, worst = benchmark.manifest.metadata.get("rooms"), 0
    for _, row in benchmark.clips.iterrows():
        machine, noise, frames = parts(row, corpus, rooms)
        rate = int(row.source_rate)
        mixed = through(machine + noise, row.microphone_effects, rate, corpus, rooms)[AROUND * rate :][:frames]
        if rate != row.sample_rate:
            mixed = soxr.resample(mixed, rate, row.sample_rate, "VHQ")
        found = soundfile.read(benchmark.folder / row.path, always_2d=True)[0]
        assert found.shape == mixed.shape == (row.frames, row.channels)
        worst = max(worst, np.abs(found - mixed).max() * 2 ** (row.bits - 1))
    return worst
