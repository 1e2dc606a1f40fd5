"""Options that train each neural detector in about a second on a few dozen short clips, and such clips."""

import numpy as np

from tests.builders import hum
from toyadmos2_builder.detectors.base import Clip, TrainingClip

_MDAM = {"preset": "cpu", "epochs": 2}
TINY = {
    "mdam-cosine": _MDAM,
    "mdam-knn": _MDAM,
    "xvector1d": {"preset": "cpu", "epochs": 4, "width": 32},
    "wavenet-xvector": {"preset": "cpu", "epochs": 2, "layers": 5},
    "nf-cdee": {"preset": "cpu", "epochs": 5},
}


def clip(name, *, speed=1, seconds=0.5, rate=16000, fault=0.0, machine="Pump", section="00", role=None):
    samples = hum(name, seconds, rate, 170 * speed, fault).astype(np.float32)
    return Clip(samples.copy, rate, machine, section, role)


def training_clip(name, *, speed=1, role="source", attributes=None, take=None, **options):
    plain = clip(name, speed=speed, **options)
    attributes = {"speed": str(speed)} if attributes is None else attributes
    return TrainingClip(plain.read, plain.sample_rate, plain.machine, plain.section, role, role, attributes, take)


def two_domains(source=8, target=3, **options):
    return [
        *(training_clip(f"source {n}", **options) for n in range(source)),
        *(training_clip(f"target {n}", speed=2, role="target", **options) for n in range(target)),
    ]
