"""Hold training clips out, so that each is judged as a test clip will be: without its own unit or its own noise."""

import math
from collections.abc import Hashable, Iterator, Sequence
from itertools import compress

import numpy as np

from toyadmos2_builder.detectors.base import TrainingClip
from toyadmos2_builder.task.evidence import SERIES

#: `one_holding` holds out one in so many units and noise takes.
_HELD_PART = 3


def held_out(clips: Sequence[TrainingClip], folds: int | None = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the positions of some clips, and those of the clips that share neither a unit nor a noise take with them.

    A domain is never held out whole, for a test clip's domain is not new: one with a single series goes by takes, and
    one with a single noise take keeps it. A lone clip has only itself to be compared with.

    Args:
        folds: deal units, and noise takes, into so many folds. That makes at most its square of rounds.
    """
    own = [clip.take or clip for clip in clips]
    units = _numbered(
        clips, [clip.attributes.get(SERIES) or take for clip, take in zip(clips, own, strict=True)], own, clips
    )
    noises = _numbered(clips, [clip.noise_take for clip in clips])
    if folds:
        units, noises = units % folds, np.where(noises < 0, -1, noises % folds)
    for unit, noise in sorted(set(zip(units.tolist(), noises.tolist(), strict=True))):
        held, others = (units == unit) & (noises == noise), units != unit
        choices = (others & ((noises != noise) | (noise < 0)), others, held)
        yield np.flatnonzero(held), np.flatnonzero(next(choice for choice in choices if choice.any()))


def one_holding(clips: Sequence[TrainingClip]) -> tuple[list[TrainingClip], list[TrainingClip]]:
    """Some source clips, and the clips that share neither a unit nor a noise take with them. Either may be empty.

    It is for a model that costs too much to train for each fold. That model must still hear every condition, so a
    series is held out whole only where another has the same attributes. Otherwise clips go by takes.
    """
    conditions = [(clip.domain, *sorted(it for it in clip.attributes.items() if it[0] != SERIES)) for clip in clips]
    series: dict[Hashable, set[str | None]] = {}
    for clip, condition in zip(clips, conditions, strict=True):
        series.setdefault(condition, set()).add(clip.attributes.get(SERIES))
    takes = [clip.take or clip for clip in clips]
    sittings = [
        (len(series[condition]) > 1 and clip.attributes.get(SERIES)) or take
        for clip, condition, take in zip(clips, conditions, takes, strict=True)
    ]
    units, noises = _numbered(clips, sittings, takes, clips), _numbered(clips, [clip.noise_take for clip in clips])
    is_source = np.array([clip.role != "target" for clip in clips])
    has_noise = np.isin(noises, np.unique(noises[is_source & (noises >= 0)])[::_HELD_PART])
    # The units that have most of that noise cost the fewest further clips. Of equals, every third comes first.
    own = np.unique(units[is_source & (units >= 0)])
    ranked = own[np.lexsort((np.arange(len(own)) % _HELD_PART, [-has_noise[units == unit].mean() for unit in own]))]
    has_unit = np.isin(units, ranked[: math.ceil(len(own) / _HELD_PART)])
    held, kept = is_source & has_unit & (has_noise | (noises < 0)), ~has_unit & ~has_noise
    return list(compress(clips, held)), list(compress(clips, kept))


def _numbered(clips: Sequence[TrainingClip], *names: Sequence[Hashable]) -> np.ndarray:
    """Number the clips by the first list of names that has several in their domain. Failing that, -1."""
    numbers, seen = np.full(len(clips), -1), dict[Hashable, int]()
    domains = [clip.domain for clip in clips]
    for domain in dict.fromkeys(domains):
        rows = [row for row, other in enumerate(domains) if other == domain]
        if chosen := next((each for each in names if len({each[row] for row in rows}) > 1), None):
            numbers[rows] = [seen.setdefault(chosen[row], len(seen)) for row in rows]
    return numbers
