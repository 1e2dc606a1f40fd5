"""The ROC curve, the areas under it, and one point on it. A higher score is more anomalous, and a tie counts half."""

import numpy as np
from numpy.typing import ArrayLike

#: DCASE's limit on the false-positive rate, for pAUC.
MAX_FPR = 0.1


def auc(normal: ArrayLike, anomaly: ArrayLike) -> float:
    """The chance that an anomaly scores above a normal clip.

    Raises:
        ValueError: a label has no scores, or a score is not finite.
    """
    return pauc(normal, anomaly, max_fpr=1.0)


def pauc(normal: ArrayLike, anomaly: ArrayLike, max_fpr: float = MAX_FPR) -> float:
    """The area up to `max_fpr` on McClish's scale, where chance is 0.5 and perfection 1. Raises as `auc` does."""
    normal, anomaly = _checked(normal), _checked(anomaly)
    return float(weighted_area(normal, anomaly, np.ones((len(normal), 1)), np.ones((len(anomaly), 1)), max_fpr)[0])


def roc_curve(normal: ArrayLike, anomaly: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """False- and true-positive rates from (0, 0) to (1, 1), with a point per distinct score. Raises as `auc` does."""
    normal, anomaly = np.sort(_checked(normal)), np.sort(_checked(anomaly))
    thresholds = np.append(np.union1d(normal, anomaly), np.inf)[::-1]
    false, true = (1 - np.searchsorted(scores, thresholds) / len(scores) for scores in (normal, anomaly))
    return false, true


def weighted_area(
    normal: np.ndarray, anomaly: np.ndarray, normal_counts: np.ndarray, anomaly_counts: np.ndarray, max_fpr: float
) -> np.ndarray:
    """`pauc` for each column of counts, which say how often each clip occurs. At a `max_fpr` of 1 that is the AUC.

    The scores are sorted once for all columns. Each distinct normal score is one step of the curve: as wide as the
    normals that have it, and rising by the anomalies that tie with it.
    """
    levels, normals_above = _from_the_top(normal, normal_counts)
    anomaly_levels, anomalies_above = _from_the_top(anomaly, anomaly_counts)
    steps, first = np.unique(levels, return_index=True)
    edges = normals_above[np.append(first, len(levels))]
    limit = max_fpr * edges[-1]
    inside = int(np.count_nonzero((edges[:-1] < limit).any(axis=1)))
    steps, left, width = steps[:inside], edges[:inside], np.diff(edges[: inside + 1], axis=0)
    used = width if max_fpr == 1 else np.clip(limit - left, 0, width)
    below, through = np.searchsorted(anomaly_levels, steps), np.searchsorted(anomaly_levels, steps, side="right")
    area = np.einsum("ij,ij->j", used, anomalies_above[below])
    tied = np.flatnonzero(through > below)
    rise = anomalies_above[through[tied]] - anomalies_above[below[tied]]
    area += (rise * used[tied] ** 2 / np.maximum(2 * width[tied], 1)).sum(axis=0)
    area /= edges[-1] * anomalies_above[-1]
    chance = max_fpr**2 / 2
    return area if max_fpr == 1 else 0.5 + 0.5 * (area - chance) / (max_fpr - chance)


def _from_the_top(scores: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The negated scores in ascending order, and in row i the total count of the first i of them."""
    order = np.argsort(-scores)
    totals = np.zeros((len(scores) + 1, counts.shape[1]))
    np.cumsum(counts[order], axis=0, dtype=np.float64, out=totals[1:])
    return -scores[order], totals


def _checked(scores: ArrayLike) -> np.ndarray:
    values = np.asarray(scores, np.float64)
    if values.ndim != 1 or not len(values) or not np.isfinite(values).all():
        raise ValueError("An ROC curve needs a flat, non-empty list of finite scores for each label.")
    return values


def aucs(normal: np.ndarray, anomaly: np.ndarray) -> np.ndarray:
    """`auc` for each row of two matrices."""
    from scipy.stats import mannwhitneyu

    return mannwhitneyu(anomaly, normal, axis=1, method="asymptotic").statistic / (normal.shape[1] * anomaly.shape[1])


def precision_recall_f1(is_anomaly: ArrayLike, decided: ArrayLike) -> tuple[float, float, float]:
    """Precision, recall and F1 for the anomalous class. Each is 0 where it would be 0 / 0, as in DCASE's results."""
    truth, alarms = np.asarray(is_anomaly, bool), np.asarray(decided, bool)
    hits, raised, present = int((truth & alarms).sum()), int(alarms.sum()), int(truth.sum())
    return hits / max(raised, 1), hits / max(present, 1), 2 * hits / max(raised + present, 1)
