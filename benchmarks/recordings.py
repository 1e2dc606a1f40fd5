"""Corpora for the rendering benchmarks, under ToyADMOS2's names. No two files that a build uses are copies."""

import json
from functools import cache
from pathlib import Path

import av
import numpy as np
import soundfile

RATE = 48000
SECONDS = 12
SNRS = ["clean", 6, 0, -6]


@cache
def _tones(seed):
    random, time = np.random.default_rng(seed), np.arange(RATE * SECONDS) / RATE
    return 60 * sum(np.sin(2 * np.pi * random.uniform(90, 110) * n * time) / n for n in range(1, 6))


def write_sound(path, seed):
    """Twelve seconds of a motor-like sound, as quiet as ToyADMOS2 is, as WAV or as ALAC in .mp4. Gives its RMS."""
    pcm = np.rint(_tones(seed % 16) + 30 * np.random.default_rng(seed).standard_normal(RATE * SECONDS)).astype(np.int16)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".wav":
        soundfile.write(path, pcm, RATE)
    else:
        with av.open(str(path), "w") as container:
            stream = container.add_stream("alac", rate=RATE, layout="mono", format="s16p")
            frame = av.AudioFrame.from_ndarray(pcm[None], format="s16p", layout="mono")
            frame.sample_rate = RATE
            container.mux([*stream.encode(frame), *stream.encode(None)])
    return float(np.sqrt(np.mean((pcm / 32768) ** 2)))


def write_shuffled(stream, path, seed):
    """An ALS stream's frames in another order, which is other audio at the same cost. Nothing here can encode ALS."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(stream)) as source, av.open(str(path), "w") as container:
        own = container.add_stream_from_template(source.streams[0], opaque=True)
        settings = bytearray(source.streams[0].codec_context.extradata)
        # The flag of the checksum, which no longer holds.
        settings[settings.index(b"ALS\0") + 21] &= 0x7F
        own.codec_context.extradata = bytes(settings)
        *frames, last = (packet for packet in source.demux() if packet.size)
        for place, packet in enumerate(
            [*(frames[n] for n in np.random.default_rng(seed).permutation(len(frames))), last]
        ):
            packet.stream, packet.pts, packet.dts = own, place * frames[0].duration, place * frames[0].duration
            container.mux(packet)


def link(root, name, target):
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def training_corpus(root: Path, write, suffix: str, clips: int, noises: int):
    """Have `write(path, seed)` make normal recordings and noise, and give a spec that trains on all of the first."""
    for number in range(clips):
        write(root / f"ToyCar/normal/CN031-carB1-speed1_mic1_{number:05}{suffix}", number)
    for number in range(noises):
        write(root / f"ToyCar/env_noise/N1_mic1_{number:05}{suffix}", clips + number)
    source = {"noise": "N1", "train": clips, "test": {"normal": 0, "anomaly": 0}}
    spec = {
        "spec_version": 1,
        "name": "speed",
        "mix": {"snr_db": SNRS, "level": 0.002},
        "machines": {"ToyCar": {"source": source}},
    }
    file = root.with_suffix(".json")
    file.write_text(json.dumps(spec))
    return file
