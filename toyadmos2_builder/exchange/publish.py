"""Publish a benchmark: make its release, leave that in a draft on Zenodo, and make the draft public on request."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.benchmark.guard import locked
from toyadmos2_builder.benchmark.layout import WORK
from toyadmos2_builder.benchmark.model import Benchmark, load
from toyadmos2_builder.exchange.deposit import Files, check_draft, fill_draft, find_earlier, open_draft, withheld_in
from toyadmos2_builder.exchange.ledger import Ledger
from toyadmos2_builder.exchange.release.assemble import Release, make_release
from toyadmos2_builder.exchange.release.index import ReleaseError
from toyadmos2_builder.exchange.zenodo.address import ZENODO, chosen_server, parse_record
from toyadmos2_builder.exchange.zenodo.connection import Connection, read_token
from toyadmos2_builder.exchange.zenodo.drafts import Draft
from toyadmos2_builder.exchange.zenodo.records import Record, RecordFile

#: As the split to withhold: release all, although a split was withheld before.
NOTHING = "nothing"


@dataclass(frozen=True)
class Publication:
    """A release, and what became of it. With `unchanged`, the newest published version already had these files."""

    release: Release
    status: Literal["dry-run", "draft", "published", "unchanged"]
    record: str | None = None
    url: str | None = None
    doi: str | None = None
    uploaded: tuple[str, ...] = ()


def publish(
    benchmark: StrPath | Benchmark,
    *,
    dry_run: bool = False,
    out: StrPath | None = None,
    withhold: str | None = None,
    audio: bool = True,
    overrides: Sequence[str] = (),
    server: str | None = None,
    sandbox: bool = False,
    record: str | int | None = None,
    submit: bool = False,
    confirm: Callable[[Publication], bool] | None = None,
) -> Publication:
    """Make a benchmark's release, and upload it to a draft with the token in `ZENODO_TOKEN`.

    Args:
        benchmark: a benchmark folder.
        dry_run: only make the release. No network and no token are used.
        out: the folder for the release; by default `.toyadmos2/release` in the benchmark's.
        withhold: `test` or `train`. Once a split was withheld, releasing it takes `nothing`.
        audio: False leaves the audio out even where the spec allows it.
        overrides: `KEY=VALUE` for the spec's `publish`, `version` and `description`.
        server: another InvenioRDM server than Zenodo.
        sandbox: use Zenodo's sandbox.
        record: the DOI, URL or id of a draft or record to continue, where this folder does not know of it.
        submit: make the draft public, which cannot be undone.
        confirm: is shown the finished draft before it is submitted, and may stop that by returning False.

    Raises:
        ReleaseError: the benchmark cannot be released as asked. Nothing was sent then.
        ZenodoError: there is no token, or the server cannot be reached or refuses. A second call goes on from there.
        FolderError: `out` holds other files, or the benchmark is in use.
    """
    benchmark = load(benchmark)
    server = chosen_server(server, sandbox) or ZENODO
    named = None if record is None else parse_record(record, server).record
    token = None if dry_run else read_token(server)
    with locked(benchmark.folder):
        ledger = Ledger(benchmark.folder, benchmark.spec.name, server)
        _keep_withholding(ledger.withheld, withhold, benchmark)
        withheld = None if withhold == NOTHING else withhold
        folder = benchmark.folder / WORK / "release" if out is None else Path(out)
        release = make_release(benchmark, folder, withheld=withheld, audio=audio, overrides=overrides)
        if dry_run:
            return Publication(release, "dry-run")
        with closing(Connection(server, token)) as connection:
            earlier = find_earlier(connection, ledger, named)
            _keep_withholding(earlier.withheld, withhold, benchmark)
            ledger.set_withheld(release.withheld)
            files = {name: RecordFile.of(release.folder / name) for name in release.files}
            if last := earlier.published:
                if last.files == files:
                    ledger.update(record=last.id)
                    return Publication(release, "unchanged", last.id, f"{server}/records/{last.id}", last.doi)
                _warn_of_last_version(last, release)
            draft = open_draft(connection, ledger, earlier)
            # The next version's draft may have been filled from another folder.
            _keep_withholding(withheld_in(draft.record), withhold, benchmark)
            return _upload(server, draft, release, files, (confirm or (lambda draft: True)) if submit else None)


def _keep_withholding(before: set[str], withhold: str | None, benchmark: Benchmark) -> None:
    """A forgotten option must not give a split away."""
    exposed = before.difference([withhold], benchmark.manifest.withheld)
    if exposed and withhold != NOTHING:
        split = listing(sorted(exposed))
        raise ReleaseError(
            f"The last upload withheld the {split} split, and this one would give it away. "
            f"Give --withhold {split} to keep it back, or --withhold {NOTHING} to release it."
        )


def _warn_of_last_version(last: Record, release: Release) -> None:
    if last.body["metadata"].get("version") == release.credits.version:
        log.warning(
            "The published record has version %s too. Tell the two apart with --set version=...",
            release.credits.version,
        )
    for split in set(release.withheld) - withheld_in(last):
        log.warning("The record %s did not withhold the %s split, and it stays public.", last.id, split)


def _upload(
    server: str, draft: Draft, release: Release, files: Files, confirm: Callable[[Publication], bool] | None
) -> Publication:
    """Fill the draft, and submit it if there is a `confirm` and that agrees."""
    uploaded = fill_draft(draft, release, files)
    record = draft.record.id
    drafted = Publication(release, "draft", record, draft.url, uploaded=uploaded)
    if confirm is None or not confirm(drafted):
        return drafted
    check_draft(draft, files)
    return replace(drafted, status="published", url=f"{server}/records/{record}", doi=draft.publish().doi)
