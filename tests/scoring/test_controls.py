"""The controls: what they hear, where they appear, and what is said when a detector is not ahead of them."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kurtosis

import toyadmos2_builder as tb
from tests.builders import hum, read_metrics, small_spec
from tests.reporting.made_up import made_up_benchmark
from tests.scoring.planted import planted_leaderboard
from toyadmos2_builder.benchmark.results import Scores, read_scores, write_scores
from toyadmos2_builder.detectors.classic.controls import shape
from toyadmos2_builder.detectors.registry import CONTROLS, choose
from toyadmos2_builder.evaluation.cautions import cautions
from toyadmos2_builder.evaluation.measure import measure
from toyadmos2_builder.scoring import jobs


def fitted(name, sounds):
    """`sounds` are pairs of a domain and samples. Gives a function from samples to a score."""
    detector = choose(name).configured({}).make(0)
    detector.fit([tb.TrainingClip(np.float32(it).copy, 16000, "M", "00", domain, domain) for domain, it in sounds])
    return lambda samples: detector.score(tb.Clip(np.float32(samples).copy, 16000, "M", "00"))


@pytest.mark.parametrize("plant", ["white noise", "click"])
def test_a_sound_planted_in_healthy_flights_makes_a_control_score_well(data, tmp_path, plant):
    board = planted_leaderboard(data / "drone", tmp_path, plant, 0, seconds=2).set_index("detector")
    assert board.auc["statistics"] >= 0.95
    assert board.auc_low["loudness"] < 0.5 < board.auc_high["loudness"]


def test_with_nothing_planted_the_controls_are_at_chance(data, tmp_path):
    board = planted_leaderboard(data / "drone", tmp_path, "nothing", 0, seconds=2).query("control")
    assert ((board.auc_low < 0.5) & (board.auc_high > 0.5)).tolist() == [True, True]


def test_loudness_hears_either_direction_from_the_nearest_domain_and_statistics_hears_no_gain():
    sounds = [(domain, gain * hum(f"{domain}{n}")) for domain, gain in (("a", 1), ("b", 0.1)) for n in range(6)]
    loudness, statistics, sound = fitted("loudness", sounds), fitted("statistics", sounds), hum("test")
    assert loudness(sound) == loudness(0.1 * sound) == loudness(1.00001 * sound) == 0
    assert loudness(2 * sound) == pytest.approx(loudness(sound / 2)) == pytest.approx(loudness(sound / 20))
    assert loudness(2 * sound) > 0
    assert statistics(sound / 8) == pytest.approx(statistics(sound))


def test_the_figures_are_the_textbook_ones():
    samples = np.random.default_rng(0).laplace(size=64_000)
    crest, tails, slope, top, quietest = 10 ** (np.array(shape(samples + 3)) / 10)
    assert crest == pytest.approx((np.abs(samples - samples.mean()).max() / samples.std()) ** 2)
    assert tails**2 == pytest.approx(kurtosis(samples, fisher=False))
    # White noise's n-th difference has (2n choose n) times its power.
    assert (slope, top, quietest) == pytest.approx((2, 70, 0.9), rel=0.05)


@pytest.mark.parametrize("name", CONTROLS)
@pytest.mark.parametrize("samples", [np.zeros(100), np.ones(1), np.ones(100), np.arange(3) / 3])
def test_any_clip_gets_a_finite_score(name, samples):
    assert np.isfinite([fitted(name, [("a", samples)])(hum("x")), fitted(name, [("a", hum("x"))])(samples)]).all()


def test_every_call_ranks_them_but_they_are_not_its_own(bench, tmp_path):
    result = tb.score(bench, ["knn", "twfr-gmm", "ensemble"], seeds=2, submission=tmp_path / "sub", workers=1)
    own = {"knn", "twfr-gmm", "ensemble"}
    assert set(result.scores) == set(result.metrics.detector) == {it.name for it in (tmp_path / "sub").iterdir()} == own
    assert result.leaderboard.query("control").set_index("detector").seeds.to_dict() == dict.fromkeys(CONTROLS, 1)
    stored = set(read_metrics(bench.folder, controls=True).detector)
    assert stored == set(read_scores(bench.folder)) == {*own, *CONTROLS}


def test_they_read_each_wav_once_between_them_and_never_again(bench, monkeypatch):
    read, files = jobs.read_pcm, []
    monkeypatch.setattr(jobs, "read_pcm", lambda file, sha256: files.append(file) or read(file, sha256))
    for named in (CONTROLS, "loudness"):
        tb.score(bench, named, workers=1)
        assert len(files) == len(bench.clips)


def test_they_join_an_ensemble_only_as_named_members_and_are_no_baseline(bench):
    def members(detectors, **options):
        return list(tb.score(bench, detectors, options=options, workers=1).scores["ensemble"].settings["weights"])

    assert members(["knn", "loudness", "twfr-gmm", "ensemble"]) == ["knn", "twfr-gmm"]
    assert members("ensemble", members="knn,loudness") == ["knn", "loudness"]
    assert "not a control" in tb.validate(small_spec(baseline={"detector": "loudness"})).errors[0].message


def test_the_reports_figures_are_of_a_control_only_on_request(bench):
    tb.score(bench, "loudness", workers=1)
    assert "Not scored" in tb.report(bench, audio=False).read_text()
    tb.score(bench, "twfr-gmm", workers=1)
    assert "AUC of twfr-gmm</h2>" in tb.report(bench, audio=False).read_text()
    assert "AUC of loudness</h2>" in tb.report(bench, audio=False, detector="loudness").read_text()


def test_a_failed_detector_leads_the_summary_and_the_report_and_is_no_hard_benchmark(bench, probes, cli):
    failed = "Wrong has failed on Pump source (AUC 0.0"
    assert failed in cli("score", bench.folder, "--detector", f"{probes}:Wrong", "--workers", 1).stdout.split("\n\n")[0]
    opening = tb.report(bench, audio=False).read_text().partition("<nav>")[0].partition("<main>")[2]
    assert all(words in opening for words in (failed, "The detector Wrong has failed on it.", "The detector failed"))
    assert "very hard" not in opening.lower()


def test_a_domain_in_which_the_detector_failed_is_left_out_of_the_difficulty(bench):
    test = bench.clips.query("split == 'test'")
    right = (test.label == "anomaly") == (test.domain == "source")
    frame = pd.DataFrame({"path": test.path, "seed": 0, "score": right.astype(float), "decision": False})
    write_scores(bench.folder, Scores("mine", frame, bench.content_id, {}))
    page = tb.report(bench, audio=False).read_text()
    assert "The detector mine finds it easy where it did not fail." in page
    assert "mine has failed on Pump target (AUC 0.00)" in page and "Hardest" not in page


@pytest.mark.parametrize(
    ("mine", "loudness", "expected"),
    [
        ("3", "0", []),
        ("0", "0", ["mine is not ahead of a control, beyond chance, on Pump (", "), Fan ("]),
        ("3 * (machine == 'Fan')", "0", ["on Pump (AUC 0.", "for loudness)."]),
        (
            "9",
            "9 * (snr_db != 0)",
            ["Loudness alone separates the labels of Pump (AUC 1.00 at clean, and less"],
        ),
        ("9 - 18 * (domain == 'target')", "-9", ["mine has failed on Pump target (AUC 0.00), Fan target (AUC 0.00):"]),
    ],
)
def test_each_machine_domain_and_snr_is_judged(tmp_path, mine, loudness, expected):
    """Each expression is how far a detector's anomalies lie above its normal clips."""
    overrides = [f"machines.{m}.{d}.test.normal=30" for m in ("Pump", "Fan") for d in ("source", "target")]
    benchmark = made_up_benchmark(tmp_path, tb.load_spec(small_spec(("Pump", "Fan")), overrides=overrides))
    test, random = benchmark.clips.query("split == 'test'"), np.random.default_rng(0)

    def scores(name, shift):
        values = random.normal((test.label == "anomaly") * test.eval(shift, engine="python"))
        return Scores(name, pd.DataFrame({"path": test.path, "seed": 0, "score": values, "decision": False}), "", {})

    lines = cautions(measure(benchmark, [scores("mine", mine), scores("loudness", loudness)]), ["mine"])
    assert len(lines) == bool(expected)
    assert all(words in lines[0] for words in expected)
