"""Exports and releases of a benchmark that was imported."""

import shutil

import pytest

from tests.dcase.handmade import enter, read_rows
from tests.exchange.challenges import SOURCES, members
from tests.exchange.publishing import CREDITS, FAKE, laid_open, setting
from tests.importing.trees import clip_path, imported, small_tree
from tests.render.helpers import contents, wavs
from toyadmos2_builder import BuilderError, download, evaluate, export, publish

CREDITED = [setting("publish", CREDITS)]


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    """A tree with an underscore in its machine's name, numbers with a gap, and a test clip that is a training clip."""
    tree = small_tree(tmp_path_factory.mktemp("leaky") / "tree/dev_data", machines=["slide_rail"]).parent
    train, test = (tree / "dev_data" / clip_path("slide_rail", "source", it, "normal", 0) for it in ("train", "test"))
    shutil.copyfile(train, test)
    train.rename(train.with_name(train.name.replace("0000", "0917")))
    return tree, imported(tree, tree.parent / "bench").benchmark


@pytest.fixture(scope="module")
def blind(challenge_original, tmp_path_factory):
    result = export(challenge_original, tmp_path_factory.mktemp("blind") / "tree", layout="dcase2025")
    return result.folder, result.ground_truth


@pytest.mark.parametrize("layout", ["dcase2022", "dcase2025"])
def test_an_export_is_the_published_tree(leaky, tmp_path, layout):
    tree, bench = leaky
    export(bench, tmp_path, layout=layout, machine="slide_rail")
    assert wavs(tmp_path) == wavs(tree)
    assert read_rows(tmp_path / "dev_data/slide_rail/attributes_00.csv")[1][1:] == ["spd", "1"]


def test_another_layout_names_the_clips_anew(leaky, tmp_path):
    files = export(leaky[1], tmp_path, layout="dcase2020").files
    assert files["file"].str.fullmatch(r"dev_data/slide-rail/(train|test)/(normal|anomaly)_id_00_\d{8}\.wav").all()
    assert sorted(wavs(tmp_path).values()) == sorted(wavs(leaky[0]).values())


def test_blind_clips_keep_their_names_and_need_labels_for_others(blind, tmp_path):
    bench = imported(blind[0], tmp_path / "bench").benchmark
    assert export(bench, tmp_path / "out", layout="dcase2023").ground_truth is None
    assert wavs(tmp_path / "out") == wavs(blind[0])
    for options in ({"layout": "dcase2021"}, {"layout": "audiofolder"}, {"layout": "dcase2023", "reveal": True}):
        with pytest.raises(BuilderError, match="Clips of Fan were imported without their labels"):
            export(bench, tmp_path / "no", **options)
    assert export(bench, tmp_path / "pump", layout="dcase2021", machine="Pump").blind == ()


def test_imported_ground_truth_goes_out_only_on_request(blind, tmp_path):
    tree, truth = blind
    bench = imported(tree, tmp_path / "bench", ground_truth=truth).benchmark
    export(bench, tmp_path / "out", layout="dcase2025", ground_truth=tmp_path / "truth")
    assert wavs(tmp_path / "out") == wavs(tree)
    entry = enter(tree, tmp_path / "entry", "dcase2022")
    for file in entry.glob("*Pump*"):
        file.unlink()
    ours, theirs = (evaluate(entry, ground_truth=each).official_score for each in (tmp_path / "truth", truth))
    assert ours == theirs
    assert export(bench, tmp_path / "2021", layout="dcase2021").blind == ("Fan",)
    with pytest.raises(BuilderError, match="blind clips of Fan were imported with their ground truth"):
        publish(bench, dry_run=True, overrides=CREDITED)
    allowed = [setting("publish", CREDITS | {"sources": SOURCES})]
    release = publish(bench, dry_run=True, layout="dcase2025", overrides=allowed).release
    assert {name: it for name, it in members(release.folder).items() if name.endswith(".wav")} == wavs(tree)


def test_a_release_has_no_audio_and_the_tree_completes_it(leaky, zenodo, tmp_path, cli):
    tree, bench = leaky
    published = publish(bench, server=FAKE, submit=True, overrides=CREDITED)
    files = contents(published.release.folder)
    assert not published.release.has_audio
    assert not any(mark in laid_open(content) for content in files.values() for mark in (b"WAVEfmt", b"data:audio"))
    assert not any(str(tree.parent).encode() in laid_open(content) for content in files.values())
    assert b"Verdict: `broken`" in files["README.md"]
    with pytest.raises(BuilderError, match="Leave out --corpus"):
        download(published.record, tmp_path / "copy", server=FAKE, corpus=tree)
    assert "toyadmos2 import TREE" in cli("download", published.record, tmp_path / "copy", "--server", FAKE).stdout
    assert imported(tree, tmp_path / "copy").benchmark.content_id == published.release.content_id
