"""`init`, and then `build` with no edit."""

import numpy as np
import pytest

from tests.builders import hum, small_corpus, write_sound
from tests.checks.planting import codes
from tests.corpus.trees import zip_folder
from toyadmos2_builder import BuilderError, build, dry_run, init, load_spec, simulate
from toyadmos2_builder.cli import init as command


def corpus_of(root, *forms, count=14, seconds=0.1):
    for path in (form.format(number) for form in forms for number in range(count)):
        write_sound(root / path, hum(path, seconds))
    return root


def built(corpus, folder, **options):
    spec = init(corpus, folder / "spec.yaml", workers=1, **options).path
    return build(spec, corpus, folder / "bench", overrides="baseline={detector: knn}", report=False, workers=1)


def test_each_target_differs_in_one_condition_and_the_audit_finds_nothing(tmp_path):
    small_corpus(tmp_path / "corpus", seconds=0.25)
    result = built(tmp_path / "corpus", tmp_path)
    assert codes(result.validation) == set()
    assert result.scores.metrics.query("detector == 'knn'")["auc"].notna().all()
    conditions = result.benchmark.clips.groupby("domain")[["attr_speed", "noise_kind"]].agg(set)
    changed = conditions.ne(conditions.loc["source"])
    assert changed.to_dict("split")["data"] == [[False, False], [False, True], [True, False]]
    assert (tmp_path / "spec.yaml").read_text().count("# Has ") == 2


def test_few_series_of_many_conditions_are_tested_on_those_that_both_labels_keep(tmp_path):
    sizes = {"takes": 2, "anomaly_takes": 1, "noise_takes": 2, "seconds": 0.1}
    simulate(tmp_path / "toys", machines=["ToyCar"], microphones=[1, 4], workers=1, **sizes)
    result = init(tmp_path / "toys", tmp_path / "spec.yaml", workers=1)
    assert result.plan.spec.split_by == ("series",)
    assert {"target_channel", "target_noise"} <= {clip.domain for clip in result.plan.clips}
    assert not any("audit" in note for note in result.notes)
    normals = [clip for clip in result.plan.clips if (clip.domain, clip.label) == ("source", "normal")]
    trained, tested = (
        {(clip.attributes["model"], clip.attributes["speed"]) for clip in normals if clip.split == split}
        for split in ("train", "test")
    )
    assert tested <= trained


@pytest.mark.parametrize(
    ("name", "label", "domains"),
    [
        ("drone", {}, {"source", "target_route", "target_noise"}),
        ("gears", {}, {"source"}),
        ("motors", {"Propeller": "anomaly"}, {"source", "target_channel"}),
    ],
)
def test_real_recordings_are_planned_without_a_finding(data, tmp_path, caplog, name, label, domains):
    result = init(data / name, tmp_path / "spec.yaml", label=label, workers=1)
    assert {clip.domain for clip in dry_run(result.path, data / name, workers=1).clips} == domains
    assert [record for record in caplog.records if record.levelname == "WARNING"] == []


def test_the_gears_copies_leave_enough_series(data, tmp_path):
    result = built(data / "gears", tmp_path)
    assert result.benchmark.manifest.copies
    assert not codes(result.validation) & {"few-takes", "shared-series"}


def test_what_the_corpus_cannot_avoid_is_foretold(data, tmp_path):
    notes = " ".join(init(data / "toyadmos2-mini", tmp_path / "spec.yaml", workers=1).notes)
    assert "The audit will report [few-takes]" in notes


def test_a_shift_that_would_thin_the_test_is_left_out(tmp_path):
    corpus_of(tmp_path / "c", "speed1/ok/{}.wav", "speed2/ok/{}.wav", "speed1/bad/{}.wav")
    corpus_of(tmp_path / "c", "speed2/bad/{}.wav", count=3)
    result = init(tmp_path / "c", tmp_path / "spec.yaml", workers=1)
    assert [domain.name for domain in result.plan.spec.domains] == ["source"]
    assert "c has no target for speed: too few recordings differ in that alone." in result.notes
    assert not any("audit" in note for note in result.notes)


def notes_of(folder, *forms):
    result = init(corpus_of(folder / "c", *forms, count=6, seconds=0.02), folder / "spec.yaml", workers=1)
    return result.plan, " ".join(result.notes)


def test_a_split_is_kept_or_else_said_not_to_be(tmp_path):
    plan, notes = notes_of(
        tmp_path / "a", "trainset/ok/{}.wav", "val/ok/{}.wav", "gear_fault/{}.wav", "trainset/bad/{}.wav"
    )
    assert {(it.split, it.signal.recordings[0][:3]) for it in plan.clips} == {
        ("train", "tra"),
        ("test", "val"),
        ("test", "gea"),
    }
    assert "6 files, such as trainset/bad/0.wav" in notes.partition("Not used")[2]
    assert "The folders are gear_fault." in notes
    assert (
        "own split, as in my_test/ok/, is not kept"
        in notes_of(tmp_path / "b", "a/ok/{}.wav", "my_test/ok/{}.wav", "bad/{}.wav")[1]
    )


def test_microphones_that_share_no_take_are_told_of(tmp_path):
    assert (
        "No two microphones' files share"
        in notes_of(tmp_path, "ok/mic1/1{}.wav", "ok/mic2/2{}.wav", "bad/mic1/{}.wav")[1]
    )


def test_lengths_and_rates_that_differ_by_label_are_evened(tmp_path):
    corpus_of(tmp_path / "c", "ok/{}.wav", seconds=2.5)
    for number in range(8):
        write_sound(tmp_path / f"c/bad/{number}.wav", hum(str(number), 1.2, 8000), 8000)
    spec = init(tmp_path / "c", tmp_path / "spec.yaml", workers=1).plan.spec
    assert (spec.clip_seconds, spec.sample_rate) == (1, 8000)


def test_awkward_names_are_read_back_as_they_were_planned(tmp_path):
    values = ("null", "010", "a: #b", "1e3")
    forms = (f"{label}/{value}/{{}}.wav" for label in ("ok", "bad") for value in values)
    zip_folder(corpus_of(tmp_path / "loose", *forms, count=8, seconds=0.02), tmp_path / "yes: 1.zip")
    result = init(tmp_path / "yes: 1.zip", tmp_path / "spec.yaml", workers=1)
    assert load_spec(result.path).data == result.plan.spec.data
    assert result.plan.spec.machines == ("yes: 1",)


def test_toyadmos_2019_gives_its_microphones_one_take(tmp_path):
    forms = [
        f"ToyCar/case1/{folder}_IND/11{mic}{{0}}_ToyCar_case1_{label}_IND_ch{mic}_{{0:04}}.wav"
        for folder, label in (("NormalSound", "normal"), ("AnomalousSound", "ab01"))
        for mic in (1, 2)
    ]
    plan = init(corpus_of(tmp_path / "c", *forms), tmp_path / "spec.yaml", workers=1).plan
    numbers = [
        {it.signal.recordings[0][-8:] for it in plan.clips if (it.split, it.label) == (side, "normal")}
        for side in ("train", "test")
    ]
    assert {clip.domain for clip in plan.clips} == {"source", "target_channel"}
    assert not numbers[0] & numbers[1]


def test_a_further_root_of_noise_is_used(tmp_path):
    corpus_of(tmp_path / "c", "ok/{}.wav", "bad/{}.wav")
    write_sound(tmp_path / "n/street.wav", np.random.default_rng(0).normal(0, 0.1, 16000))
    spec = init([tmp_path / "c", f"noise={tmp_path / 'n'}"], tmp_path / "spec.yaml", workers=1).plan.spec
    assert (spec.snr_db, spec.domains[0].noise) == ((None, 0), ("noise",))


def test_the_command_asks_where_it_can_and_never_overwrites(tmp_path, cli, monkeypatch):
    arguments = ("init", corpus_of(tmp_path / "c", "Healthy/{}.wav", "Leak/{}.wav"), "--workers", 1, "--out")
    refused = cli(*arguments, tmp_path / "spec.yaml")
    assert (refused.exit_code, (tmp_path / "spec.yaml").exists()) == (1, False)
    assert "--label Leak=anomaly" in refused.stderr
    told = cli(*arguments, tmp_path / "spec.yaml", "--label", "Leak=anomaly")
    assert "Taken as normal, by the name 'Healthy': 14 files" in told.stdout
    monkeypatch.setattr(command, "_can_ask", lambda: True)
    assert cli(*arguments, tmp_path / "asked.yaml", input="anomaly\n").exit_code == 0
    assert (tmp_path / "asked.yaml").read_text() == (tmp_path / "spec.yaml").read_text()
    (tmp_path / "spec.yaml").write_text("mine")
    assert "exists, and would be lost" in cli(*arguments, tmp_path / "spec.yaml").stderr
    assert (tmp_path / "spec.yaml").read_text() == "mine"


def test_a_corpus_without_anomalies_is_refused(tmp_path):
    with pytest.raises(BuilderError, match="c has 14 normal takes and 0 anomalous"):
        init(corpus_of(tmp_path / "c", "a/{}.wav"), tmp_path / "spec.yaml", label={"a": "normal"}, workers=1)
