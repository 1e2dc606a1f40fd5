"""A tree's faults are found, a tree without any is not accused, and no verdict claims what a tree does not tell."""

import json
import shutil
import zlib
from importlib.resources import files

import jsonschema
import numpy as np
import pytest
import soundfile

import toyadmos2_builder as tb
from tests.builders import hum, write_sound
from tests.checks.planting import codes
from tests.importing.trees import clip_path, imported, small_tree

TRAINED = clip_path("fan", "source", "train", "normal", 1)
TESTED = clip_path("fan", "source", "test", "normal", 2)


def wavering(gap_db, salt=""):
    """Levels that vary by 0.1 dB, as those of a published set do."""

    def gain(path, label):
        spread = np.random.default_rng(zlib.crc32((path + salt).encode())).normal(0, 0.1)
        return 10 ** ((spread + gap_db * (label == "anomaly")) / 20)

    return gain


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    tree = small_tree(tmp_path_factory.mktemp("leaky"), test=25, gain=wavering(-0.2))
    sound = hum("twice", 3)
    write_sound(tree / TRAINED, sound)
    write_sound(tree / TESTED, 0.9 * sound[160:] + np.random.default_rng(0).normal(0, 0.001, len(sound) - 160))
    return tree


def test_one_validate_finds_a_near_copy_and_a_fifth_of_a_decibel(leaky, cli):
    result = cli("validate", leaky, "--json")
    found = json.loads(result.stdout)
    schema = files("toyadmos2_builder.checks").joinpath("validation.schema.json").read_text()
    jsonschema.validate(found, json.loads(schema))
    assert (result.exit_code, found["verdict"], found["paths"][0]["kind"]) == (1, "broken", "tree")
    copy, loudness = found["findings"]
    assert (copy["code"], copy["examples"]) == ("copy-leak", [f"{TESTED}: a copy of {TRAINED}"])
    assert (loudness["code"], "0.2 dB quieter" in loudness["examples"][0]) == ("loudness", True)
    assert not any("from its spec" in it["remedy"] or "from the spec" in it["remedy"] for it in found["findings"])


def test_its_import_stays_broken_everywhere_and_can_be_scored(leaky, tmp_path, cli):
    out = tmp_path / "out"
    result = cli("import", leaky, "--out", out)
    assert (result.exit_code, "Verdict: broken" in result.output) == (0, True)
    for path in (out, out / "manifest.parquet"):
        assert codes(tb.validate(path)) == {"copy-leak", "loudness"}
    result = cli("score", out, "--detector", "knn", "--workers", 1)
    assert (result.exit_code, "intervals count each clip as independent" in result.output) == (0, True)
    page = (out / "report.html").read_text()
    assert all(text in page for text in ("is broken", "copy-leak", "Imported as it was published", "too narrow"))


@pytest.mark.parametrize("salt", "abcd")
def test_a_tree_without_faults_is_unproven_and_says_why(tmp_path, salt):
    tree = small_tree(tmp_path, test=15, salt=salt, gain=wavering(0, salt))
    # Conditions that were drawn by chance, so that one label lacks some, and that tell of no shift.
    for file in list(tree.rglob("test/*.wav")):
        file.rename(file.with_stem(f"{file.stem[:-6]}_load_{zlib.crc32((salt + file.name).encode()) % 9}"))
    validation = tb.validate(tree)
    assert (validation.findings, validation.verdict) == ((), "unproven")
    assert {"takes and series", "noise-leak", "recording-leak", "no-shift"} <= dict(validation.skipped).keys()
    grounds = " ".join(validation.grounds)
    assert "would have found one with an AUC of" in grounds
    assert "counts each clip as independent" in grounds
    assert "sample rate" not in grounds


def each_anomaly(tree, change):
    for file in sorted(tree.rglob("*anomaly*")):
        change(file)


def rewritten(change):
    return lambda file: write_sound(file, change(soundfile.read(file)[0]))


@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("duration", rewritten(lambda sound: sound[:3000])),
        ("dc-offset", rewritten(lambda sound: (sound + 0.01) / np.hypot(1, 0.2))),
        ("digital-silence", rewritten(lambda sound: np.append(np.zeros(40), sound[40:]))),
        ("attribute", lambda file: file.rename(file.with_stem(f"{file.stem}0"))),
    ],
)
def test_a_planted_cue_is_a_shortcut(tmp_path, code, change):
    each_anomaly(small_tree(tmp_path, test=10), change)
    validation = tb.validate(tmp_path)
    assert (codes(validation), validation.verdict) == ({code}, "shortcut")
    assert "counts the clips as independent" in validation.grounds[1]


def test_anomalies_that_come_in_pairs_are_told_by_their_likeness(tmp_path):
    for file in sorted(small_tree(tmp_path, train=2, test=12, seconds=1).rglob("*anomaly*"))[::2]:
        (twin,) = file.parent.glob(f"{file.name[:31]}{int(file.name[31:35]) + 1:04}*")
        write_sound(twin, -soundfile.read(file)[0])
    assert codes(tb.validate(tmp_path)) == {"likeness"}


@pytest.mark.parametrize(
    ("source", "target", "code"),
    [
        (TRAINED, TESTED, "clip-leak"),
        (TESTED, "fan/supplemental/section_00_machine_source_0000.wav", "clip-leak"),
        (TESTED, TESTED.replace("normal_0002", "anomaly_0009"), "label-conflict"),
    ],
)
def test_a_repeated_file_is_found(tree, source, target, code):
    (tree / target).parent.mkdir(exist_ok=True)
    shutil.copyfile(tree / source, tree / target)
    assert codes(tb.validate(tree)) == {code}


def test_an_anomaly_in_training_is_imported_as_it_is(tree, tmp_path):
    (tree / TRAINED).rename(tree / TRAINED.replace("normal", "anomaly"))
    result = imported(tree, tmp_path / "out")
    assert codes(result.validation) == codes(tb.validate(result.benchmark)) == {"anomaly-in-training"}


def test_copies_of_one_test_clip_are_one_piece_of_evidence(tree):
    for number in range(5):
        shutil.copyfile(tree / TESTED, tree / clip_path("fan", "source", "test", "normal", number + 10))
    (tree / clip_path("fan", "source", "test", "normal", 0)).unlink()
    (finding,) = (it for it in tb.validate(tree).findings if it.code == "few-takes")
    assert finding.examples == ("fan, source_00: 4 normal units and 5 anomalous",)


def test_a_name_that_training_shares_in_2020_is_no_leak(tmp_path):
    for path in (
        "train/normal_id_00_00000000.wav",
        "test/normal_id_00_00000000.wav",
        "test/anomaly_id_00_00000000.wav",
    ):
        write_sound(tmp_path / "fan" / path, hum(path))
    assert codes(tb.validate(tb.import_tree(tmp_path / "fan", tmp_path / "out").benchmark)) == {"few-takes"}


def test_a_blind_clip_among_labelled_ones_is_named_and_is_no_normal(tree, tmp_path):
    (tree / TESTED).rename(tree / "fan/test/section_00_0007.wav")
    result = imported(tree, tmp_path / "out")
    (finding,) = (it for it in result.validation.findings if it.code == "unlabelled-clips")
    assert finding.examples == ("fan/test/section_00_0007.wav",)
    assert tb.score(result.benchmark, "knn", workers=1).metrics.normals.tolist() == [4, 5]


def test_ground_truth_is_for_trees(tree, tmp_path):
    with pytest.raises(tb.BuilderError, match="import its tree again"):
        tb.validate(imported(tree, tmp_path / "out").benchmark, ground_truth=tmp_path)
