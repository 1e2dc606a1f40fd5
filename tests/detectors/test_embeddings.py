import numpy as np
import pandas as pd
import pytest

from tests.builders import hum
from tests.conftest import ROOT
from tests.detectors.clips import heard, training_set
from tests.detectors.making import make_detector
from toyadmos2_builder.base.errors import TableError
from toyadmos2_builder.detectors.base import DetectorError
from toyadmos2_builder.detectors.embedding_table import check_embeddings, read_embeddings
from toyadmos2_builder.detectors.embeddings import embed

WHISPER = "openai/whisper-tiny"
A, B = "audio/clean/Pump/test/a.wav", "audio/-6dB/audio/test/b.wav"


@pytest.fixture(scope="module")
def whisper():
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    try:
        hf_hub_download(WHISPER, "model.safetensors")
    except LocalEntryNotFoundError:
        pytest.skip(f"needs {WHISPER}, which is not cached, and Hugging Face cannot be reached")


def test_the_example_gives_a_middle_layer_and_knn_scores_from_it(whisper):
    import torch
    import transformers as hf

    name, samples = f"{ROOT / 'examples/custom_embedding.py'}:middle_layer", hum("s0", 0.4).astype(np.float32)
    detector = make_detector("knn", embedding=name)
    detector.fit(training_set(2, 0))
    assert detector.score(heard(hum("faulty", 0.4, fault=1))) > max(1, detector.score(heard(hum("sound", 0.4))))
    encoder, extractor = hf.AutoModel.from_pretrained(WHISPER).encoder, hf.AutoFeatureExtractor.from_pretrained(WHISPER)
    with torch.inference_mode():
        layers = encoder(**extractor(samples, sampling_rate=16000, return_tensors="pt"), output_hidden_states=True)
        expected = encoder.layer_norm(layers.hidden_states[2])[0, :20].numpy()
    vectors, times = embed(name, samples, 16000)
    np.testing.assert_allclose(vectors, expected, atol=1e-3)
    np.testing.assert_allclose(times, 0.01 + 0.02 * np.arange(20))
    assert embed(name, hum("s0", 0.4, 8000), 8000).vectors.shape == (20, 384)


def test_whisper_gives_the_clips_own_frames_and_knn_scores_from_them(whisper):
    vectors, times = embed(WHISPER, hum("s0", 0.4).astype(np.float32), 16000)
    assert vectors.shape == (20, 384)
    np.testing.assert_allclose(times, 0.01 + 0.02 * np.arange(20))
    detector = make_detector("knn", embedding=WHISPER)
    detector.fit(training_set(2, 0))
    np.testing.assert_allclose(detector.references[0], vectors.mean(axis=0), atol=1e-5)
    assert detector.score(heard(hum("faulty", 0.4, fault=1))) > 1


def test_a_waveform_encoder_in_a_folder_hears_a_long_clip_in_windows(tmp_path):
    import transformers as hf

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    hf.Wav2Vec2Model(hf.Wav2Vec2Config(**sizes, conv_dim=[4] * 7)).save_pretrained(tmp_path)
    hf.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path)
    vectors, times = embed(str(tmp_path), hum("a", 12, 8000), 8000)
    assert vectors.shape == (598, 16)
    np.testing.assert_allclose(times, np.linspace(0.01, 11.99, 598), atol=1e-3)
    assert embed(str(tmp_path), np.ones(10), 16000).vectors.shape == (4, 16)


def test_a_spectrogram_transformer_gives_one_vector_a_window(tmp_path):
    import transformers as hf

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    hf.ASTModel(hf.ASTConfig(**sizes, num_mel_bins=32)).save_pretrained(tmp_path)
    hf.ASTFeatureExtractor(num_mel_bins=32).save_pretrained(tmp_path)
    vectors, times = embed(str(tmp_path), hum("a", 12), 16000)
    assert vectors.shape == (2, 16)
    assert times.tolist() == [3, 9]


def test_a_folder_without_a_model_is_an_error(tmp_path):
    with pytest.raises(DetectorError, match="cannot be loaded as a Hugging Face audio model"):
        embed(str(tmp_path), hum("a"), 16000)


@pytest.mark.parametrize("form", ["csv", "semicolons", "parquet", "lists"])
def test_a_table_is_read_in_each_form(tmp_path, form):
    paths = [f"C:\\bench\\{A}".replace("/", "\\"), f"/data/audio/bench/{B}", A]
    table = pd.DataFrame({"Path": paths, "time": [1.5, 0, 0.5], "label": [0, 1, 0], "e1": [4.5, 5, 6], "e0": [1, 2, 3]})
    file = tmp_path / ("e.csv" if form in ("csv", "semicolons") else "e.parquet")
    if form == "lists":
        table = table.assign(embedding=table[["e0", "e1"]].to_numpy().tolist()).drop(columns=["e0", "e1"])
    if file.suffix == ".csv":
        table.to_csv(file, **({"sep": ";", "decimal": ","} if form == "semicolons" else {}))
    else:
        table.to_parquet(file)
    found = read_embeddings(file, [A, B])
    assert found[A].vectors.tolist() == [[3, 6], [1, 4.5]]
    assert found[A].times.tolist() == [0.5, 1.5]
    assert found[B].vectors.tolist() == [[2, 5]]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"path": [A], "0": [1.0]}, f"no embedding for {B}"),
        ({"path": [A, B], "0": [1.0, None]}, f"not finite for {B}"),
        ({"path": [A, B], "label": [0, 1]}, "no embedding among its columns"),
        ({"file": [A, B], "0": [0, 1]}, "no column 'path'"),
        ({"path": [A, B], "embedding": [[1.0], [1.0, 2.0]]}, "of one length"),
    ],
)
def test_a_faulty_table_is_an_error(tmp_path, columns, message):
    pd.DataFrame(columns).to_parquet(tmp_path / "e.parquet")
    with pytest.raises(TableError, match=message):
        read_embeddings(tmp_path / "e.parquet", [A, B])


@pytest.fixture(params=["csv", "parquet"])
def saved(request, tmp_path):
    def save(**columns):
        file = tmp_path / f"e.{request.param}"
        getattr(pd.DataFrame(columns), f"to_{request.param}")(file)
        return file

    return save


@pytest.mark.parametrize(
    ("order", "message"),
    [
        ({}, f"several rows for {A}, {B}. If a second run was appended.*add a column time"),
        ({"timestamp": [0, 0, 1, 1]}, "add a column time"),
        ({"time": [0.5] * 4}, "several rows at one time"),
        ({"frame": [0] * 4}, "several rows at one frame"),
    ],
)
def test_a_second_run_is_not_taken_for_frames(saved, order, message):
    with pytest.raises(TableError, match=message):
        read_embeddings(saved(path=[A, B, f"again/{A}", f"again/{B}"], e0=[1, 2, 30, 40], **order), [A, B])


def test_rows_are_frames_where_a_column_counts_them_and_an_exact_repeat_is_one_row(saved):
    found = read_embeddings(saved(path=[A, A, A, B], frame=[10, 2, 2, 0], e0=[1, 2, 2, 3]), [A, B])
    assert (found[A].vectors.tolist(), found[B].vectors.tolist()) == ([[2], [1]], [[3]])


def test_the_date_of_a_run_is_no_time_into_a_clip(saved):
    with pytest.raises(TableError):
        read_embeddings(saved(path=[A, A], time=pd.to_datetime(["2026-01-01", "2026-01-02"]), e0=[1, 2]), [A])


def test_a_path_as_macos_spells_it_is_the_same_path(saved):
    path = "audio/clean/L\xfcfter/test/a.wav"
    assert read_embeddings(saved(path=[path.replace("\xfc", "u\u0308")], e0=[7]), [path])[path].vectors == [[7]]


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        (["f0", "mfcc_1"], "made of f0, and leaves out the numbers in mfcc_1."),
        ([*"0123", *(f"mel{n}" for n in range(40))], "made of 0 to 3, and leaves out the numbers in mel0 to mel39."),
        (["f0", "e0", "e1"], "made of e0, e1, f0."),
        (["e0", "e1", "time"], None),
    ],
)
def test_columns_that_may_be_on_the_wrong_side_are_named(saved, caplog, columns, said):
    check_embeddings(saved(path=[A, B], note=["x", "y"], **{name: [1.5, 2] for name in columns}), [A, B])
    assert [said in message for message in caplog.messages] == ([True] if said else [])
