"""`embedding=file.py:function`."""

import json
import sys

import numpy as np
import pytest

from tests.builders import hum, small_corpus, small_spec
from tests.scoring.benches import build_small
from toyadmos2_builder import score, validate
from toyadmos2_builder.detectors import embedding_function
from toyadmos2_builder.detectors.base import DetectorError
from toyadmos2_builder.detectors.embeddings import check_installed, embed
from toyadmos2_builder.detectors.registry import choose
from toyadmos2_builder.reporting.maps.features import embedding_features

WHISTLE = """
import numpy as np

def encode(samples, rate):
    return np.abs(np.fft.rfft(samples))[[len(samples) * 3100 // rate]]
"""
LAYERED = """
from pathlib import Path
import beside_it

WEIGHT = float(Path(__file__).with_name("weights.txt").read_text())
FOLDER = float(next(Path(__file__).with_name("checkpoint").iterdir()).read_text())
CALLS = []

def encode(samples, rate):
    CALLS.append(1)
    return [1, beside_it.VALUE, WEIGHT, FOLDER]
"""


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(code):
        (tmp_path / "encoder.py").write_text(code)
        return f"{tmp_path / 'encoder.py'}:encode"

    return write


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return small_corpus(tmp_path_factory.mktemp("corpus"), seconds=0.1)


def embedded(name, seconds=1):
    check_installed(name)
    return embed(name, hum("a", seconds), 16000)


@pytest.mark.parametrize(
    ("result", "vectors", "times"),
    [
        ("[1, 2]", [[1, 2]], [0.5]),
        ("np.array([[1], [2]])", [[1], [2]], [0.25, 0.75]),
        ("torch.ones(1, 2, 1, dtype=torch.bfloat16, requires_grad=True)", [[1], [1]], [0.25, 0.75]),
        ("np.array([[1], [2]]), [0, 0.1]", [[1], [2]], [0, 0.1]),
        ("[len(samples), rate, samples.itemsize]", [[16000, 16000, 4]], [0.5]),
    ],
)
def test_what_a_function_may_return(written, result, vectors, times):
    found = embedded(written(f"import numpy as np, torch\ndef encode(samples, rate): return {result}"))
    assert (found.vectors.tolist(), found.times.tolist(), found.vectors.dtype) == (vectors, times, np.float32)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def encoder(samples, rate): pass", "has no function 'encode'. Did you mean 'encoder'"),
        ("import beats", "line 1, in <module>: ModuleNotFoundError"),
        ("def encode(samples, rate):\n    return 1 / 0", "line 2, in encode: ZeroDivisionError"),
        ("def encode(samples): pass", r"\(samples, sample_rate\) failed: TypeError"),
        ("def encode(samples, rate): pass", "gave a NoneType that is no array"),
        ("def encode(samples, rate): return {'x': 1}", "gave a dict that is no array"),
        ("def encode(samples, rate): return [[[1]], [[2]]]", r"gave an array of shape \(2, 1, 1\)"),
        ("def encode(samples, rate): return [1e99]", "not finite"),
        ("def encode(samples, rate): return [samples[::1000]]", "16 values for one clip, and of 32 for another"),
    ],
)
def test_a_faulty_function_is_named(written, code, message):
    name = written(code)
    with pytest.raises(DetectorError, match=message):
        embedded(name)
        embedded(name, 2)


def test_a_file_without_a_function_or_a_missing_one_is_named(tmp_path):
    for name, message in (("mine.py", "Give it as mine.py:function"), (f"{tmp_path}/mine.py:f", "does not exist")):
        with pytest.raises(DetectorError, match=message):
            check_installed(name)


def test_cached_embeddings_last_as_long_as_the_code_and_its_weights(written, tmp_path, monkeypatch):
    (tmp_path / "checkpoint").mkdir()
    files = {"beside_it.py": "VALUE = 1", "weights.txt": "1", "checkpoint/model.bin": "1"}
    for file, text in files.items():
        (tmp_path / file).write_text(text)
    name = written(LAYERED)
    assert embedded(name).vectors.tolist() == [[1, 1, 1, 1]]
    monkeypatch.setattr(embedding_function, "_loaded", {})
    assert embedded(name).vectors.tolist() == [[1, 1, 1, 1]]
    assert [encoder._function.__globals__["CALLS"] for encoder in embedding_function._loaded.values()] == [[]]

    keys = {choose("knn").configured({"embedding": name}).key()}
    for number, (file, text) in enumerate({"encoder.py": LAYERED.replace("[1,", "[22,"), **files}.items(), 1):
        (tmp_path / file).write_text(text if number == 1 else text.replace("1", "22"))
        assert embedded(name).vectors.tolist() == [[22] * number + [1] * (4 - number)]
        keys.add(choose("knn").configured({"embedding": name}).key())
    assert len(keys) == 5


def test_an_edit_during_a_call_mixes_no_versions(written):
    name = written("def encode(samples, rate): return [1]")
    choice = choose("knn").configured({"embedding": name})
    written("def encode(samples, rate): return [2]")
    assert embed(name, hum("b"), 16000).vectors == [[1]]
    with pytest.raises(DetectorError, match="changed during this call"):
        choice.make(0)


def test_score_finds_a_planted_fault_on_workers_and_follows_an_edit(written, corpus, tmp_path):
    bench = build_small(corpus, tmp_path / "bench")
    for code, workers, auc in ((WHISTLE, 2, 1), ("def encode(samples, rate): return [0]", 1, 0.5)):
        result = score(bench, "knn", options={"embedding": written(code)}, workers=workers)
        assert set(result.metrics["auc"][result.metrics["snr_db"].isna()]) == {auc}
    assert result.scores["knn"].settings["embedding"] == "encoder.py:encode"


def test_inspect_takes_the_function_under_its_files_name(written):
    features = embedding_features(written("def encode(samples, rate): return [abs(samples).max()]"), 16000, [])
    assert (features.name, features.frames(hum("a"), "").vectors) == ("encoder.py:encode", [[1]])


@pytest.mark.parametrize("spelt", [str, lambda name: json.dumps(name).replace(".py:", ".p\\u0079\\u003a")])
def test_a_spec_cannot_make_us_run_a_file(written, corpus, tmp_path, spelt):
    name = written(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n{WHISTLE}")
    spec = small_spec(baseline={"detector": "knn", "embedding": spelt(name)})
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    assert "may not run a file" in str(validate(tmp_path / "spec.json").findings)
    for detectors in ((), "mahalanobis"):
        with pytest.raises(DetectorError, match="may not run a file"):
            score(build_small(corpus, tmp_path / "bench", spec), detectors, workers=1)
    assert not (tmp_path / "ran").exists()
