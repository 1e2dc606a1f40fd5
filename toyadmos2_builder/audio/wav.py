"""The benchmark's own files: PCM WAV of 16 or 24 bits, with nothing in them but the format and the samples.

In memory, 16-bit samples are int16. 24-bit ones are int32 with a low byte of zero, as libsndfile reads them.
"""

import hashlib
import struct
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from toyadmos2_builder.base.errors import AudioError
from toyadmos2_builder.base.files import StrPath

FULL_SCALE = 32768
BITS = (16, 24)
HEADER_BYTES = 44


def as_float(samples: np.ndarray, kind: type[np.floating] = np.float32) -> np.ndarray:
    """Whole or floating-point samples as floats at full scale 1.0."""
    if samples.dtype.kind != "i":
        return samples.astype(kind, copy=False)
    return np.multiply(samples, 2.0 ** (1 - 8 * samples.itemsize), dtype=kind)


def wav_size(frames: Any, channels: Any, bits: Any = 16) -> Any:
    """The bytes of a file, which RIFF pads to an even number. Takes numbers or arrays."""
    return HEADER_BYTES + (frames * channels * (bits // 8) + 1) // 2 * 2


def wav_header(frames: int, channels: int, rate: int, bits: int) -> bytes:
    """The bytes that come before the samples."""
    width, rest = channels * bits // 8, wav_size(frames, channels, bits) - 8
    layout = (16, 1, channels, rate, rate * width, width, bits)
    return struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", rest, b"WAVEfmt ", *layout, b"data", frames * width)


def wav_parts(pcm: np.ndarray, rate: int) -> tuple[bytes, memoryview, bytes]:
    """The header, the samples and the padding of the file for samples of shape (frames, channels)."""
    data = _packed(pcm)
    return wav_header(len(pcm), pcm.shape[1], rate, bits_of(pcm)), data, b"\0" * (len(data) % 2)


def write_wav(path: StrPath, pcm: np.ndarray, rate: int) -> None:
    with open(path, "wb") as file:
        file.writelines(wav_parts(pcm, rate))


def read_wav(path: Path) -> tuple[np.ndarray, int]:
    """Read a clip as whole samples of shape (frames, channels), with its rate.

    Raises:
        AudioError: the file is missing or is not audio.
    """
    try:
        with soundfile.SoundFile(path) as sound:
            return sound.read(dtype="int32" if sound.subtype == "PCM_24" else "int16", always_2d=True), sound.samplerate
    except soundfile.LibsndfileError as error:
        reason = f"it cannot be read ({error.error_string.rstrip('.')})" if path.exists() else "it is missing"
        raise AudioError(f"{path}: {reason}. Run the build or the import again to restore it.") from None


def bits_of(pcm: np.ndarray) -> int:
    return 16 if pcm.itemsize == 2 else 24


def pcm_sha256(pcm: np.ndarray) -> str:
    """The manifest's `sha256`: the hash of the interleaved little-endian samples, as the file holds them."""
    return hashlib.sha256(_packed(pcm)).hexdigest()


def _packed(pcm: np.ndarray) -> memoryview:
    octets = np.ascontiguousarray(pcm, f"<i{pcm.itemsize}").reshape(-1).view(np.uint8)
    if bits_of(pcm) == 16:
        return octets.data
    packed = np.empty(len(octets) // 4 * 3, np.uint8)
    # NumPy copies long rows far faster than rows of three.
    for place in range(3):
        packed[place::3] = octets[place + 1 :: 4]
    return packed.data
