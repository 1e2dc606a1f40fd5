import csv
import re
import shutil
from collections import namedtuple

import numpy as np
import pytest
import soundfile

from tests.plan.catalogs import named_catalog
from tests.render.helpers import contents
from toyadmos2_builder import BuilderError, load_spec, simulate
from toyadmos2_builder.audio.decode import Header
from toyadmos2_builder.plan.planner import make_plan
from toyadmos2_builder.simulator import simulate as writer
from toyadmos2_builder.simulator.design import make_design
from toyadmos2_builder.spec.load import shipped_names

TINY = {
    "machines": ["ToyCar"],
    "models": ["B"],
    "speeds": [1],
    "microphones": [1, 4],
    "takes": 2,
    "anomaly_takes": 1,
    "noise_takes": 1,
    "seconds": 0.1,
    "seed": 0,
}


def tiny(out, workers=1, **options):
    return simulate(out, **TINY | options, workers=workers)


def test_layout_format_and_levels(tmp_path):
    result = tiny(tmp_path, machines="toycar, ToyTrain", microphones=[4, 8])
    files = contents(tmp_path)
    assert {
        "ToyCar/normal/CN031-carB1-speed1_mic4_00002.wav",
        "ToyCar/anomaly/CA071-carB1-speed1-a-damageH_mic4_00001.wav",
        "ToyTrain/env_noise/N3_mic8_00001.wav",
    } < set(files)
    assert not any(re.match(r"ToyCar.*mic8", path) for path in files)
    assert b"simulated" in files["SIMULATED.txt"]
    levels = {row["filename"]: float(row["rms"]) for row in csv.DictReader(files["stat.csv"].decode().splitlines())}
    assert len(levels) == len(files) - 2 == result.files == result.written == 3 * (4 + 12 + 4)
    for file in tmp_path.rglob("*.wav"):
        samples, rate = soundfile.read(file)
        prefix = f"{file.parts[-3]}_" if file.parent.name == "env_noise" else ""
        assert (rate, samples.shape) == (48000, (4800,))
        assert levels[prefix + file.name] == pytest.approx(np.sqrt(np.mean(samples**2)))
        assert np.abs(samples).max() < 0.5


def test_anomalous_series_have_the_real_names(data):
    with open(data / "toyadmos2-names" / "series.csv") as file:
        real = {(row["folder"], row["series"]) for row in csv.DictReader(file)}
    design = make_design(**TINY | {"machines": "ToyCar,ToyTrain", "models": "A,B,D", "speeds": range(1, 6)})
    ours = {(take.sound.folder, take.sound.name) for take in design.all_takes()}
    assert len({each for each in ours & real if "anomaly" in each[0]}) == 2 * 3 * 60


def test_a_file_depends_on_the_seed_but_not_on_the_rest_of_the_corpus(tmp_path):
    tiny(tmp_path / "small", microphones=[4])
    tiny(tmp_path / "large", takes=3, models=["A", "B"], workers=2)
    tiny(tmp_path / "other", seed=2**130)
    small, large, other = (contents(tmp_path / name) for name in ("small", "large", "other"))
    for path in filter(lambda path: path.endswith(".wav"), small):
        assert small[path] == large[path] != other[path]
    assert len(set(large.values())) == len(large)


def test_a_stopped_run_is_finished_by_the_next(tmp_path, monkeypatch):
    tiny(tmp_path / "whole")
    record, calls = writer.record, []

    def stopping(*arguments):
        calls.append(arguments)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return record(*arguments)

    monkeypatch.setattr(writer, "record", stopping)
    with pytest.raises(KeyboardInterrupt):
        tiny(tmp_path / "out")
    assert not (tmp_path / "out" / "stat.csv").exists()
    next((tmp_path / "out").rglob("*.wav")).write_bytes(b"RIFF")
    assert tiny(tmp_path / "out").written == 40 - 8 + 1
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")
    assert tiny(tmp_path / "out").written == 0


def test_other_options_replace_its_own_files_and_no_others(tmp_path):
    tiny(tmp_path / "fresh", speeds=[2], seed=1)
    tiny(tmp_path / "out")
    mine = tmp_path / "out" / "ToyCar" / "normal" / "CN031-carB1-speed1_mic1_00003.wav"
    mine.write_bytes(b"mine")
    with pytest.raises(BuilderError, match=r"would write: .*00003.wav"):
        tiny(tmp_path / "out", takes=3)
    tiny(tmp_path / "out", speeds=[2], seed=1)
    assert contents(tmp_path / "out") == contents(tmp_path / "fresh") | {f"ToyCar/normal/{mine.name}": b"mine"}


@pytest.mark.parametrize("name", ["stat.csv", "SIMULATED.txt"])
def test_a_folder_of_anothers_is_left_alone(tmp_path, cli, name):
    (tmp_path / name).write_text("mine")
    result = cli("simulate", tmp_path)
    assert result.exit_code == 1
    assert f"not empty: it holds {name}" in result.stderr
    assert [file.name for file in tmp_path.iterdir()] == [name]


def test_a_corpus_too_large_for_the_disk_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(1000))
    with pytest.raises(BuilderError, match=r"needs 385.8 kB, and the disk has 1.0 kB free"):
        tiny(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--machines", "ToyCat"], "Did you mean 'ToyCar'?"),
        (["--speeds", "1,6"], "no speed '6'"),
        (["--models", ""], "no model ''"),
        (["--microphones", "6"], "ToyCar has microphones 1 to 5"),
        (["--takes", "0"], "takes is 0; expected a whole number from 1 to 2,000"),
        (["--anomaly-takes", "2000"], "the limit is 500,000"),
        (["--seconds", "nan"], "expected a number from 0.1 to 60"),
        (["--seed", "-1"], "of 0 or more"),
    ],
)
def test_bad_options(tmp_path, cli, options, message):
    result = cli("simulate", tmp_path / "out", *options)
    assert (result.exit_code, message in result.stderr) == (1, True)
    assert not (tmp_path / "out").exists()


def test_command(tmp_path, cli):
    options = "--machines ToyTrain --models d --speeds 1 --speeds 2 --microphones 5 --takes 1 --anomaly-takes 0"
    result = cli("simulate", tmp_path, *options.split(), "--noise-takes", 0, "--seconds", 0.1, "--workers", 1)
    assert "4 simulated recordings" in result.stdout
    assert len(list(tmp_path.glob("ToyTrain/normal/TN*-carD?-speed[12]_mic5_00001.wav"))) == 4


@pytest.fixture(scope="module")
def default_catalog():
    options = {name: value for name, value in simulate.__kwdefaults__.items() if name != "workers"}
    return named_catalog(make_design(**options).paths(), Header(48000, 48000, 1))


@pytest.mark.parametrize("name", shipped_names())
def test_the_default_corpus_meets_every_shipped_spec_with_lower_counts(default_catalog, name):
    counts = ("train=12", "test.normal=12", "test.anomaly=12")
    overrides = [f"machines.{machine}.source.{count}" for machine in load_spec(name).machines for count in counts]
    spec = load_spec(name, overrides=overrides)
    cells = make_plan(spec, default_catalog).cells()
    asked = sum(12 + 12 * (len(domain.damage) or 1) for domain in spec.domains)
    assert sum(cell.clips for cell in cells if cell.split == "test") == asked
    assert (len(default_catalog.rows), default_catalog.unmatched) == (4888, ())
