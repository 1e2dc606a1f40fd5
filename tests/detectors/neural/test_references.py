import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.covariance import LedoitWolf
from sklearn.preprocessing import normalize

from toyadmos2_builder.detectors.neural.references import NearestCentre, NearestMahalanobis

GROUPS = np.array([7, 7, 7, 7, 7, 2, 2, 2, 2, 9, 4, 4])


def means(x, groups):
    return np.array([normalize(x)[groups == group].mean(0) for group in np.unique(groups)])


@pytest.mark.parametrize("groups", [GROUPS, np.arange(12)])
def test_nearest_centre_against_scipy(random, groups):
    x, tests = random.normal(size=(2, 12, 5))
    expected = cdist(tests, means(x, groups), "cosine").min(1)
    assert [NearestCentre(x, groups).distance(test) for test in tests] == pytest.approx(expected)


def test_mahalanobis_against_scipy(random):
    x, tests = random.normal(size=(2, 12, 5))
    offsets = normalize(x) - means(x, GROUPS)[np.unique(GROUPS, return_inverse=True)[1]]
    precision = LedoitWolf(assume_centered=True).fit(offsets).precision_
    expected = cdist(normalize(tests), means(x, GROUPS), "mahalanobis", VI=precision).min(1)
    assert [NearestMahalanobis(x, GROUPS).distance(test) for test in tests] == pytest.approx(expected)


@pytest.mark.parametrize("kind", [NearestCentre, NearestMahalanobis])
def test_two_equal_clips_and_a_zero_embedding_give_numbers(kind):
    references = kind(np.ones((2, 4)), np.zeros(2, int))
    assert references.distance(np.ones(4)) == pytest.approx(0)
    assert 0 < references.distance(np.zeros(4)) < np.inf
