"""Learn a fact about a recording once. The user's cache, never the corpus, keeps it until the file changes."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.base.errors import AudioError, bullets
from toyadmos2_builder.base.files import cache_folder
from toyadmos2_builder.base.progress import progress
from toyadmos2_builder.base.version import VERSION
from toyadmos2_builder.base.workers import Workers

#: Facts past this many push out the oldest. One takes about 300 bytes.
_MOST_FACTS = 1_000_000
#: Fewer files than this need no progress bar.
_QUIET_FILES = 50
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
        with progress(description, len(wanted) if len(wanted) > _QUIET_FILES else 0) as advance:
            for batch, results in workers.run(partial(_learn_all, learn), workers.batches(wanted, 128)):
                facts |= {s: result for s, result in zip(batch, results, strict=True) if not isinstance(result, str)}
                faults += [result for result in results if isinstance(result, str)]
                advance(len(batch))
    finally:
        if learnt := [(keys[s], stamps[s], json.dumps(facts[s])) for s in wanted if s in facts and stamps[s]]:
            _store(learnt)
    if faults:
        many = f"{len(faults):,} recordings cannot be used:{bullets(sorted(faults), 20)}"
        raise AudioError(faults[0] if len(faults) == 1 else many)
    return {source: facts[source] for source in stamps}


def _stamp(source: Source) -> str:
    """A file that is missing gets a stamp that nothing is stored under, and `learn` then names it."""
    try:
        return f"{VERSION}:{source.stamp()}"
    except OSError:
        return ""


def _learn_all(learn: Callable[[Source], Sequence[Any]], sources: Sequence[Source]) -> list[Sequence[Any] | str]:
    results: list[Sequence[Any] | str] = []
    for source in sources:
        try:
            results.append(learn(source))
        except AudioError as error:
            results.append(str(error))
    return results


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
    with closing(sqlite3.connect(folder / "facts.sqlite")) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, stamp TEXT, fact TEXT)")
        database.execute("BEGIN")
        yield database
