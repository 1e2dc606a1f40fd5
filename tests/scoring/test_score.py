import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from tests.builders import ranked, read_metrics, small_corpus, small_spec
from tests.scoring.benches import build_small, fits
from toyadmos2_builder import BuilderError, Detector, build, score
from toyadmos2_builder.benchmark.partial import LeftOut, Portion
from toyadmos2_builder.benchmark.results import read_scores, stale_results
from toyadmos2_builder.detectors import registry
from toyadmos2_builder.detectors.base import Effort
from toyadmos2_builder.detectors.classic.autoencoder import Autoencoder
from toyadmos2_builder.detectors.classic.network import Trainer
from toyadmos2_builder.scoring.groups import NothingToScoreError
from toyadmos2_builder.scoring.jobs import Job
from toyadmos2_builder.task.snr import Snr


def spec_of(**machines):
    return {**small_spec(), "mix": {"snr_db": ["clean"]}, "machines": machines}


def domain(speed, train, **test):
    return {"select": {"speed": speed}, "train": train, "test": test}


def test_metrics_agree_with_scikit_learn_and_keep_the_seed_spread_apart(bench, probes):
    result = score(bench, f"{probes}:Whistle", options={"blur": 3}, seeds=3, workers=1)
    scored = pd.read_parquet(bench.folder / "results/Whistle/scores.parquet").merge(bench.clips, on="path")
    assert len(scored) == 3 * (bench.clips["split"] == "test").sum()
    metrics = read_metrics(bench.folder)
    pd.testing.assert_frame_equal(metrics, result.metrics, check_dtype=False)
    assert metrics["damage"].tolist() == ["low", "high", "avg"] * 4
    assert set(metrics["section"]) == {"00"}
    for row in metrics.itertuples():
        own = scored[(scored["snr_db"].isna() == np.isnan(row.snr_db)) & (scored["domain"] == row.domain)]
        cells = [own[own["damage"].isna() | (own["damage"] == level)] for level in ("low", "high")]
        cells = cells if row.average else [cells[row.damage == "high"]]
        aucs, paucs = (
            [
                [roc_auc_score(s["label"] == "anomaly", s["score"], max_fpr=limit) for _, s in c.groupby("seed")]
                for c in cells
            ]
            for limit in (None, 0.1)
        )
        assert (row.auc, row.pauc) == pytest.approx((np.mean(aucs), np.mean(paucs)))
        assert row.auc_seed_sd == pytest.approx(np.mean(aucs, axis=0).std(ddof=1))
        assert row.auc_low <= row.auc <= row.auc_high
    assert ranked(result)["auc"][0] == pytest.approx(metrics["auc"][metrics["average"]].mean())


def test_the_command_prints_table_4_and_a_leaderboard_of_all_calls(cli, bench, probes):
    first = cli("score", bench.folder, "--workers", 1, "--full")
    assert "*" not in first.stdout
    assert "pAUC" in first.stdout
    lines = [line.split() for line in first.stdout.partition("ae on Pump: AUC")[2].splitlines()]
    assert ["domain", "damage", "clean", "0", "dB"] in lines
    assert [line[:2] for line in lines[2:8]] == [[d, x] for d in ("source", "target") for x in ("low", "high", "avg")]
    second = cli(
        "score", bench.folder, "--detector", f"{probes}:Wrong", "--detector", f"{probes}:Whistle", "--workers", 1
    )
    board = second.stdout.partition("Leaderboard")[2].partition("\n\n")[0].splitlines()[2:]
    ranks = [line.split()[0] for line in board if "(control)" not in line]
    assert len(board) == 5
    assert ranks == ["Whistle", "ae", "Wrong"]
    assert set(read_metrics(bench.folder)["detector"]) == set(ranks)


def test_workers_do_not_change_scores_and_load_a_users_file(bench, probes):
    detectors = ["ae", f"{probes}:Whistle"]
    with threadpool_limits(2):
        alone = score(bench, detectors, workers=1).scores
    together = score(bench, detectors, fresh=True, workers=2).scores
    assert len(fits(probes)) == 4
    for name, scores in alone.items():
        pd.testing.assert_frame_equal(scores.frame, together[name].frame, check_exact=True)


def test_mahalanobis_shares_the_baselines_trained_model_across_calls(bench, monkeypatch):
    trainings, fit = [], Autoencoder.fit
    monkeypatch.setattr(Autoencoder, "fit", lambda *arguments: trainings.append(1) or fit(*arguments))
    score(bench, workers=1)
    later = score(bench, "mahalanobis", workers=1).scores["mahalanobis"]
    assert (len(trainings), later.settings["epochs"]) == (2, 3)
    together = score(bench, ["ae", "mahalanobis"], fresh=True, workers=1).scores["mahalanobis"]
    assert len(trainings) == 4
    pd.testing.assert_frame_equal(later.frame, together.frame, check_exact=True)


def test_a_stopped_call_keeps_what_it_finished(bench, probes):
    probes.with_suffix(".stop").touch()
    with pytest.raises(KeyboardInterrupt):
        score(bench, f"{probes}:Whistle", workers=1)
    assert not read_scores(bench.folder)
    probes.with_suffix(".stop").unlink()
    score(bench, f"{probes}:Whistle", workers=1)
    assert len(fits(probes)) == 2


def test_only_what_is_new_is_trained(corpus, bench, probes):
    def trained(benchmark, **arguments):
        before = len(fits(probes))
        score(benchmark, f"{probes}:Whistle", workers=1, **arguments)
        return len(fits(probes)) - before

    assert [trained(bench), trained(bench), trained(bench, seeds=2), trained(bench, options={"blur": 1})] == [
        2,
        0,
        2,
        2,
    ]
    assert not stale_results(bench.folder, bench.content_id)
    assert [file.name for file in stale_results(bench.folder, "v1:other")] == [*["scores.parquet"] * 3, "metrics.csv"]
    wider = build_small(corpus, bench.folder, small_spec(mix={"snr_db": ["clean", 0, 6]}))
    assert trained(wider) == 1
    probes.write_text(probes.read_text() + "\n# Edited.\n")
    assert trained(wider) == 3


def test_further_seeds_outlast_another_build_but_not_other_settings(corpus, bench):
    spec = small_spec(baseline={"detector": "knn"})
    build_small(corpus, bench.folder, spec)

    def seeds_after(**arguments):
        score(bench.folder, workers=1, **arguments)
        return set(read_scores(bench.folder)["knn"].frame["seed"])

    assert seeds_after(seeds=3) == {0, 1, 2}
    again = build(spec, corpus, bench.folder, report=False, workers=1)
    assert set(again.scores.metrics["seeds"]) == set(read_metrics(bench.folder)["seeds"]) == {3}
    assert seeds_after(options={"neighbours": 2}) == {0}
    assert [seeds_after(seeds=2), seeds_after(fresh=True)] == [{0, 1}, {0}]


def test_a_detector_learns_nothing_of_a_test_clip_but_its_sound_and_place(bench):
    seen = []

    class Spy(Detector):
        def fit(self, clips):
            assert {(clip.role, clip.attributes["speed"]) for clip in clips} == {("source", "1"), ("target", "2")}

        def training_scores(self, clips):
            return range(len(clips))

        def score(self, clip):
            assert isinstance(clip.read.__self__, np.ndarray)
            assert [type(held) for held in clip.read_channels.args] == [np.ndarray]
            clip.samples[:] = clip.channels[:] = 0
            seen.append({key: value for key, value in vars(clip).items() if value is not None and not callable(value)})
            return len(seen) + float(clip.samples.any() and clip.channels.any())

    frame = score(bench, Spy, workers=1).scores["Spy"].frame.merge(bench.clips, on="path")
    assert all(fields == {"sample_rate": 16000, "machine": "Pump", "section": "00"} for fields in seen)
    assert frame["score"].min() == 2
    assert frame.query("snr_db == 0").sort_values("score")["sha256"].is_monotonic_increasing
    assert frame["decision"].equals(frame["score"] > np.quantile(range(13), 0.9))
    Spy.uses_domain = True
    score(bench, Spy, workers=1)
    assert {fields["domain"] for fields in seen[len(frame) :]} == {"source", "target"}


def test_a_long_training_is_announced(bench, caplog):
    class Slow(Detector):
        def fit(self, clips):
            assert "about 20 minutes" in caplog.text

        def score(self, clip):
            return 0

        def effort(self, lengths):
            return Effort(1000, 110, seconds_per_clip=10)  # At each of two SNRs, for 49 clips.

    caplog.set_level("INFO", "toyadmos2_builder")
    assert ranked(score(bench, Slow, workers=1))["auc"].tolist() == [0.5]
    assert "training steps" not in caplog.text


def test_cells_of_one_label_and_machines_without_tests_or_training(cli, corpus, tmp_path, probes):
    pump = {"source": domain(1, 5, normal=4, anomaly=4), "target": domain(2, 2, normal=3, anomaly=0)}
    bench = build_small(corpus, tmp_path / "a", spec_of(Pump=pump, Fan={"source": domain(1, 0, normal=2, anomaly=2)}))
    result = cli("score", bench.folder, "--detector", "knn", "--submission", tmp_path / "sub")
    assert "lack of training clips: Fan" in result.stderr
    assert "one label only: Pump target" in result.stderr
    assert read_metrics(bench.folder).query("average")["auc"].isna().tolist() == [False, True]
    untested = {"source": domain(1, 4, normal=0, anomaly=0)}
    bench = build_small(corpus, tmp_path / "b", spec_of(Pump=pump, Fan=untested))
    assert set(score(bench, f"{probes}:Across", workers=1).metrics["machine"]) == {"Pump"}
    assert fits(probes) == ["Fan Pump"]
    with pytest.raises(NothingToScoreError, match="no machine has both"):
        score(build_small(corpus, tmp_path / "c", spec_of(Fan=untested)))


def test_no_damage_levels_unequal_lengths_and_a_clip_too_short(cli, tmp_path):
    corpus = small_corpus(tmp_path / "corpus", normals=4, anomalies=1)
    index = corpus / "recordings.csv"
    pd.read_csv(index, dtype=str).drop(columns="damage").to_csv(index, index=False)
    for number, file in enumerate(sorted(corpus.glob("Pump/*/*.wav"))):
        soundfile.write(file, soundfile.read(file)[0][: 1500 if number == 6 else 2048 + 700 * number], 16000)
    bench = build_small(corpus, tmp_path / "a", spec_of(Pump={"source": domain(1, 2, normal=2, anomaly=2)}))
    assert score(bench).metrics[["damage", "anomalies"]].to_numpy().tolist() == [["avg", 2]]
    bench = build_small(corpus, tmp_path / "b", spec_of(Pump={"source": domain(2, 2, normal=2, anomaly=2)}))
    result = cli("score", bench.folder)
    assert result.exit_code == 1
    assert "2,048 samples or more" in result.stderr
    assert ".wav (1,500)" in result.stderr
    assert cli("score", bench.folder, "--detector", "knn").exit_code == 0


def test_changed_audio_is_refused_and_a_partial_download_scores_what_it_has(bench):
    file = next(bench.folder.glob("audio/0dB/Pump/test/*.wav"))
    soundfile.write(file, soundfile.read(file)[0] / 2, 16000)
    with pytest.raises(BuilderError, match="not those in the manifest"):
        score(bench, "knn", workers=1)
    LeftOut(frozenset({Portion(Snr.parse("0dB"), "Pump", "test")})).write(bench.folder)
    assert score(bench, "knn", workers=1).metrics["snr_db"].isna().all()


def test_knn_scores_from_a_table_and_notices_when_it_changes(bench, tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.01, len(bench.clips))
    for planted, low, high in ((1, 1, 1), (0, 0.2, 0.8)):
        values = noise + planted * (bench.clips["label"] == "anomaly")
        bench.clips[["path"]].assign(e0=values).to_csv(tmp_path / "own.csv")
        result = score(bench, "knn", options={"embedding": tmp_path / "own.csv"}, workers=1)
        assert low <= ranked(result)["auc"][0] <= high
    assert read_scores(bench.folder)["knn"].settings["embedding"] == "own.csv"


def test_submission_files_evaluate_to_the_same_aucs(cli, bench, probes, tmp_path):
    arguments = {"options": {"blur": 3}, "submission": tmp_path / "sub", "layout": "dcase2021", "workers": 1}
    result = score(bench, f"{probes}:Whistle", **arguments)
    assert len(result.submission) == 8
    evaluated = json.loads(cli("evaluate", tmp_path / "sub/Whistle/0dB", "--json").stdout)
    own = result.metrics.query("snr_db == 0 and average")
    assert sorted(cell["auc"] for cell in evaluated["cells"]) == pytest.approx(sorted(own["auc"]))


def test_without_pytorch_the_core_runs_and_the_others_name_the_extra(bench):
    script = f"""
import sys
from dataclasses import replace
from importlib.machinery import PathFinder

find_spec = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in ("torch", "zuko") else find_spec(name, *rest)
from toyadmos2_builder import BuilderError, score
from toyadmos2_builder.detectors.registry import BUILT_IN

core = [name for name, (_, needs) in BUILT_IN.items() if not needs]
print(len(score({str(bench.folder)!r}, core, options=dict(epochs=1, far=None), workers=1).leaderboard))
for name in set(BUILT_IN) - set(core):
    try:
        score({str(bench.folder)!r}, name)
    except BuilderError as error:
        print(error)
"""
    lines = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert lines[0] == "9"
    assert ['pip install ".[torch]"' in line for line in lines[1:]] == [True] * 5


def test_sections_are_kept_apart_and_any_name_stays_text(cli, corpus, tmp_path):
    test = {"normal": 3, "anomaly": 3, "damage": ["low"]}
    domains = {
        "=1+1": {**domain(1, 4, **test), "role": "source", "section": "007"},
        "NA": {**domain(2, 4, **test), "role": "source", "section": "a, b"},
    }
    bench = build_small(corpus, tmp_path / "bench", spec_of(Pump=domains))
    assert "007      =1+1    avg" in cli("score", bench.folder, "--detector", "knn", "--full").stdout
    assert ",'=1+1," in (bench.folder / "results/metrics.csv").read_text()
    cells = read_metrics(bench.folder).query("average")[["section", "domain", "normals"]]
    assert cells.to_numpy().tolist() == [["007", "'=1+1", 3], ["a, b", "NA", 3]]


def test_a_checkpoint_serves_only_the_same_clips_options_and_code(corpus, bench, monkeypatch):
    """Each call is killed in its first model's third step. A call that takes up a checkpoint starts at that step."""
    course, step, starts = Job.course.fget, Trainer.step, []
    monkeypatch.setattr(Job, "course", property(lambda job: replace(course(job), checkpoint_seconds=0)))

    def dying(trainer, batch):
        starts.append(trainer.steps)
        if trainer.steps == 2:
            raise KeyboardInterrupt
        step(trainer, batch)

    def start(**arguments):
        starts.clear()
        with pytest.raises(KeyboardInterrupt):
            score(bench.folder, workers=1, **arguments)
        return starts[0]

    monkeypatch.setattr(Trainer, "step", dying)
    assert [start(), start(), start(fresh=True), start(options={"learning_rate": 0.002})] == [0, 2, 0, 0]
    assert [start(detectors="mahalanobis"), start(detectors="mahalanobis-smote")] == [2, 0]
    with monkeypatch.context() as patch:
        patch.setattr(registry, "_package_code", lambda neural: "another release")
        assert start() == 0
    build_small(corpus, bench.folder, small_spec(seed=1))
    assert start() == 0
