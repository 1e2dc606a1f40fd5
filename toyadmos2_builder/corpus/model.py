"""The catalog: what there is to select from."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from toyadmos2_builder.audio.decode import Header
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.corpus.files import Corpus
from toyadmos2_builder.corpus.joins import Joins
from toyadmos2_builder.corpus.memo import read_headers
from toyadmos2_builder.task.words import CLIP_LABELS

#: The columns that every catalog has. Any others are attributes.
COLUMNS = ("path", "label", "machine", "damage", "noise", "take", "channel")
#: The attribute that says on which side of a published split a recording was.
SPLIT = "split"


@dataclass(frozen=True, eq=False, repr=False)
class Catalog:
    """A row per channel of a recording, sorted by path and channel.

    Every column is text, with "" for none, but for the integer `channel`: a mono file's microphone, or one of a
    multichannel file's channels. Noise with no machine serves every machine.
    """

    rows: pd.DataFrame
    #: By path, the headers that have been read so far. Cataloguing ToyADMOS2's names reads none.
    headers: dict[str, Header] = field(default_factory=dict)
    corpus: Corpus | None = None
    #: Audio files that no name, pattern or index describes.
    unmatched: tuple[str, ...] = ()
    origin: str = "memory"
    simulated: bool = False
    #: Whether the recordings are the clips of a published tree. A spec then keeps its split, unless it states another.
    is_tree: bool = False
    #: What a build has found so far.
    joins: Joins = field(default_factory=Joins)

    def __repr__(self) -> str:
        return f"Catalog({len(self.rows):,} rows from {self.origin}, {len(self.unmatched):,} files unmatched)"

    @property
    def attributes(self) -> tuple[str, ...]:
        return tuple(column for column in self.rows.columns if column not in COLUMNS)

    @property
    def machine_rows(self) -> pd.DataFrame:
        """The normal and anomalous recordings."""
        return self.rows[self.rows["label"].isin(CLIP_LABELS)]

    def read_headers(self, paths: Iterable[str], workers: Workers) -> None:
        """Add these files to `headers`. Raises `AudioError` if one cannot be opened, or is cut short."""
        if unread := sorted({path for path in paths if path not in self.headers}):
            assert self.corpus is not None, "a catalog without a corpus has all its headers"
            sources = {path: self.corpus.source(path) for path in unread}
            found = read_headers(sources.values(), workers)
            self.headers.update((path, found[source]) for path, source in sources.items())
