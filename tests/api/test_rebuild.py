import shutil

import pyarrow as pa
import pyarrow.compute as pc
import pytest
import soundfile

from tests.builders import hum, small_corpus, small_spec, write_sound
from tests.conftest import ROOT
from tests.render.helpers import contents, quick_build
from toyadmos2_builder import validate
from toyadmos2_builder.audio.decode import decode
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.base.errors import BuilderError, CorpusError, ManifestError
from toyadmos2_builder.benchmark.manifest.store import Manifest


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("rebuild")
    corpus = small_corpus(root / "corpus", seconds=0.1, rate=48000)
    return quick_build(small_spec(), corpus, root / "out", overrides=["mix.snr_db=[clean, -30]"]).benchmark


@pytest.fixture
def corpus(original, tmp_path):
    return shutil.copytree(original.folder.parent / "corpus", tmp_path / "moved")


def test_a_manifest_rebuilds_from_a_converted_corpus_with_no_index(original, corpus, tmp_path):
    (corpus / "recordings.csv").unlink()
    for path in corpus.rglob("*.wav"):
        soundfile.write(path.with_suffix(".flac"), *soundfile.read(path, dtype="int16"))
        path.unlink()
    assert (original.clips.peak_scale < 1).any()
    quick_build(original.folder / "manifest.parquet", corpus, tmp_path / "again")
    assert contents(tmp_path / "again") == contents(original.folder)


def test_a_folder_that_has_only_its_manifest_is_filled(original, corpus, tmp_path):
    (tmp_path / "out").mkdir()
    manifest = shutil.copy(original.folder / "manifest.parquet", tmp_path / "out")
    quick_build(manifest, corpus, tmp_path / "out")
    assert contents(tmp_path / "out") == contents(original.folder)


@pytest.mark.parametrize("remove", [False, True])
def test_every_source_that_is_missing_or_different_is_named(original, corpus, tmp_path, remove):
    used = sorted({paths[0] for paths in original.clips.recording})
    faulty = [used[0], used[-1], original.clips.noise_recording[0][0]]
    for path in faulty:
        write_sound(corpus / path, hum(f"other {path}", 0.2, 48000), 48000)
    if remove:
        faulty += used[3:5]
        for path in used[3:5]:
            (corpus / path).unlink()
    with pytest.raises(CorpusError, match=f"{2 * remove} sources are missing and 3 differ") as error:
        quick_build(original.folder / "manifest.parquet", corpus, tmp_path / "again")
    assert all(path in str(error.value) for path in faulty)
    assert contents(tmp_path / "again") == {}


def test_library_versions_explain_other_samples(original, corpus, tmp_path):
    table, metadata = original.manifest.table, original.manifest.metadata
    table = table.set_column(table.column_names.index("sha256"), "sha256", pc.utf8_reverse(table["sha256"]))
    Manifest.seal(table, {**metadata, "libraries": {**metadata["libraries"], "soxr": "0.1"}}).write(
        tmp_path / "m.parquet"
    )
    with pytest.raises(ManifestError, match=r"98 of 98 WAVs came out with other samples.*soxr 0\.1 \(here"):
        quick_build(tmp_path / "m.parquet", corpus, tmp_path / "again")


def test_a_manifest_with_a_leak_is_not_rebuilt(original, corpus, tmp_path):
    table = original.manifest.table
    table = table.set_column(table.column_names.index("take"), "take", pa.array(["one"] * len(table)))
    Manifest.seal(table, original.manifest.metadata).write(tmp_path / "m.parquet")
    with pytest.raises(ManifestError, match="take-leak"):
        quick_build(tmp_path / "m.parquet", corpus, tmp_path / "again")


def test_a_manifest_cannot_be_changed_on_the_way(original, corpus, tmp_path):
    with pytest.raises(BuilderError, match="--set and --snr do not apply"):
        quick_build(original.folder / "manifest.parquet", corpus, tmp_path / "again", overrides=["seed=1"])


def test_a_manifest_made_from_als_rebuilds_from_wavs_in_other_folders(data, tmp_path):
    mini = data / "toyadmos2-mini"
    first = quick_build(ROOT / "examples/toyadmos2.yaml", mini, tmp_path / "first").benchmark
    for path in mini.rglob("*.mp4"):
        samples, rate = decode(Source(str(path))).samples, 48000
        write_sound(tmp_path / f"wavs/toyad2_car_{path.parent.name}/{path.stem}.wav", samples, rate, subtype="FLOAT")
    again = quick_build(first.folder / "manifest.parquet", tmp_path / "wavs", tmp_path / "again").benchmark
    planned = quick_build(
        ROOT / "examples/toyadmos2.yaml",
        tmp_path / "wavs",
        tmp_path / "planned",
        overrides=[f"mix.level={first.clips.level_rms[0]}"],
    ).benchmark
    assert again.content_id == first.content_id == planned.content_id
    assert validate(again.folder, corpus=tmp_path / "wavs").ok
