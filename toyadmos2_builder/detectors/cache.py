"""Bounded stores of arrays on disk, keyed by content."""

import hashlib
import json
import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from toyadmos2_builder.audio import features
from toyadmos2_builder.base.errors import BuilderError
from toyadmos2_builder.base.files import atomic_write, cache_folder, file_stamp, link_or_copy, write_text
from toyadmos2_builder.detectors.base import Clip

LIMIT_VARIABLE = "TOYADMOS2_FEATURE_CACHE_MB"
_DEFAULT_LIMIT_MB = 2000
#: A process lists the folder again each time that it has added this share of the limit.
_TRIM_SHARE = 1 / 32
_ENTRY = re.compile(r"[0-9a-f]{64}\.npz")
_JOINED = "joined"
_bypassed = ContextVar("bypassed", default=False)
_keeps_log_mels = ContextVar("keeps_log_mels", default=True)


def content_key(*parts: object) -> str:
    """The SHA-256 of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def path_fingerprint(text: str) -> str | None:
    """A hash that changes with the file, or the files in the folder, that some text names. None if it names neither."""
    if os.path.isfile(text):
        with open(text, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    if os.path.isdir(text):
        files = sorted(file for file in Path(text).iterdir() if file.is_file())
        return content_key([(file.name, file_stamp(file)) for file in files])
    return None


class ArrayStore:
    """Named arrays under a key. Past the limit, the entries that were used longest ago go. Processes may share it.

    A store that has joined another also gives that one's entries. It writes there only in `contribute`.
    """

    def __init__(self, folder: Path, limit_bytes: int) -> None:
        self.folder = folder
        self.limit_bytes = limit_bytes
        self._added = 0

    def __contains__(self, key: str) -> bool:
        return self._found(key).is_file()

    def get(self, key: str) -> dict[str, np.ndarray] | None:
        """The arrays, or None if they are missing or fail their checksum."""
        try:
            with open(found := self._found(key), "rb") as file:
                arrays = dict(np.load(file))
            os.utime(found)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None
        return arrays

    def put(self, key: str, arrays: Mapping[str, Any]) -> None:
        with atomic_write(self._file(key)) as temporary, open(temporary, "wb") as file:
            np.savez(file, **arrays)
            self._added += file.tell()
        if self._added > self.limit_bytes * _TRIM_SHARE:
            self.trim()

    def remove(self, key: str) -> None:
        self._file(key).unlink(missing_ok=True)

    def trim(self) -> None:
        """Remove entries until the rest fit in the limit."""
        self._added = 0
        entries = []
        for file in self.folder.glob("*.npz"):
            with suppress(FileNotFoundError):
                if _ENTRY.fullmatch(file.name):
                    status = file.stat()
                    entries.append((status.st_mtime_ns, status.st_size, file))
        held = 0
        for _, size, file in sorted(entries, reverse=True):
            held += size
            if held > self.limit_bytes:
                file.unlink(missing_ok=True)

    def join(self, other: "ArrayStore") -> None:
        """Note in the folder, for every process, to look in `other` for what is not here."""
        write_text(self.folder / _JOINED, os.path.relpath(other.folder, self.folder))

    def contribute(self, keys: Iterable[str]) -> None:
        """Give entries to the store that this one has joined. An entry is replaced and never changed, so links do."""
        for key in keys:
            if self._file(key).is_file():
                with atomic_write(self._joined(key)) as temporary:
                    link_or_copy(self._file(key), temporary)

    def _found(self, key: str) -> Path:
        if not (own := self._file(key)).is_file():
            with suppress(OSError, ValueError):
                return self._joined(key)
        return own

    def _joined(self, key: str) -> Path:
        return self.folder / (self.folder / _JOINED).read_text(encoding="utf-8") / self._file(key).name

    def _file(self, key: str) -> Path:
        return self.folder / f"{key}.npz"


def feature_store() -> ArrayStore:
    """The user's cache of features, which all benchmarks share."""
    limit = os.environ.get(LIMIT_VARIABLE) or str(_DEFAULT_LIMIT_MB)
    if not limit.isdecimal():
        raise BuilderError(f"{LIMIT_VARIABLE} is {limit!r}; expected a whole number of megabytes. 0 turns it off.")
    return _open_store(cache_folder("features"), int(limit) * 10**6)


@contextmanager
def uncached() -> Iterator[None]:
    """Pass the feature cache by, for audio that will not be heard again."""
    token = _bypassed.set(True)
    try:
        yield
    finally:
        _bypassed.reset(token)


@contextmanager
def hearing(samples: int) -> Iterator[None]:
    """For work on a benchmark of that size. If its log-mels overflow the cache, each would go before its next use."""
    token = _keeps_log_mels.set(samples // features.HOP * features.MELS * 4 <= feature_store().limit_bytes)
    try:
        yield
    finally:
        _keeps_log_mels.reset(token)


def cached_features(
    method: str, samples: np.ndarray, rate: int, compute: Callable[[], Mapping[str, np.ndarray]]
) -> Mapping[str, np.ndarray]:
    """Call `compute` unless its result for these very samples is stored. `method` must say all else that matters."""
    if _bypassed.get() or not (store := feature_store()).limit_bytes:
        return compute()
    key = content_key(method, rate, samples.dtype.str, hashlib.sha256(np.ascontiguousarray(samples).data).hexdigest())
    if (arrays := store.get(key)) is not None:
        return arrays
    computed = compute()
    # A full or read-only cache costs time, and nothing else.
    with suppress(OSError):
        store.put(key, computed)
    return computed


def clip_log_mel(clip: Clip) -> np.ndarray:
    """The clip's (frames, 128) log-mels in dB, through the cache."""
    samples, rate = clip.samples, clip.sample_rate
    if not _keeps_log_mels.get():
        return features.log_mel(samples, rate)
    return cached_features(_log_mel_method(), samples, rate, lambda: {"mel": features.log_mel(samples, rate)})["mel"]


@cache
def _open_store(folder: Path, limit_bytes: int) -> ArrayStore:
    return ArrayStore(folder, limit_bytes)


@cache
def _log_mel_method() -> str:
    return content_key(Path(features.__file__).read_text(encoding="utf-8"), np.__version__)
