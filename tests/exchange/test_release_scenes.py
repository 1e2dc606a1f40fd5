"""Releases of a benchmark with responses, two loudspeakers, generated noise and supplemental clips."""

import shutil

import numpy as np
import pytest

from tests.builders import write_sound
from tests.exchange.publishing import FAKE, OPEN_SOURCES, audio, build_into, laid_open, open_spec, setting
from tests.render.helpers import contents
from toyadmos2_builder import download, load, publish

ROOMS = {"paths": "rooms", "licence": "CC0-1.0", "credit": "The room lab", "redistribute": True}
WITH_ROOMS = [setting("publish.sources", [*OPEN_SOURCES, ROOMS])]
TRAIN_SEED = 9182736450


def scene_spec(scene):
    test = {"normal": 4, "anomaly": 4}
    source = {"select": {"speed": {"between": [1, 1]}}, "noise": "hiss", "train": 6, "test": test, "scene": scene}
    source["supplemental"] = {"noise": 2, "machine": 2}
    target = {"extends": "source", "select": {"speed": 2}, "noise": "pink", "train": 2}
    return open_spec(train_seed=TRAIN_SEED) | {"machines": {"Pump": {"source": source, "target": target}}}


@pytest.fixture(scope="module")
def corpus(open_corpus, tmp_path_factory):
    corpus = shutil.copytree(open_corpus, tmp_path_factory.mktemp("scenes") / "corpus")
    for number, name in enumerate(("machine", "left", "right")):
        response = np.random.default_rng(number).normal(0, 0.1, (64, 2)) * 0.9 ** np.arange(64)[:, None]
        write_sound(corpus / f"rooms/{name}.wav", response)
    return corpus


@pytest.fixture(scope="module")
def bench(corpus):
    noise = [[{"response": f"rooms/{name}.wav"}] for name in ("left", "right")]
    return build_into(
        corpus.parent / "bench", corpus, scene_spec({"machine": [{"response": "rooms/machine.wav"}], "noise": noise})
    )


def test_a_response_without_a_source_keeps_the_audio_out_and_the_recipe_rebuilds(bench, corpus, zenodo, tmp_path):
    published = publish(bench, server=FAKE, submit=True)
    assert published.release.no_audio_because.startswith("3 recordings are under no entry of publish.sources (rooms/")
    assert download(published.record, tmp_path / "copy", server=FAKE, corpus=corpus, workers=1).validation.ok
    assert audio(tmp_path / "copy") == audio(bench)


def test_the_audio_comes_back_and_the_datasheet_tells_of_it(bench, zenodo, tmp_path, monkeypatch):
    bench = shutil.copytree(bench, tmp_path / "bench", ignore=shutil.ignore_patterns(".toyadmos2"))
    published = publish(bench, server=FAKE, submit=True, overrides=WITH_ROOMS)
    sheet = (published.release.folder / "README.md").read_text()
    assert "| rooms | 3 | CC0-1.0 | The room lab | yes |" in sheet
    assert "| Pump | source | noise | 2 loudspeakers: response rooms/left.wav; response rooms/right.wav |" in sheet
    assert "| speed: 2 | pink | 2 | 4 | 4 | 0 | 0 |" in sheet
    assert "| hiss | 6 | 4 | 4 | 2 | 2 |" in sheet
    copy = tmp_path / "copy"
    assert download(published.record, copy, server=FAKE, split="supplemental", workers=1).validation.ok
    assert set(audio(copy)) == set(load(bench).clips.query("split == 'supplemental'")["path"])
    assert download(published.record, copy, server=FAKE, workers=1).validation.ok
    assert audio(copy) == audio(bench)
    monkeypatch.setenv("CROISSANT_CACHE", str(tmp_path / "cache"))
    import mlcroissant

    rows = list(mlcroissant.Dataset(published.release.folder / "croissant.json").records("clips"))
    assert [row["clips/noise2_gain"] for row in rows] == load(bench).clips["noise2_gain"].tolist()


@pytest.mark.parametrize(("split", "left"), [("test", {"train", "supplemental"}), ("train", {"test"})])
def test_supplemental_clips_are_withheld_with_training(bench, tmp_path, split, left):
    release = publish(bench, dry_run=True, out=tmp_path, withhold=split, overrides=WITH_ROOMS).release
    assert release.has_audio
    assert set(load(tmp_path).clips["split"]) == left
    assert not any(str(TRAIN_SEED).encode() in laid_open(content) for content in contents(tmp_path).values())


def test_a_withheld_release_keeps_its_simulated_room(corpus, tmp_path):
    pytest.importorskip("pyroomacoustics")
    places = {"machine_at": [1, 1, 1], "noise_at": [[2, 2, 1]], "microphones_at": [[1, 1.1, 1], [1, 2, 1]]}
    bench = build_into(
        tmp_path / "bench", corpus, scene_spec({"room": {"size_m": [3, 3, 2.5], "rt60_s": 0.15, **places}})
    )
    release = publish(bench, dry_run=True, withhold="test").release
    assert release.has_audio
    assert "Its rooms are simulated" in " ".join(release.summary)
    rebuilt = build_into(tmp_path / "again", corpus, release.folder / "manifest.parquet")
    assert audio(rebuilt) == {name: content for name, content in audio(bench).items() if "/test/" not in name}
