"""Many systems at once, the names of rules, and scores from benchmarks with the same test clips."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.builders import read_metrics, small_corpus, small_spec
from tests.dcase.handmade import write_rows
from tests.programs import typeset
from toyadmos2_builder import BuilderError, build, evaluate, score
from toyadmos2_builder.evaluation import rules

NAMES = [
    f"section_00_{role}_test_{label}_{number:04}_a_1.wav"
    for role in ("source", "target")
    for label in ("normal", "anomaly")
    for number in range(40)
]


def enter(folder, skill, seed=0):
    for number, machine in enumerate(("fan", "pump")):
        noise = np.random.default_rng([seed, number]).normal(size=len(NAMES))
        rows = [(name, skill * ("anomaly" in name) + value) for name, value in zip(NAMES, noise, strict=True)]
        write_rows(folder / f"anomaly_score_{machine}_section_00_test.csv", rows)
    return folder


@pytest.fixture
def teams(tmp_path):
    for name, skill, seed in (("a/1", 0, 1), ("a/2", 3, 2), ("b/1", 1.5, 3), ("c/1", 1.5, 3)):
        enter(tmp_path / "teams" / name, skill, seed)
    (tmp_path / "teams/a/report.pdf").write_bytes(b"%PDF")
    (tmp_path / "teams/a/readme.txt").write_text("Run it on a.wav")
    (tmp_path / "teams/b/notes.txt").write_text("Our second try")
    return tmp_path / "teams"


def test_a_ranking_has_the_figures_that_each_system_and_each_pair_has_alone(teams):
    ranking = evaluate(teams / "*/*").ranking
    assert [(it.rank, it.name[-3:]) for it in ranking] == [(1, "a/2"), (2, "b/1"), (2, "c/1"), (4, "a/1")]
    last, pair = ranking[-1], evaluate(teams / "a/2", teams / "a/1")
    assert (last.score.value, last.score.interval) == (pair.other.official.value, pair.other.official.interval)
    assert last.gap.interval == pair.difference.official.interval
    assert last.machines["pump"] == pytest.approx(evaluate(teams / "a/1", machine="pump").official_score)
    assert last.gap_above.interval[0] > 0
    assert ranking[2].gap_above.interval[0] <= 0 == ranking[2].gap_above.value


def test_the_command_ranks_and_draws_once(teams, cli, monkeypatch):
    made, bootstrap = [], rules.Bootstrap
    monkeypatch.setattr(rules, "Bootstrap", lambda *given: made.append(1) or bootstrap(*given))
    run = cli("evaluate", *sorted(teams.glob("*/*")))
    assert len(made) == 1
    assert "report.pdf" in run.stderr and "notes.txt" in run.stderr
    assert [line.split()[0] for line in run.stdout.splitlines() if str(teams) in line] == ["1", "2", "2", "4"]
    result = json.loads(cli("evaluate", teams / "*/*", "--json", "--rule", "2020").stdout)
    assert result["ranked_by"] == "mean AUC"
    assert result["ranking"][0].keys() == result["ranking"][1].keys()
    assert result["ranking"][-1]["score"] == pytest.approx(np.mean([cell["auc"] for cell in result["cells"]]))


def test_a_ranking_as_latex_names_systems_by_what_tells_them_apart(teams):
    rows = [line.split(" & ")[:2] for line in evaluate(teams / "*/1").to_latex().splitlines() if " & " in line]
    assert rows == [["rank", "system"], ["1", "b"], ["1", "c"], ["3", "a"]]


def test_every_faulty_system_is_named(teams):
    (teams / "b/1/anomaly_score_fan_section_00_test.csv").unlink()
    write_rows(teams / "c/1/anomaly_score_fan_section_00_test.csv", [(name, "nan") for name in NAMES])
    with pytest.raises(BuilderError, match=r"(?s)2 of the 4 systems.*b/1.*without a score.*c/1.*not finite"):
        evaluate(teams / "*/*")


def test_the_first_system_is_blamed_for_the_clip_that_it_lacks(teams):
    write_rows(teams / "a/1/anomaly_score_fan_section_00_test.csv", [(name, 1) for name in NAMES[1:]])
    with pytest.raises(BuilderError, match=r"(?s)1 of the 4 systems.*a/1.*without a score"):
        evaluate(teams / "*/*")
    with pytest.raises(BuilderError, match=r"(?s)^\S*a/1.*without a score"):
        evaluate(teams / "a/1", teams / "a/2")


@pytest.mark.parametrize("name", ["dcase2023", "DCASE2026", "DCASE 2024", "2025", 2022])
def test_later_years_name_the_rule_of_2022(tmp_path, name):
    assert evaluate(enter(tmp_path, 1), rule=name).rule == "dcase2022"


def test_the_clips_decide_the_rule_and_not_the_files(tmp_path, caplog):
    rows = [(name.replace("_a_1", ""), number) for number, name in enumerate(NAMES)]
    write_rows(tmp_path / "files/anomaly_score_fan_section_00_test.csv", rows)
    table = write_rows(tmp_path / "table.csv", [(f"fan/test/{name}", value) for name, value in rows])
    assert evaluate(tmp_path / "files").rule == evaluate(table).rule == "dcase2021"
    assert "give --rule dcase2022" in caplog.text


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    """`same` has the test clips of `base` and other training clips, and `other` has other test clips."""
    root = tmp_path_factory.mktemp("family")
    small_corpus(root / "corpus", normals=20, seconds=0.25)
    spec = small_spec(baseline={"detector": "knn"}, mix={"snr_db": ["clean", -6], "level": 0.05})
    spec["machines"]["Pump"]["target"]["train"] = {"count": 3, "reserve": 8}
    changes = {"base": [], "same": ["machines.Pump.target.train.count=8"], "other": ["seed=1"]}
    for name, overrides in changes.items():
        build(spec, root / "corpus", root / name, overrides=overrides, report=False, workers=1)
    return root


def test_a_benchmark_has_one_default_rule_for_paths_and_for_every_export(family, tmp_path):
    base = family / "base"
    by_path = evaluate(base / "results/knn", snr=-6)
    for layout in ("dcase2021", "dcase2022"):
        score(base, "knn", submission=tmp_path / layout, layout=layout, workers=1)
        entry = evaluate(tmp_path / layout / "knn/-6dB", benchmark=base, snr=-6)
        assert (entry.rule, entry.official_score) == ("dcase2022", pytest.approx(by_path.official_score))
    assert evaluate(tmp_path / "dcase2022/knn/-6dB").official_score == pytest.approx(by_path.official_score)


def test_benchmarks_with_the_same_test_clips_are_compared(family, tmp_path):
    results = [family / name / "results/knn" for name in ("base", "same")]
    pair = evaluate(*results, rule="table4")
    assert pair.other.to_json() == evaluate(results[1], rule="table4").results.to_json()
    assert pair.results.to_json()["cells"] != pair.other.to_json()["cells"]
    assert evaluate(*results, benchmark=family / "base", rule="table4").to_json() == pair.to_json()
    tables = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for folder, table in zip(results, tables, strict=True):
        pd.read_parquet(folder / "scores.parquet").to_csv(table, index=False)
    mine = evaluate(tables, benchmark=[family / "base", family / "same"], rule="table4")
    assert mine.difference.to_json()["cells"] == pair.difference.to_json()["cells"]


def test_benchmarks_with_other_test_clips_are_not(family):
    with pytest.raises(BuilderError, match=r"other and \S+base have different test clips"):
        evaluate(family / "base/results/knn", family / "other/results/knn")
    with pytest.raises(BuilderError, match="have different test clips"):
        evaluate(family / "other/results/knn", benchmark=family / "base")


def test_table_4_as_latex_has_the_figures_of_score(family, cli):
    lines = cli("evaluate", family / "base/results/knn", "--rule", "table4", "--latex").stdout.splitlines()
    header, *rows = (line.removesuffix(r" \\").split(" & ") for line in lines if line.endswith(r" \\"))
    assert header[3:] == ["clean", "$-$6 dB"]
    assert [row[2] for row in rows] == ["low", "high", r"\emph{mean}"] * 2
    noisy = read_metrics(family / "base").query("snr_db == -6")
    assert [row[4] for row in rows] == [
        rf"{it.auc:.2f} {{\scriptsize[{it.auc_low:.2f}, {it.auc_high:.2f}]}}" for it in noisy.itertuples()
    ]


def test_each_table_compiles(family, teams, tmp_path):
    enter(teams / "R&D #1/50%_送風機", 1)
    evaluations = evaluate(family / "base/results/knn", rule="table4"), evaluate(teams / "a/1"), evaluate(teams / "*/*")
    body = "\n".join(each.to_latex() for each in evaluations)
    assert "Output written on paper.pdf" in typeset(tmp_path, body)
