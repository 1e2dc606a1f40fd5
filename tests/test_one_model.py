"""What several packages must agree on."""

import ast
import zipfile
from collections import Counter

import pytest

import toyadmos2_builder as tb
from tests.builders import small_corpus, small_spec
from tests.conftest import ROOT
from tests.render.helpers import quick_build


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
