import gc
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from toyadmos2_builder.cli import main

# The tests' processes already fill the cores, and idle threads of BLAS and OpenMP spin. NumPy is not imported yet.
os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))

ROOT = Path(__file__).resolve().parents[1]
DATA_VARIABLE = "TOYADMOS2_TEST_DATA"
#: The files that take longest, the longest first.
LONG_FILES = (
    "api/test_demo.py",
    "exchange/test_invenio.py",
    "reporting/test_browser.py",
    "docs/test_manual.py",
    "docs/test_tutorials.py",
    "api/test_interruptions.py",
    "plan/test_planner.py",
    "studies/test_sweep.py",
    "studies/test_calibrate.py",
)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests out of the user's cache, and out of GitHub's annotations."""
    os.environ["TOYADMOS2_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.pop("GITHUB_ACTIONS", None)


@pytest.fixture(scope="session", autouse=True)
def numpy_autoencoder():
    """The tests hold the autoencoder to NumPy's bits, so in this process `auto` does not choose a GPU."""
    from toyadmos2_builder.detectors import gpus

    with pytest.MonkeyPatch.context() as patch:
        if gpus.has_gpu():
            patch.setattr(gpus, "has_gpu", lambda: False)
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings, names and scores, which their licences keep out of the repository."""
    named = os.environ.get(DATA_VARIABLE)
    folder = ROOT / (named or "../shared/data")
    if not folder.is_dir():
        if named:
            pytest.fail(f"{DATA_VARIABLE} is {named!r}, which is no folder", pytrace=False)
        pytest.skip(f"needs the real recordings: set {DATA_VARIABLE} to their folder")
    return folder.resolve()


@pytest.fixture(scope="session")
def cli():
    """Run the command in this process. An exception that would show a traceback fails the test.

    Lines are not wrapped, so that a test finds its phrase whole.
    """

    def run(*arguments, terminal_width=10_000, **options):
        words = [str(argument) for argument in arguments]
        return CliRunner().invoke(main, words, catch_exceptions=False, terminal_width=terminal_width, **options)

    return run


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Collection imports PyTorch and more, which stays for good. The garbage collector need not keep searching it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(items):
    """Start the long files first, so that no process is left running them alone at the end."""
    places = {ROOT / "tests" / name: place for place, name in enumerate(LONG_FILES)}
    items.sort(key=lambda item: places.get(item.path.resolve(), len(places)))
