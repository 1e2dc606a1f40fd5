import shutil

import pytest

from tests.importing.trees import small_tree


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    return small_tree(tmp_path_factory.mktemp("published") / "dev_data")


@pytest.fixture
def tree(pristine, tmp_path):
    """A copy of a small tree, to plant faults in."""
    return shutil.copytree(pristine, tmp_path / "tree")
