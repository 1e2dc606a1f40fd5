"""Ranges in selections, drawn values, and the keys that hold a test still while training varies."""

import json
from collections import Counter

import numpy as np
import pytest

import toyadmos2_builder as tb
from tests.builders import small_corpus, small_spec, write_index, write_sound
from tests.checks.planting import codes, edited
from tests.render.helpers import hiss, quick_build, spec_of
from toyadmos2_builder.plan.draws import TakeValues
from toyadmos2_builder.spec.load import dump_spec
from toyadmos2_builder.spec.values import Between, OneOf

SOURCE, TARGET = "machines.Pump.source", "machines.Pump.target"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    root = small_corpus(tmp_path_factory.mktemp("corpus"), normals=24, seconds=0.2)
    for seed, name in enumerate("abc"):
        write_sound(root / f"{name}.wav", hiss(seed, 50), subtype="FLOAT")
    return root


def built(corpus, out, *overrides):
    return quick_build(small_spec(), corpus, out, overrides=overrides)


@pytest.mark.parametrize("seed", range(5))
def test_test_cells_of_any_size_have_about_one_mean_and_the_same_options(seed):
    options, found = OneOf(tuple("abcde")), []
    for size in (3, 7, 20):
        takes = [f"{size}-{n}" for n in range(size)]
        draws = TakeValues(seed, "M", takes, 3)
        assert np.mean([draws.value(take, Between(-3, 5), "x") for take in takes]) == pytest.approx(1, abs=4 / size)
        found.append(Counter(draws.value(take, options, "y") for take in takes))
    assert set(found[0]) == set(found[1]) == set(found[2])
    assert sorted(found[2].values()) == [6, 7, 7]


@pytest.mark.parametrize("fewest", [None, 400])
def test_values_cover_their_range_and_do_not_go_with_each_other(fewest):
    takes = list(map(str, range(400)))
    draws = TakeValues(0, "M", takes, fewest)
    first, second = ([draws.value(take, Between(0, 1), name) for take in takes] for name in "xy")
    assert np.histogram(first, 4, (0, 1))[0].tolist() == [100] * 4
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.15


def test_both_labels_get_the_same_spread_and_a_planted_imbalance_is_found(corpus, tmp_path):
    scene = "{microphone: [{response: {one_of: [a.wav, b.wav, c.wav]}}, {highpass_hz: {between: [20, 60]}}]}"
    result = built(
        corpus,
        tmp_path,
        f"{SOURCE}.scene={scene}",
        f"{SOURCE}.snr_offset_db={{between: [-3, 3]}}",
        "audio.clip_seconds=0.1",
        "mix.snr_db=[0]",
    )
    clips = result.benchmark.clips
    assert clips.groupby("take").microphone_effects.nunique().max() == 1
    cells = clips.query("split == 'test'").groupby(["domain", "label", "damage"], dropna=False)
    for _, cell in cells:
        assert np.histogram(cell.snr_offset_db, 3, (-3, 3))[0].tolist() == [2, 2, 2]
        assert sorted(json.loads(it)[0]["response"] for it in cell.microphone_effects) == sorted(
            ["a.wav", "b.wav", "c.wav"] * 2
        )
    assert "scene" not in codes(result.validation)

    def by_label(change):
        def edit(rows):
            for row in rows:
                chain = json.loads(row["microphone_effects"])
                row["microphone_effects"] = json.dumps(change(chain, row["label"] == "anomaly"))

        return edit

    for change in (
        lambda chain, n: [chain[0], {"highpass_hz": 30.0 + 20 * n}],
        lambda chain, n: [{**chain[0], "response": "ab"[n] + ".wav"}, chain[1]],
    ):
        edited(result.benchmark.manifest, by_label(change)).write(tmp_path / "m.parquet")
        assert "scene" in codes(tb.validate(tmp_path / "m.parquet"))


@pytest.mark.parametrize(
    ("change", "is_shift"),
    [
        ("scene={microphone: [{response: a.wav}]}", True),
        ("clip_seconds=0.1", True),
        ("snr_offset_db={between: [-3, 0]}", True),
        ("scene={machine: [{gain_db: -6}]}", False),
        ("role=target", False),
    ],
)
def test_a_scene_is_a_shift_and_chance_is_none(corpus, tmp_path, change, is_shift):
    overrides = [
        f"{SOURCE}.snr_offset_db={{between: [-3, 3]}}",
        f"{TARGET}.select={{speed: 1}}",
        f"{TARGET}.{change}",
        "mix.snr_db=[0]",
    ]
    for validation in (built(corpus, tmp_path, *overrides).validation, tb.validate(tmp_path / "spec.yaml")):
        assert ("no-shift" not in codes(validation)) == is_shift


def test_a_scene_is_inherited_key_by_key_and_is_stored_as_it_reads():
    scene = "{machine: [{response: a.wav}], noise: [[{gain_db: {one_of: [1, 2]}}], []], microphone: [{gain_db: -6}]}"
    overrides = [
        f"{SOURCE}.scene={scene}",
        f"{TARGET}.scene={{machine: null}}",
        f"{SOURCE}.supplemental={{machine: 2}}",
    ]
    overrides += [
        f"{SOURCE}.snr_offset_db={{between: [0, 1]}}",
        f"{TARGET}.snr_offset_db={{one_of: [2]}}",
        f"{SOURCE}.select.speed={{between: [0, 1]}}",
    ]
    spec = tb.load_spec(small_spec(challenge={"evaluation": "Pump"}), overrides=overrides)
    source, target = spec.domains
    assert target.scene.described() == {"noise": "2 loudspeakers: gain_db 1 or 2", "microphone": "gain_db -6"}
    assert (source.supplemental_machine, target.supplemental_machine) == (2, 0)
    assert (target.snr_offset_db, target.select, spec.challenge) == (OneOf((2,)), {"speed": ("2",)}, (("Pump",), ()))
    assert tb.load_spec(spec.data) == spec
    assert "between" in dump_spec(spec)
    with pytest.raises(tb.BuilderError, match=r"challenge.evaluation names 'Pmp'.*Pump"):
        tb.load_spec(small_spec(challenge={"evaluation": ["Pmp"]}))


def test_between_selects_numbers_with_both_ends(corpus, tmp_path):
    plain = built(corpus, tmp_path / "plain").benchmark
    ranged = built(
        corpus,
        tmp_path / "ranged",
        f"{SOURCE}.select.speed={{between: [0.5, 1]}}",
        f"{TARGET}.select.speed={{between: [2, 10]}}",
    )
    assert ranged.benchmark.content_id == plain.content_id
    narrower = tb.load_spec(ranged.benchmark.spec, overrides=[f"{TARGET}.select.speed={{between: [3, 10]}}"])
    assert "spec-mismatch" in codes(tb.validate(ranged.benchmark, spec=narrower, workers=1))
    assert Between(1.5, 10).among(["", "n/a", "1,5", "02", "9.0", "1e1", "100"]) == ["02", "1,5", "1e1", "9.0"]


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ("{speed: {between: [3, 9]}}", "no recording with speed from 3 to 9. It has 1, 2"),
        ("{damage: {between: [1, 2]}}", r"values that are no numbers \(high, low\)"),
        ("{speed: {between: [2, 1]}}", "Put the lower first"),
        ("{speed: {between: 2}}", "expected two numbers"),
        ("{speed: {from: 2}}", "unknown key 'from'"),
    ],
)
def test_a_range_that_cannot_select_is_named(corpus, selection, message):
    with pytest.raises(tb.BuilderError, match=message):
        tb.dry_run(small_spec(), corpus, overrides=f"{SOURCE}.select={selection}", workers=1)


def sounds(result, where):
    return set(result.benchmark.clips.query(where).sha256)


@pytest.mark.parametrize("domain", ["source", "target"])
def test_a_reserve_holds_the_test_and_a_larger_count_contains_a_smaller(corpus, tmp_path, domain):
    results = [
        built(
            corpus,
            tmp_path,
            f"machines.Pump.{domain}.train={{count: {count}, reserve: 8}}",
            "mix.level=clip",
            f"{SOURCE}.snr_offset_db={{between: [0, 3]}}" if domain == "target" else "seed=0",
        )
        for count in (0, 1, 4, 8)
    ]
    assert len({frozenset(sounds(it, "split == 'test'")) for it in results}) == 1
    shots = [sounds(it, f"split == 'train' and domain == '{domain}'") for it in results]
    assert shots[0] < shots[1] < shots[2] < shots[3]


def test_train_seed_draws_other_training_clips_and_holds_the_test(corpus, tmp_path):
    first, *others = (built(corpus, tmp_path, "mix.level=clip", f"train_seed={seed}") for seed in ("null", 1, 2))
    assert all(sounds(it, "split == 'test'") == sounds(first, "split == 'test'") for it in others)
    assert len({frozenset(sounds(it, "split == 'train'")) for it in (first, *others)}) == 3


def test_no_value_and_no_repeat_of_one_tells_which_cell_a_take_is_in():
    """Three damage levels of 10 takes, against 20 normals."""
    cells = [[f"{cell}-{n}" for n in range(size)] for cell, size in enumerate((20, 10, 10, 10))]
    values = [[TakeValues(0, "M", takes, 10).value(take, Between(0, 1), "x") for take in takes] for takes in cells]
    assert len({value for own in values for value in own}) == 50
    off_grid = [np.abs(np.array(own) * 10 % 1 - 0.5).mean() for own in (values[0], np.ravel(values[1:]))]
    assert off_grid == pytest.approx([0.25, 0.25], abs=0.08)


def test_no_clip_is_supplemental_twice_or_also_for_training(corpus):
    overrides = [f"{it}.{key}" for it in (SOURCE, TARGET) for key in ("supplemental={machine: 4}", "train=4")]
    for more in ([], ["train_seed=1"]):
        clips = tb.dry_run(
            small_spec(), corpus, overrides=[*overrides, f"{TARGET}.select.speed=1", *more], workers=1
        ).clips
        supplemental, trained = (
            [it.signal for it in clips if it.split == split] for split in ("supplemental", "train")
        )
        assert len(set(supplemental) - set(trained)) == 8


@pytest.mark.parametrize("train_seed", range(4))
def test_training_that_is_drawn_again_keeps_the_conditions_of_the_sources_test(tmp_path, train_seed):
    takes = [(room, label, n) for room in "abc" for label in ("normal", "anomaly") for n in range(4)]
    for number in range(len(takes)):
        write_sound(tmp_path / f"{number}.wav", hiss(number, 1600))
    write_index(
        tmp_path, [{"path": f"{n}.wav", "machine": "M", "label": it[1], "room": it[0]} for n, it in enumerate(takes)]
    )
    spec = spec_of(4, 4, audio={"clip_seconds": 0.025}, train_seed=train_seed)
    spec["machines"]["M"]["source"]["test"]["anomaly"] = 4
    clips = tb.dry_run(spec, tmp_path, workers=1).clips
    assert len({clip.attributes["room"] for clip in clips}) == 1
