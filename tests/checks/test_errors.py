"""Each fault is planted in a good benchmark, and must give its own code, no other error, and exit 1."""

import json
import math
import shutil

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.builders import small_corpus, small_spec
from tests.checks.planting import codes, edited, one_clip, run_json, update, where
from toyadmos2_builder.benchmark.manifest.store import Manifest, read_unchecked
from toyadmos2_builder.benchmark.partial import LeftOut, Portion
from toyadmos2_builder.benchmark.results import Scores, write_scores
from toyadmos2_builder.checks.codes import CODES
from toyadmos2_builder.checks.validate.run import validate_benchmark
from toyadmos2_builder.task.snr import Snr

WAV = "audio/0dB/Pump/test/Pump_source_test_normal_0001.wav"
NOISE = ("noise_recording", "noise_sha256", "noise_take", "noise_start")


def sealed(edit=None, **metadata):
    return lambda bench: edited(read_unchecked(bench), edit, **metadata).write(bench / "manifest.parquet")


def unsealed(change=lambda table: table, **metadata):
    def plant(bench):
        manifest = read_unchecked(bench)
        Manifest(change(manifest.table), {**manifest.metadata, **metadata}).write(bench / "manifest.parquet")

    return plant


def first_row(**values):
    return sealed(lambda rows: rows[0].update(values))


def from_training(*names, shift=0):
    """Give a test clip these columns of a training clip, at each SNR."""

    def edit(rows):
        for test, train in zip(one_clip(rows, split="test"), one_clip(rows, split="train"), strict=True):
            test.update({name: train[name] for name in names})
            if shift and test["snr_db"] is not None:
                test["noise_start"] += train["noise_frames"] + shift

    return sealed(edit)


def respecified(**top_level):
    return lambda bench: sealed(spec={**read_unchecked(bench).metadata["spec"], **top_level})(bench)


def drop_clip(rows):
    for row in one_clip(rows, label="anomaly"):
        rows.remove(row)


def wrong_id(bench):
    from toyadmos2_builder.benchmark.manifest.identity import checksum

    manifest = read_unchecked(bench)
    metadata = {**manifest.metadata, "content_id": "v1:" + "0" * 64}
    Manifest(manifest.table, {**metadata, "checksum": checksum(manifest.table, metadata)}).write(
        bench / "manifest.parquet"
    )


def scale(*names, by):
    return sealed(lambda rows: rows[0].update({name: rows[0][name] * by for name in names}))


def rewrite(file, change, rate=None):
    samples, own_rate = soundfile.read(file, dtype="int16")
    soundfile.write(file, change(samples), rate or own_rate)


def stale_scores(bench):
    frame = pd.DataFrame({"path": [WAV], "seed": [0], "score": [1.0], "decision": [True]})
    write_scores(bench, Scores("ae", frame, "v1:" + "0" * 64, {}))


def edit_text(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def to_spec_file(bench, old, new):
    edit_text(bench / "spec.yaml", old, new)


#: The fault, the errors that it must give, and how to plant it. These need only the manifest.
IN_MANIFEST = [
    ("not Parquet", "unreadable", lambda bench: (bench / "manifest.parquet").write_text("version https://git-lfs")),
    ("metadata dropped", "unreadable", lambda b: pq.write_table(read_unchecked(b).table, b / "manifest.parquet")),
    ("newer format", "format-version", unsealed(format_version=3)),
    ("column missing", "schema", unsealed(lambda table: table.drop_columns("split"))),
    ("column retyped", "schema", unsealed(lambda t: t.set_column(1, "sample_rate", t["sample_rate"].cast("string")))),
    ("no rows", "schema", sealed(list.clear)),
    ("withheld is no list", "schema", sealed(withheld=5)),
    ("level is no number", "schema", sealed(levels={"Pump": "loud"})),
    ("value edited", "checksum", unsealed(lambda t: t.set_column(5, t.field(5), pa.array([0.05] * len(t))))),
    ("metadata edited", "checksum", unsealed(libraries={})),
    ("id replaced", "content-id", wrong_id),
    ("NaN", "bad-value", first_row(rms=math.nan)),
    ("null level", "bad-value gain", first_row(noise_rms=None)),
    ("unknown role", "bad-value spec-mismatch", first_row(role="Source")),
    ("short list", "bad-value unshared-clips", first_row(recording_sha256=[])),
    ("no hash", "bad-value", first_row(sha256="abc")),
    ("stored spec broken", "spec-invalid", respecified(machines={})),
    ("clip dropped", "count", sealed(drop_clip)),
    ("withheld split is present", "count", sealed(withheld=["test"])),
    ("damage relabelled", "count", sealed(lambda rows: update(one_clip(rows, damage="low"), damage="high"))),
    ("row dropped at one SNR", "count unshared-clips", sealed(list.pop)),
    ("other clip at one SNR", "unshared-clips", first_row(start=1)),
    ("outside the selection", "spec-mismatch", sealed(lambda rows: update(one_clip(rows), attr_speed="3"))),
    ("path repeated", "repeated-path", sealed(lambda rows: rows[0].update(path=rows[1]["path"]))),
    ("case clash", "repeated-path", sealed(lambda rows: rows[0].update(path=rows[1]["path"].replace("Pu", "PU")))),
    ("path steps up", "unsafe-path", first_row(path="audio/../../a.wav")),
    ("path absolute", "unsafe-path", first_row(path="/a.wav")),
    ("path with backslashes", "unsafe-path", first_row(path="audio/..\\..\\a.wav")),
    ("recording steps up", "unsafe-path", first_row(recording=["../a.wav"])),
    (
        "anomaly in training",
        "anomaly-in-training",
        sealed(lambda r: update(one_clip(r, split="train"), label="anomaly")),
    ),
    ("take on both sides", "take-leak", from_training("take")),
    ("recording on both sides", "recording-leak", from_training("recording")),
    ("copy on both sides", "recording-leak", from_training("recording_sha256")),
    ("samples on both sides", "clip-leak", from_training("sha256")),
    ("noise on both sides", "noise-leak", from_training(*NOISE)),
    ("noise overlaps by a sample", "noise-leak", from_training(*NOISE, shift=-1)),
    ("copy of noise on both sides", "noise-leak", from_training("noise_sha256", "noise_start")),
    ("noise take on another microphone", "noise-leak", from_training("noise_take", "noise_start")),
    ("split_by column on both sides", "group-leak", respecified(split_by="speed")),
    ("noise 0.01 dB too loud", "gain", scale("noise_gain", by=1.001)),
    ("both gains raised", "gain", scale("noise_gain", "signal_gain", by=2)),
    ("level raised to hide a gain", "gain", scale("noise_gain", "level_rms", by=2)),
    ("noise in a clean clip", "gain", sealed(lambda rows: where(rows, snr_db=None)[0].update(noise_gain=0.1))),
]
IN_FOLDER = [
    ("copies that are no list", "unreadable", sealed(copies=[{"recordings": 3}])),
    ("no manifest", "unreadable", lambda bench: (bench / "manifest.parquet").unlink()),
    ("partial.json damaged", "unreadable", lambda bench: (bench / "partial.json").write_text("{")),
    ("WAV removed", "wav-missing", lambda bench: (bench / WAV).unlink()),
    ("audio removed", "wav-missing", lambda bench: shutil.rmtree(bench / "audio")),
    ("WAV added", "wav-extra", lambda bench: shutil.copy(bench / WAV, bench / "audio/0dB/Pump/train/copy.WAV")),
    ("WAV cut", "wav-truncated", lambda bench: (bench / WAV).write_bytes((bench / WAV).read_bytes()[:-2])),
    ("WAV reversed", "wav-changed", lambda bench: rewrite(bench / WAV, lambda samples: samples[::-1])),
    ("WAV at another rate", "wav-changed", lambda bench: rewrite(bench / WAV, lambda samples: samples, 8000)),
    ("WAV is not audio", "wav-changed", lambda bench: (bench / WAV).write_bytes(b"x" * 9000)),
    ("rms column forged", "wav-changed", scale("rms", by=1.1)),
    ("spec.yaml edited", "spec-file", lambda bench: to_spec_file(bench, "seed: 0", "seed: 1")),
    ("spec.yaml broken", "spec-file", lambda bench: to_spec_file(bench, "seed: 0", "sead: 0")),
    ("results of another id", "stale-results", stale_scores),
]
IN_CORPUS = [
    ("recording removed", "recording", "source-missing", lambda file: file.unlink()),
    ("recording edited", "recording", "source-changed", lambda file: rewrite(file, lambda samples: samples // 2)),
    ("recording cut", "recording", "source-changed", lambda file: file.write_bytes(file.read_bytes()[:-100])),
    ("noise edited", "noise_recording", "source-changed", lambda file: rewrite(file, lambda samples: -samples)),
]


def assert_fails(cli, expected, *arguments):
    status, report = run_json(cli, *arguments)
    assert {each["code"] for each in report["findings"] if each["severity"] == "error"} == set(expected.split())
    assert (status, report["ok"]) == (1, False)
    return report


def test_the_good_benchmark_passes(cli, good, good_corpus):
    status, report = run_json(
        cli, good.folder, "--corpus", good_corpus, "--spec", good.folder / "spec.yaml", "--strict"
    )
    assert (status, report["findings"], report["skipped"]) == (0, [], [])
    assert report["paths"][0]["content_id"] == good.content_id


@pytest.mark.parametrize(("expected", "plant"), [pytest.param(*case[1:], id=case[0]) for case in IN_MANIFEST])
def test_fault_in_manifest(cli, good, tmp_path, expected, plant):
    shutil.copy(good.folder / "manifest.parquet", tmp_path)
    plant(tmp_path)
    assert_fails(cli, expected, tmp_path / "manifest.parquet")


@pytest.mark.parametrize(("expected", "plant"), [pytest.param(*case[1:], id=case[0]) for case in IN_FOLDER])
def test_fault_in_folder(cli, bench, expected, plant):
    plant(bench)
    assert_fails(cli, expected, bench)


@pytest.mark.parametrize(("column", "expected", "plant"), [pytest.param(*case[1:], id=case[0]) for case in IN_CORPUS])
def test_fault_in_corpus(cli, good, good_corpus, tmp_path, column, expected, plant):
    corpus = shutil.copytree(good_corpus, tmp_path / "corpus")
    path = good.manifest.table[column][0][0].as_py()
    plant(corpus / path)
    (finding,) = assert_fails(cli, expected, good.folder / "manifest.parquet", "--corpus", corpus)["findings"]
    assert path in finding["examples"][0]


def test_every_error_is_planted():
    planted = {code for case in (*IN_MANIFEST, *IN_FOLDER, *IN_CORPUS) for code in case[-2].split()}
    # Only a spec can be unmet; test_command.py plants that. test_copies.py has clips that are long enough for copies.
    assert planted | {"spec-unmet", "copy-leak", "tree-invalid"} == {
        name for name, code in CODES.items() if code.severity == "error"
    }


def test_all_faults_are_reported_at_once(cli, bench):
    for plant in (from_training("take"), scale("noise_gain", by=2), stale_scores):
        plant(bench)
    (bench / WAV).unlink()
    report = assert_fails(cli, "take-leak gain wav-missing stale-results", bench)
    leak = report["findings"][0]
    assert leak["count"] == 2
    assert "/test/" in leak["examples"][0] and "/train/" in leak["examples"][0]


@pytest.mark.parametrize(
    ("column", "copied"), [("recording", ("recording_sha256",)), ("noise_recording", ("noise_sha256", "noise_start"))]
)
def test_a_leak_names_both_source_files(good, bench, column, copied):
    from_training(*copied)(bench)
    (error,) = validate_benchmark(bench / "manifest.parquet").errors
    for split in ("train", "test"):
        assert one_clip(good.manifest.table.to_pylist(), split=split)[0][column][0] in error.examples[0]


def test_a_broken_schema_lists_the_rest_as_skipped(bench):
    unsealed(lambda table: table.drop_columns(["path", "take"]))(bench)
    validation = validate_benchmark(bench)
    assert validation.errors[0].examples == ("column path is missing", "column take is missing")
    assert {"leakage", "audit", "audio"} <= {skipped.check for skipped in validation.skipped}


def test_a_path_that_leaves_the_folder_is_not_opened(bench):
    shutil.move(bench / WAV, bench.parent / "outside.wav")
    rewrite(bench.parent / "outside.wav", lambda samples: samples[::-1])
    sealed(lambda rows: where(rows, path=WAV)[0].update(path="audio/../../outside.wav"))(bench)
    assert codes(validate_benchmark(bench)) == {"unsafe-path"}


def test_stretches_of_noise_that_only_touch_do_not_leak(good):
    def edit(rows):
        for number, row in enumerate(sorted(where(rows, snr_db=0.0), key=lambda row: row["rms"])):
            row.update(noise_take="lone", noise_recording=["lone.wav"], noise_sha256=["0" * 64], noise_rate=44100)
            row["noise_start"] = number * row["noise_frames"]

    assert validate_benchmark(edited(good.manifest, edit)).findings == ()


@settings(max_examples=20)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 1), st.integers(0, 30), st.integers(1, 8)), max_size=8))
def test_noise_leaks_are_those_that_comparing_every_pair_finds(good, stretches):
    def edit(rows):
        for number, (in_training, take, start, frames) in enumerate(stretches):
            row = where(rows, snr_db=0.0, split="train" if in_training else "test")[number]
            row.update(noise_take=f"planted{take}", noise_start=10**6 + start, noise_frames=frames)

    leaking = sum(
        any(
            train and other == take and begin < start + frames and start < begin + length
            for train, other, begin, length in stretches
        )
        for in_training, take, start, frames in stretches
        if not in_training
    )
    assert sum(each.count for each in validate_benchmark(edited(good.manifest, edit)).errors) == leaking


def test_under_split_by_recording_a_take_warns_and_a_recording_fails(bench):
    respecified(split_by="recording")(bench)
    from_training("take")(bench)
    validation = validate_benchmark(bench / "manifest.parquet")
    assert validation.ok and [warning.code for warning in validation.warnings] == ["shared-take"]
    from_training("recording", "recording_sha256")(bench)
    assert [error.code for error in validate_benchmark(bench / "manifest.parquet").errors] == ["recording-leak"]


def test_takes_are_unique_within_a_machine_only(built, tmp_path):
    machines = ("Pump", "Fan")
    corpus = small_corpus(tmp_path, machines=machines, seconds=0.05)

    def edit(rows):
        update(one_clip(rows, machine="Pump", split="train"), take="1")
        update(one_clip(rows, machine="Fan", split="test"), take="1")

    assert validate_benchmark(edited(built(spec=small_spec(machines), corpus=corpus).manifest, edit)).findings == ()


@pytest.mark.parametrize(
    "overrides",
    [
        ("mix.level=clip", "mix.gain=balanced", "machines.Pump.target.snr_offset_db=-3"),
        ("mix.level=0.02", "audio.sample_rate=11025", "audio.clip_seconds=0.0333", "machines.Pump.source.train=all"),
        ("mix.snr_db=[-30, -24]",),
        ("mix.snr_db=[clean]", "audio.channels=stack"),
    ],
)
def test_other_settings_build_without_errors(built, overrides):
    assert validate_benchmark(built(*overrides)).errors == ()


def test_a_manifest_alone_never_looks_for_audio(bench):
    shutil.rmtree(bench / "audio")
    validation = validate_benchmark(bench / "manifest.parquet")
    assert validation.ok and {skipped.check for skipped in validation.skipped} == {"audio", "results", "sources"}


def test_without_hashing_only_sizes_are_checked(bench):
    rewrite(bench / WAV, lambda samples: samples[::-1])
    assert "audio hashes" in {skipped.check for skipped in validate_benchmark(bench, hash_audio=False).skipped}
    assert validate_benchmark(bench, hash_audio=False).ok
    rewrite(bench / WAV, lambda samples: samples[1:])
    assert codes(validate_benchmark(bench, hash_audio=False)) == {"wav-truncated"}


def test_workers_hash_large_folders_to_the_same_result(bench, monkeypatch):
    from concurrent.futures import ThreadPoolExecutor

    from toyadmos2_builder.base.workers import Workers

    rewrite(bench / WAV, lambda samples: samples[::-1])
    alone = validate_benchmark(bench)
    monkeypatch.setattr("toyadmos2_builder.checks.validate.folder._PARALLEL_BYTES", 0)
    with ThreadPoolExecutor(2) as executor:
        assert validate_benchmark(bench, workers=Workers(executor, 2)) == alone
    assert codes(alone) == {"wav-changed"}


def test_stray_files_are_no_error(bench):
    for name in ("README.md", "audio/.DS_Store", "audio/0dB/._a.wav", "audio/notes.txt"):
        (bench / name).write_text("x")
    assert validate_benchmark(bench).findings == ()


def test_wavs_left_out_on_purpose_are_skipped_and_others_still_missed(bench):
    shutil.rmtree(bench / "audio/clean/Pump/train")
    LeftOut(frozenset({Portion(Snr.parse("clean"), "Pump", "train")})).write(bench)
    validation = validate_benchmark(bench)
    assert validation.ok and "partial download" in dict(validation.skipped)["audio"]
    (bench / WAV).unlink()
    assert validate_benchmark(bench).errors[0].examples == (WAV,)


def test_a_withheld_split_is_skipped(good):
    def edit(rows):
        rows[:] = where(rows, split="train")

    spec = json.loads(json.dumps(good.spec.data))
    for domain in spec["machines"]["Pump"].values():
        domain["test"] = {"normal": 0, "anomaly": 0}
    release = edited(good.manifest, edit, withheld=["test"], spec=spec)
    validation = validate_benchmark(release, spec=small_spec(seed=123), strict=True)
    assert validation.findings == ()
    assert "withholds its test split" in dict(validation.skipped)["leakage"]
    assert codes(validate_benchmark(edited(good.manifest, edit))) == {"count"}


def test_sources_are_found_in_another_format(good, good_corpus, tmp_path):
    for file in good_corpus.rglob("*.wav"):
        copy = (tmp_path / file.relative_to(good_corpus)).with_suffix(".flac")
        copy.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(copy, *soundfile.read(file, dtype="int16"))
    assert validate_benchmark(good.manifest, corpus=tmp_path).findings == ()


_ODD = {
    pa.list_(pa.float64()): st.lists(st.floats() | st.none(), max_size=2),
    pa.string(): st.sampled_from(["", "train", "anomaly", "a\nb", "audio/\0.wav", "audio/" + "x" * 300 + ".wav"]),
    pa.int64(): st.sampled_from([0, -1, 1, 2**63 - 1, -(2**63)]),
    pa.float64(): st.sampled_from([0.0, -1.0, math.nan, math.inf, 1e308, 5e-324]),
    pa.list_(pa.string()): st.lists(st.sampled_from([None, "", "0" * 64]), max_size=2),
    pa.list_(pa.int64()): st.lists(st.sampled_from([None, 0, 2]), max_size=2),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=40)
@given(st.data())
def test_no_value_makes_a_check_crash(good, data):
    changes = {}
    for field in data.draw(st.lists(st.sampled_from(list(good.manifest.table.schema)), min_size=1, max_size=3)):
        # Parquet renames a list's item, which keeps the types equal but changes their hashes.
        odd = next(values for kind, values in _ODD.items() if kind == field.type)
        changes[field.name] = data.draw(odd | st.none() if field.nullable else odd)
    step = data.draw(st.sampled_from([1, 7, 1000]))
    manifest = edited(good.manifest, lambda rows: update(rows[::step], **changes))
    validation = validate_benchmark(type(good)(good.folder, manifest), hash_audio=False)
    assert all("\n" not in text for each in validation.findings for text in (each.message, *each.examples))
