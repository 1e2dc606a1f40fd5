"""The audit stays quiet on sound designs, and finds each shortcut that is planted in them."""

import numpy as np
import pyarrow as pa
import pytest

import toyadmos2_builder
from benchmarks.validating import sound_manifest
from tests.builders import small_spec
from tests.checks.planting import codes, edited, one_clip, run_json, update, where
from toyadmos2_builder.checks.audit.shortcuts import check_shortcuts
from toyadmos2_builder.checks.rows import Rows
from toyadmos2_builder.checks.validate.run import validate_benchmark
from toyadmos2_builder.task.cells import cells_of


def sound(cell, seed=0, **options):
    """One machine with a source and a target, at four SNRs, with this many clips in each cell."""
    return sound_manifest(40 * cell, seed, machines=("ToyCar",), targets=1, **options)


def audit(table):
    return {
        finding.code: finding
        for finding in check_shortcuts(Rows(table), cells_of(table.to_pandas(), {("ToyCar", "source"): ()}))
    }


def with_channels(table, marks, channels):
    channels = np.where(marks, channels, table["channel"].combine_chunks().flatten().to_numpy())
    column = pa.ListArray.from_arrays(np.arange(len(table) + 1), channels)
    return table.set_column(table.column_names.index("channel"), "channel", column)


def test_over_100_seeds_sound_designs_pass_and_a_microphone_confound_never_does():
    # Only the tests for shortcuts depend on chance, so the other checks run for one seed.
    assert validate_benchmark(sound(20)).warnings == ()
    warned = confounds = 0
    for seed in range(100):
        manifest = sound(20, seed)
        warned += bool(audit(manifest.table))
        # The official mixer's fault, in one domain: every anomaly is on the first of three microphones.
        rows = Rows(manifest.table)
        domain = rows.has("domain", "target1")
        planted = with_channels(manifest.table, domain & rows.has("label", "anomaly"), 1)
        confounds += "channel" in audit(planted.filter(rows.has("snr_db", None)))
    assert warned <= 5
    assert confounds == 100


def test_cuts_of_one_take_are_not_independent_evidence():
    """Each cell is 5 takes, cut into 10 clips that share their take's level, channel and speed."""
    assert sum(bool(audit(sound(50, seed, clips_per_take=10).table)) for seed in range(10)) <= 1


def test_normals_on_all_microphones_and_anomalies_on_one_each_are_balanced():
    def edit(rows):
        for row in rows:
            number = int(row["clip_id"].split("_")[-1].removesuffix(".wav"))
            row.update(channel=[1 + number % 3], rms=[0.01, 0.011, 0.05][number % 3])
            if row["label"] == "normal":
                row["take"] = f"{row['domain']} {row['split']} {number // 3}"

    assert audit(edited(sound(60), edit).table) == {}


def anomalies(**values):
    return lambda rows: update(where(rows, label="anomaly"), **values)


def louder(decibels):
    def edit(rows):
        for number, row in enumerate(rows):
            row["rms"] = 0.05 * 10 ** ((decibels * (row["label"] == "anomaly") + 1e-3 * (number % 5)) / 20)

    return edit


def column_by_take(normal, anomaly):
    """Give each take a value of its own: `normal` and `anomaly` make it from a number, which tells nothing."""

    def edit(rows):
        takes = np.random.default_rng(0).permutation(sorted({row["take"] for row in rows})).tolist()
        for row in rows:
            row["attr_when"] = (anomaly if row["label"] == "anomaly" else normal)(takes.index(row["take"]))

    return edit


def by_label(name, normal, anomaly):
    def edit(rows):
        for row in rows:
            row[name] = anomaly if row["label"] == "anomaly" else normal

    return edit


@pytest.mark.parametrize(
    ("code", "edit", "said"),
    [
        ("loudness", louder(0.12), "AUC 1.00; anomalies are 0.1 dB louder"),
        ("loudness", louder(-3), "AUC 0.00; anomalies are 3.0 dB quieter"),
        ("duration", anomalies(frames=800), "0.50 times"),
        ("source-rate", anomalies(source_rate=48000), "3.00 times"),
        ("channel", anomalies(channel=[2]), "channel"),
        ("attribute", by_label("attr_room", "lab", "hall"), "100% of"),
        ("attribute", by_label("attr_room", "lab", None), "100% of"),
        ("noise-kind", lambda rows: update(where(rows, label="anomaly", snr_db=0.0), noise_kind="rumble"), "100% of"),
        ("silent-clips", lambda rows: update(one_clip(rows), signal_rms=0.0), "from Pump/"),
        ("clipped-clips", lambda rows: update(one_clip(rows), signal_peak=32767 / 32768), "from Pump/"),
        ("few-takes", lambda rows: update(where(rows, damage="low"), take="one"), "6 normal units and 1 anomalous"),
        ("no-shift", lambda rows: update(rows, attr_speed="1"), "Pump, target"),
        ("label-conflict", lambda rows: update(where(rows, split="test"), recording_sha256=["0" * 64]), "normal"),
    ],
)
def test_each_warning_is_found_in_a_small_benchmark(good, code, edit, said):
    warnings = {each.code: each for each in validate_benchmark(edited(good.manifest, edit)).warnings}
    warning = warnings.pop(code)
    assert set(warnings) <= {"one-label-condition"}
    assert said in warning.examples[0]


@pytest.mark.parametrize(
    "edit",
    [
        louder(0.09),
        by_label("attr_defect", None, "bent"),
        by_label("attr_defect", "None", "bent"),
        by_label("attr_defect", "NaN", "bent"),
        lambda rows: [row.update(attr_file=row["take"]) for row in rows],
        column_by_take(lambda n: f"Normal_{n}", lambda n: f"Bent_{n}"),
        lambda rows: [row.update(attr_series=row["take"]) for row in rows],
    ],
    ids=[
        "small gap",
        "only anomalies have it",
        "normals have a placeholder",
        "or NaN",
        "the take",
        "file names",
        "series",
    ],
)
def test_exemptions(good, edit):
    assert validate_benchmark(edited(good.manifest, edit)).findings == ()


@pytest.mark.parametrize(
    ("normal", "anomaly"),
    [
        (lambda n: f"2024-03-{1 + n % 28:02}T10:{n:02}", lambda n: f"2024-09-{1 + n % 28:02}T10:{n:02}"),
        (lambda n: f"{1 + n % 12:02}/03/2024 10:{n:02}", lambda n: f"{1 + n % 12:02}/09/2024 10:{n:02}"),
        (lambda n: f"3/{1 + n % 28}/2024 10:{n:02}", lambda n: f"9/{1 + n % 28}/2024 10:{n:02}"),
        (lambda n: f"{1 + n % 28} Mar 2024 10:{n:02}", lambda n: f"{1 + n % 28} Sep 2024 10:{n:02}"),
        (lambda n: f"{n - 20},5", lambda n: f"{n + 80},25"),
        (lambda n: f"-{n + 1}" if n % 2 else str(n), lambda n: f"{n + 6}e1" if n % 9 else "n/a"),
        (lambda n: f"run{n}", lambda n: f"run{n + 100}"),
    ],
    ids=["ISO", "day first", "month first", "month's name", "decimal comma", "signs and gaps", "names"],
)
def test_a_column_of_many_values_is_tested_by_its_order(good, normal, anomaly):
    (warning,) = validate_benchmark(edited(good.manifest, column_by_take(normal, anomaly))).warnings
    assert (warning.code, warning.message) == (
        "attribute",
        "Attribute 'when' tells anomalies from normals, beyond chance.",
    )
    assert validate_benchmark(edited(good.manifest, column_by_take(normal, normal))).warnings == ()


def test_a_column_with_many_values_in_training_and_few_in_the_test_is_not_exempt():
    def edit(rows):
        for row in rows:
            values = "ad" if row["label"] == "normal" else "bc"
            row["attr_rig"] = (
                values[int(row["take"][-1]) % 2] if row["machine"] + row["domain"] == "ToyCarsource" else row["take"]
            )

    manifest = sound_manifest(1200, machines=("ToyCar",), targets=2)
    assert "ToyCar, source: 100% of" in audit(edited(manifest, edit).table)["attribute"].examples[0]


@pytest.mark.parametrize(("decibels", "code"), [(1.5, "loudness"), (-1.5, "loudness"), (0.3, "few-takes")])
def test_a_perfect_separation_is_reported_however_few_the_takes(decibels, code):
    ((found, finding),) = audit(edited(sound(1), louder(decibels)).table).items()
    assert found == code and "perfectly" in finding.message
    assert "(4 units, p = 0.5)" in finding.examples[0]


def test_a_confound_in_one_cell_of_six_and_six_takes_is_found(built):
    cell = built("machines.Pump.target=null", "machines.Pump.source.test.damage=[low]")
    assert "channel" in codes(validate_benchmark(edited(cell.manifest, anomalies(channel=[2]))))


def test_opposite_gaps_in_two_damage_levels_do_not_cancel():
    def edit(rows):
        for damage, rms in (("low", 0.001), ("high", 0.5)):
            update(where(rows, machine="ToyCar", domain="source", damage=damage), rms=rms)

    lines = "\n".join(audit(edited(sound(20), edit).table)["loudness"].examples)
    assert "ToyCar, source, damage low, clean: AUC 0.00" in lines
    assert "ToyCar, source, damage high, clean: AUC 1.00" in lines


def test_a_shared_series_is_a_warning_and_counts_as_one_unit(good):
    validation = validate_benchmark(edited(good.manifest, by_label("attr_series", "CN1", "CA1")), strict=True)
    assert not validation.ok
    assert codes(validation) == {"shared-series", "few-takes"}


def test_takes_of_one_series_are_not_independent_evidence():
    def overlapping(rows):
        for number, row in enumerate(rows):
            row["rms"] = 0.05 * 10 ** ((3 * (row["label"] == "anomaly") + number % 5) / 20)

    def edit(rows):
        overlapping(rows)
        for row in rows:
            row["attr_series"] = f"{row['split']}{row['domain']}{row['label']}"

    assert "loudness" in audit(edited(sound(20), overlapping).table)
    assert "loudness" not in audit(edited(sound(20), edit).table)


def test_a_condition_that_one_clip_of_one_label_has_is_found_without_a_test(good):
    def edit(rows):
        update(rows, attr_room="lab")
        update(one_clip(rows, label="anomaly", domain="target"), attr_room="hall")

    (warning,) = validate_benchmark(edited(good.manifest, edit)).warnings
    assert warning.code == "one-label-condition"
    assert warning.examples[0].startswith("Pump, target: only anomalies have room 'hall'")


def test_a_source_that_is_tested_on_what_it_was_not_trained_on(good):
    def edit(rows):
        update(rows, attr_room="lab")
        update(where(rows, split="test"), attr_room="hall")

    (warning,) = validate_benchmark(edited(good.manifest, edit)).warnings
    assert (warning.code, warning.count) == ("untrained-condition", 1)
    assert "Pump, source: no training clip has room 'hall'" in warning.examples[0]


def test_scaled_down_clips_warn(built):
    assert "scaled-clips" in codes(validate_benchmark(built("mix.snr_db=[-30]")))


@pytest.mark.parametrize(
    ("shift", "warns"), [("noise=hiss", True), ("noise=rumble", False), ("snr_offset_db=-6", False)]
)
def test_noise_and_snr_are_shifts_too(built, shift, warns):
    benchmark = built("machines.Pump.target.select.speed=1", f"machines.Pump.target.{shift}")
    assert ("no-shift" in codes(validate_benchmark(benchmark))) == warns
    assert ("no-shift" in codes(toyadmos2_builder.validate(benchmark.spec))) == warns


def test_strict_fails_on_a_warning_unless_the_spec_accepts_it(good):
    loud = edited(good.manifest, louder(3))
    assert validate_benchmark(loud).ok
    assert not validate_benchmark(loud, strict=True).ok
    accepting = validate_benchmark(loud, strict=True, spec=small_spec(accept={"loudness": "Faults are loud."}))
    assert accepting.ok
    assert [(each.code, each.accepted) for each in accepting.findings] == [("loudness", "Faults are loud.")]


def test_errors_and_unknown_codes_cannot_be_accepted(good):
    leaky = edited(good.manifest, lambda rows: update(where(rows, label="normal", domain="source"), sha256="0" * 64))
    validation = validate_benchmark(leaky, spec=small_spec(accept={"clip-leak": "Fine.", "loudnes": "Fine."}))
    assert not validation.ok and validation.errors[0].accepted is None
    (warning,) = validation.warnings
    assert "cannot be accepted" in warning.examples[0] and "Did you mean 'loudness'?" in warning.examples[1]


@pytest.mark.parametrize("level", ["corpus", "clip"])
def test_the_drone_recordings_give_loudness_away_unless_each_clip_is_levelled(cli, built, data, level):
    test = {"normal": 6, "anomaly": 6, "damage": ["low", "mid", "high"]}
    domains = {
        "source": {"select": {"route": "square"}, "noise": "rain", "train": 4, "test": test, "clips_per_take": 1},
        "target": {"extends": "source", "select": {"route": "f8"}, "train": 2},
    }
    settings = {"audio": {"clip_seconds": 2}, "mix": {"snr_db": ["clean", 6, 0, -6], "level": level}}
    spec = {"spec_version": 1, "name": "drone", **settings, "machines": {"Drone": domains}}
    status, report = run_json(cli, built(spec=spec, corpus=data / "drone").folder, "--strict")
    found = {finding["code"]: finding for finding in report["findings"]}
    if level == "corpus":
        assert status == 1
        assert "clean: AUC 1.00; anomalies are" in found["loudness"]["examples"][0]
    else:
        assert "loudness" not in found
