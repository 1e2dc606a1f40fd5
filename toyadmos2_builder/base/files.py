"""Listing and locking folders, writing files whole or not at all, and keeping users' text from steering a path."""

import hashlib
import heapq
import os
import re
import secrets
import shutil
import sys
import tempfile
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

StrPath = str | os.PathLike[str]

#: Matches a path that is empty or absolute, or climbs out of its folder. Python and Arrow (RE2) read these alike.
OUTSIDE_PATH = r"^([A-Za-z]:|~)?[/\\]|(^|[/\\])\.\.([/\\]|$)|^$"
#: Also matches what not every system can store: a colon, a backslash, a control character, `.` or an empty part.
_UNPORTABLE = r"(^|/)\.?(/|$)|[\\:\x00-\x1f]"
UNSAFE_PATH = f"{OUTSIDE_PATH}|{_UNPORTABLE}"

_LITTER = {".ds_store", "thumbs.db", "desktop.ini", "__macosx", "lost+found"}
_STAND_INS = (
    (
        re.compile(rb"version https://git-lfs\."),
        "it is a Git LFS pointer, and not the file itself. Install Git LFS, and run `git lfs pull` there.",
    ),
    (
        re.compile(rb"(\.\./)*(\.git)?/annex/objects/"),
        "it is a git-annex pointer, and not the file itself. Run `git annex get` or `datalad get` there.",
    ),
    (
        re.compile(rb"(?i)\s*<(!doctype html|html|\?xml)"),
        "it is a web page, as a failed download leaves. Fetch the file again.",
    ),
    (re.compile(rb"\Z"), "it is empty. Fetch the file again, or remove it."),
)


#: Matches the names that `atomic_write` leaves if it is killed.
PART_FILES = f".{'[0-9a-f]' * 12}.part"


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Give a temporary path that becomes `path` if the block succeeds, and is removed if it does not."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text with Unix line ends, whole or not at all."""
    with atomic_write(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def link_or_copy(source: StrPath, target: StrPath) -> None:
    """Give a file a second name, without a second copy where the filesystem can link."""
    try:
        os.link(os.path.realpath(source), target)
    except OSError:
        shutil.copyfile(source, target)


def is_outside(path: str) -> bool:
    """Whether a path leaves the folder that it is relative to."""
    return re.search(OUTSIDE_PATH, path) is not None


def is_safe_path(relative: str) -> bool:
    """Whether a path with forward slashes stays inside its folder, and can be stored on any system."""
    return re.search(UNSAFE_PATH, relative) is None


def safe_name(text: str) -> str:
    """Turn any text into one portable path part. Plain names stay; others gain a hash, so that they stay distinct."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "-", text)[:48].strip("-")
    if plain and plain == text:
        return text
    return f"{plain or 'x'}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def is_litter(name: str) -> bool:
    """Whether a file or folder is one that an operating system leaves about, or the remains of a killed write."""
    return name.lower() in _LITTER or name.startswith("._") or re.fullmatch(r"\.[0-9a-f]{12}\.part", name) is not None


def walk(root: Path) -> Iterator[str]:
    """Yield the files under `root` as relative paths with forward slashes, without litter or hidden files.

    Links to folders are followed, but each folder is read once, by the path with the fewest links.
    """
    return (path for path, first in survey(root).items() if path == first)


def survey(root: Path) -> dict[str, str]:
    """Each path that `walk` yields, and each further one that a link gives a file, mapped to the one that it yields.

    A link gives no further paths if it leads to links of that kind, as it does where links run in circles.
    """
    top = os.path.realpath(root)
    holders = set(map(str, Path(top).parents))
    read: dict[str, str] = {}
    files, repeats = [], {}
    pending = [(0, "", top)]
    while pending:
        links, prefix, folder = heapq.heappop(pending)
        if read.setdefault(folder, prefix) != prefix:
            repeats[prefix] = read[folder]
            continue
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name[0] == "." or entry.name.lower() in _LITTER:
                    continue
                # A link to itself makes `is_dir` raise.
                if not (os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()):
                    files.append(prefix + entry.name)
                elif (real := os.path.realpath(entry)) not in holders:
                    heapq.heappush(pending, (links + (real != entry.path), f"{prefix}{entry.name}/", real))
    files.sort()
    paths = {path: path for path in files}
    links_in = sorted(repeats)
    for link, target in repeats.items():
        if not _under(target, links_in):
            paths |= {link + path[len(target) :]: path for path in _under(target, files)}
    return paths


def _under(prefix: str, paths: list[str]) -> list[str]:
    return paths[bisect_left(paths, prefix) : bisect_left(paths, f"{prefix}{chr(sys.maxunicode)}")]


def has_locks(folder: Path) -> bool:
    """Whether a folder's filesystem can lock a file. Lustre without `flock` cannot, nor NFS without its lock daemon."""
    if sys.platform == "win32":
        return True
    import fcntl

    # A folder that cannot be written to shows nothing, and is reported by whatever needs to write there.
    with suppress(OSError), tempfile.TemporaryFile(dir=folder) as file:
        try:
            # SQLite uses the second kind. Some systems let one kind exclude the other.
            for lock in (fcntl.flock, fcntl.lockf):
                lock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                lock(file, fcntl.LOCK_UN)
        except OSError:
            return False
    return True


def stand_in(head: bytes) -> str | None:
    """If a file's first 64 bytes show that it only stands in for the real one, say so, with the next step."""
    for start, cause in _STAND_INS:
        if start.match(head):
            return cause
    return None


def file_stamp(path: StrPath) -> str:
    """Text that changes whenever the file does: its size, and the times of its last write and last change."""
    status = os.stat(path)
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def cache_folder(name: str) -> Path:
    """The folder of one cache: under `TOYADMOS2_CACHE` if that is set, or else in the user's cache folder."""
    import platformdirs

    return Path(os.environ.get("TOYADMOS2_CACHE") or platformdirs.user_cache_dir("toyadmos2-builder")) / name


def human_bytes(size: int) -> str:
    """A size in decimal units, such as `10.8 GB`."""
    from rich.filesize import decimal

    return decimal(size)
