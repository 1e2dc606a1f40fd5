"""What a process keeps in memory while it runs several jobs on the same clips, as the members of a sweep have."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from toyadmos2_builder.detectors.base import Clip

#: Samples are kept up to half of this, so that there is room for the far smaller summaries.
MEMORY_BYTES = 256 * 2**20

AnyClip = TypeVar("AnyClip", bound=Clip)


@dataclass
class _Memory:
    """Jobs go through their clips in one order, so once it is full it keeps what it has."""

    arrays: dict[Hashable, np.ndarray] = field(default_factory=dict)
    size: int = 0
    hashes: WeakKeyDictionary[Clip, str] = field(default_factory=WeakKeyDictionary)

    def get(self, key: Hashable, compute: Callable[[], np.ndarray], limit: int) -> np.ndarray:
        if (array := self.arrays.get(key)) is None:
            array = compute()
            if self.size + array.nbytes <= limit:
                array.flags.writeable = False
                self.arrays[key], self.size = array, self.size + array.nbytes
        return array


_memory: ContextVar[_Memory | None] = ContextVar("memory", default=None)


@contextmanager
def remembering() -> Iterator[None]:
    """Outside this block nothing is kept."""
    token = _memory.set(_Memory())
    try:
        yield
    finally:
        _memory.reset(token)


def kept_samples(sha256: str, read: Callable[[], np.ndarray]) -> np.ndarray:
    """The samples that have this hash. They must not be written to."""
    return memory.get(sha256, read, MEMORY_BYTES // 2) if (memory := _memory.get()) else read()


def known_as(sha256: str, clip: AnyClip) -> AnyClip:
    """Note the hash of a clip's WAV. It is kept apart from the clip, which must not lead a detector to its row."""
    if memory := _memory.get():
        memory.hashes[clip] = sha256
    return clip


def clip_summary(clip: Clip, method: Hashable, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """A few numbers that depend on nothing but a clip's audio and `method`. They must not be written to."""
    if (memory := _memory.get()) and (sha256 := memory.hashes.get(clip)):
        return memory.get((sha256, clip.sample_rate, method), compute, MEMORY_BYTES)
    return compute()
