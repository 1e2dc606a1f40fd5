"""What a point is made of: log-STFT or log-mel frames, a network's embeddings, or a table of the user's own."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from toyadmos2_builder.audio.features import HOP, decibels, log_mel, power_stft
from toyadmos2_builder.base.errors import BuilderError, suggest
from toyadmos2_builder.detectors.embedding_table import check_embeddings, read_embeddings
from toyadmos2_builder.detectors.embeddings import check_installed, embed, is_table
from toyadmos2_builder.detectors.frames import Frames
from toyadmos2_builder.detectors.user_file import named_code

SPECTRA: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    "log-mel": log_mel,
    "log-stft": lambda samples, rate: decibels(power_stft(samples)),
}
#: Spectra are cut off this far below a clip's loudest bin, as in Fernandez and Plumbley's code.
FLOOR_DB = 80


@dataclass(frozen=True)
class Features:
    """`frames` takes a clip's samples and its path. A table has no rows for outside audio, and may have no frames."""

    name: str
    rate: int
    frames: Callable[[np.ndarray, str], Frames]
    is_table: bool = False
    one_per_clip: bool = False


def spectral_features(name: str, rate: int) -> Features:
    """One of `SPECTRA`. Raises `BuilderError` for another name."""
    if name not in SPECTRA:
        raise BuilderError(f"There are no features named {name!r}. {suggest(name, SPECTRA)}")

    def frames(samples: np.ndarray, path: str) -> Frames:
        spectrum = SPECTRA[name](_to_full_scale(samples), rate)
        return Frames(np.maximum(spectrum, spectrum.max() - FLOOR_DB), np.arange(len(spectrum)) * HOP / rate)

    return Features(name, rate, frames)


def embedding_features(name: str, rate: int, paths: Sequence[str]) -> Features:
    """A Hugging Face model, `file.py:function`, or a table or folder that has the manifest's `paths`.

    Raises:
        MissingExtraError: the network's libraries are not installed.
        DetectorError: the user's file cannot be loaded.
        TableError: the table cannot be read, or lacks one of the paths.
    """
    # A path is cut to its last part, since the maps get passed around.
    title = Path(os.path.abspath(name)).name if os.path.exists(name) or named_code(name) else name
    if is_table(name):
        check_embeddings(name, paths)
        table = read_embeddings(name, paths)
        single = all(len(found.vectors) == 1 for found in table.values())
        return Features(title, rate, lambda samples, path: table[path], is_table=True, one_per_clip=single)
    check_installed(name)
    return Features(title, rate, lambda samples, path: embed(name, _to_full_scale(samples), rate))


def _to_full_scale(samples: np.ndarray) -> np.ndarray:
    """Remove the mean and bring the peak to 1, so that a map shows what a clip sounds like and not how loud it is."""
    centred = samples - samples.mean()
    return centred / (np.abs(centred).max() or np.float32(1))
