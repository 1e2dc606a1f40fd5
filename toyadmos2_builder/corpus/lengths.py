"""How long a corpus's recordings are, and so how many clips there are to be had."""

import numpy as np
import pandas as pd

from toyadmos2_builder.audio.resample import frames_in
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.corpus.model import Catalog

#: Where cataloguing opened no file, so many of each machine and label stand for the rest if they are all alike.
SAMPLE = 64
_FACTS = ["rate", "frames", "channels"]


def with_lengths(catalog: Catalog, workers: Workers) -> pd.DataFrame:
    """The rows, with their files' `_rate`, `_frames`, `_channels` and `_seconds`, and whether those were `_read`.

    Raises:
        AudioError: a file cannot be opened.
    """
    facts: dict[str, tuple[int, ...]] = {}
    for paths in catalog.rows.groupby(["machine", "label"])["path"].unique():
        paths = np.asarray(paths, object)
        sample = paths[np.linspace(0, len(paths) - 1, min(SAMPLE, len(paths)), dtype=int)]
        catalog.read_headers(sample, workers)
        if len({catalog.headers[path][: len(_FACTS)] for path in sample}) > 1:
            catalog.read_headers(paths, workers)
        usual = catalog.headers[sample[0]]
        facts.update((path, catalog.headers.get(path, usual)[: len(_FACTS)]) for path in paths)  # type: ignore[misc]
    paths = catalog.rows["path"].tolist()
    columns = pd.DataFrame([facts[path] for path in paths], catalog.rows.index, [f"_{name}" for name in _FACTS])
    return pd.concat([catalog.rows, columns], axis=1).assign(
        _seconds=columns["_frames"] / columns["_rate"], _read=[path in catalog.headers for path in paths]
    )


def clips_in(rows: pd.DataFrame, clip_seconds: float | None) -> pd.Series:
    """How many clips each row of `with_lengths` gives. None keeps recordings whole."""
    if clip_seconds is None:
        return pd.Series(1, rows.index)
    frames = {rate: frames_in(clip_seconds, int(rate)) for rate in rows["_rate"].unique()}
    return rows["_frames"] // rows["_rate"].map(frames).astype(int)


def one_channel(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of each take's first channel, so that a moment counts once."""
    return rows[rows["channel"] == rows.groupby(["machine", "label", "take"])["channel"].transform("min")]
