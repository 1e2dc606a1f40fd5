"""The checks, scores and report bear supplemental clips, several and generated noises, and rows of unlike shapes."""

import numpy as np
import pytest

import toyadmos2_builder as tb
from tests.builders import small_corpus, small_spec, write_sound
from tests.checks.planting import edited, where
from tests.render.helpers import quick_build
from toyadmos2_builder.checks.validate.run import validate_benchmark
from toyadmos2_builder.reporting.maps.excerpts import benchmark_excerpts
from toyadmos2_builder.reporting.outline import places_of
from toyadmos2_builder.scoring.groups import groups_of


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    root = tmp_path_factory.mktemp("staged")
    corpus = small_corpus(root / "corpus", normals=20, seconds=0.3)
    write_sound(corpus / "stereo.wav", np.array([[0.9, 0], [0, 0], [0.1, 0.5]]))
    response, spec = [{"response": "stereo.wav"}], small_spec()
    source, target = spec["machines"]["Pump"].values()
    source = {**source, "supplemental": {"noise": 3, "machine": 3}, "snr_offset_db": {"between": [-3, 3]}}
    target = {**target, "noise": "pink", "clip_seconds": 0.25, "scene": {"machine": response, "noise": [response] * 2}}
    spec["machines"] = {"Pump": {"source": source, "target": target}}
    return quick_build(spec, corpus, root / "bench").benchmark, corpus


def test_it_has_no_errors(staged):
    benchmark, corpus = staged
    assert (benchmark.clips.frames.nunique(), set(benchmark.clips.channels)) == (2, {1, 2})
    assert tb.validate(benchmark, corpus=corpus, workers=1).errors == ()


@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("bad-value", lambda rows: where(rows, split="test")[0].update(label="noise")),
        ("bad-value", lambda rows: where(rows, split="test")[0].update(label="unknown")),
        ("bad-value", lambda rows: where(rows, domain="target")[0].update(signal_effects="[{")),
        ("unshared-clips", lambda rows: where(rows, split="test", snr_db=0)[0].update(snr_offset_db=9.0)),
        ("unshared-clips", lambda rows: rows.remove(where(rows, split="supplemental", snr_db=None)[0])),
        ("take-leak", lambda rows: where(rows, split="supplemental", label="normal")[0].update(take=rows[0]["take"])),
    ],
)
def test_a_planted_fault_is_found(staged, code, change):
    def edit(rows):
        rows.sort(key=lambda row: row["split"] != "test")
        change(rows)

    assert code in {finding.code for finding in validate_benchmark(edited(staged[0].manifest, edit)).errors}


def test_supplemental_clips_are_neither_trained_on_nor_tested_nor_shown_as_training(staged):
    benchmark = staged[0]
    assert [(len(it.train), len(it.test), len(it.noise_alone)) for it in groups_of(benchmark)] == [
        (13, 36, 0),
        (13, 36, 3),
    ]
    assert tb.score(benchmark, "knn", workers=1).metrics.query("average").normals.tolist() == [6] * 4
    page = tb.report(benchmark).read_text()
    assert "49 clips and 6 supplemental" in page
    noisy = benchmark.clips.query("snr_db == 0")
    mapped = {it.path for it in benchmark_excerpts(benchmark, noisy, places_of(benchmark.manifest), 50, 0)}
    assert mapped == set(noisy.query("split != 'supplemental'").path)
