"""What every neural detector must do."""

import pytest

from tests.builders import small_corpus, small_spec
from tests.detectors.neural.tiny import TINY, clip, two_domains
from toyadmos2_builder import build, score
from toyadmos2_builder.detectors.registry import make_detector
from toyadmos2_builder.manifest.results import read_scores
from toyadmos2_builder.metrics.roc import auc


@pytest.fixture(scope="module", params=TINY)
def detector(request):
    detector = make_detector(request.param, **TINY[request.param])
    detector.fit(two_domains(24, 8))
    return detector


def scores(detector, name, count, fault=0.0):
    """Clips of both domains in turn."""
    return [detector.score(clip(f"{name} {n}", speed=1 + n % 2, fault=fault)) for n in range(count)]


def test_it_finds_a_planted_fault(detector):
    assert auc(scores(detector, "normal", 20), scores(detector, "faulty", 20, fault=0.5)) > 0.9


def test_it_is_at_chance_where_both_labels_are_one_distribution(detector):
    # The AUC's standard error is 0.053 at this size.
    assert auc(scores(detector, "normal", 60), scores(detector, "other", 60)) == pytest.approx(0.5, abs=0.15)


def test_a_score_does_not_depend_on_other_test_clips(detector):
    before = scores(detector, "normal", 3)
    scores(detector, "loud", 5, fault=5)
    assert scores(detector, "normal", 3) == before


def test_every_name_scores_a_benchmark_and_records_its_settings(tmp_path):
    spec, out = small_spec(mix={"snr_db": ["clean"]}), tmp_path / "bench"
    build(spec, small_corpus(tmp_path / "corpus"), out, score=False, report=False, workers=1)
    score(out, list(TINY), options={"preset": "cpu", "epochs": 1}, workers=1)
    results = read_scores(out)
    assert set(results) == set(TINY)
    for result in results.values():
        assert result.frame["score"].nunique() == 36
        assert (result.settings["preset"], result.settings["epochs"]) == ("cpu", 1)
    assert results["wavenet-xvector"].settings["front_stride"] == 16
