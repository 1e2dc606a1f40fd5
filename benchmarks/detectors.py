"""Set every detector against its untrained twin and the controls, over draws of two tasks, and print a Markdown table.

    python -m benchmarks.detectors DRONE [--draws 3] [--preset cpu] [--keep FOLDER] [--workers N]

DRONE is a corpus of flights and rain that `examples/indexed.yaml` builds. The other task is simulated, and has many
classes. A draw is a seed of the spec. With `--keep`, finished draws are read from that folder and not scored again.
"""

import argparse
import logging
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import toyadmos2_builder as tb
from benchmarks.drone import EXAMPLE
from toyadmos2_builder.detectors.registry import BUILT_IN, CONTROLS, ENSEMBLE, choose
from toyadmos2_builder.evaluation.leaderboard import leaderboard

#: What `--preset cpu` gives the detectors that have no presets.
SMALL = {"epochs": 20}
DETECTORS = [name for name in BUILT_IN if name not in (ENSEMBLE, *CONTROLS)]
TASKS = ("Drone", "Simulated")
WEIGHTED = "`knn` (`emphasis=4`)"


def build_drone(drone, folder, seed):
    """The flights with two broken propellers are left out, as the detectors were developed on them."""
    overrides = [f"seed={seed}", "mix.level=clip", "mix.snr_db=[0]", "audio.clip_seconds=2"]
    overrides.append("machines.Drone.source.test.damage=[low, high]")
    return tb.build(EXAMPLE, drone, folder, overrides=overrides, score=False, report=False, workers=1).benchmark


def build_simulated(corpus, folder, seed):
    """Two machines, two models, two units and five speeds make 40 classes. Development had models B and D."""
    counts = {"takes": 16, "anomaly_takes": 2, "noise_takes": 40}
    tb.simulate(corpus, models=["A", "C"], speeds=[1, 2, 3, 4, 5], microphones=[1], **counts, workers=1)
    damage = ["low", "mid", "high"]
    source = {"select": {"speed": [1, 2, 3, 4]}, "noise": ["N1", "N2", "N3", "N4"], "train": 128}
    source["test"] = {"normal": 40, "anomaly": 16, "damage": damage}
    target = {"extends": "source", "select": {"speed": 5}, "train": 4}
    target["test"] = {"normal": 24, "anomaly": 8, "damage": damage}
    spec = {"spec_version": 1, "name": "many-classes", "seed": seed, "split_by": "take"}
    spec["mix"] = {"snr_db": [0], "level": "clip"}
    spec["machines"] = {machine: {"source": source, "target": target} for machine in ("ToyCar", "ToyTrain")}
    return tb.build(spec, corpus, folder, score=False, report=False, workers=1).benchmark


def twin(name):
    """The detector with its first weights. Its norms and references are still measured on the training clips."""
    detector = choose(name).cls

    class Untrained(detector.model_class):
        def fit(self, clips):
            self.epochs = 0
            super().fit(clips)
            self.learned = True

        def company(self):
            return None

    # Training scores serve thresholds and ensembles, and a twin is in neither.
    members = {"model_class": Untrained, "training_scores": lambda self, clips: np.zeros(len(clips))}
    return type(f"untrained-{name}", (detector,), members)


def sized(name, preset):
    """The options of a detector at that size."""
    choice = choose(name)
    if preset in choice.presets:
        return {"preset": preset}
    if name == "far-mic":
        return {"far": None}
    return {key: value for key, value in SMALL.items() if preset == "cpu" and key in choice.parameters}


def measure(benchmark, preset, workers):
    """A row for each detector with its AUC and its twin's. A network that did not learn has none."""

    def aucs(detectors, options, workers=workers):
        measured = tb.score(benchmark, detectors, options=options, workers=workers).measured
        # Each is ranked alone, so that a machine on which one did not learn still counts for the others.
        return {name: leaderboard([it])["auc"][0] for name, it in measured.items() if not it.unlearned}

    def options_of(names, prefix=""):
        return {f"{prefix}{name}.{key}": value for name in names for key, value in sized(name, preset).items()}

    rows = {WEIGHTED: (aucs(["knn"], {"emphasis": 4})["knn"], None)}
    ensembles = {name: own["members"] for name, own in choose(ENSEMBLE).presets.items()}
    for name, members in (ensembles | {"all": [name for name in DETECTORS if name != "far-mic"]}).items():
        rows[f"`ensemble` ({name})"] = (aucs([*members, ENSEMBLE], options_of(members)).get(ENSEMBLE), None)
    networks = [name for name in DETECTORS if choose(name).model_class]
    # A class that is made here cannot be sent to a worker.
    found = aucs(["far-mic", *map(twin, networks)], options_of(["far-mic"]) | options_of(networks, "untrained-"), 1)
    for name in (*DETECTORS, *CONTROLS):
        note = " (control)" if name in CONTROLS else " (`far=none`)" if name == "far-mic" else ""
        rows[f"`{name}`{note}"] = (found.get(name), found.get(f"untrained-{name}"))
    return pd.DataFrame.from_dict(rows, "index", float, ["auc", "twin"]).rename_axis("detector")


def cells(draws):
    """One detector's figures on one task: its AUC with their range, its twin's, and in how many draws it is ahead."""
    auc, untrained = draws["auc"], draws["twin"]
    shown = f"{auc.mean():.2f} ({auc.min():.2f}-{auc.max():.2f})"
    if auc.isna().any():
        shown = f"did not learn in {auc.isna().sum()}"
    if untrained.isna().all():
        return [shown, "", ""]
    return [shown, f"{untrained.mean():.2f}", f"{(auc > untrained).sum()} of {len(draws)}"]


def print_table(rows):
    print("| Detector |", " | ".join(f"{task} | Twin | Ahead" for task in TASKS), "|")
    print("|---" * (1 + 3 * len(TASKS)) + "|")
    for name in rows.groupby("detector")["auc"].mean().sort_values(ascending=False).index:
        own = rows[rows["detector"] == name]
        print("|", " | ".join([name, *(cell for task in TASKS for cell in cells(own[own["task"] == task]))]), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("drone", type=Path)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--preset", default="cpu", choices=["cpu", "full"])
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--workers", type=int, default=1)
    given = parser.parse_args()
    logging.getLogger("toyadmos2_builder").setLevel(logging.ERROR)
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch)
        builders = ((build_drone, given.drone), (build_simulated, folder / "corpus"))
        for seed in range(given.draws):
            for task, (build, corpus) in zip(TASKS, builders, strict=True):
                name = f"{task}-{given.preset}-{seed}"
                if not (file := folder / f"{name}.csv").exists():
                    measure(build(corpus, folder / name, seed), given.preset, given.workers).to_csv(file)
                    print(f"{name}: {time.process_time():.0f} CPU seconds so far in this process", file=sys.stderr)
                rows.append(pd.read_csv(file).assign(task=task))
    print_table(pd.concat(rows))


if __name__ == "__main__":
    main()
