"""Plant artefacts in healthy drone flights, and see what the audit finds in the manifest alone."""

import argparse
import io
import tempfile
from collections import Counter
from pathlib import Path
from time import process_time
from timeit import repeat

import numpy as np
import pandas as pd
import soundfile
import soxr
from scipy import signal

import toyadmos2_builder
from benchmarks.drone import DRONE
from toyadmos2_builder.audio.cues import sound_cues
from toyadmos2_builder.audio.resample import resample

RATE = 16_000
TAKES = 12
SPEC = {
    "spec_version": 1,
    "name": "flights",
    "machines": {"Drone": {"source": {"train": TAKES, "test": {"normal": TAKES, "anomaly": TAKES}}}},
}


def _resampled(sound, _):
    return soxr.resample(soxr.resample(sound, RATE, 12_000), 12_000, RATE)


def _through_mp3(sound, _):
    file = io.BytesIO()
    soundfile.write(file, sound, RATE, format="MP3", compression_level=0.85, bitrate_mode="CONSTANT")
    file.seek(0)
    return soundfile.read(file)[0][: len(sound)]


def _hum(hertz):
    def add(sound, random):
        angles = 2 * np.pi * (random.normal(hertz, 0.03) * np.arange(len(sound)) / RATE + random.random())
        return sound + 0.2 * sound.std() * np.sin(angles)

    return add


def _zeros(seconds, anywhere):
    def blank(sound, random):
        start = random.integers(len(sound) // 2) * anywhere
        return np.where(np.isin(np.arange(len(sound)), start + np.arange(round(seconds * RATE))), 0, sound)

    return blank


def _click(sound, random):
    return sound + 20 * sound.std() * (np.arange(len(sound)) == random.integers(len(sound)))


#: What is done to a flight's samples, and the code that should name it. A fault could cause the last two.
IN_SOUND = {
    "resampled to 12 kHz and back": (_resampled, "band-edge"),
    "MP3, decoded to WAV": (_through_mp3, "band-edge"),
    "cut below 400 Hz": (
        lambda sound, _: signal.sosfilt(signal.butter(10, 400, "highpass", fs=RATE, output="sos"), sound),
        "band-edge",
    ),
    "clipped at 1.5 x RMS": (lambda sound, _: sound.clip(-1.5 * sound.std(), 1.5 * sound.std()), "flat-tops"),
    "50 ms of leading zeros": (_zeros(0.05, anywhere=False), "digital-silence"),
    "a dropout of 5 ms": (_zeros(0.005, anywhere=True), "digital-silence"),
    "DC of 0.2 x RMS": (lambda sound, _: sound + 0.2 * sound.std(), "dc-offset"),
    "DC of either sign": (lambda sound, random: sound + random.choice([-0.2, 0.2]) * sound.std(), "dc-offset"),
    "50 Hz hum": (_hum(50), "mains-hum"),
    "60 Hz hum": (_hum(60), "mains-hum"),
    "rounded to 14 bits": (lambda sound, _: np.rint(sound * 2**13) / 2**13, "bits-in-use"),
    "white noise 10 dB down": (lambda sound, random: sound + random.normal(0, sound.std() / 10**0.5, len(sound)), None),
    "one click": (_click, None),
}
#: How a flight is stored or described otherwise.
IN_FILE = {
    "stored as MP3": ({"suffix": "mp3", "subtype": None}, "file-format"),
    "stored in 24 bits": ({"subtype": "PCM_24"}, "file-format"),
    "stored in stereo": ({"channels": 2}, "file-format"),
    "dated September, not March": ({"month": 9}, "attribute"),
}
PLANTED = IN_SOUND | IN_FILE


def healthy_flights(folder, seconds):
    files = sorted((folder / "flights").glob("normal_*.flac"))
    return [soundfile.read(file, round(seconds * RATE))[0] for file in files]


def findings(flights, seed, planted=None, label="anomaly"):
    """Call a random third of 36 flights anomalies, plant an artefact in one label, and validate the manifest."""
    random = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as scratch:
        corpus, out, rows = Path(scratch, "corpus"), Path(scratch, "out"), []
        corpus.mkdir()
        for number, flight in enumerate(random.permutation(len(flights))[: 3 * TAKES]):
            own, sound = "anomaly" if number < TAKES else "normal", flights[flight]
            stored = {"suffix": "wav", "subtype": "PCM_16", "channels": 1, "month": 3}
            if own == label and planted in IN_SOUND:
                changed = IN_SOUND[planted][0](sound, random)
                sound = changed * sound.std() / changed.std()
            elif own == label and planted:
                stored |= IN_FILE[planted][0]
            path = f"{flight}.{stored['suffix']}"
            date = pd.Timestamp(2024, stored["month"], 1) + pd.Timedelta(minutes=random.integers(30 * 24 * 60))
            steps = np.tile(np.rint(sound * 2**15)[:, None], stored["channels"]).astype(np.int16)
            soundfile.write(corpus / path, steps, RATE, stored["subtype"])
            rows.append({"path": path, "machine": "Drone", "label": own, "date": date})
        pd.DataFrame(rows).to_csv(corpus / "recordings.csv", index=False)
        options = {"overrides": "machines.Drone.source.select={channel: 1}", "score": False, "report": False}
        toyadmos2_builder.build(SPEC, corpus, out, workers=1, **options)
        return toyadmos2_builder.validate(out / "manifest.parquet").findings


def real_faults(folder, out, seconds):
    """The findings on the drone's broken propellers, with each clip brought to one level."""
    domain = {"train": TAKES, "test": {"normal": 24, "anomaly": 12, "damage": ["low", "mid", "high"]}}
    spec = SPEC | {"audio": {"clip_seconds": seconds}, "mix": {"level": "clip"}}
    spec["machines"] = {"Drone": {"source": {**domain, "clips_per_take": 1}}}
    return toyadmos2_builder.build(spec, folder, out, score=False, report=False, workers=1).validation.findings


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--drone", type=Path, default=DRONE, help="a folder with flights/ and recordings.csv")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--draws", type=int, default=100)
    options = parser.parse_args(arguments)
    flights = healthy_flights(options.drone, options.seconds)

    def codes(found):
        return ", ".join(sorted({each.code for each in found})) or "none"

    print("| Planted | In the anomalies | In the normals |\n|---|---|---|")
    for seed, name in enumerate(PLANTED):
        cells = (codes(findings(flights, seed, name, label)) for label in ("anomaly", "normal"))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    draws = Counter(codes(findings(flights, seed)) for seed in range(options.draws))
    print(f"Of {options.draws} draws with random labels, {options.draws - draws['none']} got a warning: {dict(draws)}")
    with tempfile.TemporaryDirectory() as out:
        print(f"The real faults, levelled: {codes(real_faults(options.drone, out, options.seconds))}")

    clip = np.random.default_rng(0).normal(0, 600, (12 * 48_000, 1)).astype(np.int16)
    measuring = min(repeat(lambda: sound_cues(clip, 48_000), number=20, timer=process_time)) / 20
    resampling = min(repeat(lambda: resample(clip, 48_000, RATE), number=20, timer=process_time)) / 20
    print(f"Measuring 12 s at 48 kHz takes {1000 * measuring:.1f} ms, {measuring / resampling:.2f} x resampling it.")


if __name__ == "__main__":
    main(None)
