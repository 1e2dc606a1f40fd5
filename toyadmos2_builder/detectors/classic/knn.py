"""`knn`: the distance to the nearest training clip, in units of how close that clip's own neighbours are."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from toyadmos2_builder.detectors import embeddings
from toyadmos2_builder.detectors.base import Clip, Detector, TrainingClip, require, require_positive
from toyadmos2_builder.detectors.cache import clip_log_mel
from toyadmos2_builder.detectors.memory import clip_summary
from toyadmos2_builder.detectors.takes import held_out

LOG_MEL = "log-mel"
#: No clip's spacing counts as less than this share of the mean, so that copies cannot make it zero.
_SPACING_FLOOR = 0.01
_BLOCK_ROWS = 256
#: So many further neighbours are noted for each clip, to stand in for those that are held out.
_SPARE_NEIGHBOURS = 32
_MOST_EMPHASIS = 100


class NearestNeighbour(Detector):
    """Local-density normalisation puts a dense source and a sparse target on one scale, without domain labels.

    Args:
        embedding: what is averaged over a clip's time: `log-mel`, or a name that `embeddings` knows, or a table.
        neighbours: a training clip's spacing is its mean distance to this many others.
        emphasis: how much more the frames that stand out count in that average. With 0, all count alike.
    """

    def __init__(self, seed: int = 0, embedding: str = LOG_MEL, neighbours: int = 1, emphasis: float = 0.0) -> None:
        super().__init__(seed)
        require_positive(neighbours=neighbours)
        require(0 <= emphasis <= _MOST_EMPHASIS, "emphasis", emphasis, f"0 to {_MOST_EMPHASIS}")
        self.embedding, self.neighbours, self.emphasis = embedding, neighbours, emphasis
        if embeddings.is_table(embedding):
            self.embedding_table = embedding
        elif embedding != LOG_MEL:
            embeddings.check_installed(embedding)

    def fit(self, clips: Sequence[TrainingClip]) -> None:
        self.remember(np.stack([self.pooled(clip) for clip in clips]))

    def remember(self, references: np.ndarray) -> None:
        """Keep a vector for each training clip."""
        self.references, everyone = references, np.arange(len(references))
        self.nearest, self.distances = self._nearest(everyone, everyone, self.neighbours + _SPARE_NEIGHBOURS)
        self.spacing = _mean_distance(self.distances[:, : self.neighbours])

    def score(self, clip: Clip) -> float:
        return float(_least_ratio(cdist(self.pooled(clip)[None], self.references), self.spacing)[0])

    def training_scores(self, clips: Sequence[TrainingClip]) -> np.ndarray:
        """Each clip is scored as if `fit` had heard neither its unit nor its noise."""
        scores = np.zeros(len(clips))
        for held, kept in held_out(clips):
            distances = cdist(self.references[held], self.references)[:, kept]
            scores[held] = _least_ratio(distances, self._spacing_among(kept))
        return scores

    def pooled(self, clip: Clip) -> np.ndarray:
        """The vector that stands for a clip."""
        if clip.embedding is not None:
            frames = clip.embedding
        elif self.embedding == LOG_MEL:
            name = f"mean log-mel, emphasis {self.emphasis}" if self.emphasis else "mean log-mel"
            return clip_summary(clip, name, lambda: deviation_weighted_mean(clip_log_mel(clip), self.emphasis))
        else:
            frames = embeddings.embed(self.embedding, clip.samples, clip.sample_rate).vectors
        return deviation_weighted_mean(frames, self.emphasis)

    def _spacing_among(self, kept: np.ndarray) -> np.ndarray:
        """The spacing that these clips would have without the others. There may be a call for each training clip."""
        is_kept = np.zeros(len(self.references), bool)
        is_kept[kept] = True
        spacing = self.spacing.copy()
        affected = kept[~is_kept[self.nearest[kept, : self.neighbours]].all(axis=1)]
        usable = is_kept[self.nearest[affected]]
        usable &= usable.cumsum(axis=1) <= self.neighbours
        spacing[affected] = (self.distances[affected] * usable).sum(axis=1) / self.neighbours
        if len(short := affected[usable.sum(axis=1) < self.neighbours]):
            spacing[short] = _mean_distance(self._nearest(short, kept, self.neighbours)[1])
        return spacing[kept]

    def _nearest(self, rows: np.ndarray, among: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        """For each of `rows`, its nearest others in `among` and its distances to them, nearest first."""
        count = min(most, len(among) - 1)
        nearest, found = np.zeros((len(rows), count), np.intp), np.zeros((len(rows), count))
        for start in range(0, len(rows) if count else 0, _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            distances = cdist(self.references[rows[block]], self.references[among])
            distances[rows[block, None] == among] = np.inf
            closest = np.argpartition(distances, count - 1, axis=1)[:, :count]
            closest = np.take_along_axis(closest, np.take_along_axis(distances, closest, 1).argsort(axis=1), 1)
            nearest[block], found[block] = among[closest], np.take_along_axis(distances, closest, 1)
        return nearest, found


def deviation_weighted_mean(frames: np.ndarray, emphasis: float) -> np.ndarray:
    """Relative deviation pooling (Wilkinghoff et al. 2026).

    A frame's weight is (1 + d) ** emphasis, where d is its distance from the plain mean as a share of the greatest.
    """
    mean = frames.mean(axis=0, dtype=np.float64)
    if not emphasis:
        return mean
    distances = np.linalg.norm(frames - mean, axis=1)
    return np.average(frames, axis=0, weights=(1 + distances / (distances.max() or 1)) ** emphasis)


def _mean_distance(distances: np.ndarray) -> np.ndarray:
    """A clip's spacing, which is 1 if it has no neighbour."""
    return distances.mean(axis=1) if distances.shape[1] else np.ones(len(distances))


def _least_ratio(distances: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    floor = _SPACING_FLOOR * spacing.mean() or 1.0
    return (distances / np.maximum(spacing, floor)).min(axis=1)
