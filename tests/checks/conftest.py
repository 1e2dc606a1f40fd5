import shutil

import pytest

from tests.builders import small_corpus, small_spec
from tests.render.helpers import quick_build


@pytest.fixture(scope="session")
def good_corpus(tmp_path_factory):
    return small_corpus(tmp_path_factory.mktemp("checks-corpus"), seconds=0.1)


@pytest.fixture(scope="session")
def built(good_corpus, tmp_path_factory):
    """Build the small spec, or another, and give the benchmark."""

    def build(*overrides, spec=None, corpus=good_corpus):
        out = tmp_path_factory.mktemp("checks-bench")
        return quick_build(spec or small_spec(), corpus, out, overrides=overrides).benchmark

    return build


@pytest.fixture(scope="session")
def good(built):
    return built()


@pytest.fixture
def bench(good, tmp_path):
    """A copy of the good benchmark's folder, to plant faults in."""
    return shutil.copytree(good.folder, tmp_path / "bench")
