"""`mahalanobis`: selective Mahalanobis distance on the autoencoder's residuals, as in DCASE from 2023."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from toyadmos2_builder.audio.features import MELS
from toyadmos2_builder.detectors.base import Clip, TrainingClip
from toyadmos2_builder.detectors.classic.autoencoder import Autoencoder, AutoencoderBackend

#: Added to a covariance's diagonal, as a share of the mean variance, so that a domain of few frames has an inverse.
RIDGE = 1e-6


class Mahalanobis(AutoencoderBackend):
    """One covariance of residual frames per training domain. A clip's score is its least squared distance.

    Args:
        distance: `clip` takes the distance of the clip's mean residual, which is what DCASE's baseline computes.
            `frame` takes the mean of the frames' distances.
    """

    def __init__(self, model: Autoencoder, distance: Literal["clip", "frame"] = "clip") -> None:
        super().__init__(model)
        self.distance = distance

    def calibrate(self, clips: Sequence[TrainingClip]) -> None:
        super().calibrate(clips)
        domains = dict.fromkeys(clip.domain for clip in clips)
        self.whiteners = [self._whitener([clip for clip in clips if clip.domain == domain]) for domain in domains]

    def score(self, clip: Clip) -> float:
        frames = np.concatenate(list(self._frames(clip)))
        if self.distance == "clip":
            frames = frames.mean(axis=0, keepdims=True)
        return min(float(np.square(frames @ whitener).sum(axis=1).mean()) for whitener in self.whiteners)

    def _frames(self, clip: Clip) -> Iterator[np.ndarray]:
        return (block.reshape(-1, MELS).astype(np.float64) for block in self.model.residuals(clip))

    def _whitener(self, clips: Sequence[TrainingClip]) -> np.ndarray:
        """A matrix W for which W W' is the inverse of the covariance."""
        count, total, products = 0, np.zeros(MELS), np.zeros((MELS, MELS))
        for clip in clips:
            for frames in self._frames(clip):
                count += len(frames)
                total += frames.sum(axis=0)
                products += frames.T @ frames
        variances, axes = np.linalg.eigh((products - np.outer(total, total) / count) / max(count - 1, 1))
        variances = variances.clip(min=0)
        return axes / np.sqrt(variances + RIDGE * max(variances.mean(), RIDGE))
