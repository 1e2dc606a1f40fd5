"""SEP, DSUP and the size of a shift, on made-up points whose answers are known."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from toyadmos2_builder.reporting.maps.measures import Cloud, separability, shift, support

WIDTH = 12


def takes_at(centres, first_take, spread=1.0, frames=8):
    """A take around each centre."""
    random = np.random.default_rng(first_take)
    vectors = np.repeat(centres, frames, axis=0)
    return Cloud(
        vectors + spread * random.standard_normal(vectors.shape),
        np.repeat(first_take + np.arange(len(centres)), frames),
    )


def blob(position, first_take, takes=60, axis=0):
    return takes_at(np.tile(position * np.eye(WIDTH)[axis], (takes, 1)), first_take)


def scattered():
    """Every take is an island, so no boundary holds for unseen takes. Training visits each normal island."""
    normal, anomalous = 30 * np.random.default_rng(1).standard_normal((2, 150, WIDTH))
    return takes_at(normal, 0), takes_at(normal, 1000), takes_at(anomalous, 2000)


CASES = {
    "separable and supported": ((blob(0, 0), blob(0, 1000), blob(8, 2000)), True, True),
    "separable, but training lies elsewhere": ((blob(20, 0, axis=1), blob(-4, 1000), blob(4, 2000)), True, False),
    "supported, with no boundary": (scattered(), False, True),
    "neither": ((blob(0, 0), blob(0, 1000), blob(0, 2000)), False, False),
}


@pytest.mark.parametrize("case", CASES)
def test_sep_and_dsup_tell_the_four_cases_apart(case):
    (training, normal, anomalous), separable, supported = CASES[case]
    for value, good in (
        (separability(normal, anomalous), separable),
        (support(training, normal, anomalous), supported),
    ):
        assert value > 0.98 if good else abs(value - 0.5) < 0.1


def test_folds_that_ignored_takes_would_find_a_boundary_where_there_is_none():
    _, normal, anomalous = scattered()
    frames = np.arange(len(normal.takes))
    assert separability(normal._replace(takes=frames), anomalous._replace(takes=frames + len(frames))) > 0.8


def test_sep_comes_near_the_best_auc_for_two_gaussians():
    best = norm.cdf(2 / np.sqrt(2))
    assert best - 0.05 < separability(blob(0, 0, 200), blob(2, 1000, 200)) < best + 0.01


def test_dsup_agrees_with_scipy_and_scikit_learn():
    training, normal, anomalous = blob(0, 0), blob(0, 1000), blob(2, 2000)
    distances = cdist(np.concatenate([normal.vectors, anomalous.vectors]), training.vectors).min(axis=1)
    expected = roc_auc_score(np.arange(len(distances)) >= len(normal.takes), distances)
    assert support(training, normal, anomalous) == pytest.approx(expected)


def test_a_take_that_is_in_training_too_does_not_support_itself():
    _, normal, anomalous = scattered()
    assert abs(support(normal, normal, anomalous) - 0.5) < 0.1


def test_shift_is_one_without_a_shift_and_keeps_growing_with_it():
    sizes = [shift(blob(0, 0), blob(0, 1000), blob(distance, 2000)) for distance in (0, 3, 10, 30)]
    assert sizes[0] == pytest.approx(1, abs=0.05)
    assert 1.1 < sizes[1] < sizes[2] / 2 < sizes[3] / 4


def test_too_few_takes_or_points_give_no_number():
    some, nothing = blob(0, 0), Cloud(np.empty((0, WIDTH)), np.empty(0, int))
    assert separability(some, blob(5, 1000, takes=1)) is None
    assert separability(some, nothing) is None
    assert support(nothing, some, some) is None
    assert shift(some, nothing, some) is None
