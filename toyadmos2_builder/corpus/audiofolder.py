"""Know an audiofolder that `export` wrote. It is imported, and is no corpus."""

from collections.abc import Iterable
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

from toyadmos2_builder.base.errors import CorpusError
from toyadmos2_builder.corpus.files import Corpus
from toyadmos2_builder.corpus.index import read_bytes
from toyadmos2_builder.task.words import Split

AUDIOFOLDER = "audiofolder"
TABLE = "metadata.parquet"
REQUIRED = ("file_name", "machine", "section", "domain", "role", "label")


def tables_in(paths: Iterable[str]) -> list[str]:
    """The paths of the splits' tables."""
    return [path for path in paths if path.endswith(TABLE) and path.split("/")[-2:] in ([it, TABLE] for it in Split)]


def refuse_audiofolder(corpus: Corpus) -> None:
    """Raise `CorpusError` for one of ours. Its names alone would lose its takes, its machines and its domains."""
    for path in tables_in(corpus.files):
        with suppress(pa.ArrowException):
            if set(REQUIRED) <= set(pq.read_schema(pa.BufferReader(read_bytes(corpus.source(path)))).names):
                raise CorpusError(
                    f"{corpus.source(path)} is the table of an exported audiofolder, which is not read as a corpus. "
                    "To score or validate it, run `toyadmos2 import`. To make a variant, export the benchmark with "
                    "--layout dcase2022, and give that tree as the corpus."
                )
