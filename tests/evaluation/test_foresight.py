"""What a dry run foresees, against the intervals that scores then get."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import norm

from toyadmos2_builder.evaluation.foresight import foresee
from toyadmos2_builder.evaluation.rules import TABLE_4, Judge
from toyadmos2_builder.metrics.estimate import Gap
from toyadmos2_builder.metrics.margins import TYPICAL_AUC
from toyadmos2_builder.task.evidence import with_evidence


def planned(units, clips, snrs=(None,), labels=("normal", "anomaly")):
    """One cell, with so many series of each label, each of so many takes."""
    cell = {"machine": "M", "section": "00", "domain": "source", "role": "source", "split": "test", "damage": None}
    rows = [
        cell
        | {"snr_db": snr, "label": label, "attr_series": f"{label}{unit}", "noise_take": None}
        | {"take": f"{label}{unit}-{clip}", "path": f"{snr}/{label}{unit}-{clip}"}
        for snr in snrs
        for label in labels
        for unit in range(units)
        for clip in range(clips)
    ]
    table = pa.Table.from_pylist(rows)
    return table.set_column(table.schema.get_field_index("snr_db"), "snr_db", table["snr_db"].cast("float64"))


def scorer(table, alike):
    """Gives the estimate from Gaussian scores of a true AUC. If `alike`, a unit's clips share one score."""
    rows, random = with_evidence(table.to_pandas()), np.random.default_rng(0)
    judge, draws = Judge(TABLE_4, rows, {}), rows["unit" if alike else "path"].factorize()[0]

    def estimate(auc):
        scores = random.normal(size=len(rows))[draws] + (rows.label == "anomaly") * 2**0.5 * norm.ppf(auc)
        return judge.results("any", scores.to_numpy()[None]).area(judge.cells[0])

    return estimate


@pytest.mark.parametrize(("units", "clips", "alike"), [(40, 1, True), (10, 4, True), (10, 4, False)])
def test_scores_get_the_margin_and_need_the_gap_that_were_foreseen(units, clips, alike):
    table = planned(units, clips)
    *_, best, worst = foresee(table, {})[0]
    foreseen, estimate = worst if alike else best, scorer(table, alike)
    margins = [np.ptp(estimate(TYPICAL_AUC).interval) / 2 for _ in range(20)]
    assert np.mean(margins) == pytest.approx(foreseen.margin, rel=0.08)
    gaps = [Gap(*(estimate(TYPICAL_AUC + it * foreseen.least_gap) for it in (0.5, -0.5))) for _ in range(30)]
    assert np.mean([gap.value - gap.interval[0] for gap in gaps]) == pytest.approx(foreseen.least_gap, rel=0.08)


def test_many_units_give_hanley_and_mcneils_margin():
    auc, size = TYPICAL_AUC, 400
    variance = (auc * (1 - auc) + (size - 1) * (auc / (2 - auc) + 2 * auc**2 / (1 + auc) - 2 * auc**2)) / size**2
    margin, gap = foresee(planned(size, 1), {})[0].at_worst
    assert (margin, gap) == pytest.approx((1.96 * variance**0.5, 1.96 * (2 * variance) ** 0.5), rel=0.03)


def test_more_snrs_add_nothing_and_too_few_units_show_nothing():
    assert foresee(planned(8, 2, (0, None, 6)), {})[-1] == foresee(planned(8, 2), {})[-1]
    assert foresee(planned(1, 50), {})[0].at_best == (None, None)
    assert foresee(planned(2, 1), {})[0].at_best.least_gap is None
    assert foresee(planned(5, 1, labels=["normal"]), {}) == []
