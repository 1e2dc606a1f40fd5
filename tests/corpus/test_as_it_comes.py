"""A corpus gives one benchmark, whichever system spelt its names, packed it or linked it."""

import shutil
import struct
import unicodedata
import zipfile
import zlib

import pyarrow as pa
import pytest

from tests.builders import hum, write_index, write_sound
from tests.corpus.trees import sounds, zip_folder
from tests.programs import run
from tests.render.helpers import content_id, quick_build, spec_of
from toyadmos2_builder import catalog
from toyadmos2_builder.base.errors import AudioError, BuilderError, CorpusError
from toyadmos2_builder.benchmark.manifest.store import Manifest, read_manifest
from toyadmos2_builder.corpus.files import Corpus
from toyadmos2_builder.corpus.index import read_corpus_table

PATHS = [f"Lüfter/ギア é{number}.wav" for number in range(12)]
SPEC = spec_of(train=4, normal=4, corpus={"patterns": [{"path": "{room}/*.wav", "machine": "M", "label": "normal"}]})
LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"


def apart(text):
    return unicodedata.normalize("NFD", text)


def fans(root, spell=str):
    for path in PATHS:
        write_sound(root / spell(path), hum(path))
    return root


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    root = tmp_path_factory.mktemp("plain")
    return quick_build(SPEC, fans(root / "corpus"), root / "out").benchmark


@pytest.mark.parametrize("packing", ["loose", "zipfile", "zip", "both spellings"])
def test_names_as_macos_spells_them_give_the_same_benchmark(plain, tmp_path, packing):
    corpus = fans(tmp_path / "c", apart)
    if packing == "zipfile":
        zip_folder(corpus, tmp_path / "c.zip")
        corpus = tmp_path / "c.zip"
    elif packing == "zip":
        run("zip", "-r", tmp_path / "c.zip", ".", folder=corpus)
        corpus = tmp_path / "c.zip"
    elif packing == "both spellings":
        fans(corpus)
    assert content_id(SPEC, corpus, tmp_path / "a") == plain.content_id
    assert content_id(plain.folder / "manifest.parquet", corpus, tmp_path / "b") == plain.content_id


@pytest.mark.parametrize("on_disk", [str, apart])
@pytest.mark.parametrize("stored", [apart, lambda path: path.encode().decode("cp437")], ids=["apart", "garbled"])
def test_a_stored_manifest_with_other_spellings_rebuilds(plain, tmp_path, stored, on_disk):
    manifest = read_manifest(plain.folder)
    table, at = manifest.table, manifest.table.column_names.index("recording")
    paths = pa.array([[*map(stored, row)] for row in table["recording"].to_pylist()])
    Manifest.seal(table.set_column(at, "recording", paths), manifest.metadata).write(tmp_path / "old.parquet")
    assert content_id(tmp_path / "old.parquet", fans(tmp_path / "c", on_disk), tmp_path / "a") == plain.content_id


@pytest.mark.parametrize("on_disk", [str, apart])
def test_tables_and_the_names_of_roots_may_be_spelt_either_way(tmp_path, on_disk):
    root = fans(tmp_path / "c", on_disk)
    write_index(root, [{"path": apart(path), "machine": "M", "label": "normal"} for path in PATHS])
    assert set(catalog(apart("Büro=") + str(root)).rows["path"]) == {f"Büro/{path}" for path in PATHS}
    (root / "stat.csv").write_text(apart(f"filename,rms\n{PATHS[0]},1\n"), "utf-8")
    assert read_corpus_table(Corpus.open(root), "stat.csv", ["filename"]).columns["filename"] == PATHS[:1]


def test_two_different_files_whose_names_look_alike(tmp_path):
    if len(list(sounds(tmp_path, "é.wav", apart("é.wav")).iterdir())) == 1:
        pytest.skip("this filesystem takes both spellings for one name")
    with pytest.raises(CorpusError, match=r"e\\u0301\.wav' and .*\\xe9\.wav' differ"):
        catalog(tmp_path)


def in_a_code_page(tmp_path, extra):
    """An archive whose one member has the Shift JIS name of 音.wav."""
    name = "音.wav".encode("shift_jis")
    entry = zipfile.ZipInfo("??.wav")
    entry.extra = extra(name)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(entry, (sounds(tmp_path, "a.wav") / "a.wav").read_bytes())
    (tmp_path / "a.zip").write_bytes((tmp_path / "a.zip").read_bytes().replace(b"??.wav", name))
    spec = spec_of(corpus={"patterns": [{"path": "*.wav", "label": "noise"}]})
    return catalog(tmp_path / "a.zip", spec=spec).rows["path"].tolist()


def test_a_name_in_a_code_page_is_read_from_its_unicode_field(tmp_path, caplog):
    def field(name):
        return struct.pack("<HHBI", 0x7075, 12, 1, zlib.crc32(name)) + "音.wav".encode()

    assert in_a_code_page(tmp_path, field) == ["音.wav"]
    assert not caplog.records


def test_without_that_field_the_guess_is_owned_up_to(tmp_path, caplog):
    assert in_a_code_page(tmp_path, lambda name: b"") == ["ë╣.wav"]
    assert "code page 437" in caplog.text


@pytest.mark.parametrize("zip64", [[], ["-fz"]], ids=["zip", "zip64"])
def test_a_split_archive_is_named_and_the_way_to_join_it_works(plain, tmp_path, zip64):
    root = tmp_path / "c"
    root.mkdir()
    run("zip", "-r", "-s", "64k", *zip64, root / "data.zip", ".", folder=fans(tmp_path / "loose"))
    with pytest.raises(CorpusError, match=r"data\.zip: .*split archive.*`zip -s 0 data\.zip --out joined\.zip`"):
        catalog(root, spec=SPEC)
    if not zip64:
        assert len(catalog(shutil.copytree(root, tmp_path / "loose", dirs_exist_ok=True), spec=SPEC).rows) == 12
        run("zip", "-s", "0", "data.zip", "--out", "../joined.zip", folder=root)
        assert content_id(SPEC, tmp_path / "joined.zip", tmp_path / "a") == plain.content_id


@pytest.mark.parametrize("described", ["names", "patterns", "index"])
@pytest.mark.parametrize(
    ("name", "cause"), [("data.z01", "split archive"), ("data.zip.001", "split archive"), ("data.tar.gz", "Unpack it")]
)
def test_an_archive_that_is_not_opened_is_named_where_recordings_are_missing(tmp_path, name, cause, described):
    (tmp_path / name).touch()
    if described == "index":
        write_index(tmp_path, [{"path": "a.wav", "label": "noise"}])
    with pytest.raises(CorpusError, match=f"They may be in {name}, but .*{cause}"):
        catalog(tmp_path, spec=SPEC if described == "patterns" else None)


def test_an_archive_with_a_password(tmp_path):
    run("zip", "-r", "-P", "word", tmp_path / "c.zip", ".", folder=sounds(tmp_path / "c", "a/a.wav", "b/a.wav"))
    with pytest.raises(AudioError, match=r"encrypted.*Unpack the archive"):
        catalog(tmp_path / "c.zip", spec=SPEC)


@pytest.mark.parametrize("name", ["data.zip", "recordings.csv", "recordings.parquet"])
def test_a_git_lfs_pointer_in_place_of_an_archive_or_an_index(tmp_path, name):
    (tmp_path / name).write_text(LFS)
    with pytest.raises(BuilderError, match=f"{name}: it is a Git LFS pointer"):
        catalog(tmp_path)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ({"path": "**/*.wav"}, ["raw/a.wav"]),
        ({"path": "Fan/noise/*.wav"}, ["Fan/noise/a.wav"]),
        ({"path": "{machine}/noise/*.wav"}, ["Fan/noise/a.wav", "Pump/noise/a.wav"]),
    ],
)
def test_a_second_link_to_a_folder_counts_only_if_it_says_something_else(tmp_path, pattern, expected):
    sounds(tmp_path, "raw/a.wav")
    for machine in ("Fan", "Pump"):
        (tmp_path / machine).mkdir()
        (tmp_path / machine / "noise").symlink_to("../raw")
    found = catalog(tmp_path, spec=spec_of(corpus={"patterns": [{**pattern, "label": "noise"}]}))
    assert (found.rows["path"].tolist(), found.unmatched) == (expected, ())
