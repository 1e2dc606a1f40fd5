"""Built benchmarks, and detectors in a user's file, for the tests of `score`."""

import shutil

import pytest

from tests.builders import small_corpus, small_spec
from toyadmos2_builder import build, load

PROBES = '''
import pathlib
import numpy as np
from toyadmos2_builder import Detector

HERE = pathlib.Path(__file__)

class Whistle(Detector):
    """The level at 3.1 kHz, which is the planted fault, under seeded noise. Notes each fit in probes.fits."""

    def __init__(self, seed=0, blur=0.0, sign=1):
        self.blur, self.sign = blur, sign

    def fit(self, clips):
        fits = HERE.with_suffix(".fits")
        if HERE.with_suffix(".stop").exists() and fits.exists():
            raise KeyboardInterrupt
        with fits.open("a") as file:
            print(*sorted({clip.machine for clip in clips}), file=file)

    def score(self, clip):
        samples = clip.samples
        noise = np.random.default_rng([self.seed, int(1e6 * np.abs(samples).sum())]).normal()
        return self.sign * np.log(np.abs(np.fft.rfft(samples))[1550]) + self.blur * noise

class Wrong(Whistle):
    def __init__(self, seed=0):
        super().__init__(seed, sign=-1)

class Across(Whistle):
    across_machines = True
'''


def build_small(corpus, out, spec=None):
    return build(spec or small_spec(), corpus, out, score=False, report=False, workers=1).benchmark


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return small_corpus(tmp_path_factory.mktemp("corpus"), machines=("Pump", "Fan"))


@pytest.fixture(scope="module")
def built(corpus, tmp_path_factory):
    return build_small(corpus, tmp_path_factory.mktemp("built") / "bench")


@pytest.fixture
def bench(built, tmp_path):
    """An unscored benchmark of the test's own."""
    return load(shutil.copytree(built.folder, tmp_path / "bench"))


@pytest.fixture
def probes(tmp_path):
    (tmp_path / "probes.py").write_text(PROBES)
    return tmp_path / "probes.py"


def fits(probes):
    file = probes.with_suffix(".fits")
    return file.read_text().splitlines() if file.exists() else []
