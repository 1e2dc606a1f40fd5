"""The one full run of the demo, and what it promises."""

import pytest

from tests.builders import read_metrics, small_corpus, small_spec
from tests.render.helpers import quick_build
from toyadmos2_builder import load, validate


def test_demo(tmp_path, cli):
    """One test, so that no way of sharing tests among processes runs the demo twice."""
    first = cli("demo", tmp_path)
    folder = tmp_path / "benchmark"
    assert first.exit_code == 0, first.output
    assert "simulated" in first.stdout
    assert str(folder / "report.html") in first.stdout
    assert "simulated" in (folder / "report.html").read_text(encoding="utf-8")
    # This covers the audit, and the warning for a model with under 1,000 steps.
    assert "Warning" not in first.output
    assert validate(folder, strict=True).ok

    clips = load(folder).clips
    assert clips.domain.nunique() == 5
    assert len(clips[["machine", "snr_db"]].drop_duplicates()) == 6

    cells = read_metrics(folder).query("damage != 'avg'").fillna({"snr_db": float("inf")})
    source, targets = cells[cells.domain == "source"], cells[cells.domain.str.startswith("target")]
    by_snr = source.groupby("snr_db").auc.mean().sort_index()
    by_damage = source.groupby("damage").auc.mean()[["low", "mid", "high"]]
    assert min(by_snr.diff().min(), by_damage.diff().min(), source.auc.mean() - targets.auc.mean()) > 0.02

    def stamps():
        return {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*.wav")}

    before = stamps()
    second = cli("demo", tmp_path)
    assert second.exit_code == 0
    assert "Training" in first.stderr
    assert "Training" not in second.stderr
    assert stamps() == before


@pytest.mark.parametrize("inside", ["", "corpus"])
def test_a_folder_of_anothers_is_left_alone(tmp_path, cli, inside):
    (tmp_path / inside).mkdir(exist_ok=True)
    (tmp_path / inside / "notes.txt").write_text("mine")
    result = cli("demo", tmp_path, "--workers", 1)
    assert (result.exit_code, "it holds notes.txt" in result.stderr) == (1, True)
    assert [file.name for file in tmp_path.rglob("*") if file.is_file()] == ["notes.txt"]


def test_another_benchmark_is_not_replaced(tmp_path, cli):
    corpus = small_corpus(tmp_path / "corpus")
    (corpus / "SIMULATED.txt").touch()
    quick_build(small_spec(), corpus, tmp_path / "benchmark")
    result = cli("demo", tmp_path, "--workers", 1)
    assert (result.exit_code, "holds the benchmark 'small'" in result.stderr) == (1, True)
