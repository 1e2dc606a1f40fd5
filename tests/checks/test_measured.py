"""The audit names artefacts from the manifest alone, and leaves alone what a machine can cause."""

import numpy as np
import pytest

import toyadmos2_builder
from benchmarks.cues import PLANTED, findings, healthy_flights, real_faults
from tests.builders import hum, small_corpus, small_spec, write_index, write_sound
from tests.checks.planting import codes, edited, one_clip, update, where
from tests.conftest import ROOT
from tests.render.helpers import quick_build, spec_of
from toyadmos2_builder.benchmark.manifest.store import Manifest, table_cells
from toyadmos2_builder.checks.audit.shortcuts import check_shortcuts
from toyadmos2_builder.checks.codes import CODES
from toyadmos2_builder.checks.rows import Rows
from toyadmos2_builder.checks.validate.run import validate_benchmark


@pytest.fixture(scope="module")
def flights(data):
    return healthy_flights(data / "drone", seconds=1)


@pytest.mark.parametrize("label", ["anomaly", "normal"])
@pytest.mark.parametrize("planted", PLANTED)
def test_what_is_planted_in_real_flights_is_named_unless_a_fault_could_cause_it(flights, planted, label):
    found, code = {each.code for each in findings(flights, 0, planted, label)}, PLANTED[planted][1]
    if "MP3" in planted:
        found -= {"digital-silence", "band-edge"} - {code}
    assert found == {code} - {None}
    assert all(CODES[each].is_shortcut for each in found)


def test_healthy_flights_with_random_labels_seldom_get_a_warning(built, data):
    domain = {"select": {"label": "normal"}, "train": 3, "test": {"normal": 36, "anomaly": 0}, "clips_per_take": 1}
    spec = {"spec_version": 1, "name": "d", "audio": {"clip_seconds": 2}, "machines": {"Drone": {"source": domain}}}
    table = built(spec=spec, corpus=data / "drone").manifest.table
    table, warned = table.filter(Rows(table).has("split", "test")).drop_columns(["label", "attr_route"]), 0
    for seed in range(100):
        drawn = table.take(np.random.default_rng(seed).permutation(36)[:24])
        drawn = drawn.append_column("label", [["normal", "anomaly"] * 12])
        warned += bool(list(check_shortcuts(Rows(drawn), table_cells(drawn, None))))
    assert warned <= 5


def test_the_drones_real_faults_are_no_artefacts(data, tmp_path):
    assert real_faults(data / "drone", tmp_path, seconds=2) == ()


def test_two_takes_of_each_label_show_that_the_motors_loudness_tells(built, data):
    validation = validate_benchmark(built(spec=ROOT / "examples/folders.yaml", corpus=data / "motors"))
    assert codes(validation) == {"loudness", "few-takes", "clipped-clips"}
    assert "perfectly, though the units are few" in validation.findings[0].message
    assert "AUC 1.00; anomalies are 29.6 dB louder (4 units, p = 0.3)" in validation.findings[0].examples[1]


def with_anomalies(good, normal=(), **values):
    def edit(rows):
        update(rows, **dict(normal))
        update(where(rows, label="anomaly"), **values)

    return codes(validate_benchmark(edited(good.manifest, edit)))


def test_only_what_can_reach_the_wavs_counts(good):
    wide = {"cue_top_hz": 22000.0, "cue_top_edge_hz": 24000.0, "cue_bits": 24.0}
    assert with_anomalies(good, wide, cue_top_hz=9000.0, cue_top_edge_hz=9100.0, cue_bits=16.0) == set()
    assert with_anomalies(good, wide, cue_top_hz=7000.0, cue_top_edge_hz=7100.0) == {"band-edge"}


def test_a_hum_or_an_offset_that_loud_clips_only_hide_is_no_cue(good):
    shared = {"cue_hum50_rms": 1e-3, "cue_hum50_margin": 1e-4, "cue_offset": 1e-3, "cue_offset_margin": 1e-4}
    hidden = {"cue_hum50_rms": 2e-3, "cue_hum50_margin": 4e-3, "cue_offset": -1e-3, "cue_offset_margin": 4e-3}
    assert with_anomalies(good, shared, **hidden) == set()
    assert with_anomalies(good, shared, cue_hum50_rms=1e-5, cue_offset=0.0) == {"mains-hum", "dc-offset"}


@pytest.mark.parametrize(("snr", "expected"), [("clean", {"bits-in-use"}), (0, set())])
def test_levelling_leaves_gaps_between_the_values_of_clean_clips_that_it_amplifies(built, tmp_path, snr, expected):
    corpus = small_corpus(tmp_path, seconds=0.1)
    for file in [*corpus.glob("*/*/low_*"), *corpus.glob("*/*/high_*")]:
        write_sound(file, hum(str(file.relative_to(corpus)), 0.1) / 4)
    assert codes(validate_benchmark(built("mix.level=clip", f"mix.snr_db=[{snr}]", corpus=corpus))) == expected


@pytest.mark.parametrize(
    ("values", "said"),
    [({"signal_rms": 0.001}, "it is 34 dB below"), ({"cue_weakest_channel_db": -40.0}, "a channel is 40 dB below")],
)
def test_a_clip_or_a_channel_far_below_its_machine_is_named(good, values, said):
    (warning,) = validate_benchmark(edited(good.manifest, lambda rows: update(one_clip(rows), **values))).warnings
    assert (warning.code, warning.count) == ("quiet-clips", 2)
    assert said in warning.examples[0]


def test_a_cue_that_is_not_finite_is_a_bad_value(good):
    assert with_anomalies(good, cue_offset=np.inf) == {"bad-value"}


def test_without_cues_the_check_is_skipped(good, good_corpus):
    def skipped(validation):
        assert validation.findings == ()
        return "audio cues" in [each.check for each in validation.skipped]

    table = good.manifest.table
    bare = table.drop_columns([name for name in table.column_names if name.startswith("cue_")])
    assert skipped(validate_benchmark(Manifest.seal(bare, good.manifest.metadata)))
    assert skipped(toyadmos2_builder.validate(small_spec(), corpus=good_corpus))
    assert not skipped(validate_benchmark(good.manifest))


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda sound: sound, None),
        (lambda sound: sound * [1, 0.3], "channel-balance"),
        (lambda sound: sound * [0.7, 1], "channel-balance"),
        (lambda sound: sound / 50, "one-label-flaw"),
        (lambda sound: sound / np.abs(sound).max(), "one-label-flaw"),
    ],
    ids=["nothing", "second lower", "first lower", "far too quiet", "peak-normalised"],
)
def test_what_levelling_hides_in_stacked_clips_is_still_a_shortcut(tmp_path, change, code):
    labels = ["normal"] * 14 + ["anomaly"] * 12
    for number, label in enumerate(labels):
        sound = np.random.default_rng(number).normal(0, 0.05, (4000, 2))
        write_sound(tmp_path / f"c/{number}.wav", change(sound) if label == "anomaly" else sound, subtype="FLOAT")
    write_index(tmp_path / "c", [{"path": f"{n}.wav", "machine": "M", "label": it} for n, it in enumerate(labels)])
    spec = spec_of(2, 12, mix={"level": "clip"}, audio={"channels": "stack"})
    spec["machines"]["M"]["source"]["test"]["anomaly"] = 12
    validation = quick_build(spec, tmp_path / "c", tmp_path / "out").validation
    assert {it for it in codes(validation) if CODES[it].is_shortcut} == {code} - {None}
