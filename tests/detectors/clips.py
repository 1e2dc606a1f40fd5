"""Clips in memory, for detectors."""

import numpy as np

from tests.builders import hum
from toyadmos2_builder import Clip, TrainingClip


def heard(samples):
    return Clip(np.asarray(samples, np.float32).copy, 16000, "Pump", "00")


def trained_on(samples, role="source", take=None):
    return TrainingClip(np.asarray(samples, np.float32).copy, 16000, "Pump", "00", role, role, take=take)


def training_set(source=24, target=3, seconds=0.4):
    return [trained_on(hum(f"s{n}", seconds)) for n in range(source)] + [
        trained_on(hum(f"t{n}", seconds, pitch=330), "target") for n in range(target)
    ]
