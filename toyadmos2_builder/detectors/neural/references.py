"""How far an embedding lies from groups of training embeddings. Only directions count."""

import numpy as np
from sklearn.covariance import ledoit_wolf


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale the last axis to length 1. Zero stays zero."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-300)


def _group_means(vectors: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means, and for each vector the row of its own."""
    _, rows, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), vectors.shape[1]))
    np.add.at(sums, rows, vectors)
    return sums / sizes[:, None], rows


class NearestCentre:
    """The least cosine distance to the mean direction of a group. With a clip to a group, this is 1-NN."""

    def __init__(self, embeddings: np.ndarray, groups: np.ndarray) -> None:
        self._centres = unit(_group_means(unit(embeddings), groups)[0])

    def distance(self, embedding: np.ndarray) -> float:
        return float(1 - (self._centres @ unit(embedding)).max())


class NearestMahalanobis:
    """The least Mahalanobis distance to a group's mean, under one shrunk covariance within groups."""

    def __init__(self, embeddings: np.ndarray, groups: np.ndarray) -> None:
        units = unit(embeddings)
        self._means, rows = _group_means(units, groups)
        spread = ledoit_wolf(units - self._means[rows], assume_centered=True)[0] if len(units) > 1 else 0
        # The ridge stands in where too few clips, or equal ones, leave no spread to shrink towards.
        self._precision = np.linalg.inv(spread + 1e-12 * np.eye(units.shape[1]))

    def distance(self, embedding: np.ndarray) -> float:
        offsets = unit(embedding) - self._means
        return float(np.sqrt(((offsets @ self._precision) * offsets).sum(1).min()))


References = NearestCentre | NearestMahalanobis
