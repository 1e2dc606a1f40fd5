"""FFmpeg, through PyAV: it decodes what libsndfile cannot, and counts the packets of what libsndfile may misjudge."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from toyadmos2_builder.audio.spans import SpanFile, UnreadableError

#: Formats that hold their own audio. FFmpeg has others, such as playlists, that would make it open further files.
_FORMATS = "mov,matroska,aac,flac,ogg,caf,wv,mp3"
#: In these formats FFmpeg passes over damage, and only the times of the frames show it. Matroska's are not exact.
_LONGEST_GAP = {"flac": 0, "matroska": 8192}
_KINDS = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


class Packet(NamedTuple):
    """Where a packet starts, its size, its first four bytes, and its samples in each channel."""

    position: int
    size: int
    head: bytes
    frames: int


class Track(NamedTuple):
    """A file's first audio stream. `frames` is the length that it states, or 0."""

    rate: int
    frames: int
    channels: int
    lossless: bool
    #: As in a `Header`.
    codec: str
    bits: int
    blocks: Iterator[np.ndarray]


def _release() -> int:
    import av

    return int(av.__version__.split(".")[0])


def _container(target: str | SpanFile, name: str | None) -> Any:
    import av

    if isinstance(target, SpanFile):
        target.seek(0)
    # Before release 19, PyAV raises on a tag that is not UTF-8 unless told otherwise. It has no such argument since.
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if _release() < 19 else {}
    return av.open(target, "r", format=name, container_options={"format_whitelist": _FORMATS}, **lenient)


def format_of(file: SpanFile) -> str | None:
    """FFmpeg's name for a file's format, if that is one of those that are read."""
    import av

    with suppress(av.FFmpegError), _container(file, None) as container:
        return container.format.name.partition(",")[0]
    file.check()
    return None


def packets(file: SpanFile, name: str) -> list[Packet]:
    """The packets of a file in the format `name`, as far as FFmpeg can split it. None is decoded."""
    import av

    found = []
    with suppress(av.FFmpegError), _container(file, name) as container:
        stream = container.streams.audio[0]
        scale = float(stream.time_base * stream.codec_context.sample_rate)
        for it in container.demux(stream):
            if it.size:
                frames = round((it.duration or 0) * scale)
                found.append(Packet(it.pos or 0, it.size, bytes(memoryview(it)[:4]), frames))
    file.check()
    return found


@contextmanager
def open_track(target: str | SpanFile, name: str, block_samples: int) -> Iterator[Track]:
    """Open a file in the format `name`.

    Raises:
        UnreadableError: it has no audio, or that is damaged.
    """
    import av

    def blocks() -> Iterator[np.ndarray]:
        frames: list[Any] = []
        held = 0
        pads = name == "mov" and not codec.codec.lossless and _release() >= 19
        decoded = _with_padding(container, stream) if pads else container.decode(stream)
        for frame in _unbroken(decoded, _LONGEST_GAP[name]) if name in _LONGEST_GAP else decoded:
            if (frame.sample_rate, frame.layout.nb_channels) != (rate, channels):
                raise UnreadableError("it is damaged, or changes its rate or channels on the way")
            frames.append(frame)
            held += frame.samples * channels
            if held >= block_samples:
                yield _joined(frames, channels)
                frames, held = [], 0
        if frames:
            yield _joined(frames, channels)

    mode = ""
    try:
        with _container(target, name) as container:
            if not container.streams.audio or container.streams.audio[0].codec_context is None:
                raise UnreadableError("it holds no audio stream")
            stream = container.streams.audio[0]
            codec = stream.codec_context
            mode = ", or uses a mode that FFmpeg lacks, such as RLS-LMS" if codec.name == "als" else ""
            # Without these options a flipped bit in ALS gives wrong samples and no error. With them it raises, or
            # ends the stream early, which the length check then finds.
            codec.options = {"err_detect": "crccheck+explode"}
            codec.thread_count = 1
            rate, channels = codec.sample_rate, codec.layout.nb_channels
            seconds = (stream.duration or 0) * (stream.time_base or 0)
            if name == "matroska" and len(container.streams) == 1:
                seconds = ((container.duration or 0) - (container.start_time or 0)) / av.time_base
            # Raw AAC states no length, and FFmpeg guesses one from the bit rate.
            stated = 0 if name == "aac" else round(seconds * rate)
            yield Track(rate, stated, channels, codec.codec.lossless, *_coding(codec), blocks())
    except av.FFmpegError as error:
        raise UnreadableError(f"it is damaged or cut short{mode} ({error.strerror})") from None


def _coding(codec: Any) -> tuple[str, int]:
    """A lossy stream's codec, or a lossless one's depth. FFmpeg hands over 24 bits as 32, which files seldom hold."""
    if not codec.codec.lossless:
        return re.sub("^lib|^pcm_m?|float$", "", codec.name), 0
    if codec.format is None:
        return "", 0
    return "", 24 if codec.format.packed.name == "s32" and "32" not in codec.name else codec.format.bits


def _with_padding(container: Any, stream: Any) -> Iterator[Any]:
    """From release 19, PyAV drops the padding that ends a lossy MP4. Keeping it gives one length on every release."""
    for packet in container.demux(stream):
        if packet.has_sidedata("skip_samples"):
            skipped = packet.get_sidedata("skip_samples")
            skipped.update(bytes(skipped)[:4] + bytes(6))
            packet.set_sidedata(skipped)
        yield from packet.decode()


def _unbroken(frames: Iterator[Any], longest_gap: int) -> Iterator[Any]:
    due = math.inf
    for frame in frames:
        if frame.time is not None:
            if (start := round(frame.time * frame.sample_rate)) > due + longest_gap:
                raise UnreadableError(f"it is damaged: {start - due:,} samples are lost before {frame.time:.2f} s")
            due = start
        due += frame.samples
        yield frame


def _joined(frames: list[Any], channels: int) -> np.ndarray:
    kind = np.dtype(_KINDS[frames[0].format.packed.name])
    planes = channels if frames[0].format.is_planar else 1
    width = kind.itemsize * channels // planes
    parts = [[memoryview(plane)[: frame.samples * width] for plane in frame.planes] for frame in frames]
    columns = [np.frombuffer(b"".join(part[plane] for part in parts), kind) for plane in range(planes)]
    samples = columns[0].reshape(-1, channels) if planes == 1 else np.stack(columns, axis=1)
    if kind == np.int16:
        return samples
    scaled = samples.astype(np.float32) * (1 if kind.kind == "f" else 2.0 ** (1 - 8 * kind.itemsize))
    return scaled - 1 if kind.kind == "u" else scaled
