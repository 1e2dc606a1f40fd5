"""Writing files whole or not at all, and keeping users' text from steering a path."""

import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

StrPath = str | os.PathLike[str]

#: Matches a path that is empty or absolute, or climbs out of its folder. Python and Arrow (RE2) read these alike.
OUTSIDE_PATH = r"^([A-Za-z]:|~)?[/\\]|(^|[/\\])\.\.([/\\]|$)|^$"
#: Also matches what not every system can store: a colon, a backslash, a control character, `.` or an empty part.
_UNPORTABLE = r"(^|/)\.?(/|$)|[\\:\x00-\x1f]"
UNSAFE_PATH = f"{OUTSIDE_PATH}|{_UNPORTABLE}"

_LITTER = {".ds_store", "thumbs.db", "desktop.ini", "__macosx", "lost+found"}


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
        os.link(source, target)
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

    Links to folders are followed, except back into a folder that holds the link.
    """
    pending: list[tuple[str, str, frozenset[str]]] = [(os.fspath(root), "", frozenset())]
    while pending:
        folder, prefix, above = pending.pop()
        real = os.path.realpath(folder)
        if real in above:
            continue
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name[0] == "." or entry.name.lower() in _LITTER:
                    continue
                if entry.is_dir():
                    pending.append((entry.path, f"{prefix}{entry.name}/", above | {real}))
                else:
                    yield prefix + entry.name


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
