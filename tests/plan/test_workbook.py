import csv
import io
import re
import zipfile
from collections import Counter

import pytest

from tests.builders import read_metrics
from tests.plan.catalogs import named_catalog
from tests.plan.workbooks import name, row, workbook
from toyadmos2_builder import build, load, load_spec, simulate
from toyadmos2_builder.audio.decode import Header
from toyadmos2_builder.base.errors import PlanError, SpecError
from toyadmos2_builder.plan.workbook.names import parse_pattern
from toyadmos2_builder.plan.workbook.planner import plan_workbook
from toyadmos2_builder.task.snr import Snr

B1, B2, BROKEN = "CN031-carB1-speed1", "CN033-carB2-speed1", "CA061-carB1-speed1-a-damageL"
TRAIN, TEST, ANOMALY = name("train"), name("test"), name("test", "anomaly")


@pytest.fixture(scope="module")
def catalog():
    """Six takes of each sound on microphones 1 and 2, and two on microphone 3."""
    sounds = [f"normal/{B1}", f"normal/{B2}", f"anomaly/{BROKEN}", "env_noise/N1", "env_noise/N2"]
    takes = [(mic, take) for mic, count in ((1, 6), (2, 6), (3, 2)) for take in range(1, count + 1)]
    paths = [f"ToyCar/{sound}_mic{mic}_{take:05}.mp4" for sound in sounds for mic, take in takes]
    return named_catalog(paths, Header(48000, 48000, 1))


@pytest.fixture
def plan(catalog, tmp_path):
    def make(book, **options):
        (workbook({"Car": book}) if isinstance(book, list) else book).save(tmp_path / "recipe.xlsx")
        return plan_workbook(tmp_path / "recipe.xlsx", catalog, **options)

    return make


def heard(plan):
    """Each clip's microphone and take."""
    return [(clip.signal.channels[0], int(clip.signal.take[-5:])) for clip in plan.clips]


def test_selects_what_the_official_mixer_selected(data, tmp_path, cli):
    mini = data / "toyadmos2-mini"
    options = ["--snr", 6, "--snr", "clean", "--no-score", "--workers", 1]
    result = cli("build", mini / "recipe.xlsx", "--corpus", mini, "--out", tmp_path, *options)
    assert result.exit_code == 0, result.output
    with open(mini / "recipe-selection.csv") as file:
        official = [(each["recording"], each["output"]) for each in csv.DictReader(file)]
    clips = load(tmp_path).clips
    expected = {(recording, f"audio/{snr}/{output}") for recording, output in official for snr in ("6dB", "clean")}
    assert {(clip.recording[0], clip.path) for clip in clips.itertuples()} == expected
    assert len(clips) == len(list(tmp_path.rglob("*.wav"))) == 54


def test_builds_validates_and_scores_by_section(tmp_path):
    sizes = {"takes": 6, "anomaly_takes": 3, "noise_takes": 2, "seconds": 0.25}
    corpus = simulate(tmp_path / "corpus", machines="ToyCar", models="B", speeds=1, microphones=1, workers=1, **sizes)
    target = [(name("test", label, "target", 1), "[1]", 2, "R3") for label in ("normal", "anomaly")]
    rows = [
        row(B1, (TRAIN, "[1]", 1, 6)),
        row(B2, (TEST, "[1]", 1, 3), target[0]),
        row(BROKEN, (ANOMALY, "[1]", 1, 3), target[1]),
    ]
    workbook({"Car": rows}).save(tmp_path / "recipe.xlsx")
    options = {"snr": [0], "overrides": ["baseline.epochs=1"], "report": False, "workers": 1}
    result = build(tmp_path / "recipe.xlsx", corpus.folder, tmp_path / "out", **options)
    assert not result.validation.errors
    clips = result.benchmark.clips
    assert (clips.signal_gain + clips.noise_gain).tolist() == pytest.approx([1] * 18)
    metrics = read_metrics(tmp_path / "out")
    assert set(zip(metrics.section, metrics.domain, strict=True)) == {("00", "source_00"), ("01", "target_01")}


def test_whole_rounds_are_used_up(plan):
    result = plan([row(B1, (TRAIN, "[2, 1]", 1, 3), (TEST, "[1]", 1, 2))])
    assert heard(result) == [(2, 1), (1, 1), (2, 2), (1, 3), (1, 4)]


def test_r_takes_from_the_start_and_uses_files_up(plan):
    again = name("test", section=5)
    result = plan([row(B1, (TEST, "[1]", 1, 1), (again, "[1]", 1, "R3"), (TRAIN, "[1]", 1, 2))])
    assert heard(result) == [(1, 1), (1, 1), (1, 2), (1, 3), (1, 4), (1, 5)]


def test_a_microphone_that_runs_out_is_dropped_with_a_warning(plan, caplog):
    assert heard(plan([row(B1, (TRAIN, "[3, 1]", 1, 6))])) == [(3, 1), (1, 1), (3, 2), (1, 2), (1, 3), (1, 4)]
    assert f"sheet 'Car', cell E2 (microphone 3 of {B1})" in caplog.text


def test_order_and_shared_counters(plan):
    def request(tail, **place):
        return (name("train", tail=tail, **place), "[1]", 1, 1)

    first = [row(B1, request("_a"), None, None, request("_c")), row(B2, request("_b"), request("_x", section=1))]
    book = workbook({"Z": first, "_Skipped": [row("CN999", request("_y"))], "A": [row(B1, request("_d"))]})
    ends = [
        clip.path.removeprefix("ToyCar/train/section_").replace("_source_train_normal", "") for clip in plan(book).clips
    ]
    assert ends == ["00_0001_a.wav", "00_0002_b.wav", "01_0001_x.wav", "00_0003_c.wav", "00_0004_d.wav"]


def test_settings_and_noise(plan):
    target = name("test", "anomaly", "target", 3)
    rows = [row(B1, (TRAIN, "[1]", 1, 6)), row(B2, (TEST, "[2]", 1, 4)), row(BROKEN, (target, "[1]", 2, 2))]
    result = plan(rows, snrs=[Snr(6.0), Snr(None)], overrides=["seed=7"])
    spec = result.spec
    assert (spec.data["workbook"], spec.split_by, spec.gain, spec.snr_db) == (
        "recipe.xlsx",
        ("recording",),
        "balanced",
        (6, None),
    )
    assert (result.origin, spec.domains) == ("workbook", ())
    assert Counter((c.domain, c.role, c.section, c.noise_kind, c.split, c.label) for c in result.clips) == {
        ("source_00", "source", "00", "N1", "train", "normal"): 6,
        ("source_00", "source", "00", "N1", "test", "normal"): 4,
        ("target_03", "target", "03", "N2", "test", "anomaly"): 2,
    }
    assert load_spec(spec.data) == spec
    assert all(clip.noises[0].excerpt.channels == clip.signal.channels for clip in result.clips)
    train, test = (
        {clip.noises[0].excerpt.take for clip in result.clips if clip.split == side} for side in ("train", "test")
    )
    assert not train & test
    assert result.clips == plan(rows, snrs=[Snr(6.0)], overrides=["seed=7"]).clips != plan(rows, snrs=[Snr(6.0)]).clips


@pytest.mark.parametrize("override", ["machines.ToyCar.source_00.train=1", "split_by=take", "audio.clip_seconds=1"])
def test_overrides_cannot_change_the_selection(plan, override):
    with pytest.raises(SpecError, match="--set cannot change"):
        plan([row(B1, (TRAIN, "[1]", 1, 6))], overrides=[override])


@pytest.mark.parametrize(("value", "warnings"), [(True, 1), ("TRUE", 1), (1, 1), (False, 0), ("False", 0), (None, 0)])
def test_shuffle_normal_is_never_applied(plan, caplog, value, warnings):
    result = plan(
        workbook({"Car": [row(B1, (TRAIN, "[1]", 1, 3), (TEST, "[1]", 1, 3))]}, value), snrs=[Snr(0.0), Snr(6.0)]
    )
    assert heard(result) == [(1, take) for take in range(1, 7)]
    assert caplog.text.count("Shuffle Normal is not applied") == warnings == len(caplog.records)


def test_a_take_on_both_sides_is_a_warning(plan, caplog):
    assert len(plan([row(B1, (TRAIN, "[1]", 1, 3), (TEST, "[2]", 1, 1))]).clips) == 4
    assert "flatters scores: CN031-00001." in caplog.text


def test_a_sheet_as_people_type_it(plan):
    clean = plan([row(B1, (TRAIN, "[1, 2]", 1, 3), (TEST, "[1]", 1, 2))], snrs=[Snr(0.0)])
    book = workbook({"Empty": []})
    sheet = book.create_sheet("Car")
    header = [
        " no ",
        "FOLDER",
        "File ID",
        "",
        "Note",
        "Note",
        "R0_Pat",
        "r0 mics",
        "r0_nz",
        "r0_qty ",
        "r7_qty",
        "r7_pat",
        "r7_mics",
        "r7_nz",
    ]
    train = [TRAIN.replace("/", "\\"), "1; 2", "N1", "3"]
    for cells in (
        ["My recipe"],
        [],
        [None, *header],
        [None, None, "ToyCar/normal", B2, None, None, None, *train],
        [None, 2, "ToyCar/normal", B2, None, None, None, TRAIN, None, None, 0, None, TEST],
        [None, "3", "toycar\\normal\\", "cn031 ", "x", "=1+1", None, *train, 2.0, f" {TEST}", 1, 1.0],
    ):
        sheet.append(cells)
    assert plan(book, snrs=[Snr(0.0)]).clips == clean.clips


def test_formulas_need_stored_values(plan, catalog, tmp_path):
    with pytest.raises(PlanError, match="sheet 'Car': the formulas in G2, K2 have no stored value"):
        plan([row(B1, (TRAIN, "[1]", 1, "=1+1"), (TEST, "[1]", 1, '=""'))])
    with zipfile.ZipFile(io.BytesIO((tmp_path / "recipe.xlsx").read_bytes())) as old:
        parts = {part: old.read(part) for part in old.namelist()}
    with zipfile.ZipFile(tmp_path / "recipe.xlsx", "w") as new:
        for part, content in parts.items():
            content = re.sub(rb"(<f>1\+1</f>)<v ?/?>(</v>)?", rb"\1<v>2</v>", content)
            new.writestr(part, content.replace(b'<c r="K2"', b'<c r="K2" t="str"'))
    assert heard(plan_workbook(tmp_path / "recipe.xlsx", catalog)) == [(1, 1), (1, 2)]


def test_every_fault_is_reported_with_its_cell(plan):
    cases = [
        (row(B1, (TRAIN, "[1, 4]", 1, 7)), "G", "asks for 7 files of CN031-carB1-speed1, and 6 are left"),
        (row(B1, (TEST, "[1]", 1, "R2")), "G", "2 of its recordings would be in both training and test"),
        (row("CN031-carB1-speed2", (TRAIN, "[1]", 1, 1)), "C", f"no series 'CN031-carB1-speed2'. Did you mean '{B1}'"),
        (row(B1, (TRAIN, "[2]", 1, 1)) | {"Folder": "ToyTrain/normal"}, "B", "is in ToyCar/normal"),
        (row(B1, (TRAIN, "[2]", 3, 1)), "F", "no noise N3 for ToyCar; it has N1, N2"),
        (row(B1, (TRAIN, "[2]", None, 1)), "F", "r0_nz is empty"),
        (row(B1, (TRAIN, "[2]", "rain", 1)), "F", "is not a kind of noise"),
        (row(B1, (TRAIN, 1.2, 1, 1)), "E", "is not a list of microphones"),
        (row(B1, (TRAIN, "[2, 2]", 1, 1)), "E", "lists a microphone twice"),
        (row(B1, (TRAIN, "[2]", 1, 2.5)), "G", "'2.5' is not a number of files"),
        (row(B1, (TRAIN, "[2]", 1, "#REF!")), "G", "is not a number of files"),
        (row(B1, ("../train/a_??.wav", "[2]", 1, 1)), "D", "inside the output folder"),
        (row(B2, ("train/a_?.wav", "[1, 2]", 1, 10)), "D", "the counter reaches 10, which ? cannot hold"),
        (row(B2, ("train/one.wav", "[1]", 1, "R2")), "D", "has the name of train/one.wav"),
        (row(B2, ("train/more/A_?.wav", "[1]", 1, "R1")), "D", "has the name of train/a_1.wav"),
        (row(B2, (ANOMALY, "[3]", 1, 1)), "D", f"the name says anomaly, but {B2} is normal"),
        (row(B2, (name("test", machine="ToyTrain", section=1), "[3]", 1, 1)), "D", "the name says ToyTrain"),
        (row(BROKEN, (TEST, "[1]", 1, 1)), "D", "the name says normal"),
        (row(BROKEN, ("train/b_?.wav", "[1]", 1, 1)), "D", "an anomaly, in training"),
    ]
    with pytest.raises(PlanError) as error:
        plan([case[0] for case in cases], snrs=[Snr(0.0)])
    lines = str(error.value).splitlines()[1:]
    for number, (_, column, message) in enumerate(cases, start=2):
        assert any(line.startswith(f"  - sheet 'Car', cell {column}{number}: ") and message in line for line in lines)
    assert len(lines) == len(cases)


@pytest.mark.parametrize(
    ("cell", "header", "message"),
    [
        ("G1", "r0_quantity", "has no column r0_qty"),
        ("A1", "Number", "has no column No."),
        ("H1", "r0_qty", "has r0_qty 2 times"),
        ("H1", "r10_pat", "requests run from r0 to r9"),
        ("A2", None, "has no request"),
    ],
)
def test_faulty_headers(plan, cell, header, message):
    book = workbook({"Car": [row(B1, (TRAIN, "[1]", 1, 1))]})
    book["Car"][cell] = header
    with pytest.raises(PlanError, match=message):
        plan(book)


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("ToyTrain/target_test/section_12_target_test_anomaly_????.wav", ("test", "target", "12", "anomaly")),
        (
            "ToyCar/train/section_00_source_train_normal_????_A1Spd28V_target_test.wav",
            ("train", "source", "00", "normal"),
        ),
        ("dev_data/ToyCar/test/anomaly_id_03_????????.wav", ("test", "source", "03", "anomaly")),
        ("Test/Target2/section_1_????.WAV", ("test", "target", "01", None)),
        ("eval_data/ToyCar/train/section_03_source_train_normal_????.wav", ("train", "source", "03", "normal")),
        ("ToyCar/target2_test/target2_normal_????.wav", ("test", "target", "02", "normal")),
        ("????_train.wav", ("train", "source", "00", None)),
    ],
)
def test_a_patterns_words_give_its_place(text, place):
    pattern = parse_pattern(text)
    assert (pattern.split, pattern.role, pattern.section, pattern.label) == place


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *((text, "inside the output") for text in ("/train/?.wav", "C:\\train\\?.wav", "train\\..\\..\\?.wav")),
        ("ToyTrain/normal_??.wav", "neither train nor test"),
        ("train/test_??.wav", "both train and test"),
        ("train/??_??.wav", "more than one run"),
        ("train/??/a.wav", "one in a folder"),
        ("train/a_??.mp4", "does not end in .wav"),
        ("train/.a_??.wav", "hidden"),
        (f"train/{'a' * 300}?.wav", "too long"),
    ],
)
def test_faulty_patterns(text, message):
    with pytest.raises(ValueError, match=message):
        parse_pattern(text)
