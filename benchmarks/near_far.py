"""Does the far microphone help? `python -m benchmarks.near_far [--corpus TOYADMOS2] [--draws N] [--set KEY=VALUE]`.

It builds `near-far` at several seeds, and sets `far-mic` against itself on the near channel alone, and against `knn`.
Without a corpus it simulates one, and builds fewer and shorter clips. Those scores say nothing of the real recordings.
"""

import argparse
import logging
import tempfile
import time
from pathlib import Path

import pandas as pd
from scipy import stats

import toyadmos2_builder as tb

SYSTEMS = {"both": ("far-mic", {}), "near alone": ("far-mic", {"far": None}), "knn": ("knn", {})}
SIMULATION = {"machines": ["ToyCar"], "models": ["B"], "microphones": [1], "takes": 30, "noise_takes": 40, "seconds": 2}
SMALLER = [f"machines.ToyCar.source.{it}" for it in ("train=60", "test={normal: 30, anomaly: 30}", "supplemental=null")]


def areas(corpus, folder, draw, overrides, workers):
    """Each system's mean AUC over the domains, at each SNR."""
    overrides = [*overrides, f"seed={draw}"]
    built = tb.build("near-far", corpus, folder, overrides=overrides, score=False, report=False, workers=workers)
    for system, (detector, options) in SYSTEMS.items():
        metrics = tb.score(built.benchmark, detector, options=options, workers=workers).metrics
        for snr_db, auc in metrics.query("average").groupby("snr_db").auc.mean().items():
            yield {"snr_db": snr_db, "draw": draw, "system": system, "auc": auc}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--workers", type=int, default=1)
    given = parser.parse_args()
    logging.getLogger("toyadmos2_builder").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as name:
        corpus, overrides = given.corpus, given.set
        if corpus is None:
            corpus = tb.simulate(Path(name, "corpus"), workers=given.workers, **SIMULATION).folder
            overrides = [*SMALLER, *overrides]
            print("The corpus is simulated.")
        print("Overrides:", ", ".join(overrides) or "none")
        draws = (areas(corpus, Path(name, "bench"), draw, overrides, given.workers) for draw in range(given.draws))
        table = pd.DataFrame([row for rows in draws for row in rows])
    for snr_db, rows in table.groupby("snr_db"):
        aucs = rows.pivot(index="draw", columns="system", values="auc")[list(SYSTEMS)]
        gains = aucs["both"] - aucs["near alone"]
        print(f"\n{snr_db:g} dB\n{pd.concat([aucs, aucs.mean().to_frame('mean').T]).round(3).to_string()}")
        print(f"Both channels are ahead of the near one in {(gains > 0).sum()} of {len(gains)} draws", end="")
        if len(gains) > 1:
            low, high = stats.ttest_1samp(gains, 0).confidence_interval()
            print(f", by {gains.mean():.3f} (95% interval over draws {low:.3f} to {high:.3f})", end="")
        print(".")
    print(f"\n{time.process_time():.0f} CPU seconds in this process.")


if __name__ == "__main__":
    main()
