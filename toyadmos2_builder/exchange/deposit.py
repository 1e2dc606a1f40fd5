"""Bring a server's draft in line with a release, from whatever state earlier runs left it in."""

import datetime
import html
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.base.progress import log, progress
from toyadmos2_builder.exchange.ledger import Ledger
from toyadmos2_builder.exchange.release.credits import Creator, stated_only
from toyadmos2_builder.exchange.release.datasheet import withheld_sentence
from toyadmos2_builder.exchange.release.folder import Release
from toyadmos2_builder.exchange.release.index import INDEX
from toyadmos2_builder.exchange.release.stages import STAGES
from toyadmos2_builder.exchange.release.withholding import SPLITS
from toyadmos2_builder.exchange.zenodo.address import ZenodoError
from toyadmos2_builder.exchange.zenodo.connection import Connection, Refused
from toyadmos2_builder.exchange.zenodo.drafts import Draft, create_draft, new_version, read_draft
from toyadmos2_builder.exchange.zenodo.records import Record, RecordFile, read_record

Files = Mapping[str, RecordFile]


@dataclass(frozen=True)
class Earlier:
    """What the server has of a benchmark: its newest published version, or else a draft, or nothing."""

    published: Record | None = None
    draft: Record | None = None

    @property
    def withheld(self) -> set[str]:
        """The splits and stages that its description calls withheld."""
        record = self.published or self.draft
        return withheld_in(record) if record else set()


def withheld_in(record: Record) -> set[str]:
    """The splits and stages that a record's or a draft's description calls withheld."""
    description = str(record.body["metadata"].get("description"))
    return {name for name in (*SPLITS, *STAGES) if f"<p>{withheld_sentence(name)}:" in description}


def find_earlier(connection: Connection, ledger: Ledger, named: str | None) -> Earlier:
    """Look up the record that the user `named`, or else the one in the ledger.

    Raises:
        ZenodoError: the named record does not exist, or holds files that are no release.
    """
    record = named or ledger.get("record")
    if record is None:
        return Earlier()
    try:
        if published := read_record(connection, record):
            newest = read_record(connection, published.id, latest=True) or published
            if record != ledger.get("record") and INDEX not in (newest.files or ()):
                raise ZenodoError(
                    f"The record {newest.id} ({connection.clean(newest.title)!r}) shows no release, and a new version "
                    "would replace its description and files. Check the id. If it is right, start a new version on "
                    "the website, leave it without files, and give that draft's id."
                )
            return Earlier(published=newest)
    except Refused as refusal:
        if refusal.status != 410 or named:
            raise
        raise ZenodoError(f"{refusal} To start a new record, take its entry out of {ledger.file}.") from None
    draft = read_draft(connection, record)
    if draft is None and named:
        raise ZenodoError(f"{connection.server} has no record or draft {record}. Check the id and the server.")
    if draft is None:
        log.warning("The draft %s is no longer on the server; starting another.", record)
    elif record != ledger.get("record") and (files := Draft(connection, draft).files()) and INDEX not in files:
        raise ZenodoError(
            f"The draft {record} holds files that are no release ({listing(map(repr, files), 3)}), and they would be "
            "lost. Check the id, or remove them on the website first."
        )
    return Earlier(draft=draft)


def open_draft(connection: Connection, ledger: Ledger, earlier: Earlier) -> Draft:
    """The draft to fill. The ledger knows of it before it holds anything."""
    if earlier.published:
        record, known = new_version(connection, earlier.published.id), earlier.published.id
    elif earlier.draft:
        record, known = earlier.draft, earlier.draft.id
    else:
        asked = ledger.get("creating")
        title = asked or f"Unfinished upload {secrets.token_hex(8)}"
        ledger.update(creating=title)
        record = create_draft(connection, title, asked_before=asked is not None)
        known = record.id
    ledger.update(record=known, creating=None)
    return Draft(connection, record)


def fill_draft(draft: Draft, release: Release, files: Files) -> tuple[str, ...]:
    """Give a draft the release's description and exactly its files. Returns the names of those that were sent."""
    draft.describe(record_metadata(release))
    if draft.record.version_index > 1:
        draft.import_files()
    held = draft.files()
    # All that is outdated goes before anything comes, so the draft never passes the limits on files and bytes.
    for key in held:
        if key not in files:
            log.info("Removing %r from the draft: it is no part of this release.", key)
        if key not in files or held[key] != files[key]:
            draft.delete(key)
    missing = [file for key, file in files.items() if held.get(key) != file]
    with progress(f"Uploading {len(missing)} of {len(files)} files", sum(f.size for f in missing), in_bytes=True) as on:
        # The index goes first: it marks the draft as a release.
        for file in sorted(missing, key=lambda file: file.key != INDEX):
            draft.upload(release.folder / file.key, file, on)
    check_draft(draft, files)
    return tuple(file.key for file in missing)


def check_draft(draft: Draft, files: Files) -> None:
    """Raise `ZenodoError` unless the draft has exactly these files."""
    held = draft.files()
    if wrong := sorted(key for key in {*held, *files} if key not in files or held.get(key) != files[key]):
        raise ZenodoError(
            f"The draft {draft.record.id} differs from the release in {listing(map(repr, wrong), 5)}; it may have been "
            "changed meanwhile. Run the same command again."
        )


def record_metadata(release: Release) -> dict[str, Any]:
    """The record's description, as InvenioRDM takes it. Only `description` is HTML."""
    credits = release.credits
    paragraphs = (*release.summary, f"Content id: {release.content_id}", "README.md is the datasheet.")
    licence = stated_only({"title": {"en": credits.licence}, "link": credits.licence_url})
    return {
        "resource_type": {"id": "dataset"},
        "title": credits.title,
        "version": credits.version,
        "publisher": "Zenodo",
        "publication_date": credits.date or datetime.date.today().isoformat(),
        "description": "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in paragraphs),
        "creators": [_creator(creator) for creator in credits.creators],
        "rights": [{"id": credits.spdx.lower()} if credits.spdx else licence],
    }


def _creator(creator: Creator) -> dict[str, Any]:
    if not creator.is_person:
        return {"person_or_org": {"type": "organizational", "name": creator.name}}
    person = {
        "type": "personal",
        "family_name": creator.family,
        "given_name": creator.given,
        "identifiers": creator.orcid and [{"scheme": "orcid", "identifier": creator.orcid}],
    }
    affiliations = creator.affiliation and [{"name": creator.affiliation}]
    return stated_only({"person_or_org": stated_only(person), "affiliations": affiliations})
