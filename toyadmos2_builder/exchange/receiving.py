"""The folder that a record is downloaded into, and the files that come into it."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from toyadmos2_builder.base.errors import FolderError, suggest
from toyadmos2_builder.base.files import is_safe_path, safe_name, write_text
from toyadmos2_builder.base.progress import log, progress
from toyadmos2_builder.base.text import printable
from toyadmos2_builder.benchmark.guard import check_folder, check_room, locked
from toyadmos2_builder.benchmark.layout import WORK
from toyadmos2_builder.exchange.zenodo.address import ZenodoError
from toyadmos2_builder.exchange.zenodo.connection import Connection
from toyadmos2_builder.exchange.zenodo.records import RecordFile, fetch

_CLAIM = "download.json"


@dataclass(frozen=True)
class Receiver:
    """A folder that is claimed and locked for one version of one record."""

    connection: Connection
    record: str
    folder: Path

    @property
    def parts(self) -> Path:
        """Where files wait until they are checked and put in place. It outlasts a run that is stopped."""
        return self.folder / WORK / "download"

    def fetch(self, file: RecordFile, advance: Callable[[float], None] = lambda amount: None) -> Path:
        return fetch(self.connection, self.record, file, self.parts, advance)

    def need_room(self, size: int) -> None:
        """Raise `FolderError` if the disk cannot take so many bytes, of which those already in `parts` have come."""
        check_room(self.folder, size - sum(part.stat().st_size for part in self.parts.iterdir()))


@contextmanager
def receiving(connection: Connection, record: str, folder: Path, kind: str) -> Iterator[Receiver]:
    """Claim a folder that is new, empty, or holds an earlier download of this `kind` from this very record.

    Raises:
        FolderError: it holds anything else, or is in use.
    """
    claim = {"server": connection.server, "record": record, "kind": kind}
    _check_claim(folder, claim)
    with locked(folder):
        _check_claim(folder, claim)
        write_text(folder / WORK / _CLAIM, json.dumps(claim))
        receiver = Receiver(connection, record, folder)
        receiver.parts.mkdir(exist_ok=True)
        yield receiver
        shutil.rmtree(receiver.parts)


def _check_claim(folder: Path, claim: dict[str, str]) -> None:
    try:
        earlier = json.loads((folder / WORK / _CLAIM).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        earlier = None
    try:
        check_folder(folder, "download", None if earlier == claim else [WORK])
    except FolderError:
        if not isinstance(earlier, dict) or earlier.keys() != claim.keys():
            raise
        raise FolderError(
            f"{folder} holds the {earlier['kind']} of {earlier['server']}/records/{earlier['record']}, not the "
            f"{claim['kind']} of the record {claim['record']}. Give a new or empty folder, or that address to go on."
        ) from None


def matching_files(files: Sequence[RecordFile], globs: Sequence[str]) -> list[RecordFile]:
    """The files that any glob, or exact name, matches. Raises `ZenodoError` for a glob that matches none."""
    chosen: set[RecordFile] = set()
    for glob in globs:
        found = [file for file in files if file.key == glob or fnmatchcase(file.key, glob)]
        if not found:
            raise ZenodoError(
                f"No file of the record matches {glob!r}. {suggest(glob, (printable(f.key) for f in files))}"
            )
        chosen.update(found)
    return [file for file in files if file in chosen]


def receive_files(receiver: Receiver, files: Sequence[RecordFile]) -> tuple[str, ...]:
    """Put a record's files into the folder as they are, and give the names of those that had to be fetched.

    Raises:
        FolderError: a file is there already, with other content.
    """
    missing = []
    for file in files:
        target = receiver.folder / local_name(file.key)
        if not target.exists():
            missing.append(file)
        elif RecordFile.of(target, file.key) != file:
            raise FolderError(f"{target} differs from the record's file. Move it away, and run this again.")
    size = sum(file.size for file in missing)
    receiver.need_room(size)
    with progress(f"Downloading {len(missing)} files", size, in_bytes=True) as advance:
        for file in missing:
            if (name := local_name(file.key)) != file.key:
                log.warning("%r is no safe name for a file, so it is saved as %s.", file.key, name)
            target = receiver.folder / name
            target.parent.mkdir(parents=True, exist_ok=True)
            receiver.fetch(file, advance).replace(target)
    return tuple(file.key for file in missing)


def local_name(key: str) -> str:
    """A file's name in the folder: its key, unless that would leave the folder, hide, or be too long."""
    if is_safe_path(key) and not key.startswith(".") and "/." not in key and len(key.encode(errors="replace")) <= 255:
        return key
    suffix = PurePosixPath(key).suffix
    return safe_name(printable(key)) + (suffix if suffix[1:].isalnum() and len(suffix) < 10 else "")
