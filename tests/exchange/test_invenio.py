"""Round trips against Zenodo's real server software. They share one server, so they stay in one file."""

import json
import os
import socket
import socketserver
import struct
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from select import select

import httpx
import pytest

from tests.conftest import ROOT
from tests.exchange.challenges import SOURCES, members
from tests.exchange.publishing import (
    CREDITS,
    SEED,
    Killed,
    audio,
    build_into,
    kill_after,
    laid_open,
    open_spec,
    setting,
)
from tests.render.helpers import contents
from toyadmos2_builder import BuilderError, build, download, evaluate, import_tree, load, publish, score, validate

RECORD_JSON = {"Accept": "application/vnd.inveniordm.v1+json"}


@pytest.fixture
def server(invenio, wire, monkeypatch):
    monkeypatch.setenv("ZENODO_TOKEN", invenio["token"])
    return invenio["url"]


@pytest.fixture
def api(invenio, server):
    with httpx.Client(base_url=f"{server}/api", headers={"Authorization": f"Bearer {invenio['token']}"}) as client:
        client.timeout = 120
        yield client


def sent(wire):
    """All that went to the server, but for the header that has to carry the token."""
    headers = [item for request in wire.requests for item in request.headers.items() if item[0] != "authorization"]
    return repr(headers).encode() + b"".join(str(r.url).encode() + laid_open(r.content) for r in wire.requests)


def drafts_created(wire):
    return sum((request.method, request.url.path) == ("POST", "/api/records") for request in wire.requests)


@contextmanager
def cutting_proxy(server, cuts):
    """Relay TCP to a server. A request with a key of `cuts` in it is reset once, after 40 kB and that key's action."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", httpx.URL(server).port)) as far, suppress(OSError):
                peer, passed, action = {self.request: far, far: self.request}, 0, None
                while chunk := (source := select(list(peer), [], [])[0][0]).recv(8192):
                    if not passed:
                        action = next((cuts.pop(key) for key in list(cuts) if key in chunk.partition(b"\r")[0]), None)
                    peer[source].sendall(chunk)
                    passed += len(chunk)
                    if action and passed > 40_000:
                        action()
                        self.request.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                        self.request.close()
                        return

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_address[1]}"
        finally:
            proxy.shutdown()


def test_round_trip_with_audio_and_a_second_version(server, api, wire, open_benchmark, open_corpus, tmp_path, cli):
    draft = publish(open_benchmark, server=server)
    assert api.get(f"/records/{draft.record}").status_code == 404
    first = publish(open_benchmark, server=server, submit=True)
    assert (first.record, first.uploaded, first.status) == (draft.record, (), "published")
    assert cli("download", first.doi, tmp_path / "first", "--server", server).exit_code == 0
    validation = validate(tmp_path / "first")
    assert (validation.ok, validation.content_id) == (True, load(open_benchmark).content_id)
    assert contents(open_benchmark).items() <= contents(tmp_path / "first").items()
    assert publish(open_benchmark, server=server, submit=True).status == "unchanged"

    build_into(open_benchmark, open_corpus, open_spec(version="1.1.0", mix={"snr_db": ["clean", 0, 6]}))
    wire.requests.clear()
    second = publish(open_benchmark, server=server, submit=True)
    shards = [name for name in wire.files("PUT") if name.startswith("audio.")]
    assert shards == [name for name in second.release.files if ".6dB." in name]
    assert len(shards) == 4
    concept = api.get(f"/records/{first.record}", headers=RECORD_JSON).json()["parent"]["id"]
    newest = download(concept, tmp_path / "second", server=server)
    assert (newest.record, newest.validation.ok) == (second.record, True)
    assert [file.key for file in newest.files] == list(second.release.files)
    assert newest.benchmark.content_id == load(open_benchmark).content_id != validation.content_id


def test_toyadmos2_goes_out_as_a_recipe_and_comes_back_whole(server, api, invenio, wire, data, tmp_path):
    corpus, text = data / "toyadmos2-mini", "<b>bold</b> &amp; <script>"
    domain = {"select": {"channel": 1}, "noise": "N1", "train": 3, "test": {"normal": 2, "anomaly": 2}}
    credits = {"licence": "Our own terms", "description": text, "creators": [*CREDITS["creators"], {"name": "A lab"}]}
    spec = {"spec_version": 1, "name": "mini", "mix": {"snr_db": [0]}, "machines": {"ToyCar": {"source": domain}}}
    benchmark = build_into(tmp_path / "bench", corpus, spec)
    result = publish(benchmark, server=server, submit=True, overrides=[setting("publish", credits)])
    everything = sent(wire)
    assert b"ToyCar_source_train" in everything
    marks = [b"WAVEfmt", b"fLaC", b"data:audio", b"data:image/png", invenio["token"].encode()]
    marks += [wav[5000:5032] for wav in audio(benchmark).values()]
    assert [mark for mark in marks if mark in everything] == []

    metadata = api.get(f"/records/{result.record}", headers=RECORD_JSON).json()["metadata"]
    assert metadata["description"].startswith("<p>&lt;b&gt;bold&lt;/b&gt; &amp;amp; &lt;script&gt;</p>")
    assert metadata["rights"] == [{"title": {"en": "Our own terms"}}]
    assert [creator["person_or_org"]["name"] for creator in metadata["creators"]] == ["Carberry, Josiah", "A lab"]
    back = download(result.url, tmp_path / "back", corpus=corpus, workers=1)
    assert (back.validation.ok, back.left_out, back.benchmark.content_id) == (True, None, load(benchmark).content_id)
    assert audio(tmp_path / "back") == audio(benchmark)


def test_no_uploaded_byte_tells_of_a_withheld_split(server, invenio, wire, open_benchmark, open_corpus, tmp_path):
    result = publish(open_benchmark, server=server, withhold="test", submit=True)
    everything, whole = sent(wire), load(open_benchmark)
    test, train = (whole.clips[whole.clips["split"] == split] for split in ("test", "train"))
    words = {*test["clip_id"], *test["sha256"], *test["recording"].explode(), *test["noise_take"].dropna()}
    words |= {str(SEED), whole.content_id[3:15], invenio["token"]}
    assert [word for word in words if word.encode() in everything] == []
    assert all(name.encode() in everything for name in train["clip_id"])
    back = download(result.url, tmp_path / "back")
    assert (back.validation.ok, back.benchmark.content_id) == (True, result.release.content_id)
    assert audio(tmp_path / "back").keys() == set(train["path"])
    assert load(build_into(tmp_path / "again", open_corpus, tmp_path / "back" / "manifest.parquet")).manifest.withheld
    (open_benchmark / ".toyadmos2" / "publish.json").unlink()
    with pytest.raises(BuilderError, match="--withhold test to keep it back"):
        publish(open_benchmark, server=server, record=result.record, audio=False)


def test_a_kill_after_each_kind_of_step_ends_in_one_record(server, api, wire, open_benchmark, cached_releases):
    created = []

    def killed_at(method, ending, **options):
        wire.once(method, ending, kill_after)
        with pytest.raises(Killed):
            publish(open_benchmark, server=server, audio=False, submit=True, **options)

    def lose_the_id(request, forward):
        created.append(json.loads(forward().read()))
        raise Killed

    def search_then_kill(request, forward):
        """This server has no search engine. So the hits are filled in here."""
        if request.url.path == "/api/user/records":
            return httpx.Response(200, json={"hits": {"hits": created}})
        return kill_after(request, forward) if request.method == "PUT" else forward()

    for fault in (lose_the_id, search_then_kill):
        wire.fault = fault
        with pytest.raises(Killed):
            publish(open_benchmark, server=server, audio=False)
    for step in (("POST", "/files"), ("PUT", "/content"), ("POST", "/commit"), ("POST", "/publish")):
        killed_at(*step)
    first = publish(open_benchmark, server=server, audio=False)
    assert (first.status, first.record) == ("unchanged", created[0]["id"])

    for step in (("POST", "/versions"), ("POST", "/files-import"), ("DELETE", "")):
        killed_at(*step, overrides=["version=2.0.0"])
    second = publish(open_benchmark, server=server, audio=False, submit=True, overrides=["version=2.0.0"])
    assert api.get(f"/records/{second.record}", headers=RECORD_JSON).json()["versions"]["index"] == 2
    assert "results.zip" not in second.uploaded
    assert drafts_created(wire) == 1
    assert publish(open_benchmark, server=server, audio=False, overrides=["version=2.0.0"]).status == "unchanged"


def test_real_resets_and_a_real_kill_in_mid_transfer(server, wire, open_benchmark, cached_releases, tmp_path):
    first, second = (f"audio.test.{snr}.Pump.source.zip" for snr in ("0dB", "clean"))
    cuts = {}
    with cutting_proxy(server, cuts) as proxy:

        def killed_at(key, *arguments):
            with subprocess.Popen([sys.executable, "-m", "toyadmos2_builder", *map(os.fspath, arguments)]) as process:
                cuts[key.encode()] = process.kill
            assert process.returncode == -9

        killed_at(f"draft/files/{first}/content", "publish", open_benchmark, "--server", proxy)
        cuts[f"draft/files/{second}/content".encode()] = lambda: None
        result = publish(open_benchmark, server=proxy, submit=True)
        assert (drafts_created(wire), wire.files("PUT").count(second), wire.pauses) == (0, 2, [1])
        assert "README.md" not in result.uploaded

        killed_at(f"files/{first}/content", "download", result.url, tmp_path / "back")
        assert not (tmp_path / "back" / "manifest.parquet").exists()
        cuts[f"files/{second}/content".encode()] = lambda: None
        assert download(result.url, tmp_path / "back").validation.ok
        assert (wire.files("GET").count(second), cuts) == (2, {})
        assert any("Range" in request.headers for request in wire.requests)
    assert audio(tmp_path / "back") == audio(open_benchmark)


def test_an_upload_past_the_quota_goes_on_once_the_owner_raises_it(
    server, invenio, wire, open_benchmark, cached_releases, monkeypatch
):
    monkeypatch.setenv("ZENODO_TOKEN", invenio["cramped_token"])
    with pytest.raises(BuilderError, match=r"Bucket quota exceeded\. If the draft is out of room, raise its quota at"):
        publish(open_benchmark, server=server)
    assert wire.pauses == []
    *finished, refused = wire.files("PUT")
    record = wire.requests[-1].url.path.split("/")[3]
    owner = {"Authorization": f"Bearer {invenio['cramped_token']}"}
    raised = httpx.post(f"{server}/api/records/{record}/quota-increase", json={"quota_size": "60"}, headers=owner)
    assert raised.is_success, raised.text
    result = publish(open_benchmark, server=server)
    assert (result.record, result.uploaded[0]) == (record, refused)
    assert finished and sorted([*finished, *result.uploaded]) == list(result.release.files)


def test_a_wrong_token_is_named_but_not_shown(server, open_benchmark, cached_releases, cli, monkeypatch):
    monkeypatch.setenv("ZENODO_TOKEN", "hush")
    result = cli("publish", open_benchmark, "--server", server, "--no-audio")
    assert result.exit_code == 1
    assert "403" in result.stderr
    assert "Check that ZENODO_TOKEN" in result.stderr
    assert "hush" not in result.output


def test_the_example_challenge_from_its_stages_to_an_entrys_figures(server, data, tmp_path):
    corpus = [data / "drone", *(f"{name}={data / name}" for name in ("motors", "responses"))]
    spec, options = ROOT / "examples/challenge.yaml", {"report": False, "workers": 1}
    own = build(spec, corpus, tmp_path / "bench", overrides=f"seed={SEED}", **options).benchmark
    # These terms are made up for a server that only this test can reach.
    terms = [setting("publish", CREDITS | {"sources": SOURCES})]

    def release(stage):
        return publish(own, layout="dcase2026", stage=stage, overrides=terms, server=server, submit=True)

    blind = release(None)
    download(blind.record, tmp_path / "tree", server=server)
    unpacked = {name: content for name, content in contents(tmp_path / "tree").items() if "/" in name}
    assert unpacked == members(blind.release.folder)

    imported = import_tree(tmp_path / "tree", tmp_path / "entrant", **options)
    clips = imported.benchmark.clips
    assert sorted(clips["sha256"]) == sorted(own.clips["sha256"])
    assert set(clips.query("machine == 'Motor' and split == 'test'")["label"]) == {"unknown"}
    assert "stray-file" not in {finding.code for finding in imported.validation.findings}
    score(imported.benchmark, "knn", submission=tmp_path / "entry", workers=1)
    for file in tmp_path.glob("entry/knn/clean/*Drone*"):
        file.unlink()
    entered = evaluate(tmp_path / "entry/knn/clean", ground_truth=blind.release.ground_truth).official_score
    known = evaluate(own.folder / "results/knn/scores.parquet", benchmark=own, machine="Motor", rule="dcase2022")
    assert entered == pytest.approx(known.official_score, abs=1e-12)

    over = release("ground-truth")
    assert [name for name in over.uploaded if name.endswith(".zip")] == ["ground_truth.zip"]
    download(over.record, tmp_path / "all", server=server, machine="Motor")
    truth = tmp_path / "all/ground_truth"
    assert evaluate(tmp_path / "entry/knn/clean", ground_truth=truth).official_score == entered
    labelled = import_tree(tmp_path / "all", tmp_path / "labelled", ground_truth=truth, **options).benchmark.clips
    assert len(labelled.merge(own.clips, on=["sha256", "label", "role", "split"])) == len(labelled) == 104
