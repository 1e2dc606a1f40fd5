"""SEP, DSUP and the size of a shift, on made-up points whose answers are known."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from toyadmos2_builder.reporting.maps.measures import Cloud, Measures, mean_measures

WIDTH = 12


def takes_at(centres, name, frames=4, random=None, **columns):
    """A take around each centre. A take is its own unit, unless `unit` gives one for each take."""
    random = random or np.random.default_rng(list(name.encode()))
    takes = [f"{name}{number}" for number in range(len(centres))]
    rows = pd.DataFrame({"take": takes, "unit": takes, "noise": "", "toy": "", **columns}).loc[
        lambda it: it.index.repeat(frames)
    ]
    return np.repeat(centres, frames, axis=0) + random.standard_normal((len(rows), WIDTH)), rows


def blob(position, name, takes=60, axis=0):
    return takes_at(np.tile(position * np.eye(WIDTH)[axis], (takes, 1)), name)


def cloud_of(*parts):
    """One cloud, and each part's positions in it."""
    rows = pd.concat([rows.assign(group=str(number)) for number, (_, rows) in enumerate(parts)], ignore_index=True)
    cloud = Cloud(np.concatenate([vectors for vectors, _ in parts]), rows, rows[["toy"]])
    return cloud, *(np.flatnonzero(rows["group"] == str(number)) for number in range(len(parts)))


def separability(normal, anomalous):
    return Cloud.separability(*cloud_of(normal, anomalous))


def support(training, normal, anomalous):
    cloud, *positions = cloud_of(training, normal, anomalous)
    return cloud.support(positions[0], *positions)


def shift(*parts):
    return Cloud.shift(*cloud_of(*parts))


def scattered():
    """Every take is an island, so no boundary holds for unseen takes. Training visits each normal island."""
    normal, anomalous = 30 * np.random.default_rng(1).standard_normal((2, 150, WIDTH))
    return takes_at(normal, "t"), takes_at(normal, "n"), takes_at(anomalous, "a")


def in_series(seed, fault, counts, series_spread, toys=1, toy_spread=0):
    """Normal and anomalous points, in `counts` series of three takes. The series are spread evenly over the toys."""
    random = np.random.default_rng(seed)
    sounds, parts = toy_spread * random.standard_normal((toys, WIDTH)), []
    for name, count, offset in zip("na", counts, (0, fault), strict=True):
        series = np.repeat(np.arange(count), 3)
        centres = series_spread * random.standard_normal((count, WIDTH))[series] + sounds[series % toys]
        units = [f"{name}{number}" for number in series]
        parts.append(takes_at(centres + offset * np.eye(WIDTH)[0], name, 2, random, unit=units, toy=series % toys))
    return parts


DESIGNS = {
    "series that each sound their own way": {"counts": (6, 12), "series_spread": 1},
    "one normal series of each toy, as in ToyADMOS2": {
        "counts": (4, 24),
        "series_spread": 0.3,
        "toys": 4,
        "toy_spread": 3,
    },
}
CASES = {
    "separable and supported": ((blob(0, "t"), blob(0, "n"), blob(8, "a")), 1, 1),
    "separable, but training lies elsewhere": ((blob(20, "t", axis=1), blob(-4, "n"), blob(4, "a")), 1, 0),
    "the normals are far from training, and the faults further": ((blob(0, "t"), blob(100, "n"), blob(200, "a")), 1, 0),
    "supported, with no boundary": (scattered(), 0.5, 1),
    "training covers both labels": ((blob(0, "t"), blob(0, "n"), blob(0, "a")), 0.5, 0.5),
}


@pytest.mark.parametrize("case", CASES)
def test_sep_and_dsup_tell_the_papers_cases_apart(case):
    (training, normal, anomalous), *expected = CASES[case]
    found = separability(normal, anomalous), support(training, normal, anomalous)
    for figure, truth in zip(found, expected, strict=True):
        assert figure.value == pytest.approx(truth, abs=0.1 if truth == 0.5 else 0.02)
        assert figure.interval[0] - 0.02 <= truth <= figure.interval[1] + 0.02


@pytest.mark.parametrize("design", DESIGNS)
def test_without_a_fault_sep_is_chance_and_its_interval_says_so(design):
    found = [separability(*in_series(seed, 0, **DESIGNS[design])) for seed in range(40)]
    assert np.mean([it.value for it in found]) == pytest.approx(0.5, abs=0.05)
    assert sum(it.interval[0] <= 0.5 <= it.interval[1] for it in found) >= 36


@pytest.mark.parametrize("design", DESIGNS)
def test_sep_finds_a_planted_fault(design):
    assert all(separability(*in_series(seed, 7, **DESIGNS[design])).interval[0] > 0.5 for seed in range(10))


def test_folds_of_takes_would_mistake_the_series_for_a_fault():
    parts = in_series(0, 0, counts=(6, 12), series_spread=1)
    assert separability(*((vectors, rows.assign(unit=rows["take"])) for vectors, rows in parts)).interval[0] > 0.5


def test_a_series_with_both_labels_stays_in_one_fold():
    normal, anomalous = in_series(0, 7, counts=(3, 3), series_spread=0)
    assert separability(normal, (anomalous[0], anomalous[1].assign(unit=normal[1]["unit"]))).value > 0.98


def test_sep_comes_near_the_best_auc_for_two_gaussians():
    best = norm.cdf(2 / np.sqrt(2))
    assert best - 0.05 < separability(blob(0, "n", 200), blob(2, "a", 200)).value < best + 0.01


def test_where_training_covers_the_normals_dsup_agrees_with_scipy_and_scikit_learn():
    training, normal, anomalous = blob(0, "t"), blob(0, "n"), blob(2, "a")
    distances = cdist(np.concatenate([normal[0], anomalous[0]]), training[0]).min(axis=1)
    expected = roc_auc_score(np.arange(len(distances)) >= len(normal[0]), distances)
    assert support(training, normal, anomalous).value == pytest.approx(expected)


def test_dsup_falls_by_the_share_of_normals_that_training_misses_whatever_one_stray_take_does():
    def with_some_at(position, name, count, axis):
        return takes_at(np.outer(np.arange(60) < count, position * np.eye(WIDTH)[axis]), name)

    found = support(with_some_at(1000, "t", 1, axis=2), with_some_at(20, "n", 15, axis=1), blob(100, "a"))
    assert found.value == pytest.approx(0.75)


def test_a_take_that_is_in_training_too_does_not_support_itself():
    _, normal, anomalous = scattered()
    assert support(normal, normal, anomalous).value == pytest.approx(0.5, abs=0.1)


def test_shift_is_one_without_a_shift_and_keeps_growing_with_it():
    sizes = [shift(blob(0, "t"), blob(0, "n"), blob(distance, "a")) for distance in (0, 3, 10, 30)]
    assert sizes[0] == pytest.approx(1, abs=0.05)
    assert 1.1 < sizes[1] < sizes[2] / 2 < sizes[3] / 4


def test_too_few_units_or_points_give_no_number():
    some, more, nothing = blob(0, "t"), blob(0, "n"), blob(0, "a", takes=0)
    assert separability(*in_series(0, 7, counts=(1, 9), series_spread=0)) is None
    assert separability(some, nothing) is None
    assert support(nothing, some, more) is None
    assert support(blob(0, "a", takes=1), some, more) is None
    assert shift(some, nothing, more) is None
    assert mean_measures([Measures(None, None, 2.0)]) == (None, None, None)
