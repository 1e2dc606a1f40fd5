"""Series, labels that are treated alike, and shots."""

from collections import Counter

import pytest

from tests.plan.catalogs import clips_of, domain, plan, takes, takes_of


def series_of(planned, **wanted):
    return {clip.attributes["series"] for clip in clips_of(planned, **wanted)}


SITTINGS = [row for n in range(8) for row in takes(f"n{n}-", 6, series=f"S{n}")]


def test_a_series_stays_on_one_side_by_default_and_the_test_has_all_the_others():
    planned = plan(SITTINGS, {"source": domain(12, 6)})
    assert planned.spec.split_by == ("series",)
    assert (len(series_of(planned, split="train")), len(series_of(planned, split="test"))) == (2, 6)
    assert not series_of(planned, split="train") & series_of(planned, split="test")


def test_a_take_without_a_series_is_a_unit_by_itself():
    assert len(plan([*SITTINGS[:6], *takes("lone", 4)], {"source": domain(6, 4)}).clips) == 10
    assert plan(takes("lone", 4), {"source": domain(2, 2)}).spec.split_by == ("take",)


def test_a_series_of_noise_stays_on_one_side():
    noise = [row for n in range(4) for row in takes(f"z{n}-", 5, "noise", noise="hum", series=f"Z{n}")]
    planned = plan([*SITTINGS, *noise], {"source": domain(24, 24, noise="hum")}, mix={"snr_db": [0]})
    train, test = (
        {clip.noises[0].excerpt.take[:2] for clip in clips_of(planned, split=side)} for side in ("train", "test")
    )
    assert (len(train), len(test), train & test) == (2, 2, set())


@pytest.mark.parametrize(("normal", "anomaly", "noises"), [(12, 12, 10), (12, 4, 40), (7, 7, 4)])
def test_each_noise_take_serves_both_labels_equally(normal, anomaly, noises):
    rows = [*takes("n", 20), *takes("l", 12, "anomaly", damage="low"), *takes("h", 12, "anomaly", damage="high")]
    source = domain(2, normal, anomaly, ["low", "high"], noise="hum")
    planned = plan([*rows, *takes("z", noises, "noise", noise="hum")], {"source": source}, mix={"snr_db": [0]})
    cells = [clips_of(planned, split="test", damage=damage) for damage in ("", "low", "high")]
    shares = [
        {take: n / len(cell) for take, n in Counter(it.noises[0].excerpt.take for it in cell).items()} for cell in cells
    ]
    assert shares[0] == shares[1] == shares[2]
    assert len(shares[0]) == min(anomaly, noises // 2)


def test_the_labels_keep_to_the_conditions_that_both_have_if_the_counts_allow():
    rows = [*takes("a", 12, room="lab"), *takes("b", 12, room="hall"), *takes("x", 12, "anomaly", room="lab")]

    def rooms(normal):
        return {
            clip.attributes["room"] for clip in clips_of(plan(rows, {"source": domain(4, normal, 6)}), split="test")
        }

    assert (rooms(6), rooms(18)) == ({"lab"}, {"lab", "hall"})


def test_both_labels_have_as_many_clips_a_take():
    rows = [*takes("n", 40, seconds=4), *takes("x", 5, "anomaly", seconds=4)]
    planned = plan(rows, {"source": domain(8, 20, 10)}, audio={"clip_seconds": 1})
    for label in ("normal", "anomaly"):
        assert set(Counter(clip.signal.take for clip in clips_of(planned, split="test", label=label)).values()) == {2}


def test_shots_come_from_different_takes_and_more_shots_contain_fewer():
    rows = [*takes("s", 4, seconds=4, speed=1), *takes("t", 5, seconds=4, speed=2), *takes("u", 5, seconds=4, speed=3)]
    rows += takes("z", 8, "noise", seconds=4, noise="hum")
    earlier = set()
    for count in (1, 2, 4, 8, 16, 30):
        domains = {
            "source": domain(4, 4, select={"speed": 1}, noise=["hum"]),
            "target": domain(count, 8, select={"speed": [2, 3]}, noise=["hum"]),
        }
        planned = plan(rows, domains, audio={"clip_seconds": 1}, mix={"snr_db": [0]})
        chosen = {
            (clip.path, clip.signal, clip.noises[0].excerpt)
            for clip in clips_of(planned, domain="target", split="train")
        }
        assert len(takes_of(planned, domain="target", split="train")) == min(count, 8)
        assert earlier < chosen
        earlier = chosen


def test_training_takes_its_own_clips_per_take():
    planned = plan(
        takes("n", 8, seconds=4), {"source": domain({"count": 6, "clips_per_take": 1}, 8)}, audio={"clip_seconds": 1}
    )
    assert (len(takes_of(planned, split="train")), len(takes_of(planned, split="test"))) == (6, 2)
