"""What the networks are fed: classes and crops."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from toyadmos2_builder.detectors.base import Clip, TrainingClip
from toyadmos2_builder.detectors.neural import inputs
from toyadmos2_builder.detectors.neural.classes import condition_classes
from toyadmos2_builder.detectors.neural.inputs import Prepared, covering_crops, mean_and_deviation


def described(count, machine="Pump", section="00", domain="source", **attributes):
    """Clips without audio. Each attribute is a function of the clip's number."""
    return [
        TrainingClip(None, 16000, machine, section, domain, domain, {k: str(f(n)) for k, f in attributes.items()})
        for n in range(count)
    ]


def class_sizes(clips):
    return np.bincount(condition_classes(clips)).tolist()


def test_classes_are_machines_sections_domains_and_attributes():
    clips = described(20, speed=lambda n: n % 2) + described(1, domain="target")
    assert class_sizes(clips + described(2, section="01") + described(3, "Fan")) == [10, 10, 1, 2, 3]


@pytest.mark.parametrize("identifier", [lambda n: n, lambda n: n // 4])
def test_an_attribute_that_names_clips_is_left_out(identifier):
    assert class_sizes(described(40, id=identifier, speed=lambda n: n % 2)) == [20, 20]


def test_attributes_that_name_clips_only_together_are_thinned():
    assert class_sizes(described(30, a=lambda n: n % 5, b=lambda n: n % 3, c=lambda n: n % 2)) == [5] * 6


def test_each_machine_has_its_own_attributes():
    assert class_sizes(described(10, unit=lambda n: n % 2) + described(10, "Fan", unit=lambda n: n)) == [5, 5, 10]


def test_values_that_would_join_to_one_text_stay_apart():
    assert class_sizes(described(1, "a_b", "c") + described(1, "a", "b_c")) == [1, 1]


def test_an_identifier_does_not_make_one_class_into_many():
    assert class_sizes(described(40, id=lambda n: n)) == [40]


@given(st.integers(1, 60), st.integers(1, 20), st.integers(1, 20))
def test_covering_crops_miss_nothing(size, length, step):
    crops = np.stack(covering_crops(np.arange(size), length, min(step, length)))
    assert crops.shape[1] == length
    assert set(crops.ravel()) == set(range(size))


def test_random_crops_reach_every_start_and_loop_short_clips(random):
    clips = [Clip(np.arange(size).copy, 1, "Pump", "00") for size in (5, 2)]
    crops = Prepared(clips, lambda clip: clip.samples).random_crops([0, 1] * 30, 3, random)
    assert set(map(tuple, crops.tolist())) == {(0, 1, 2), (1, 2, 3), (2, 3, 4), (0, 1, 0)}


def test_clips_past_the_memory_limit_are_prepared_anew(monkeypatch):
    monkeypatch.setattr(inputs, "HELD_BYTES", 200)
    made = []
    prepared = Prepared(range(4), lambda clip: made.append(clip) or np.full(10, float(clip)))
    assert [array[0] for array in [*prepared, *prepared]] == [0, 1, 2, 3] * 2
    assert made == [0, 1, 2, 3, 2, 3]


def test_mean_and_deviation_of_parts_are_those_of_the_whole(random):
    whole = random.normal(-80, 3, (50, 4)).astype(np.float32)
    np.testing.assert_allclose(mean_and_deviation(np.split(whole, [1, 20])), [whole.mean(0), whole.std(0)], 1e-5)
    assert mean_and_deviation([np.zeros((3, 2))])[1].all()
