"""Whether a benchmark's audio may be passed on, going by the spec's `publish.sources`.

A doubt always counts against passing it on: a source that allows it covers a path only on a strict reading of its
globs, and a source that does not allow it covers every path that they could mean.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from itertools import takewhile
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.benchmark.manifest.effects import responses_in
from toyadmos2_builder.benchmark.manifest.parts import parts_in


@dataclass(frozen=True)
class Provenance:
    """One entry of `publish.sources`, and those of a manifest's recordings that each of its globs covers."""

    covered: Mapping[str, frozenset[str]]
    licence: str
    credit: str
    redistribute: bool

    @property
    def recordings(self) -> frozenset[str]:
        return frozenset().union(*self.covered.values())


@dataclass(frozen=True)
class Rights:
    """The sources, and the recordings that stand in the way: those that one forbids, and those that none covers."""

    sources: tuple[Provenance, ...]
    forbidden: tuple[str, ...]
    unstated: tuple[str, ...]

    def obstacle(self) -> str:
        """Why the audio may not be passed on, as a phrase. It is empty if the audio may be."""
        kinds = (
            (self.forbidden, "are under a source without `redistribute: true`"),
            (self.unstated, "are under no entry of publish.sources"),
        )
        return "; ".join(f"{len(paths):,} recordings {why} ({listing(paths, 2)})" for paths, why in kinds if paths)


def recordings_of(table: pa.Table) -> set[str]:
    """Every recording that can be heard in a manifest's clips: machines, noises and measured responses."""
    columns = (table[part.recording] for part in parts_in(table.column_names))
    played = {path for column in columns for path in pc.unique(pc.list_flatten(column)).to_pylist()}
    return played | set(responses_in(table))


def read_rights(entries: Iterable[Mapping[str, Any]], table: pa.Table) -> Rights:
    recordings = recordings_of(table)
    sources = tuple(_source(entry, recordings) for entry in entries)
    forbidden = {path for source in sources if not source.redistribute for path in source.recordings}
    unstated = recordings.difference(*(source.recordings for source in sources))
    return Rights(sources, tuple(sorted(forbidden)), tuple(sorted(unstated)))


def idle_exceptions(entries: Iterable[Mapping[str, Any]], table: pa.Table) -> str:
    """A phrase for the globs that should hold back a part of what others allow, but match nothing. Empty if none do.

    Such a glob may be misspelt, or start above the corpus's root. What it was meant for would then be passed on.
    """
    sources = read_rights(entries, table).sources
    allowed = [_folder_of(glob) for source in sources if source.redistribute for glob in source.covered]
    idle = [
        glob
        for source in sources
        for glob, recordings in source.covered.items()
        if not source.redistribute and not recordings
        if any(may_cover(folder, "/".join(_parts(glob))) for folder in allowed)
    ]
    if not idle:
        return ""
    return (
        f"publish.sources holds back {listing(idle)}, which matches no recording. If that pattern has a mistake, "
        "a wider pattern would release the recordings that it should protect. "
        f"Paths start at the corpus's root, as in {min(recordings_of(table))}. Correct the pattern, or remove it"
    )


def _folder_of(glob: str) -> str:
    """A glob's leading names, up to the first with a wildcard."""
    return "/".join(takewhile(lambda part: not set(part) & set("*?["), _parts(glob)))


def _source(entry: Mapping[str, Any], recordings: set[str]) -> Provenance:
    globs = [entry["paths"]] if isinstance(entry["paths"], str) else entry["paths"]
    redistribute = entry.get("redistribute") is True
    covers = surely_covers if redistribute else may_cover
    covered = {glob: frozenset(path for path in recordings if covers(glob, path)) for glob in globs}
    return Provenance(covered, entry.get("licence") or "", entry.get("credit") or "", redistribute)


def surely_covers(glob: str, path: str) -> bool:
    """Whether a glob names a path or a folder above it. `*` stays within a name, and `**` spans any folders."""
    return _starts_with(path.split("/"), _parts(glob))


def may_cover(glob: str, path: str) -> bool:
    """As `surely_covers`, but at any depth, in any letter case, and with a `*` that may span folders."""
    parts, path = _parts(glob.casefold()), path.casefold()
    literal = "/".join(parts)
    return (
        _starts_with(path.split("/"), ("**", *parts))
        or f"/{literal}/" in f"/{path}/"
        or fnmatchcase(f"/{path}/", f"*/{'/'.join(part for part in parts if part != '**')}/*")
    )


@cache
def _parts(glob: str) -> tuple[str, ...]:
    return tuple(part for part in glob.strip().replace("\\", "/").split("/") if part not in ("", "."))


def _starts_with(names: Sequence[str], parts: Sequence[str]) -> bool:
    depths = {0}
    for part in parts:
        if part == "**":
            depths = set(range(min(depths), len(names) + 1))
        else:
            depths = {n + 1 for n in depths if n < len(names) and (names[n] == part or fnmatchcase(names[n], part))}
        if not depths:
            return False
    return True
