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
    """Some of a benchmark's clips, as a map-style PyTorch dataset. It serves worker processes however they start.

    An item is a dict. `audio` is a float32 tensor of (channels, frames) at full scale 1.0, checked against its hash.
    `label` is 0 for a normal clip, 1 for an anomaly and -1 for any other. `index` is the item's position in `rows`,
    and `path`, `machine`, `section`, `domain`, `role`, `sample_rate` and `frames` are the manifest's.

    Args:
        rows: a split, such as `train`, or any rows of the benchmark's `clips`, whose order is kept.
        machine: keep just these machines. `snr` is likewise; their default is all.
        transform: makes what an item has as `audio` out of that tensor. Workers that are spawned must be able to
            pickle it.

    Raises:
        BuilderError: the `torch` extra is missing, no clip is chosen, or the folder lacks the WAVs on purpose.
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
        """A `collate_fn` for clips of several lengths: it adds zeros to the end of each `audio`'s last axis."""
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
