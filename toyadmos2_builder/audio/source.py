"""Where a recording's bytes are: a file, or a member of a zip archive."""

import io
import os
import zipfile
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
        archive = _archive(self.file, self.stamp())
        if archive.getinfo(self.member).file_size <= _SMALL_MEMBER_BYTES:
            return io.BytesIO(archive.read(self.member))
        return archive.open(self.member)


@lru_cache(maxsize=16)
def _archive(file: str, stamp: str) -> zipfile.ZipFile:
    """Read an archive's directory once per process and version of the file."""
    return zipfile.ZipFile(file)
