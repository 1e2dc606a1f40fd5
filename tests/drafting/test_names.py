"""Labels and patterns, from folders as people name them. No audio is needed."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toyadmos2_builder import BuilderError
from toyadmos2_builder.drafting.labels import LabelError, label_paths
from toyadmos2_builder.drafting.layouts import known_layout
from toyadmos2_builder.drafting.patterns import SKIPPED, propose_patterns
from toyadmos2_builder.spec.patterns import PathPattern


def numbered(*forms, count=12):
    return [form.format(number) for form in forms for number in range(count)]


def columns_by(patterns, paths):
    compiled = list(map(PathPattern, patterns))
    return {path: next(filter(None, (it.match(path) for it in compiled)), None) for path in paths}


def described(paths, **labels):
    return columns_by(propose_patterns(label_paths(paths, labels), "rig"), paths)


@pytest.mark.parametrize(
    ("normal", "anomaly"),
    [
        ("normal/{}.wav", "abnormal/{}.wav"),
        ("pump_ok_{}.wav", "pump_NG_{}.wav"),
        ("Normal{}.WAV", "Fault{}.flac"),
        ("NormalSound/rec ({}).wav", "AnomalousSound/rec ({}).wav"),
        ("anomaly_detection/normal/{}.wav", "anomaly_detection/anomaly/{}.wav"),
        ("healthy/normal_load/{}.wav", "faulty/normal_load/{}.wav"),
        ("healthy/with_noise/{}.wav", "bearing fault/with_noise/{}.wav"),
        ("正常/録音{}.wav", "異常/録音{}.wav"),
        ("good {{new}}/{}.wav", "bad #2: x/{}.wav"),
    ],
)
def test_plain_words_tell_the_label_and_a_count_is_no_column(normal, anomaly):
    found = described(numbered(normal, anomaly))
    assert [row["label"] for row in found.values()] == ["normal"] * 12 + ["anomaly"] * 12
    assert {column for row in found.values() for column in row} == {"label", "machine", "take"}


@pytest.mark.parametrize(
    ("forms", "names"),
    [
        (["Healthy/M1/{}.wav", "Propeller/M1/{}.wav"], ["Propeller"]),
        (["no_fault/{}.wav", "fault/{}.wav"], ["no_fault"]),
        (["OK/{}.wav", "nOK/{}.wav", "defect/{}.wav"], ["nOK"]),
        (["healthy/{}.wav", "no_bearing_fault/{}.wav", "bearing_fault/{}.wav"], ["no_bearing_fault"]),
        (["no_3_ok/{}.wav", "ok_no_load/{}.wav", "fault_was_repaired/{}.wav"], ["fault_was_repaired"]),
        (["FaultFree/{}.wav", "fault/{}.wav"], ["FaultFree"]),
        (["ok/{}.wav", "not ok/{}.wav"], ["not ok"]),
        (["normal/{}.wav", "non-defective/{}.wav", "Ab-normal/{}.wav"], ["Ab-normal", "non-defective"]),
        (["normal/{}.wav", "bearing_noise/{}.wav"], ["bearing_noise"]),
        (["0/{}.wav", "1/{}.wav"], ["0", "1"]),
        (["Normal_0HP_{}.wav", "IR007_0HP_{}.wav"], ["IR"]),
        (["pump/healthy/{}.wav", "pump/leak/{}.wav", "fan/healthy/{}.wav", "fan/leak/{}.wav"], ["leak"]),
        (["normal/{}.wav", "anomaly/{}.wav", "normal/anomaly_{}.wav"], ["normal/anomaly_*"]),
        (
            ["healthy/normal_speed/{}.wav", "healthy/fast/{}.wav", "loose/normal_speed/{}.wav", "loose/fast/{}.wav"],
            ["loose"],
        ),
    ],
)
def test_anything_less_is_asked_about_and_the_answer_settles_just_those_files(forms, names):
    paths = numbered(*forms)
    with pytest.raises(LabelError) as raised:
        label_paths(paths, {})
    assert [question.name for question in raised.value.questions] == names
    asked = {path for question in raised.value.questions for path in question.paths}
    found = described(paths, **dict.fromkeys(names, "noise"))
    assert {path for path, row in found.items() if row["label"] == "noise"} == asked


def test_the_rest_may_be_named_at_once_and_a_given_split_is_a_column():
    found = described(numbered("train/good/{}.wav", "test/good/{}.wav", "test/crack/{}.wav"), **{"*": "anomaly"})
    assert Counter((row["label"], row["split"], row.get("defect")) for row in found.values()) == {
        ("normal", "train", None): 12,
        ("normal", "test", None): 12,
        ("anomaly", "test", "crack"): 12,
    }


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"Propellor": "anomaly"}, "has 'Propellor' in its path. Did you mean 'Propeller'"),
        ({"Propeller": "anomly"}, "Did you mean 'anomaly'"),
        ({"Propeller": "anomaly", "M1": "normal"}, "has both Propeller=anomaly and M1=normal"),
    ],
)
def test_wrong_answers(labels, message):
    with pytest.raises(BuilderError, match=message):
        label_paths(numbered("Healthy/M1/{}.wav", "Propeller/M1/{}.wav"), labels)


def test_overruling_a_word_is_said_aloud(caplog):
    label_paths(numbered("train/good/{}.wav", "test/good/{}.wav", "test/bad/{}.wav"), {"test": "anomaly"})
    assert "overrules the name of 12 files: test/good/0.wav is anomaly" in caplog.text


def test_conditions_faults_machines_and_noise_become_columns():
    kinds = ("healthy", "faulty/bearing/low", "faulty/bearing/high", "faulty/leak/low")
    forms = [
        f"{it}/{kind}/{rpm}rpm/load_{{}}_01.wav" for it in ("Pump", "fan") for kind in kinds for rpm in (900, 1200)
    ]
    paths = [path.replace("_01", take) for path in numbered(*forms, count=2) for take in ("_01", "_02")]
    found = described([*paths, *numbered("noise/hall/{}.wav", "noise/street/{}.wav")])
    path = "fan/faulty/leak/low/900rpm/load_1_02.wav"
    columns = {"machine": "fan", "defect": "leak", "damage": "low", "rpm": "900", "load": "1"}
    assert found[path] == {"take": path, "label": "anomaly", **columns}
    assert found["noise/street/3.wav"]["noise"] == "street"


@pytest.mark.parametrize(
    ("column", "form"),
    [
        ("series", "{label}/s1_{one}_{other}.wav"),
        ("series", "{label}/2024-03-1{one}/10-{other}0-00.wav"),
        ("series", "{label}/pump room {word}_part{other}.wav"),
        ("series", "{label}_run{one}_seg{other}.wav"),
        ("take", "{label}/run{one}_mic{other}.wav"),
        ("series", "{label}/REC{one:03}_{other}0s-{end}0s.wav"),
        ("series", "{label}/rec{one}_{other}0-{end}0.wav"),
        ("series", "{label}/rec{one}_start{other}5.wav"),
        ("series", "{label}/rec{one}_{other}0.wav"),
        ("series", "{label}/pump room {word}_{other}0s.wav"),
        ("take", "{label}/mic{other}/mic{other}_{one:03}.wav"),
        ("take", "{label}/Mic {letter}/{one:03}_ch{other}.wav"),
        ("take", "{label}/mic{other}/{letter}_{one}.wav"),
        ("take", "Mic {letter}/{label}/{one}.wav"),
    ],
)
def test_pieces_share_a_series_and_microphones_a_take(column, form):
    paths = {
        form.format(
            label=label,
            one=one,
            other=other,
            end=other + 1,
            word="xy z"[: one % 4 + 1] * (one + 1) + "q",
            letter="ABC"[other],
        ): (
            label,
            one,
        )
        for label in ("good", "bad")
        for one in range(8)
        for other in range(3)
    }
    pairs = {(row[column], paths[path]) for path, row in described(list(paths)).items()}
    assert len(pairs) == len(dict(pairs)) == 16


@pytest.mark.parametrize(
    ("folders", "sides"),
    [
        (("train", "test/normal", "test/anomaly"), ("train", "test", "test")),
        (("normal/Train", "normal/Test", "anomaly"), ("Train", "Test", "Test")),
        (("train_data/ok", "test_data/ok", "test_data/bad"), ("train_data", "test_data", "test_data")),
        (("train/ok", "val/ok", "val/bad"), ("train", "val", "val")),
        (("ToyTrain/ok", "ToyTrain/bad", "test/ok"), (None, None, None)),
    ],
)
def test_the_users_own_split_is_a_column(folders, sides):
    found = described(
        numbered(*(f"{it}/{{}}.wav" for it in folders)), **{"train": "normal"} if "train" in folders else {}
    )
    assert [row.get("split") for row in found.values()] == [side for side in sides for _ in range(12)]


NAME = st.text("abXY019_- .()", min_size=1, max_size=8).filter(lambda name: name.strip(". ") == name)


@given(st.lists(st.tuples(st.sampled_from(["normal", "faulty", "old"]), st.lists(NAME, min_size=1, max_size=3))))
def test_whatever_the_names_each_file_gets_its_label_and_no_skipped_one_is_used(files):
    paths = list({f"{top}/{'/'.join(names)}.wav" for top, names in files} | {"normal/a.wav", "faulty/a.wav"})
    found = described([*paths, "normal/old/a.wav"], old="skip")
    for path, row in found.items():
        label = None if row is None or row["machine"] == SKIPPED else row["label"]
        assert label == (None if "old/" in path else "normal" if path.startswith("normal") else "anomaly")


def test_mimii_keeps_a_clips_snrs_together():
    paths = numbered(*(f"{snr}_dB_fan/fan/id_00/{it}/{{:08}}.wav" for snr in (-6, 6) for it in ("normal", "abnormal")))
    rows = columns_by(known_layout(paths, "rig").patterns, paths).values()
    assert set(Counter(row["take"] for row in rows).values()) == {2}
    assert {(row["machine"], row["unit"], row["snr"]) for row in rows} == {("fan", "00", "-6"), ("fan", "00", "6")}
    inside = [path.partition("/fan/")[2] for path in paths]
    assert {row["machine"] for row in columns_by(known_layout(inside, "rig").patterns, inside).values()} == {"rig"}
