"""Downloads from a server in memory: parts, faults, kills, and records that are not what they say."""

import io
import json
import shutil
import zipfile
from itertools import count
from pathlib import Path

import httpx
import pyarrow as pa
import pytest

from tests.exchange.publishing import FAKE, Killed, audio, kill_after
from tests.render.helpers import contents
from toyadmos2_builder import BuilderError, download, load, publish
from toyadmos2_builder.benchmark.manifest.store import Manifest

SHARD = "audio.train.clean.Pump.source.zip"
PAGE = "<html><body>Bad gateway</body></html>"


@pytest.fixture(scope="module")
def released(open_original, tmp_path_factory):
    """The files of a release with audio (True) and of one without."""
    benchmark = shutil.copytree(open_original, tmp_path_factory.mktemp("released") / "bench")
    return {
        audio: contents(publish(benchmark, dry_run=True, server=FAKE, audio=audio).release.folder)
        for audio in (True, False)
    }


@pytest.fixture
def record(zenodo, released):
    return zenodo.add(published=True, files=dict(released[True]), metadata={"title": "Small pumps"})


@pytest.fixture
def recipe(zenodo, released):
    return zenodo.add(published=True, files=dict(released[False]))


@pytest.fixture
def other(zenodo):
    files = {"car A.zip": b"a" * 5000, "car_B.zip": b"b" * 1_500_000, "[1]#LICENSE?.pdf": b"terms"}
    return zenodo.add(published=True, files=files, metadata={"title": "Toys\x1b[2J"})


@pytest.fixture
def out(tmp_path):
    return tmp_path / "deep" / "out"


def get(record, out, **options):
    return download(record.id, out, server=FAKE, workers=1, **options)


def cut_after(size):
    def fault(request, forward):
        whole = forward()

        def body():
            yield whole.content[:size]
            if len(whole.content) > size:
                raise httpx.ReadError("Connection reset by peer")

        return httpx.Response(whole.status_code, content=body())

    return fault


def rezipped(content, change, compression=zipfile.ZIP_STORED):
    source, target = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(target, "w", compression) as archive:
        for name, member in change({name: source.read(name) for name in source.namelist()}).items():
            archive.writestr(name, member)
    return target.getvalue()


def test_a_download_is_the_benchmark_and_sends_no_token(record, out, open_original, wire, cli):
    result = cli("download", f"{FAKE}/records/{record.concept}", out)
    assert result.exit_code == 0
    assert load(open_original).content_id in result.stdout
    assert contents(open_original).items() <= contents(out).items()
    assert not any("Authorization" in request.headers for request in wire.requests)
    assert not (out / ".toyadmos2" / "download").exists()


def test_parts_are_recorded_and_add_up(record, out, open_original, wire):
    first = get(record, out, split="test", snr="0 dB", machine="Pump")
    assert sorted(first.fetched) == ["audio.test.0dB.Pump.source.zip", "audio.test.0dB.Pump.target.zip"]
    assert {name.rpartition("/")[0] for name in audio(out)} == {"audio/0dB/Pump/test"}
    assert first.validation.ok
    assert any(
        "left out clean/Pump/test, clean/Pump/train, 0dB/Pump/train" in str(skip) for skip in first.validation.skipped
    )
    assert first.benchmark.content_id == load(open_original).content_id
    with pytest.raises(BuilderError, match="lacks audio"):
        publish(out, dry_run=True, server=FAKE)
    assert get(record, out, snr=[None]).left_out.describe().endswith("left out 0dB/Pump/train")
    last = get(record, out)
    assert (len(last.fetched), last.left_out) == (2, None)
    assert audio(out) == audio(open_original)


def test_a_second_run_mends_audio_and_keeps_the_users_results(record, out, open_original):
    get(record, out)
    wav = next(out.glob("audio/clean/Pump/train/Pump_source*"))
    wav.write_bytes(wav.read_bytes()[:-2] + b"\x7f\x7f")
    (out / "report.html").write_text("made again")
    assert get(record, out).fetched == (SHARD,)
    assert audio(out) == audio(open_original)
    assert (out / "report.html").read_text() == "made again"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"machine": "Pmp"}, "Did you mean 'Pump'"),
        ({"snr": 6}, "no SNR '6'.*0, clean"),
        ({"split": "dev"}, "test, train"),
        ({"split": "test", "files": "*"}, "--files fetches files as they are"),
    ],
)
def test_a_selection_that_matches_nothing_names_the_choices(record, out, options, message):
    with pytest.raises(BuilderError, match=message):
        get(record, out, **options)
    assert get(record, out, split="train").validation.ok


def test_a_recipe_is_rebuilt_from_the_corpus(recipe, out, open_corpus, open_original, tmp_path, cli):
    assert "run this again with --corpus" in cli("download", recipe.id, out, "--server", FAKE).stdout
    assert audio(out) == {}
    (tmp_path / "empty").mkdir()
    with pytest.raises(BuilderError):
        get(recipe, out, corpus=tmp_path / "empty")
    with pytest.raises(BuilderError, match="a rebuild makes all of it"):
        get(recipe, out, corpus=open_corpus, split="test")
    for corpus in (open_corpus, None):
        result = get(recipe, out, corpus=corpus)
        assert (result.validation.ok, result.left_out) == (True, None)
        assert result.benchmark.content_id == load(open_original).content_id
        assert audio(out) == audio(open_original)
        assert (out / "results" / "metrics.csv").is_file()


def test_a_kill_at_any_request_leaves_no_manifest_and_is_finished_by_a_second_run(record, out, wire):
    get(record, out)
    expected, steps = contents(out), len(wire.requests)
    assert steps == 16
    for step in range(steps):
        shutil.rmtree(out)
        wire.requests.clear()
        numbers = count()
        wire.fault = lambda r, forward, n=numbers, at=step: kill_after(r, forward) if next(n) == at else forward()
        with pytest.raises(Killed):
            get(record, out)
        assert not (out / "manifest.parquet").exists()
        assert get(record, out).validation.ok
        assert contents(out) == expected
        assert len(wire.requests) <= steps + 2


@pytest.mark.parametrize("last", ["download.json", "0002.wav", "metrics.csv", "README.md", "manifest.parquet"])
def test_a_kill_while_files_are_put_in_place_is_finished_by_a_second_run(record, out, open_original, monkeypatch, last):
    replace = Path.replace

    def dying(source, target):
        if target.name.endswith(last):
            shutil.copyfile(source, target.with_name(".0123456789ab.part"))
            raise Killed
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Path, "replace", dying)
        get(record, out)
    assert not (out / "manifest.parquet").exists()
    assert get(record, out).validation.ok
    assert contents(open_original).items() <= contents(out).items()


def test_a_download_that_keeps_breaking_goes_on_from_where_it_was(other, out, wire):
    wire.once("GET", "/content", cut_after(500), times=99)
    get(other, out, files="car A.zip")
    assert contents(out) == {"car A.zip": other.files["car A.zip"]}
    assert [request.headers.get("Range") for request in wire.requests[1:]] == [
        None,
        *(f"bytes={start}-" for start in range(500, 5000, 500)),
    ]


def test_a_server_that_ignores_range_starts_the_file_again(record, out, wire):
    def fault(request, forward):
        return httpx.Response(200, content=record.files[SHARD]) if wire.pauses else cut_after(999)(request, forward)

    wire.once("GET", f"{SHARD}/content", fault, times=2)
    assert get(record, out).validation.ok
    assert wire.files("GET").count(SHARD) == 2


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ({"status_code": 200, "html": PAGE}, "an HTML page in place of the file"),
        ({"status_code": 403, "html": PAGE}, "403 with an HTML page"),
        ({"status_code": 502, "html": PAGE}, "502 with an HTML page"),
        ({"status_code": 200, "content": b"z" * 5000}, "size and md5"),
        ({"status_code": 302, "headers": {"Location": "http://127.0.0.1:1/x"}}, "not encrypted"),
    ],
)
def test_what_is_not_the_file_is_never_saved(other, out, wire, response, message):
    wire.once("GET", "/content", lambda request, forward: httpx.Response(**response), times=99)
    with pytest.raises(BuilderError, match=message):
        get(other, out, files="car A.zip")
    assert contents(out) == {}
    assert sum(part.stat().st_size for part in out.glob(".toyadmos2/download/*")) == 0


def test_an_endless_reply_is_cut_off(other, out, wire):
    wire.once("GET", "/content", lambda request, forward: httpx.Response(200, content=(b"a" * 999 for _ in count())))
    get(other, out, files="car A.zip")
    assert contents(out) == {"car A.zip": other.files["car A.zip"]}


def first_changed(members, change):
    name = next(iter(members))
    return {**members, name: change(members[name])}


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        (SHARD, lambda members: {**members, "../../evil.wav": b"x"}, "knows no '../../evil.wav'"),
        (SHARD, lambda members: {**members, "manifest.parquet": b"x"}, "knows no 'manifest.parquet'"),
        (SHARD, lambda members: first_changed(members, lambda wav: wav * 2), "of 16,088 bytes"),
        (SHARD, lambda members: first_changed(members, lambda wav: wav[::-1]), "not those in the manifest"),
        (SHARD, lambda members: dict(list(members.items())[1:]), "shards lack audio/clean"),
        ("results.zip", lambda members: {"results/../scores.parquet": b"x"}, "knows no"),
        ("results.zip", lambda members: {"../evil": b"x"}, "knows no"),
    ],
)
def test_an_archive_that_does_not_fit_the_manifest_is_refused(record, out, tmp_path, key, change, message):
    record.files[key] = rezipped(record.files[key], change)
    with pytest.raises(BuilderError, match=message):
        get(record, out, snr="clean", split="train")
    assert all(name.startswith(("deep/out/audio/clean/", "deep/out/.toyadmos2/")) for name in contents(tmp_path))


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("results.zip", lambda old: rezipped(old, dict, zipfile.ZIP_DEFLATED), "is compressed"),
        (SHARD, lambda old: old[:5000], "cannot be read as a zip"),
        ("manifest.parquet", lambda old: old[:5000], "cannot be read as Parquet"),
        ("toyadmos2-release.json", lambda old: b"[]", "is damaged"),
        ("toyadmos2-release.json", lambda old: old.replace(b"v1:", b"v0:"), "content ids differ"),
        ("toyadmos2-release.json", lambda old: old.replace(b"source.zip", b"x"), "The record lacks"),
        ("toyadmos2-release.json", lambda old: b'{"toyadmos2_release": 2}', "upgrade toyadmos2-builder"),
    ],
)
def test_a_damaged_release_is_refused(record, out, key, change, message):
    record.files[key] = change(record.files[key])
    with pytest.raises(BuilderError, match=message):
        get(record, out, snr="clean", split="train")
    assert not (out / "manifest.parquet").exists()


def test_a_manifest_whose_paths_leave_the_folder_is_refused(record, out, open_original, tmp_path):
    manifest = load(open_original).manifest
    paths = pa.array(["audio/../../evil.wav", *manifest.table["path"].to_pylist()[1:]])
    Manifest.seal(manifest.table.set_column(0, "path", paths), manifest.metadata).write(tmp_path / "hostile")
    record.files["manifest.parquet"] = (tmp_path / "hostile").read_bytes()
    with pytest.raises(BuilderError, match="not a WAV inside audio/"):
        get(record, out)
    assert list(tmp_path.rglob("*.wav")) == []


def test_a_folder_with_other_files_is_left_alone(record, recipe, out):
    out.mkdir(parents=True)
    (out / "notes.txt").write_text("mine")
    with pytest.raises(BuilderError, match=r"not empty: it holds notes\.txt"):
        get(record, out)
    assert [path.name for path in out.iterdir()] == ["notes.txt"]
    (out / "notes.txt").rename(out / ".DS_Store")
    get(recipe, out)
    before = contents(out)
    with pytest.raises(BuilderError, match=f"holds the benchmark of {FAKE}/records/{recipe.id}"):
        get(record, out)
    assert contents(out) == before


def test_a_download_larger_than_the_disk_does_not_start(record, out, wire, monkeypatch):
    usage = shutil.disk_usage(out.parent.parent)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=1000))
    with pytest.raises(BuilderError, match="this needs"):
        get(record, out)
    assert SHARD not in wire.files("GET")


def test_any_other_record_is_listed_and_fetched_by_glob(other, out, cli, wire):
    listing = cli("download", other.id, out, "--server", FAKE).stdout
    assert "car_B.zip 1.5 MB" in " ".join(listing.split())
    assert "\x1b" not in listing
    assert not out.exists()
    assert cli("download", other.id, out, "--server", FAKE, "--files", "car*").exit_code == 0
    assert get(other, out, files=["*A.zip", "[1]#LICENSE?.pdf"]).fetched == ("[1]#LICENSE?.pdf",)
    assert contents(out) == other.files
    with pytest.raises(BuilderError, match=r"No file of the record matches '\*\.tar'"):
        get(other, out, files="*.tar")
    with pytest.raises(BuilderError, match="is none"):
        get(other, out, split="test")
    (out / "car A.zip").write_text("edited")
    with pytest.raises(BuilderError, match="differs from the record's file"):
        get(other, out, files="*")
    assert (out / "car A.zip").read_text() == "edited"


def test_file_names_never_leave_the_folder(zenodo, out, tmp_path):
    keys = ("../evil.txt", f"{tmp_path}/evil", ".toyadmos2/lock", "a\\..\\b", "C:evil", "x" * 300, "a\nb")
    record = zenodo.add(published=True, files={key: key.encode() for key in keys})
    get(record, out, files="*")
    assert sorted(contents(out).values()) == sorted(record.files.values())
    assert not any("/" in name for name in contents(out))
    assert all(name.startswith("deep/out/") for name in contents(tmp_path))


@pytest.mark.parametrize(
    ("name", "status", "exit_code", "text"),
    [
        ("record-open.json", 200, 0, "9 files, 56.2 MB"),
        ("record-restricted.json", 200, 1, "has no open files"),
        ("error-404.json", 404, 1, "has no published record 5"),
        ("error-410.json", 410, 1, "Record deleted"),
    ],
)
def test_replies_recorded_from_zenodo(data, zenodo, wire, out, cli, name, status, exit_code, text):
    body = json.loads((data / "zenodo-replies" / name).read_bytes())
    wire.fault = lambda request, forward: httpx.Response(status, json=body)
    result = cli("download", 5, out, "--server", FAKE)
    assert result.exit_code == exit_code
    assert text in result.output
