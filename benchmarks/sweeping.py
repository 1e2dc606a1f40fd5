"""A sweep of shots against its members built one by one: `python -m benchmarks.sweeping DRONE [--draws N]`.

DRONE is a corpus of flights and rain that `examples/indexed.yaml` builds. A separate member is built from its own
`spec.yaml`, with an empty cache and no report, and scored with the same two detectors.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

import toyadmos2_builder as tb
from benchmarks.drone import EXAMPLE
from benchmarks.timing import BUILD, run

COMMAND = BUILD[:-1]
VARY = "machines.Drone.target.train=[0, 1, 4, 16]"
DETECTORS = ("knn", "twfr-gmm")
SCORED = [word for name in DETECTORS for word in ("--detector", name)]


def megabytes(folder):
    """What the files take on disk. A file with several names counts once."""
    sizes = {status.st_ino: status.st_blocks * 512 for status in map(os.stat, folder.rglob("*"))}
    return sum(sizes.values()) / 1e6


def cpu_seconds():
    return os.times().children_user + os.times().children_system


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drone", type=Path)
    parser.add_argument("--draws", type=int, default=5)
    arguments = parser.parse_args()
    corpus, draws = arguments.drone, arguments.draws
    with tempfile.TemporaryDirectory() as scratch:
        swept, alone = Path(scratch, "swept"), Path(scratch, "alone")
        options = ("--corpus", corpus, "--out", swept / "out", "--vary", VARY, "--draws", draws, *SCORED)
        together = run(*COMMAND, "sweep", EXAMPLE, *options, "--set", "mix.level=clip", cache=swept / "cache")
        cpu, disk = cpu_seconds(), [megabytes(swept / "out"), megabytes(swept)]
        members, seconds, sizes, same = sorted(swept.glob("out/members/*/*")), 0, [0, 0], 0
        for member in members:
            options = ("--corpus", corpus, "--out", alone / "out", "--no-score", "--no-report")
            seconds += run(*BUILD, member / "spec.yaml", *options, cache=alone / "cache").seconds
            seconds += run(*COMMAND, "score", alone / "out", *SCORED, cache=alone / "cache").seconds
            sizes = [sizes[0] + megabytes(alone / "out"), sizes[1] + megabytes(alone)]
            metrics = [(folder / "results/metrics.csv").read_bytes() for folder in (member, alone / "out")]
            same += tb.load(member).content_id == tb.load(alone / "out").content_id and metrics[0] == metrics[1]
            shutil.rmtree(alone)
        rows = {
            "seconds": (together.seconds, seconds),
            "CPU seconds": (cpu, cpu_seconds() - cpu),
            "MB": (disk[0], sizes[0]),
            "MB with the caches": (disk[1], sizes[1]),
        }
    for name, (own, apart) in rows.items():
        print(f"{name}: the sweep {own:,.0f}, {len(members)} separate builds {apart:,.0f}; {own / apart:.2f} x")
    print(f"{same} of {len(members)} members have the content id and the metrics of their separate build.")
    forecast = tb.sweep(
        EXAMPLE, corpus, vary=VARY, draws=draws, detectors=DETECTORS, overrides="mix.level=clip", dry_run=True
    )
    print(
        f"Foreseen: {forecast.seconds:.0f} s and {forecast.size_bytes / 1e6:,.0f} MB. Peak: {together.peak_mb:.0f} MB."
    )


if __name__ == "__main__":
    main()
