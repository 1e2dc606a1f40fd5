"""Divide a domain's test points into folds, so that a vote across folds can learn nothing but the fault.

Two things would mislead it. Points of one unit resemble each other whatever their label, which reads as a fault. And
where a fold takes a toy's only normal series, but leaves that toy's anomalies to vote, a real fault is hidden.
"""

import numpy as np
import pandas as pd

FOLDS = 5


def conditions_of(units: np.ndarray, anomalous: np.ndarray, attributes: pd.DataFrame) -> np.ndarray:
    """A number for each point's condition: one set of values of the attributes, such as one toy at one speed.

    An attribute counts if it has one value in each unit, and if the labels share at least two of its values.
    """
    shared = [
        name
        for name, values in attributes.items()
        if (values.groupby(units).nunique() == 1).all() and len(set(values[anomalous]) & set(values[~anomalous])) > 1
    ]
    return attributes.groupby(shared).ngroup().to_numpy() if shared else np.zeros(len(units), int)


def folds_of(units: np.ndarray, anomalous: np.ndarray, conditions: np.ndarray) -> np.ndarray | None:
    """Each point's fold, or None unless two folds can have both labels.

    A fold has whole units, and about the same share of both labels of each condition.
    """
    blocks = np.empty(len(units), int)
    for condition in np.unique(conditions):
        own = conditions == condition
        blocks[own] = condition * FOLDS + _dealt(units[own], anomalous[own])
    folds = _dealt(blocks, anomalous)
    return folds if folds.any() else None


def _dealt(owners: np.ndarray, anomalous: np.ndarray) -> np.ndarray:
    """Deal whole owners into as many piles as can each have both labels, from 1 to `FOLDS`. Gives each point's pile."""
    normals, anomalies = set(owners[~anomalous].tolist()), set(owners[anomalous].tolist())
    piles = max(1, min(FOLDS, len(normals), len(anomalies)))
    # Owners of both labels lie between the others, so each label's owners are consecutive and reach every pile.
    order = sorted(normals | anomalies, key=lambda owner: ((owner in anomalies) - (owner in normals), owner))
    pile_of = {owner: index % piles for index, owner in enumerate(order)}
    return np.array([pile_of[owner] for owner in owners.tolist()], int)
