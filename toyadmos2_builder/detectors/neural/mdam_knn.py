"""`mdam-knn`: the cosine distance to the nearest training clip, in the MDAM model's embedding."""

from collections.abc import Sequence

import numpy as np

from toyadmos2_builder.detectors.base import TrainingClip
from toyadmos2_builder.detectors.neural.embedding import DistanceBackend
from toyadmos2_builder.detectors.neural.mdam import MdamModel
from toyadmos2_builder.detectors.neural.references import NearestCentre


class MdamKnn(DistanceBackend[MdamModel]):
    """Every training clip is a reference."""

    model_class = MdamModel

    def references(self, embeddings: np.ndarray, clips: Sequence[TrainingClip]) -> NearestCentre:
        return NearestCentre(embeddings, np.arange(len(clips)))
