"""A published tree as a corpus."""

import re

import pytest

from tests.builders import hum, write_sound
from tests.conftest import ROOT
from tests.corpus.trees import sounds, zip_folder
from tests.dcase.handmade import write_rows
from tests.render.helpers import quick_build
from toyadmos2_builder import BuilderError, catalog, dry_run, export, init, load_spec, validate
from toyadmos2_builder.reporting.published import published_notes

EXAMPLE = ROOT / "examples/dcase-harder.yaml"
CLIPS = [
    f"fan/{split}/section_00_{role}_{split}_{label}_{number:04}_noise_1_spd_{role[0]}.wav"
    for role in ("source", "target")
    for split, label in (("train", "normal"), ("test", "normal"), ("test", "anomaly"))
    for number in range(6)
]
BLIND = [f"fan/test/section_01_{number:04}.wav" for number in range(4)]
SUPPLEMENTAL = [f"fan/supplemental/section_00_{kind}_0000_noAttribute.wav" for kind in ("machine", "noise")]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("dev_data")
    for path in (*CLIPS, *BLIND, *SUPPLEMENTAL):
        write_sound(root / path, hum(path, 0.25))
    return root


def test_blind_and_supplemental_clips_are_never_normal(tree, caplog):
    found = catalog(tree)
    assert sorted(found.machine_rows["path"]) == sorted(CLIPS)
    assert found.rows.query("label == 'noise'")[["path", "noise"]].values.tolist() == [
        [SUPPLEMENTAL[1], "supplemental"]
    ]
    assert found.unmatched == (SUPPLEMENTAL[0], *BLIND)
    assert found.attributes == ("section", "domain", "split", "noise_id", "spd")
    assert "4 blind test clips" in caplog.text


def test_the_ground_truth_labels_blind_clips(tree, tmp_path):
    for kind, flags in (("data", "0101"), ("domain", "0011")):
        rows = [(path.rpartition("/")[2], flag) for path, flag in zip(BLIND, flags, strict=True)]
        write_rows(tmp_path / f"ground_truth_{kind}/ground_truth_fan_section_01_test.csv", rows)
    rows = catalog({"": tree, "truth": tmp_path}).rows.set_index("path").loc[BLIND]
    assert list(rows["label"] + rows["domain"]) == ["normalsource", "anomalysource", "normaltarget", "anomalytarget"]


@pytest.fixture(scope="module")
def variant(tree, tmp_path_factory):
    return quick_build(EXAMPLE, tree, tmp_path_factory.mktemp("variant"))


def test_a_variant_knows_no_more_of_takes_than_its_tree_and_nor_does_its_export(variant, tmp_path):
    export(variant.benchmark, tmp_path / "out", layout="audiofolder", snr=0)
    for checked in (variant.validation, validate(tmp_path / "out", workers=1)):
        assert "takes and series" in dict(checked.skipped)
        assert checked.verdict != "sound"
    assert "count each clip as independent" in " ".join(published_notes(variant.benchmark))
    with pytest.raises(BuilderError, match="audiofolder, which is not read as a corpus"):
        catalog(tmp_path / "out")


def test_a_series_in_the_names_is_the_series(tmp_path):
    assert catalog(sounds(tmp_path, CLIPS[0].replace("noise_1", "series_a"))).rows["series"].tolist() == ["a"]


def test_the_example_keeps_the_published_split(variant):
    assert len(EXAMPLE.read_text().splitlines()) <= 10
    clips = variant.benchmark.clips
    assert (clips["split"] == clips["attr_split"]).all() and (clips["domain"] == clips["attr_domain"]).all()
    assert clips.query("snr_db == 0").groupby(["domain", "split"]).size().tolist() == [12, 6, 12, 3]


@pytest.mark.parametrize("seed", range(4))
def test_a_spec_that_states_no_split_keeps_it_too(tree, seed):
    domain = {"train": 3, "test": {"normal": 3, "anomaly": 3}}
    plan = dry_run({"spec_version": 1, "name": "x", "seed": seed, "machines": {"fan": {"source": domain}}}, tree)
    assert all(clip.split == clip.attributes["split"] for clip in plan.clips)


def test_a_machines_folder_and_a_zip_give_the_same_plan(tree, tmp_path):
    zip_folder(tree, tmp_path / "zips/dev_fan.zip")
    plans = [dry_run(EXAMPLE, root, workers=1) for root in (tree, tree / "fan", tmp_path / "zips")]
    assert len({tuple((clip.path, clip.signal.take) for clip in plan.clips) for plan in plans}) == 1


def test_init_states_the_published_domains(tree, tmp_path):
    plan = init(tree, tmp_path / "spec.yaml", workers=1).plan
    assert sorted(clip.signal.recordings[0] for clip in plan.clips) == sorted(CLIPS)
    assert all(
        (clip.split, clip.domain) == (clip.attributes["split"], clip.attributes["domain"]) for clip in plan.clips
    )


def test_test_clips_that_tell_no_attributes_have_no_untrained_condition(tmp_path):
    for path in CLIPS:
        write_sound(
            tmp_path / "c" / (path if "/train/" in path else path.partition("_noise")[0] + ".wav"), hum(path, 0.02)
        )
    assert "untrained-condition" not in " ".join(init(tmp_path / "c", tmp_path / "spec.yaml", workers=1).notes)


def test_patterns_that_take_a_part_of_a_tree_take_only_that(tree):
    spec = {"corpus": {"patterns": [{"path": "{machine}/train/*.wav", "label": "normal"}]}}
    assert len(catalog(tree, spec=spec).rows) == 12


def test_a_misplaced_clip_is_an_error(tmp_path):
    sounds(tmp_path, CLIPS[0], CLIPS[0].replace("/train/", "/test/"))
    with pytest.raises(BuilderError, match="its name says train, but it lies in test/"):
        catalog(tmp_path)


@pytest.mark.parametrize("year", range(2020, 2025))
def test_real_names_are_catalogued(data, tmp_path, year):
    names = (data / f"dcase-names/{year}.txt").read_text().split()
    # One of each form. The tests of `describe_tree` read them all.
    paths = list({re.sub(r"\d+", "", name): name for name in names}.values())
    labelled = [path for path in paths if "normal" in path or "anomaly" in path]
    assert sorted(catalog(sounds(tmp_path, *paths)).rows["path"]) == sorted(labelled)


def test_responses_are_no_recordings(tmp_path):
    sounds(tmp_path, "fan/a.wav", "rooms/hall.wav", "room.wav")
    scene = {"machine": [{"response": {"one_of": ["rooms/hall.wav", "room.wav"]}}]}
    spec = {"spec_version": 1, "name": "x", "machines": {"fan": {"source": {"train": 1, "test": 0, "scene": scene}}}}
    found = catalog(
        tmp_path, spec=load_spec(spec | {"corpus": {"patterns": [{"path": "{machine}/*", "label": "normal"}]}})
    )
    assert (list(found.rows["path"]), found.unmatched) == (["fan/a.wav"], ())
