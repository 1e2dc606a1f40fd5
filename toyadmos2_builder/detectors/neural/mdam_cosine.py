"""`mdam-cosine`: the cosine distance to the nearest source cluster or target clip, in the MDAM model's embedding."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans

from toyadmos2_builder.detectors.base import TrainingClip, require_positive
from toyadmos2_builder.detectors.neural.embedding import DistanceBackend
from toyadmos2_builder.detectors.neural.mdam import MdamModel
from toyadmos2_builder.detectors.neural.references import NearestCentre, unit


class MdamCosine(DistanceBackend[MdamModel]):
    """Source clips are reduced to k-means centres. Target clips are too few for that, so each is a reference."""

    model_class = MdamModel

    def __init__(self, model: MdamModel, clusters: int = 16) -> None:
        super().__init__(model)
        require_positive(clusters=clusters)
        self.clusters = clusters

    def references(self, embeddings: np.ndarray, clips: Sequence[TrainingClip]) -> NearestCentre:
        groups = len(clips) + np.arange(len(clips))
        is_source = np.array([clip.role != "target" for clip in clips])
        sources = unit(embeddings[is_source])
        if len(np.unique(sources, axis=0)) > self.clusters:
            seed = int(np.random.default_rng(self.seed).integers(2**32))
            groups[is_source] = KMeans(self.clusters, n_init=1, random_state=seed).fit_predict(sources)
        return NearestCentre(embeddings, groups)
