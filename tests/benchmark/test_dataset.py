import multiprocessing
import runpy
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import torch
from torch.utils.data import DataLoader, Dataset

from tests.builders import small_corpus, small_spec
from tests.conftest import ROOT
from tests.dcase.handmade import domain, handmade, shifted
from tests.render.helpers import quick_build
from toyadmos2_builder import BuilderError, ClipDataset, evaluate


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return shifted(tmp_path_factory.mktemp("bench"))


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_give_each_clip_once_with_its_own_samples(bench, start):
    if start not in multiprocessing.get_all_start_methods():
        pytest.skip(f"needs a system that can {start}")
    clips = ClipDataset(bench.folder, "test", machine="Pump", snr=0)
    assert isinstance(clips, Dataset)
    batches = list(DataLoader(clips, 4, num_workers=2 if start == "fork" else 1, multiprocessing_context=start))
    rows = bench.clips.query("split == 'test' and machine == 'Pump' and snr_db == 0")
    assert [path for batch in batches for path in batch["path"]] == list(rows["path"]) == list(clips.rows["path"])
    assert torch.cat([it["label"] for it in batches]).tolist() == list(rows["label"] == "anomaly")
    written = np.stack([soundfile.read(bench.folder / path, dtype="float32")[0] for path in rows["path"]])
    assert np.array_equal(torch.cat([it["audio"] for it in batches])[:, 0], written)


def test_rows_keep_their_order_and_lengths_are_padded(tmp_path):
    bench = handmade(tmp_path, domain("source", channel=[1, 2], frames=lambda row, number: 10 + number))
    rows = bench.clips.query("split == 'test'")[::-1]
    clips = ClipDataset(bench, rows)
    batch = next(iter(DataLoader(clips, 4, collate_fn=ClipDataset.pad)))
    assert (batch["audio"].shape, batch["frames"].tolist()) == ((4, 2, 13), [13, 12, 11, 10])
    assert np.array_equal(batch["audio"][3].T, np.pad(bench.audio(rows.iloc[3]), ((0, 3), (0, 0))))
    assert [item["index"] for item in clips] == list(range(8))
    assert clips[-1]["index"] == 7


def test_wrong_rows_are_refused(bench):
    cases = {
        "no split 'training'. Did you mean 'train'": "training",
        "has no such clips": bench.clips[:0],
        "does not have the clip": bench.clips.assign(sha256="another benchmark's"),
        "as a DataFrame": bench.clips["split"] == "test",
    }
    for message, rows in cases.items():
        with pytest.raises(BuilderError, match=message):
            ClipDataset(bench, rows)


def test_the_name_needs_no_torch_until_it_is_used(bench):
    script = "import sys; sys.modules['torch'] = None; from toyadmos2_builder import ClipDataset as C; C('x', 'test')"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "MissingExtraError: ClipDataset needs torch" in run.stderr


def test_the_example_learns_to_hear_the_fault(tmp_path, monkeypatch, capsys):
    small_corpus(tmp_path / "corpus")
    spec = small_spec(mix={"snr_db": ["clean"]})
    quick_build(spec, tmp_path / "corpus", tmp_path / "bench")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["", "bench", "scores.csv", "--workers", "0", "--epochs", "5"])
    runpy.run_path(str(ROOT / "examples/train_with_pytorch.py"), run_name="__main__")
    assert "auc_low" in capsys.readouterr().out
    cells = evaluate(tmp_path / "scores.csv", benchmark=tmp_path / "bench", rule="table4").to_json()["cells"]
    assert min(cell["auc"] for cell in cells if (cell["domain"], cell["damage"]) == ("source", "high")) > 0.9
