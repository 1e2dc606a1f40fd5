"""A build resumes, does no work twice, and loses nothing."""

import errno
import os
import shutil
import sqlite3
import threading
from collections import namedtuple
from contextlib import closing

import pytest

from tests.builders import hum, small_corpus, small_spec, write_sound
from tests.render.helpers import contents, quick_build
from toyadmos2_builder import validate
from toyadmos2_builder.base.errors import AudioError, BuilderError, FolderError, PlanError
from toyadmos2_builder.benchmark.guard import locked
from toyadmos2_builder.render import mixer

SIX_DB = ["mix.snr_db=[clean, 6]"]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return small_corpus(tmp_path_factory.mktemp("corpus"), seconds=0.1)


@pytest.fixture(scope="module")
def fresh(corpus, tmp_path_factory):
    """What builds into new folders give: for the spec as it is, and at 6 dB."""
    folders = (tmp_path_factory.mktemp("fresh"), tmp_path_factory.mktemp("fresh"))
    quick_build(small_spec(), corpus, folders[0])
    quick_build(small_spec(), corpus, folders[1], overrides=SIX_DB)
    return [contents(folder) for folder in folders]


@pytest.fixture
def out(corpus, tmp_path):
    return quick_build(small_spec(), corpus, tmp_path / "out").benchmark.folder


def fail_after(monkeypatch, owner, name, calls, error):
    original, left = getattr(owner, name), iter(range(calls))

    def failing(*arguments):
        if next(left, None) is None:
            raise error
        return original(*arguments)

    monkeypatch.setattr(owner, name, failing)


def test_a_stopped_build_resumes(corpus, fresh, tmp_path, monkeypatch):
    out = tmp_path / "out"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        fail_after(patch, mixer, "write_wav", 70, KeyboardInterrupt())
        quick_build(small_spec(), corpus, out)
    assert contents(out) == {}
    os.truncate(min((out / ".toyadmos2/staged").iterdir(), key=os.path.getmtime), 100)

    assert 98 - 70 < quick_build(small_spec(), corpus, out).rendered < 60
    assert contents(out) == fresh[0]
    assert not any((out / ".toyadmos2/staged").iterdir())


@pytest.mark.parametrize("same", [False, True])
def test_a_build_stopped_while_it_moves_files_is_finished_later(corpus, fresh, out, monkeypatch, same):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        fail_after(patch, shutil, "move", 20, KeyboardInterrupt())
        quick_build(small_spec(), corpus, out, overrides=SIX_DB)
    assert not (out / "manifest.parquet").exists()
    quick_build(small_spec(), corpus, out, overrides=SIX_DB if same else ())
    assert contents(out) == fresh[same]


def test_damaged_wavs_are_made_again(corpus, fresh, out):
    cut, edited, removed = sorted(out.glob("audio/*/*/*/*.wav"))[:3]
    os.truncate(cut, 100)
    before = edited.stat()
    edited.write_bytes(edited.read_bytes()[:-2] + b"\x7f\x7f")
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    removed.unlink()
    assert quick_build(small_spec(), corpus, out).rendered == 3
    assert contents(out) == fresh[0]


def test_only_what_is_new_is_rendered(corpus, fresh, out):
    assert quick_build(small_spec(), corpus, out).rendered == 0
    assert quick_build(small_spec(), corpus, out, overrides=SIX_DB).rendered == 49
    assert contents(out) == fresh[1]
    assert not (out / "audio/0dB").exists()

    spec = small_spec()
    spec["machines"]["Pump"]["late"] = {"extends": "source", "train": 1, "test": {"normal": 1, "anomaly": 1}}
    assert quick_build(spec, corpus, out, overrides=SIX_DB).rendered <= 3, "its clips are the source's"
    assert contents(out) == contents(
        quick_build(spec, corpus, out.with_name("anew"), overrides=SIX_DB).benchmark.folder
    )


def test_renamed_domains_render_nothing_even_if_they_swap_names(corpus, out):
    source, target = small_spec()["machines"]["Pump"].values()
    for first, second in (("usual", "fast"), ("fast", "usual")):
        domains = {first: {**source, "role": "source"}, second: {**target, "extends": first}}
        spec = {**small_spec(), "machines": {"Pump": domains}}
        assert quick_build(spec, corpus, out).rendered == 0
        assert contents(out) == contents(quick_build(spec, corpus, out.with_name(first)).benchmark.folder)


def test_linked_touched_and_moved_files_render_nothing(corpus, tmp_path):
    corpus, out = shutil.copytree(corpus, tmp_path / "corpus"), tmp_path / "out"
    first = quick_build(small_spec(), corpus, out).benchmark
    shutil.copytree(out / "audio", tmp_path / "linked", copy_function=os.link)
    shutil.copytree(corpus, tmp_path / "linked-corpus", copy_function=os.link)
    (out / first.clips.path[0]).touch()
    for root in (corpus, tmp_path / "linked-corpus"):
        again = quick_build(small_spec(), root, out)
        assert (again.rendered, again.benchmark.content_id) == (0, first.content_id)


def test_an_edit_that_keeps_size_and_time_is_still_seen(corpus, tmp_path):
    corpus, out, level = shutil.copytree(corpus, tmp_path / "corpus"), tmp_path / "out", ["mix.level=0.05"]
    clips = quick_build(small_spec(), corpus, out, overrides=level).benchmark.clips
    for file, rendered in ((out / clips.path[0], 1), (corpus / clips.recording[0][0], 2)):
        before = file.stat()
        file.write_bytes(file.read_bytes()[:-2] + b"\x00\x40")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert quick_build(small_spec(), corpus, out, overrides=level).rendered == rendered


def test_a_changed_recording_is_rendered_again(corpus, tmp_path):
    corpus = shutil.copytree(corpus, tmp_path / "corpus")
    first = quick_build(small_spec(), corpus, tmp_path / "out", overrides=["mix.level=0.05"]).benchmark
    write_sound(corpus / first.clips.recording[0][0], hum("another", 0.1))
    second = quick_build(small_spec(), corpus, tmp_path / "out", overrides=["mix.level=0.05"])
    assert second.rendered == 2
    assert second.benchmark.content_id != first.content_id


def test_a_full_disk_leaves_the_earlier_benchmark_usable(corpus, fresh, out, cli, monkeypatch):
    fail_after(monkeypatch, mixer, "write_wav", 30, OSError(errno.ENOSPC, "No space left on device"))
    result = cli("build", out / "spec.yaml", "--corpus", corpus, "--out", out, "--snr", 6, "--no-score", "--workers", 1)
    assert result.exit_code == 1
    assert "No space left on device. Free some space" in result.stderr
    assert contents(out) == fresh[0]
    assert validate(out).ok


def test_a_disk_that_is_too_small_is_refused_before_rendering(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(1000))
    with pytest.raises(FolderError, match=r"needs 317\.9 kB, and the disk has 1\.0 kB free"):
        quick_build(small_spec(), corpus, tmp_path / "out")


def test_a_bad_recording_or_spec_leaves_the_earlier_benchmark_usable(corpus, fresh, out, tmp_path):
    broken = shutil.copytree(corpus, tmp_path / "broken")
    os.truncate(broken / "Pump/speed2/high_05.wav", 1000)
    with pytest.raises(AudioError, match=r"high_05\.wav: it is cut short"):
        quick_build(small_spec(), broken, out, overrides=SIX_DB)
    with pytest.raises(PlanError):
        quick_build(small_spec(), corpus, out, overrides=["machines.Pump.source.train=99"])
    assert contents(out) == fresh[0]


def test_a_spec_that_cannot_be_met_writes_nothing(corpus, tmp_path):
    with pytest.raises(PlanError):
        quick_build(small_spec(), corpus, tmp_path / "out", overrides=["machines.Pump.source.train=99"])
    assert not (tmp_path / "out").exists()


def test_a_second_build_is_refused_while_the_first_runs(corpus, fresh, out):
    errors = []

    def second():
        try:
            quick_build(small_spec(), corpus, out, overrides=SIX_DB)
        except FolderError as error:
            errors.append(str(error))

    with locked(out):
        thread = threading.Thread(target=second)
        thread.start()
        thread.join()
    assert "is in use" in errors[0]
    assert contents(out) == fresh[0]


@pytest.mark.parametrize("name", ["thesis.tex", "spec.yaml", "manifest.parquet", "audio/clean/mine.wav"])
def test_a_folder_with_other_files_is_refused(corpus, tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(FolderError, match=r"not a benchmark|not empty"):
        quick_build(small_spec(), corpus, tmp_path)
    assert contents(tmp_path) == {name: b"mine"}
    assert not (tmp_path / ".toyadmos2").exists()


def test_a_folder_that_another_command_filled_is_refused(corpus, tmp_path):
    with locked(tmp_path):
        write_sound(tmp_path / "ToyCar/normal/a.wav", hum("a"))
    with pytest.raises(FolderError, match="not empty: it holds ToyCar"):
        quick_build(small_spec(), corpus, tmp_path)


def test_the_corpus_is_never_written_to(corpus, out):
    with pytest.raises(FolderError, match="lies inside"):
        quick_build(small_spec(), corpus, corpus / "bench")
    with pytest.raises(FolderError, match="which this build replaces"):
        quick_build(small_spec(), out / "audio/clean", out)


def test_an_edited_spec_is_never_lost(corpus, fresh, out, caplog):
    file = out / "spec.yaml"
    edited = file.read_bytes().replace(b"seed: 0", b"seed: 5  # the best of ten")
    file.write_bytes(edited)
    assert quick_build(file, corpus, out).benchmark.spec.seed == 5
    assert file.read_bytes() == edited
    assert not caplog.records

    quick_build(small_spec(), corpus, out)
    assert "spec.edited-1.yaml" in caplog.text
    file.write_bytes(b"half: [finished")
    quick_build(small_spec(), corpus, out)
    assert contents(out) == fresh[0] | {"spec.edited-1.yaml": edited, "spec.edited-2.yaml": b"half: [finished"}


def test_a_journal_cannot_claim_a_file_outside_the_folder(corpus, out):
    mine = out.parent / "mine.wav"
    mine.write_text("mine")
    with closing(sqlite3.connect(out / ".toyadmos2/journal.sqlite")) as journal, journal:
        journal.executemany("INSERT INTO owned VALUES (?)", [("../mine.wav",), (str(mine),)])
    quick_build(small_spec(), corpus, out)
    assert mine.exists()


@pytest.mark.parametrize("journal", ["kept", "lost"])
def test_a_users_files_in_a_benchmark_survive(corpus, fresh, out, journal):
    mine = {"notes.txt": b"a", "audio/0dB/Pump/train/notes.txt": b"b", "results/mine/scores.parquet.txt": b"c"}
    for name, data in mine.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(data)
    if journal == "lost":
        shutil.rmtree(out / ".toyadmos2")
    quick_build(small_spec(), corpus, out, overrides=SIX_DB)
    assert contents(out) == fresh[1] | mine


def test_a_users_wav_is_neither_overwritten_nor_removed(corpus, out):
    mine = out / "audio/6dB/Pump/train/Pump_source_train_normal_0001.wav"
    write_sound(mine, hum("mine"))
    before = contents(out)
    with pytest.raises(FolderError, match="files that `build` did not make"):
        quick_build(small_spec(), corpus, out, overrides=SIX_DB)
    with pytest.raises(BuilderError, match="not valid"):
        quick_build(small_spec(), corpus, out)
    assert contents(out) == before


def test_a_damaged_manifest_is_replaced(corpus, fresh, out):
    os.truncate(out / "manifest.parquet", 500)
    assert quick_build(small_spec(), corpus, out).rendered == 0
    assert contents(out) == fresh[0]


def test_results_go_when_the_benchmark_changes_and_stay_when_it_does_not(corpus, tmp_path):
    quick_build(small_spec(baseline={"detector": "knn"}), corpus, tmp_path, score=True)
    quick_build(small_spec(description="The same clips."), corpus, tmp_path)
    assert (tmp_path / "results/knn/scores.parquet").exists()
    quick_build(small_spec(seed=1), corpus, tmp_path)
    assert not (tmp_path / "results").exists()
