import sys
from unittest.mock import MagicMock

import numpy as np
import pytest
from sklearn.manifold import trustworthiness

from toyadmos2_builder.reporting.maps.projection import project


class UnusedSearch:
    def __init__(self, *arguments, **options):
        pytest.fail("UMAP passed over the exact neighbours that it was given")


@pytest.mark.filterwarnings("error::FutureWarning", "error::UserWarning")
def test_umap_keeps_neighbours_together_and_repeats_with_its_seed(monkeypatch):
    # UMAP imports its approximate search, which `project` never uses and which compiles for over a minute.
    for module in ("pynndescent", "pynndescent.distances", "pynndescent.sparse"):
        monkeypatch.setitem(sys.modules, module, MagicMock(NNDescent=UnusedSearch))
    random = np.random.default_rng(0)
    vectors = np.repeat(10 * random.standard_normal((4, 30)), 40, axis=0) + random.standard_normal((160, 30))
    vectors = vectors.astype(np.float32) - 80
    positions = project(vectors, seed=2**70)
    assert trustworthiness(vectors, positions) > 0.9
    np.testing.assert_array_equal(project(vectors, seed=2**70), positions)
