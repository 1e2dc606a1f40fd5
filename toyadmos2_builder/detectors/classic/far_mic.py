"""`far-mic`: `knn` on how much louder the near microphone is than the noise at the far one explains."""

from collections.abc import Sequence

import numpy as np

from toyadmos2_builder.audio.features import decibels
from toyadmos2_builder.detectors.base import Clip, DetectorError, TrainingClip, require
from toyadmos2_builder.detectors.cache import clip_log_mel
from toyadmos2_builder.detectors.classic.knn import NearestNeighbour

#: Noise reaches both microphones about alike. A steeper slope is the machine's own sound, and with it a fault's.
_MOST_SHARE = 2.0
_LEAST_SPREAD_DB = 0.01


class FarMicrophone(NearestNeighbour):
    """In each mel band, the near channel's power is taken for the machine's plus a share of the far channel's.

    Both terms are read off the training clips. A clip is the decibels by which it departs from their sum.

    Args:
        far: the far channel's number, where the near one is 1. With None, the near channel is heard alone.
        neighbours: as in `knn`.
    """

    def __init__(self, seed: int = 0, far: int | None = 2, neighbours: int = 1) -> None:
        super().__init__(seed, neighbours=neighbours)
        require(far is None or far > 1, "far", far, "a channel's number from 2 on, or none")
        self.far = far

    def fit(self, clips: Sequence[TrainingClip]) -> None:
        near, far = np.stack([self._powers(clip) for clip in clips], axis=1)
        swing = far - far.mean(axis=0)
        slope = _ratio((near * swing).sum(axis=0), (swing * swing).sum(axis=0))
        # The noise's share is never more than all that the near microphone usually hears.
        self.share = np.minimum(slope.clip(0, _MOST_SHARE), np.median(_ratio(near, far), axis=0))
        self.machine = np.median(near - self.share * far, axis=0).clip(0)
        excess = self._excess(near, far)
        self.spread = np.maximum(excess.std(axis=0), _LEAST_SPREAD_DB)
        self.remember(excess / self.spread)

    def pooled(self, clip: Clip) -> np.ndarray:
        return self._excess(*self._powers(clip)) / self.spread

    def _excess(self, near: np.ndarray, far: np.ndarray) -> np.ndarray:
        return decibels(near) - decibels(self.machine + self.share * far)

    def _powers(self, clip: Clip) -> np.ndarray:
        """The near and the far channel's mel powers, as geometric means over time. An unheard far one is silent."""
        channels = clip.channels
        if self.far is not None and self.far > channels.shape[1]:
            raise DetectorError(
                f"it needs channel {self.far}, the far microphone, and a clip has only {channels.shape[1]}. Build the "
                "benchmark with two microphones, or hear the near one alone with --option far=none."
            )

        def power(number: int) -> np.ndarray:
            alone = Clip(channels[:, number - 1].copy, clip.sample_rate, clip.machine, clip.section)
            return 10 ** (clip_log_mel(alone).mean(axis=0, dtype=np.float64) / 10)

        near = power(1)
        return np.stack([near, np.zeros_like(near) if self.far is None else power(self.far)])


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)
