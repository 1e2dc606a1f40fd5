"""The audit's p-values, against SciPy and against counting every arrangement."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from toyadmos2_builder.checks.audit.chance import Sample, category_p, least_auc, rank_p


@pytest.mark.parametrize(("normals", "anomalies"), [(6, 6), (6, 18), (40, 3), (30, 45)])
def test_small_samples_get_the_exact_rank_sum_p(normals, anomalies):
    random = np.random.default_rng(normals)
    sample = Sample(random.normal(size=normals), random.normal(2.5, size=anomalies))
    expected = stats.mannwhitneyu(*sample, method="exact").pvalue
    assert rank_p([sample]) == pytest.approx(expected)
    assert rank_p([Sample(sample.anomaly, sample.normal)]) == pytest.approx(expected)


def test_large_samples_get_the_normal_curve_with_ties():
    random = np.random.default_rng(0)
    sample = Sample(random.normal(size=300).round(1), random.normal(0.3, size=200).round(1))
    assert rank_p([sample]) == pytest.approx(stats.mannwhitneyu(*sample, method="asymptotic").pvalue, rel=0.01)


@pytest.mark.parametrize("table", [[[13, 7], [0, 20]], [[95, 5], [300, 0]], [[10, 990], [40, 960]]])
def test_boolean_samples_get_twice_fishers_one_sided_p(table):
    sample = Sample(*(np.repeat([False, True], counts) for counts in table))
    expected = 2 * min(stats.fisher_exact(table, alternative=side).pvalue for side in ("less", "greater"))
    assert rank_p([sample]) == pytest.approx(expected)


def test_pooled_samples_with_ties_agree_with_every_shuffle_within_them():
    samples = [Sample(np.array([1, 1, 2, 3]), np.array([3, 4, 4])), Sample(np.array([7, 8]), np.array([8, 9, 9, 9]))]
    ranks = [stats.rankdata(np.concatenate(sample)) for sample in samples]
    sums = [[sum(c) for c in combinations(r, len(s.anomaly))] for r, s in zip(ranks, samples, strict=True)]
    totals = np.array([sum(pair) for pair in product(*sums)])
    assert rank_p(samples) == pytest.approx(2 * np.mean(totals >= totals[-1]))


def test_many_values_that_each_have_one_label_are_found_together():
    p, codes = category_p([Sample(np.arange(20) % 4, 4 + np.arange(20) % 4)])
    assert p < 1e-8
    assert codes.tolist() == [4, 5, 6, 7]


def test_values_that_never_repeat_predict_nothing():
    assert category_p([Sample(np.arange(30), np.arange(30, 60))])[0] == 1


def test_category_p_is_no_smaller_than_it_should_be():
    random = np.random.default_rng(0)
    ps = [category_p([Sample(random.integers(6, size=15), random.integers(6, size=25))])[0] for _ in range(400)]
    assert np.mean(np.array(ps) <= 0.05) <= 0.05


@pytest.mark.parametrize(("normals", "anomalies"), [(8, 8), (20, 5), (12, 30), (80, 70)])
def test_the_least_auc_is_where_scipys_p_crosses_the_threshold(normals, anomalies):
    def p(won):
        beaten = np.clip(won - normals * np.arange(anomalies), 0, normals)
        values = beaten - 0.5 + np.arange(anomalies) / 1000
        return stats.mannwhitneyu(np.arange(normals), values, method="exact" if normals < 50 else "asymptotic").pvalue

    won = round(least_auc(normals, anomalies, 0.001) * normals * anomalies)
    assert p(won) <= 0.001 < p(won - 1)


def test_there_is_no_least_auc_where_a_perfect_one_is_likely():
    assert least_auc(4, 4, 0.028) is None
    assert least_auc(4, 4, 0.029) == 1
