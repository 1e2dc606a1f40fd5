"""Decode recordings to float32 at full scale 1.0, refusing any that are damaged or cut short."""

import hashlib
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, NamedTuple

import numpy as np
import soundfile

from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.audio.wav import as_float
from toyadmos2_builder.base.errors import AudioError

_BLOCK_SAMPLES = 2**20
_LOSSLESS_SUBTYPES = ("PCM_", "FLOAT", "DOUBLE", "ALAC_")
#: libsndfile shortens a truncated file without an error, and only notes it in its log.
_STATED_SIZE = re.compile(r"^ *(RIFF|Riff size|riff|FORM|data|SSND) : (\d+)(?: \(should be (\d+)\))?", re.MULTILINE)
_SHORTENED_NOTES = ("does not match value from 'ds64'", "lacks an end-of-stream bit")
#: Sizes that programs write when they stream a WAV and cannot go back to its header.
_UNKNOWN_SIZES = {0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000}
#: A lossy codec's header may count the encoder's lead-in and padding, which the decoder drops.
_LOSSY_SLACK_FRAMES = 8192


class Header(NamedTuple):
    """What a file says of itself. `seekable` means that reading from any position gives exactly the same samples."""

    rate: int
    frames: int
    channels: int
    lossless: bool = True
    seekable: bool = True


class Decoded(NamedTuple):
    """A whole recording, and the hash that `scan` describes."""

    #: (frames, channels): int16 from a 16-bit file, which is quicker to work on, and otherwise float32.
    stored: np.ndarray
    rate: int
    sha256: str

    @property
    def samples(self) -> np.ndarray:
        return as_float(self.stored)


def probe(source: Source) -> Header:
    """Read a file's header. A lossy file is decoded, because only that tells its exact length.

    Raises:
        AudioError: the file is missing, is not audio, or is shorter than its header says.
    """
    with _open(source) as (header, blocks):
        return header if header.lossless else header._replace(frames=sum(map(len, blocks)))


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
    with _open(source) as (header, blocks):
        for block in blocks:
            frames += len(block)
            if header.lossless:
                samples.update(block)
            each_block(block)
        if header.lossless:
            return header, samples.hexdigest()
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
        return as_float(_read(sound, frames))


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


def _read(sound: soundfile.SoundFile, frames: int) -> np.ndarray:
    # libsndfile takes six times as long as NumPy to turn 16-bit samples into floats.
    return sound.read(frames, dtype="int16" if sound.subtype == "PCM_16" else "float32", always_2d=True)


@contextmanager
def _explained(source: Source) -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        raise _damaged(source, f"it cannot be decoded ({error.error_string.rstrip('.')})") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise _damaged(source, f"it cannot be read from its archive ({error})") from None


@contextmanager
def _open(source: Source) -> Iterator[tuple[Header, Iterator[np.ndarray]]]:
    with _explained(source), ExitStack() as stack:
        try:
            file = stack.enter_context(source.open())
        except (OSError, KeyError, RuntimeError) as error:
            reason = getattr(error, "strerror", None) or error
            raise AudioError(f"{source}: cannot open it ({reason}). Check the corpus folder.") from None
        # Both libraries read a named file much faster than a Python file object.
        target = source.file if source.member is None else file
        opener = _open_mp4 if source.extension in (".mp4", ".m4a") else _open_sound
        header, blocks = stack.enter_context(opener(source, target))
        if header.frames <= 0:
            raise _damaged(source, "it holds no samples")
        yield header, _counted(source, header, blocks)


def _counted(source: Source, header: Header, blocks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    frames = 0
    for block in blocks:
        frames += len(block)
        yield block
    slack = 0 if header.lossless else _LOSSY_SLACK_FRAMES
    if not frames or abs(frames - header.frames) > slack:
        raise _damaged(source, f"it is damaged or cut short: {frames:,} samples decode, of {header.frames:,}")


@contextmanager
def _open_sound(source: Source, target: str | IO[bytes]) -> Iterator[tuple[Header, Iterator[np.ndarray]]]:
    def blocks() -> Iterator[np.ndarray]:
        while len(block := _read(sound, max(1, _BLOCK_SAMPLES // sound.channels))):
            if sound.subtype in ("FLOAT", "DOUBLE") and not np.isfinite(block).all():
                raise _damaged(source, "it holds samples that are not finite")
            yield block

    with soundfile.SoundFile(target) as sound:
        if _is_cut_short(sound.extra_info):
            raise _damaged(source, f"it is cut short: it ends after {sound.frames:,} samples, before its stated end")
        lossless = sound.subtype.startswith(_LOSSLESS_SUBTYPES)
        yield Header(sound.samplerate, sound.frames, sound.channels, lossless, lossless and not source.member), blocks()


def _is_cut_short(log: str) -> bool:
    sizes = {name: (int(stated), int(found or stated)) for name, stated, found in _STATED_SIZE.findall(log)}
    # Writers often get the whole file's size wrong, so it counts only where the log filled up before it came to the
    # samples, and in Wave64 (`riff`), for which the log says nothing else.
    of_samples = [sizes[name] for name in ("data", "SSND", "riff") if name in sizes]
    shortened = any(found < stated and stated not in _UNKNOWN_SIZES for stated, found in of_samples or sizes.values())
    return shortened or any(note in log for note in _SHORTENED_NOTES)


@contextmanager
def _open_mp4(source: Source, target: str | IO[bytes]) -> Iterator[tuple[Header, Iterator[np.ndarray]]]:
    import av

    def blocks() -> Iterator[np.ndarray]:
        frames: list[Any] = []
        held = 0
        for frame in container.decode(stream):
            frames.append(frame)
            held += frame.samples * channels
            if held >= _BLOCK_SAMPLES:
                yield _join_frames(frames, channels)
                frames, held = [], 0
        if frames:
            yield _join_frames(frames, channels)

    # Before release 19, PyAV raises on a tag that is not UTF-8 unless told otherwise. It has no such argument since.
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        # Naming the format keeps FFmpeg from treating a file as a playlist that points elsewhere.
        with av.open(target, "r", format="mp4", **lenient) as container:
            if not container.streams.audio or container.streams.audio[0].codec_context is None:
                raise _damaged(source, "it holds no audio stream")
            stream = container.streams.audio[0]
            codec = stream.codec_context
            # Without these options a flipped bit in ALS gives wrong samples and no error. With them it raises, or
            # ends the stream early, which the length check then finds.
            codec.options = {"err_detect": "crccheck+explode"}
            codec.thread_count = 1
            channels = codec.layout.nb_channels
            length = round((stream.duration or 0) * (stream.time_base or 0) * codec.sample_rate)
            yield Header(codec.sample_rate, length, channels, codec.codec.lossless, False), blocks()
    except av.FFmpegError as error:
        reason = f"it is damaged, or uses a mode that FFmpeg lacks, such as ALS's RLS-LMS ({error.strerror})"
        raise _damaged(source, reason) from None


def _join_frames(frames: list[Any], channels: int) -> np.ndarray:
    kind = np.dtype({"s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}[frames[0].format.packed.name])
    planes = channels if frames[0].format.is_planar else 1
    width = kind.itemsize * channels // planes
    parts = [[memoryview(plane)[: frame.samples * width] for plane in frame.planes] for frame in frames]
    columns = [np.frombuffer(b"".join(part[plane] for part in parts), kind) for plane in range(planes)]
    samples = columns[0].reshape(-1, channels) if planes == 1 else np.stack(columns, axis=1)
    if kind == np.int16:
        return samples
    return samples.astype(np.float32) * (2.0 ** (1 - 8 * kind.itemsize) if kind.kind == "i" else 1)


def _damaged(source: Source, reason: str) -> AudioError:
    return AudioError(f"{source}: {reason}. Replace it with a good copy, or move it out of the corpus.")
