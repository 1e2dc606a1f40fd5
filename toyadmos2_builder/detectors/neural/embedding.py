"""Classifiers whose embeddings are scored by their distance from those of the training clips."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from torch import Tensor

from toyadmos2_builder.detectors.base import Backend, Clip, TrainingClip
from toyadmos2_builder.detectors.neural.classifier import ClassifierModel
from toyadmos2_builder.detectors.neural.references import References
from toyadmos2_builder.detectors.takes import held_out

_FOLDS = 6


class EmbeddingModel(ClassifierModel):
    """A classifier with a layer that stands for a clip."""

    def start(self, sizes: Mapping[str, int]) -> None:
        super().start(sizes)
        self._embeddings: WeakKeyDictionary[Clip, np.ndarray] = WeakKeyDictionary()

    def embed(self, clip: Clip) -> Tensor:
        """Pass one clip through the network, by itself."""
        raise NotImplementedError

    def embedding(self, clip: Clip) -> np.ndarray:
        """The clip's float64 embedding. It is remembered while the clip lives, for the model's other back ends."""
        if clip not in self._embeddings:
            with self.computing():
                self._embeddings[clip] = self.embed(clip).cpu().double().numpy()
        return self._embeddings[clip]


Embedder = TypeVar("Embedder", bound=EmbeddingModel)


class DistanceBackend(Backend[Embedder]):
    """Score a clip against its section's training clips, or its whole machine's if the section has none."""

    def references(self, embeddings: np.ndarray, clips: Sequence[TrainingClip]) -> References:
        """What one scope's clips are measured against."""
        raise NotImplementedError

    def scope(self, clip: Clip) -> str:
        """The part of its machine that a clip is compared with."""
        return clip.section

    def calibrate(self, clips: Sequence[TrainingClip]) -> None:
        self._references: dict[str, dict[str, References]] = defaultdict(dict)
        for (machine, scope), own in self._scopes(clips).items():
            self._references[machine][scope] = self._fitted(own)

    def score(self, clip: Clip) -> float:
        scopes, scope = self._references[clip.machine], self.scope(clip)
        embedding = self.model.embedding(clip)
        return min(each.distance(embedding) for each in ([scopes[scope]] if scope in scopes else scopes.values()))

    def training_scores(self, clips: Sequence[TrainingClip]) -> np.ndarray:
        """Each clip is scored by references made without its folds of units and of noise.

        A threshold or a z-score from clips that are their own references would be far too low.
        """
        scores: dict[Clip, float] = {}
        for own in self._scopes(clips).values():
            for held, kept in held_out(own, _FOLDS):
                references = self._fitted([own[row] for row in kept])
                scores |= {own[row]: references.distance(self.model.embedding(own[row])) for row in held}
        return np.array([scores[clip] for clip in clips])

    def _fitted(self, clips: Sequence[TrainingClip]) -> References:
        return self.references(np.stack([self.model.embedding(clip) for clip in clips]), clips)

    def _scopes(self, clips: Sequence[TrainingClip]) -> dict[tuple[str, str], list[TrainingClip]]:
        scopes = defaultdict(list)
        for clip in clips:
            scopes[clip.machine, self.scope(clip)].append(clip)
        return scopes
