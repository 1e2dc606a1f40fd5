"""The benchmark's own files: 16-bit PCM WAV, with nothing in them but the format and the samples."""

import hashlib
import struct
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from toyadmos2_builder.base.errors import AudioError
from toyadmos2_builder.base.files import StrPath

FULL_SCALE = 32768
HEADER_BYTES = 44


def as_float(samples: np.ndarray, kind: type[np.floating] = np.float32) -> np.ndarray:
    """16-bit or floating-point samples as floats at full scale 1.0."""
    return samples * kind(1 / FULL_SCALE) if samples.dtype == np.int16 else samples.astype(kind, copy=False)


def wav_size(frames: Any, channels: Any) -> Any:
    """The bytes of a file. Takes numbers or arrays."""
    return HEADER_BYTES + 2 * frames * channels


def wav_header(frames: int, channels: int, rate: int) -> bytes:
    """The bytes that come before the samples."""
    size = 2 * frames * channels
    layout = (16, 1, channels, rate, 2 * rate * channels, 2 * channels, 16)
    return struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", 36 + size, b"WAVEfmt ", *layout, b"data", size)


def write_wav(path: StrPath, pcm: np.ndarray, rate: int) -> None:
    """Write int16 samples of shape (frames, channels)."""
    with open(path, "wb") as file:
        file.write(wav_header(len(pcm), pcm.shape[1], rate))
        file.write(np.ascontiguousarray(pcm, "<i2").data)


def read_wav(path: Path) -> tuple[np.ndarray, int]:
    """Read a clip as int16 samples of shape (frames, channels), with its rate.

    Raises:
        AudioError: the file is missing or is not audio.
    """
    try:
        return soundfile.read(path, dtype="int16", always_2d=True)
    except soundfile.LibsndfileError as error:
        reason = f"it cannot be read ({error.error_string.rstrip('.')})" if path.exists() else "it is missing"
        raise AudioError(f"{path}: {reason}. Run the build again to restore it.") from None


def pcm_sha256(pcm: np.ndarray) -> str:
    """The manifest's `sha256`: the hash of the interleaved little-endian 16-bit samples."""
    return hashlib.sha256(np.ascontiguousarray(pcm, "<i2").reshape(-1).data).hexdigest()
