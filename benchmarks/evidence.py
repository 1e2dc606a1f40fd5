"""Are the default figures true on real recordings? `python -m benchmarks.evidence DRONE [--draws N]`.

DRONE is a corpus of flights and rain that `examples/indexed.yaml` builds.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

import toyadmos2_builder as tb
from benchmarks.drone import EXAMPLE, drone_arguments
from toyadmos2_builder.evaluation.leaderboard import leaderboard
from toyadmos2_builder.evaluation.measure import measure


def scored(spec, corpus, out, detectors, overrides):
    benchmark = tb.build(spec, corpus, out, overrides=overrides, score=False, report=False, workers=1).benchmark
    result = tb.score(benchmark, detectors, workers=1)
    # Without the controls, so that a gap is one between these detectors.
    return replace(result, leaderboard=leaderboard(measure(benchmark, result.scores.values()).values()))


def made_up_labels(drone, folder, draws):
    """Healthy flights, cut into files, of which a third are called anomalous at random. The true AUC is 0.5."""
    flights = pd.read_csv(drone / "recordings.csv").query("label == 'normal'").path
    pieces = []
    for flight in flights:
        samples, rate = soundfile.read(drone / flight, dtype="int16")
        for number, piece in enumerate(np.array_split(samples, 6)):
            pieces.append({"path": f"{Path(flight).stem}_{number}.wav", "machine": "Drone", "series": flight})
            soundfile.write(folder / "cut" / pieces[-1]["path"], piece, rate)
    source = {"train": 72, "test": {"normal": 48, "anomaly": 48}}
    spec, rows = {"spec_version": 1, "name": "healthy", "machines": {"Drone": {"source": source}}}, []
    for draw in range(draws):
        called = np.random.default_rng(draw).choice(flights, len(flights) // 3, replace=False)
        index = pd.DataFrame(pieces)
        index.assign(label=np.where(index.series.isin(called), "anomaly", "normal")).to_csv(
            folder / "cut/recordings.csv", index=False
        )
        rows.append(scored(spec, folder / "cut", folder / "out", "knn", f"seed={draw}").leaderboard)
    figures = pd.concat(rows)
    held = ((figures.auc_low <= 0.5) & (figures.auc_high >= 0.5)).mean()
    print(f"Made-up labels, {draws} draws: mean AUC {figures.auc.mean():.3f}; {held:.0%} of intervals hold 0.5")


def leads(drone, folder, seeds):
    """How often the spec's seed alone lets each of two detectors be declared ahead of the other."""
    rows = []
    for seed in range(seeds):
        overrides = [f"seed={seed}", "mix.snr_db=-6", "mix.level=clip"]
        ranking = scored(EXAMPLE, drone, folder / "out", ["knn", "twfr-gmm"], overrides).leaderboard
        knn = ranking.set_index("detector").loc["knn"]
        rows.append((ranking.detector[0] if ranking.gap_low[1] > 0 else "neither", knn.auc, knn.auc_high - knn.auc_low))
    ahead, aucs, widths = zip(*rows, strict=True)
    print(
        f"Levelled, -6 dB, {seeds} seeds: ahead", {name: ahead.count(name) for name in ("knn", "twfr-gmm", "neither")}
    )
    print(
        f"  knn's AUC has a deviation of {np.std(aucs, ddof=1):.3f}, and its interval a width of {np.mean(widths):.3f}"
    )


def false_alarms(drone, folder, seeds):
    shares = []
    for seed in range(seeds):
        result = scored(EXAMPLE, drone, folder / "out", "knn", [f"seed={seed}", "mix.snr_db=0"])
        tests = result.benchmark.clips.merge(result.scores["knn"].frame, on="path")
        shares.append(tests.query("label == 'normal' and role == 'source'").decision.mean())
    span = f"{min(shares):.0%} to {max(shares):.0%}"
    print(f"0 dB, {seeds} seeds: knn flags {np.mean(shares):.0%} of normal source clips ({span})")


def main():
    arguments = drone_arguments(__doc__, draws=100)
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "cut").mkdir()
        for run, share in ((false_alarms, 10), (leads, 5), (made_up_labels, 1)):
            run(arguments.drone, Path(name), arguments.draws // share)


if __name__ == "__main__":
    main()
