"""How the time and memory of `evaluate` grow with the number of systems: `python -m benchmarks.ranking [SYSTEMS]`."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import run

MACHINES, CLIPS = 8, 200


def write_challenge(root: Path, systems: int) -> None:
    """A blind test of DCASE's size, and systems of every skill."""
    random, names = np.random.default_rng(0), [f"section_00_{number:04}.wav" for number in range(CLIPS)]
    anomalous, target = np.arange(CLIPS) % 2, np.arange(CLIPS) // (CLIPS // 2)
    for stem in (f"machine{number}_section_00_test.csv" for number in range(MACHINES)):
        files = {
            f"truth/ground_truth_data/ground_truth_{stem}": anomalous,
            f"truth/ground_truth_domain/ground_truth_{stem}": target,
        }
        for system in range(systems):
            scores = random.normal(anomalous * system / systems)
            files[f"teams/{system // 4}/{system % 4}/anomaly_score_{stem}"] = scores
            files[f"teams/{system // 4}/{system % 4}/decision_result_{stem}"] = (scores > 1).astype(int)
        for path, values in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text("".join(f"{name},{value}\n" for name, value in zip(names, values, strict=True)))


def main(most: int = 200) -> None:
    runs = {}
    for systems in (most // 10, most):
        with tempfile.TemporaryDirectory() as scratch:
            write_challenge(Path(scratch), systems)
            command = ("evaluate", f"{scratch}/teams/*/*", "--ground-truth", f"{scratch}/truth")
            runs[systems] = run("-m", "toyadmos2_builder", *command)
        seconds, peak_mb = runs[systems]
        print(f"{systems} systems on {MACHINES * CLIPS:,} clips: {seconds:.1f} s, {peak_mb:.0f} MB")
    time, memory = (many / few for few, many in zip(*runs.values(), strict=True))
    print(f"Ten times the systems take {time:.1f} times the time, and {memory:.2f} times the memory")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
