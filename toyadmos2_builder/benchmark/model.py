"""Load a benchmark: its manifest as a DataFrame, and each row's audio as an array."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from toyadmos2_builder.audio.wav import as_float
from toyadmos2_builder.base.errors import AudioError
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.benchmark.layout import MANIFEST, manifest_file
from toyadmos2_builder.benchmark.manifest.store import Manifest, read_manifest, stated_checksum
from toyadmos2_builder.benchmark.partial import LeftOut, read_left_out
from toyadmos2_builder.benchmark.wavs import read_pcm
from toyadmos2_builder.spec.model import Spec


@dataclass(frozen=True, repr=False)
class Benchmark:
    """A benchmark folder and its manifest, which is the table of its clips. Use `load` to open one.

    Attributes:
        folder: the benchmark's folder.
        clips: the manifest as a DataFrame, with one row for each WAV file.
        spec: the resolved spec, as `load_spec` returns it.
        content_id: a hash that identifies the benchmark's content.
        present: a boolean for each row. It is False if the WAV file was left out, for example by a partial download.
    """

    folder: Path
    manifest: Manifest

    def __repr__(self) -> str:
        return f"Benchmark({str(self.folder)!r}, {len(self.manifest.table):,} WAVs, {self.content_id[:15]})"

    @property
    def clips(self) -> pd.DataFrame:
        """The manifest, with a row per WAV."""
        return self.manifest.frame

    @property
    def content_id(self) -> str:
        return self.manifest.content_id

    @property
    def spec(self) -> Spec:
        return self.manifest.spec

    def current(self) -> "Benchmark":
        """The benchmark that is in the folder now, which may have been built again since this was loaded."""
        if not (self.folder / MANIFEST).is_file():
            return self
        return self if stated_checksum(self.folder) == self.manifest.metadata["checksum"] else load(self.folder)

    @property
    def left_out(self) -> LeftOut | None:
        """Which WAVs the folder lacks on purpose. Raises `ManifestError` if the note of that is damaged."""
        return read_left_out(self.folder)

    @property
    def present(self) -> np.ndarray:
        """Mark the rows whose WAVs were not left out."""
        table, left_out = self.manifest.table, self.left_out
        return ~left_out.mask(table) if left_out else np.ones(len(table), bool)

    def audio(self, row: Any) -> np.ndarray:
        """Read the samples of one clip, and check them against the hash in the manifest.

        Args:
            row: a row of `clips`, as `iloc`, `iterrows`, `itertuples` or `to_dict` gives it. A row's `path` works too.

        Returns:
            A float32 array, where full scale is 1.0. Its shape is (frames,) for a mono clip, and otherwise (frames,
            channels).

        Raises:
            AudioError: the WAV file is missing, or does not match the manifest.
        """
        if isinstance(row, str | os.PathLike):
            path = Path(row).as_posix().removeprefix(f"{self.folder.as_posix()}/")
            if (number := pc.index(self.manifest.table["path"], path).as_py()) < 0:
                raise AudioError(f"{self.folder} has no clip {path!r}. Give a row of `clips`, or its `path`.")
            row = {"path": path, "sha256": self.manifest.table["sha256"][number].as_py()}
        path, sha256 = (row["path"], row["sha256"]) if isinstance(row, Mapping) else (row.path, row.sha256)
        samples = as_float(read_pcm(self.folder / path, sha256))
        return samples[:, 0] if samples.shape[1] == 1 else samples


def load(benchmark: "StrPath | Benchmark") -> Benchmark:
    """Open a benchmark, and check the checksum of its manifest. No audio is read yet.

    Args:
        benchmark: a benchmark folder or its manifest file. A `Benchmark` is accepted too.

    Returns:
        The `Benchmark`.

    Raises:
        ManifestError: there is no manifest, it has a newer format, or it was changed after it was written.
    """
    if isinstance(benchmark, Benchmark):
        return benchmark
    return Benchmark(manifest_file(benchmark).absolute().parent, read_manifest(benchmark))
