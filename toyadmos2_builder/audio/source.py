"""Where a recording's bytes are: a file, or a member of a zip archive."""

import io
import lzma
import os
import struct
import zipfile
import zlib
from functools import lru_cache
from typing import IO, NamedTuple

from toyadmos2_builder.base.files import file_stamp

#: Of several forms of one recording, the earlier is used: ToyADMOS2's original first, then lossless copies.
AUDIO_EXTENSIONS = (
    *(".mp4", ".wav", ".flac", ".wave", ".rf64", ".w64", ".aiff", ".aif", ".caf"),
    *(".m4a", ".mp3", ".oga", ".ogg", ".opus"),
)

#: Seeking backwards in a compressed member inflates it again, so members up to this size are read into memory.
_SMALL_MEMBER_BYTES = 32 * 2**20
#: What reading a damaged member of an archive raises.
ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError)
_UTF8_FLAG = 0x800
_UTF8_FIELD = 0x7075


class Source(NamedTuple):
    """An absolute file path and, if that file is a zip archive, the member's name."""

    file: str
    member: str | None = None

    def __str__(self) -> str:
        return self.file if self.member is None else f"{self.file}/{self.member}"

    @property
    def extension(self) -> str:
        return os.path.splitext(self.member or self.file)[1].lower()

    def stamp(self) -> str:
        """Text that changes whenever the bytes may have."""
        return file_stamp(self.file)

    def open(self) -> IO[bytes]:
        """Open the bytes for reading and seeking."""
        if self.member is None:
            return open(self.file, "rb")
        archive, entries = _archive(self.file, self.stamp())
        if (entry := entries[self.member]).file_size <= _SMALL_MEMBER_BYTES:
            return io.BytesIO(archive.read(entry))
        return archive.open(entry)


def is_audio(path: str) -> bool:
    return path[path.rfind(".") :].lower() in AUDIO_EXTENSIONS


def member_name(entry: zipfile.ZipInfo) -> str | None:
    """A member's name, or None if it is in a code page that the archive does not state.

    zipfile takes a name for code page 437 unless a flag says UTF-8, which `zip` and macOS do not set.
    """
    if entry.flag_bits & _UTF8_FLAG or entry.orig_filename.isascii():
        return entry.filename
    stored, extra = entry.orig_filename.encode("cp437"), entry.extra
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        # zipfile reads this field only from Python 3.12.
        if kind == _UTF8_FIELD and extra[5:9] == zlib.crc32(stored).to_bytes(4, "little"):
            stored = extra[9 : 4 + size] or stored
        extra = extra[4 + size :]
    try:
        return stored.decode()
    except UnicodeDecodeError:
        return None


@lru_cache(maxsize=16)
def _archive(file: str, stamp: str) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
    """Read an archive's directory once per process and version of the file."""
    archive = zipfile.ZipFile(file)
    return archive, {member_name(entry) or entry.filename: entry for entry in archive.infolist()}
