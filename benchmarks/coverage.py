"""How often the 95% intervals hold the truth, on simulated scores whose true figures are known.

A clip's score is normal with variance 1. Clips of a take share a part of that variance, and anomalies are shifted so
that the AUC is what the case asks for.
"""

import argparse

import numpy as np
from scipy.stats import norm

from toyadmos2_builder.metrics import bootstrap
from toyadmos2_builder.metrics.roc import MAX_FPR

CLIPS_PER_TAKE = 4
CORRELATION = 0.7


class Cell:
    """One cell's clips, with draws of its own."""

    def __init__(self, name, takes, *, clips=CLIPS_PER_TAKE, clip_wise=False):
        self.take = np.arange(2 * takes).repeat(clips)
        self.anomaly = self.take >= takes
        units = np.arange(len(self.take)) if clip_wise else self.take
        self.draws = bootstrap.Bootstrap([f"{name}/{unit}" for unit in units], self.anomaly)

    def noise(self, random):
        shared, own = random.standard_normal(self.take[-1] + 1)[self.take], random.standard_normal(len(self.take))
        return np.sqrt(CORRELATION) * shared + np.sqrt(1 - CORRELATION) * own

    def area(self, noise, true_auc, max_fpr=1.0):
        return self.draws.pauc(noise + shift(true_auc) * self.anomaly, ~self.anomaly, self.anomaly, max_fpr)


def shift(true_auc):
    return np.sqrt(2) * norm.ppf(true_auc)


def true_pauc(true_auc):
    rates = (np.arange(100_000) + 0.5) / 100_000 * MAX_FPR
    area, chance = norm.cdf(norm.ppf(rates) + shift(true_auc)).mean() * MAX_FPR, MAX_FPR**2 / 2
    return 0.5 + 0.5 * (area - chance) / (MAX_FPR - chance)


def one_auc(trials, takes=50, true_auc=0.75, clip_wise=False):
    random = np.random.default_rng(0)
    for trial in range(trials):
        cell = Cell(str(trial), takes, clip_wise=clip_wise)
        yield cell.area(cell.noise(random), true_auc), true_auc


def one_pauc(trials, takes, true_auc=0.9):
    random, truth = np.random.default_rng(3), true_pauc(true_auc)
    for trial in range(trials):
        cell = Cell(str(trial), takes)
        yield cell.area(cell.noise(random), true_auc, MAX_FPR), truth


def paired(trials):
    """Two systems, at 0.75 and 0.70, whose scores correlate at 0.8."""
    random = np.random.default_rng(1)
    for trial in range(trials):
        cell = Cell(str(trial), 50)
        first = cell.noise(random)
        second = 0.8 * first + 0.6 * cell.noise(random)
        yield bootstrap.difference(cell.area(first, 0.75), cell.area(second, 0.70)), 0.05


def official(trials):
    """Ten cells with true AUCs from 0.5 to 0.85, and one clip a take."""
    random, aucs = np.random.default_rng(2), np.linspace(0.5, 0.85, 10)
    truth = bootstrap.harmonic([*aucs, *map(true_pauc, aucs)])
    for trial in range(trials):
        areas = []
        for number, true_auc in enumerate(aucs):
            cell = Cell(f"{trial}/{number}", 50, clips=1)
            noise = cell.noise(random)
            areas += [cell.area(noise, true_auc), cell.area(noise, true_auc, MAX_FPR)]
        yield bootstrap.harmonic_mean(areas), truth


def coverage(results):
    """The share of intervals that hold their truth, and their mean width."""
    rows = [(each.low <= truth <= each.high, each.high - each.low) for each, truth in results]
    return tuple(np.mean(rows, axis=0))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    cases = {
        "AUC 0.75, 50 takes a label": one_auc(trials),
        "the same, resampling clips": one_auc(trials, clip_wise=True),
        "AUC 0.75, 20 takes a label": one_auc(trials, takes=20),
        "AUC 0.75, 5 takes a label (unreliable)": one_auc(trials, takes=5),
        "AUC 0.99, 20 takes a label (unreliable)": one_auc(trials, takes=20, true_auc=0.99),
        "pAUC at AUC 0.9, 50 takes a label": one_pauc(trials, 50),
        "pAUC at AUC 0.9, 20 takes (unreliable)": one_pauc(trials, 20),
        "paired difference of 0.05": paired(trials),
        "official score over ten cells": official(trials),
    }
    print(f"{trials:,} trials; {CLIPS_PER_TAKE} clips a take, correlated at {CORRELATION}")
    for name, results in cases.items():
        covered, width = coverage(results)
        print(f"{name:42}coverage {covered:6.1%}   mean width {width:.3f}", flush=True)


if __name__ == "__main__":
    main()
