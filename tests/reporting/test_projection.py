"""UMAP itself. It runs as plain Python in a process of its own, since numba would compile it for over a minute."""

import os
import subprocess
import sys

import numpy as np
from sklearn.manifold import trustworthiness

PROGRAM = """
import sys, warnings
import numpy as np
import pynndescent, umap
from toyadmos2_builder.reporting.maps.projection import project

def unused(*arguments, **options):
    sys.exit("UMAP passed over the exact neighbours that it was given")

pynndescent.NNDescent.__init__ = unused
warnings.simplefilter("error", FutureWarning)
warnings.simplefilter("error", UserWarning)
np.save("positions.npy", [project(np.load("vectors.npy"), seed=2**70) for _ in range(2)])
"""


def test_umap_keeps_neighbours_together_and_repeats_with_its_seed(tmp_path):
    random = np.random.default_rng(0)
    vectors = np.repeat(10 * random.standard_normal((4, 30)), 6, axis=0) + random.standard_normal((24, 30))
    np.save(tmp_path / "vectors.npy", vectors.astype(np.float32) - 80)
    subprocess.run(
        [sys.executable, "-c", PROGRAM], cwd=tmp_path, env={**os.environ, "NUMBA_DISABLE_JIT": "1"}, check=True
    )
    first, second = np.load(tmp_path / "positions.npy")
    assert trustworthiness(vectors, first) > 0.9
    np.testing.assert_array_equal(second, first)
