"""How much audio `catalog` says that there is."""

import numpy as np

from tests.builders import write_index, write_sound
from tests.corpus.trees import empty_files
from toyadmos2_builder import dry_run
from toyadmos2_builder.corpus import lengths


def lines(result):
    return [line.split() for line in result.stdout.splitlines()]


def test_the_clips_to_be_had_are_those_that_a_plan_gets(tmp_path, cli):
    write_sound(tmp_path / "a.wav", np.zeros((20000, 2)), 8000)
    write_sound(tmp_path / "b.wav", np.zeros(44099), 44100)
    write_index(tmp_path, [{"path": name, "machine": "Fan", "label": "normal"} for name in ("a.wav", "b.wav")])
    shown = lines(cli("catalog", tmp_path, "--clip-seconds", 0.5))
    for line in ("at 8000 Hz 1 - -", "44100 Hz 1 - -", "with 2 ch 1 - -", "length 1 to 2.5 s - -", "time 0:00:03 - -"):
        assert line.split() in shown
    domains = {"source": {"select": {"channel": 1}, "train": "all", "test": 0}}
    plan = dry_run(
        {"spec_version": 1, "name": "x", "audio": {"clip_seconds": 0.5}, "machines": {"Fan": domains}}, tmp_path
    )
    assert f"clips of 0.5 s {len(plan.clips)} - -".split() in shown


def test_a_sample_stands_for_files_that_are_alike(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(lengths, "SAMPLE", 2)
    names = [f"CN001-carA1-speed1_mic1_{number:05}.wav" for number in range(5)]
    for name in names:
        write_sound(tmp_path / name, np.zeros(16000))
    assert "Only 2 files were opened" in cli("catalog", tmp_path).stdout
    write_sound(tmp_path / names[-1], np.zeros(32000))
    result = cli("catalog", tmp_path)
    assert "were opened" not in result.stdout
    assert ["clips", "of", "2", "s", "1", "-", "-"] in lines(result)


def test_a_damaged_file_hides_only_the_lengths(tmp_path, cli):
    result = cli("catalog", empty_files(tmp_path, "CN001-carA1-speed1_mic1_00001.mp4"))
    assert (result.exit_code, "Lengths are not shown" in result.stdout) == (0, True)
