"""`mahalanobis-smote`: the autoencoder also trains on made-up target vectors, after Wang et al. (2023)."""

from collections.abc import Iterable, Sequence

import numpy as np
from sklearn.neighbors import NearestNeighbors

from toyadmos2_builder.detectors.base import TrainingClip
from toyadmos2_builder.detectors.cache import clip_log_mel
from toyadmos2_builder.detectors.classic.autoencoder import Autoencoder
from toyadmos2_builder.detectors.classic.mahalanobis import Mahalanobis
from toyadmos2_builder.detectors.classic.vectors import Vectors

#: SMOTE brings the target's vectors up to this share of the source's.
TARGET_SHARE = 0.2
NEIGHBOURS = 5


class BlendedVectors(Vectors):
    """The real vectors, then SMOTE's, then as many mixtures of a target and a source vector.

    A made-up vector lies between two real ones, so it is kept as their numbers and a weight.
    """

    def __init__(
        self, clips: Iterable[np.ndarray], stack: int, is_target: Sequence[bool], random: np.random.Generator
    ) -> None:
        super().__init__(clips, stack)
        in_target = np.repeat(is_target, self.counts)
        source, target = np.flatnonzero(~in_target), np.flatnonzero(in_target)
        wanted = max(0, round(TARGET_SHARE * len(source)) - len(target)) if len(target) else 0
        self._real = len(in_target)
        self._ends = np.empty((2, 0), np.intp)
        if wanted:
            anchors = random.integers(len(target), size=(2, wanted))
            near = self._neighbours(target)
            partners = target[near[anchors[0], random.integers(near.shape[1], size=wanted)]]
            self._ends = np.stack([target[anchors.ravel()], np.append(partners, random.choice(source, wanted))])
        self._weights = random.random((2 * wanted, 1), np.float32)

    def __len__(self) -> int:
        return self._real + len(self._weights)

    def gather(self, numbers: np.ndarray) -> np.ndarray:
        made_up = numbers >= self._real
        blends, firsts = numbers[made_up] - self._real, numbers.copy()
        firsts[made_up] = self._ends[0, blends]
        vectors = super().gather(firsts)
        vectors[made_up] += self._weights[blends] * (super().gather(self._ends[1, blends]) - vectors[made_up])
        return vectors

    def as_blends(self) -> tuple[np.ndarray, np.ndarray]:
        starts, weights = super().as_blends()
        return np.vstack([starts, starts[self._ends.T, 0]]), np.append(weights, self._weights)

    def _neighbours(self, target: np.ndarray) -> np.ndarray:
        """For each target vector, the positions of the nearest others. A lone vector is its own neighbour."""
        if len(target) == 1:
            return np.zeros((1, 1), np.intp)
        search = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(target) - 1), algorithm="brute")
        return search.fit(super().gather(target)).kneighbors(return_distance=False)


class BlendedAutoencoder(Autoencoder):
    def training_vectors(self, clips: Sequence[TrainingClip]) -> Vectors:
        is_target = [clip.role == "target" for clip in clips]
        return BlendedVectors(map(clip_log_mel, clips), self.stack, is_target, np.random.default_rng([self.seed, 1]))


class MahalanobisSmote(Mahalanobis):
    """The covariances still come from real clips alone."""

    model_class = BlendedAutoencoder
