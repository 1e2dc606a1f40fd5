"""SEP, DSUP and the size of a shift, measured among the points themselves and never on their map.

Fernandez and Plumbley judge separability (SEP) and discriminative support (DSUP) by eye. These numbers are ours.
Frames of one take resemble each other whatever their label, so no point is ever compared with its own take.
"""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import pairwise_distances_chunked
from sklearn.neighbors import KNeighborsClassifier

from toyadmos2_builder.metrics.roc import auc

FOLDS = 5
NEIGHBOURS = 15


class Cloud(NamedTuple):
    """Vectors of shape (points, dimensions), and a number for the take that each point is from."""

    vectors: np.ndarray
    takes: np.ndarray


def separability(normal: Cloud, anomalous: Cloud) -> float | None:
    """SEP: the AUC of a nearest-neighbour vote that has seen both labels, as the mean over folds of whole takes.

    None unless there are two folds that hold both labels.
    """
    vectors, takes = (np.concatenate(parts) for parts in zip(normal, anomalous, strict=True))
    labels = np.arange(len(takes)) >= len(normal.takes)
    by_label = [np.unique(cloud.takes).tolist() for cloud in (normal, anomalous)]
    count = min(FOLDS, *map(len, by_label))
    if count < 2:
        return None
    fold_of = {take: index % count for group in by_label for index, take in enumerate(group)}
    folds = np.array([fold_of[take] for take in takes.tolist()])
    aucs = []
    for fold in range(count):
        held = folds == fold
        rarer = min(labels[~held].sum(), (~labels[~held]).sum())
        if rarer and labels[held].any() and not labels[held].all():
            voter = KNeighborsClassifier(min(NEIGHBOURS, rarer), algorithm="brute").fit(vectors[~held], labels[~held])
            votes = voter.predict_proba(vectors[held])[:, 1]
            aucs.append(auc(votes[~labels[held]], votes[labels[held]]))
    return float(np.mean(aucs)) if len(aucs) > 1 else None


def support(training: Cloud, normal: Cloud, anomalous: Cloud) -> float | None:
    """DSUP: the AUC of the distance to the nearest training point. None if one of the three has no points."""
    near, far = _nearest(normal, training), _nearest(anomalous, training)
    return float(auc(near, far)) if len(near) and len(far) else None


def shift(source_training: Cloud, source_normal: Cloud, target_normal: Cloud) -> float | None:
    """How many times further the target's normal points lie from the source's training than the source's own do.

    It is a ratio of median distances to the nearest training point: 1 is no shift. Unlike an AUC it has no ceiling, so
    it still ranks shifts that are all plain to hear.
    """
    usual, shifted = _nearest(source_normal, source_training), _nearest(target_normal, source_training)
    if not len(usual) or not len(shifted) or not np.median(usual):
        return None
    return float(np.median(shifted) / np.median(usual))


def _nearest(points: Cloud, references: Cloud) -> np.ndarray:
    """Each point's distance to the nearest reference of another take, for those that have one."""

    def least(distances: np.ndarray, start: int) -> np.ndarray:
        distances[points.takes[start : start + len(distances), None] == references.takes] = np.inf
        return distances.min(axis=1)

    if not len(points.takes) or not len(references.takes):
        return np.empty(0)
    chunks = pairwise_distances_chunked(points.vectors, references.vectors, reduce_func=least, working_memory=64)
    distances = np.concatenate(list(chunks))
    return distances[np.isfinite(distances)]
