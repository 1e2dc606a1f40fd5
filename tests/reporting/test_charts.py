import re

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from toyadmos2_builder.reporting.charts import BOTTOM, LEFT, RIGHT, TOP, histogram_chart, roc_chart


@pytest.mark.parametrize("count", [3, 40, 5000])
def test_the_area_under_a_drawn_roc_curve_is_the_auc(count):
    normal, anomaly = np.random.default_rng(count).standard_normal((2, count)) + np.array([[0], [1]])
    x, y = np.array(re.findall(r"(\d+) (\d+)", roc_chart(normal, {"all": anomaly}).series[0].line), float).T
    drawn = np.trapezoid((BOTTOM - y) / (BOTTOM - TOP), (x - LEFT) / (RIGHT - LEFT))
    assert drawn == pytest.approx(roc_auc_score(np.repeat([0, 1], count), [*normal, *anomaly]), abs=0.01)


@pytest.mark.parametrize("score", [0.0, -3e-12, 1e300])
def test_equal_scores_make_one_bar(score):
    for series in histogram_chart(np.full(5, score), {"all": np.full(5, score)}).series:
        assert len(set(re.findall(r"V([\d.]+)", series.area))) == 2


def test_one_far_outlier_does_not_stretch_the_score_axis():
    scores = np.linspace(1000, 2000, 200)
    ticks = histogram_chart(scores, {"all": np.append(scores, 1e9)}).x_ticks
    assert [text for _, text in ticks] == ["1110", "1500", "1900"]
