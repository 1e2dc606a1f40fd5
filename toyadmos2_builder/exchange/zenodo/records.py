"""Records and their files as the API describes them, and reading the published ones, which needs no token."""

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from toyadmos2_builder.exchange.zenodo.address import RECORD_ID, ZenodoError
from toyadmos2_builder.exchange.zenodo.connection import Connection, Passing, Refused, is_page

#: Without this, Zenodo describes a record in its legacy shape. Under `/files` it is refused.
RECORD_JSON = "application/vnd.inveniordm.v1+json"
PLAIN_JSON = "application/json"

Result = TypeVar("Result")


@dataclass(frozen=True)
class RecordFile:
    """A file by its name, size and md5. Two that are equal hold the same bytes."""

    key: str
    size: int
    md5: str

    @classmethod
    def of(cls, path: Path, key: str | None = None) -> "RecordFile":
        """Measure a file on disk."""
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
        return cls(key or path.name, path.stat().st_size, digest.hexdigest())

    @classmethod
    def parse(cls, entry: Mapping[str, Any]) -> "RecordFile | None":
        """Read the API's entry for a file. An upload that is not complete, whatever size it claims, gives None."""
        md5 = re.fullmatch(r"md5:([0-9a-f]{32})", str(entry.get("checksum")))
        size = entry.get("size")
        if entry.get("status", "completed") != "completed" or not md5 or not isinstance(size, int) or size < 0:
            return None
        return cls(str(entry.get("key")), size, md5[1])


@dataclass(frozen=True)
class Record:
    """A draft or a published record. `files` is None where they are restricted."""

    id: str
    doi: str | None
    title: str
    version_index: int
    files: Mapping[str, RecordFile] | None
    body: Mapping[str, Any] = field(repr=False)

    @classmethod
    def parse(cls, body: Mapping[str, Any]) -> "Record":
        """Raises `ZenodoError` if this is not InvenioRDM's description of a record."""
        try:
            if not re.fullmatch(RECORD_ID, body["id"]):
                raise ValueError
            entries = body.get("files", {}).get("entries")
            parsed = (RecordFile.parse(entry) for entry in (entries or {}).values())
            return cls(
                id=body["id"],
                doi=body.get("pids", {}).get("doi", {}).get("identifier"),
                title=str(body["metadata"].get("title", "")),
                version_index=int(body.get("versions", {}).get("index") or 1),
                files=None if entries is None else {file.key: file for file in parsed if file},
                body=body,
            )
        except (AttributeError, KeyError, TypeError, ValueError):
            raise ZenodoError(
                "The server's reply does not describe a record as InvenioRDM does. Check the server's address."
            ) from None


def unless_absent(request: Callable[[], Result]) -> Result | None:
    """Run a request, and give None if the API says that there is no such thing."""
    try:
        return request()
    except Refused as refusal:
        if refusal.status != 404:
            raise
        return None


def file_path(key: str) -> str:
    return f"/files/{quote(key, safe='')}"


def read_record(connection: Connection, record: str, *, latest: bool = False) -> Record | None:
    """The published record of that id, or its newest version. A concept id always leads to the newest."""
    path = f"/records/{record}" + ("/versions/latest" if latest else "")
    body = connection.retry(
        f"read the record {record}",
        lambda: unless_absent(lambda: connection.json("GET", path, RECORD_JSON, public=True)),
    )
    return None if body is None else Record.parse(body)


def fetch(
    connection: Connection, record: str, file: RecordFile, folder: Path, advance: Callable[[float], None]
) -> Path:
    """Bring a published file into `folder`, going on from what an earlier try left there, and check its md5.

    The file is named after its md5, so nothing that the server says steers the path, and a part of one file is never
    continued with another.
    """
    part = folder / file.md5
    folder.mkdir(parents=True, exist_ok=True)
    part.touch()
    shown = 0

    def held() -> int:
        return part.stat().st_size

    def show() -> None:
        nonlocal shown
        advance(held() - shown)
        shown = held()

    def step() -> Path:
        if held() < file.size:
            _append(connection, f"/records/{record}{file_path(file.key)}/content", file, part, show)
        if held() < file.size:
            raise Passing(f"only {held():,} of its {file.size:,} bytes came")
        if RecordFile.of(part, file.key) != file:
            part.write_bytes(b"")
            raise Passing(f"what came does not have the record's size and md5, {file.md5}")
        show()
        return part

    return connection.retry(f"download {file.key!r}", step, held)


def _append(connection: Connection, path: str, file: RecordFile, part: Path, show: Callable[[], None]) -> None:
    start = part.stat().st_size
    headers = {"Accept": "*/*", "Accept-Encoding": "identity", **({"Range": f"bytes={start}-"} if start else {})}
    with connection.stream("GET", path, headers, public=True) as response:
        if is_page(response) and not file.key.lower().endswith((".html", ".htm", ".xhtml")):
            raise Passing(f"{connection.server} sent an HTML page in place of the file")
        # A server that ignores Range answers 200, and sends the file from its start.
        with part.open("ab" if response.status_code == 206 else "wb") as target:
            for chunk in response.iter_bytes():
                target.write(chunk)
                target.flush()
                show()
                if target.tell() > file.size:
                    return
