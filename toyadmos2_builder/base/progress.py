"""What is said while work goes on. All of it goes to stderr, through one logger."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

#: The command line shows INFO and above. Programs see warnings, and progress too once they set the level to INFO.
log = logging.getLogger("toyadmos2_builder")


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

        with bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.DownloadColumn() if in_bytes else bars.MofNCompleteColumn(),
            bars.TimeRemainingColumn(elapsed_when_finished=True),
            console=Console(stderr=True),
        ) as bar:
            task = bar.add_task(description, total=total)
            yield lambda amount: bar.advance(task, amount)
