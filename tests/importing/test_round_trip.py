"""For each layout, exporting and importing gives the same samples, labels and AUCs."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import toyadmos2_builder as tb
from tests.builders import small_corpus, small_spec
from tests.importing.trees import codes

BLIND = ["dcase2020", "dcase2021", "dcase2022"]
LAYOUTS = [*BLIND, "audiofolder"]


class Whistle(tb.Detector):
    """It learns nothing of domains, which the names of 2020 do not tell."""

    def fit(self, clips):
        self.usual = np.mean([self.level(clip) for clip in clips])

    def score(self, clip):
        return self.level(clip) / self.usual

    def level(self, clip):
        return abs(np.fft.rfft(clip.samples)[round(3100 * len(clip.samples) / clip.sample_rate)])


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """So noisy that no AUC is 1."""
    root = tmp_path_factory.mktemp("round-trip")
    corpus = small_corpus(root / "corpus", seconds=0.2)
    spec = small_spec(mix={"snr_db": [-18]})
    benchmark = tb.build(spec, corpus, root / "bench", score=False, report=False, workers=1).benchmark
    (scores,) = (it.frame for it in tb.score(benchmark, Whistle, workers=1).scores.values())
    return benchmark, benchmark.clips.merge(scores, how="left", on="path").set_index("sha256")


def imported(tree, out, **options):
    return tb.import_tree(tree, out, report=False, workers=1, **options)


def assert_same(benchmark, original, layout):
    clips = benchmark.clips
    assert sorted(clips.sha256) == sorted(original.index)
    columns = ["split", "label", *["role"] * (layout != "dcase2020")]
    assert clips[columns].to_numpy().tolist() == original.loc[clips.sha256, columns].to_numpy().tolist()
    tests = original.query("split == 'test'")
    cells = [tests] if layout == "dcase2020" else [rows for _, rows in tests.groupby("role")]
    expected = [roc_auc_score(rows.label == "anomaly", rows.score) for rows in cells]
    assert all(0 < auc < 1 for auc in expected)
    assert tb.score(benchmark, Whistle, workers=1).metrics.query("average").auc.tolist() == pytest.approx(expected)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_open_export(built, tmp_path, layout):
    tb.export(built[0], tmp_path / "tree", layout=layout)
    result = imported(tmp_path / "tree", tmp_path / "out")
    assert (result.layout, result.validation.errors, "stray-file" in codes(result.validation)) == (layout, (), False)
    assert_same(result.benchmark, built[1], layout)
