"""That the networks learn, know when they have not, and go on from a checkpoint."""

import numpy as np
import pytest

from tests.detectors.making import make_detector
from tests.detectors.neural.tiny import TINY, training_clip, two_domains
from toyadmos2_builder.detectors.cache import ArrayStore
from toyadmos2_builder.detectors.course import Course
from toyadmos2_builder.detectors.neural.classes import SPEEDS, Examples

pytestmark = pytest.mark.usefixtures("no_feature_cache")
MODELS = ["mdam-knn", "xvector1d", "wavenet-xvector", "nf-cdee"]


def model_of(name, **options):
    return make_detector(name, **{**TINY[name], "device": "cpu", **options}).model


def test_each_speed_moves_the_pitch_and_makes_classes_of_its_own(random):
    examples = Examples([training_clip(str(n), speed=n, seconds=1) for n in (1, 2)], np.array([0, 1]), SPEEDS)
    pitches = [np.abs(np.fft.rfft(each.samples, 16000)).argmax() for each in examples.clips]
    assert pitches == [170, 340, 136, 272, 153, 306, 187, 374, 204, 408]
    assert (examples.labels.tolist(), examples.classes) == (list(range(10)), 10)
    assert set(examples.drawn(np.ones(100, int), random)) == {1, 3, 5, 7, 9}


@pytest.mark.parametrize(("sizes", "classes"), [([5] * 10, 10), ([5] * 9 + [4], 50), ([50], 5)])
def test_speeds_make_classes_only_where_few_have_clips_enough(sizes, classes):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    assert model_of("mdam-knn").examples([training_clip("any")] * len(labels), labels).classes == classes


@pytest.mark.parametrize(("options", "clips", "steps"), [({}, 16, 250), ({}, 1600, 500), ({"epochs": 2}, 16, 2)])
def test_a_small_set_gets_more_epochs_unless_they_are_stated(options, clips, steps):
    assert make_detector("mdam-knn", preset="cpu", **options).effort([8000] * clips).steps == steps


@pytest.mark.parametrize("name", MODELS)
def test_one_class_is_enough_to_learn_and_a_network_that_stood_still_has_not(name):
    clips = two_domains(12, 0, seconds=0.25)
    trained, still, restored = model_of(name, epochs=25), model_of(name, learning_rate=1e-12), model_of(name)
    trained.fit(clips)
    still.fit(clips)
    restored.restore(still.state())
    assert (trained.learned, still.learned, restored.learned) == (True, False, False)


def test_classes_that_sound_alike_are_not_learned():
    clips = [training_clip("same", seconds=0.25, machine=machine) for machine in "AAAAAABB"]
    model = model_of("xvector1d", epochs=10, min_classes=0)
    model.fit(clips)
    assert not model.learned


class Interrupted(Course):
    def passed(self, step, steps, state=None):
        super().passed(step, steps, state)
        if step == 3:
            raise KeyboardInterrupt


@pytest.mark.parametrize("name", MODELS)
def test_a_stopped_training_goes_on_to_the_same_model(name, tmp_path):
    clips, store = two_domains(6, 2, seconds=0.25), ArrayStore(tmp_path, 10**9)
    whole, stopped, resumed = (model_of(name, epochs=3, batch_size=4) for _ in range(3))
    stopped.course, resumed.course = Interrupted(store, "0" * 64, checkpoint_seconds=0), Course(store, "0" * 64)
    with pytest.raises(KeyboardInterrupt):
        stopped.fit(clips)
    assert resumed.course.checkpoint()["epochs"] == 1
    whole.fit(clips)
    resumed.fit(clips)
    assert resumed.course.share() == 1
    weights = [key for key in whole.state() if not key.endswith("num_batches_tracked")]
    for key in weights:
        np.testing.assert_array_equal(resumed.state()[key], whole.state()[key], key)
