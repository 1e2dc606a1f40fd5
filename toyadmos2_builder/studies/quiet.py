"""Keep a loop over many benchmarks from saying the same for each of them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from toyadmos2_builder.base.progress import log


@contextmanager
def quietly() -> Iterator[None]:
    """Within the block no progress is shown, and each warning only once."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        known = len(said)
        said.add(record.getMessage())
        return len(said) > known

    level = log.level
    log.setLevel(max(logging.WARNING, log.getEffectiveLevel()))
    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)
        log.setLevel(level)
