"""Folders of .npz files, named and filled as OpenL3's command does it."""

import shutil

import numpy as np
import pytest

from tests.builders import small_corpus, small_spec
from tests.scoring.benches import build_small
from toyadmos2_builder import score
from toyadmos2_builder.base.errors import TableError
from toyadmos2_builder.detectors.base import DetectorError
from toyadmos2_builder.detectors.embedding_table import read_embeddings
from toyadmos2_builder.reporting.maps.features import embedding_features

A, A_NOISY, A_OF_FAN = (f"audio/{place}/test/a_1.wav" for place in ("clean/Pump", "-6dB/Pump", "clean/Fan"))
B = "audio/clean/Pump/train/a_1_2.wav"


def write(file, embedding):
    file.parent.mkdir(parents=True, exist_ok=True)
    embedding = np.atleast_2d(np.float32(embedding))
    np.savez(file, embedding=embedding, timestamps=0.1 * np.arange(len(embedding)))


def found(folder, files, paths):
    """For each path, the place of its file in `files`."""
    for number, name in enumerate(files):
        write(folder / name, [number])
    return [int(frames.vectors[0, 0]) for frames in read_embeddings(folder, paths).values()]


def test_a_file_that_openl3_wrote(data, tmp_path):
    shutil.copy(data / "openl3/bento_audio_linear.npz", tmp_path)
    path = "audio/clean/Pump/test/bento.wav"
    vectors, times = embedding_features(str(tmp_path), 16000, [path]).frames(None, path)
    assert (vectors.shape, times.tolist()) == ((2, 512), [0, 0.5])
    np.testing.assert_allclose(vectors[0, :2], [1.3311539, 2.1566877])


@pytest.mark.parametrize(
    ("files", "paths"),
    [
        (["a_1.npz", "a_1_2.npz", "._a_1.npz", "other.npz"], [A, B]),
        (["a_1_env_512.npz", "a_1_2_env_512.npz"], [A, B]),
        (["clean/a_1.npz", "-6dB/a_1.npz", "6dB/a_1.npz"], [A, A_NOISY]),
        (["Pump/a_1.npz", "Fan/a_1.npz"], [A]),
        ([path.replace(".wav", ".npz") for path in (A, A_NOISY, A_OF_FAN)], [A, A_NOISY, A_OF_FAN]),
    ],
)
def test_each_clip_gets_its_own_file(tmp_path, files, paths):
    assert found(tmp_path, files, paths) == list(range(len(paths)))


@pytest.mark.parametrize(
    ("folder", "files", "paths", "message"),
    [
        ("l3", ["a_1.npz"], [A, A_NOISY], "could be of .* which have one name"),
        ("l3", ["clean/a_1.npz"], [A, A_OF_FAN], "could be of"),
        ("l3", ["clean/a_1.npz"], [A_NOISY], f"no .npz file for {A_NOISY}"),
        ("clean", ["a_1.npz"], [A_NOISY], "no .npz file"),
        ("l3", ["a_1_env.npz", "a_1_music.npz"], [A], r"several runs: \*_env.npz, \*_music.npz"),
        ("l3", ["old/a_1.npz", "new/a_1.npz"], [A], "several files"),
    ],
)
def test_no_clip_gets_anothers_file(tmp_path, folder, files, paths, message):
    with pytest.raises(TableError, match=message):
        found(tmp_path / folder, files, paths)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: file.write_bytes(file.read_bytes()[:200]), "a_1.npz cannot be read"),
        (lambda file: np.savez(file, np.ones(2)), "holds 'arr_0'; expected 'embedding'"),
        (lambda file: np.savez(file, embedding=np.array([{}]), timestamps=[0]), "cannot be read"),
        (lambda file: np.savez(file, embedding=np.ones((3, 2)), timestamps=[0, 1]), "3 frames with 2 times"),
        (lambda file: write(file, [np.nan, 1]), "not finite"),
        (lambda file: write(file, [1, 2, 3]), "differ in width"),
    ],
)
def test_a_faulty_file_is_named(tmp_path, spoil, message):
    for name in ("a_1.npz", "a_1_2.npz"):
        write(tmp_path / name, [1, 2])
    spoil(tmp_path / "a_1.npz")
    with pytest.raises(TableError, match=message):
        read_embeddings(tmp_path, [A, B])


def test_knn_scores_from_a_folder_and_follows_its_files(tmp_path, monkeypatch):
    bench = build_small(small_corpus(tmp_path / "corpus", seconds=0.1), tmp_path / "bench", small_spec())
    monkeypatch.chdir(tmp_path)

    def aucs():
        metrics = score(bench, "knn", options={"embedding": "l3"}, workers=1).metrics
        return [set(metrics["auc"][metrics["snr_db"].isna() == clean]) for clean in (True, False)]

    def embed_all(folder_of, plain_when_clean):
        """The anomalies stand out at one SNR, and lie on a training clip at the other."""
        for number, row in enumerate(bench.clips.itertuples()):
            plain = plain_when_clean == np.isnan(row.snr_db)
            value = {"normal": number % 3 + 0.25 * (row.split == "test"), "anomaly": 50 * plain}[row.label]
            write(tmp_path / "l3" / folder_of(row) / row.clip_id.replace(".wav", ".npz"), [[value - 1], [value + 1]])

    with pytest.raises(DetectorError, match="There is no folder 'l3', and OpenL3 cannot be installed"):
        aucs()
    embed_all(lambda row: "", True)
    with pytest.raises(TableError, match="a folder for each SNR"):
        aucs()
    shutil.rmtree("l3")
    for plain_when_clean, expected in ((True, [{1}, {0}]), (False, [{0}, {1}])):
        embed_all(lambda row: row.path.split("/")[1], plain_when_clean)
        assert aucs() == expected
