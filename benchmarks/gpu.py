"""The autoencoder in lanes: its agreement with NumPy, and on a GPU its time against an eager loop.

    python -m benchmarks.gpu BENCHMARK [--seeds N] [--epochs N] [--snr DB]

BENCHMARK is a built folder, such as `table3` with its eight models. It is left as it is. Without a GPU the lanes run on
the CPU, and nothing is timed. With `--seeds`, so many models of the first machine and SNR are also trained both ways.
"""

import argparse
import math
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks.timing import run
from benchmarks.training import torch_network
from toyadmos2_builder import Clip, TrainingClip, load
from toyadmos2_builder.audio.wav import as_float, read_wav
from toyadmos2_builder.benchmark.layout import MANIFEST
from toyadmos2_builder.detectors import gpus
from toyadmos2_builder.detectors.classic.autoencoder import ReconstructionError
from toyadmos2_builder.detectors.classic.lanes import Lanes
from toyadmos2_builder.detectors.classic.lockstep import learn_in_lanes
from toyadmos2_builder.detectors.classic.mahalanobis import Mahalanobis
from toyadmos2_builder.detectors.classic.network import ADAM_EPSILON
from toyadmos2_builder.detectors.classic.together import LANES, learn_together
from toyadmos2_builder.detectors.classic.vectors import Vectors
from toyadmos2_builder.scoring.groups import groups_of
from toyadmos2_builder.scoring.selection import select

EAGER_STEPS = 2000


def clip(benchmark, row, kind=TrainingClip):
    def read():
        return as_float(read_wav(benchmark.folder / row.path)[0][:, 0])

    return kind(read, row.sample_rate, row.machine, row.section, row.role, row.domain)


def in_lanes(lessons, device):
    if device != "cpu":
        return learn_together(lessons, device)
    lanes = Lanes(lessons, len(lessons), device)
    return learn_in_lanes(lessons, lanes, lanes.step)


def ten_steps(model, vectors, device):
    """So few steps use no TF32. The yardstick is NumPy with each batch's rows reversed, which changes only rounding."""
    lesson = model.lesson(Vectors([vectors.frames[: 5 * model.batch_size + model.stack - 1]], model.stack))
    lesson = replace(lesson, epochs=math.ceil(10 / lesson.epoch_steps))
    mirrored, reference = lesson.trainer(lesson.start), lesson.learn()
    for numbers in lesson.batches(0):
        mirrored.step(lesson.vectors.gather(numbers[::-1]))

    def loss(state):
        batch = lesson.vectors.gather(np.arange(len(lesson.vectors)))
        return np.square(lesson.trainer(state).network.reconstruct(batch, measure=True) - batch).mean(dtype=float)

    for way, state in ((f"lanes on {device}", in_lanes([lesson], device)[0]), ("NumPy, reversed", mirrored.state())):
        gaps = np.abs(state["parameters"] - reference["parameters"])
        print(
            f"{lesson.steps} steps, {way}: the loss is {abs(loss(state) / loss(reference) - 1):.1e} from NumPy's, "
            f"and the weights are {np.median(gaps):.1e} in the median and {gaps.max():.1e} at most"
        )


def eager_seconds(model, vectors, device):
    """For a step of one model, in the usual loop, with its vectors on the GPU."""
    held = torch.tensor(vectors.gather(np.arange(min(len(vectors), 2**16))), device=device)
    network = torch_network(model.widths).to(device)
    optimiser = torch.optim.Adam(network.parameters(), eps=ADAM_EPSILON)
    for steps in (100, EAGER_STEPS):
        torch.cuda.synchronize(device)
        start = time.perf_counter()
        for _ in range(steps):
            batch = held[torch.randint(len(held), (model.batch_size,), device=device)]
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(network(batch), batch).backward()
            optimiser.step()
        torch.cuda.synchronize(device)
    return (time.perf_counter() - start) / EAGER_STEPS


def speed(benchmark, model, groups, eager):
    """The whole command, in a folder of links, with an empty feature cache and an empty compiler cache."""
    steps = sum(model.effort([row.frames for row in group.train]).steps for group in groups)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(Path(scratch, "inductor"))
        (folder := Path(scratch, "bench")).mkdir()
        for name in ("audio", MANIFEST):
            (folder / name).symlink_to((benchmark.folder / name).absolute())
        options = ("--option", "device=cuda", "--option", f"epochs={model.epochs}")
        for title in ("first", "again, with the kernels compiled"):
            seconds = run("-m", "toyadmos2_builder", "score", folder, "--fresh", *options).seconds
            print(
                f"{len(groups)} models with features and scoring, {title}: {seconds:.0f} s (target: 120), "
                f"{steps * eager / seconds:.1f} times as fast as the eager loop (target: 25)"
            )
    print(f"The eager loop: {1000 * eager:.2f} ms a step over {EAGER_STEPS:,}, so {steps * eager:.0f} s for {steps:,}")


def aucs(benchmark, choice, group, seeds, device):
    train, test = [clip(benchmark, it) for it in group.train], [clip(benchmark, it, Clip) for it in group.test]
    is_anomaly = benchmark.clips.set_index("path")["label"][[row.path for row in group.test]] == "anomaly"
    models = [choice.make(seed).model for seed in range(seeds)]
    vectors = models[0].training_vectors(train)
    lessons = [model.lesson(vectors) for model in models]
    print(f"{group}, {lessons[0].steps:,} steps: the AUC of all test clips, by seed")
    for way, states in (("NumPy", [it.learn() for it in lessons]), (f"lanes on {device}", in_lanes(lessons, device))):
        for model, lesson, state in zip(models, lessons, states, strict=True):
            model.conclude(lesson, state)
        for name, backend in (("ae", ReconstructionError), ("mahalanobis", Mahalanobis)):
            found = []
            for detector in map(backend, models):
                detector.calibrate(train)
                found.append(roc_auc_score(is_anomaly, list(map(detector.score, test))))
            print(f"  {name}, {way}: {np.round(found, 3)}, mean {np.mean(found):.3f}, sd {np.std(found, ddof=1):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmark")
    parser.add_argument("--seeds", type=int, default=0, choices=[0, *range(2, LANES + 1)])
    parser.add_argument("--epochs", type=int, help="in place of the spec's")
    parser.add_argument("--snr", type=float, help="the SNR to compare at")
    options = parser.parse_args()
    benchmark, device = load(options.benchmark), next((gpu.device for gpu in gpus.found()), "cpu")
    given = {"device": "cpu"} | ({"epochs": options.epochs} if options.epochs else {})
    (choice,) = select(["ae"], given, benchmark.spec.baseline).detectors
    groups = [group for group in groups_of(benchmark) if group.scorable]
    group, model = next(it for it in groups if options.snr in (None, it.snr.db)), choice.make(0).model
    vectors = model.training_vectors([clip(benchmark, row) for row in group.train[:200]])
    print("No GPU" if device == "cpu" else torch.cuda.get_device_name(device), "and PyTorch", torch.__version__)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        ten_steps(model, vectors, device)
        if options.seeds:
            aucs(benchmark, choice, group, options.seeds, device)
    if device != "cpu":
        speed(benchmark, model, groups, eager_seconds(model, vectors, device))


if __name__ == "__main__":
    main()
