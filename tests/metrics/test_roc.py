import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from toyadmos2_builder.metrics.roc import auc, pauc, precision_recall_f1, roc_curve, weighted_area

SCORES = st.lists(st.integers(0, 6).map(float) | st.floats(-1e6, 1e6), min_size=1, max_size=40)


def labelled(normal, anomaly):
    return [0] * len(normal) + [1] * len(anomaly), [*normal, *anomaly]


@given(SCORES, SCORES, st.sampled_from([0.1, 0.25]))
def test_areas_and_curve_are_those_of_scikit_learn(normal, anomaly, max_fpr):
    labels, scores = labelled(normal, anomaly)
    assert auc(normal, anomaly) == pytest.approx(metrics.roc_auc_score(labels, scores), abs=1e-12)
    expected = metrics.roc_auc_score(labels, scores, max_fpr=max_fpr)
    assert pauc(normal, anomaly, max_fpr) == pytest.approx(expected, abs=1e-12)
    curve = metrics.roc_curve(labels, scores, drop_intermediate=False)[:2]
    np.testing.assert_allclose(roc_curve(normal, anomaly), curve, atol=1e-12)


@pytest.mark.parametrize("max_fpr", [0.1, 1.0])
def test_counts_act_as_repeated_clips(max_fpr):
    random = np.random.default_rng(0)
    normal, anomaly = random.normal(size=40).round(1), random.normal(1, size=25).round(1)
    counts = random.poisson(1, (40, 12)).astype(np.uint8), random.poisson(1, (25, 12)).astype(np.uint8)
    expected = [
        metrics.roc_auc_score(*labelled(normal.repeat(first), anomaly.repeat(second)), max_fpr=max_fpr)
        for first, second in zip(counts[0].T, counts[1].T, strict=True)
    ]
    np.testing.assert_allclose(weighted_area(normal, anomaly, *counts, max_fpr), expected, atol=1e-12)


@pytest.mark.parametrize("normal", [[], [np.nan], [np.inf], [[1.0]]])
def test_unusable_scores_are_refused(normal):
    with pytest.raises(ValueError, match="finite scores for each label"):
        auc(normal, [1.0])


@pytest.mark.parametrize("decided", [[0, 0, 0, 0, 0], [1, 1, 1, 1, 1], [1, 0, 1, 0, 0]])
def test_decisions_are_judged_as_scikit_learn_does(decided):
    truth = [0, 0, 1, 1, 1]
    expected = metrics.precision_recall_fscore_support(truth, decided, average="binary", zero_division=0)[:3]
    assert precision_recall_f1(truth, decided) == pytest.approx(expected)
