"""A benchmark's clips for PyTorch's `DataLoader`."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from toyadmos2_builder.audio.wav import as_float
from toyadmos2_builder.base.errors import AudioError, BuilderError
from toyadmos2_builder.base.extras import require_extra
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.benchmark.model import Benchmark, load
from toyadmos2_builder.benchmark.wavs import read_pcm
from toyadmos2_builder.task.choosing import choose_among, choose_snrs
from toyadmos2_builder.task.snr import GivenSnr, snrs_of

# `help` on the package imports every public name, with or without the extra.
if TYPE_CHECKING or find_spec("torch"):
    import torch
    from torch.utils.data import Dataset, default_collate
else:
    Dataset = object

_TEXT = ("path", "machine", "section", "domain", "role")
_LABELS = {"normal": 0, "anomaly": 1}


class ClipDataset(Dataset):
    """A map-style PyTorch dataset of a benchmark's clips. It works with forked and with spawned worker processes.

    Each item is a dict. Its `audio` is a float32 tensor of shape (channels, frames), where full scale is 1.0. The
    samples are checked against their hash. Its `label` is 0 for a normal clip, 1 for an anomaly, and -1 for a blind
    clip or a clip of noise alone. Its `index` is the item's position in the attribute `rows`. Its `path`, `machine`,
    `section`, `domain`, `role`, `sample_rate` and `frames` come from the manifest.

    Args:
        benchmark: a benchmark folder, or a `Benchmark`.
        rows: a split, such as `train`, or any rows of the benchmark's `clips`. Their order is kept.
        machine: keep only these machines. The default is all.
        snr: keep only these SNRs. Each is `clean` or a number of decibels. The default is all.
        transform: a function that receives the tensor, and returns what the item has as `audio`. Spawned workers must
            be able to pickle it.

    Attributes:
        rows: a DataFrame with the manifest's row of each item.

    Raises:
        BuilderError: the `torch` extra is missing, no clip is chosen, or the WAV files were left out of the folder.
    """

    def __init__(
        self,
        benchmark: StrPath | Benchmark,
        rows: str | pd.DataFrame,
        *,
        machine: str | Sequence[str] = (),
        snr: GivenSnr | Sequence[GivenSnr] = (),
        transform: "Callable[[torch.Tensor], Any] | None" = None,
    ) -> None:
        require_extra("torch", "ClipDataset", "torch")
        opened = load(benchmark)
        chosen = _positions(opened, rows)
        clips = opened.clips.iloc[chosen]
        machines = choose_among("machine", machine, opened.clips["machine"].unique(), opened.folder)
        snrs = set(choose_snrs(snr, snrs_of(opened.clips["snr_db"].unique()), opened.folder))
        at_snr = np.array([it in snrs for it in snrs_of(clips["snr_db"])], bool)
        chosen = chosen[clips["machine"].isin(machines).to_numpy() & at_snr]
        if not len(chosen):
            raise BuilderError(f"{opened.folder} has no such clips. Choose other rows, machines or SNRs.")
        if (left_out := opened.left_out) and not opened.present[chosen].all():
            raise AudioError(f"{opened.folder} lacks these clips' WAVs: {left_out.describe()}. Choose other rows.")
        self.folder, self.transform = opened.folder, transform
        # Python objects would be copied into each forked worker as it touched them. Arrow's buffers are not.
        self._table = opened.manifest.table.take(chosen).combine_chunks()

    @property
    def rows(self) -> pd.DataFrame:
        """The manifest's row of each item."""
        return self._table.to_pandas()

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, index: int) -> dict[str, Any]:
        index = range(len(self))[index]
        names = (*_TEXT, "sample_rate", "frames", "label", "sha256")
        row = {name: self._table[name][index].as_py() for name in names}
        samples = as_float(read_pcm(self.folder / row["path"], row.pop("sha256")))
        audio = torch.from_numpy(np.ascontiguousarray(samples.T))
        made = audio if self.transform is None else self.transform(audio)
        return row | {"audio": made, "label": _LABELS.get(row["label"], -1), "index": index}

    @staticmethod
    def pad(items: Sequence[dict[str, Any]]) -> dict[str, Any]:
        """Make a batch from clips of different lengths. Pass this function to a `DataLoader` as `collate_fn`.

        Args:
            items: the items of one batch.

        Returns:
            The batch. Zeros are added at the end of the last axis of each `audio`, up to the length of the longest.
        """
        longest = max(item["audio"].shape[-1] for item in items)
        padded = (torch.nn.functional.pad(item["audio"], (0, longest - item["audio"].shape[-1])) for item in items)
        return default_collate([item | {"audio": audio} for item, audio in zip(items, padded, strict=True)])


def _positions(benchmark: Benchmark, rows: str | pd.DataFrame) -> np.ndarray:
    clips = benchmark.clips
    if isinstance(rows, str):
        return np.flatnonzero(
            clips["split"].isin(choose_among("split", rows, clips["split"].unique(), benchmark.folder))
        )
    if not isinstance(rows, pd.DataFrame) or "path" not in rows:
        raise BuilderError("Give the rows as a split, such as 'train', or as a DataFrame with the manifest's `path`.")
    positions = pd.Index(clips["path"]).get_indexer(rows["path"])
    foreign = positions < 0
    if "sha256" in rows:
        foreign |= rows["sha256"].to_numpy() != clips["sha256"].to_numpy()[positions]
    if foreign.any():
        raise BuilderError(
            f"{benchmark.folder} does not have the clip {rows['path'][foreign].iloc[0]!r} of these rows. "
            "Take the rows from this benchmark's `clips`."
        )
    return positions
