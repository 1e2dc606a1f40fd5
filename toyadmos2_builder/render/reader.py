"""Read the parts that clips are made of, decoding each file once and holding little in memory."""

from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from toyadmos2_builder.audio.decode import Decoded, Header, decode, read_part, scan
from toyadmos2_builder.audio.fingerprint import Fingerprint, fingerprint_of
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.audio.wav import as_float
from toyadmos2_builder.base.errors import AudioError
from toyadmos2_builder.benchmark.manifest.effects import Effects

#: A file with more samples is never held whole. It is hashed in a pass of its own, and then read in parts.
LONG_SAMPLES = 2**23
#: The most decoded samples that a worker keeps for later clips.
KEPT_SAMPLES = 2**24
#: A process keeps the last few files of up to so many samples between batches, since each batch may need all the noise.
_SHORT_SAMPLES = 2**18


class Recording(NamedTuple):
    """A source file. A long one also has its hash and, if it cannot be read from the middle, a decoded copy."""

    source: Source
    header: Header
    sha256: str | None = None
    spool: str | None = None

    @property
    def samples(self) -> int:
        return self.header.frames * self.header.channels


class Part(NamedTuple):
    """The machine's or a noise's share of a clip, with a recording for each channel. Generated noise has none."""

    recordings: tuple[Recording, ...]
    channels: tuple[int, ...]
    start: int
    frames: int
    rate: int
    #: What is taken from each channel.
    offsets: tuple[float, ...]
    effects: Effects


def prepare(recording: Recording) -> Recording:
    """Hash a long recording, and write its samples to its spool if it has one."""
    if recording.spool is None:
        return recording._replace(sha256=scan(recording.source)[1])
    with open(recording.spool, "wb") as spool:
        return recording._replace(sha256=scan(recording.source, lambda block: spool.write(block.tobytes()))[1])


class Reader:
    """Reads a known run of parts, and keeps a decoded file for as long as a later part needs it."""

    def __init__(self, parts: Iterable[Part], unknown: Collection[Source] = ()) -> None:
        #: Those of the `unknown` files that were decoded whole.
        self.fingerprints: dict[Source, Fingerprint] = {}
        self._unknown = unknown
        self._uses = Counter(recording.source for part in parts for recording in set(part.recordings))
        self._kept: dict[Source, Decoded] = {}

    def read(self, part: Part) -> tuple[np.ndarray, list[str]]:
        """Give a part as (frames, channels), int16 or float32, and the hash of each channel's file.

        Raises:
            AudioError: a file is damaged, or lacks the part.
        """
        channels: dict[Recording, list[int]] = {}
        for recording, channel in zip(part.recordings, part.channels, strict=True):
            channels.setdefault(recording, []).append(channel)
        cuts = {recording: self._cut(recording, wanted, part) for recording, wanted in channels.items()}
        hashes = [cuts[recording][1] for recording in part.recordings]
        if len(cuts) == 1:
            return cuts[part.recordings[0]][0], hashes
        columns = {recording: iter(as_float(samples).T) for recording, (samples, _) in cuts.items()}
        return np.stack([next(columns[recording]) for recording in part.recordings], axis=1), hashes

    def _cut(self, recording: Recording, channels: list[int], part: Part) -> tuple[np.ndarray, str]:
        header, end = recording.header, part.start + part.frames
        columns = [0 if header.channels == 1 else channel - 1 for channel in channels]
        if header.rate != part.rate or end > header.frames or max(columns) >= header.channels:
            raise _changed(recording)

        def picked(block: np.ndarray, frames: int) -> np.ndarray:
            if block.shape != (frames, header.channels):
                raise _changed(recording)
            return block if columns == list(range(header.channels)) else block.take(columns, axis=1)

        if recording.sha256 is None:
            decoded = self._decode(recording)
            return picked(decoded.stored[part.start : end], part.frames), decoded.sha256
        step = max(1, LONG_SAMPLES // header.channels)
        stretches = [(start, min(step, end - start)) for start in range(part.start, end, step)]
        blocks = [picked(_read_long(recording, start, frames), frames) for start, frames in stretches]
        return np.concatenate(blocks), recording.sha256

    def _decode(self, recording: Recording) -> Decoded:
        source = recording.source
        decoded = self._kept.pop(source, None)
        decoded = decoded or (_decode_short if recording.samples <= _SHORT_SAMPLES else decode)(source)
        if source in self._unknown and source not in self.fingerprints:
            self.fingerprints[source] = fingerprint_of(decoded)
        self._uses[source] -= 1
        if self._uses[source] > 0:
            self._kept[source] = decoded
            while sum(kept.stored.size for kept in self._kept.values()) > KEPT_SAMPLES:
                del self._kept[next(iter(self._kept))]
        return decoded


def _decode_short(source: Source) -> Decoded:
    try:
        return _decode_as_stamped(source, source.stamp())
    except OSError:
        # This names the file that is missing.
        return decode(source)


@lru_cache(32)
def _decode_as_stamped(source: Source, stamp: str) -> Decoded:
    return decode(source)


def _read_long(recording: Recording, start: int, frames: int) -> np.ndarray:
    if recording.spool is None:
        return read_part(recording.source, start, frames)
    channels = recording.header.channels
    return np.fromfile(recording.spool, np.float32, frames * channels, offset=4 * start * channels).reshape(
        -1, channels
    )


def _changed(recording: Recording) -> AudioError:
    return AudioError(
        f"{recording.source}: it lacks the rate, channel or length that the plan has for it, so it has changed. "
        "Run the build again once the corpus is at rest."
    )
