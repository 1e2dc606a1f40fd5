"""What the controls hear, and what they cost: `python -m benchmarks.controls DRONE [--draws N]`.

DRONE is a corpus of flights that `examples/indexed.yaml` builds. The cost is measured on made-up audio.
"""

import os
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import pandas as pd

import toyadmos2_builder as tb
from benchmarks.drone import drone_arguments
from tests.reporting.made_up import made_up_benchmark
from tests.scoring.planted import PLANTS, planted_leaderboard
from toyadmos2_builder.detectors.classic.autoencoder import Autoencoder
from toyadmos2_builder.detectors.registry import CONTROLS
from toyadmos2_builder.scoring.selection import Lineup


def hearing(drone, draws):
    print(f"| Planted | {' | '.join(CONTROLS)} | knn | Controls' intervals that hold 0.5 |")
    for plant in PLANTS:
        boards = []
        for draw in range(draws):
            with tempfile.TemporaryDirectory() as folder:
                boards.append(planted_leaderboard(drone, Path(folder), plant, draw))
        rows = pd.concat(boards)
        aucs = [rows.auc[rows.detector == name] for name in (*CONTROLS, "knn")]
        held = ((rows.auc_low <= 0.5) & (rows.auc_high >= 0.5))[rows.control].mean()
        cells = (f"{it.mean():.2f} ({it.min():.2f} to {it.max():.2f})" for it in aucs)
        print(f"| {plant} | {' | '.join(cells)} | {held:.0%} |")


def cost():
    """One machine of `table3` at one SNR, which is an eighth of it."""
    spec = dict(tb.load_spec("table3", overrides=["mix.snr_db=[clean]"]).data)
    spec["machines"] = {"ToyCar": spec["machines"]["ToyCar"]}
    os.environ["TOYADMOS2_FEATURE_CACHE_MB"] = "0"
    with tempfile.TemporaryDirectory() as folder:
        benchmark = made_up_benchmark(Path(folder), tb.load_spec(spec), noise_steps=33)

        def seconds(detectors):
            start = time.process_time()
            tb.score(benchmark, detectors, fresh=True, workers=1)
            return time.process_time() - start

        with patch.object(Lineup, "controls", ()):
            knn = seconds("knn")
        (Path(folder) / "results/knn/scores.parquet").unlink()
        controls = seconds(CONTROLS)
    training = Autoencoder().effort(benchmark.clips.query("split == 'train'").frames.tolist()).seconds
    print(
        f"{len(benchmark.clips):,} WAVs of 12 s: both controls take {controls:.1f} CPU s. That is {controls / knn:.0%} "
        f"of knn's time, and {controls / training:.2%} of the {training / 60:.0f} minutes that ae expects to train."
    )


def main():
    arguments = drone_arguments(__doc__, draws=20)
    hearing(arguments.drone, arguments.draws)
    cost()


if __name__ == "__main__":
    main()
