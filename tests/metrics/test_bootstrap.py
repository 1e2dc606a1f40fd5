import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from benchmarks import coverage
from toyadmos2_builder.metrics.bootstrap import Bootstrap
from toyadmos2_builder.metrics.estimate import Gap, harmonic, mean, over_seeds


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
    assert result.replicates[0].std() == pytest.approx(error, rel=0.05)
    assert result.interval == pytest.approx((result.value - 1.96 * error, result.value + 1.96 * error), abs=0.015)


def test_more_clips_of_the_same_takes_do_not_narrow_the_interval():
    once = estimate(*cell())
    four_times = estimate(*(np.repeat(column, 4) for column in cell()))
    assert four_times.interval == pytest.approx(once.interval)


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
        return mean(cells).replicates[0].std() / cells[0].replicates[0].std()

    assert spread_of_mean(takes) == pytest.approx(1)
    assert spread_of_mean([f"{n}{take}" for n, take in zip(section, takes, strict=True)]) == pytest.approx(
        0.707, abs=0.05
    )


def test_a_cell_of_one_take_among_many_has_every_replicate():
    takes, anomaly, scores = cell()
    result = Bootstrap(takes, anomaly).auc(scores, [0], np.flatnonzero(anomaly))
    assert np.isfinite(result.replicates).all()
    assert result.interval is None


def test_a_paired_difference_is_narrower_than_either_interval():
    takes, anomaly, scores = cell()
    first, second = estimate(takes, anomaly, scores), estimate(takes, anomaly, scores - 0.25 * anomaly)
    change = Gap(first, second)
    assert second.interval[1] > first.value
    assert 0 < change.interval[0] < change.value < change.interval[1]
    assert Gap(second, first).interval == pytest.approx((-change.interval[1], -change.interval[0]))


def test_the_harmonic_mean_is_scipys_and_has_a_floor():
    assert harmonic([0.5, 0.7, 0.9]) == pytest.approx(stats.hmean([0.5, 0.7, 0.9]))
    assert harmonic([0, 0]) == np.finfo(float).eps


def test_the_bias_of_many_small_paucs_does_not_carry_the_interval_off_the_truth():
    cells = []
    for seed in range(40):
        takes, anomaly, scores = cell(20, lead=0, seed=seed)
        cells.append(Bootstrap([f"{seed}/{take}" for take in takes], anomaly).pauc(scores, ~anomaly, anomaly))
    average = mean(cells)
    assert np.quantile(average.replicates[0], 0.025) > 0.5
    assert average.interval[0] < 0.5 < average.value <= average.interval[1]


@pytest.mark.parametrize("takes", [2, 3, 8, 20])
def test_a_perfect_separation_has_an_interval_that_narrows_with_the_takes(takes):
    """Its low end is near the AUC at which one sample in twenty separates perfectly, found here by simulation."""
    low, high = estimate(*cell(takes, lead=50)).interval
    normal, anomaly = np.random.default_rng(0).standard_normal((2, 20000, takes))
    separated = np.mean(anomaly.min(axis=1) + np.sqrt(2) * stats.norm.ppf(low) > normal.max(axis=1))
    assert high == 1
    assert 0.005 < separated < 0.075


def test_two_perfect_systems_may_still_differ():
    perfect = estimate(*cell(5, lead=50))
    assert Gap(perfect, perfect).interval[1] > 0.2


@pytest.mark.parametrize(("takes", "exists"), [(9, False), (10, True)])
def test_a_pauc_needs_a_normal_unit_in_its_tenth(takes, exists):
    names, anomaly, scores = cell(takes)
    assert (Bootstrap(names, anomaly).pauc(scores, ~anomaly, anomaly).interval is not None) == exists


def test_seeds_that_differ_widen_the_interval():
    names, anomaly, scores = cell(100)
    alike, unlike = (
        over_seeds([estimate(names, anomaly, scores + lead * anomaly) for lead in (-spread, 0, spread)])
        for spread in (0, 0.5)
    )
    assert np.ptp(unlike.interval) > 2 * np.ptp(alike.interval)


@pytest.mark.parametrize(
    "name", ["12 + 8 series that explain 60%", "2 + 2 takes, AUC 0.8", "8 noise takes that matter, 50 + 50 takes"]
)
def test_intervals_hold_a_known_truth(name):
    case, *arguments = coverage.CASES[name]
    covered, width, spread = coverage.coverage(*case(60, *arguments))
    assert covered >= 0.88
    assert width < 1.5 * spread
