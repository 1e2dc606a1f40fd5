"""Load a benchmark: its manifest as a DataFrame, and each row's audio as an array."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from toyadmos2_builder.audio.wav import as_float, pcm_sha256, read_wav
from toyadmos2_builder.base.errors import AudioError
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.manifest.layout import manifest_file
from toyadmos2_builder.manifest.store import Manifest, read_manifest
from toyadmos2_builder.spec.model import Spec

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Benchmark:
    """A benchmark folder and its manifest."""

    folder: Path
    manifest: Manifest

    def __repr__(self) -> str:
        return f"Benchmark({str(self.folder)!r}, {len(self.manifest.table):,} WAVs, {self.content_id[:15]})"

    @property
    def clips(self) -> "pd.DataFrame":
        """The manifest, with a row per WAV."""
        return self.manifest.frame

    @property
    def content_id(self) -> str:
        return self.manifest.content_id

    @property
    def spec(self) -> Spec:
        return self.manifest.spec

    def audio(self, row: Any) -> np.ndarray:
        """A row's samples as float32 at full scale 1.0: (frames,) if mono, or else (frames, channels).

        Args:
            row: a row of `clips`, as `iloc`, `iterrows`, `itertuples` or `to_dict` gives it.

        Raises:
            AudioError: the WAV is missing, or is not what the manifest says.
        """
        path, sha256 = (row["path"], row["sha256"]) if isinstance(row, Mapping) else (row.path, row.sha256)
        samples = read_clip(self.folder / path, sha256)
        return samples[:, 0] if samples.shape[1] == 1 else samples


def read_clip(file: Path, sha256: str) -> np.ndarray:
    """Read a benchmark's WAV as float32 of shape (frames, channels), and check it against its manifest's hash."""
    pcm, _ = read_wav(file)
    if pcm_sha256(pcm) != sha256:
        raise AudioError(f"{file}: its samples are not those in the manifest. Run the build again to restore it.")
    return as_float(pcm)


def load(benchmark: "StrPath | Benchmark") -> Benchmark:
    """Open a benchmark by its folder or its manifest file. No audio is read yet.

    Raises:
        ManifestError: there is no manifest, it is of a newer format, or it was changed after it was written.
    """
    if isinstance(benchmark, Benchmark):
        return benchmark
    return Benchmark(manifest_file(benchmark).absolute().parent, read_manifest(benchmark))
