"""Decode recordings to float32 at full scale 1.0, refusing any that are damaged or cut short."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, NamedTuple

import numpy as np
import soundfile

from toyadmos2_builder.audio import ffmpeg
from toyadmos2_builder.audio.framing import find_audio, mpeg_frames
from toyadmos2_builder.audio.source import ARCHIVE_ERRORS, Source
from toyadmos2_builder.audio.spans import Span, SpanFile, UnreadableError, read_at
from toyadmos2_builder.audio.wav import as_float
from toyadmos2_builder.base.errors import AudioError
from toyadmos2_builder.base.files import stand_in

_BLOCK_SAMPLES = 2**20
_LOSSLESS_SUBTYPES = ("PCM_", "FLOAT", "DOUBLE", "ALAC_")
_SUBTYPE_BITS = {"FLOAT": 32, "DOUBLE": 64}
#: A length that is not exact may count the encoder's lead-in and padding, which the decoder drops.
_SLACK_FRAMES = 8192
#: libsndfile's error for content that it does not recognise, and its length of a file that states none.
_NOT_A_FORMAT = 1
_UNKNOWN_FRAMES = 2**63 - 1


class Header(NamedTuple):
    """What a file holds. `seekable` means that `read_part` gives exactly the same samples from any position."""

    rate: int
    frames: int
    channels: int
    lossless: bool = True
    seekable: bool = True
    #: A lossy file's codec, in lower case; and a lossless file's depth.
    codec: str = ""
    bits: int = 0


class Decoded(NamedTuple):
    """A whole recording, and the hash that `scan` describes."""

    #: (frames, channels): int16 from a 16-bit file, which is quicker to work on, and otherwise float32.
    stored: np.ndarray
    rate: int
    sha256: str

    @property
    def samples(self) -> np.ndarray:
        return as_float(self.stored)


class _Opened(NamedTuple):
    """Audio that is ready to decode. Unless `is_exact`, the header's length is only a claim, and may be 0."""

    header: Header
    is_exact: bool
    blocks: Iterator[np.ndarray]


def probe(source: Source) -> Header:
    """Read a file's header. A file is decoded if only that tells its exact length, as with any lossy one.

    Raises:
        AudioError: the file is missing, is not audio, or is shorter than its header says.
    """
    with _open(source) as (header, is_exact, blocks):
        return header if is_exact else header._replace(frames=sum(map(len, blocks)))


def scan(source: Source, each_block: Callable[[np.ndarray], object] | None = None) -> tuple[Header, str]:
    """Decode a file block by block, in bounded memory, and give its header and SHA-256.

    A lossless file is hashed by its samples, so its container, codec and bit depth do not matter. A lossy file is
    hashed by its bytes, because decoders may differ in the last bit.

    Raises:
        AudioError: as `probe`; or a checksum fails, samples are missing, or they are not finite.
    """
    return _scan(source, lambda block: each_block and each_block(as_float(block)))


def _scan(source: Source, each_block: Callable[[np.ndarray], object]) -> tuple[Header, str]:
    samples = _SampleHash()
    frames = 0
    with _open(source) as (header, _, blocks):
        for block in blocks:
            frames += len(block)
            if header.lossless:
                samples.update(block)
            each_block(block)
        if header.lossless:
            return header._replace(frames=frames), samples.hexdigest()
    with source.open() as file:
        return header._replace(frames=frames), hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]


def decode(source: Source) -> Decoded:
    """Decode a whole file. Raises as `scan`."""
    blocks: list[np.ndarray] = []
    header, sha256 = _scan(source, blocks.append)
    return Decoded(blocks[0] if len(blocks) == 1 else np.concatenate(blocks), header.rate, sha256)


def read_part(source: Source, start: int, frames: int) -> np.ndarray:
    """Read (frames, channels) samples from `start` of a file whose header says `seekable`."""
    with _explained(source), soundfile.SoundFile(source.file) as sound:
        sound.seek(start)
        return as_float(_read(sound, sound.subtype, frames))


class _SampleHash:
    """Hashes interleaved little-endian samples: as int16 if they all fit that exactly, and otherwise as float32."""

    def __init__(self) -> None:
        self._int16, self._float32 = hashlib.sha256(), hashlib.sha256()
        self._fits = True

    def update(self, block: np.ndarray) -> None:
        """Take a file's next block. Its blocks are all int16, or all float32."""
        if block.dtype != np.int16:
            self._float32.update(block.astype("<f4", copy=False).data)
            if not self._fits:
                return
            steps = np.clip(block, -1, 1 - 2**-15) * 2**15
            self._fits = np.array_equal(as_float(steps.astype(np.int16)), block)
            block = steps
        self._int16.update(block.astype("<i2", copy=False).data)

    def hexdigest(self) -> str:
        return (self._int16 if self._fits else self._float32).hexdigest()


def _read(sound: soundfile.SoundFile, subtype: str, frames: int) -> np.ndarray:
    # libsndfile takes six times as long as NumPy to turn 16-bit samples into floats.
    return sound.read(frames, dtype="int16" if subtype == "PCM_16" else "float32", always_2d=True)


@contextmanager
def _explained(source: Source) -> Iterator[None]:
    try:
        yield
        return
    except UnreadableError as error:
        reason = str(error)
    except soundfile.LibsndfileError as error:
        reason = f"it is damaged, or cannot be decoded ({error.error_string.rstrip('.')})"
    except ARCHIVE_ERRORS as error:
        reason = f"it cannot be read from its archive ({error})"
    raise AudioError(f"{source}: {reason}. Replace it with a good copy, or move it out of the corpus.") from None


@contextmanager
def _open(source: Source) -> Iterator[_Opened]:
    with _explained(source), ExitStack() as stack:
        try:
            file = stack.enter_context(source.open())
        except RuntimeError as error:
            raise AudioError(
                f"{source}: it is encrypted, or packed in a way that Python lacks ({error}). Unpack the archive."
            ) from None
        except (OSError, KeyError) as error:
            reason = getattr(error, "strerror", None) or error
            if os.path.islink(source.file) and not os.path.exists(source.file):
                reason = f"it is a link to {os.readlink(source.file)}, which is missing"
            raise AudioError(f"{source}: cannot open it ({reason}). Check the corpus folder.") from None
        size = file.seek(0, os.SEEK_END)
        if cause := stand_in(read_at(file, 0, 64)):
            raise AudioError(f"{source}: {cause}")
        if not (spans := find_audio(file, size)):
            raise UnreadableError("it holds no samples")
        # Both libraries read a named file much faster than a Python file object.
        name = source.file if source.member is None and spans == [Span(0, size)] else None
        first = _open_span(stack, file, spans[0], name)
        if len(spans) == 1:
            yield _Opened(first.header, first.is_exact, _counted(first))
        else:
            yield _Opened(first.header, False, _end_to_end(file, first, spans[1:]))


def _end_to_end(file: IO[bytes], first: _Opened, others: list[Span]) -> Iterator[np.ndarray]:
    yield from map(as_float, _counted(first))
    for span in others:
        with ExitStack() as stack:
            opened = _open_span(stack, file, span, None)
            if opened.header._replace(frames=0) != first.header._replace(frames=0):
                raise UnreadableError("it is several files joined end to end, which differ in rate, channels or codec")
            yield from map(as_float, _counted(opened))


def _open_span(stack: ExitStack, file: IO[bytes], span: Span, name: str | None) -> _Opened:
    """libsndfile decodes what it can, and FFmpeg the rest. Their lossy decoders differ, so no format may change hands.

    Args:
        name: the file's path, if the span is all of it.
    """
    head = read_at(file, span.start, 16)
    if head[4:8] == b"ftyp":
        return _by_ffmpeg(stack, name or _view(stack, file, span), "mov")
    if head.startswith(b"fLaC"):
        return _flac(stack, _view(stack, file, span), name)
    if span.frames is not None:
        return _mpeg(stack, file, span)
    try:
        # By its name, libsndfile would take any `.mp3` for MPEG audio.
        return _by_libsndfile(stack, name if name and name[-4:].lower() != ".mp3" else _view(stack, file, span))
    except soundfile.LibsndfileError as error:
        if found := ffmpeg.format_of(view := _view(stack, file, span)):
            return _mpeg(stack, file, mpeg_frames(file, span)) if found == "mp3" else _by_ffmpeg(stack, view, found)
        if error.code != _NOT_A_FORMAT:
            raise
        raise UnreadableError(f"it is not audio of a known format, and starts {head!r}") from None


def _view(stack: ExitStack, file: IO[bytes], span: Span) -> SpanFile:
    view = SpanFile(file, span)
    stack.callback(view.check)
    return view


def _counted(opened: _Opened) -> Iterator[np.ndarray]:
    frames, stated = 0, opened.header.frames
    for block in opened.blocks:
        frames += len(block)
        yield block
    if frames != stated if opened.is_exact else frames < stated - _SLACK_FRAMES:
        raise UnreadableError(f"it is damaged or cut short: {frames:,} samples decode, of {stated:,}")
    if not frames:
        raise UnreadableError("it holds no samples")


def _finite(block: np.ndarray) -> np.ndarray:
    if block.dtype != np.int16 and not np.isfinite(block).all():
        raise UnreadableError("it holds samples that are not finite")
    return block


def _by_libsndfile(stack: ExitStack, target: str | SpanFile, *, straight: bool = False) -> _Opened:
    def blocks() -> Iterator[np.ndarray]:
        left = sound.frames
        while left and len(block := _read(sound, subtype, min(left, max(1, _BLOCK_SAMPLES // sound.channels)))):
            left -= len(block)
            yield _finite(block) if subtype in ("FLOAT", "DOUBLE") else block

    if isinstance(target, SpanFile):
        target.seek(0)
    sound = stack.enter_context(_StraightFile(target) if straight else soundfile.SoundFile(target))
    subtype = sound.subtype
    lossless = subtype.startswith(_LOSSLESS_SUBTYPES)
    codec = "" if lossless else "mp3" if subtype == "MPEG_LAYER_III" else subtype.lower()
    bits = _SUBTYPE_BITS.get(subtype) or int(subtype.rpartition("_")[2].lstrip("SU")) if lossless else 0
    seekable = lossless and isinstance(target, str)
    header = Header(sound.samplerate, sound.frames, sound.channels, lossless, seekable, codec, bits)
    return _Opened(header, lossless and sound.frames > 0, blocks())


class _StraightFile(soundfile.SoundFile):
    """soundfile seeks after each read where it can. An MP3 of a low bit rate then loses a few frames."""

    def seekable(self) -> bool:
        return False


def _mpeg(stack: ExitStack, file: IO[bytes], span: Span) -> _Opened:
    opened = _by_libsndfile(stack, _view(stack, file, span), straight=True)
    return opened._replace(header=opened.header._replace(frames=span.frames or opened.header.frames))


def _by_ffmpeg(stack: ExitStack, target: str | SpanFile, name: str) -> _Opened:
    track = stack.enter_context(ffmpeg.open_track(target, name, _BLOCK_SAMPLES))
    header = Header(track.rate, track.frames, track.channels, track.lossless, False, track.codec, track.bits)
    return _Opened(header, name == "mov" and track.lossless and track.frames > 0, map(_finite, track.blocks))


def _flac(stack: ExitStack, view: SpanFile, name: str | None) -> _Opened:
    """libsndfile is the quicker, and can seek, but it needs the header to state the true length."""
    held = sum(packet.frames for packet in ffmpeg.packets(view, "flac"))
    opened = _by_libsndfile(stack, name or view)
    return opened if held <= opened.header.frames < _UNKNOWN_FRAMES else _by_ffmpeg(stack, view, "flac")
