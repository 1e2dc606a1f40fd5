"""Scores in DCASE's files, labelled by their names or by ground truth."""

import json

import pytest

from tests.dcase.handmade import write_rows
from tests.evaluation.four_clips import BLIND, DECISIONS, FOUR, OFFICIAL, SCORES
from toyadmos2_builder import BuilderError, evaluate


def test_each_year_has_its_own_target_auc(tmp_path):
    write_rows(tmp_path / SCORES, FOUR)
    assert [cell["auc"] for cell in evaluate(tmp_path, rule="dcase2021").to_json()["cells"]] == [1.0, 1.0]
    assert evaluate(tmp_path, rule="dcase2020").to_json()["cells"][0]["auc"] == 0.75
    inferred = evaluate(tmp_path).to_json()
    assert (inferred["rule"], inferred["resampled"]) == ("dcase2022", "clips")
    assert (inferred["cells"][0]["auc_source"], inferred["cells"][0]["auc_target"]) == (1.0, 0.5)
    assert inferred["official_score"] == pytest.approx(OFFICIAL)


@pytest.mark.parametrize(
    ("file", "rows"),
    [
        (SCORES, BLIND[::-1]),
        ("anomaly_score_fan_section_00.csv", BLIND),
        ("anomaly_score_DCASE2023T2fan_section_00_test_seed13711_id(0_)_Eval.csv", BLIND),
        ("Anomaly_Score_Fan_section_00_test.CSV", [("Our entry",), (), ("file", "score"), *BLIND]),
        (SCORES, [("", "0", "1"), *((number, *row) for number, row in enumerate(BLIND))]),
        (SCORES, [(f"eval_data\\fan\\test\\{name}", score) for name, score in BLIND]),
        ("table.csv", [("Score", "Path"), *((score, f"/data/fan/test/{name}") for name, score in BLIND)]),
        ("table.csv", BLIND),
    ],
)
def test_rows_are_matched_by_name_however_they_are_saved(tmp_path, truth, file, rows):
    assert evaluate(write_rows(tmp_path / file, rows), ground_truth=truth).official_score == pytest.approx(OFFICIAL)


def test_missing_extra_and_repeated_rows_are_all_listed(tmp_path, truth, cli):
    write_rows(tmp_path / SCORES, [*BLIND[:3], ("section_00_0009.wav", 1), BLIND[0]])
    result = cli("evaluate", tmp_path, "--ground-truth", truth)
    assert result.exit_code == 1
    assert "Test clips without a score (1):\n      fan/section_00_0003.wav" in result.stderr
    assert f"Scores of no test clip (1):\n      {tmp_path / SCORES}, line 4: section_00_0009.wav" in result.stderr
    assert f"Repeated scores (1):\n      {tmp_path / SCORES}, line 5: section_00_0000.wav, as at" in result.stderr


@pytest.mark.parametrize("file", [SCORES, "table.csv"])
def test_scores_that_are_not_finite_are_all_listed(tmp_path, file):
    rows = [(name, bad) for (name, _), bad in zip(FOUR, ("nan", "-inf", "", "high"), strict=True)]
    with pytest.raises(BuilderError, match=r"(?s)not finite numbers \(4\).*line 1: .*'nan'.*line 4: .*'high'"):
        evaluate(write_rows(tmp_path / file, rows))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({SCORES: BLIND}, "not DCASE's labelled ones.*--ground-truth"),
        ({SCORES: FOUR[::2]}, "needs both normal clips and anomalies, but fan/00"),
        ({SCORES: [*FOUR, ("section_00_source_train_normal_0000_a_1.wav", 1)]}, "Training clips"),
        ({SCORES: [*FOUR, ("section_01_source_test_normal_0000_a_1.wav", 1)]}, "file of another section"),
        ({SCORES: [(name, 0, 5) for name, _ in FOUR]}, "line 1: there is more than one value, or a decimal comma"),
        ({SCORES: FOUR, "anomaly_score_fan_section_00.csv": FOUR}, r"Repeated scores \(4\)"),
        ({SCORES: FOUR, "anomaly_score_fan_id_00.csv": FOUR}, "mixes the score files of dcase2020, dcase2022"),
        ({SCORES: FOUR, "anomaly_score_fan.csv": FOUR}, "anomaly_score_fan.csv is not named as"),
        ({SCORES: FOUR, DECISIONS: FOUR}, r"Values that are not 0 or 1 \(4\)"),
        ({SCORES: FOUR, DECISIONS: [(FOUR[0][0], 1), ("x.wav", 0)]}, r"a decision \(3\).*without a score \(1\)"),
        ({f"team/system/{SCORES}": FOUR}, "Give one system's folder: .*team/system"),
    ],
)
def test_unusable_submissions(tmp_path, files, message):
    for name, rows in files.items():
        write_rows(tmp_path / name, rows)
    with pytest.raises(BuilderError, match=f"(?s){message}"):
        evaluate(tmp_path)


@pytest.mark.parametrize("spelling", ["{}", "{:d}", "{:.1f}", "{:.18e}"])
def test_decisions_are_matched_by_name_and_judged_within_a_domain(tmp_path, spelling):
    write_rows(tmp_path / SCORES, FOUR)
    write_rows(tmp_path / DECISIONS, [(name, spelling.format(score > 0.45)) for name, score in FOUR[::-1]])
    cell = evaluate(tmp_path).to_json()["cells"][0]
    assert [cell[f"{name}_source"] for name in ("precision", "recall", "f1")] == [0, 0, 0]
    assert [cell[f"{name}_target"] for name in ("precision", "recall", "f1")] == pytest.approx([0.5, 1, 2 / 3])


def test_ground_truth_of_2020_and_its_lack_of_domains(tmp_path):
    rows = [
        (f"id_01_0000000{n}.wav", f"{'anomaly' if n % 2 else 'normal'}_id_01_00000000.wav", n % 2) for n in range(4)
    ]
    listed = write_rows(tmp_path / "eval_data_list.csv", [("fan",), *rows, ("pump",), *rows])
    write_rows(
        tmp_path / "anomaly_score_fan_id_01.csv", [(row[0], four[1]) for row, four in zip(rows, FOUR, strict=True)]
    )
    with pytest.raises(BuilderError, match=r"(?s)pump/id_01_00000000.wav.*--machine"):
        evaluate(tmp_path, ground_truth=listed)
    result = evaluate(tmp_path, ground_truth=listed, machine="fan")
    assert (result.to_json()["cells"][0]["auc"], result.official_score) == (0.75, None)
    with pytest.raises(BuilderError, match="needs each clip's domain"):
        evaluate(tmp_path, ground_truth=listed, machine="fan", rule="dcase2022")
    with pytest.raises(BuilderError, match="line 2: 'My labels' follows 'fan', which has no clips"):
        evaluate(tmp_path, ground_truth=write_rows(listed, [("fan",), ("My labels",), *rows]))


@pytest.mark.parametrize(
    ("kind", "rows", "message"),
    [
        ("data", [(name, 2) for name, _ in BLIND], r"not 0 or 1 \(4\)"),
        ("data", [(BLIND[0][0], 0), (BLIND[0][0], 1)], "listed twice"),
        ("domain", [(BLIND[0][0], 0)], r"only one of it and .* lists \(3\)"),
    ],
)
def test_damaged_ground_truth(tmp_path, truth, kind, rows, message):
    write_rows(truth / f"ground_truth_{kind}" / "ground_truth_fan_section_00_test.csv", rows)
    with pytest.raises(BuilderError, match=message):
        evaluate(write_rows(tmp_path / SCORES, BLIND), ground_truth=truth)


def test_two_systems_give_the_first_minus_the_second(tmp_path, cli):
    first = write_rows(tmp_path / "a" / SCORES, FOUR).parent
    second = write_rows(tmp_path / "b" / SCORES, [(name, int("anomaly" in name)) for name, _ in FOUR]).parent
    result = json.loads(cli("evaluate", first, second, "--json").stdout)
    assert result["other"]["official_score"] == 1
    assert result["difference"]["official_score"] == pytest.approx(OFFICIAL - 1)
    assert result["difference"]["cells"][0]["auc_target"] == -0.5
    text = cli("evaluate", first, second).stdout
    assert "each clip as its own take" in text
    assert f"Official score: {OFFICIAL - 1:+.6f}\n" in text
    write_rows(second / SCORES, FOUR[1:])
    assert "without a score (1)" in cli("evaluate", first, second).stderr


@pytest.mark.parametrize(
    "options", [("--benchmark", "a", "--ground-truth", "b"), ("--json", "--latex"), ("--rule", "2019")]
)
def test_wrong_calls(tmp_path, cli, options):
    assert cli("evaluate", tmp_path, *options).exit_code == 2
