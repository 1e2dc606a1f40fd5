"""How often the 95% intervals hold the truth, on simulated scores whose true figures are known.

A clip's score is normal with variance 1. Clips of a unit share a part of that variance, and anomalies are shifted so
that the AUC is what the case asks for. Each case also gives the range in which 95% of its figures fell: an interval
much wider than that is wasteful.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

from toyadmos2_builder.metrics.bootstrap import Bootstrap
from toyadmos2_builder.metrics.estimate import Gap, harmonic, harmonic_mean, over_seeds
from toyadmos2_builder.metrics.roc import MAX_FPR


@dataclass(frozen=True)
class Design:
    """One cell: units of each label, clips a unit, and the share of the variance that a unit explains.

    Noise takes serve both labels in turn. Each shifts all its clips with the variance `noise`, and hides faults, or
    lets them through, with the variance `masking`.
    """

    normals: int
    anomalies: int
    clips: int = 1
    shared: float = 0.0
    noise_takes: int = 0
    noise: float = 0.0
    masking: float = 0.0

    @property
    def unit(self):
        return np.arange(self.normals + self.anomalies).repeat(self.clips)

    @property
    def anomaly(self):
        return self.unit >= self.normals

    def noise_take(self, random):
        turns = [random.permutation(units * self.clips) for units in (self.normals, self.anomalies)]
        return np.concatenate(turns) % max(1, self.noise_takes)

    def draws(self, name, take):
        noises = [f"{name}/{it}" if self.noise_takes else "" for it in take]
        return Bootstrap([f"{name}/{unit}" for unit in self.unit], self.anomaly, noises)

    def spread(self, random, take):
        by_unit, own = random.standard_normal(self.unit[-1] + 1)[self.unit], random.standard_normal(len(take))
        level, masking = random.standard_normal((2, take.max() + 1))[:, take]
        rest = 1 - self.shared - self.noise - self.masking / 4
        by_noise = np.sqrt(self.noise) * level + np.sqrt(self.masking) * masking * (self.anomaly - 0.5)
        return np.sqrt(self.shared) * by_unit + by_noise + np.sqrt(rest) * own

    def area(self, draws, spread, true_auc, max_fpr=1.0):
        return draws.pauc(spread + shift(true_auc) * self.anomaly, ~self.anomaly, self.anomaly, max_fpr)


def shift(true_auc):
    return np.sqrt(2) * norm.ppf(true_auc)


def true_pauc(true_auc):
    rates = (np.arange(100_000) + 0.5) / 100_000 * MAX_FPR
    area, chance = norm.cdf(norm.ppf(rates) + shift(true_auc)).mean() * MAX_FPR, MAX_FPR**2 / 2
    return 0.5 + 0.5 * (area - chance) / (MAX_FPR - chance)


def cells(design, trials, salt=0):
    """Each trial's draws, and a function that gives another spread of scores on its clips."""
    random = np.random.default_rng(salt)
    for trial in range(trials):
        take = design.noise_take(random)
        yield design.draws(f"{salt}/{trial}", take), lambda take=take: design.spread(random, take)


def one_area(trials, design, true_auc, max_fpr=1.0):
    figures = [design.area(draws, spread(), true_auc, max_fpr) for draws, spread in cells(design, trials)]
    return figures, true_auc if max_fpr == 1 else true_pauc(true_auc)


def paired(trials, design, aucs, correlation):
    gaps = []
    for draws, spread in cells(design, trials):
        first = spread()
        second = correlation * first + np.sqrt(1 - correlation**2) * spread()
        gaps.append(Gap(design.area(draws, first, aucs[0]), design.area(draws, second, aucs[1])))
    return gaps, aucs[0] - aucs[1]


def seeded(trials, design, true_auc, seeds, deviation):
    """Each training seed gives a detector of its own quality."""
    random = np.random.default_rng(1)
    figures = []
    for draws, spread in cells(design, trials):
        own = spread()
        figures.append(over_seeds([design.area(draws, own, it) for it in random.normal(true_auc, deviation, seeds)]))
    return figures, true_auc


def official(trials, design):
    """Ten cells with true AUCs from 0.5 to 0.85."""
    aucs, figures = np.linspace(0.5, 0.85, 10), []
    for trial in zip(*(cells(design, trials, salt) for salt in range(len(aucs))), strict=True):
        spreads = [(draws, spread(), true_auc) for (draws, spread), true_auc in zip(trial, aucs, strict=True)]
        figures.append(harmonic_mean([design.area(*cell, max_fpr) for cell in spreads for max_fpr in (1, MAX_FPR)]))
    return figures, harmonic([*aucs, *map(true_pauc, aucs)])


def coverage(figures, truth):
    """The share of intervals that hold the truth, their mean width, and the range of the middle 95% of the figures."""
    low, high = np.array([figure.interval for figure in figures]).T
    spread = np.ptp(np.quantile([figure.value for figure in figures], (0.025, 0.975)))
    return np.mean((low <= truth) & (truth <= high)), np.mean(high - low), spread


CASES = {
    "12 + 8 series that explain 10%, AUC 0.75": (one_area, Design(12, 8, 10, 0.1), 0.75),
    "12 + 8 series that explain 30%": (one_area, Design(12, 8, 10, 0.3), 0.75),
    "12 + 8 series that explain 60%": (one_area, Design(12, 8, 10, 0.6), 0.75),
    "6 + 6 series that explain 90%, AUC 0.5": (one_area, Design(6, 6, 6, 0.9), 0.5),
    "2 + 2 takes, AUC 0.8": (one_area, Design(2, 2), 0.8),
    "2 + 2 takes of 4 clips, AUC 0.8": (one_area, Design(2, 2, 4, 0.7), 0.8),
    "8 + 6 takes, AUC 0.95": (one_area, Design(8, 6), 0.95),
    "8 + 6 takes of 4 clips, AUC 0.95": (one_area, Design(8, 6, 4, 0.7), 0.95),
    "20 + 20 takes, AUC 0.99": (one_area, Design(20, 20), 0.99),
    "50 + 50 takes of 4 clips, AUC 0.75": (one_area, Design(50, 50, 4, 0.7), 0.75),
    "100 + 3 takes, AUC 0.8": (one_area, Design(100, 3), 0.8),
    "8 noise takes that matter, 50 + 50 takes": (one_area, Design(50, 50, 4, 0.2, 8, 0.2, 0.5), 0.75),
    "100 noise takes that do not": (one_area, Design(100, 100, 1, 0.0, 100), 0.75),
    "3 training seeds that differ by 0.05": (seeded, Design(100, 100), 0.75, 3, 0.05),
    "pAUC at AUC 0.9, 10 + 10 takes": (one_area, Design(10, 10, 4, 0.7), 0.9, MAX_FPR),
    "pAUC at AUC 0.9, 20 + 20 takes": (one_area, Design(20, 20, 4, 0.7), 0.9, MAX_FPR),
    "pAUC at AUC 0.6, 50 + 50 takes": (one_area, Design(50, 50), 0.6, MAX_FPR),
    "Gap of 0.05, 50 + 50 takes": (paired, Design(50, 50, 4, 0.7), (0.75, 0.7), 0.8),
    "Gap of 0.1, 6 + 6 takes": (paired, Design(6, 6, 4, 0.7), (0.9, 0.8), 0.8),
    "No gap, 8 noise takes that matter": (paired, Design(50, 50, 4, 0.2, 8, 0.2, 0.5), (0.75, 0.75), 0.3),
    "Official score, ten cells of 50 + 50": (official, Design(50, 50)),
    "Official score, ten cells of 10 + 10": (official, Design(10, 10)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    for name, (case, *arguments) in CASES.items():
        covered, width, spread = coverage(*case(trials, *arguments))
        print(
            f"{name:44}coverage {covered:6.1%}   width {width:.3f}   {width / spread:.2f} x the range of {spread:.3f}"
        )


if __name__ == "__main__":
    main()
