"""The stretch of a file that a decoder is shown, with what its header should have said."""

import io
import os
from typing import IO, Any, NamedTuple

#: How the tags start that `after_tags` passes.
TAGS = (b"ID3", b"TAG", b"APET")


class UnreadableError(Exception):
    """Why a file's audio cannot be used. `decode` adds the file's name."""


class Span(NamedTuple):
    """Bytes that a decoder can read as a file of their own. Positions count from the start of the real file."""

    start: int
    end: int
    #: Bytes to show in place of those at a position. One that lies past `end` makes the file seem that long.
    patches: tuple[tuple[int, bytes], ...] = ()
    #: The samples in each channel, where they were counted because the decoder can only guess.
    frames: int | None = None


class SpanFile(io.RawIOBase):
    """A span, for reading. libsndfile takes a read that fails for the end of the file, so `check` raises its error."""

    def __init__(self, file: IO[bytes], span: Span) -> None:
        self._file, self._span, self._position = file, span, span.start
        self._end = max([span.end, *(at + len(patch) for at, patch in span.patches)])
        self._error: BaseException | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(self._span.start, offset + (self._span.start, self._position, self._end)[whence])
        return self._position - self._span.start

    def readinto(self, buffer: Any) -> int:
        at, wanted = self._position, len(buffer)
        try:
            data = bytearray(read_at(self._file, at, min(wanted, self._span.end - at)) if at < self._span.end else b"")
        except BaseException as error:
            self._error = error
            return 0
        for start, patch in self._span.patches:
            if start <= at + len(data) and at < start + len(patch):
                shown = patch[max(0, at - start) : at + wanted - start]
                data[max(0, start - at) : max(0, start - at) + len(shown)] = shown
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def check(self) -> None:
        if self._error is not None:
            raise self._error


def read_at(file: IO[bytes], position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)


def after_tags(file: IO[bytes], position: int) -> int:
    """Pass the ID3 and APE tags at a position. Taggers put them around files of any format."""
    while True:
        head = read_at(file, position, 24)
        if head[:3] == b"ID3" and len(head) > 10 and head[3] in (2, 3, 4):
            footer = 10 if head[5] & 0x10 else 0
            position += 10 + sum((byte & 0x7F) << 7 * (3 - n) for n, byte in enumerate(head[6:10])) + footer
        elif head[:3] == b"TAG":
            position += 128
        elif head[:8] == b"APETAGEX":
            position += 32 + int.from_bytes(head[12:16], "little")
        else:
            return position
