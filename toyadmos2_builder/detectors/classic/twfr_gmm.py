"""`twfr-gmm`: a time-weighted frequency representation, under a Gaussian mixture."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from toyadmos2_builder.detectors.base import Clip, Detector, TrainingClip, require, require_positive
from toyadmos2_builder.detectors.cache import clip_log_mel
from toyadmos2_builder.detectors.memory import clip_summary
from toyadmos2_builder.detectors.takes import held_out

_FOLDS = 4


class TwfrGmm(Detector):
    """A clip's score is minus the log-density of the component that fits it best.

    Args:
        decay: see `ranked_mean`.
        regularisation: added to each variance, in dB squared, since there may be fewer clips than bands.
    """

    def __init__(self, seed: int = 0, decay: float = 0.95, components: int = 2, regularisation: float = 0.1) -> None:
        super().__init__(seed)
        require(0 <= decay <= 1, "decay", decay, "a number from 0 to 1")
        require_positive(components=components, regularisation=regularisation)
        self.decay, self.components, self.regularisation = decay, components, regularisation

    def fit(self, clips: Sequence[TrainingClip]) -> None:
        self.points = np.stack([self._point(clip) for clip in clips])
        self.mixture = self._mixture(self.points)

    def score(self, clip: Clip) -> float:
        return float(_surprise(self.mixture, self._point(clip)[None])[0])

    def training_scores(self, clips: Sequence[TrainingClip]) -> np.ndarray:
        """Cross-validated: a full covariance fits its own clips far better than any new normal clip."""
        scores = np.empty(len(clips))
        for held, kept in held_out(clips, _FOLDS):
            scores[held] = _surprise(self._mixture(self.points[kept]), self.points[held])
        return scores

    def _point(self, clip: Clip) -> np.ndarray:
        return clip_summary(clip, ("ranked mean", self.decay), lambda: ranked_mean(clip_log_mel(clip), self.decay))

    def _mixture(self, points: np.ndarray) -> GaussianMixture:
        components = min(self.components, len(np.unique(points, axis=0)))
        mixture = GaussianMixture(components, reg_covar=self.regularisation, random_state=self.seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            # scikit-learn wants two rows. A point given twice has the same mean and covariance.
            return mixture.fit(points if len(points) > 1 else points.repeat(2, axis=0))


def ranked_mean(frames: np.ndarray, decay: float) -> np.ndarray:
    """Sort each band over time, largest first, and weight rank n by decay ** n: 0 gives the maximum, 1 the mean."""
    weights = decay ** np.arange(len(frames), dtype=np.float64)
    return weights @ np.sort(frames, axis=0)[::-1] / weights.sum()


def _surprise(mixture: GaussianMixture, points: np.ndarray) -> np.ndarray:
    each = [
        np.square((points - mean) @ factor).sum(axis=1) / 2 - np.log(factor.diagonal()).sum()
        for mean, factor in zip(mixture.means_, mixture.precisions_cholesky_, strict=True)
    ]
    return np.min(each, axis=0) + points.shape[1] / 2 * np.log(2 * np.pi)
