import pytest

from tests.dcase.handmade import domain, handmade, read_rows
from toyadmos2_builder.base.errors import BuilderError
from toyadmos2_builder.dcase.placement import place, sections_of
from toyadmos2_builder.dcase.score_files import read_submission, write_submission


def summary(sections):
    return [(each.number, each.sources, each.target) for each in sections]


def test_each_target_gets_a_section_in_natural_order(tmp_path):
    domains = [domain(name) for name in ("target10", "source", "target2")]
    clips = handmade(tmp_path, *domains, domain("source_b", section="unit b")).clips
    assert summary(sections_of(clips)) == [
        ("00", ("source",), "target2"),
        ("01", ("source",), "target10"),
        ("02", ("source_b",), None),
    ]
    for name in ("01", "1", "target10"):
        assert summary(sections_of(clips, [name])) == [("01", ("source",), "target10")]
    assert summary(sections_of(clips, ["unit b"])) == [("02", ("source_b",), None)]
    with pytest.raises(BuilderError, match=r"no section or target domain 'target3'\. Did you mean 'target2'"):
        sections_of(clips, ["target3"])


def test_numbered_sections_with_one_target_keep_their_numbers(tmp_path):
    domains = domain("source_03", section="03"), domain("target_03", section="03"), domain("target_07", section="07")
    clips = handmade(tmp_path, *domains).clips
    assert summary(sections_of(clips)) == [("03", ("source_03",), "target_03"), ("07", (), "target_07")]


def test_a_lone_section_has_the_sources_training_clips(tmp_path):
    clips = handmade(tmp_path, domain("source", train=5), domain("target1"), domain("target2", train=1)).clips
    training = place(clips, "dcase2022", ["target2"]).query("split == 'train'")
    assert training.groupby(["section", "role"]).size().to_dict() == {("01", "source"): 5, ("01", "target"): 1}


def test_attributes_leave_out_what_only_anomalies_have_and_the_baselines_words(tmp_path):
    rows = domain(
        "source",
        attr_load="normal_target",
        attr_defect=lambda row, number: "bent" if row["label"] == "anomaly" else None,
        channel=lambda row, number: [number % 2 + 1],
    )
    names = set(place(handmade(tmp_path, rows).clips)["name"])
    assert "section_00_source_test_anomaly_0001_load_nrml-tgt_mic_2.wav" in names
    assert "section_00_source_train_normal_0000_load_nrml-tgt_mic_1.wav" in names


def test_names_fit_a_file_system_however_many_attributes_there_are(tmp_path):
    rows = domain("source", **{f"attr_{number}{'k' * 90}": "v" * 300 for number in range(30)})
    placed = place(handmade(tmp_path, rows).clips)
    assert placed["name"].str.len().max() < 255
    assert len(placed["attributes"][0]) == 30


def test_a_submission_is_sorted_by_name_and_reads_back(tmp_path):
    clips = handmade(tmp_path / "bench", domain("source"), domain("target")).clips
    scores = {path: -number / 7 for number, path in enumerate(clips["path"])}
    placed = place(clips, "dcase2021")
    files = write_submission(tmp_path / "out", placed, "dcase2021", scores, dict.fromkeys(scores, True))
    assert {file.name for file in files} == {
        f"{kind}_Pump_section_00_{role}_test.csv"
        for kind in ("anomaly_score", "decision_result")
        for role in ("source", "target")
    }
    assert read_rows(files[0]) == sorted(read_rows(files[0]))
    expected = {(row.name, scores[row.path], True) for row in placed.itertuples() if row.split == "test"}
    assert {row[:3] for row in read_submission(tmp_path / "out").rows} == expected
