import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from toyadmos2_builder.metrics import bootstrap
from toyadmos2_builder.metrics.bootstrap import REPLICATES, Bootstrap, Estimate


def cell(takes=40, lead=1.0, seed=0):
    anomaly = np.arange(2 * takes) >= takes
    scores = np.random.default_rng(seed).normal(size=2 * takes) + lead * anomaly
    return np.array([f"take{number}" for number in range(2 * takes)]), anomaly, scores


def estimate(takes, anomaly, scores, machine="Pump"):
    return Bootstrap([f"{machine}/{take}" for take in takes], anomaly).auc(scores, ~anomaly, anomaly)


def test_the_spread_is_delongs():
    takes, anomaly, scores = cell(100)
    wins = scores[anomaly][:, None] > scores[~anomaly]
    error = np.sqrt((wins.mean(axis=0).var(ddof=1) + wins.mean(axis=1).var(ddof=1)) / 100)
    result = estimate(takes, anomaly, scores)
    assert result.value == pytest.approx(roc_auc_score(anomaly, scores))
    assert result.replicates.std() == pytest.approx(error, rel=0.05)
    assert result.interval == pytest.approx((result.value - 1.96 * error, result.value + 1.96 * error), abs=0.01)


def test_more_clips_of_the_same_takes_do_not_narrow_the_interval():
    once = estimate(*cell())
    four_times = estimate(*(np.repeat(column, 4) for column in cell()))
    assert four_times.interval == pytest.approx(once.interval)
    assert four_times.takes == 40


def test_draws_follow_names_and_not_the_order_of_rows():
    order = np.random.default_rng(1).permutation(80)
    assert estimate(*(column[order] for column in cell())).interval == estimate(*cell()).interval
    assert estimate(*cell(), machine="Fan").interval != estimate(*cell()).interval


def test_cells_that_share_takes_share_their_draws():
    takes, anomaly, scores = (np.tile(column, 2) for column in cell())
    section = np.repeat([0, 1], 80)

    def spread_of_mean(takes):
        draws = Bootstrap(takes, [str(group) for group in zip(section, anomaly, strict=True)])
        cells = [draws.auc(scores, ~anomaly & (section == n), anomaly & (section == n)) for n in (0, 1)]
        return bootstrap.mean(cells).replicates.std() / cells[0].replicates.std()

    assert spread_of_mean(takes) == pytest.approx(1)
    assert spread_of_mean([f"{n}{take}" for n, take in zip(section, takes, strict=True)]) == pytest.approx(
        0.707, abs=0.05
    )


def test_a_cell_of_one_take_among_many_has_every_replicate():
    takes, anomaly, scores = cell()
    result = Bootstrap(takes, anomaly).auc(scores, [0], np.flatnonzero(anomaly))
    assert np.isfinite(result.replicates).all()
    assert (result.takes, result.reliable) == (1, False)


def test_a_paired_difference_is_narrower_than_either_interval():
    takes, anomaly, scores = cell()
    first, second = estimate(takes, anomaly, scores), estimate(takes, anomaly, scores - 0.2 * anomaly)
    change = bootstrap.difference(first, second)
    assert second.high > first.value
    assert 0 < change.low < change.value < change.high
    assert bootstrap.difference(second, first).interval == pytest.approx((-change.high, -change.low))
    assert bootstrap.difference(first, first).interval == (0, 0)


@pytest.mark.parametrize(
    ("value", "takes", "reliable"), [(0.95, 20, True), (0.951, 20, False), (0.7, 19, False), (0.1, 500, True)]
)
def test_reliability(value, takes, reliable):
    figure, fair = Estimate(value, np.zeros(REPLICATES), takes), Estimate(0.7, np.zeros(REPLICATES), 50)
    assert figure.reliable is reliable
    assert bootstrap.difference(fair, figure).reliable is reliable


@pytest.mark.parametrize(("count", "reliable"), [(49, False), (50, True)])
def test_a_pauc_needs_more_normal_takes_than_an_auc_or_an_official_score(count, reliable):
    takes, anomaly, scores = cell(count)
    draws = Bootstrap(takes, anomaly)
    auc, pauc = draws.auc(scores, ~anomaly, anomaly), draws.pauc(scores, ~anomaly, anomaly)
    assert {each.reliable for each in (pauc, bootstrap.mean([pauc]), bootstrap.difference(pauc, pauc))} == {reliable}
    assert auc.reliable
    assert bootstrap.harmonic_mean([auc, pauc]).reliable


def test_the_harmonic_mean_is_scipys_and_has_a_floor():
    assert bootstrap.harmonic([0.5, 0.7, 0.9]) == pytest.approx(stats.hmean([0.5, 0.7, 0.9]))
    assert bootstrap.harmonic([0, 0]) == np.finfo(float).eps


def test_the_bias_of_many_small_paucs_does_not_carry_the_interval_off_the_truth():
    cells = []
    for seed in range(40):
        takes, anomaly, scores = cell(20, lead=0, seed=seed)
        cells.append(Bootstrap([f"{seed}/{take}" for take in takes], anomaly).pauc(scores, ~anomaly, anomaly))
    average = bootstrap.mean(cells)
    assert np.quantile(average.replicates, 0.025) > 0.5
    assert average.low < 0.5 < average.value <= average.high
