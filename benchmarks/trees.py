"""Audit and import a tree of DCASE's size, with a near-copy and a 0.2 dB gap in it: `python -m benchmarks.trees`."""

import argparse
import json
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.timing import run

RATE, SECONDS, WORKERS = 16_000, 10, 2
COUNTS = {
    ("source", "train", "normal"): 990,
    ("target", "train", "normal"): 10,
    **{(role, "test", label): 50 for role in ("source", "target") for label in ("normal", "anomaly")},
}
READ = "import sys, pathlib\nfor file in pathlib.Path(sys.argv[1]).rglob('*.wav'): file.read_bytes()"
#: Linux keeps the greatest peak of any child, so the sum is an upper bound for all processes together.
VALIDATE = f"""
import json, pathlib, resource, sys, toyadmos2_builder
found = toyadmos2_builder.validate(sys.argv[1], workers={WORKERS}).findings
own, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
pathlib.Path(sys.argv[2]).write_text(json.dumps({{
    "findings": {{it.code: it.examples for it in found}},
    "mb": (own.ru_maxrss + {WORKERS} * children.ru_maxrss) * 1024 / 1e6,
    "cpu": sum(it.ru_utime + it.ru_stime for it in (own, children)),
}}))
"""


def write_tree(root, machines):
    """Levels vary by 0.1 dB. The first machine's anomalies are 0.2 dB quieter, and the last has the near-copy."""
    random, time = np.random.default_rng(0), np.arange(RATE * SECONDS) / RATE
    for machine in range(machines):
        tones = sum(np.sin(2 * np.pi * (97 + 13 * machine) * n * time) / n for n in range(1, 6)).astype(np.float32)
        for (role, split, label), count in COUNTS.items():
            folder = root / f"machine{machine}" / split
            folder.mkdir(parents=True, exist_ok=True)
            for number in range(count):
                sound = np.roll(tones, random.integers(RATE)) + random.standard_normal(len(time), np.float32)
                decibels = random.normal(0, 0.1) - 0.2 * (machine == 0 and label == "anomaly")
                name = f"section_00_{role}_{split}_{label}_{number:04}_spd_{number % 3}.wav"
                soundfile.write(folder / name, 0.01 * 10 ** (decibels / 20) * sound, RATE)
    twin = soundfile.read(folder.parent / "train/section_00_source_train_normal_0300_spd_0.wav")[0]
    near = np.roll(twin, 160) + 0.1 * twin.std() * random.standard_normal(len(twin))
    soundfile.write(folder / "section_00_source_test_normal_0003_spd_0.wav", 0.995 * near, RATE)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machines", type=int, default=7, help="each takes 384 MB")
    machines = parser.parse_args().machines
    with tempfile.TemporaryDirectory() as folder:
        tree, out, note = (Path(folder, name) for name in ("dev_data", "out", "found.json"))
        write_tree(tree, machines)
        reading, audit = run("-c", READ, tree), run("-c", VALIDATE, tree, note)
        found = json.loads(note.read_text())
        times = audit.seconds / reading.seconds
        print(f"{machines * sum(COUNTS.values()):,} clips of {SECONDS} s, on {WORKERS} of {os.cpu_count()} cores.")
        print(f"validate: {audit.seconds:.0f} s ({found['cpu']:.0f} CPU s), {times:.0f} x reading the files.")
        print(f"Its processes together held at most {found['mb']:.0f} MB, and the largest {audit.peak_mb:.0f} MB.")
        for code, examples in found["findings"].items():
            print(f"  {code}: {examples[0]}")
        free = shutil.disk_usage(folder).free
        importing = run("-m", "toyadmos2_builder", "import", tree, "--out", out, "--workers", WORKERS)
        used = (free - shutil.disk_usage(folder).free) / 1e6
        print(f"import, with its report: {importing.seconds:.0f} s, {importing.peak_mb:.0f} MB, {used:.0f} MB of disk.")
        if set(found["findings"]) != {"copy-leak", "loudness"}:
            raise SystemExit("The findings are not the two that were planted.")


if __name__ == "__main__":
    main()
