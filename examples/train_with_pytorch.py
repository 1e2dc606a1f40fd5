"""Train a small autoencoder of your own on a benchmark, and evaluate it. It needs the `torch` extra.

python examples/train_with_pytorch.py BENCHMARK scores.csv
"""

import argparse

import pandas as pd
import torch
from torch import nn
from torch.utils.data import DataLoader

import toyadmos2_builder as tb

FFT_SIZE = 512


def log_spectra(audio):
    """A row for each frame of the first channel. The loader's workers run this."""
    spectra = torch.stft(audio[0], FFT_SIZE, window=torch.hann_window(FFT_SIZE), return_complex=True)
    return torch.log(spectra.abs().T + 1e-5)


def all_frames(items):
    return torch.cat([item["audio"] for item in items])


def train(clips, epochs, workers):
    """Give a function from a clip's frames to its score."""
    loader = DataLoader(
        clips, batch_size=4, shuffle=True, num_workers=workers, persistent_workers=workers > 0, collate_fn=all_frames
    )
    centre = torch.stack([frames.mean(dim=0) for frames in loader]).mean(dim=0)
    bins = len(centre)
    model = nn.Sequential(nn.Linear(bins, 64), nn.ReLU(), nn.Linear(64, 8), nn.ReLU(), nn.Linear(8, bins))
    optimiser = torch.optim.Adam(model.parameters())

    def error(frames):
        return (model(frames - centre) - (frames - centre)).square().mean()

    for _ in range(epochs):
        for frames in loader:
            optimiser.zero_grad()
            error(frames).backward()
            optimiser.step()
    return error


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark")
    parser.add_argument("scores", help="the table to write; it must not exist")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()

    torch.manual_seed(0)
    benchmark, scores = tb.load(options.benchmark), []
    with open(options.scores, "x", encoding="utf-8", newline="") as file:
        # As for the tool's own detectors, there is one model for each machine and SNR. A clean row's SNR is NaN.
        for _, rows in benchmark.clips.groupby(["machine", "snr_db"], dropna=False):
            training = tb.ClipDataset(benchmark, rows[rows.split == "train"], transform=log_spectra)
            error = train(training, options.epochs, options.workers)
            with torch.no_grad():
                tests = tb.ClipDataset(benchmark, rows[rows.split == "test"], transform=log_spectra)
                scores += [(item["path"], error(item["audio"]).item()) for item in tests]
        pd.DataFrame(scores, columns=["path", "score"]).to_csv(file, index=False)

    evaluation = tb.evaluate(options.scores, benchmark=benchmark, rule="table4").to_json()
    print(pd.DataFrame(evaluation["cells"])[["snr", "machine", "domain", "damage", "auc", "auc_low", "auc_high"]])


# Workers that are spawned, as on macOS and Windows, import this file again.
if __name__ == "__main__":
    main()
