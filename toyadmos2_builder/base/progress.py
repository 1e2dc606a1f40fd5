"""What is said while work goes on. All of it goes to stderr, through one logger."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

#: The command line shows INFO and above. Programs see warnings, and progress too once they set the level to INFO.
log = logging.getLogger("toyadmos2_builder")
#: How often `polled` asks, and how often at most it writes a line where there is no bar.
_POLL_SECONDS, _LINE_SECONDS = 0.5, 60.0
#: The most columns that a bar, or any line of the command's output, takes.
WIDEST = 120


@contextmanager
def progress(description: str, total: float, *, in_bytes: bool = False) -> Iterator[Callable[[float], None]]:
    """Show a bar on a terminal, and one line elsewhere. Call the yielded function with each amount done."""
    if not total or not log.isEnabledFor(logging.INFO):
        yield lambda amount: None
    elif not sys.stderr.isatty():
        log.info("%s (%s%s)", description, f"{total:,.0f}", " bytes" if in_bytes else "")
        yield lambda amount: None
    else:
        from rich import progress as bars
        from rich.console import Console

        console = Console(stderr=True)
        console.width = min(console.width, WIDEST)
        with bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.DownloadColumn() if in_bytes else bars.MofNCompleteColumn(),
            bars.TimeRemainingColumn(elapsed_when_finished=True),
            console=console,
        ) as bar:
            task = bar.add_task(description, total=total)
            yield lambda amount: bar.advance(task, amount)


@contextmanager
def polled(description: str, total: int, done: Callable[[], int]) -> Iterator[None]:
    """As `progress`, for long work that goes on elsewhere: a thread asks how much is `done`.

    Where there is no bar, a line tells of each further twentieth.
    """
    if not log.isEnabledFor(logging.INFO):
        yield
        return
    ended = threading.Event()

    def follow(advance: Callable[[float], None]) -> None:
        shown, told, told_at, is_last = 0, 0, time.monotonic(), False
        while not is_last:
            is_last, now = ended.wait(_POLL_SECONDS), done()
            advance(now - shown)
            shown = now
            if not sys.stderr.isatty() and now - told >= total / 20 and time.monotonic() - told_at >= _LINE_SECONDS:
                log.info("%s: %s of %s", description, f"{now:,}", f"{total:,}")
                told, told_at = now, time.monotonic()

    with progress(description, total) as advance:
        (follower := threading.Thread(target=follow, args=(advance,), daemon=True)).start()
        try:
            yield
        finally:
            ended.set()
            follower.join()
