"""Small DCASE trees, written as their publishers would."""

import hashlib
import os

from tests.builders import hum, write_sound
from toyadmos2_builder import import_tree


def clip_path(machine, role, split, label, number):
    speed = (1 if role == "source" else 3) + number % 2
    return f"{machine}/{split}/section_00_{role}_{split}_{label}_{number:04}_spd_{speed}.wav"


def small_tree(
    root, *, machines=("fan",), train=6, test=5, seconds=0.25, salt="", gain=lambda path, label: 1, **options
):
    """A tree of 2022. Anomalies whistle, and are as loud as normals but for `gain`."""
    for machine in machines:
        for role, pitch in (("source", 200), ("target", 260)):
            for split, label, count in (
                ("train", "normal", train),
                ("test", "normal", test),
                ("test", "anomaly", test),
            ):
                for number in range(count):
                    path = clip_path(machine, role, split, label, number)
                    sound = hum(salt + path, seconds, pitch=pitch, fault=0.3 * (label == "anomaly"))
                    write_sound(root / path, sound * gain(path, label), **options)
    return root


def imported(tree, out, **options):
    return import_tree(tree, out, **{"report": False, "workers": 1, **options})


def state_of(root):
    """All that tells whether a folder was written to. A further link changes a file's ctime, and nothing else."""
    return {
        path: (
            hashlib.sha256(path.read_bytes()).digest() if path.is_file() else None,
            *os.stat(path)[:2],
            path.stat().st_mtime_ns,
        )
        for path in [root, *root.rglob("*")]
    }
