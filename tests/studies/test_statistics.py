"""Intervals over draws, the split of the spread, and a calibration's interval, where the truth is known."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtr, ndtri

from toyadmos2_builder.studies.crossing import SURVEY_DB, crossing_of, wanted_snrs
from toyadmos2_builder.studies.spread import area_spread, spread_of
from toyadmos2_builder.studies.summary import Extent, summarise_draws, summary_table

RUNS = 600


def planted(random, draws, seeds, draw_sd, lucky_seed_sd=0.0, run_sd=0.0):
    shapes = ((draws, 1), (1, seeds), (draws, seeds))
    return sum(random.normal(0, sd, shape) for sd, shape in zip((draw_sd, lucky_seed_sd, run_sd), shapes, strict=True))


def coverage(spreads, truth):
    return np.mean([low <= truth <= high for low, high in (it.interval for it in spreads)])


def test_with_one_seed_it_is_students_interval():
    figures = np.array([0.61, 0.7, 0.74, 0.66, 0.8])
    expected = stats.ttest_1samp(figures, 0).confidence_interval()
    assert spread_of(figures[:, None]).interval == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("draws", "seeds", "sds", "least"),
    [
        (3, 1, (0.05,), 0.93),
        (5, 3, (0.05, 0, 0.03), 0.93),
        (10, 2, (0.01, 0.04, 0.01), 0.92),
        (5, 3, (0, 0, 0.03), 0.93),
    ],
)
def test_the_interval_holds_the_true_mean(draws, seeds, sds, least):
    random = np.random.default_rng(0)
    assert coverage([spread_of(planted(random, draws, seeds, *sds)) for _ in range(RUNS)], 0) >= least


@pytest.mark.parametrize(("truth", "least"), [(0.5, 0.93), (0.8, 0.93), (0.97, 0.92)])
def test_it_holds_for_aucs_that_crowd_toward_one(truth, least):
    random, sd = np.random.default_rng(1), 0.35
    centre = ndtri(truth) * np.hypot(1, sd)
    spreads = [area_spread(ndtr(centre + planted(random, 5, 1, sd))) for _ in range(RUNS)]
    assert least <= coverage(spreads, truth) <= 0.99
    assert all(0 <= low < high <= 1 for low, high in (it.interval for it in spreads))


@pytest.mark.parametrize("sds", [(0.06, 0, 0.02), (0.03, 0.03, 0.02), (0.05, 0, 0)])
def test_the_split_recovers_planted_variances(sds):
    random = np.random.default_rng(2)
    spreads = [spread_of(planted(random, 10, 4, *sds)) for _ in range(RUNS)]
    of_seed = sds[1] ** 2 + sds[2] ** 2
    assert np.mean([it.draw_sd**2 for it in spreads]) == pytest.approx(sds[0] ** 2, rel=0.07)
    assert np.mean([it.seed_sd**2 for it in spreads]) == pytest.approx(of_seed, rel=0.07)
    share = sds[0] ** 2 / (sds[0] ** 2 + of_seed)
    assert np.median([it.draw_share for it in spreads]) == pytest.approx(share, abs=0.04)


def test_what_cannot_be_told_is_left_out():
    assert area_spread(np.ones((5, 1))) == (1.0, None, 0.0, None)
    assert area_spread(np.array([[0.7, 0.8]])) == (0.75, None, None, pytest.approx(0.0707, abs=1e-4))


def summarised(aucs):
    """`aucs` has each draw's AUC by value and detector."""
    runs = [
        ((value,), draw, {name: {Extent(): np.full((2, 1), own[draw])} for name, own in detectors.items()})
        for draw in range(4)
        for value, detectors in aucs.items()
    ]
    return summary_table(summarise_draws(runs), ["key"]).set_index(["key", "detector"])


def test_a_change_is_paired_and_equals_share_a_first_place():
    draws = np.array([0.5, 0.6, 0.7, 0.8])
    gains = np.array([0.019, 0.02, 0.021, 0.02])
    rivals = {"b": [0.5, 0.7, 0.6, 0.7], "loudness": [1.0] * 4}
    table = summarised({"0": {"a": draws, **rivals}, "4": {"a": draws + gains, **rivals}})
    row = table.loc["4", "a"]
    assert row.auc_high - row.auc_low > 0.3
    assert 0.018 < row.change_low < row.change == pytest.approx(0.02)
    assert table.loc["0", "first"].tolist() == pytest.approx([2.5 / 4, 1.5 / 4, np.nan], nan_ok=True)
    assert table.loc["0", "change"].isna().all()


def test_a_detector_that_failed_to_learn_once_gets_no_mean():
    table = summarised({"0": {"a": [0.9, np.nan, 0.9, 0.9], "b": [0.6] * 4}}).loc["0"]
    assert (table.learned.tolist(), table["first"].tolist()) == ([False, True], [0.75, 0.25])
    assert np.isnan(table.auc["a"])


def test_a_member_that_lacks_a_domain_gets_no_mean_over_all():
    pump, fan, figures = Extent("Pump", domain="source"), Extent("Fan", domain="source"), np.full((2, 1), 0.7)
    extents = {"0": [fan, Extent()], "4": [pump, fan, Extent()]}
    summary = summarise_draws(((value,), 0, {"a": dict.fromkeys(own, figures)}) for value, own in extents.items())
    assert (("0",), Extent()) not in summary and summary[("4",), Extent()]["a"].change is None
    assert summary[("4",), fan]["a"].change.value == 0


def searched(auc_of, aim, draws=10):
    """Run the search on `auc_of(snr)`, which gives every draw's AUC. Also gives how many draws were scored."""
    aucs = {snr: auc_of(snr)[:2] for snr in SURVEY_DB}
    while wanted := wanted_snrs(aucs, aim, draws):
        aucs |= {snr: auc_of(snr) for snr in wanted}
    return crossing_of(aucs, aim, draws), sum(map(len, aucs.values()))


@pytest.mark.parametrize(("aim", "width_db", "draw_sd_db"), [(0.7, 6, 2), (0.9, 6, 2), (0.9, 2, 0.2), (0.6, 15, 3)])
def test_a_calibrations_interval_holds_the_true_snr(aim, width_db, draw_sd_db):
    random, centre, found = np.random.default_rng(3), -5.3, []
    truth = centre + np.hypot(width_db, draw_sd_db) * ndtri(2 * aim - 1)
    for _ in range(150):
        shifts, wobble = random.normal(0, draw_sd_db, 10), random.normal(0, 0.015, 10)

        def auc_of(snr, shifts=shifts, wobble=wobble):
            heard = ndtr((snr - centre - shifts) / width_db)
            return 0.5 + heard / 2 + wobble * (1 - heard)

        found.append(searched(auc_of, aim))
    crossings, scored = zip(*found, strict=True)
    assert np.mean([(it.low_db or -99) <= truth <= (it.high_db or 99) for it in crossings]) >= 0.91
    assert np.mean([it.snr_db for it in crossings]) == pytest.approx(truth, abs=0.05 * width_db)
    # It is no wider than it has to be, and few SNRs are tried.
    assert np.median([it.high_db - it.low_db for it in crossings]) < 6 * np.std([it.snr_db for it in crossings]) + 0.2
    assert np.median(scored) <= 85


@pytest.mark.parametrize(
    ("low", "high", "aim", "status"),
    [(0.5, 0.75, 0.9, "too high"), (0.8, 1.0, 0.7, "too low"), (0.5, 0.5, 0.8, "flat"), (0.8, 0.8, 0.8, "flat")],
)
def test_an_aim_that_no_snr_gives(low, high, aim, status):
    wobble = np.random.default_rng(4).normal(0, 0.01, (2, 10))
    crossing, _ = searched(lambda snr: low + (high - low) * ndtr(snr / 6) + wobble[int(snr > 0)] * (snr < 20), aim)
    assert (crossing.status, crossing.snr_db) == (status, None)
    assert crossing.nearest.auc.value == pytest.approx(low if status == "too low" else high, abs=0.02)


def test_a_curve_that_falls_again_gives_its_lowest_crossing():
    crossing, _ = searched(lambda snr: 0.5 + 0.4 * np.exp(-((snr / 15) ** 2)) + np.linspace(-0.02, 0.02, 10), 0.7)
    assert crossing.snr_db == pytest.approx(-15 * np.sqrt(np.log(2)), abs=0.2)
