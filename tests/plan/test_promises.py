"""The planner's promises, over random corpora and specs."""

import itertools
import random
from collections import Counter

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.plan.catalogs import RATE, clips_of, domain, plan, take, takes, takes_of
from toyadmos2_builder.base.errors import PlanError
from toyadmos2_builder.plan.balance import quotas


@st.composite
def worlds(draw):
    """A ragged corpus, domains that overlap in every way, and top-level settings."""
    chance = random.Random(draw(st.integers(0, 10**6)))
    channels = range(1, chance.randint(1, 3) + 1)
    rows = []
    for speed, unit, series in itertools.product((1, 2), (1, 2), (1, 2)):
        for damage in ("", "low", "high"):
            for number in range(chance.randint(2, 8) if not damage else chance.randint(1, 3)):
                name = f"s{speed}u{unit}r{series}{damage}"
                heard = [channel for channel in channels if chance.random() < 0.9] or [1]
                label, seconds = "anomaly" if damage else "normal", chance.choice((1, 2, 3.5))
                rows += take(
                    f"{name}-{number}", label, heard, seconds, speed=speed, unit=unit, series=name, damage=damage
                )
    for kind in ("hiss", "hum"):
        for number in range(chance.randint(1, 4)):
            heard = chance.sample(channels, chance.randint(1, len(channels)))
            rows += take(f"{kind}{number}", "noise", heard, chance.choice((0.7, 2, 9)), machine="", noise=kind)
    domains = {}
    for name in ("source", "a", "b")[: chance.randint(1, 3)]:
        select = chance.choice(({}, {"speed": chance.randint(1, 2)}, {"channel": chance.choice(channels)}))
        counts = chance.randint(1, 8), chance.randint(0, 6), chance.randint(0, 3)
        noise = chance.choice(("hiss", "hum", ["hiss", "hum"]))
        domains[name] = domain(*counts, chance.choice((None, ["low", "high"])), select=select, noise=noise)
    top_level = {
        "seed": chance.randrange(100),
        "audio": {"clip_seconds": chance.choice((None, 1)), "channels": chance.choice(("separate",) * 3 + ("stack",))},
        "mix": {"snr_db": ["clean", 0]},
        "split_by": chance.choice(("take", "take", "series", ["speed", "unit"])),
    }
    return rows, domains, top_level


def planned(rows, domains, top_level):
    try:
        return plan(rows, domains, **top_level)
    except PlanError as error:
        assert "are available" in str(error)
        assume(False)


@given(worlds(), st.booleans())
@settings(max_examples=60)
def test_nothing_is_on_both_sides(world, source_takes_all):
    rows, domains, top_level = world
    if source_takes_all:
        domains["source"]["train"] = "all"
    result = planned(*world)
    train, test = clips_of(result, split="train"), clips_of(result, split="test")

    assert not takes_of(result, split="train") & takes_of(result, split="test")
    assert all(clip.label == "normal" for clip in train)
    if (split_by := top_level["split_by"]) != "take":
        columns = [split_by] if isinstance(split_by, str) else split_by
        values = [{tuple(clip.attributes[name] for name in columns) for clip in side} for side in (train, test)]
        assert not values[0] & values[1]
    for one, other in itertools.product(
        (clip.noises[0].excerpt for clip in train), (clip.noises[0].excerpt for clip in test)
    ):
        if one.take == other.take:
            assert one.start + one.frames <= other.start
    lengths = {row["path"]: row["seconds"] * RATE for row in rows}
    for part in (part for clip in result.clips for part in (clip.signal, clip.noises[0].excerpt)):
        assert all(0 <= part.start < part.start + part.frames <= lengths[path] for path in part.recordings)


@given(worlds())
@settings(max_examples=15)
def test_counts_are_exact_and_no_cell_repeats_a_clip(world):
    result = planned(*world)
    for name, asked in world[1].items():
        assert len(clips_of(result, domain=name, split="train")) == asked["train"]
        assert len(clips_of(result, domain=name, split="test", label="normal")) == asked["test"]["normal"]
        levels = [{"damage": damage} for damage in asked["test"].get("damage", ())] or [{}]
        for level in levels:
            assert len(clips_of(result, domain=name, label="anomaly", **level)) == asked["test"]["anomaly"]
        signals = [clip.signal for clip in clips_of(result, domain=name)]
        assert len(set(signals)) == len(signals)


@given(worlds())
@settings(max_examples=15)
def test_the_order_of_the_files_does_not_matter(world):
    rows, domains, top_level = world
    assert planned(rows[::-1], domains, top_level).clips == planned(*world).clips


@given(worlds())
@settings(max_examples=15)
def test_appending_a_domain_or_an_snr_leaves_the_clips_as_they_are(world):
    rows, domains, top_level = world
    longer = {**domains, "late": domain(2, 2, 1, noise="hum")}
    more = planned(rows, longer, {**top_level, "mix": {"snr_db": ["clean", 0, -6]}})
    assert [clip for clip in more.clips if clip.domain != "late"] == planned(*world).clips


@given(worlds())
@settings(max_examples=15)
def test_noise_comes_from_the_clips_channel_where_the_noise_has_it(world):
    offered = {(row["noise"], row["channel"]) for row in world[0] if row["label"] == "noise"}
    for clip in planned(*world).clips:
        if len(clip.signal.channels) == 1 and (clip.noise_kind, clip.signal.channels[0]) in offered:
            assert clip.noises[0].excerpt.channels == clip.signal.channels


@given(st.lists(st.integers(1, 6), min_size=1, max_size=7), st.integers(1, 20), st.integers(1, 20))
@settings(max_examples=60)
def test_a_domain_is_refused_only_if_no_division_of_the_takes_meets_it(seconds, train, test):
    rows = [row for n, length in enumerate(seconds) for row in take(f"t{n}", seconds=length, unit=n % 2)]
    divisions = itertools.product((0, 1), repeat=len(seconds))
    possible = any(test <= sum(itertools.compress(seconds, sides)) <= sum(seconds) - train for sides in divisions)
    if possible:
        assert len(plan(rows, {"source": domain(train, test)}, audio={"clip_seconds": 1}).clips) == train + test
    else:
        with pytest.raises(PlanError, match="are available"):
            plan(rows, {"source": domain(train, test)}, audio={"clip_seconds": 1})


@given(st.integers(2, 12), st.integers(1, 5), st.integers(1, 30), st.integers(1, 30))
def test_training_uses_the_fewest_takes_and_tests_the_most(count, cuts, train, test):
    needed = -(-train // cuts)
    assume((count - needed) * cuts >= test)
    result = plan(takes("t", count, seconds=cuts), {"source": domain(train, test)}, audio={"clip_seconds": 1})
    assert len(takes_of(result, split="train")) == needed
    assert len(takes_of(result, split="test")) == min(test, count - needed)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=3), st.integers(1, 200))
def test_shares_are_even_over_conditions_and_over_each_column(sizes, count):
    conditions = list(itertools.product(*(map(str, range(size)) for size in sizes)))
    shares = quotas(dict.fromkeys(conditions, 200), count, lambda column, value: int(value))
    joint = [shares.get(condition, 0) for condition in conditions]
    assert sum(joint) == count
    assert max(joint) - min(joint) <= 1
    for column, size in enumerate(sizes):
        totals = [sum(n for condition, n in shares.items() if condition[column] == str(value)) for value in range(size)]
        assert max(totals) - min(totals) <= 1


@given(st.integers(0, 1000), st.integers(1, 40))
@settings(max_examples=25)
def test_both_labels_are_spread_alike(seed, count):
    rows = []
    for speed, unit in itertools.product((1, 3), (1, 2)):
        rows += takes(f"n{speed}{unit}-", 16, "normal", (1, 2, 3), speed=speed, unit=unit)
        for defect in "ab" if unit == 1 else "cd":
            rows += takes(f"{defect}{speed}-", 8, "anomaly", (1, 2, 3), speed=speed, unit=unit, defect=defect)
    rows += takes("hiss", 4, "noise", noise="hiss") + takes("hum", 4, "noise", noise="hum")
    asked = domain(12, count, count, select={"speed": [1, 3]}, noise=["hiss", "hum"])
    result = plan(rows, {"source": asked}, seed=seed, mix={"snr_db": [0]})
    normals, anomalies = (clips_of(result, split="test", label=label) for label in ("normal", "anomaly"))

    def conditions(clips):
        return Counter((clip.signal.channels, clip.attributes["speed"], clip.attributes["unit"]) for clip in clips)

    assert conditions(normals) == conditions(anomalies)
    assert Counter(clip.noise_kind for clip in normals) == Counter(clip.noise_kind for clip in anomalies)
    defects = Counter(clip.attributes["defect"] for clip in anomalies)
    assert max(defects.values()) - min(defects[name] for name in "abcd") <= 1
