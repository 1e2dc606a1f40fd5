"""Scores as other teams' code and spreadsheets write them."""

import json

import pytest

from tests.dcase.handmade import enter, read_rows, shifted, write_rows
from tests.evaluation.four_clips import BLIND, DECISIONS, FOUR, OFFICIAL, SCORES
from toyadmos2_builder import BuilderError, evaluate, export

NAMES = [name for name, _ in FOUR]
REVEALED = "anomaly_score_DCASE2024T2fan_section_00_test_seed13711_id(0_)_Eval.csv"
ATTRIBUTES = "ground_truth_attributes/ground_truth_fan_section_00_test.csv"
KNN, KMEANS = "AS-Knn(metric=cosine,n_neighbors_so=1,n_neighbors_ta=1,smote_ratio=0.2)-main", "AS-Kmeans-16-10-main"


@pytest.mark.parametrize(("file", "header"), [(SCORES, []), ("table.csv", []), ("table.csv", [("path", "score")])])
def test_a_comma_among_whole_scores_is_ambiguous(tmp_path, file, header):
    def scores(*cells):
        return write_rows(tmp_path / file, [*header, *zip(NAMES, cells, strict=True)])

    with pytest.raises(BuilderError, match=f"line {3 + len(header)}: score is '2,003'; the comma is ambiguous"):
        evaluate(scores("12", "906", "2,003", "3,100"))
    assert evaluate(scores("12", "906", "2,003", "3,100.5")).official_score == pytest.approx(OFFICIAL)


@pytest.mark.parametrize(
    "heading", [("threshold", 0.45), ("Threshold", 1), (0.45,), (0.45, 0.6), ("thresholds", 0.45, 0.6), (0.4, 0.5, 0.6)]
)
@pytest.mark.parametrize("file", [DECISIONS, SCORES])
def test_a_line_of_thresholds_is_skipped(tmp_path, file, heading):
    write_rows(tmp_path / SCORES, FOUR)
    write_rows(tmp_path / DECISIONS, [(name, int(score > 0.45)) for name, score in FOUR])
    clean = evaluate(tmp_path).to_json()
    write_rows(tmp_path / file, [heading, *read_rows(tmp_path / file)])
    assert evaluate(tmp_path).to_json() == clean


def test_a_first_clip_with_a_damaged_name_is_not_taken_for_a_heading(tmp_path):
    write_rows(tmp_path / SCORES, [("ection_00_source_test_normal_0001", 0.3), *FOUR])
    with pytest.raises(BuilderError, match="line 1: ection_00"):
        evaluate(tmp_path)
    write_rows(tmp_path / SCORES, FOUR)
    write_rows(tmp_path / DECISIONS, [("ection_00", 1), *((name, 1) for name in NAMES[1:])])
    with pytest.raises(BuilderError, match=r"Scores without a decision \(1\)"):
        evaluate(tmp_path)


def reveal(truth, names=NAMES):
    """As in 2024, where a machine's attributes were hidden: the name without them, and then the whole one."""
    rows = [
        (blind, name.partition("_a_")[0] + "_noAttribute", name) for (blind, _), name in zip(BLIND, names, strict=True)
    ]
    return read_rows(write_rows(truth / ATTRIBUTES, rows))


@pytest.mark.parametrize("column", [0, 1, 2])
def test_revealed_names_stand_for_their_blind_clips(tmp_path, truth, column):
    names = [row[column].removesuffix(".wav") + ".wav" for row in reveal(truth)]
    entry = write_rows(tmp_path / REVEALED, [(name, score) for name, (_, score) in zip(names, FOUR, strict=True)][::-1])
    result = evaluate(entry, write_rows(tmp_path / "blind.csv", BLIND), ground_truth=truth)
    assert (result.official_score, result.difference.official.value) == pytest.approx((OFFICIAL, 0))


def test_revealed_names_in_other_columns_beside_a_note(tmp_path, truth):
    write_rows(truth / ATTRIBUTES, [("name", "note"), *((row[2], "checked", row[0]) for row in reveal(truth))])
    assert evaluate(write_rows(tmp_path / REVEALED, FOUR), ground_truth=truth).official_score == pytest.approx(OFFICIAL)


def test_revealed_names_that_cannot_be_paired(tmp_path, truth):
    entry = write_rows(tmp_path / REVEALED, FOUR)
    with pytest.raises(BuilderError, match=r"no ground_truth_attributes/ .* leave out --ground-truth"):
        evaluate(entry, ground_truth=truth)
    reveal(truth, [NAMES[0], *NAMES[:3]])
    with pytest.raises(BuilderError, match=r"(?s)names of several clips.*0001\.wav.*contradict the label"):
        evaluate(entry, ground_truth=truth)
    assert evaluate(write_rows(tmp_path / SCORES, BLIND), ground_truth=truth).official_score == pytest.approx(OFFICIAL)
    reveal(truth)
    with pytest.raises(BuilderError, match=r"Repeated scores \(1\)"):
        evaluate(write_rows(entry, [*FOUR, BLIND[0]]), ground_truth=truth)


@pytest.mark.parametrize("layout", ["dcase2020", "dcase2022"])
def test_the_ground_truth_of_a_blind_export_reveals_the_names_of_an_open_one(tmp_path, layout):
    bench = shifted(tmp_path / "bench", snrs=(None,))
    export(bench, tmp_path / "open", layout=layout)
    export(bench, tmp_path / "blind", layout=layout, blind=True, ground_truth=tmp_path / "truth")
    opened, blind = (
        evaluate(enter(tmp_path / tree, tmp_path / f"{tree}-entry", layout), ground_truth=tmp_path / "truth").to_json()
        for tree in ("open", "blind")
    )
    assert opened["cells"] == blind["cells"]


def test_files_that_are_not_the_whole_ground_truth(tmp_path, truth):
    entry = write_rows(tmp_path / SCORES, BLIND)
    renaming = write_rows(tmp_path / "eval_data_list_2023.csv", [("fan",), (BLIND[0][0], NAMES[0])])
    with pytest.raises(BuilderError, match="no third column of labels"):
        evaluate(entry, ground_truth=renaming)
    with pytest.raises(BuilderError, match="only one file of the ground truth"):
        evaluate(entry, ground_truth=next(truth.glob("*_data/*")))


@pytest.fixture
def asdkit(tmp_path):
    rows = [
        (f"/data/raw/fan/test/{name}", 3, int("normal" in name), int("target" in name), score, -score)
        for name, score in FOUR
    ]
    return write_rows(tmp_path / "test_score.csv", [("path", "section", "is_normal", "is_target", KNN, KMEANS), *rows])


def test_the_column_of_scores_is_chosen_by_name(asdkit, cli):
    with pytest.raises(BuilderError, match="--column 'as-knn") as error:
        evaluate(asdkit)
    assert [fault.text for fault in error.value.faults] == [KNN.lower(), KMEANS.lower()]
    assert evaluate(asdkit, column=KNN).official_score == pytest.approx(OFFICIAL)
    assert json.loads(cli("evaluate", asdkit, "--column", KMEANS, "--json").stdout)["cells"][0]["auc_source"] == 0
    assert f"Did you mean '{KMEANS.lower()}'" in cli("evaluate", asdkit, "--column", "AS-Kmeans-16").stderr


def test_each_table_may_have_its_own_column(tmp_path, asdkit):
    result = evaluate(asdkit, asdkit, column=[KNN, KMEANS]).to_json()
    assert (result["other"]["name"], result["difference"]["cells"][0]["auc_source"]) == (f"{asdkit} ({KMEANS})", 1)
    files = write_rows(tmp_path / SCORES, FOUR)
    assert evaluate(files, asdkit, column=KNN).difference.official.value == 0
    with pytest.raises(BuilderError, match="2 columns were given for 1 table"):
        evaluate(asdkit, column=[KNN, KMEANS])
    with pytest.raises(BuilderError, match="no named columns"):
        evaluate(files, column=KNN)


def test_decisions_are_not_lent_to_another_column(tmp_path):
    rows = [(name, score, 1, -score) for name, score in FOUR]
    file = write_rows(tmp_path / "t.csv", [("path", "score", "decision", "other"), *rows])
    assert evaluate(file).to_json()["cells"][0]["recall_source"] == 1
    assert "recall_source" not in evaluate(file, column="other").to_json()["cells"][0]


def test_a_table_without_a_header_may_have_a_title_but_no_unknown_header(tmp_path):
    assert evaluate(write_rows(tmp_path / "t.csv", [("Run 3",), *FOUR])).official_score == pytest.approx(OFFICIAL)
    with pytest.raises(BuilderError, match="the header lacks 'path', 'score'"):
        evaluate(write_rows(tmp_path / "t.csv", [("file", "label"), *FOUR]))
