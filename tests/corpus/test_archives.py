import shutil
import zipfile
from pathlib import Path

import pytest

from tests.builders import small_corpus, small_spec
from tests.corpus.trees import sounds, zip_folder
from tests.render.helpers import content_id
from toyadmos2_builder import catalog, load_spec
from toyadmos2_builder.base.errors import CorpusError

EXAMPLES = Path(__file__).parents[2] / "examples"
PATTERNS = {"patterns": [{"path": "{machine}/{speed}/*.wav", "label": "normal"}]}

#: Each archive, the folder that it holds, and what its members' names start with.
LAYOUTS = {
    "bare names": [("Pump/speed1.zip", "Pump/speed1", ""), ("Pump/speed2.zip", "Pump/speed2", "")],
    "the archive's name": [("Pump/speed1.zip", "Pump/speed1", "speed1/"), ("noise.zip", "noise", "noise/")],
    "the whole path": [("Pump/speed1.zip", "Pump/speed1", "Pump/speed1/")],
    "the archive's folder": [("Pump/part.zip", "Pump/speed1", "Pump/speed1/")],
    "numbered parts": [("part1.zip", "Pump/speed1", "Pump/speed1/"), ("part2.zip", "noise", "./noise/")],
    "backslashes": [("Pump.ZIP", "Pump", "Pump\\")],
    "everything": [("all.zip", "", "")],
    "everything in a folder": [("download.zip", "", "pumps-v2/")],
}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return small_corpus(tmp_path_factory.mktemp("plain"), seconds=0.1)


def packed(plain, root, layout, *, keep=False):
    shutil.copytree(plain, root)
    for _, folder, _ in () if keep else layout:
        shutil.rmtree(root / folder)
    for archive, folder, prefix in layout:
        zip_folder(plain / folder, root / archive, prefix)
    return root


@pytest.mark.parametrize("keep", [False, True], ids=["alone", "beside its unpacked copy"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_an_indexed_corpus_reads_the_same_however_it_is_zipped(plain, tmp_path, name, keep):
    found = catalog(packed(plain, tmp_path / "c", LAYOUTS[name], keep=keep))
    assert found.rows.equals(catalog(plain).rows)
    assert found.unmatched == ()
    path = "Pump/speed1/normal_00.wav"
    with found.corpus.source(found.corpus.locate(path)[0]).open() as file:
        assert file.read() == (plain / path).read_bytes()


@pytest.mark.parametrize("name", list(LAYOUTS)[:-2])
def test_patterns_see_the_unpacked_paths(plain, tmp_path, name):
    spec = small_spec(corpus=PATTERNS)
    roots = packed(plain, tmp_path / "zipped", LAYOUTS[name]), packed(plain, tmp_path / "loose", [])
    for root in roots:
        (root / "recordings.csv").unlink()
        shutil.rmtree(root / "noise", ignore_errors=True)
        for archive in ("noise.zip", "part2.zip"):
            (root / archive).unlink(missing_ok=True)
    assert catalog(roots[0], spec=spec).rows.equals(catalog(roots[1], spec=spec).rows)


def test_one_archive_as_the_corpus_builds_the_same_benchmark(plain, tmp_path):
    zip_folder(plain, tmp_path / "pumps.zip", "pumps/")
    assert content_id(small_spec(), tmp_path / "pumps.zip", tmp_path / "a") == content_id(
        small_spec(), plain, tmp_path / "b"
    )


def test_toyadmos2_with_an_archive_a_folder_builds_the_same_benchmark(data, tmp_path):
    mini, root = data / "toyadmos2-mini", tmp_path / "zipped"
    zip_folder(mini / "ToyCar/normal", root / "ToyCar/normal.zip")
    zip_folder(mini / "ToyCar/anomaly", root / "anomaly.zip", "ToyCar/anomaly/")
    zip_folder(mini / "ToyCar/env_noise", root / "toyad2_car_noise.zip", "env_noise/")
    with zipfile.ZipFile(root / "stat.zip", "w") as archive:
        archive.write(mini / "stat.csv", "stat.csv")
    spec = load_spec(EXAMPLES / "toyadmos2.yaml", overrides=["mix.snr_db=[0]"])
    assert content_id(spec, root, tmp_path / "a") == content_id(spec, mini, tmp_path / "b")


def test_an_equal_name_beside_an_archive_does_not_hide_its_member(tmp_path):
    zip_folder(sounds(tmp_path / "source", "x/1.wav") / "x", tmp_path / "c/broken.zip")
    found = catalog(
        sounds(tmp_path / "c", "1.wav"), spec=small_spec(corpus={"patterns": [{"path": "**/*.wav", "label": "noise"}]})
    )
    assert found.rows["path"].tolist() == ["1.wav", "broken/1.wav"]


def test_two_archives_that_could_each_hold_a_path(tmp_path):
    for name in ("0dB", "6dB"):
        zip_folder(sounds(tmp_path, f"{name}/fan/1/a.wav") / name, tmp_path / f"c/{name}.zip")
    with pytest.raises(CorpusError, match=r"fan/1/a\.wav could be .*0dB\.zip.* or .*6dB\.zip.*, which differ"):
        catalog(tmp_path / "c", spec=small_spec(corpus=PATTERNS))
    spec = small_spec(corpus={"patterns": [{"path": "{snr}/{machine}/1/*.wav", "label": "normal"}]})
    assert catalog(tmp_path / "c", spec=spec).rows["snr"].tolist() == ["0dB", "6dB"]


@pytest.mark.parametrize("name", ["../a.wav", "/a.wav", "C:\\a.wav", "x\\..\\..\\a.wav"])
def test_a_member_that_points_outside(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(name, b"")
    with pytest.raises(CorpusError, match="points outside the archive"):
        catalog(tmp_path)


def test_stray_archives_are_passed_over_and_a_broken_one_is_named(plain, tmp_path):
    root = packed(plain, tmp_path / "c", [])
    zipfile.ZipFile(root / "empty.zip", "w").close()
    with zipfile.ZipFile(root / "docs.zip", "w") as archive:
        archive.writestr("README.md", b"text")
        archive.writestr("__MACOSX/._a.wav", b"")
    assert catalog(root).unmatched == ()
    (root / "docs.zip").write_bytes((root / "docs.zip").read_bytes()[:-30])
    with pytest.raises(CorpusError, match=r"docs\.zip: this archive is damaged or incomplete"):
        catalog(root)


@pytest.fixture(scope="module")
def unindexed(tmp_path_factory):
    return sounds(tmp_path_factory.mktemp("unindexed"), "Pump/speed1/a.wav", "Pump/speed2/a.wav", "noise/a.wav")


def anywhere(root, path="**/*.wav"):
    return catalog(root, spec=small_spec(corpus={"patterns": [{"path": path, "machine": "M", "label": "normal"}]}))


@pytest.mark.parametrize("name", list(LAYOUTS)[:-2])
def test_a_pattern_for_any_folder_gives_the_unpacked_takes(unindexed, tmp_path, name):
    assert anywhere(packed(unindexed, tmp_path / "c", LAYOUTS[name])).rows.equals(anywhere(unindexed).rows)


@pytest.mark.parametrize("top", ["", "pumps/", "v2/"])
def test_a_pattern_for_any_folder_in_one_archive_as_the_corpus(unindexed, tmp_path, top):
    zip_folder(unindexed, tmp_path / "pumps.zip", top)
    assert anywhere(tmp_path / "pumps.zip").rows.equals(anywhere(unindexed).rows)


def test_archives_that_would_unpack_over_each_other_keep_their_names(tmp_path):
    zip_folder(sounds(tmp_path, "0dB/fan/a.wav", "0dB/fan/b.wav") / "0dB", tmp_path / "c/0dB.zip")
    zip_folder(sounds(tmp_path, "6dB/fan/a.wav") / "6dB", tmp_path / "c/6dB.zip")
    assert anywhere(tmp_path / "c").rows["path"].tolist() == ["0dB/fan/a.wav", "0dB/fan/b.wav", "6dB/fan/a.wav"]


def test_a_zipped_subfolder_stays_out_of_its_parents_pattern(tmp_path):
    zip_folder(sounds(tmp_path / "rejects", "b.wav"), tmp_path / "c/Healthy/rejects.zip", "rejects/")
    found = anywhere(sounds(tmp_path / "c", "Healthy/a.wav"), "Healthy/*.wav")
    assert (found.rows["path"].tolist(), found.unmatched) == (["Healthy/a.wav"], ("Healthy/rejects/b.wav",))


def test_the_index_of_a_zipped_subfolder_is_not_the_corpuss(plain, tmp_path):
    root = packed(plain, tmp_path / "c", [])
    with zipfile.ZipFile(root / "old.zip", "w") as archive:
        archive.writestr("old/recordings.csv", "path,label")
    assert catalog(root).rows.equals(catalog(plain).rows)
