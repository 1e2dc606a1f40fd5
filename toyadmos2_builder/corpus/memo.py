"""Learn a fact about a recording once. The user's cache, never the corpus, keeps it until the file changes."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from toyadmos2_builder.audio.decode import Header, probe
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.base.errors import AudioError
from toyadmos2_builder.base.files import cache_folder, has_locks
from toyadmos2_builder.base.version import VERSION
from toyadmos2_builder.base.workers import Workers

#: Facts past this many push out the oldest. One takes about 300 bytes.
_MOST_FACTS = 1_000_000
#: Fewer files than this need no progress bar.
_QUIET_FILES = 50
#: Goes up when decoding changes what a file is found to hold, so that earlier facts are not believed.
_READING = 3
#: No transaction takes so long.
_STALE_SECONDS = 300
#: A cache that cannot be used costs time, and nothing else.
_CACHE_FAULTS = (OSError, sqlite3.Error)


def remembered(
    learn: Callable[[Source], Sequence[Any]], sources: Iterable[Source], workers: Workers, description: str
) -> dict[Source, Sequence[Any]]:
    """What `learn` says of each source. It is called only for files that are new or have changed.

    Raises:
        AudioError: with every file that is missing or damaged. What was learnt of the others is kept.
    """
    stamps = {source: _stamp(source) for source in dict.fromkeys(sources)}
    keys = {source: ascii((learn.__name__, *source)) for source in stamps}
    facts = _recall(keys, stamps)
    wanted = [source for source in stamps if source not in facts]
    faults = []
    try:
        for source, fact in workers.map(
            partial(_attempt, learn), wanted, description * (len(wanted) > _QUIET_FILES), 128
        ):
            if isinstance(fact, AudioError):
                faults.append(str(fact))
            else:
                facts[source] = fact
    finally:
        if learnt := [(keys[s], stamps[s], json.dumps(facts[s])) for s in wanted if s in facts and stamps[s]]:
            _store(learnt)
    if len(faults) > 1:
        raise AudioError(f"{len(faults):,} recordings cannot be used:", sorted(faults), shown=20)
    if faults:
        raise AudioError(faults[0])
    return {source: facts[source] for source in stamps}


def _stamp(source: Source) -> str:
    """A file that is missing gets a stamp that nothing is stored under, and `learn` then names it."""
    try:
        return f"{VERSION}:{_READING}:{source.stamp()}"
    except OSError:
        return ""


def _attempt(learn: Callable[[Source], Sequence[Any]], source: Source) -> Sequence[Any] | AudioError:
    try:
        return learn(source)
    except AudioError as error:
        return error


def _recall(keys: Mapping[Source, str], stamps: Mapping[Source, str]) -> dict[Source, Sequence[Any]]:
    facts = {}
    with suppress(*_CACHE_FAULTS), _database() as database:
        for source, key in keys.items():
            for (fact,) in database.execute(
                "SELECT fact FROM facts WHERE key = ? AND stamp = ?", [key, stamps[source]]
            ):
                facts[source] = json.loads(fact)
    return facts


def _store(rows: Sequence[tuple[str, str, str]]) -> None:
    with suppress(*_CACHE_FAULTS), _database() as database:
        database.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", rows)
        database.execute("DELETE FROM facts WHERE rowid <= (SELECT max(rowid) FROM facts) - ?", [_MOST_FACTS])


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    """The cache, in one transaction."""
    folder = cache_folder("recordings")
    folder.mkdir(parents=True, exist_ok=True)
    with closing(_connect(folder)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, stamp TEXT, fact TEXT)")
        database.execute("BEGIN")
        yield database


def _connect(folder: Path) -> sqlite3.Connection:
    if has_locks(folder):
        return sqlite3.connect(folder / "facts.sqlite")
    # SQLite then locks by making a folder, which a process that is killed leaves behind.
    file = folder.absolute() / "facts-dotfile.sqlite"
    with suppress(FileNotFoundError):
        if time.time() - (lock := Path(f"{file}.lock")).stat().st_mtime > _STALE_SECONDS:
            lock.rmdir()
    return sqlite3.connect(f"{file.as_uri()}?vfs=unix-dotfile", timeout=0.5, uri=True)


def read_headers(sources: Iterable[Source], workers: Workers) -> dict[Source, Header]:
    """Probe each source, unless it has not changed since it was last probed.

    Raises:
        AudioError: files cannot be opened, or are cut short.
    """
    return {source: Header(*fact) for source, fact in remembered(probe, sources, workers, "Reading headers").items()}
