"""The neural detectors on a built benchmark."""

from tests.builders import small_corpus, small_spec
from tests.detectors.neural.tiny import TINY
from toyadmos2_builder import build, score
from toyadmos2_builder.benchmark.results import read_scores


def test_every_name_scores_a_benchmark_and_records_its_settings(tmp_path):
    spec, out = small_spec(mix={"snr_db": ["clean"]}), tmp_path / "bench"
    build(spec, small_corpus(tmp_path / "corpus"), out, score=False, report=False, workers=1)
    score(out, list(TINY), options={"preset": "cpu", "epochs": 8}, workers=1)
    results = read_scores(out)
    assert set(results) == {*TINY, "loudness", "statistics"}
    for result in map(results.get, TINY):
        assert result.frame["score"].nunique() == 36
        assert (result.settings["preset"], result.settings["epochs"]) == ("cpu", 8)
    assert results["wavenet-xvector"].settings["front_stride"] == 16
    still = score(out, "xvector1d", options={"preset": "cpu", "epochs": 1, "learning_rate": 1e-12}, workers=1)
    assert still.scores["xvector1d"].frame.empty
    assert not still.metrics["learned"].any()
    assert "xvector1d" not in set(still.leaderboard["detector"])
