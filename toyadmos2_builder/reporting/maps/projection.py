"""Project points to the plane with UMAP, at umap-learn's default settings."""

import warnings

import numpy as np
from sklearn.neighbors import NearestNeighbors

NEIGHBOURS = 15
#: UMAP needs more points than neighbours.
MIN_POINTS = NEIGHBOURS + 1


def project(vectors: np.ndarray, seed: int) -> np.ndarray:
    """Positions of shape (points, 2). The same vectors and seed give the same positions on one installation.

    At these sizes exact neighbours are one matrix product, which is faster than compiling UMAP's approximate search.
    """
    from umap import UMAP

    # Centring moves no point relative to another, and keeps single precision from losing the distances.
    vectors = vectors - vectors.mean(axis=0)
    distances, neighbours = NearestNeighbors(n_neighbors=NEIGHBOURS - 1, algorithm="brute").fit(vectors).kneighbors()
    # UMAP expects each point to be its own first neighbour.
    neighbours = np.column_stack([np.arange(len(vectors)), neighbours])
    distances = np.column_stack([np.zeros(len(vectors)), distances]).astype(np.float32)
    mapper = UMAP(NEIGHBOURS, random_state=seed % 2**32, n_jobs=1, precomputed_knn=(neighbours, distances))
    with warnings.catch_warnings():
        # It warns that it cannot place further points, that clusters lie apart, and that its defaults will change.
        warnings.filterwarnings("ignore", module="umap|sklearn")
        return mapper.fit_transform(vectors)
