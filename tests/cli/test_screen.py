"""The one screen that ends a build, the full tables, and `evaluate`'s rows, at the width that a user has."""

import json
import shlex
from collections import Counter
from contextlib import chdir
from dataclasses import replace

import click
import pandas as pd
import pytest
from click.testing import CliRunner

import toyadmos2_builder as tb
from tests.builders import read_metrics, small_corpus, small_spec
from toyadmos2_builder.api.score import stored_scores
from toyadmos2_builder.checks.findings import found
from toyadmos2_builder.cli.summary import echo_summary
from toyadmos2_builder.evaluation.rules import RULES

MACHINES = ("Fan", "PumpOfTheSecondHallOnTheLeftSide")
SNRS = ["clean", 12, 6, 0, -6, -12]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("screen")
    small_corpus(root / "corpus", machines=MACHINES, normals=7, anomalies=3, seconds=0.2)
    source = {"select": {"speed": 1}, "noise": "hiss", "train": 4, "test": {"normal": 3, "anomaly": 3}}
    source["test"]["damage"] = ["low"]
    spec = small_spec(baseline={"detector": "knn"}, mix={"snr_db": SNRS})
    (root / "spec.json").write_text(json.dumps(spec | {"machines": {name: {"source": source} for name in MACHINES}}))
    return root


@pytest.fixture(scope="module")
def run(root, cli):
    def run(*arguments):
        with chdir(root):
            result = cli(*arguments, terminal_width=None)
        assert result.exit_code == 0, result.output
        assert max(map(len, result.output.splitlines())) <= 120
        return result.stdout.splitlines()

    return run


@pytest.fixture(scope="module")
def screen(run):
    return run("build", "spec.json", "--corpus", "corpus", "--out", "my bench", "--no-report", "--workers", 1)


@pytest.fixture(scope="module")
def stored(root, screen):
    benchmark = tb.load(root / "my bench")
    return benchmark, tb.validate(benchmark.folder / "manifest.parquet"), stored_scores(benchmark)


def summary(stored, *, columns=None, full=False, **changes):
    benchmark, validation, scores = stored
    given = {"benchmark": benchmark, "validation": validation, "scores": scores} | changes

    @click.command()
    def command():
        echo_summary("Built", report=benchmark.folder / "report.html", full=full, **given)

    return CliRunner().invoke(command, catch_exceptions=False, terminal_width=columns).stdout.splitlines()


def test_the_screen_has_the_verdict_the_mean_of_the_stored_figures_and_the_controls(root, screen):
    assert len(screen) <= 24 and screen[1].startswith("Verdict: ")
    means = read_metrics(root / "my bench", controls=True).query("average").groupby("detector")["auc"].mean()
    rows = [line.replace("(control)", "").split()[:2] for line in screen]
    assert len(means) == 3 and all([name, f"{auc:.3f}"] in rows for name, auc in means.items())
    assert any(line.startswith("Next: ") for line in screen)


def test_the_screens_command_prints_every_figure_and_changes_nothing(root, run, screen):
    def files():
        return {file: file.stat().st_mtime_ns for file in (root / "my bench").rglob("*")}

    before = files()
    text = "\n".join(run(*shlex.split(screen[-1].partition(": toyadmos2 ")[2])))
    assert files() == before
    assert text.count("\N{MINUS SIGN}12 dB") >= 3 * len(MACHINES) and "[few-takes]" in text
    assert all(f"{it:.3f}" in text for it in read_metrics(root / "my bench")[["auc", "pauc"]].to_numpy().flat)


@pytest.mark.parametrize("columns", [80, 120])
def test_whatever_there_is_to_say_the_screen_keeps_what_matters_and_full_has_the_rest(stored, columns):
    benchmark, validation, scores = stored
    long = "word " * 100
    findings = [found(code, f"{long}{code}.", [long] * 9) for code in ("quiet-clips", "shared-series", "few-takes")]
    board = scores.leaderboard.set_index("detector", drop=False)
    others = [board.loc[["knn"]].assign(detector=f"other{n}" * 9) for n in range(30)]
    manifest = replace(benchmark.manifest, metadata={**benchmark.manifest.metadata, "simulated": True})
    changes = {
        "benchmark": replace(benchmark, manifest=manifest),
        "validation": replace(validation, findings=tuple(findings)),
        "scores": replace(
            scores, leaderboard=pd.concat([*others, board]), cautions=tuple(f"Caution {n} {long}{n}." for n in range(9))
        ),
        "notes": [long] * 3,
    }
    lines = summary(stored, columns=columns, **changes)
    assert len(lines) <= 24 and max(len(line) for line in lines if "/" not in line) <= columns
    starts = ("Verdict: shortcut", "warning [shared-series]", "Caution 0", "knn ", "loudness (", "statistics (")
    for start in (
        *starts,
        "The audio is simulated",
        "Next: ",
        "Full tables, with 3 findings and 9 cautions",
        "Report:",
    ):
        assert any(line.startswith(start) for line in lines), start
    assert "of 33 detectors" in "".join(lines) and lines[-1].endswith("report.html")
    everything = " ".join(" ".join(summary(stored, columns=columns, full=True, **changes)).split())
    assert all(text in everything for text in (*changes["scores"].cautions, *(it.message for it in findings)))


def test_a_detector_that_did_not_learn_has_no_figure(stored):
    scores = stored[2]
    failed = replace(scores.measured["knn"], unlearned=scores.measured["knn"].scored[:1])
    board = scores.leaderboard.query("control")
    lines = summary(stored, scores=replace(scores, leaderboard=board, measured={**scores.measured, "knn": failed}))
    assert ["knn", "did", "not", "learn", "-", "-", "-"] in map(str.split, lines)


def test_a_sweep_ends_with_its_overall_figures_and_keeps_both_ends_of_a_long_axis(root, run, monkeypatch):
    arguments = ("spec.json", "--corpus", "corpus", "--out", "sweep", "--draws", 1, "--workers", 1)
    monkeypatch.setattr("toyadmos2_builder.cli.screen.HEIGHT", 15)
    lines = run("sweep", *arguments)
    rows = [line.split() for line in lines if line.startswith(("clean", "\N{MINUS SIGN}12 dB"))]
    members = pd.read_csv(root / "sweep/sweep.csv").query("average and detector == 'knn'").fillna({"snr_db": 99})
    means = members.groupby("snr_db")["auc"].mean()
    assert len(lines) <= 15 and "of 6 rows" in "".join(lines)
    assert [row[-3] for row in rows] == [f"{means[snr]:.3f}" for snr in (99, -12)]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("machines", "means"), [(["--machine", "Fan"], 0), ([], 1)])
def test_evaluate_prints_a_mean_only_of_several_rows(run, screen, rule, machines, means):
    lines = run("evaluate", "my bench/results/knn", "--rule", rule, "--snr", 0, *machines)
    areas = "\n".join(lines).partition("The system's decisions")[0].splitlines()
    assert Counter(line.split()[1] for line in areas if line.startswith("0 ")) == Counter(
        {"Fan": 1, MACHINES[1]: means, "(all)": means * (2 if rule in ("dcase2021", "dcase2022") else 1)}
    )


def test_evaluate_repeats_no_figures_of_real_scores(cli, data):
    lines = cli("evaluate", data / "dcase-scores/2020/scores", terminal_width=None).stdout.splitlines()
    figures = [line[line.index(" 0.") :].strip() for line in lines if " 0." in line]
    assert len(figures) == len(set(figures)) == 5
