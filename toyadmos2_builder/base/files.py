"""Writing files whole or not at all, and keeping users' text from steering a path."""

import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

StrPath = str | os.PathLike[str]

#: Matches a relative path that is empty, absolute, has a drive, a backslash or a control character, or steps through
#: `.`, `..` or an empty part. Python and Arrow (RE2) read the pattern alike.
UNSAFE_PATH = r"(^|/)\.{0,2}(/|$)|[\\:\x00-\x1f]"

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


def is_safe_path(relative: str) -> bool:
    """Whether a path with forward slashes stays inside the folder that it is joined to, on any system."""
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


def human_bytes(size: float) -> str:
    """A size in decimal units, such as `10.8 GB`."""
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.0f} {unit}" if unit == "bytes" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:.1f} TB"
