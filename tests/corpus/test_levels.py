import numpy as np
import pandas as pd
import pytest

from tests.builders import write_index, write_sound
from toyadmos2_builder import catalog
from toyadmos2_builder.audio.decode import scan
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.corpus.levels import machine_level


def name(take):
    return f"CN001-carA1-speed1_mic1_{take:05}"


def square(root, path, rms):
    write_sound(root / path, np.tile([rms, -rms], 40), subtype="FLOAT")


def level(root, machine="ToyCar"):
    return machine_level(catalog(root), machine, Workers())


def write_stat(root, levels):
    rows = [f"{name(take)}.mp4,{rms}" for take, rms in levels.items()]
    (root / "stat.csv").write_text("\n".join(["filename,rms", *rows, "ToyCar_N1_mic1_00001.mp4,0.9"]))


@pytest.fixture
def root(tmp_path):
    square(tmp_path, f"{name(1)}.wav", 0.125)
    square(tmp_path, f"{name(2)}.wav", 0.375)
    square(tmp_path, "ToyCar/N1_mic1_00001.wav", 0.9)
    square(tmp_path, "TN001-carA1-speed1_mic1_00001.wav", 0.7)
    return tmp_path


def test_the_level_is_the_mean_rms_of_that_machines_recordings(root):
    assert level(root) == (0.25, "measured")


def test_stat_csv_serves_converted_files_and_may_list_more(root):
    write_stat(root, {1: 0.125, 2: 0.375, 3: 0.8})
    assert level(root) == (0.25, "stat.csv")


@pytest.mark.parametrize(
    ("levels", "reason"),
    [
        ({1: 0.125}, "lacks 1 of 2"),
        ({1: 0.125, 2: 0.38}, "0.38, and the audio has 0.375"),
        ({1: 0.125, 2: "nan"}, "impossible"),
        ({1: 0.125, 2: "loud"}, "expected a number"),
    ],
)
def test_an_unfit_stat_csv_gives_way_to_measuring(root, caplog, levels, reason):
    write_stat(root, levels)
    assert level(root) == (0.25, "measured")
    assert reason in caplog.text


def test_one_replaced_file_among_many_is_noticed(tmp_path):
    levels = {take: 0.25 + take / 4096 for take in range(400)}
    for take, rms in levels.items():
        square(tmp_path, f"{name(take)}.wav", rms)
    write_stat(tmp_path, levels)
    assert level(tmp_path).origin == "stat.csv"
    square(tmp_path, f"{name(200)}.wav", 0.75)
    assert level(tmp_path) == (pytest.approx(np.mean(list({**levels, 200: 0.75}.values()))), "measured")


def test_only_changed_files_are_measured_again_and_the_corpus_is_untouched(root, monkeypatch):
    before = sorted(root.rglob("*"))
    level(root)
    decoded = []
    monkeypatch.setattr(
        "toyadmos2_builder.corpus.levels.scan", lambda source, each: decoded.append(source.file) or scan(source, each)
    )
    square(root, f"{name(2)}.wav", 0.625)
    assert level(root).rms == 0.375
    assert decoded == [str(root / f"{name(2)}.wav")]
    assert sorted(root.rglob("*")) == before


@pytest.mark.parametrize("obstacle", ["recordings", "recordings/facts.sqlite"])
def test_a_cache_that_cannot_be_used_costs_only_time(root, tmp_path_factory, monkeypatch, obstacle):
    cache = tmp_path_factory.mktemp("broken")
    monkeypatch.setenv("TOYADMOS2_CACHE", str(cache))
    (cache / obstacle).parent.mkdir(exist_ok=True)
    (cache / obstacle).write_text("not a database" * 99)
    assert level(root).rms == 0.25


def test_each_channel_counts_as_a_recording(tmp_path):
    write_sound(tmp_path / "a.wav", np.tile([[0.125, 0.5], [-0.125, -0.5]], (40, 1)) + 0.25)
    square(tmp_path, "b.wav", 0.125)
    square(tmp_path, "c.wav", 0.0)
    machines = {"a.wav": "Fan", "b.wav": "Fan", "c.wav": "Off"}
    write_index(tmp_path, [{"path": path, "label": "normal", "machine": m} for path, m in machines.items()])
    assert level(tmp_path, "Fan").rms == 0.25
    assert level(tmp_path, "Off").rms == 0


def test_measuring_als_agrees_with_its_stat_csv(data, tmp_path):
    mini = data / "toyadmos2-mini"
    stat = pd.read_csv(mini / "stat.csv")
    expected = pytest.approx(stat[stat["filename"].str.startswith("C")]["rms"].mean(), rel=1e-4)
    assert level(mini) == (expected, "stat.csv")
    assert level(mini / "ToyCar") == (expected, "measured")
