"""Draw points from excerpts: stacks of consecutive frames, each of which remembers its clip and its moment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from toyadmos2_builder.audio.features import stacked
from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.reporting.maps.excerpts import Population, Snippet, random_for
from toyadmos2_builder.reporting.maps.features import Features


@dataclass(frozen=True, eq=False)
class Points:
    """`vectors` has a row for each of `excerpts` and `seconds`.

    `ranks` counts up within each group and goes round its clips, so the lowest ranks are an even sample.
    """

    vectors: np.ndarray
    excerpts: np.ndarray
    seconds: np.ndarray
    ranks: np.ndarray

    def __len__(self) -> int:
        return len(self.ranks)

    def at_most(self, count: int) -> "Points":
        """The same points, or an even sample of them."""
        kept = np.sort(np.argsort(self.ranks, kind="stable")[:count])
        return Points(self.vectors[kept], self.excerpts[kept], self.seconds[kept], self.ranks[kept])

    def where(self, test: Callable[[Snippet], object]) -> np.ndarray:
        """The indexes of the points whose excerpt passes a test."""
        return np.flatnonzero([bool(test(excerpt)) for excerpt in self.excerpts])


def joined(parts: Sequence[Points]) -> Points:
    """All the points of `parts`, of which some may be empty."""
    parts = [part for part in parts if len(part)]
    if not parts:
        return Points(np.empty((0, 0), np.float32), np.empty(0, object), np.empty(0), np.empty(0, int))
    return Points(*(np.concatenate([getattr(part, name) for part in parts]) for name in Points.__annotations__))


def draw_points(
    excerpts: Sequence[Snippet],
    features: Features,
    stacks: Sequence[int],
    cap: int,
    seed: int,
    done: Callable[[float], None],
) -> dict[int, Points]:
    """At most `cap` points for each size of stack, shared evenly by the groups. Warns of clips that give none."""
    groups: dict[Population, list[Snippet]] = {}
    for excerpt in excerpts:
        groups.setdefault(excerpt.group, []).append(excerpt)
    parts: dict[int, list[Points]] = {stack: [] for stack in stacks}
    too_short: dict[int, list[str]] = {}
    for members in groups.values():
        each = -(-cap // (len(groups) * len(members)))
        for turn, excerpt in enumerate(members):
            samples = excerpt.read()
            frames, seconds = features.frames(samples, excerpt.path)
            start, end = excerpt.stretch(len(samples) / features.rate)
            for stack in stacks:
                vectors = stacked(frames, stack)
                if not len(vectors):
                    too_short.setdefault(stack, []).append(excerpt.path)
                moments = (seconds[: len(vectors)] + seconds[stack - 1 :]) / 2
                # A stretch may fall between two frames of an embedding; the nearest then stands for it.
                outside = np.maximum(start - moments, moments - end).clip(min=0)
                inside = np.flatnonzero(outside == outside.min(initial=np.inf))
                rows = random_for(seed, excerpt.take, turn, stack).permutation(inside)[:each]
                ranks = np.arange(len(rows)) * len(members) + turn
                owners = np.full(len(rows), excerpt, object)
                parts[stack].append(Points(vectors[rows], owners, moments[rows].clip(start, end), ranks))
            done(1)
    for stack, paths in too_short.items():
        log.warning(
            "%d of %d clips have under %d frames of %s, so the maps and numbers of that stack leave them out: %s. "
            "A smaller --stack keeps them.",
            *(len(paths), len(excerpts), stack, features.name, listing(paths, 3)),
        )
    return {stack: joined(found).at_most(cap) for stack, found in parts.items()}
