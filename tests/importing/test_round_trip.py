"""For each layout, exporting and importing gives the same samples, labels and AUCs."""

import shutil

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import toyadmos2_builder as tb
from tests.builders import small_corpus, small_spec, write_sound
from tests.checks.planting import codes
from tests.importing.trees import imported
from tests.render.helpers import quick_build, wavs
from toyadmos2_builder.dcase.placement import naming_of

YEARS = [f"dcase{year}" for year in range(2020, 2027)]
FIGURES = ("auc", "pauc", "auc_source", "auc_target")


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
    """24-bit stereo with supplemental clips, so noisy that no AUC is 1. And its rows with scores, by their hashes."""
    root = tmp_path_factory.mktemp("round-trip")
    corpus = small_corpus(root / "corpus", normals=18, seconds=0.2)
    write_sound(corpus / "stereo.wav", np.array([[0.9, 0], [0, 0], [0.1, 0.5]]))
    spec = small_spec(mix={"snr_db": [-24]}, audio={"bits": 24})
    spec["machines"]["Pump"]["source"] |= {
        "supplemental": {"noise": 2, "machine": 2},
        "scene": {"microphone": [{"response": "stereo.wav"}]},
    }
    benchmark = quick_build(spec, corpus, root / "bench").benchmark
    (scores,) = tb.score(benchmark, Whistle, workers=1).scores.values()
    return benchmark, benchmark.clips.merge(scores.frame, how="left", on="path").set_index("sha256")


def assert_same(result, original, layout):
    clips = result.benchmark.clips
    assert (result.layout, result.validation.errors) == (naming_of(layout), ())
    assert "stray-file" not in codes(result.validation)
    has_supplemental = layout in ("dcase2025", "dcase2026", "audiofolder")
    assert sorted(clips.sha256) == sorted(original.index[(original.split != "supplemental") | has_supplemental])
    columns = ["split", "label", "bits", "channels", *["role"] * (layout != "dcase2020")]
    assert clips[columns].to_numpy().tolist() == original.loc[clips.sha256, columns].to_numpy().tolist()
    tests = original.query("split == 'test'")
    cells = [tests] if layout == "dcase2020" else [rows for _, rows in tests.groupby("role")]
    expected = [roc_auc_score(rows.label == "anomaly", rows.score) for rows in cells]
    assert all(0 < auc < 1 for auc in expected)
    metrics = tb.score(result.benchmark, Whistle, workers=1).metrics.query("average")
    assert metrics.auc.tolist() == pytest.approx(expected)


@pytest.mark.parametrize("layout", [*YEARS, "audiofolder"])
def test_an_open_export(built, tmp_path, layout):
    tb.export(built[0], tmp_path / "tree", layout=layout)
    result = imported(tmp_path / "tree", tmp_path / "out")
    assert_same(result, built[1], layout)
    if layout in ("dcase2022", "audiofolder"):
        clips = result.benchmark.clips.query("label != 'noise'")
        assert clips.attr_speed.tolist() == built[1].attr_speed[clips.sha256].tolist()
    assert result.benchmark.manifest.tells_units("test") == (layout == "audiofolder")
    assert len(tb.diff(built[0], result.benchmark).added) == len(result.benchmark.clips)
    tb.export(result.benchmark, tmp_path / "again", layout=layout)
    assert wavs(tmp_path / "again") == wavs(tmp_path / "tree")


@pytest.mark.parametrize("layout", [*YEARS[:3], YEARS[-1]])
def test_a_blind_export_is_scored_without_its_ground_truth_and_evaluated_with_it(built, tmp_path, layout):
    tree, truth, out = tmp_path / "tree", tmp_path / "truth", tmp_path / "out"
    tb.export(built[0], tree, layout=layout, blind=True, ground_truth=truth)
    blind = imported(tree, out)
    assert set(blind.benchmark.clips.query("split == 'test'").label) == {"unknown"}
    assert (blind.validation.verdict, "blind clips" in dict(blind.validation.skipped)) == ("unproven", True)
    scored = tb.score(out, Whistle, submission=tmp_path / "entry", workers=1)
    assert scored.metrics.empty
    assert scored.leaderboard.empty
    entry = scored.submission[0].parent
    with pytest.raises(tb.BuilderError, match="--ground-truth"):
        tb.evaluate(entry, benchmark=out)
    tb.export(out, tmp_path / "again", layout=layout)
    assert wavs(tmp_path / "again") == wavs(tree)

    assert_same(imported(tree, out, ground_truth=truth), built[1], layout)
    by_truth, by_import = (tb.evaluate(entry, **it).to_json() for it in ({"ground_truth": truth}, {"benchmark": out}))
    assert by_import["rule"] == by_truth["rule"] == naming_of(layout)
    aucs = [
        [value for cell in it["cells"] for key, value in cell.items() if key in FIGURES] for it in (by_truth, by_import)
    ]
    assert aucs[0]
    assert aucs[0] == pytest.approx(aucs[1])


def test_an_exports_ground_truth_brings_its_takes(built, tmp_path):
    tb.export(built[0], tmp_path / "tree", layout="dcase2022", ground_truth=tmp_path / "truth")
    result = imported(tmp_path / "tree", tmp_path / "out", ground_truth=tmp_path / "truth")
    tests, columns = result.benchmark.clips.query("split == 'test'"), ["take", "noise_take"]
    assert tests[columns].to_numpy().tolist() == built[1].loc[tests.sha256, columns].to_numpy().tolist()
    skipped = dict(tb.validate(result.benchmark).skipped)
    assert ("takes and series" in skipped, "independence of test clips" in skipped) == (True, False)


def test_an_import_passes_no_takes_on_that_it_did_not_know(tree, tmp_path):
    benchmark = imported(tree, tmp_path / "out").benchmark
    tb.export(benchmark, tmp_path / "folder", layout="audiofolder")
    tb.export(benchmark, tmp_path / "again", layout="dcase2022", ground_truth=tmp_path / "truth")
    for validation in (
        tb.validate(tmp_path / "folder"),
        tb.validate(tmp_path / "again", ground_truth=tmp_path / "truth"),
    ):
        assert (validation.verdict, "independence of test clips" in dict(validation.skipped)) == ("unproven", True)


def test_an_audiofolders_clip_without_a_row_is_named(built, tmp_path):
    tb.export(built[0], tmp_path, layout="audiofolder")
    shutil.copyfile(next(tmp_path.glob("test/*.wav")), tmp_path / "test/extra.wav")
    (finding,) = tb.validate(tmp_path).findings
    assert finding.examples[0].startswith("test/extra.wav: metadata.parquet has no row")


def test_diff_names_the_clip_in_which_two_trees_differ(tree, tmp_path):
    before = imported(tree, tmp_path / "before").benchmark
    file = next(tree.glob("fan/test/*target_test_normal*"))
    file.unlink()
    write_sound(file, np.full(4000, 0.05))
    after = imported(tree, tmp_path / "after").benchmark
    assert list(tb.diff(before, after).changed) == [f"audio/clean/fan/test/{file.name}"]
