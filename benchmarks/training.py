"""The autoencoder's training against its matrix products alone, and against PyTorch with fused Adam.

    python -m benchmarks.training [--clips 200] [--rounds 7]

The three take turns, and each ratio is the median over the rounds. Ours is the whole of `Lesson.learn`, with its
shuffling and gathering. PyTorch gathers its batches from the same frames.
"""

import argparse
import itertools
import statistics
import time

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from toyadmos2_builder.audio.features import MELS, frame_count
from toyadmos2_builder.detectors.classic.autoencoder import Autoencoder
from toyadmos2_builder.detectors.classic.network import ADAM_EPSILON, NORM_EPSILON, NORM_MOMENTUM
from toyadmos2_builder.detectors.classic.vectors import Vectors

BATCH = 512


def products(widths, steps):
    """Each layer's product, its weights' gradient, and but for the first its input's gradient, into ready arrays."""
    random = np.random.default_rng(0)
    active = [random.random((BATCH, width), np.float32) for width in widths]
    weights = [random.random(shape, np.float32) for shape in itertools.pairwise(widths)]
    outputs = {width: np.empty((BATCH, width), np.float32) for width in widths}
    gradients = [np.empty_like(matrix) for matrix in weights]
    for _ in range(steps):
        for index, matrix in enumerate(weights):
            np.matmul(active[index], matrix, out=outputs[widths[index + 1]])
        for index in reversed(range(len(weights))):
            np.matmul(active[index].T, active[index + 1], out=gradients[index])
            if index:
                np.matmul(active[index + 1], weights[index].T, out=outputs[widths[index]])


def torch_network(widths):
    layers = []
    for inputs, units in itertools.pairwise(widths[:-1]):
        norm = torch.nn.BatchNorm1d(units, eps=NORM_EPSILON, momentum=1 - NORM_MOMENTUM)
        layers += [torch.nn.Linear(inputs, units, bias=False), norm, torch.nn.ReLU(inplace=True)]
    return torch.nn.Sequential(*layers, torch.nn.Linear(*widths[-2:]))


def train_in_torch(widths, vectors):
    network = torch_network(widths)
    optimiser = torch.optim.Adam(network.parameters(), eps=ADAM_EPSILON, fused=True)
    order = np.random.default_rng(0).permutation(len(vectors))
    for start in range(0, len(order), BATCH):
        batch = torch.from_numpy(vectors.gather(order[start : start + BATCH]))
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(network(batch), batch).backward()
        optimiser.step()


def compare(vectors, threads, rounds):
    model = Autoencoder(epochs=1)
    steps = -(-len(vectors) // BATCH)
    runs = {
        "products": lambda: products(model.widths, steps),
        "ours": lambda: model.lesson(vectors).learn(),
        "PyTorch": lambda: train_in_torch(model.widths, vectors),
    }
    # On one thread, processor time leaves out whatever else the machine is doing.
    clock = time.process_time if threads == 1 else time.perf_counter
    times = {name: [] for name in runs}
    torch.set_num_threads(threads)
    with threadpool_limits(threads):
        for _, (name, run) in itertools.product(range(rounds), runs.items()):
            start = clock()
            run()
            times[name].append((clock() - start) / steps)
    each = ", ".join(f"{name} {1000 * statistics.median(taken):.2f} ms" for name, taken in times.items())
    print(f"{threads} thread(s), a step of {BATCH} vectors: {each}")
    for other, target in (("products", 1.35), ("PyTorch", 1.0)):
        ratio = statistics.median(np.divide(times["ours"], times[other]))
        print(f"  ours / {other}: {ratio:.2f} (target: at most {target})")


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clips", type=int, default=200, help="12 s clips, for one epoch a round")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--threads", type=int, nargs="+", default=[1], help="`score` gives each model one")
    options = parser.parse_args(arguments)
    random = np.random.default_rng(0)
    clips = (random.normal(-30, 8, (frame_count(12 * 16000), MELS)) for _ in range(options.clips))
    vectors = Vectors(clips, 5)
    for threads in options.threads:
        compare(vectors, threads, options.rounds)


if __name__ == "__main__":
    main(None)
