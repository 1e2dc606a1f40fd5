import numpy as np
from sklearn.manifold import trustworthiness

from toyadmos2_builder.reporting.maps.projection import project


def test_umap_keeps_neighbours_together_and_repeats_with_its_seed():
    random = np.random.default_rng(0)
    vectors = np.repeat(10 * random.standard_normal((4, 30)), 40, axis=0) + random.standard_normal((160, 30))
    vectors = vectors.astype(np.float32) - 80
    positions = project(vectors, seed=2**70)
    assert trustworthiness(vectors, positions) > 0.9
    np.testing.assert_array_equal(project(vectors, seed=2**70), positions)
