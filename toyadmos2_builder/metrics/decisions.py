"""How good yes-or-no decisions are."""

import numpy as np
from numpy.typing import ArrayLike


def precision_recall_f1(is_anomaly: ArrayLike, decided: ArrayLike) -> tuple[float, float, float]:
    """Precision, recall and F1 for the anomalous class. Each is 0 where it would be 0 / 0, as in DCASE's results."""
    truth, alarms = np.asarray(is_anomaly, bool), np.asarray(decided, bool)
    hits, raised, present = int((truth & alarms).sum()), int(alarms.sum()), int(truth.sum())
    return hits / max(raised, 1), hits / max(present, 1), 2 * hits / max(raised + present, 1)
