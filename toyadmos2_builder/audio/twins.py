"""Channels that are one signal, as in a mono recording that was saved as stereo."""

import numpy as np

from toyadmos2_builder.audio.decode import scan
from toyadmos2_builder.audio.source import Source

#: Subtracting one twin from the other, at the best gain, leaves under -40 dB.
_SHARE = 0.9999


def twin_channels(source: Source) -> list[list[int]]:
    """The pairs of twins in a file, counted from 1."""
    products = np.zeros(())

    def add(block: np.ndarray) -> None:
        nonlocal products
        steady = block - block.mean(axis=0, dtype=np.float64)
        products = products + steady.T @ steady

    scan(source, add)
    powers = np.outer(products.diagonal(), products.diagonal())
    return (np.argwhere(np.triu(products**2 > _SHARE * powers, 1)) + 1).tolist()
