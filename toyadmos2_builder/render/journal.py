"""What builds in a folder have made so far. It lets a build resume, skip finished work, and know its own files."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from toyadmos2_builder.base.errors import FolderError
from toyadmos2_builder.render.mixer import Measured

_SETUP = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS rendered (key TEXT PRIMARY KEY, stamp TEXT, measured TEXT);
CREATE TABLE IF NOT EXISTS owned (path TEXT PRIMARY KEY) WITHOUT ROWID;
"""


class Journal:
    """A WAV's key is a hash of all that it depends on. Its stamp shows that the file is still as it was written."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def stamp(self, key: str) -> str | None:
        row = self._database.execute("SELECT stamp FROM rendered WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def measured(self, key: str) -> Measured:
        (text,) = self._database.execute("SELECT measured FROM rendered WHERE key = ?", (key,)).fetchone()
        return Measured(*json.loads(text))

    def record(self, results: Iterable[tuple[str, str, Measured]]) -> None:
        """Store keys with their stamps and measurements."""
        rows = ((key, stamp, json.dumps(measured)) for key, stamp, measured in results)
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO rendered VALUES (?, ?, ?)", rows)

    def restamp(self, stamps: Iterable[tuple[str, str]]) -> None:
        with self._database:
            self._database.executemany("UPDATE rendered SET stamp = ? WHERE key = ?", ((s, k) for k, s in stamps))

    def owns(self, path: str) -> bool:
        return self._database.execute("SELECT 1 FROM owned WHERE path = ?", (path,)).fetchone() is not None

    def owns_any(self) -> bool:
        return self._database.execute("SELECT 1 FROM owned").fetchone() is not None

    def own(self, paths: Iterable[str]) -> None:
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO owned VALUES (?)", ((path,) for path in paths))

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
            self._database.execute("DELETE FROM owned WHERE path NOT IN (SELECT path FROM current)")
            self._database.execute("DELETE FROM rendered WHERE key NOT IN (SELECT key FROM current)")


@contextmanager
def open_journal(file: Path) -> Iterator[Journal]:
    """Open or start a journal. The caller holds the folder's lock.

    Raises:
        FolderError: the journal cannot be read or written.
    """
    try:
        with closing(sqlite3.connect(file)) as database:
            database.executescript(_SETUP)
            yield Journal(database)
    except sqlite3.OperationalError as error:
        raise FolderError(f"{file} cannot be written ({error}). Free some space, then run this again.") from None
    except sqlite3.DatabaseError as error:
        raise FolderError(f"{file} is damaged ({error}). Delete it, then run this again.") from None
