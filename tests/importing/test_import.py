"""An import has the tree's own samples and names, and never changes the tree."""

import errno
import os
import shutil

import numpy as np
import pytest
import soundfile

import toyadmos2_builder as tb
from tests.builders import hum, small_corpus, small_spec, write_sound
from tests.checks.planting import codes
from tests.importing.trees import clip_path, imported, small_tree, state_of
from tests.render.helpers import quick_build
from toyadmos2_builder.base.errors import FolderError
from toyadmos2_builder.importing import placing

TRAINED = clip_path("fan", "source", "train", "normal", 0)
TESTED = clip_path("fan", "source", "test", "normal", 0)


def zipped(folder, root, name):
    return shutil.make_archive(str(folder), "zip", root, name)


def test_rows_say_what_the_names_say_and_wavs_are_the_trees_own(tree, tmp_path):
    result = imported(tree, tmp_path / "out")
    benchmark = tb.load(tmp_path / "out")
    assert (benchmark.manifest.origin, result.layout, result.linked) == ("import", "dcase2022", 32)
    for row in benchmark.clips.itertuples():
        file = tree / "fan" / row.split / row.clip_id
        assert row.clip_id.startswith(f"section_{row.section}_{row.role}_{row.split}_{row.label}_")
        assert row.clip_id.endswith(f"_spd_{row.attr_spd}.wav")
        assert file.samefile(benchmark.folder / row.path)
        assert np.array_equal(benchmark.audio(row), soundfile.read(file, dtype="float32")[0])
    checked = tb.validate(benchmark, corpus=tree, workers=1)
    assert (checked.findings, checked.content_id) == ((), tb.validate(tree).content_id)


def test_every_form_of_a_tree_is_one_benchmark(tree, tmp_path):
    one = imported(tree, tmp_path / "0").benchmark.content_id
    halves = [zipped(tmp_path / f"zips/eval_data_fan_{split}", tree, f"fan/{split}") for split in ("train", "test")]
    both = shutil.copytree(tree, tmp_path / "both/dev_data").parent
    whole = zipped(both / "dev_fan", tree, "fan")
    forms = [tree / "fan", whole, tmp_path / "zips", halves, zipped(tmp_path / "fan", tree / "fan", "."), both]
    results = [imported(form, tmp_path / f"{number}") for number, form in enumerate(forms, 1)]
    assert [(it.benchmark.content_id, it.validation.findings) for it in results] == [(one, ())] * len(forms)
    assert [it.linked for it in results] == [32, 0, 0, 0, 0, 32]
    assert tb.validate(results[1].benchmark).ok
    assert tb.validate(whole).content_id == one


def test_bits_channels_lengths_and_supplemental_clips_stay(tree, tmp_path):
    stereo = np.stack([hum("near", 0.3), 0.5 * hum("far", 0.3)], axis=1)
    small_tree(tree, machines=["pump"], subtype="PCM_24", format="WAVEX")
    write_sound(tree / "fan/supplemental/section_00_noise_source_0000_noAttribute.wav", stereo, subtype="PCM_24")
    write_sound(tree / "fan/supplemental/section_00_machine_source_0000_spd_1.wav", hum("alone") / 100)
    with open(tree / TESTED, "r+b") as file:
        size = file.seek(0, os.SEEK_END)
        file.write(b"LIST\x04\0\0\0INFO")
        file.seek(4)
        file.write((size + 4).to_bytes(4, "little"))
    result = imported(tree, tmp_path / "out", report=True)
    clips = result.benchmark.clips
    assert (result.linked, result.validation.findings) == (66, ())
    assert clips.query("split == 'supplemental'")[["label", "bits", "channels", "frames"]].to_numpy().tolist() == [
        ["normal", 16, 1, 8000],
        ["noise", 24, 2, 4800],
    ]
    for row in clips.itertuples():
        assert np.array_equal(result.benchmark.audio(row), soundfile.read(tree / row.recording[0], dtype="float32")[0])
    assert tb.validate(result.benchmark).findings == ()
    assert "wav-changed" not in result.report.read_text()
    tb.export(result.benchmark, tmp_path / "again", layout="dcase2022")


@pytest.mark.parametrize(("suffix", "subtype"), [(".flac", "PCM_16"), (".wav", "FLOAT"), (".wav", "PCM_32")])
def test_a_converted_copy_with_the_same_samples_is_the_same_benchmark(tree, tmp_path, suffix, subtype):
    content_id, samples = tb.validate(tree).content_id, soundfile.read(tree / TESTED, dtype="int32")[0]
    (tree / TESTED).unlink()
    write_sound(
        (tree / TESTED).with_suffix(suffix), samples / 2**31 if subtype == "FLOAT" else samples, subtype=subtype
    )
    result = imported(tree, tmp_path / "out")
    assert (result.benchmark.content_id, result.linked) == (content_id, 31)
    assert tb.validate(result.benchmark).ok


def test_without_links_the_wavs_are_copied(tree, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(os, "link", refuse)
    result = imported(tree, tmp_path / "out")
    assert result.linked == 0
    assert tb.validate(result.benchmark).ok


def test_nothing_that_is_done_to_an_import_reaches_the_tree(tree, tmp_path):
    before, out = state_of(tree), tmp_path / "out"
    imported(tree, out, report=True)
    tb.score(out, "knn", submission=tmp_path / "entry", workers=1)
    tb.export(out, tmp_path / "export", layout="dcase2022")
    imported(zipped(tmp_path / "other", small_tree(tmp_path / "other", salt="other"), "fan"), out)
    assert not (out / "results/knn").exists()
    imported(tree, out)
    corpus = small_corpus(tmp_path / "corpus", seconds=0.1)
    quick_build(small_spec(), corpus, out)
    assert state_of(tree) == before


def test_no_folder_is_written_to_that_holds_something_else(tree, tmp_path):
    (tmp_path / "used").mkdir()
    (tmp_path / "used/thesis.tex").touch()
    before = state_of(tree)
    for out, cause in ((tree / "out", "lies inside"), (tmp_path, "lies inside"), (tmp_path / "used", "thesis.tex")):
        with pytest.raises(FolderError, match=cause):
            imported(tree, out)
    out = imported(tree, tmp_path / "out").benchmark.folder
    with pytest.raises(FolderError, match="lies inside"):
        imported(out / "audio", out)
    with pytest.raises(tb.BuilderError, match="a benchmark already"):
        imported(out, tmp_path / "twice")
    (out / "spec.yaml").write_text("spec_version: 1\nname: my variant\n")
    with pytest.raises(FolderError, match="changes of yours"):
        imported(tree, out)
    assert state_of(tree) == before


def test_a_stopped_import_is_finished_by_the_next_and_keeps_the_users_files(tree, tmp_path, monkeypatch):
    out, calls = tmp_path / "out", iter([True] * 5)
    imported(small_tree(tmp_path / "other", machines=["pump"]), out)
    (out / "audio/notes.txt").write_text("mine")
    place = placing._place
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(placing, "_place", lambda *given: next(calls) and place(*given))
        imported(tree, out)
    assert codes(tb.validate(out)) == {"unreadable"}
    assert tb.validate(imported(tree, out).benchmark).findings == ()
    assert sorted(os.listdir(out / "audio")) + os.listdir(out / "audio/clean") == ["clean", "notes.txt", "fan"]


def test_an_edit_of_the_tree_shows_in_its_import(tree, tmp_path):
    benchmark = imported(tree, tmp_path / "out").benchmark
    write_sound(tree / TESTED, hum("edited", 0.25))
    (finding,) = tb.validate(benchmark).findings
    assert (finding.code, "linked" in finding.remedy) == ("wav-changed", True)


def truncate(tree):
    (tree / TESTED).write_bytes((tree / TESTED).read_bytes()[:3000])


FAULTS = {
    "no year of DCASE names": lambda tree: (tree / TESTED).rename(tree / TESTED.replace("section", "sectoin")),
    "lacks the label": lambda tree: (tree / TESTED).rename(tree / TESTED.replace("normal_", "")),
    "44100 Hz, and that of 31 other clips is 16000": lambda tree: write_sound(tree / TESTED, hum("x"), 44100),
    "do not fit 16 or 24 bits": lambda tree: write_sound(tree / TESTED, hum("x"), subtype="FLOAT"),
    "it is empty": lambda tree: (tree / TESTED).write_bytes(b""),
    "cut short": truncate,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named_with_its_file_and_nothing_is_written(tree, tmp_path, cli, cause):
    FAULTS[cause](tree)
    for result in (cli("validate", tree), cli("import", tree, "--out", tmp_path / "out")):
        assert result.exit_code == 1
        (line,) = (line for line in result.output.splitlines() if cause in line)
        assert "_source_test_" in line
        assert "0000_spd_1.wav: " in line
    assert not (tmp_path / "out").exists()


def test_a_stray_file_is_named_and_stops_nothing(tree, tmp_path, cli):
    (tree / "fan/test/notes.txt").touch()
    (tree / "fan/test/.DS_Store").touch()
    for result in (cli("validate", tree), cli("import", tree, "--out", tmp_path / "out", "--no-report")):
        assert result.exit_code == 0
        assert "(1 file)" in result.output
        assert "fan/test/notes.txt: it is neither a clip nor" in result.output
    assert cli("validate", tree, "--strict").exit_code == 1


def test_what_is_no_tree_is_told_so(tmp_path, cli):
    write_sound(tmp_path / "plain/normal/1.wav", hum("x"))
    (tmp_path / "bad.zip").write_bytes(b"PK\x03\x04 and no more")
    (tmp_path / "tree.tar.gz").write_bytes(b"x")
    causes = {"plain": "no clips named as DCASE", "bad.zip": "damaged", "tree.tar.gz": "Unpack it", "none": "not exist"}
    for name, cause in causes.items():
        for result in (cli("validate", tmp_path / name), cli("import", tmp_path / name, "--out", tmp_path / "out")):
            assert (result.exit_code, cause in result.output) == (1, True), result.output


def test_a_tree_without_training_clips_imports(tree, tmp_path):
    shutil.rmtree(tree / "fan/train")
    result = imported(tree, tmp_path / "out", report=True)
    assert (result.validation.ok, len(result.benchmark.clips)) == (True, 20)
    assert dict(result.validation.skipped)["leakage"] == "the tree has no training clips of fan"
    with pytest.raises(tb.BuilderError, match="from all of its archives"):
        tb.score(result.benchmark, "knn")


def test_the_real_files_import(data, tmp_path):
    result = imported(data / "dcase-tree/2023", tmp_path / "out", report=True)
    clips = result.benchmark.clips
    assert sorted(clips.clip_id) == sorted(file.name for file in (data / "dcase-tree").rglob("*.wav"))
    assert (result.validation.verdict, set(clips.frames)) == ("unproven", {160000, 192000})
    assert set(clips.query("machine == 'gearbox'").attr_volt) == {"1.5"}


@pytest.mark.parametrize("year", range(2020, 2025))
def test_every_real_name_imports(data, tmp_path, year):
    paths, random = (data / f"dcase-names/{year}.txt").read_text().split(), np.random.default_rng(year)
    for path in paths:
        write_sound(tmp_path / "tree" / path, random.uniform(-0.1, 0.1, 64))
    benchmark = imported(tmp_path / "tree", tmp_path / "out").benchmark
    assert sorted(benchmark.clips.path) == sorted(f"audio/clean/{path}" for path in paths)
    assert tb.validate(benchmark.folder / "manifest.parquet").errors == ()
