import numpy as np
import pandas as pd
import pytest

from tests.builders import hum
from tests.detectors.clips import heard, training_set
from tests.detectors.making import make_detector
from toyadmos2_builder.base.errors import TableError
from toyadmos2_builder.detectors.base import DetectorError
from toyadmos2_builder.detectors.embedding_table import read_embeddings
from toyadmos2_builder.detectors.embeddings import embed

WHISPER = "openai/whisper-tiny"
A, B = "audio/clean/Pump/test/a.wav", "audio/-6dB/audio/test/b.wav"


def test_whisper_gives_the_clips_own_frames_and_knn_scores_from_them():
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    try:
        hf_hub_download(WHISPER, "model.safetensors")
    except LocalEntryNotFoundError:
        pytest.skip(f"needs {WHISPER}, which is not cached, and Hugging Face cannot be reached")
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
