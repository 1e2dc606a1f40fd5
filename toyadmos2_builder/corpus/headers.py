"""Read many files' headers."""

from collections.abc import Iterable

from toyadmos2_builder.audio.decode import Header, probe
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.corpus.memo import remembered


def read_headers(sources: Iterable[Source], workers: Workers) -> dict[Source, Header]:
    """Probe each source, unless it has not changed since it was last probed.

    Raises:
        AudioError: files cannot be opened, or are cut short.
    """
    return {source: Header(*fact) for source, fact in remembered(probe, sources, workers, "Reading headers").items()}
