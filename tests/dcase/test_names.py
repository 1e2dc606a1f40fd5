import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from toyadmos2_builder.dcase.names import ClipName, FileName, parse_file_name, parse_name
from toyadmos2_builder.dcase.tokens import tokens


@pytest.mark.parametrize("year", range(2020, 2025))
def test_every_real_name_parses_and_is_written_back_as_it_was(data, year):
    paths = (data / "dcase-names" / f"{year}.txt").read_text().split()
    assert len(paths) > 300
    for path in paths:
        name, (_, folder, file) = parse_name(path), path.split("/")
        assert str(name) == file
        assert name.label == next((word for word in ("normal", "anomaly") if word in file), "")
        assert folder.endswith(name.split)
        assert folder == "train" or name.layout == f"dcase{min(year, 2022)}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id_05_00000012.wav", ClipName("dcase2020", "05", 12)),
        (r"fan\test\anomaly_id_00_00000003.WAV", ClipName("dcase2020", "00", 3, label="anomaly")),
        ("section_03_target_test_0007.wav", ClipName("dcase2021", "03", 7, "target", "test")),
        ("section_00_test_0007.wav", ClipName("dcase2022", "00", 7, split="test")),
        (
            "section_00_source_normal_0035_weight15_BckgF",
            ClipName("dcase2022", "00", 35, "source", "", "normal", "weight15_BckgF"),
        ),
        (
            "section_01_target_test_anomaly_0002_volt_1.5_mic_2_mic_1.wav",
            ClipName("dcase2022", "01", 2, "target", "test", "anomaly", "volt_1.5_mic_2_mic_1"),
        ),
        ("Pump_source_test_normal_0001.wav", None),
    ],
)
def test_clip_names(text, expected):
    assert parse_name(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ToyCar_id_01", FileName("dcase2020", "ToyCar", "01", "", "")),
        ("fan_section_02_target_test", FileName("dcase2021", "fan", "02", "target", "")),
        ("fan_section_02_test", FileName("dcase2022", "fan", "02", "", "")),
        ("slide_rail_section_2", FileName("dcase2022", "slide_rail", "02", "", "")),
        ("DCASE2023T2ToyCar_section_00_test_seed13711_id(0_)_Eval", FileName("dcase2022", "ToyCar", "00", "", "13711")),
        ("fan_section_02_old", None),
    ],
)
def test_file_names_in_every_spelling(text, expected):
    assert parse_file_name(text) == expected


@given(st.sets(st.text(max_size=50), max_size=6))
@example({"abnormal", "targetarget", "SOURCE_1", "anomaly", "a_b", "a-b", "Fan", "fan", "..", "5", "-5", "ポンプ"})
def test_tokens_are_distinct_portable_and_free_of_the_baselines_words(texts):
    made = tokens(texts)
    assert len({token.lower() for token in made.values()}) == len(texts)
    for token in made.values():
        assert re.fullmatch("[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?", token)
        assert not re.search("normal|anomaly|source|target|section", token.lower())


def test_plain_text_is_its_own_token():
    assert tokens(["ToyTrain", "1.5", "m-n", "mic_type", "-5"]) == {
        "ToyTrain": "ToyTrain",
        "1.5": "1.5",
        "m-n": "m-n",
        "mic_type": "mic-type",
        "-5": "m5",
    }
