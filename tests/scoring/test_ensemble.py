import itertools

import numpy as np
import pytest

from tests.builders import small_spec
from tests.detectors.making import make_detector
from tests.scoring.benches import build_small, fits
from toyadmos2_builder import Clip, score
from toyadmos2_builder.detectors.base import DetectorError
from toyadmos2_builder.detectors.ensemble import weight_grid


def test_the_grid_has_every_convex_combination_and_a_limit():
    grid = weight_grid(3, 0.05)
    expected = {shares for shares in itertools.product(range(21), repeat=3) if sum(shares) == 20}
    assert sorted(map(tuple, (grid * 20).round())) == sorted(expected)
    assert sorted(grid[0]) == [0.3, 0.35, 0.35]
    with pytest.raises(DetectorError, match="10,015,005 combinations"):
        weight_grid(10, 0.05)


def test_equal_weights_give_the_mean_of_scores_standardised_on_training_clips(bench, probes):
    result = score(bench, [f"{probes}:Whistle", f"{probes}:Across", "ensemble"], options={"Across.blur": 9}, workers=1)
    rows, standard = bench.clips.query("snr_db == 0"), []
    for blur in (0, 9):
        detector = make_detector(f"{probes}:Whistle", blur=blur)
        own = np.array([detector.score(Clip(bench.audio(row).copy, 16000, "Pump", "00")) for row in rows.itertuples()])
        training = own[rows["split"] == "train"]
        standard.append((own - training.mean()) / training.std())
    expected = rows.assign(expected=np.mean(standard, axis=0))
    threshold = expected.query("split == 'train'")["expected"].quantile(0.9)
    found = result.scores["ensemble"].frame.merge(expected, on="path")
    np.testing.assert_allclose(found["score"], found["expected"], atol=1e-5)
    assert found["decision"].equals(found["expected"] > threshold)


def test_weights_are_searched_on_a_separate_benchmark(corpus, bench, probes, tmp_path):
    development = build_small(corpus, tmp_path / "development", small_spec(["Fan"]))
    options = {"members": f"{probes}:Wrong,{probes}:Whistle", "development": development.folder, "step": 0.25}
    result = score(bench, "ensemble", options=options, workers=1)
    settings = result.scores["ensemble"].settings
    assert settings["weights"] == {"Wrong": 0.25, "Whistle": 0.75}
    assert settings["development"] == development.content_id
    assert str(tmp_path) not in str(settings)
    assert not (development.folder / "results").exists()


def test_a_search_that_would_see_the_tests_is_refused_before_training(corpus, built, bench, probes, tmp_path):
    reshuffled = build_small(corpus, tmp_path / "other", small_spec(seed=1, mix={"snr_db": [6]}))
    detectors = [f"{probes}:Wrong", f"{probes}:Whistle", "ensemble"]
    for other, message in ((bench, "is the benchmark"), (built, "is the benchmark"), (reshuffled, "has takes or")):
        with pytest.raises(DetectorError, match=message):
            score(bench, detectors, options={"development": other.folder})
    assert not fits(probes)
