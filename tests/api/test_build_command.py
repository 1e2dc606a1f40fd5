import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.builders import small_corpus, small_spec
from tests.render.helpers import contents
from toyadmos2_builder import dry_run


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("command")
    small_corpus(root / "corpus", seconds=0.2, rate=48000)
    (root / "spec.json").write_text(json.dumps(small_spec()))
    return root


def test_one_command_builds_validates_scores_and_reports(root, cli, tmp_path):
    result = cli("build", root / "spec.json", "--corpus", root / "corpus", "--out", tmp_path, "--workers", 1)
    assert result.exit_code == 0
    for words in ("98 WAVs (98 rendered", "Content id: v1:", "Verdict: ", "Leaderboard", "Next: ", "report.html"):
        assert words in result.stdout
    assert "Rendering" in result.stderr
    files = {"manifest.parquet", "spec.yaml", "report.html", "results/metrics.csv"}
    files |= {f"results/{name}/scores.parquet" for name in ("ae", "knn", "loudness", "statistics")}
    assert {name for name in contents(tmp_path) if not name.startswith("audio/")} == files


def test_a_dry_run_prints_the_cells_and_the_true_size(root, cli, tmp_path):
    arguments = ("build", root / "spec.json", "--corpus", root / "corpus", "--out", tmp_path / "out", "--workers", 1)
    printed = cli(*arguments, "--dry-run").stdout
    assert not (tmp_path / "out").exists()
    assert ["Pump", "target", "test", "anomaly", "high", "6", "6"] in [line.split() for line in printed.splitlines()]
    assert "Pump target avg 6 + 12 0.24 0.35" in " ".join(printed.split())
    cli(*arguments, "--no-score", "--no-report")
    size = sum(file.stat().st_size for file in (tmp_path / "out").rglob("*.wav"))
    assert f"98 WAVs, {size / 1000:.1f} kB" in printed


@pytest.mark.parametrize(
    ("spec", "extra", "code", "words"),
    [
        ("tabel3", [], 1, "table3"),
        ("spec.json", ["--set", "mix.levle=clip"], 1, "level"),
        ("spec.json", ["--set", "baseline.detector=aee"], 1, "'ae'"),
        ("spec.json", ["--set", "machines.Pump.source.select.speed=9"], 1, "speed '9'"),
        ("spec.json", ["--snr", "loud"], 1, "'loud'"),
        ("nothing.parquet", [], 1, "does not exist"),
        ("nothing.xlsx", [], 1, "nothing.xlsx"),
        ("spec.json", ["--workers", 0], 2, "--workers"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(root, cli, tmp_path, monkeypatch, spec, extra, code, words):
    monkeypatch.chdir(root)
    result = cli("build", spec, "--corpus", "corpus", "--out", tmp_path / "out", "--workers", 1, *extra)
    assert (result.exit_code, result.stdout) == (code, "")
    assert words in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("snr", "expected"), [("10", (10,)), (0, (0,)), ("clean", (None,)), ([None, 6], (None, 6))])
def test_one_snr_or_override_needs_no_list(root, snr, expected):
    spec = dry_run(root / "spec.json", root / "corpus", snr=snr, overrides="seed=3", workers=1).spec
    assert (spec.snr_db, spec.seed) == (expected, 3)


def test_noise_may_be_kept_under_another_root(root, cli, tmp_path):
    shutil.copytree(root / "corpus/Pump", tmp_path / "machines/Pump")
    patterns = [
        {"path": "Pump/speed{speed}/normal_{number}.wav", "machine": "Pump", "label": "normal"},
        {"path": "far/{noise}_{number}.wav", "label": "noise"},
    ]
    source = {"noise": "hiss", "train": 2, "test": {"normal": 2, "anomaly": 0}}
    spec = small_spec(corpus={"patterns": patterns}) | {"machines": {"Pump": {"source": source}}}
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    roots = ("--corpus", tmp_path / "machines", "--corpus", f"far={root / 'corpus/noise'}")
    for recipe, out in (("spec.json", "a"), ("a/manifest.parquet", "b")):
        result = cli("build", tmp_path / recipe, *roots, "--out", tmp_path / out, "--no-score", "--workers", 1)
        assert result.exit_code == 0, result.stderr
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_workers_hash_seed_vector_unit_and_file_order_change_nothing(root, tmp_path):
    for file in sorted((file for file in (root / "corpus").rglob("*") if file.is_file()), reverse=True):
        copy = tmp_path / "reversed" / file.relative_to(root / "corpus")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    runs = (
        (root / "corpus", 1, {"PYTHONHASHSEED": "1"}),
        (tmp_path / "reversed", 3, {"PYTHONHASHSEED": "2", "SOXR_USE_SIMD": "0"}),
    )
    for corpus, workers, variables in runs:
        command = [sys.executable, "-m", "toyadmos2_builder", "build", root / "spec.json", "--corpus", corpus]
        command += ["--out", tmp_path / str(workers), "--workers", str(workers), "--no-score", "--no-report"]
        subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
    assert contents(tmp_path / "1") == contents(tmp_path / "3")


def test_help_loads_no_heavy_library():
    code = "import sys, toyadmos2_builder.cli as c; c.main(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert "build" in loaded
    assert not {"numpy", "pandas", "pyarrow", "rich", "httpx"} & set(loaded)
