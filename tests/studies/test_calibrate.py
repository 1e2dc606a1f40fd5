"""`calibrate`: its clips are a build's, and its lines give the AUC that was asked for."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import toyadmos2_builder as tb
from tests.builders import small_spec
from tests.render.helpers import quick_build
from toyadmos2_builder.api.calibrate import _bits_for
from toyadmos2_builder.benchmark.wavs import wavs_of
from toyadmos2_builder.spec.load import load_spec
from toyadmos2_builder.studies.calibration import Calibration
from toyadmos2_builder.studies.crossing import Crossing
from toyadmos2_builder.studies.remix import RENDERED, Remix, pairs_of

SOURCE = "machines.Pump.source"
SCENE = "{microphone: [{highpass_hz: 300}], noise: [[{lowpass_hz: 3000}], [{gain_db: -6}]]}"


class Deaf(tb.Detector):
    def fit(self, clips):
        pass

    def score(self, clip):
        return 0.0


@pytest.mark.parametrize(
    ("snr_db", "changes"),
    [
        (-30, ["mix.level=clip", f"{SOURCE}.snr_offset_db={{between: [-3, 3]}}"]),
        (7.5, ["mix.gain=balanced", f"{SOURCE}.scene={SCENE}", f"{SOURCE}.supplemental={{noise: 2, machine: 1}}"]),
    ],
)
def test_remixed_clips_are_those_of_a_build(corpus, tmp_path, snr_db, changes):
    changes = [*changes, f"{SOURCE}.train=6"]
    rendered = quick_build(small_spec(), corpus, tmp_path / "parts", overrides=[*changes, *RENDERED]).benchmark
    built = quick_build(small_spec(), corpus, tmp_path / "built", overrides=changes, snr=snr_db).benchmark
    remix = Remix(rendered.folder, pairs_of(rendered), snr_db, 16, "mix.gain=balanced" in changes)
    differences = [
        remix(wav._replace(path=wav.path.replace(f"{snr_db}dB", "0dB"))).astype(int) - wav.read(built.folder)
        for wav in wavs_of(built.manifest.table)
    ]
    assert np.abs(differences).max() <= 1 and np.abs(differences).mean() < 0.05
    assert (built.clips.peak_scale < 1).any() == (snr_db < 0)


def test_fresh_draws_have_the_auc_on_each_machine(corpus, tmp_path, cli, undrawn):
    spec = small_spec(("Pump", "Fan"))
    source = spec["machines"]["Fan"]["source"]
    spec["machines"] = {"Pump": {"source": source}, "Fan": {"source": source | {"snr_offset_db": 9}}}
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    run = cli(
        "calibrate", tmp_path / "spec.json", "--corpus", corpus, "--auc", 0.8, "--draws", 5, "--json", "--workers", 1
    )
    found = json.loads(run.stdout)
    pump, fan = found["machines"].values()
    assert run.exit_code == 0 and pump["snr_db_low"] < pump["snr_db"] < pump["snr_db_high"]
    assert fan["snr_db"] < pump["snr_db"] - 3
    assert (pump["curve"][0]["auc"], pump["curve"][-1]["auc"]) == pytest.approx((0.5, 1), abs=0.2)
    fresh = tb.sweep(spec, corpus, tmp_path / "out", overrides=found["overrides"], detectors="knn", workers=1)
    aucs = fresh.metrics.query("detector == 'knn' and average").groupby("machine").auc.mean()
    assert aucs.tolist() == pytest.approx([0.8, 0.8], abs=0.08)


def test_an_auc_that_noise_does_not_move_is_said_and_a_full_disk_changes_nothing(corpus, monkeypatch):
    spec = small_spec()
    del spec["machines"]["Pump"]["target"]
    kept = tb.calibrate(spec, corpus, auc=0.8, detector=Deaf, draws=3, workers=1)
    assert (kept.ok, kept.machines["Pump"].status, kept.overrides) == (False, "flat", [])
    assert kept.finding("Pump").startswith("Noise does not move Deaf's AUC")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10**6))
    assert tb.calibrate(spec, corpus, auc=0.8, detector=Deaf, draws=3, workers=1).machines == kept.machines


def test_the_lines_move_each_machine_to_its_own_snr():
    spec = load_spec(small_spec(("Pump", "Fan")), overrides=["machines.Fan.target.snr_offset_db={between: [-1, 1]}"])
    machines = {name: Crossing("found", snr, snr, snr, ()) for name, snr in (("Pump", 40.1), ("Fan", 37.0))}
    calibration = Calibration(spec, 0.8, "knn", 10, machines, needs_24_bits=True, simulated=False)
    changed = load_spec(spec, overrides=calibration.overrides)
    assert (changed.snr_db, changed.bits) == ((40.1,), 24)
    assert [str(domain.snr_offset_db) for domain in changed.domains] == ["0.0", "0.0", "-3.1", "-4.1 to -2.1"]
    assert calibration.lines.startswith("audio: {bits: 24}\nmix:\n  snr_db: [40.1]\nmachines:\n")


def test_the_lines_reach_a_machine_of_any_name():
    spec = load_spec(small_spec(("a=b", "a[0]")))
    machines = {name: Crossing("found", snr, snr, snr, ()) for name, snr in (("a=b", 1.0), ("a[0]", 3.0))}
    changed = load_spec(spec, overrides=Calibration(spec, 0.8, "knn", 10, machines, False, False).overrides)
    assert [domain.snr_offset_db for domain in changed.domains] == [0, 0, 2, 2]


def test_the_lines_keep_the_overrides_and_ask_for_24_bits_where_noise_is_faint(corpus):
    given = ["machines.Pump.target=null", "mix.level=clip"]
    found = tb.calibrate(small_spec(), corpus, auc=0.8, draws=3, overrides=given, workers=1)
    assert found.overrides[:2] == given and "level: clip" in found.lines
    assert [_bits_for(found.spec, 0.001, snr_db) for snr_db in (24, 48)] == [16, 24]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"auc": 80}, "auc is 80; expected a number above 0.5"),
        ({"auc": float("nan")}, "auc is nan"),
        ({"draws": 1}, "expected 3 to 100"),
        ({"detector": "ensemble"}, "Give one of its members"),
        ({"overrides": ["mix.snr_db=clean", f"{SOURCE}.noise=null"]}, "names no noise for Pump source"),
        ({"overrides": [f"{SOURCE}.test=0"]}, "no AUC to give"),
    ],
)
def test_what_cannot_be_calibrated(corpus, options, said):
    with pytest.raises(tb.BuilderError, match=said):
        tb.calibrate(small_spec(), corpus, **{"auc": 0.8, "workers": 1, **options})
