"""`--spec`: a manifest follows a spec by its meaning, and not by its text."""

import pytest

from tests.builders import small_spec
from tests.checks.planting import edited, one_clip, update
from toyadmos2_builder.checks.validate.run import validate_benchmark
from toyadmos2_builder.spec.load import load_spec

SOURCE = "machines.Pump.source"


def against(benchmark, *overrides):
    return validate_benchmark(benchmark.manifest, spec=load_spec(small_spec(), overrides=overrides))


@pytest.mark.parametrize(
    ("override", "code", "said"),
    [
        (f"{SOURCE}.train=9", "count", "source.train is 9, but the manifest has 10"),
        (f"{SOURCE}.test.normal=7", "count", "test.normal is 7, but the manifest has 6"),
        (f"{SOURCE}.test.damage=[low]", "count", "at damage high is 0, but the manifest has 6"),
        ("machines.Pump.more={extends: source, train: 1}", "count", "more.train is 1, but the manifest has 0"),
        (f"{SOURCE}.test={{normal: 6, anomaly: 12}}", "spec-mismatch", "test.damage is not stated"),
        (f"{SOURCE}.train=all", "spec-mismatch", "train is all"),
        ("machines.Pump.target=null", "spec-mismatch", "Pump.target is not in the spec"),
        (f"{SOURCE}.select.speed=2", "spec-mismatch", "select.speed is [2], which does not hold for audio/"),
        (f"{SOURCE}.select.speed=[1, 2]", "spec-mismatch", "select.speed is [1, 2], but the manifest has [1]"),
        (f"{SOURCE}.select.colour=red", "spec-mismatch", "select.colour"),
        (f"{SOURCE}.test.select.channel=2", "spec-mismatch", "test.select.channel"),
        (f"{SOURCE}.exclude={{damage: low, speed: 1}}", "spec-mismatch", "source.exclude"),
        (f"{SOURCE}.noise=rumble", "spec-mismatch", "noise is [rumble]"),
        (f"{SOURCE}.noise=[hiss, rumble]", "spec-mismatch", "but the manifest has [hiss]"),
        (f"{SOURCE}.snr_offset_db=3", "spec-mismatch", "snr_offset_db is 3"),
        (f"{SOURCE}.balance=[speed]", "spec-mismatch", "balance"),
        ("mix.snr_db=[clean, 0, 6]", "spec-mismatch", "mix.snr_db is [clean, 6, 0]"),
        ("seed=1", "spec-mismatch", "seed is 1, but the manifest has 0"),
        ("mix.level=clip", "spec-mismatch", "mix.level is clip"),
        ("mix.gain=balanced", "spec-mismatch", "mix.gain"),
        ("audio.sample_rate=8000", "spec-mismatch", "audio.sample_rate is 8000"),
        ("audio.clip_seconds=0.05", "spec-mismatch", "audio.clip_seconds is 0.05"),
        ("audio.resampler=resampy", "spec-mismatch", "audio.resampler"),
        ("split_by=speed", "spec-mismatch", "split_by"),
    ],
)
def test_a_changed_spec_is_not_followed(good, override, code, said):
    errors = against(good, override).errors
    assert said in "\n".join(line for error in errors if error.code == code for line in error.examples)


@pytest.mark.parametrize(
    "override",
    [
        "description=New words",
        "baseline.epochs=50",
        "mix.snr_db=[0.0, clean]",
        f"{SOURCE}.select.speed=['1']",
        f"{SOURCE}.select.channel=1",
        f"{SOURCE}.exclude={{damage: low, speed: 3}}",
    ],
)
def test_a_spec_that_the_clips_still_meet_is_followed(good, override):
    assert against(good, override).findings == ()


def test_a_lifted_exclusion_is_not_followed(built):
    benchmark = built(f"{SOURCE}.exclude={{take: Pump/speed1/normal_00.wav}}", f"{SOURCE}.train=9")
    assert validate_benchmark(benchmark).ok
    (error,) = against(benchmark, f"{SOURCE}.train=9").errors
    assert "exclude is not stated" in error.examples[0]


def test_an_invalid_spec_is_a_finding_and_the_manifest_is_still_checked(good):
    validation = validate_benchmark(good.manifest, spec=small_spec(sead=1))
    assert [error.code for error in validation.errors] == ["spec-invalid"]
    assert "audit" not in dict(validation.skipped)


@pytest.mark.parametrize(("defect", "excluded"), [("inner", True), ("inner+outer", False)])
def test_a_value_with_a_plus_is_not_excluded_by_its_parts(good, defect, excluded):
    manifest = edited(good.manifest, lambda rows: update(one_clip(rows, domain="source"), attr_defect=defect))
    spec = load_spec(small_spec(), overrides=[f"{SOURCE}.exclude.defect=[inner, outer]"])
    assert validate_benchmark(manifest, spec=spec).ok != excluded
