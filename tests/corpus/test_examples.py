from pathlib import Path

import numpy as np
import pytest

from tests.builders import hum, write_sound
from tests.render.helpers import quick_build

EXAMPLES = Path(__file__).parents[2] / "examples"


def built(name, corpus, tmp_path, *overrides):
    result = quick_build(EXAMPLES / name, corpus, tmp_path / "out", overrides=overrides)
    assert not result.validation.errors
    return result.benchmark


def counts(clips):
    return clips.groupby(["domain", "split", "label"]).size().tolist()


def test_indexed(data, tmp_path):
    clips = built("indexed.yaml", data / "drone", tmp_path, "mix.snr_db=[6]").clips
    assert counts(clips) == [108, 36, 108, 108, 36, 4]
    assert set(zip(clips["domain"], clips["attr_route"], strict=True)) == {("source", "square"), ("target", "f8")}
    assert set(clips["noise_kind"].dropna()) == {"rain"}


def test_folders(data, tmp_path):
    clips = built("folders.yaml", data / "motors", tmp_path).clips
    assert counts(clips) == [20, 20, 20, 20, 20, 4]
    speeds = clips[clips["split"] == "test"].groupby(["domain", "label"])["attr_speed"].agg(set).tolist()
    assert speeds == [{"1450", "1650"}] * 2 + [{"1750", "1850"}] * 2


def test_toyadmos2(data, tmp_path):
    clips = built("toyadmos2.yaml", data / "toyadmos2-mini", tmp_path).clips
    assert counts(clips) == [4 * n for n in (12, 6, 8, 12, 6, 2)]
    assert set(zip(clips["domain"], clips["attr_mic_type"], strict=True)) == {
        ("source", "dynamic"),
        ("target", "condenser"),
    }


@pytest.mark.parametrize(("name", "shape"), [("mimii.yaml", (32000,)), ("mimii-stacked.yaml", (32000, 8))])
def test_mimii(data, tmp_path, name, shape):
    benchmark = built(name, data / "mimii", tmp_path)
    assert counts(benchmark.clips) == [5, 5, 5]
    assert benchmark.audio(benchmark.clips.iloc[0]).shape == shape


def test_toyadmos2019(tmp_path):
    for channel in (1, 2):
        for n in range(1, 27):
            for case in (1, 2):
                for folder, condition in (("NormalSound_IND", "normal"), ("AnomalousSound_IND", f"ab0{n % 2 + 1}")):
                    name = f"1{case}000{channel}{n:04}_ToyCar_case{case}_{condition}_IND_ch{channel}_{n:04}.wav"
                    write_sound(tmp_path / f"c/ToyCar/case{case}/{folder}/{name}", hum(name, 0.05, 48000), 48000)
        for n in (1, 2):
            name = f"10002{channel}000{n}_ToyCar_caseAll_noise_CNT_ch{channel}_000{n}.wav"
            noise = np.random.default_rng([channel, n]).normal(0, 0.05, 24000)
            write_sound(tmp_path / f"c/ToyCar/EnvironmentalNoise_CNT/{name}", noise, 48000)
    clips = built("toyadmos2019.yaml", tmp_path / "c", tmp_path).clips
    assert counts(clips) == [2 * n for n in (20, 20, 6, 20, 20, 4)]
    assert set(clips["attr_defect"].dropna()) == {"ab01", "ab02"}
    assert clips["take"].str.fullmatch(r"case[12]-(normal|ab0[12])-\d{4}").all()
