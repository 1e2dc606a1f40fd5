"""Corpora for the rendering benchmarks: ToyADMOS2's names, linked to a few real files so that they are quick to make.

The builder keys nothing on content, so it decodes every link.
"""

import json
from pathlib import Path

import av
import numpy as np
import soundfile

RATE = 48000
SECONDS = 12
SNRS = ["clean", 6, 0, -6]


def write_sound(path, seed):
    """Twelve seconds of a motor-like sound, as quiet as ToyADMOS2 is, as WAV or as ALAC in .mp4. Gives its RMS."""
    random = np.random.default_rng(seed)
    time = np.arange(RATE * SECONDS) / RATE
    tones = sum(np.sin(2 * np.pi * random.uniform(90, 110) * n * time) / n for n in range(1, 6))
    pcm = np.rint(60 * tones + 30 * random.standard_normal(len(time))).astype(np.int16)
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


def link(root, name, target):
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def training_corpus(root: Path, files, clips: int, noises: int):
    """Link `clips` normal recordings and `noises` noise recordings to `files`, and give a spec that trains on all."""
    suffix = files[0].suffix
    for number in range(clips):
        link(root, f"ToyCar/normal/CN031-carB1-speed1_mic1_{number:05}{suffix}", files[number % len(files)])
    for number in range(noises):
        link(root, f"ToyCar/env_noise/N1_mic1_{number:05}{suffix}", files[-1 - number % len(files)])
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
