"""Read many files' headers."""

from collections.abc import Iterable, Sequence

from toyadmos2_builder.audio.decode import Header, probe
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.base.workers import Workers


def read_headers(sources: Iterable[Source], workers: Workers) -> dict[Source, Header]:
    """Probe each source once.

    Raises:
        AudioError: a file cannot be opened, or is cut short.
    """
    headers: dict[Source, Header] = {}
    for batch, found in workers.run(_probe_all, workers.batches(list(dict.fromkeys(sources)), 256)):
        headers.update(zip(batch, found, strict=True))
    return headers


def _probe_all(sources: Sequence[Source]) -> list[Header]:
    return [probe(source) for source in sources]
