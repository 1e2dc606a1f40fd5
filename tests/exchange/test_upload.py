"""Uploads to a server in memory, under every fault that the real test server cannot show."""

import logging
import shutil
import time
from itertools import count

import httpx
import pytest

from tests.exchange.publishing import FAKE, TOKEN, Killed, kill_after, kill_before
from tests.exchange.zenodo_fake import reply
from tests.render.helpers import contents
from toyadmos2_builder import BuilderError, load, publish

PAGE = "<html><body><h1>No way</h1></body></html>"
V2 = ["version=2.0.0"]


@pytest.fixture
def bench(open_benchmark, zenodo, cached_releases):
    return open_benchmark


def upload(bench, **options):
    return publish(bench, server=FAKE, **{"audio": False, **options})


def answer(status, **response):
    return lambda request, forward: httpx.Response(status, **response)


def reset_after(request, forward):
    forward()
    raise httpx.ReadError("Connection reset by peer")


def at_request(number, fault):
    numbers = count()
    return lambda request, forward: fault(request, forward) if next(numbers) == number else forward()


def test_only_a_confirmed_submit_makes_a_draft_public(bench, zenodo, wire, cli):
    command = ("publish", bench, "--server", FAKE, "--no-audio")
    assert f"Draft: {FAKE}/uploads/102" in cli(*command, "--yes").stdout
    assert "Uploaded 0 of 10 files" in cli(*command, "--submit", input="n\n").stdout
    assert cli(*command, "--submit", input="").exit_code == 1
    assert len(zenodo.drafts) == len(zenodo.records) == 1
    assert "DOI: 10.5281/zenodo.102" in cli(*command, "--submit", input="y\n").stdout
    wire.requests.clear()
    assert "Already published, and unchanged" in cli(*command, "--submit", "--yes").stdout
    assert {request.method for request in wire.requests} == {"GET"}


@pytest.mark.parametrize(("fault", "version"), [(kill_after, 1), (kill_after, 2), (reset_after, 2)])
def test_a_kill_or_reset_at_any_request_ends_in_one_right_record(bench, zenodo, wire, fault, version):
    benchmark, options = load(bench), {"submit": True, "overrides": V2 if version == 2 else []}
    ledger = bench / ".toyadmos2" / "publish.json"
    ledger.write_text("{}")
    if version == 2:
        upload(benchmark, submit=True)
    records, entries = dict(zenodo.records), ledger.read_text()

    def start():
        zenodo.records = dict(records)
        ledger.write_text(entries)
        wire.requests.clear()

    start()
    files = contents(upload(benchmark, **options).release.folder)
    steps = len(wire.requests)
    assert steps > 30
    for step in range(steps):
        start()
        wire.fault = at_request(step, fault)
        if fault is kill_after:
            with pytest.raises(Killed):
                upload(benchmark, **options)
        result = upload(benchmark, **options)
        assert (len(zenodo.records), zenodo.drafts) == (version, []), step
        assert zenodo.records[result.record].files == files, step
        assert len(wire.files("PUT")) <= len(files) + 1, step


def test_a_draft_that_was_never_created_is_created_after_a_kill(bench, zenodo, wire):
    other = zenodo.add(metadata={"title": "Unfinished upload of someone else"})
    wire.once("POST", "/records", kill_before)
    with pytest.raises(Killed):
        upload(bench)
    assert upload(bench).record != other.id
    assert (len(zenodo.drafts), other.files) == (2, {})


def test_a_broken_search_does_not_block_the_upload(bench, zenodo, wire, caplog):
    wire.once("POST", "/records", kill_after)
    with pytest.raises(Killed):
        upload(bench)
    wire.once("GET", "/user/records", answer(500, json={}), times=99)
    assert len(upload(bench).uploaded) == 10
    assert f"titled {zenodo.drafts[0].metadata['title']!r}, discard it" in caplog.text


def test_an_earlier_draft_is_reconciled_and_keeps_what_its_owner_added(bench, zenodo):
    draft = zenodo.records[upload(bench, audio=True).record]
    draft.files["report.html"], draft.pending["half.zip"] = b"other", None
    draft.metadata["subjects"] = [{"subject": "pumps"}]
    result = upload(bench, audio=True, withhold="test")
    assert zenodo.drafts == [draft]
    assert (draft.files, draft.pending) == (contents(result.release.folder), {})
    assert not any(name.startswith("audio.") for name in result.uploaded)
    assert draft.metadata["subjects"] == [{"subject": "pumps"}]


def test_a_discarded_draft_is_replaced(bench, zenodo):
    upload(bench)
    zenodo.records.clear()
    assert len(upload(bench).uploaded) == 10
    assert len(zenodo.drafts) == 1


def test_each_server_has_its_own_record(bench, zenodo):
    first = upload(bench).record
    assert publish(bench, server="https://127.0.0.1:2", audio=False).record != first
    assert upload(bench).record == first


def test_a_record_from_another_folder_gets_a_new_version(bench, zenodo, open_original, tmp_path):
    first = upload(bench, submit=True)
    elsewhere = shutil.copytree(open_original, tmp_path / "elsewhere")
    second = upload(elsewhere, record=first.doi, overrides=V2, submit=True)
    assert zenodo.records[second.record].concept == zenodo.records[first.record].concept
    assert "results.zip" not in second.uploaded
    assert (upload(bench, overrides=V2).status, upload(bench, overrides=V2).record) == ("unchanged", second.record)


def test_a_wrong_record_costs_nobody_their_files(bench, zenodo):
    thesis = zenodo.add(files={"thesis.pdf": b"years of work"})
    with pytest.raises(BuilderError, match=r"no release \('thesis.pdf'\)"):
        upload(bench, record=thesis.id)
    with pytest.raises(BuilderError, match="has no record or draft 7"):
        upload(bench, record=7)
    assert (zenodo.drafts, thesis.files) == ([thesis], {"thesis.pdf": b"years of work"})


def test_a_published_record_that_is_no_release_gets_no_new_version(bench, zenodo):
    thesis = zenodo.add(published=True, metadata={"title": "My thesis"}, files={"thesis.pdf": b"first"})
    revision = zenodo.add(thesis.concept, index=2, files={"thesis.pdf": b"revised"})
    with pytest.raises(BuilderError, match=r"\('My thesis'\) shows no release"):
        upload(bench, record=thesis.id, submit=True)
    assert (zenodo.drafts, revision.files) == ([revision], {"thesis.pdf": b"revised"})
    revision.files.clear()
    result = upload(bench, record=revision.id, submit=True)
    assert (result.record, revision.files) == (revision.id, contents(result.release.folder))


def test_a_split_that_only_the_next_versions_draft_withholds_stays_withheld(bench, zenodo, open_original, tmp_path):
    first = upload(bench, submit=True)
    second = upload(bench, withhold="test")
    elsewhere = shutil.copytree(open_original, tmp_path / "elsewhere")
    with pytest.raises(BuilderError, match="--withhold test to keep it back"):
        upload(elsewhere, record=first.record, overrides=V2, submit=True)
    assert [draft.files for draft in zenodo.drafts] == [contents(second.release.folder)]


def test_a_forgotten_option_does_not_give_a_withheld_split_away(bench, zenodo, wire, open_original, tmp_path):
    first = upload(bench, withhold="test", submit=True)
    elsewhere = shutil.copytree(open_original, tmp_path / "elsewhere")
    wire.requests.clear()
    for folder, options in ((bench, {}), (bench, {"withhold": "train"}), (elsewhere, {"record": first.record})):
        with pytest.raises(BuilderError, match="--withhold test to keep it back"):
            upload(folder, **options)
    with pytest.raises(BuilderError, match="--withhold test to keep it back"):
        publish(bench, server="https://127.0.0.1:2")
    assert {request.method for request in wire.requests} == {"GET"}
    assert upload(bench, withhold="nothing", submit=True).release.withheld == ()
    assert upload(bench).status == "unchanged"


def test_a_200_that_reports_a_failed_upload_is_sent_again(bench, zenodo, wire):
    def lost(request, forward):
        del zenodo.drafts[0].pending["spec.yaml"]
        return reply(200, {"status": "completed", "errors": "File upload transfer failed."})

    wire.once("PUT", "/spec.yaml/content", lost)
    release = upload(bench).release
    assert zenodo.drafts[0].files == contents(release.folder)
    assert wire.files("PUT").count("spec.yaml") == 2


def test_a_file_that_never_arrives_intact_stops_the_submit(bench, zenodo, wire):
    def garbled(request, forward):
        response = forward()
        zenodo.drafts[0].pending["spec.yaml"] = request.content[::-1]
        return response

    wire.once("PUT", "/spec.yaml/content", garbled, times=99)
    with pytest.raises(BuilderError, match=r"Could not upload spec.yaml in 7 tries.*md5"):
        upload(bench, submit=True)
    assert wire.pauses == [1, 2, 4, 8, 16, 32]
    assert len(zenodo.drafts) == 1


def test_a_draft_that_changes_during_the_question_is_not_submitted(bench, zenodo):
    def confirm(publication):
        zenodo.drafts[0].files["private.zip"] = b"added on the website"
        return True

    with pytest.raises(BuilderError, match=r"differs from the release in 'private\.zip'"):
        upload(bench, submit=True, confirm=confirm)
    assert len(zenodo.drafts) == 1


@pytest.mark.parametrize(
    ("status", "headers", "pause"),
    [
        (429, {"Retry-After": "57"}, 57),
        (429, {"X-RateLimit-Reset": 40}, 40),
        (429, {"Retry-After": "999999"}, 3660),
        (503, {"Retry-After": "soon"}, 1),
        (502, {"Retry-After": "57"}, 1),
        (200, {}, 1),
    ],
)
def test_a_busy_server_is_given_the_time_it_asks_for(bench, wire, status, headers, pause):
    headers = {
        key: value if isinstance(value, str) else str(int(time.time()) + value) for key, value in headers.items()
    }
    wire.once("POST", "/records", answer(status, headers=headers, html=PAGE))
    assert upload(bench).status == "draft"
    assert pause - 20 <= wire.pauses.pop() <= pause
    assert wire.pauses == []


@pytest.mark.parametrize(("remaining", "pauses"), [("0", 1), ("5", 0)])
def test_a_spent_rate_limit_is_waited_out(bench, wire, remaining, pauses):
    def limited(request, forward):
        response = forward()
        reset = str(int(time.time()) + 600)
        response.headers.update({"X-RateLimit-Remaining": remaining, "X-RateLimit-Reset": reset, "Retry-After": "9"})
        return response

    wire.once("POST", "/commit", limited)
    upload(bench)
    assert [pause > 500 for pause in wire.pauses] == [True] * pauses


@pytest.mark.parametrize(("status", "tries"), [(403, 1), (404, 1), (502, 7), (200, 7)])
def test_an_html_page_is_reported_as_such(bench, wire, cli, status, tries):
    wire.fault = answer(status, html=PAGE)
    result = cli("publish", bench, "--server", FAKE, "--no-audio")
    assert result.exit_code == 1
    assert "an HTML page" in result.stderr.splitlines()[-1]
    assert "<h1>" not in result.stderr
    assert len(wire.pauses) == tries - 1


@pytest.mark.parametrize("severity", [{}, {"severity": "error"}])
def test_a_field_that_the_server_rejects_stops_the_upload(bench, wire, severity):
    errors = [
        {"field": "files.enabled", "messages": ["Missing"]},
        {"field": "metadata.funding", "messages": ["Name a grant."], "severity": "warning"},
        {"field": "metadata.rights", "messages": ["Odd."], **severity},
    ]
    wire.once("PUT", "/draft", answer(200, json={"errors": errors}))
    with pytest.raises(BuilderError, match=r"rejects the description: metadata\.rights: Odd\. Mend"):
        upload(bench)
    assert wire.files("PUT") == []


@pytest.mark.parametrize("severity", ["info", "warning"])
def test_a_communitys_advice_is_shown_and_stops_nothing(bench, wire, caplog, severity):
    entry = {"field": "metadata.funding", "messages": ["Name a grant."], "description": "", "severity": severity}
    wire.once("PUT", "/draft", answer(200, json={"errors": [{**entry, "context": {"community": "c"}}]}))
    assert upload(bench, submit=True).status == "published"
    assert "The server advises: metadata.funding: Name a grant." in caplog.messages


@pytest.mark.parametrize("command", ["publish", "download"])
def test_a_block_for_unusual_traffic_gives_its_reference_and_where_to_write(bench, wire, cli, tmp_path, command):
    page = (
        "<html><head><title>Title</title><style>p {}</style></head><body><h1>403 Forbidden</h1><hr>"
        '<p>Restricted: unusual traffic.</p><p>Tell <a href="/support?ref=2c39ab&category=problem-report">us</a></p>'
        f"<p><strong>Reference:</strong> <code>2c39ab</code><br>\x1b[2J{TOKEN if command == 'publish' else ''}</p>"
    )
    wire.fault = answer(403, html=page)
    arguments = (bench, "--no-audio") if command == "publish" else (102, tmp_path / "out")
    result = cli(command, *arguments, "--server", FAKE)
    assert (result.exit_code, len(wire.requests)) == (1, 1)
    link = f"{FAKE}/support?ref=2c39ab&category=problem-report"
    assert f'says: "403 Forbidden Restricted: unusual traffic. Tell us ({link}) Reference: 2c39ab ' in result.stderr
    assert [text for text in ("firewall", "ZENODO_TOKEN", TOKEN, "\x1b") if text in result.stderr] == []


def test_a_gateways_limit_on_size_is_named(bench, wire):
    wire.once("PUT", "/content", answer(413, html=PAGE))
    with pytest.raises(BuilderError, match="takes no request of this size"):
        upload(bench)


def test_the_token_follows_no_redirect(bench, zenodo, wire):
    wire.once("PUT", "/content", answer(307, headers={"Location": "https://127.0.0.2/api/records"}))
    with pytest.raises(BuilderError, match="the token is not passed on"):
        upload(bench)
    record = upload(bench, submit=True).record
    moved = {"Location": f"https://127.0.0.1:2/api/records/{record}", "Set-Cookie": "session=hush"}
    wire.once("GET", "/latest", answer(301, headers=moved))
    upload(bench)
    elsewhere = [request for request in wire.requests if not str(request.url).startswith(f"{FAKE}/")]
    assert [request.headers.get("Authorization") for request in elsewhere] == [None]


def test_the_token_is_in_no_output_log_or_file(bench, wire, cli, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("ZENODO_TOKEN", f"{TOKEN}\n")

    def echo(request, forward):
        status = 400 if wire.pauses else 500
        return reply(status, {"message": f"\x1b[2JBad: {request.headers['Authorization']}", "errors": TOKEN})

    wire.once("POST", "/commit", echo, times=2)
    failed, passed = (cli("publish", bench, "--server", FAKE, "--no-audio") for _ in range(2))
    assert (failed.exit_code, passed.exit_code) == (1, 0)
    assert "Bad: Bearer [token]" in failed.stderr
    assert TOKEN not in failed.output + passed.output + caplog.text + repr(upload(bench))
    assert not any(TOKEN.encode() in path.read_bytes() for path in bench.rglob("*") if path.is_file())


def test_a_damaged_ledger_is_named(bench):
    (bench / ".toyadmos2" / "publish.json").write_text("[1]")
    with pytest.raises(BuilderError, match=r"publish\.json.*damaged"):
        upload(bench)


@pytest.mark.parametrize("options", [("--sandbox", "--server", FAKE), ("--server", FAKE, "--dry-run", "--submit")])
def test_options_that_contradict_each_other_are_a_wrong_call(bench, cli, options):
    assert cli("publish", bench, *options).exit_code == 2
