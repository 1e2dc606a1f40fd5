"""What builds in a folder have made so far. It lets a build resume, skip finished work, and know its own files."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from toyadmos2_builder.audio.fingerprint import Fingerprint
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.base.errors import FolderError
from toyadmos2_builder.base.files import file_stamp
from toyadmos2_builder.benchmark.wavs import Wav
from toyadmos2_builder.render.mixer import Measured

_SETUP = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS recipes (key TEXT PRIMARY KEY, measured TEXT);
CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, key TEXT, stamp TEXT);
CREATE INDEX IF NOT EXISTS files_by_key ON files (key);
CREATE TABLE IF NOT EXISTS recordings (name TEXT PRIMARY KEY, stamp TEXT, sha256 TEXT, edition TEXT);
CREATE TABLE IF NOT EXISTS fingerprints (source TEXT PRIMARY KEY, stamp TEXT, sha256 TEXT, channels INT, words BLOB);
CREATE TABLE IF NOT EXISTS owned (path TEXT PRIMARY KEY) WITHOUT ROWID;
"""


class Journal:
    """A WAV's key is a hash of its recipe, in which a recording stands as its edition: a name for its content.

    A stamp that is as it was shows that a file is too. One that is not is only a reason to look at the samples.
    """

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        #: Where fingerprints are kept in this journal's place, because several builds need the same.
        self.fingerprints: Journal = self

    def recording(self, name: str) -> tuple[str, str | None, str] | None:
        """A recording's stamp, its hash if that is known, and its edition."""
        return self._database.execute("SELECT stamp, sha256, edition FROM recordings WHERE name = ?", [name]).fetchone()

    def note_recordings(self, rows: Iterable[tuple[str, str, str | None, str]]) -> None:
        self._write("INSERT OR REPLACE INTO recordings VALUES (?, ?, ?, ?)", rows)

    def note_hashes(self, hashes: Iterable[tuple[str | None, str]]) -> None:
        self._write("UPDATE recordings SET sha256 = ? WHERE name = ?", hashes)

    def has_fingerprint(self, source: Source) -> bool:
        query = "SELECT 1 FROM fingerprints WHERE source = ? AND stamp = ?"
        return self.fingerprints._database.execute(query, [ascii(source), source.stamp()]).fetchone() is not None

    def fingerprint(self, source: Source) -> Fingerprint:
        query = "SELECT sha256, channels, words FROM fingerprints WHERE source = ?"
        sha256, channels, words = self.fingerprints._database.execute(query, [ascii(source)]).fetchone()
        return Fingerprint(np.frombuffer(words, "<u4").reshape(channels, len(words) // 4 // channels), sha256)

    def note_fingerprints(self, found: Iterable[tuple[Source, Fingerprint]]) -> None:
        rows = ((ascii(source), source.stamp(), it.sha256, len(it.words), it.words.tobytes()) for source, it in found)
        self.fingerprints._write("INSERT OR REPLACE INTO fingerprints VALUES (?, ?, ?, ?, ?)", rows)

    def measured(self, key: str) -> Measured:
        (text,) = self._database.execute("SELECT measured FROM recipes WHERE key = ?", [key]).fetchone()
        return Measured(*json.loads(text))

    def note_measured(self, results: Mapping[str, Measured]) -> None:
        self._write("INSERT OR REPLACE INTO recipes VALUES (?, ?)", ((k, json.dumps(it)) for k, it in results.items()))

    def files(self, key: str) -> dict[str, str]:
        """The paths in the folder at which a WAV was put, with their stamps. The one noted last comes first."""
        return dict(self._database.execute("SELECT path, stamp FROM files WHERE key = ? ORDER BY rowid DESC", [key]))

    def note_files(self, rows: Iterable[tuple[str, str | None, str]]) -> None:
        """Store paths with their keys and stamps. A file that is no longer what it was has no key."""
        self._write("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", rows)

    def is_intact(self, folder: Path, path: str, stamp: str, key: str, wav: Wav) -> bool:
        """Whether a file in the journal's folder is still the WAV that it was noted as."""
        file = f"{folder}/{path}"
        now = file_stamp(file) if os.path.isfile(file) else None
        if now == stamp:
            return True
        same = wav._replace(sha256=self.measured(key).sha256).is_at(file)
        self.note_files([(path, key if same else None, now or "")])
        return same

    def _write(self, statement: str, rows: Iterable[tuple[object, ...]]) -> None:
        with self._database:
            self._database.executemany(statement, rows)

    def owns(self, path: str) -> bool:
        return self._database.execute("SELECT 1 FROM owned WHERE path = ?", (path,)).fetchone() is not None

    def owns_any(self) -> bool:
        return self._database.execute("SELECT 1 FROM owned").fetchone() is not None

    def own(self, paths: Iterable[str]) -> None:
        self._write("INSERT OR IGNORE INTO owned VALUES (?)", ((path,) for path in paths))

    def outdated(self, current: Iterable[tuple[str, str]]) -> Iterator[str]:
        """Note the keys and paths that are wanted now, and yield the owned paths that are not among them."""
        with self._database:
            self._database.execute("CREATE TEMP TABLE current (key TEXT, path TEXT)")
            self._database.executemany("INSERT INTO current VALUES (?, ?)", current)
        query = "SELECT path FROM owned WHERE path NOT IN (SELECT path FROM current)"
        return (path for (path,) in self._database.execute(query))

    def forget_outdated(self) -> None:
        """Drop all that `outdated` was not told of."""
        with self._database:
            for table, column in (("owned", "path"), ("files", "path"), ("recipes", "key")):
                self._database.execute(f"DELETE FROM {table} WHERE {column} NOT IN (SELECT {column} FROM current)")


@contextmanager
def open_journal(file: Path) -> Iterator[Journal]:
    """Open or start a journal. The caller holds the folder's lock.

    Raises:
        FolderError: the journal cannot be read or written.
    """
    # So SQLite needs no lock of its own, which some filesystems could not give.
    uri = f"{file.absolute().as_uri()}?vfs=unix-none"
    try:
        with closing(sqlite3.connect(uri, uri=True) if os.name == "posix" else sqlite3.connect(file)) as database:
            database.executescript(_SETUP)
            yield Journal(database)
    except sqlite3.OperationalError as error:
        raise FolderError(f"{file} cannot be written ({error}). Free some space, then run this again.") from None
    except sqlite3.DatabaseError as error:
        raise FolderError(f"{file} is damaged ({error}). Delete it, then run this again.") from None
