"""Zip archives in a corpus: their members, and the paths that those would have if they were unpacked.

An archive does not say where it was made from. `flights.zip` may hold `flights/a.wav` or just `a.wav`, and
`part1.zip` may hold `flights/a.wav` too. So a member has a likely path and a few other possible ones, and an index
or a pattern may use any of them.
"""

import os
import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from toyadmos2_builder.audio.source import Source, is_audio, member_name
from toyadmos2_builder.base.errors import CorpusError
from toyadmos2_builder.base.files import is_litter, is_outside, stand_in
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.text import composed

#: An archive's last record, with the longest comment that it can have.
_ENDING_BYTES = 22 + 2**16
_ZIP64_OF_LATER_PART = re.compile(rb"PK\x06\x07[^\0]")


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
        packed = {name: entry for name, entry in entries.items() if mounts[0].path(name) not in loose}
        if sounds := [packed[name] for name in _sounds(packed)]:
            self._refuse_a_part()
        if guessed := [entry.filename for entry in sounds if member_name(entry) is None]:
            log.warning(
                "%s does not say how its names are encoded, so they are read as DOS's code page 437, as in %r. If "
                "that is wrong, unpack it on the system that made it.",
                *(self.file, guessed[0]),
            )
        for name, entry in packed.items():
            source = Source(self.file, member_name(entry) or entry.filename)
            yield Member(source, (entry.file_size, entry.CRC), name, mounts, usual)

    def _refuse_a_part(self) -> None:
        """The `.zip` of a split archive is its last part. It lists every member, and holds only some."""
        with open(self.file, "rb") as file:
            file.seek(max(0, os.path.getsize(self.file) - _ENDING_BYTES))
            ending = file.read()
        _, found, record = ending.rpartition(b"PK\x05\x06")
        # The record starts with the number of its part, unless that is left to Zip64's own record.
        if found and (record[:2] not in (b"\0\0", b"\xff\xff") or _ZIP64_OF_LATER_PART.search(ending[-128:])):
            raise CorpusError(f"{self.file}: {_split_archive(self.file)}")

    def _entries(self) -> dict[str, zipfile.ZipInfo]:
        try:
            with zipfile.ZipFile(self.file) as archive:
                listed = archive.infolist()
        except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError) as error:
            with suppress(OSError), open(self.file, "rb") as file:
                if cause := stand_in(file.read(64)):
                    raise CorpusError(f"{self.file}: {cause}") from None
                self._refuse_a_part()
            raise CorpusError(
                f"{self.file}: this archive is damaged or incomplete ({error}). Fetch it again, or move it out of "
                "the corpus."
            ) from None
        entries: dict[str, zipfile.ZipInfo] = {}
        for entry in listed:
            name = composed(member_name(entry) or entry.filename).replace("\\", "/")
            parts = [part for part in name.split("/") if part not in ("", ".")]
            if is_outside(name):
                if _sounds([name]):
                    raise CorpusError(
                        f"{self.file}: the member {name!r} points outside the archive. Make the archive "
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
        sounds = _sounds(names)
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


def _split_archive(file: str) -> str:
    name = os.path.basename(file).rpartition(".")[0]
    return (
        f"it is one part of a split archive ({name}.z01 and so on, then {name}.zip), which cannot be read as it lies. "
        f"Join the parts with `zip -s 0 {name}.zip --out joined.zip`, or unpack them with `7z x {name}.zip`, and "
        "move the parts out of the corpus."
    )


def why_packed(path: str) -> str | None:
    """If a file is an archive that is not read, say so, with the next step."""
    if re.search(r"(?i)\.z\d\d+$", path):
        return _split_archive(path)
    if re.search(r"(?i)\.(zip|7z)\.\d+$", path):
        return "it is one part of a split archive. Join the parts with `cat`, or unpack them with `7z x` on the first."
    if re.search(r"(?i)\.(7z|rar|tgz|tar(\.\w+)?|zip)$", path):
        return "it is not opened: only zip archives are, and none inside another. Unpack it."
    return None


def _sounds(names: Iterable[str]) -> list[str]:
    return list(filter(is_audio, names))


def _is_unpacked(
    entries: dict[str, zipfile.ZipInfo], mount: Mount, loose: Container[str], file_of: Callable[[str], str]
) -> bool:
    """Whether the archive was unpacked this way. Equal names are not enough: many folders have a `0001.wav`."""
    found = [name for name in entries if mount.path(name) in loose]
    for name in (_sounds(found) or found)[:3]:
        file, checksum = file_of(mount.path(name)), 0
        if os.path.getsize(file) == entries[name].file_size:
            with open(file, "rb") as opened:
                while block := opened.read(2**20):
                    checksum = zlib.crc32(block, checksum)
            if checksum == entries[name].CRC:
                return True
    return False
