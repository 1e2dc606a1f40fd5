import pytest

from toyadmos2_builder.detectors.cache import uncached


@pytest.fixture(scope="module")
def no_feature_cache():
    """A short clip's log-mels take less time to compute than to store."""
    with uncached():
        yield
