import numpy as np
import pytest

from toyadmos2_builder.detectors.neural.training import seeded


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def made(random):
    """Build a layer in double precision, with seeded weights."""
    return lambda kind, *arguments, **options: seeded(lambda: kind(*arguments, **options), random).double()
