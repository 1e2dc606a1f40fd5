"""`inspect`, with UMAP replaced by two principal components, since it compiles for long. test_projection.py runs it."""

import csv
import json
import re

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image

from tests.builders import hum, small_corpus, small_spec, write_sound
from tests.reporting.hostile import DOMAIN, MACHINE
from toyadmos2_builder import BuilderError, build, inspect
from toyadmos2_builder.base.tables import read_table
from toyadmos2_builder.reporting.maps.excerpts import Population, Snippet
from toyadmos2_builder.reporting.maps.features import spectral_features
from toyadmos2_builder.reporting.maps.points import draw_points

pytestmark = pytest.mark.usefixtures("without_umap")


def page_data(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text(encoding="utf-8"))[1])


@pytest.fixture
def without_pictures(monkeypatch):
    monkeypatch.setattr("toyadmos2_builder.reporting.maps.page.draw_map", lambda *arguments: None)


@pytest.fixture(scope="module")
def result(scored, without_umap, tmp_path_factory):
    return inspect(scored, tmp_path_factory.mktemp("maps"), points=600)


def test_there_is_a_map_of_the_whole_of_each_machine_and_of_each_domain(result):
    maps = result.measures
    assert list(maps["scope"]) == ["benchmark", *["machine", "domain", "domain"] * 2]
    assert set(zip(maps["features"], maps["stack"], maps["snr"], strict=True)) == {("log-mel", 5, "clean")}
    assert maps["points"].between(450, 600).all()
    for png in maps["png"]:
        assert Image.open(result.page.parent / png).width > 1000


def test_the_numbers_find_the_whistle_and_the_change_of_speed(result):
    domains = result.measures[result.measures["scope"] == "domain"]
    assert (domains[["sep", "dsup"]] > 0.9).all(axis=None)
    assert domains.loc[domains["domain"] == "source", "shift"].isna().all()
    assert (domains.loc[domains["domain"] == "target", "shift"] > 1.5).all()


def test_a_map_of_several_domains_has_the_mean_of_their_numbers_and_a_narrower_interval(result):
    whole, domains = result.measures.iloc[0], result.measures[result.measures["scope"] == "domain"]
    for name in ("sep", "dsup"):
        assert whole[name] == pytest.approx(domains[name].mean(), abs=1e-4)
        assert 0.5 < domains[f"{name}_low"].max() < whole[f"{name}_low"] < whole[name] <= whole[f"{name}_high"]


def test_every_point_is_in_the_layer_of_its_clips_split_and_label(result):
    data = page_data(result.page)
    for fit in data["fits"]:
        for layer in (layer for view in fit["views"] for layer in view["layers"]):
            part = "_train_" if layer["kind"] == "train" else f"_test_{layer['kind']}"
            assert all(part in data["clips"][fit["clips"][point]]["name"] for point in layer["points"])


def test_a_points_moment_is_the_moment_that_its_sound_holds(tmp_path):
    samples = 0.0005 * np.random.default_rng(0).standard_normal(160_000).astype(np.float32)
    samples[96_000:96_200] *= 30
    excerpt = Snippet(
        Population("normal", None), "a.wav", "a", None, lambda: samples, longest_seconds=1.5, position=0.6
    )
    points = draw_points([excerpt], spectral_features("log-mel", 16000), [1, 5], 1000, 0, lambda amount: None)
    assert points[5].vectors.shape == (47, 640)
    for stack, middle in ((1, slice(None)), (5, slice(256, 384))):
        assert points[stack].seconds[points[stack].vectors[:, middle].sum(axis=1).argmax()] == pytest.approx(
            6, abs=0.03
        )
    sound, start = excerpt.sound(16000)
    (tmp_path / "a.wav").write_bytes(sound)
    heard = soundfile.read(tmp_path / "a.wav")[0]
    assert start + np.abs(heard).argmax() / 16000 == pytest.approx(6, abs=0.02)
    assert np.abs(heard).max() > 0.5


@pytest.mark.usefixtures("without_pictures")
def test_a_seed_gives_one_page_and_another_seed_another(result, scored, tmp_path):
    assert inspect(scored, tmp_path, points=600).page.read_bytes() == result.page.read_bytes()
    assert page_data(inspect(scored, tmp_path, points=600, seed=1).page) != page_data(result.page)


@pytest.mark.usefixtures("without_pictures")
def test_the_command_maps_other_spectra_stacks_and_outside_audio(cli, scored, tmp_path):
    write_sound(tmp_path / "street" / "deep" / "car.flac", np.tile(hum("car", 2, 44100, 90)[:, None], 2), 44100)
    options = ["--features", "log-stft", "--stack", 1, "--stack", 10, "--snr", "0dB", "--points", 100]
    done = cli("inspect", scored.folder, "--out", tmp_path / "out", "--external", tmp_path / "street", *options)
    assert "log-stft, stacks of 10" in done.stdout
    assert re.search(r"\d \(\d\.\d\d-\d\.\d\d\)", done.stdout)
    data = page_data(tmp_path / "out" / "index.html")
    assert [len(fit["x"]) for fit in data["fits"]] == [100] * 6
    lowest = data["fits"][0]["views"][0]["layers"][0]
    assert (lowest["name"], len(lowest["points"])) == ("outside audio: street", 20)
    assert data["clips"][data["fits"][0]["clips"][lowest["points"][0]]]["name"] == "deep/car.flac"


@pytest.mark.usefixtures("without_pictures")
def test_a_table_with_a_row_per_clip_is_mapped_as_it_is(scored, tmp_path):
    clips = scored.clips
    noise = np.random.default_rng(0).standard_normal(len(clips))
    table = pd.DataFrame({"path": clips["path"], "e0": 50.0 * (clips["label"] == "anomaly"), "e1": noise})
    table.to_csv(tmp_path / "mine.csv", index=False)
    maps = inspect(scored, tmp_path / "out", embeddings=tmp_path / "mine.csv").measures
    assert set(zip(maps["features"], maps["stack"], maps["dsup"], strict=True)) == {("mine.csv", 1, 1.0)}
    assert maps["points"][1] == 49


@pytest.mark.usefixtures("without_pictures")
def test_a_benchmarks_series_are_not_mistaken_for_a_fault(tmp_path):
    """Each series has a sound of its own, and so has each toy. Nothing has a fault."""
    corpus, random = small_corpus(tmp_path / "corpus", normals=24, anomalies=12, seconds=0.1), np.random.default_rng(0)
    rows = pd.read_csv(corpus / "recordings.csv", dtype=str).query("speed == '1'")
    rows["series"], rows["toy"] = np.arange(len(rows)) // 3, np.arange(len(rows)) // 3 % 2
    rows.to_csv(corpus / "recordings.csv", index=False)
    source = {"select": {"speed": 1}, "train": 6, "test": {"normal": 18, "anomaly": 12, "damage": ["low", "high"]}}
    spec = {**small_spec(), "mix": {}, "split_by": "take", "machines": {"Pump": {"source": source}}}
    clips = (benchmark := build(spec, corpus, tmp_path / "bench", score=False, report=False, workers=1).benchmark).clips
    series, toys = (clips[name].astype(int) for name in ("attr_series", "attr_toy"))
    table = pd.DataFrame(random.standard_normal((16, 8))[series] + 50 * toys.to_numpy()[:, None]).add_prefix("e")
    table.assign(path=clips["path"].to_numpy()).to_csv(tmp_path / "mine.csv", index=False)
    found = inspect(benchmark, embeddings=tmp_path / "mine.csv").measures.iloc[-1]
    assert found["sep_low"] < 0.5 < found["sep_high"]


def test_hostile_names_stay_text_in_the_spreadsheet(hostile_maps):
    file = hostile_maps.page.with_name("measures.csv")
    with open(file, encoding="utf-8-sig", newline="") as lines:
        assert not any(cell.startswith("=") for row in csv.reader(lines) for cell in row)
    assert (read_table(file).columns["machine"][-1], read_table(file).columns["domain"][-1]) == (MACHINE, DOMAIN)


@pytest.mark.usefixtures("without_pictures")
def test_a_second_run_replaces_its_own_files_and_no_others(scored, tmp_path):
    inspect(scored, tmp_path, points=200, clips=4)
    (tmp_path / "notes.txt").write_text("mine")
    page = inspect(scored, tmp_path, points=200, clips=2).page
    assert len(list(tmp_path.glob("sounds/*"))) == len(page_data(page)["clips"]) == 24
    (tmp_path / "sounds" / "mine.wav").write_text("mine")
    with pytest.raises(BuilderError, match=r"`inspect` did not make.*sounds/mine\.wav"):
        inspect(scored, tmp_path)
    assert (tmp_path / "notes.txt").read_text() == (tmp_path / "sounds" / "mine.wav").read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"snr": 12}, "no SNR '12'. Choose from: 0, clean."),
        ({"stacks": 50}, "Pump gives 0 points of log-mel in stacks of 50"),
        ({"stacks": [0]}, "expected numbers of frames from 1 to 100"),
        ({"features": "logmel"}, "Did you mean 'log-mel'?"),
        ({"points": 10**6}, "expected 100 to 50,000"),
        ({"external": "no such folder"}, "no such folder is not a folder"),
    ],
)
def test_bad_options_are_named(scored, tmp_path, options, message):
    with pytest.raises(BuilderError, match=re.escape(message)):
        inspect(scored, tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_a_clip_shorter_than_the_stack_is_named(caplog):
    clips = {"long.wav": hum("long"), "short.wav": hum("short", 0.1)}
    excerpts = [Snippet(Population("normal", None), path, path, None, clips[path].copy, 1.5, 0) for path in clips]
    points = draw_points(excerpts, spectral_features("log-mel", 16000), [1, 5], 100, 0, lambda amount: None)
    assert [len(set(points[stack].excerpts)) for stack in (1, 5)] == [2, 1]
    (warning,) = caplog.messages
    assert "1 of 2 clips have under 5 frames" in warning
    assert "out: short.wav." in warning
