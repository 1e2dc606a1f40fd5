import csv
import shutil

import pytest
from sklearn.decomposition import PCA

from tests.builders import small_corpus, small_spec, write_index
from tests.reporting.browsers import opened, opened_in_each, opened_in_firefox  # noqa: F401
from tests.reporting.hostile import ATTRIBUTE, DAMAGE, DOMAIN, MACHINE
from toyadmos2_builder import build, inspect, score


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return small_corpus(tmp_path_factory.mktemp("corpus"), machines=("Pump", "Fan"))


@pytest.fixture(scope="session")
def scored(corpus, tmp_path_factory):
    """Two machines, scored by the baseline and by one more detector. Tests that change it take `copied`."""
    out = tmp_path_factory.mktemp("scored") / "bench"
    benchmark = build(small_spec(("Pump", "Fan")), corpus, out, report=False, workers=1).benchmark
    score(benchmark, "knn", seeds=2, workers=1)
    return benchmark


@pytest.fixture
def copied(scored, tmp_path):
    return shutil.copytree(scored.folder, tmp_path / "another name")


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """A scored benchmark in which every name is markup or a formula."""
    root = small_corpus(tmp_path_factory.mktemp("hostile") / "corpus")
    with open(root / "recordings.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    renamed = {"Pump": MACHINE, "high": DAMAGE, "2": ATTRIBUTE}
    write_index(root, [{column: renamed.get(cell, cell) for column, cell in row.items()} for row in rows])
    source = {"select": {"speed": 1}, "train": 10, "test": {"normal": 6, "anomaly": 6, "damage": ["low", DAMAGE]}}
    target = {"extends": "source", "select": {"speed": ATTRIBUTE}, "train": 3}
    spec = {**small_spec(), "mix": {}, "description": DOMAIN, "machines": {MACHINE: {"source": source, DOMAIN: target}}}
    return build(spec, root, root.parent / "bench", report=False, workers=1).benchmark


@pytest.fixture(scope="module")
def without_umap():
    def principal_components(vectors, seed):
        return PCA(2, random_state=seed).fit_transform(vectors)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("toyadmos2_builder.reporting.inspection.project", principal_components)
        yield


@pytest.fixture(scope="module")
def hostile_maps(hostile, without_umap):
    return inspect(hostile, points=300)
