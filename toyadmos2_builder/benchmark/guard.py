"""The guard on every folder that a command writes to: nothing is lost that the command did not make."""

import os
import shutil
import tempfile
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from toyadmos2_builder.base.errors import FolderError, listing
from toyadmos2_builder.base.files import has_locks, human_bytes, is_litter
from toyadmos2_builder.benchmark.layout import WORK

#: Starts the name of a `scratch` folder.
UNFINISHED = ".toyadmos2-unfinished"
#: Long enough for filelock to clear the lock of a process that has died on this host, and to try again.
_SOFT_LOCK_SECONDS = 0.2


def check_folder(folder: Path, command: str, ours: Container[str] | None = (), outside: Iterable[Path] = ()) -> None:
    """Raise `FolderError` unless a command may write to a folder.

    Args:
        ours: the names that it may hold. With None it is known to be the command's, and may hold any.
        outside: the folders that the command reads, and that it may not lie in.
    """
    for other in outside:
        if folder.resolve().is_relative_to(other.resolve()):
            raise FolderError(
                f"{folder} lies inside {other}, which `{command}` leaves as it is. Give a folder outside it."
            )
    if folder.exists() and not folder.is_dir():
        raise FolderError(f"{folder} is a file. Give a new or empty folder.")
    names = sorted(os.listdir(folder)) if folder.exists() else []
    if others := [name for name in names if ours is not None and name not in ours and not is_litter(name)]:
        raise FolderError(
            f"{folder} is not empty: it holds {listing(others, 5)}. Give `{command}` a new or empty folder."
        )


def check_vacant(folder: Path, command: str, paths: Iterable[str]) -> None:
    """Raise `FolderError` if anything lies at `paths`, where a command will write and has not written before."""
    if taken := [path for path in paths if os.path.lexists(f"{folder}/{path}")]:
        raise FolderError(
            f"{folder} holds files that `{command}` did not make, where it would write: {listing(taken, 5)}. "
            "Move them away, or give another folder."
        )


def check_room(folder: Path, size: int) -> None:
    """Raise `FolderError` if a folder's disk cannot take so many more bytes."""
    if size > (free := shutil.disk_usage(folder).free):
        raise FolderError(
            f"{folder}: this needs {human_bytes(size)}, and the disk has {human_bytes(free)} free. "
            "Free some space, ask for less, or use another disk."
        )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes and threads from writing to a benchmark folder. The holder may take the lock again.

    Raises:
        FolderError: another holds the lock.
    """
    import filelock

    work = (folder / WORK).resolve()
    work.mkdir(parents=True, exist_ok=True)
    # Where the filesystem has no locks, the lock is a file that exists while it is held. Hosts that share the folder
    # may differ in this, so all heed that file.
    marker = work / "in-use"
    is_soft = marker.exists() or not has_locks(work)
    kind, file = (filelock.SoftFileLock, marker) if is_soft else (filelock.FileLock, work / "lock")
    lock = kind(file, timeout=_SOFT_LOCK_SECONDS * is_soft, is_singleton=True)
    try:
        lock.acquire()
    except filelock.Timeout:
        left = f" If none is running, delete {file}. On a filesystem without locks, a killed command leaves that file."
        raise FolderError(
            f"{folder} is in use: another toyadmos2 command is running in it. Wait for that, or use another folder."
            + left * is_soft
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def scratch(folder: Path, *, private: bool = False) -> Iterator[Path]:
    """A hidden folder in `folder`, for files that appear whole or not at all. If `folder` stays empty, it goes too.

    Args:
        private: if `folder` is new, let only its owner open it.
    """
    is_new = not folder.exists()
    folder.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=UNFINISHED, dir=folder) as stage:
            yield Path(stage)
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()
