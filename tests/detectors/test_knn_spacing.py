"""`knn` notes spare neighbours in place of measuring them again for each clip that is held out."""

import numpy as np
import pytest

from toyadmos2_builder import TrainingClip
from toyadmos2_builder.detectors.classic import knn
from toyadmos2_builder.detectors.takes import held_out


@pytest.mark.parametrize("spare", [0, 3, 32])
@pytest.mark.parametrize("neighbours", [1, 4])
def test_held_out_scores_are_those_of_a_fit_on_the_rest(monkeypatch, spare, neighbours):
    monkeypatch.setattr(knn, "_SPARE_NEIGHBOURS", spare)
    random, place = np.random.default_rng(0), (16000, "Pump", "00", "source", "source")
    clips = [
        TrainingClip(None, *place, {"series": f"s{n % 3}"}, f"t{n}", f"n{n % 7}", embedding=random.normal(size=(1, 5)))
        for n in range(90)
    ]
    detector, rest = (knn.NearestNeighbour(neighbours=neighbours) for _ in range(2))
    detector.fit(clips)
    scores = detector.training_scores(clips)
    for held, kept in held_out(clips):
        rest.fit([clips[row] for row in kept])
        assert scores[held] == pytest.approx([rest.score(clips[row]) for row in held])
