"""The calls that change a draft. Each is safe to repeat after a broken connection, or first looks at what happened."""

from collections.abc import Callable, Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from toyadmos2_builder.base.progress import log
from toyadmos2_builder.exchange.zenodo.address import ZenodoError
from toyadmos2_builder.exchange.zenodo.connection import Connection, Passing, Refused
from toyadmos2_builder.exchange.zenodo.records import (
    PLAIN_JSON,
    RECORD_JSON,
    Record,
    RecordFile,
    file_path,
    read_record,
    unless_absent,
)
from toyadmos2_builder.exchange.zenodo.wording import describe_entry, describe_errors, error_entries

_CHUNK_BYTES = 1 << 20
_SEARCH_TRIES = 4
_ACCESS = {"record": "public", "files": "public"}


def read_draft(connection: Connection, record: str) -> Record | None:
    body = connection.retry(
        f"read the draft {record}",
        lambda: unless_absent(lambda: connection.json("GET", f"/records/{record}/draft", RECORD_JSON)),
    )
    return None if body is None else Record.parse(body)


def create_draft(connection: Connection, title: str, *, asked_before: bool) -> Record:
    """Create an empty draft under a title that no other has, unless an earlier request already did.

    The API cannot make this call safe to repeat. So after a request whose reply may have been lost, in this run or
    (`asked_before`) in one that was killed, the account's newest drafts are searched for the title first.
    """
    searches = count(1)

    def earlier() -> Mapping[str, Any] | None:
        try:
            newest = connection.json("GET", "/user/records", RECORD_JSON, params={"sort": "newest", "size": 100})
        except (Passing, Refused) as fault:
            # An empty draft left over does less harm than a broken search that blocks the upload for good.
            if isinstance(fault, Passing) and next(searches) < _SEARCH_TRIES:
                raise
            log.warning("Could not search your drafts. If there is an empty one titled %r, discard it.", title)
            return None
        hits = newest.get("hits", {}).get("hits", [])
        return next((hit for hit in hits if hit.get("metadata", {}).get("title") == title), None)

    def step() -> Mapping[str, Any]:
        nonlocal asked_before
        if asked_before and (found := earlier()):
            return found
        asked_before = True
        body = {"access": _ACCESS, "files": {"enabled": True}, "metadata": {"title": title}}
        return connection.json("POST", "/records", RECORD_JSON, json=body)

    return Record.parse(connection.retry("create a draft", step))


def new_version(connection: Connection, record: str) -> Record:
    """The draft of a published record's next version. If there is one already, the server gives that."""
    return Record.parse(
        connection.retry(
            f"start a new version of the record {record}",
            lambda: connection.json("POST", f"/records/{record}/versions", RECORD_JSON),
        )
    )


class Draft:
    """One draft on one server."""

    def __init__(self, connection: Connection, record: Record) -> None:
        self.record = record
        self.url = f"{connection.server}/uploads/{record.id}"
        self._connection = connection
        self._path = f"/records/{record.id}/draft"

    def describe(self, metadata: Mapping[str, Any]) -> None:
        """Set these fields of the metadata. Others, which the owner may have filled in on the website, are kept.

        Raises:
            ZenodoError: the server rejects a field. It answers 200 then, and would publish without that field.
        """
        old = self.record.body
        body = {
            "access": old.get("access", _ACCESS),
            "custom_fields": old.get("custom_fields", {}),
            "files": {"enabled": True},
            "metadata": {**old["metadata"], **metadata},
        }
        reply = self._connection.retry(
            "describe the draft", lambda: self._connection.json("PUT", self._path, RECORD_JSON, json=body)
        )
        faults = []
        for entry in error_entries(reply):
            # A community's checks add advice to the list. Until the files are up, their absence is in it too.
            if entry.get("severity") not in (None, "error"):
                log.warning("The server advises: %s", self._connection.clean(describe_entry(entry)))
            elif entry.get("field") != "files.enabled":
                faults.append(entry)
        if faults:
            said = self._connection.clean(describe_errors({"errors": faults}))
            raise ZenodoError(
                f"The server rejects the description: {said}. Mend the spec's `publish` section or, for what that "
                f"does not set, the draft at {self.url}."
            )

    def files(self) -> dict[str, RecordFile | None]:
        """The draft's files by name, with None for an upload that was not completed."""
        return self._connection.retry("list the draft's files", self._list)

    def import_files(self) -> None:
        """If the draft has no files, give it those of the last published version, which takes no upload."""

        def step() -> None:
            if not self._list():
                self._send("POST", "/actions/files-import")

        self._connection.retry("take over the last version's files", step)

    def delete(self, key: str) -> None:
        self._connection.retry(f"remove {key!r}", lambda: unless_absent(lambda: self._send("DELETE", file_path(key))))

    def upload(self, path: Path, file: RecordFile, advance: Callable[[float], None]) -> None:
        """Add a file that the draft lacks. Zenodo cannot resume within a file, so a further try sends it all."""
        place = file_path(file.key)
        sent, tries = 0, count()

        def chunks() -> Iterator[bytes]:
            nonlocal sent
            with path.open("rb") as source:
                while chunk := source.read(_CHUNK_BYTES):
                    sent += len(chunk)
                    advance(len(chunk))
                    yield chunk

        def step() -> None:
            nonlocal sent
            if next(tries) and (entry := unless_absent(lambda: self._send("GET", place))):
                if RecordFile.parse(entry) == file:
                    return
                # Content sent to a completed file destroys it and is not stored, so every try starts anew.
                self._send("DELETE", place)
            advance(-sent)
            sent = 0
            self._send("POST", "/files", json=[{"key": file.key}])
            # Without a length the body goes in chunks, which Zenodo has stored as an empty file.
            headers = {"Content-Type": "application/octet-stream", "Content-Length": str(file.size)}
            reply = self._send_content(f"{place}/content", chunks(), headers)
            if reply.get("errors"):
                raise Passing(f"the server reports: {self._connection.clean(describe_errors(reply))}")
            if RecordFile.parse(self._send("POST", f"{place}/commit")) != file:
                raise Passing(f"what the server stored does not have the file's size and md5, {file.md5}")

        self._connection.retry(f"upload {file.key}", step)

    def publish(self) -> Record:
        """Make the draft public. The gateway may give up on a request that succeeds, and a repeat is then a 404."""

        def step() -> Record:
            reply = unless_absent(lambda: self._connection.json("POST", f"{self._path}/actions/publish", RECORD_JSON))
            record = read_record(self._connection, self.record.id) if reply is None else Record.parse(reply)
            if record is None:
                raise Passing("the server has neither the draft nor a record of its id")
            return record

        return self._connection.retry("publish the draft", step)

    def _send_content(self, path: str, content: Iterator[bytes], headers: Mapping[str, str]) -> dict[str, Any]:
        """The API does not tell a draft's quota. A file that would pass it is refused with 400."""
        try:
            return self._send("PUT", path, content=content, headers=headers)
        except Refused as refusal:
            if refusal.status != 400:
                raise
            raise Refused(
                f"{refusal} If the draft is out of room, raise its quota at {self.url}, or ask the server's operators "
                "to, and run the same command again: finished files are kept. Or give --no-audio.",
                refusal.status,
            ) from None

    def _list(self) -> dict[str, RecordFile | None]:
        return {entry["key"]: RecordFile.parse(entry) for entry in self._send("GET", "/files").get("entries", [])}

    def _send(self, method: str, path: str, **request: Any) -> dict[str, Any]:
        return self._connection.json(method, self._path + path, PLAIN_JSON, **request)
