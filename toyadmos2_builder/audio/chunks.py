"""Where the samples of a WAV, RF64, Wave64, AIFF or CAF file end.

libsndfile believes a size that is too small, and says nothing of one that is too large. FFmpeg does the same, or else
reads the tags after the samples as sound. So the size is checked here, against what lies at the end that it states.
"""

import re
import struct
from typing import IO, NamedTuple

from toyadmos2_builder.audio.spans import Span, UnreadableError, after_tags, read_at

_NAME = re.compile(rb"[A-Za-z_][\w ]{3}|\(c\) ")
#: Tags and the like may claim so many bytes, even where the file ends sooner.
_METADATA_BYTES = 2**20
#: Where no size says where the samples end, tags are looked for in this many last bytes.
_TAIL_BYTES = 4096
#: Fewer bytes after the stated end, a few milliseconds at most rates, are what a transfer or a tagger left there.
_STRAY_BYTES = 256
_TEXT = re.compile(rb"[\t\r\n -~]*")
_MP3_IN_WAV = b"\x55\x00"


class Dialect(NamedTuple):
    """A format that is a row of chunks, each a name, a size and a body."""

    magic: re.Pattern[bytes]
    first_chunk: int
    #: A chunk's header, which ends with its size.
    chunk: struct.Struct
    alignment: int = 2
    samples: bytes = b"data"
    #: The bytes of a chunk's own header that its size counts.
    counted: int = 0
    #: The bytes in the chunk of samples that come before them.
    lead: int = 0


_DIALECTS = (
    Dialect(re.compile(rb"(?s)(RIFF|RF64)....WAVE"), 12, struct.Struct("<4sI")),
    Dialect(re.compile(rb"(?s)RIFX....WAVE"), 12, struct.Struct(">4sI")),
    Dialect(re.compile(rb"(?s)FORM....AIF[FC]"), 12, struct.Struct(">4sI"), samples=b"SSND", lead=8),
    Dialect(re.compile(rb"riff\x2e\x91\xcf\x11"), 40, struct.Struct("<4s12xQ"), alignment=8, counted=24),
    Dialect(re.compile(rb"caff\x00\x01"), 8, struct.Struct(">4sQ"), alignment=1, lead=4),
)


class SampleChunk(NamedTuple):
    """The bytes of one file's samples, the file as its decoder is to see it, and where a further file would start."""

    samples: Span
    whole: Span
    following: int
    is_mp3: bool
    #: The file as its header has it, if `whole` goes on past samples that were stated.
    as_stated: Span | None = None


def dialect_of(head: bytes) -> Dialect | None:
    """The format of a file that starts with these 12 bytes."""
    return next((dialect for dialect in _DIALECTS if dialect.magic.match(head)), None)


def find_samples(file: IO[bytes], start: int, size: int, dialect: Dialect) -> SampleChunk:
    """Measure the file that begins at `start`.

    Raises:
        UnreadableError: it is cut short.
    """
    bodies = _bodies(file, start, size, dialect)
    body, magic = bodies[dialect.samples], read_at(file, start, 4)
    first = body + dialect.lead
    number = struct.Struct(dialect.chunk.format[0] + dialect.chunk.format[-1])
    field = body - number.size
    if magic == b"RF64" and b"ds64" in bodies:
        field, number = bodies[b"ds64"] + 8, struct.Struct("<Q")
    (stated,) = number.unpack(read_at(file, field, number.size).ljust(number.size, b"\0"))
    end, most = max(first, body + stated - dialect.counted), 256**number.size
    if end > size and not _is_open_ended(end - start, most, is_broadcast=b"bext" in bodies):
        raise UnreadableError(f"it is cut short: it has {size:,} bytes, and its header states {end:,}")

    is_mp3 = b"fmt " in bodies and read_at(file, bodies[b"fmt "], 2) == _MP3_IN_WAV
    following = None if end > size else _pass_metadata(file, Span(first, end), size, dialect)
    if following is not None:
        # libsndfile reads Wave64 to the end of the file, whatever chunks follow.
        shown = end if magic == b"riff" and following - end >= dialect.alignment else following
        return SampleChunk(Span(first, end), Span(start, shown), following, is_mp3)

    as_stated = Span(start, end) if first < end < size else None
    # SoX, when it cannot go back to the header of a Wave64 or CAF file, writes that again at the end.
    last = size - (first - start)
    end = last if last >= first and dialect_of(read_at(file, last, 12)) else _before_tags(file, first, size, dialect)
    stated = end - body + dialect.counted
    # Past 4 GB there is no true size to state. libsndfile reads on if the header is that of a file still open.
    patches = [(field, number.pack(stated))] if stated < most else [(field, bytes(4)), (start + 4, number.pack(8))]
    return SampleChunk(Span(first, end), Span(start, end, tuple(patches)), size, is_mp3, as_stated)


def _is_open_ended(length: int, most: int, is_broadcast: bool) -> bool:
    """Whether a stated length means "as much as may come", which is what a program writes to a pipe.

    It is then all that the field can count, or about all that it can count with a sign. Field recorders really do end
    a file at 2 GB, and are known by their Broadcast Wave header.
    """
    return length >= most or (abs(length - most / 2) < most / 200 and not (is_broadcast and most == 2**32))


def _bodies(file: IO[bytes], start: int, size: int, dialect: Dialect) -> dict[bytes, int]:
    """Where each chunk's body starts, up to that of the samples."""
    bodies: dict[bytes, int] = {}
    at = previous = start + dialect.first_chunk
    while dialect.samples not in bodies:
        header = read_at(file, at, dialect.chunk.size) if at < size else b""
        if len(header) < dialect.chunk.size or not _NAME.match(header):
            # Writers forget padding and misstate the sizes of tags, which decoders forgive.
            found = read_at(file, previous, _METADATA_BYTES).find(dialect.samples)
            if found < 0 or previous + found + dialect.chunk.size > size:
                raise UnreadableError("it is damaged or cut short: no samples follow its header")
            at = previous + found
            continue
        name, length = dialect.chunk.unpack(header)
        bodies[name] = previous = at + dialect.chunk.size
        length = max(0, length - dialect.counted)
        at = previous + length + -length % dialect.alignment
    return bodies


def _pass_metadata(file: IO[bytes], stated: Span, size: int, dialect: Dialect) -> int | None:
    """Where a further file starts after the stated samples, or else `size`; or None if they are followed by more."""
    at, padding = stated.end, (stated.start - stated.end) % dialect.alignment
    while at < size:
        for place in dict.fromkeys((at + padding, at)):
            head = read_at(file, place, 24).ljust(24, b"\0")
            if dialect_of(head):
                return place
            length = dialect.chunk.unpack_from(head)[1] - dialect.counted
            if _NAME.match(head) and 0 <= length <= max(size - place, _METADATA_BYTES):
                at, padding = place + dialect.chunk.size + length, -length % dialect.alignment
                break
            if (after := after_tags(file, place)) > place:
                at, padding = after, 0
                break
        else:
            break
    if at > stated.end or at == size:
        return size
    return size if stated.end > stated.start and _is_filler(file, at, size) else None


def _is_filler(file: IO[bytes], start: int, size: int) -> bool:
    """Whether the rest of a file is a few stray bytes, text, or the zeros that fill a sector or a reserved space."""
    if size - start < _STRAY_BYTES or _TEXT.fullmatch(read_at(file, start + 1, _STRAY_BYTES)):
        return True
    return not any(read_at(file, at, 2**20).strip(b"\0") for at in range(start, size, 2**20))


def _before_tags(file: IO[bytes], first: int, size: int, dialect: Dialect) -> int:
    """Where the samples end if no size says so: at the first of a row of chunks that ends just as the file does."""
    start = max(first, size - _TAIL_BYTES)
    tail = read_at(file, start, size - start)
    ends = {len(tail) - 128 if tail[-128:-125] == b"TAG" else len(tail)}
    headers = re.finditer(b"(?=%b)" % _NAME.pattern, tail)
    for at in reversed([header.start() for header in headers if header.start() + dialect.chunk.size <= len(tail)]):
        length = dialect.chunk.unpack_from(tail, at)[1] - dialect.counted
        end = at + dialect.chunk.size + length
        if length > 0 and (end in ends or end + -length % dialect.alignment in ends):
            ends.add(at)
    return start + min(ends)
