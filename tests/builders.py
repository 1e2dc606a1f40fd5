"""Small corpora and specs for tests."""

import csv
import zlib

import numpy as np
import pandas as pd
import soundfile

from toyadmos2_builder.detectors.registry import CONTROLS


def write_sound(path, samples, rate=16000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)


def write_index(root, rows):
    columns = list(dict.fromkeys(key for row in rows for key in row))
    with open(root / "recordings.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(rows)


def hum(name, seconds=0.5, rate=16000, pitch=200.0, fault=0.0):
    """A motor-like tone at a steady level, different for every name. `fault` adds a whistle."""
    random = np.random.default_rng(zlib.crc32(name.encode()))
    time = np.arange(round(seconds * rate)) / rate
    sound = sum(np.sin(2 * np.pi * pitch * n * time + random.uniform(0, 7)) / n for n in (1, 2, 3))
    sound = sound + 0.1 * random.standard_normal(len(time)) + fault * np.sin(2 * np.pi * 3100 * time)
    return 0.05 * sound / np.sqrt(np.mean(sound**2))


def small_corpus(root, *, machines=("Pump",), normals=16, anomalies=6, seconds=0.5, rate=16000):
    """An indexed corpus: per machine and speed (1, 2), normals and low and high anomalies; and hiss and rumble."""
    rows = []
    for number, machine in enumerate(machines):
        for speed in (1, 2):
            for damage, count, fault in (("", normals, 0), ("low", anomalies, 0.1), ("high", anomalies, 0.5)):
                for take in range(count):
                    path = f"{machine}/speed{speed}/{damage or 'normal'}_{take:02}.wav"
                    write_sound(root / path, hum(path, seconds, rate, 170 * speed + 60 * number, fault), rate)
                    label = "anomaly" if damage else "normal"
                    rows.append({"path": path, "machine": machine, "label": label, "damage": damage, "speed": speed})
    for kind, smoothing in (("hiss", 1), ("rumble", 16)):
        for take in range(6):
            path = f"noise/{kind}_{take}.wav"
            noise = np.random.default_rng(zlib.crc32(path.encode())).standard_normal(round(2 * seconds * rate))
            write_sound(root / path, 0.05 * np.convolve(noise, np.ones(smoothing) / smoothing, "same"), rate)
            rows.append({"path": path, "label": "noise", "noise": kind})
    write_index(root, rows)
    return root


def small_spec(machines=("Pump",), **top_level):
    """A spec that `small_corpus` meets: a speed shift, two damage levels, clean and 0 dB."""
    test = {"normal": 6, "anomaly": 6, "damage": ["low", "high"]}
    domains = {
        "source": {"select": {"speed": 1}, "noise": "hiss", "train": 10, "test": test},
        "target": {"extends": "source", "select": {"speed": 2}, "train": 3},
    }
    return {
        "spec_version": 1,
        "name": "small",
        "mix": {"snr_db": ["clean", 0]},
        "baseline": {"detector": "ae", "epochs": 3},
        "machines": dict.fromkeys(machines, domains),
        **top_level,
    }


def read_metrics(folder, *, controls=False):
    """A benchmark's `metrics.csv`, as a user would read it."""
    names = dict.fromkeys(("detector", "machine", "section", "domain", "damage"), str)
    metrics = pd.read_csv(
        folder / "results/metrics.csv",
        converters=names,
        keep_default_na=False,
        na_values=[""],
        dtype={"snr_db": float},
        float_precision="round_trip",
    )
    return metrics[controls | ~metrics["detector"].isin(CONTROLS)].reset_index(drop=True)


def ranked(result):
    """A call's leaderboard without the controls."""
    return result.leaderboard.query("not control").reset_index(drop=True)
