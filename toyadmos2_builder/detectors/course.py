"""A training's link to whoever runs it: how far it has come, and the checkpoint from which it goes on if killed."""

import hashlib
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from toyadmos2_builder.base.files import write_text

if TYPE_CHECKING:
    from toyadmos2_builder.detectors.cache import ArrayStore

_NOTE_SECONDS = 0.5


@dataclass(eq=False)
class Course:
    """Both lie in files, which reach any worker that can see the benchmark. Without a store it does nothing."""

    store: "ArrayStore | None" = None
    #: The checkpoint's. It must change with anything that changes the training.
    key: str = ""
    #: Whether to pass an earlier run's checkpoint by.
    fresh: bool = False
    checkpoint_seconds: float = 30.0
    #: The shares of the whole training at which this course starts and ends. `in_two` sets them.
    span: tuple[float, float] = (0.0, 1.0)
    _noted: float = field(default=-math.inf, init=False)
    _saved: float | None = field(default=None, init=False)

    def in_two(self) -> tuple["Course", "Course"]:
        """For two networks that train in turn. The first keeps its last state until both are done."""
        return replace(self, span=(0.0, 0.5)), replace(self, span=(0.5, 1.0))

    def checkpoint(self) -> dict[str, np.ndarray] | None:
        """The last state that `passed` stored, if it is whole."""
        return None if self.store is None or self.fresh else self.store.get(self._checkpoint_key)

    def passed(self, step: int, steps: int, state: Callable[[], Mapping[str, np.ndarray]] | None = None) -> None:
        """Say that so many steps are done. `state` gives all that the next depends on, and is called now and then."""
        if self.store is None:
            return
        now, (start, end) = time.monotonic(), self.span
        if now - self._noted >= _NOTE_SECONDS or step == steps:
            self._noted = now
            # Windows refuses to replace a file that is being read.
            with suppress(OSError):
                write_text(self._note, repr(start + (end - start) * step / steps))
        if self._saved is None:
            self._saved = now
        if state and (now - self._saved >= self.checkpoint_seconds or (step == steps and end < 1)):
            self.store.put(self._checkpoint_key, state())
            self._saved = time.monotonic()

    def share(self) -> float:
        """How much of the training is done, from 0 to 1. Any process may ask."""
        if self.store is None:
            return 0.0
        try:
            return min(max(0.0, float(self._note.read_bytes())), 1.0)
        except (OSError, ValueError):
            return 0.0

    def clear_share(self) -> None:
        if self.store is not None:
            with suppress(OSError):
                self._note.unlink()

    def finish(self) -> None:
        """Remove the checkpoints, once the training's result is stored."""
        if self.store is not None:
            for course in self.in_two():
                self.store.remove(course._checkpoint_key)

    @property
    def _checkpoint_key(self) -> str:
        return hashlib.sha256(self.key.encode()).hexdigest() if self.span[0] else self.key

    @property
    def _note(self) -> Path:
        assert self.store is not None
        return self.store.folder / f"{self.key}.share"
