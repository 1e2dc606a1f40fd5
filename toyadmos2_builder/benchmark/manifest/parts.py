"""A clip is a sum of parts. A part is an excerpt of a recording, less an offset, through its effects, times a gain.

Each part has a family of columns: the machine's, `noise_*`, and for further noises `noise2_*`, `noise3_*` and so on.
In a row that lacks the part, its gain is 0 and its other columns are null.
"""

from collections.abc import Collection
from itertools import count, takewhile
from typing import NamedTuple


class Excerpt(NamedTuple):
    """A stretch of one take, with a catalog path and a channel per output channel. Positions are source samples."""

    recordings: tuple[str, ...]
    channels: tuple[int, ...]
    take: str
    start: int
    frames: int
    rate: int


class PartColumns(NamedTuple):
    """The names of one part's columns. The first six hold its `Excerpt`."""

    recording: str
    channel: str
    take: str
    start: str
    frames: str
    rate: str
    sha256: str
    offset: str
    effects: str
    #: Before the gain, at the machine's rate.
    rms: str
    gain: str

    @property
    def excerpt(self) -> tuple[str, ...]:
        return self[: len(Excerpt._fields)]

    @property
    def lists(self) -> tuple[str, ...]:
        """The columns with an item per channel."""
        return self.recording, self.channel, self.sha256, self.offset


def noise_columns(number: int) -> PartColumns:
    """Those of the noise with that number, from 1."""
    return PartColumns._make(f"noise{number if number > 1 else ''}_{name}" for name in PartColumns._fields)


SIGNAL = PartColumns(
    *("recording", "channel", "take", "start", "source_frames", "source_rate", "recording_sha256"),
    *("signal_offset", "signal_effects", "signal_rms", "signal_gain"),
)
NOISE = noise_columns(1)


def noises_in(columns: Collection[str]) -> tuple[PartColumns, ...]:
    """The noises that a table has columns for."""
    return NOISE, *takewhile(lambda noise: noise.start in columns, map(noise_columns, count(2)))


def parts_in(columns: Collection[str]) -> tuple[PartColumns, ...]:
    """The machine's part, and then the noises."""
    return SIGNAL, *noises_in(columns)
