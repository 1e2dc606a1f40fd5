"""What a build gives before its baseline has trained, and what a killed training keeps."""

import threading
from dataclasses import replace

import pytest

import toyadmos2_builder as tb
from tests.builders import read_metrics, small_corpus, small_spec
from tests.detectors.making import numpy_as_gpu
from tests.programs import wait_until
from tests.render.helpers import quick_build
from toyadmos2_builder.api import build as building
from toyadmos2_builder.base import progress
from toyadmos2_builder.benchmark.results import read_scores
from toyadmos2_builder.detectors import gpus
from toyadmos2_builder.detectors.base import DetectorError, Effort
from toyadmos2_builder.detectors.cache import LIMIT_VARIABLE
from toyadmos2_builder.detectors.classic import together
from toyadmos2_builder.detectors.classic.network import Trainer
from toyadmos2_builder.scoring import score as scoring
from toyadmos2_builder.scoring.jobs import Job

SPEC = small_spec(baseline={"detector": "ae", "epochs": 3, "batch_size": 32, "width": 16})


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return small_corpus(tmp_path_factory.mktemp("corpus"))


def build(corpus, out, **options):
    return tb.build(SPEC, corpus, out, workers=1, **options)


def counted(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **named: calls.append(given) or function(*given, **named))
    return calls


def test_a_long_build_reports_first_and_once_killed_goes_on_to_the_same_results(corpus, tmp_path, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        reports, checks, steps = (
            counted(patch, *it)
            for it in ((building, "write_report"), (building, "validate_benchmark"), (Trainer, "step"))
        )
        small = build(corpus, tmp_path / "small")
    assert (len(reports), len(checks)) == (1, 1)
    assert set(small.scores.leaderboard["detector"]) == {"ae", "knn", "loudness", "statistics"}
    assert set(small.scores.scores) == set(small.scores.metrics["detector"]) == {"ae"}

    out, course, step = tmp_path / "long", Job.course.fget, Trainer.step
    monkeypatch.setattr(scoring, "WAIT_SECONDS", 0)
    monkeypatch.setattr(Job, "course", property(lambda job: replace(course(job), checkpoint_seconds=0)))
    caplog.set_level("INFO", "toyadmos2_builder")

    def dying(trainer, batch):
        if trainer.steps == 7:
            raise KeyboardInterrupt
        step(trainer, batch)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "step", dying)
        build(corpus, out)
    assert f"A first report is ready: {out / 'report.html'}" in caplog.text
    assert "The baseline, ae, is still training" in (page := (out / "report.html").read_text())
    assert "The mean AUC of knn is" in page
    assert set(read_metrics(out)["detector"]) == {"knn"}

    later = counted(monkeypatch, Trainer, "step")
    build(corpus, out)
    assert len(later) == len(steps) - 7
    assert read_scores(out)["ae"].frame.equals(small.scores.scores["ae"].frame)
    assert (out / "report.html").read_bytes() == small.report.read_bytes()
    assert small.report.read_bytes() == tb.report(out, tmp_path / "again.html").read_bytes()
    kept = [{file.name for file in (it / ".toyadmos2/scoring").iterdir()} for it in (out, small.benchmark.folder)]
    assert kept[0] == kept[1]
    assert all(name.endswith(".npz") for name in kept[0])


def test_score_refreshes_a_report_and_a_build_spares_the_users_own_knn(corpus, tmp_path):
    quick_build(SPEC, corpus, tmp_path)
    assert tb.score(tmp_path, "knn", workers=1).report is None
    page = tb.report(tmp_path, audio=False)
    assert tb.score(tmp_path, "knn", options={"neighbours": 3}, workers=1).report == page
    assert "neighbours=3" in page.read_text()
    build(corpus, tmp_path, report=False)
    assert read_scores(tmp_path)["knn"].settings["neighbours"] == 3


@pytest.mark.parametrize("workers", [1, 2])
def test_progress_moves_within_a_job_in_any_process(corpus, tmp_path, monkeypatch, caplog, workers):
    seen = tmp_path / "seen"

    class Halting(tb.Detector):
        def effort(self, lengths):
            return Effort(1001)

        def fit(self, clips):
            self.course.passed(1, 2)
            wait_until(seen.exists)

        def score(self, clip):
            return 0

    def watch(record):
        if record.getMessage().endswith(f"in steps: {500 * workers:,} of 2,002"):
            seen.touch()
        return True

    quick_build(SPEC, corpus, tmp_path / "out")
    monkeypatch.setattr(progress, "_LINE_SECONDS", 0)
    monkeypatch.setattr(progress.log, "filters", [watch])
    caplog.set_level("INFO", "toyadmos2_builder")
    tb.score(tmp_path / "out", Halting, workers=workers)
    assert "in steps: 2,002 of 2,002" in caplog.text
    assert not any("follow" in thread.name for thread in threading.enumerate())


def test_a_gpu_trains_all_seeds_together_and_its_models_are_its_own(corpus, tmp_path, monkeypatch):
    """NumPy stands in for the GPU, so that the scores show whether each model got its own clips and seed."""
    quick_build(SPEC, corpus, tmp_path)
    monkeypatch.setattr(gpus, "has_gpu", lambda: False)
    with pytest.raises(DetectorError, match=r"ae: option device is 'cuda'.*no GPU"):
        tb.score(tmp_path, options={"device": "cuda"}, workers=1)
    call = {"detectors": ["ae", "mahalanobis", "mahalanobis-smote"], "seeds": 2, "workers": 1}
    on_cpu = tb.score(tmp_path, **call)
    companies = numpy_as_gpu(monkeypatch, tmp_path.name)
    monkeypatch.setattr(together, "LANES", 6)
    on_gpu = tb.score(tmp_path, **call)
    assert companies == [6, 6, 2, 2]
    for name, scores in on_gpu.scores.items():
        assert (on_cpu.scores[name].settings["device"], scores.settings["device"]) == ("cpu", "cuda")
        assert scores.frame.equals(on_cpu.scores[name].frame)
    tb.score(tmp_path, "mahalanobis", options={"distance": "frame"}, workers=1)
    tb.score(tmp_path, "ae", fresh=True, workers=1)
    assert companies == [6, 6, 2, 2, 2, 2]


def test_log_mels_that_would_overflow_the_cache_pass_it_by(corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("TOYADMOS2_CACHE", str(tmp_path / "cache"))
    spec = small_spec(mix={"snr_db": ["clean", 0, 6]})
    quick_build(spec, corpus, tmp_path / "out")
    frames = []
    for megabytes, is_kept in (("1", False), ("2", True)):
        monkeypatch.setenv(LIMIT_VARIABLE, megabytes)
        frames.append(tb.score(tmp_path / "out", "knn", fresh=True, workers=1).scores["knn"].frame)
        assert any((tmp_path / "cache").glob("features/*")) == is_kept
    assert frames[0].equals(frames[1])
