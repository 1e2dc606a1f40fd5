"""Which bytes of a file are audio. Its content decides the format, and its data the length.

A length in a header is a claim. Data that goes on past it is read, and data that ends before it is an error.
"""

import re
import struct
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import IO

import numpy as np
import soundfile

from toyadmos2_builder.audio import ffmpeg
from toyadmos2_builder.audio.chunks import dialect_of, find_samples
from toyadmos2_builder.audio.spans import TAGS, Span, SpanFile, UnreadableError, after_tags, read_at

_MPEG_SYNC = re.compile(rb"\xff[\xe2-\xe7\xf2-\xf7\xfa-\xff]")
#: The silent first frame in which an encoder counts the others: LAME's and FFmpeg's kind, or Fraunhofer's.
_MPEG_COUNT = re.compile(
    rb"\xff[\xe2-\xfd].{11,36}?(?:(?P<xing>Xing|Info)\0\0\0[\1\3\5\7\11\13\15\17]|VBRI.{10})(?=(....))", re.DOTALL
)
_LONGEST_MPEG_FRAME = 2881
#: Encoders differ in whether they count that frame, and the last.
_MISCOUNTED_FRAMES = 2
_JUDGED_FRAMES = 8192
_OGG_PAGE = struct.Struct("<4sxB8xII4sB")
_LAST_PAGE = 4
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def find_audio(file: IO[bytes], size: int) -> list[Span]:
    """A span for a file's audio, or one for each of several files that were joined end to end.

    Raises:
        UnreadableError: it is damaged or cut short.
    """
    start = after_tags(file, 0)
    head = read_at(file, start, 12)
    if dialect_of(head):
        return list(_chunked(file, start, size))
    if head.startswith(b"OggS"):
        return list(_ogg_links(file, start, size))
    if _MPEG_SYNC.match(head):
        return [mpeg_frames(file, Span(start, size))]
    return [Span(min(start, size), size)]


def _chunked(file: IO[bytes], start: int, size: int) -> Iterator[Span]:
    while start < size and (dialect := dialect_of(read_at(file, start, 12))):
        samples, whole, start, is_mp3, as_stated = find_samples(file, start, size, dialect)
        if is_mp3:
            yield mpeg_frames(file, samples)
        elif as_stated and _turns_to_junk(file, as_stated, whole):
            yield as_stated
        elif samples.end > samples.start:
            yield whole


def _turns_to_junk(file: IO[bytes], as_stated: Span, whole: Span) -> bool:
    """Whether other data follows the stated samples. Read as sound, that is a sudden white noise at full scale."""
    with soundfile.SoundFile(SpanFile(file, as_stated)) as sound:
        end = sound.frames
    with soundfile.SoundFile(SpanFile(file, whole)) as sound:
        if not sound.seekable():
            return False
        start = sound.seek(max(0, end - _JUDGED_FRAMES))
        sides = [sound.read(frames) for frames in (end - start, _JUDGED_FRAMES)]
    if min(map(len, sides)) < 2:
        return False
    before, after = (np.abs(np.diff(np.nan_to_num(side).clip(-2, 2), axis=0)).mean() for side in sides)
    # From one sample to the next, random bytes move by two thirds of full scale.
    return after > max(0.4, 1.5 * before)


def _ogg_links(file: IO[bytes], at: int, size: int) -> Iterator[Span]:
    """libsndfile reads only the first link of a chain, and passes over a page that is damaged or lost."""
    start = at
    next_pages: dict[int, int] = {}
    while (header := read_at(file, at, _OGG_PAGE.size)).startswith(b"OggS") and len(header) == _OGG_PAGE.size:
        _, flags, stream, number, checksum, segments = _OGG_PAGE.unpack(header)
        lengths = file.read(segments)
        page = header[:22] + bytes(4) + header[26:] + lengths + file.read(sum(lengths))
        # Ogg's CRC is zlib's with the bits in the other order, and no inversion.
        found = zlib.crc32(page.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
        if found.to_bytes(4).translate(_MIRRORED) != checksum or next_pages.get(stream, number) != number:
            raise UnreadableError(f"it is damaged or cut short, in the page at byte {at:,}")
        at += len(page)
        next_pages[stream] = number + 1
        if flags & _LAST_PAGE:
            del next_pages[stream]
        if not next_pages:
            yield Span(start, at)
            start = at = after_tags(file, at)
    if next_pages or (header and b"OggS".startswith(header[:4])):
        raise UnreadableError(f"it is damaged or cut short: its pages stop at byte {at:,} of {size:,}, before the last")


def mpeg_frames(file: IO[bytes], span: Span) -> Span:
    """Count an MP3's frames, and make libsndfile read them all.

    It stops at the count in the first frame or, without one, at a guess from that frame's bit rate and the file's size.

    Raises:
        UnreadableError: frames are missing, or change their rate or channels.
    """
    packets = ffmpeg.packets(SpanFile(file, span), "mp3")
    kinds = [_mpeg_kind(packet.head) for packet in packets]
    head = read_at(file, span.start, 4)
    if not any(kinds) or (_mpeg_kind(head) and head[2] < 0x10):
        # FFmpeg cannot split a free-format stream. Its frames are all of one size, so the guess is good.
        return span
    (kind, whole), *others = Counter(filter(None, kinds)).most_common()
    if sum(count for _, count in others) > _MISCOUNTED_FRAMES:
        raise UnreadableError("it is damaged, or changes its rate or channels on the way")
    first, last = kinds.index(kind), len(kinds) - kinds[::-1].index(kind)
    start = span.start + packets[first].position
    before = max(span.start, start - _LONGEST_MPEG_FRAME)
    count = _MPEG_COUNT.search(read_at(file, before, start - before))
    stated = int.from_bytes(count[2]) if count else 0
    # A packet that starts with anything but a frame has what lay between two: tags, or the remains of lost frames.
    breaks = (packets[n + 1] for n in range(first, last - 1) if kinds[n] == kind != kinds[n + 1])
    gaps = [packet for packet in breaks if not packet.head.startswith(TAGS)]
    if gaps and last != stated:
        raise UnreadableError(f"it is damaged at byte {span.start + gaps[0].position:,}")
    if len(packets) < stated - _MISCOUNTED_FRAMES:
        raise UnreadableError(f"it is cut short: it has {len(packets):,} frames, and its header states {stated:,}")

    start = span.start if _mpeg_kind(head) else before + count.start() if count else start
    end = span.start + packets[last - 1].position + packets[last - 1].size
    if not (count and count["xing"] and stated):
        # No frame is so many times the size of another, so the guess is now too long, and the data ends the reading.
        patch = start + 64 * (end - start), bytes(128)
    elif last > stated + _MISCOUNTED_FRAMES:
        patch = before + count.end(), (2 * len(packets)).to_bytes(4)
    else:
        return Span(start, span.end)
    return Span(start, end, (patch,), whole * packets[first].frames)


def _mpeg_kind(head: bytes) -> tuple[int, int, bool] | None:
    """A frame's version and layer, its rate, and whether it is mono."""
    return (head[1] & 0x1E, head[2] & 0x0C, head[3] >= 0xC0) if len(head) > 3 and _MPEG_SYNC.match(head) else None
