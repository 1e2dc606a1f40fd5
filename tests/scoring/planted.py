"""Healthy drone flights, of which a third are called anomalous and given a sound that a fault could cause."""

import numpy as np
import pandas as pd
import soundfile

import toyadmos2_builder as tb
from tests.builders import write_index, write_sound


def click(samples, random):
    """One sample, at ten times the RMS."""
    return samples + 10 * samples.std() * (np.arange(len(samples)) == random.integers(len(samples)))


PLANTS = {
    "nothing": lambda samples, random: samples,
    "white noise": lambda samples, random: samples + random.normal(0, samples.std() * 10 ** (-10 / 20), len(samples)),
    "click": click,
}


def planted_leaderboard(drone, folder, plant, draw, seconds=10):
    """13 flights each for training, as normal and as anomalous. A flight is one clip, and keeps its RMS."""
    random, rows = np.random.default_rng(draw), []
    flights = pd.read_csv(drone / "recordings.csv").query("label == 'normal'").path
    for number, flight in enumerate(random.permutation(flights)):
        samples = soundfile.read(drone / flight, seconds * 16000)[0]
        changed = samples if number % 3 else PLANTS[plant](samples, random)
        write_sound(folder / f"corpus/{number}.wav", changed * np.linalg.norm(samples) / np.linalg.norm(changed))
        rows.append({"path": f"{number}.wav", "machine": "Drone", "label": "normal" if number % 3 else "anomaly"})
    write_index(folder / "corpus", rows)
    source = {"train": 13, "test": {"normal": 13, "anomaly": 13}}
    spec = {"spec_version": 1, "name": "planted", "machines": {"Drone": {"source": source}}}
    built = tb.build(spec, folder / "corpus", folder / "bench", score=False, report=False, workers=1)
    return tb.score(built.benchmark, "knn", workers=1).leaderboard
