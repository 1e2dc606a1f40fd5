"""Zip archives in a corpus: their members, and the paths that those would have if they were unpacked.

An archive does not say where it was made from. `flights.zip` may hold `flights/a.wav` or just `a.wav`, and
`part1.zip` may hold `flights/a.wav` too. So a member has a likely path and a few other possible ones, and an index
or a pattern may use any of them.
"""

import os
import posixpath
import zipfile
import zlib
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from toyadmos2_builder.audio.source import AUDIO_EXTENSIONS, Source
from toyadmos2_builder.base.errors import CorpusError
from toyadmos2_builder.base.files import is_litter, is_outside


class Mount(NamedTuple):
    """One way to unpack: drop the first `strip` characters of each member's name, and put `prefix` before the rest."""

    prefix: str
    strip: int = 0

    def path(self, name: str) -> str:
        return self.prefix + name[self.strip :]


class Member(NamedTuple):
    """A file in an archive. Two members with one `fingerprint` (size and CRC) are taken for copies."""

    source: Source
    fingerprint: tuple[int, int]
    name: str
    #: The first gives the path that it is listed under. Only the last may strip a folder.
    mounts: tuple[Mount, ...]
    #: The one of `mounts` that unpacking the archive would most likely use.
    usual: Mount

    def paths(self) -> list[str]:
        """Its possible paths in the corpus, the listed one first."""
        return [mount.path(self.name) for mount in self.mounts]

    @property
    def top_folder(self) -> str:
        """The path of the folder that its last mount strips, or ""."""
        last = self.mounts[-1]
        return last.prefix + self.name[: last.strip] if last.strip else ""


@dataclass(frozen=True)
class Archive:
    """A zip file, which lies at the path `inside` of the root whose paths start with `prefix`."""

    file: str
    prefix: str
    inside: str
    is_root: bool = False

    def members(self, loose: Container[str], file_of: Callable[[str], str]) -> Iterator[Member]:
        """Yield the members that do not lie unpacked among the `loose` paths.

        Raises:
            CorpusError: the archive is damaged, or a recording's name in it points outside it.
        """
        entries = self._entries()
        mounts, usual = self._mounts(list(entries))
        if unpacked := next((mount for mount in mounts if _is_unpacked(entries, mount, loose, file_of)), None):
            mounts, usual = (unpacked,), unpacked
        for name, entry in entries.items():
            if mounts[0].path(name) not in loose:
                yield Member(Source(self.file, entry.filename), (entry.file_size, entry.CRC), name, mounts, usual)

    def _entries(self) -> dict[str, zipfile.ZipInfo]:
        try:
            with zipfile.ZipFile(self.file) as archive:
                listed = archive.infolist()
        except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError) as error:
            raise CorpusError(
                f"{self.file}: this archive is damaged or incomplete ({error}). Fetch it again, or move it out of "
                "the corpus."
            ) from None
        entries: dict[str, zipfile.ZipInfo] = {}
        for entry in listed:
            name = entry.filename.replace("\\", "/")
            parts = [part for part in name.split("/") if part not in ("", ".")]
            if is_outside(name):
                if os.path.splitext(name)[1].lower() in AUDIO_EXTENSIONS:
                    raise CorpusError(
                        f"{self.file}: the member {entry.filename!r} points outside the archive. Make the archive "
                        "again with relative names, or move it out of the corpus."
                    )
            elif not parts or name[-1] == "/" or any(part[0] == "." or is_litter(part) for part in parts):
                continue
            elif entries.setdefault("/".join(parts), entry).CRC != entry.CRC:
                raise CorpusError(f"{self.file}: it holds two different files named {name!r}. Make it again.")
        return entries

    def _mounts(self, names: list[str]) -> tuple[tuple[Mount, ...], Mount]:
        """Each way to unpack, and the usual one: a lone folder goes beside the archive, and else all into a new one."""
        *folder, stem = self.inside[: -len(".zip")].split("/")
        sounds = [name for name in names if os.path.splitext(name)[1].lower() in AUDIO_EXTENSIONS]
        shared = posixpath.commonpath([*{posixpath.dirname(name) for name in sounds or names}] or [""]).split("/")

        def under(parts: list[str], strip: int = 0) -> Mount:
            return Mount(self.prefix + "".join(f"{part}/" for part in parts), strip)

        # Members may repeat the end of the archive's own path, as `ToyCar/normal/a.wav` does in `ToyCar/normal.zip`.
        repeated = [
            under(own[:start])
            for own in ([*folder, stem], folder)
            for start in range(len(own))
            if own[start:] == shared[: len(own) - start]
        ]
        mounts = [*repeated, under([*folder, stem]), under(folder)]
        if lone := all(name.startswith(f"{shared[0]}/") for name in names):
            mounts.append(under(folder, len(shared[0]) + 1))
        usual = mounts[-1] if self.is_root else under(folder) if lone and not repeated else mounts[0]
        return tuple(dict.fromkeys(mounts)), usual


def _is_unpacked(
    entries: dict[str, zipfile.ZipInfo], mount: Mount, loose: Container[str], file_of: Callable[[str], str]
) -> bool:
    """Whether the archive was unpacked this way. Equal names are not enough: many folders have a `0001.wav`."""
    found = [name for name in entries if mount.path(name) in loose]
    sounds = [name for name in found if os.path.splitext(name)[1].lower() in AUDIO_EXTENSIONS]
    for name in (sounds or found)[:3]:
        file, checksum = file_of(mount.path(name)), 0
        if os.path.getsize(file) == entries[name].file_size:
            with open(file, "rb") as opened:
                while block := opened.read(2**20):
                    checksum = zlib.crc32(block, checksum)
            if checksum == entries[name].CRC:
                return True
    return False
