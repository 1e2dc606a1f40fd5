import csv
import shutil
from contextlib import contextmanager

import pytest
from sklearn.decomposition import PCA

from tests.builders import small_corpus, small_spec, write_index
from tests.reporting.hostile import ATTRIBUTE, DAMAGE, DOMAIN, MACHINE
from toyadmos2_builder import build, inspect, score

FLAGS = (
    *("--disable-background-networking", "--disable-component-update"),
    *("--disable-sync", "--disable-quic", "--no-first-run"),
)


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
def opened():
    """Open a file. Leaving the block fails on any console error, dialog, or request to the network."""
    if (executable := shutil.which("chromium")) is None:
        pytest.skip("needs chromium")
    from playwright.sync_api import sync_playwright

    @contextmanager
    def open_page(file, width=1280):
        page, faults = chromium.new_page(viewport={"width": width, "height": 900}), []
        page.set_default_timeout(60_000)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
        page.goto(file.as_uri())
        yield page
        page.close()
        assert faults == []

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable, args=list(FLAGS))
        yield open_page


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
