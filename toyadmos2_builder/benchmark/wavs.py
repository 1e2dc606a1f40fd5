"""A benchmark's WAVs, as its manifest states them."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from toyadmos2_builder.audio.wav import pcm_sha256, read_wav, wav_header, wav_parts, wav_size
from toyadmos2_builder.base.errors import AudioError
from toyadmos2_builder.base.files import StrPath


class Wav(NamedTuple):
    """The columns of a row that say what its file holds."""

    path: str
    sha256: str
    sample_rate: int
    frames: int
    channels: int
    bits: int

    @property
    def size(self) -> int:
        return wav_size(self.frames, self.channels, self.bits)

    def read(self, folder: Path) -> np.ndarray:
        """The samples in a benchmark folder, as `read_pcm` gives them."""
        return read_pcm(folder / self.path, self.sha256, self.sample_rate)

    def file_bytes(self, folder: Path) -> bytes:
        """The file, made anew from its checked samples, so that it has no tag or header of another's."""
        return b"".join(wav_parts(self.read(folder), self.sample_rate))

    def is_at(self, file: StrPath) -> bool:
        """Whether a file is this WAV, byte for byte."""
        if not os.path.isfile(file) or os.path.getsize(file) != self.size:
            return False
        header = wav_header(self.frames, self.channels, self.sample_rate, self.bits)
        with open(file, "rb") as opened:
            found, samples = opened.read(len(header)), opened.read(self.frames * self.channels * self.bits // 8)
        return found == header and hashlib.sha256(samples).hexdigest() == self.sha256


def wavs_of(table: pa.Table) -> Iterator[Wav]:
    for block in table.select(Wav._fields).to_batches(16384):
        yield from map(Wav._make, zip(*(column.to_pylist() for column in block.columns), strict=True))


def wavs_by_path(table: pa.Table) -> dict[str, Wav]:
    return {wav.path: wav for wav in wavs_of(table)}


def read_pcm(file: Path, sha256: str, rate: int | None = None) -> np.ndarray:
    """Read a benchmark's WAV as whole numbers of shape (frames, channels).

    Raises:
        AudioError: it is missing, or has another hash or rate.
    """
    pcm, found = read_wav(file)
    if pcm_sha256(pcm) != sha256 or rate not in (None, found):
        raise AudioError(f"{file}: its samples are not those in the manifest. Build or import it again.")
    return pcm
