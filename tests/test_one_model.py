"""What several packages must agree on."""

import ast
import zipfile
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import toyadmos2_builder as tb
from tests.builders import small_corpus, small_spec
from tests.checks.planting import codes
from tests.conftest import ROOT
from tests.render.helpers import parts_of, quick_build
from toyadmos2_builder.audio.wav import pcm_sha256
from toyadmos2_builder.benchmark.manifest.parts import NOISE, SIGNAL
from toyadmos2_builder.benchmark.manifest.schema import manifest_schema
from toyadmos2_builder.benchmark.manifest.store import Manifest


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return small_corpus(tmp_path_factory.mktemp("corpus"), seconds=0.2)


@pytest.fixture(scope="module")
def scored(corpus, tmp_path_factory):
    """So noisy that no interval is trivial. The clips are cut, so that takes matter."""
    overrides = ["mix.snr_db=[-18, -24]", "audio.clip_seconds=0.1", "machines.Pump.source.test.anomaly=8"]
    benchmark = quick_build(small_spec(), corpus, tmp_path_factory.mktemp("scored"), overrides=overrides).benchmark
    return tb.score(benchmark, "knn", workers=1)


def test_no_two_classes_share_a_name():
    trees = (ast.parse(file.read_bytes()) for file in (ROOT / "toyadmos2_builder").rglob("*.py"))
    names = Counter(
        node.name.lstrip("_") for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("rule", ["table4", "dcase2021"])
@pytest.mark.parametrize("narrowed", [{}, {"snr": -24}])
def test_score_and_evaluate_give_one_interval_for_one_cell(scored, rule, narrowed):
    folder, metrics = scored.benchmark.folder, scored.metrics.set_index(["snr_db", "domain", "damage"])
    cells = tb.evaluate(folder / "results/knn", benchmark=folder, rule=rule, **narrowed).to_json()["cells"]
    assert len(cells) == (12 if rule == "table4" else 4) // (1 + len(narrowed))
    for cell in cells:
        row = metrics.loc[float(cell["snr"]), cell["domain"], cell.get("damage") or "avg"]
        assert [cell["auc"], cell["auc_low"], cell["auc_high"]] == pytest.approx([row.auc, row.auc_low, row.auc_high])
    assert any(0.1 < cell["auc_high"] - cell["auc_low"] < 1 for cell in cells)


def test_an_exports_ground_truth_gives_that_interval_too(scored, tmp_path):
    tb.export(scored.benchmark, tmp_path / "tree", layout="dcase2021", snr=-24, ground_truth=tmp_path / "truth")
    tb.score(scored.benchmark, "knn", submission=tmp_path / "entry", layout="dcase2021", workers=1)
    cells = tb.evaluate(tmp_path / "entry/knn/-24dB", ground_truth=tmp_path / "truth").to_json()["cells"]
    rows = scored.metrics.query("snr_db == -24 and average")
    assert [cell["auc_low"] for cell in cells] == pytest.approx(rows.auc_low.tolist())


def test_diff_compares_the_cells_that_score_reports_on_a_workbook(tmp_path):
    zipfile.ZipFile(ROOT / "tests/benchmark/format1.zip").extractall(tmp_path)
    benchmark = tb.load(tmp_path / "workbook")
    assert set(benchmark.clips.damage.dropna()) == {"low", "high"}
    metrics = tb.score(benchmark, workers=1).metrics
    assert metrics[["domain", "damage"]].to_numpy().tolist() == [["source_00", "avg"]]
    assert [each.same_cells for each in tb.diff(benchmark, benchmark).scores] == [("source_00",)]


def test_an_error_holds_its_faults_and_their_lines(tmp_path):
    (tmp_path / "spec.yaml").write_text("spec_version: 1\nname: x\nseed: -1\nsead: 2\n")
    with pytest.raises(tb.BuilderError) as caught:
        tb.load_spec(tmp_path / "spec.yaml")
    assert [fault.location.line for fault in caught.value.faults] == [1, 3, 4]


def with_parts(benchmark, corpus):
    """Rows that no planner makes yet: an offset, a second noise, and a clip of noise alone. Their samples too."""
    rows, samples = [], {}
    clips = benchmark.clips.query("snr_db == 0 and split == 'train'")
    for stored, row, other in zip(
        benchmark.manifest.table.take(list(clips.index)).to_pylist(),
        clips.itertuples(),
        clips[::-1].itertuples(),
        strict=True,
    ):
        (signal, noise), second = parts_of(row, corpus), parts_of(other, corpus)[1]
        stored |= {
            name.replace("noise", "noise2"): benchmark.manifest.table[name][other.Index].as_py() for name in NOISE
        }
        gain = row.level_rms / np.hypot(row.noise_rms, other.noise_rms)
        stored |= {"noise_gain": gain, "noise2_gain": gain, "signal_offset": [0.01]}
        if not rows:
            stored |= {**dict.fromkeys(SIGNAL), "signal_gain": 0.0, "split": "supplemental"}
        mixed = stored["signal_gain"] * (signal - 0.01) + gain * noise + gain * second
        samples[row.path] = np.rint(mixed * 32768).astype(np.int16)
        level = np.sqrt(np.mean((samples[row.path] / 32768) ** 2))
        rows.append(stored | {"sha256": pcm_sha256(samples[row.path]), "rms": level})
    settings = {key: value for key, value in benchmark.spec.data.items() if key != "machines"}
    settings |= {"workbook": "parts.xlsx", "mix": {"snr_db": [0]}}
    metadata = {**benchmark.manifest.metadata, "origin": "workbook", "spec": tb.load_spec(settings).data}
    return Manifest.seal(pa.Table.from_pylist(rows, manifest_schema(rows[0])), metadata), samples


def test_a_clip_is_the_sum_of_its_parts(corpus, tmp_path):
    manifest, samples = with_parts(quick_build(small_spec(), corpus, tmp_path / "plain").benchmark, corpus)
    manifest.write(tmp_path / "parts.parquet")
    rebuilt = quick_build(tmp_path / "parts.parquet", corpus, tmp_path / "out").benchmark
    for row in rebuilt.clips.itertuples():
        assert np.array_equal(rebuilt.audio(row) * 32768, samples[row.path][:, 0])
    assert tb.validate(rebuilt, corpus=corpus).errors == ()

    # A test clip's second noise is a training clip's first.
    rows = manifest.table.to_pylist()
    rows[-1] |= {"split": "test", "noise_sha256": ["0" * 64], "noise_take": "own", "noise_recording": ["own.wav"]}
    Manifest.seal(pa.Table.from_pylist(rows, manifest.table.schema), manifest.metadata).write(tmp_path / "leak.parquet")
    assert "noise-leak" in codes(tb.validate(tmp_path / "leak.parquet"))
