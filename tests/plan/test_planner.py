from collections import Counter

import pytest

from tests.plan.catalogs import RATE, clips_of, domain, full_size_catalog, plan, take, takes, takes_of
from toyadmos2_builder.base.errors import PlanError
from toyadmos2_builder.plan.planner import make_plan
from toyadmos2_builder.plan.rank import rank
from toyadmos2_builder.spec.load import load_spec, shipped_names

CUT = {"clip_seconds": 1}


def refusal(*arguments, **top_level):
    with pytest.raises(PlanError) as error:
        plan(*arguments, **top_level)
    return str(error.value)


def test_a_rank_is_the_start_of_a_sha256():
    # printf '0\037M\037t1' | sha256sum
    assert f"{rank(0, 'M', 't1'):016x}" == "d051db8794fd5d0d"


def test_eleven_takes_of_ten_gives_both_numbers():
    assert "asks for 11 training normal clips, but 10 are available" in refusal(
        takes("t", 10), {"source": domain(11, 0)}
    )
    message = refusal(takes("t", 10), {"source": domain(8, 3)})
    assert "asks for 8 training normal clips, but 7 are available (the selection has 10" in message
    assert "the domain asks for 11" in message


def test_every_shortfall_is_listed():
    rows = takes("n", 4, speed=1) + takes("m", 4, speed=2) + takes("a", 2, "anomaly", damage="low", speed=1)
    domains = {"source": domain(9, 0, 3, ["low"], select={"speed": 1}), "target": domain(0, 5, select={"speed": 2})}
    message = refusal(rows, domains)
    assert "asks for 3 test anomaly clips of damage low, but 2 " in message
    assert "asks for 9 training normal clips, but 4 " in message
    assert "target asks for 5 test normal clips, but 4 " in message


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"select": {"sped": 1}}, "no column 'sped'. Did you mean 'speed'?"),
        ({"select": {"speed": [1, 7]}}, "no recording with speed '7'. Choose from: 1, 2."),
        ({"select": {"speed": [1, 2], "model": "B"}}, "no recording with speed '2' among those otherwise selected"),
        ({"select": {"damage": "high"}}, "select those under test.anomaly.select"),
        ({"select": {"model": "b"}}, "Did you mean 'B'?"),
        ({"exclude": {"model": "Z"}}, "no recording with model 'Z'"),
        ({"balance": ["modle"]}, "Did you mean 'model'?"),
        ({"noise": "off"}, "no noise 'off' for M. Choose from: brown, hiss, pink, white."),
        ({"train": {"count": 1, "select": {"speed": 3}}}, "with speed '3'"),
        ({"test": {"normal": 1, "anomaly": 1, "damage": ["hihg"]}}, "with damage 'hihg'. Did you mean 'high'?"),
    ],
)
def test_what_the_catalog_lacks_is_named(keys, expected):
    rows = takes("b", 4, model="B", speed=1) + takes("d", 4, model="D", speed=2) + take("z", "noise", noise="hiss")
    rows += take("a", "anomaly", model="B", speed=1, damage="high")
    assert expected in refusal(rows, {"source": {**domain(1, 1), **keys}})


def test_an_unknown_machine_is_named():
    assert "no machine 'M'. Choose from: Pump" in refusal(takes("t", 3, machine="Pump"), {"source": domain(1, 1)})


def test_microphones_are_spread_alike_over_series_of_one_take():
    rows = takes("n", 40, channels=(1, 2, 3))
    rows += [row for number in range(20) for row in take(f"a{number}", "anomaly", (1, 2, 3), series=number)]
    for cap in ({}, {"clips_per_take": 1}):
        result = plan(rows, {"source": domain(6, 20, 20, **cap)})
        normal, anomaly = (
            Counter(clip.signal.channels for clip in clips_of(result, split="test", label=label))
            for label in ("normal", "anomaly")
        )
        assert normal == anomaly
        assert sorted(normal.values()) == [6, 7, 7]
        assert len(takes_of(result, label="anomaly")) == 20


def test_a_condition_that_runs_short_passes_its_share_on():
    result = plan(takes("a", 2, unit=1) + takes("b", 20, unit=2) + takes("c", 20, unit=3), {"source": domain(0, 12)})
    assert Counter(clip.attributes["unit"] for clip in result.clips) == {"1": 2, "2": 5, "3": 5}


def test_the_test_gets_its_share_of_a_scarce_condition_before_training():
    result = plan(takes("a", 3, unit=1) + takes("b", 20, unit=2), {"source": domain(10, 6)})
    assert Counter(clip.attributes["unit"] for clip in clips_of(result, split="test")) == {"1": 3, "2": 3}


def test_training_on_all_leaves_the_test_half_of_the_takes():
    result = plan(takes("t", 10, seconds=5), {"source": domain("all", 12)}, audio=CUT)
    assert len(takes_of(result, split="test")) == 5
    assert len(clips_of(result, split="train")) == 25


def test_all_takes_what_later_domains_leave():
    rows = takes("t", 10, channels=(1, 2))
    domains = {"source": domain("all", 2, select={"channel": 1}), "target": domain(1, 4, select={"channel": 2})}
    result = plan(rows, domains)
    assert len(takes_of(result, split="test")) == 4
    assert len(clips_of(result, domain="source", split="train")) == 6


def test_all_on_both_sides_halves_the_takes():
    result = plan(takes("t", 8) + takes("a", 3, "anomaly"), {"source": domain("all", "all", "all")})
    assert [(cell.split, cell.label, cell.clips) for cell in result.cells()] == [
        ("train", "normal", 4),
        ("test", "normal", 4),
        ("test", "anomaly", 3),
    ]


@pytest.mark.parametrize("counts", [("all", 4), (4, "all")])
def test_all_with_nothing_left_is_an_error(counts):
    assert "are available" in refusal(takes("t", 4), {"source": domain(*counts)})


@pytest.mark.parametrize("split_by", ["unit", ["take", "unit"]])
def test_splitting_by_unit_moves_anomalies_with_their_unit(split_by):
    rows = [
        row for unit in (1, 2) for row in takes(f"n{unit}", 6, unit=unit) + takes(f"a{unit}", 4, "anomaly", unit=unit)
    ]
    result = plan(rows, {"source": domain(6, 4, 4)}, split_by=split_by)
    assert len({(clip.split, clip.attributes["unit"]) for clip in result.clips}) == 2


def test_splitting_by_a_column_needs_its_values():
    assert "has no unit" in refusal(takes("a", 3, unit=1) + take("b"), {"source": domain(1, 1)}, split_by="unit")


def test_splitting_by_recording_keeps_files_apart_and_not_takes():
    result = plan(take("t", channels=(1, 2)), {"source": domain(1, 1)}, split_by="recording")
    assert len({clip.signal.recordings for clip in result.clips}) == 2


def test_splitting_by_recording_keeps_a_file_of_a_stack_on_one_side():
    domains = {"source": domain(1, 0), "target": domain(0, 1, select={"channel": 1})}
    message = refusal(take("t", channels=(1, 2)), domains, split_by="recording", audio={"channels": "stack"})
    assert "target asks for 1 test normal clips, but 0 are available" in message


def test_selections_narrow_one_side():
    rows = takes("a", 4, route="a") + takes("b", 4, route="b")
    rows += takes("x", 2, "anomaly", route="b", defect="x") + takes("y", 2, "anomaly", route="b", defect="y")
    test = {"normal": 3, "anomaly": {"count": 2, "select": {"defect": "y"}}, "select": {"route": "b"}}
    result = plan(rows, {"source": {"train": {"count": 4, "select": {"route": "a"}}, "test": test}})
    assert Counter((clip.split, clip.signal.take[0]) for clip in result.clips) == {
        ("train", "a"): 4,
        ("test", "b"): 3,
        ("test", "y"): 2,
    }


def test_exclude_drops_what_it_would_select():
    rows = [row for model in "BD" for speed in (1, 2) for row in take(f"{model}{speed}", model=model, speed=speed)]
    result = plan(rows, {"source": domain("all", 0, exclude={"model": "B", "speed": 1})})
    assert takes_of(result) == {"B2", "D1", "D2"}


def test_cuts_do_not_overlap_and_drop_the_remainder():
    result = plan(take("t", seconds=3.5), {"source": domain("all", 0)}, audio=CUT)
    assert sorted((clip.signal.start, clip.signal.frames) for clip in result.clips) == [
        (n * RATE, RATE) for n in range(3)
    ]


def test_clips_per_take_caps_a_long_recording():
    result = plan(takes("t", 3, seconds=20), {"source": domain("all", 0, clips_per_take=2)}, audio=CUT)
    assert set(Counter(clip.signal.take for clip in result.clips).values()) == {2}


def test_a_stack_has_every_channel_and_names_what_differs():
    rows = take("a", channels=(1,), mic="near") + take("a", channels=(2,), mic="far") + take("b", mic="near")
    (clip,) = plan(rows, {"source": domain("all", 0)}, audio={"channels": "stack"}).clips
    assert (clip.signal.channels, clip.attributes["mic"]) == ((1, 2), "near+far")


def test_a_lone_noise_file_is_divided_in_time_and_a_short_one_loops():
    rows = takes("t", 20, seconds=2) + take("n", "noise", seconds=3, noise="hiss")
    result = plan(rows, {"source": domain(10, 10, noise="hiss")}, mix={"snr_db": [0]})
    assert {(clip.split, clip.noises[0].excerpt.start, clip.noises[0].excerpt.frames) for clip in result.clips} == {
        ("train", 0, 1.5 * RATE),
        ("test", 1.5 * RATE, 1.5 * RATE),
    }


@pytest.mark.parametrize("channel", [1, 2, 3])
def test_both_sides_get_noise_on_each_channel_that_the_noise_has(channel):
    rows = takes("t", 4, channels=(channel,))
    for number, channels in enumerate([(1, 2), (1, 3), (2, 3)]):
        rows += take(f"n{number}", "noise", channels, seconds=4, noise="hiss")
    result = plan(rows, {"source": domain(2, 2, noise="hiss")}, mix={"snr_db": [0]})
    assert {clip.noises[0].excerpt.channels for clip in result.clips} == {(channel,)}


def test_noise_is_drawn_without_regard_to_the_label():
    noise = takes("n", 30, "noise", seconds=4, noise="hiss")
    excerpts = [
        {clip.signal.take: clip.noises[0].excerpt for clip in result.clips}
        for label, counts in (("normal", (0, 8, 0)), ("anomaly", (0, 0, 8)))
        if (
            result := plan(takes("t", 8, label) + noise, {"source": domain(*counts, noise="hiss")}, mix={"snr_db": [0]})
        )
    ]
    assert excerpts[0] == excerpts[1]
    assert len(set(excerpts[0].values())) == 8


def test_another_seed_picks_other_clips():
    assert (
        len({frozenset(takes_of(plan(takes("t", 50), {"source": domain(5, 5)}, seed=seed))) for seed in range(4)}) == 4
    )


def test_any_name_gives_a_safe_path():
    result = plan(takes("t", 4), {"source": domain(1, 0), "../<b>": domain(1, 0), "..\\<b>": domain(1, 0)})
    assert len({clip.path for clip in result.clips}) == 3
    assert all(clip.path.count("/") == 2 and not set(clip.path) & set("<>\\") for clip in result.clips)


def test_names_that_differ_only_in_case_are_refused():
    assert "letter case" in refusal(takes("t", 4), {"source": domain(1, 0), "a": domain(1, 0), "A": domain(1, 0)})


def test_limits_are_stated():
    assert "lower audio.clip_seconds" in refusal(take("t", seconds=3600), {"source": domain(1, 0)})
    assert "the limit is 5,000,000" in refusal(take("t", seconds=10**7), {"source": domain(1, 0)}, audio=CUT)


@pytest.fixture(scope="module")
def toyadmos2(data):
    return full_size_catalog(data / "toyadmos2-names" / "series.csv")


def test_table3_on_the_full_size_catalog(toyadmos2):
    result = make_plan(load_spec("table3"), toyadmos2)
    assert result.files == 4 * 2 * (1516 + 5 * 400)
    for machine in ("ToyCar", "ToyTrain"):
        train, test = (clips_of(result, machine=machine, split=split) for split in ("train", "test"))
        assert Counter(clip.domain for clip in train) == {"source": 1500, **{f"target{n}": 4 for n in range(1, 5)}}
        assert list(Counter((clip.domain, clip.damage) for clip in test).values()) == [100] * 20
        for part in (lambda clip: clip.signal, lambda clip: clip.noises[0].excerpt):
            assert not {part(clip).take for clip in train} & {part(clip).take for clip in test}
        assert all(clip.noises[0].excerpt.channels == clip.signal.channels for clip in train + test)


@pytest.mark.parametrize("name", [name for name in shipped_names() if name not in ("table3", "demo")])
def test_every_shipped_spec_plans_on_the_full_size_catalog(toyadmos2, name):
    result = make_plan(load_spec(name), toyadmos2)
    assert {cell.domain for cell in result.cells()} == {each.name for each in result.spec.domains}
