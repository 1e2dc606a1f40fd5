"""Models that did not learn, false alarms, and results that are not ours."""

import numpy as np
import pandas as pd
import pytest

import toyadmos2_builder as tb
from tests.builders import ranked, read_metrics, small_corpus, small_spec
from tests.conftest import ROOT
from tests.render.helpers import quick_build
from toyadmos2_builder.detectors.takes import held_out


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return small_corpus(tmp_path_factory.mktemp("corpus"), seconds=0.2)


@pytest.fixture
def bench(corpus, tmp_path):
    return quick_build(small_spec(), corpus, tmp_path / "bench").benchmark


def test_a_model_that_is_worse_than_the_mean_gets_no_auc_anywhere(bench, cli):
    for _ in ("trained", "reused"):
        result = cli("score", bench.folder, "--option", "init=zero", "--workers", 1)
        assert "did not learn" in result.stdout
        assert "ae did not learn, and gets no AUC: Pump at 0dB, Pump at clean" in result.stderr
    metrics = read_metrics(bench.folder)
    assert (len(metrics), metrics.auc.notna().sum(), metrics.learned.sum()) == (12, 0, 0)
    assert "<b>ae did not learn</b>" in tb.report(bench).read_text()
    assert ranked(tb.score(bench, "knn", workers=1)).detector.tolist() == ["knn"]
    assert "<b>ae did not learn</b>" in tb.report(bench).read_text()
    assert tb.score(bench, workers=1).metrics.learned.all()


def test_with_defaults_the_autoencoder_hears_the_motors_faults(data, tmp_path):
    metrics = tb.build(
        ROOT / "examples/folders.yaml", data / "motors", tmp_path, report=False, workers=1
    ).scores.metrics
    assert metrics.auc.min() >= 0.9


def test_false_alarms_need_no_anomalies(corpus, tmp_path):
    overrides = ["machines.Pump.source.test.anomaly=0", "baseline={detector: knn}"]
    built = tb.build(small_spec(), corpus, tmp_path, overrides=overrides, workers=1)
    tests = built.benchmark.clips.merge(built.scores.scores["knn"].frame, on="path")
    expected = tests.groupby(["snr_db", "domain"], dropna=False).decision.mean()
    assert sorted(read_metrics(tmp_path).false_alarms) == pytest.approx(sorted(expected))
    assert "False alarms of knn" in built.report.read_text()


def test_a_held_out_clip_meets_neither_its_series_nor_its_noise_but_keeps_its_domain():
    def clip(domain, series, take, noise):
        return tb.TrainingClip(None, 16000, "M", "00", domain, domain, {"series": series}, take, noise)

    clips = [clip("source", f"S{n % 3}", f"s{n}", f"z{n % 4}") for n in range(24)]
    clips += [clip("target", "T", f"t{n}", "y") for n in range(3)]
    rounds = list(held_out(clips))
    assert sorted(np.concatenate([held for held, _ in rounds])) == list(range(27))
    for own, others in (([clips[n] for n in held], [clips[n] for n in kept]) for held, kept in rounds):
        if own[0].domain == "source":
            assert not any(it.attributes == own[0].attributes or it.noise_take == own[0].noise_take for it in others)
        else:
            assert len([it for it in others if it.domain == "target"]) == 2


def test_a_table_of_the_users_among_the_results_is_passed_over_and_never_replaced(bench, caplog):
    for name in ("mine", "knn"):
        (bench.folder / "results" / name).mkdir(parents=True)
        pd.DataFrame({"path": ["a"], "score": [1.0]}).to_parquet(bench.folder / "results" / name / "scores.parquet")
    assert ranked(tb.score(bench, "twfr-gmm", workers=1)).detector.tolist() == ["twfr-gmm"]
    assert "mine/scores.parquet is passed over" in caplog.text
    assert tb.report(bench).exists()
    with pytest.raises(tb.BuilderError, match=r"did not make.*results/knn/scores\.parquet"):
        tb.score(bench, "knn", workers=1)


def test_a_benchmark_that_was_built_again_is_scored_as_it_is_now(bench, corpus):
    now = quick_build(small_spec(seed=1), corpus, bench.folder).benchmark
    assert tb.score(bench, "knn", workers=1).benchmark.content_id == now.content_id != bench.content_id
    assert tb.validate(bench.folder).ok


def test_a_dry_run_says_what_the_plan_can_tell_and_a_build_skips_no_sources(corpus, cli, bench, tmp_path):
    command = ("build", bench.folder / "spec.yaml", "--corpus", corpus, "--workers", 1)
    wrong = cli(*command, "--dry-run", "--set", "baseline.detector=nonsense")
    assert (wrong.exit_code, "nonsense" in wrong.stderr) == (1, True)
    thin = cli(*command, "--dry-run", "--set", "machines.Pump.source.test.normal=2")
    assert (thin.exit_code, "[few-takes]" in thin.stderr) == (0, True)
    assert "skipped sources" not in cli(*command, "--out", bench.folder, "--no-score", "--no-report").stdout


def test_a_detector_that_failed_at_one_snr_takes_that_snr_from_no_other(bench):
    class Picky(tb.Detector):
        def fit(self, clips):
            self.learned = clips[0].noise_take is None

        def score(self, clip):
            return float(clip.samples.std())

    alone, beside = (ranked(tb.score(bench, detector, workers=1)) for detector in ("knn", Picky))
    assert beside[["detector", "auc"]].equals(alone[["detector", "auc"]])
