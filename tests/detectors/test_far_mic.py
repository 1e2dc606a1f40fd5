from functools import cache

import numpy as np
import pytest
from scipy.signal import lfilter

from tests.builders import hum
from tests.dcase.handmade import domain, handmade
from tests.detectors.clips import heard
from tests.detectors.making import make_detector
from toyadmos2_builder import BuilderError, Detector, TrainingClip, score
from toyadmos2_builder.metrics.roc import auc

pytestmark = pytest.mark.usefixtures("no_feature_cache")


@cache
def two_channels(number, hiss, noise):
    """The far microphone hears a fifth of the machine, and other samples of a noise whose colour and level vary."""
    random = np.random.default_rng(number)
    machine = hum(str(number), 1.0) + hiss * random.standard_normal(16000)
    colour, level = random.uniform(-0.7, 0.7), noise * random.uniform(0.5, 1.5)
    samples = np.outer(machine, [1, 0.2]) + level * lfilter([1, colour], 1, random.standard_normal((16000, 2)), axis=0)
    return TrainingClip(samples[:, 0].copy, 16000, "Pump", "00", read_channels=samples.copy)


def area(hiss, noise, **options):
    detector = make_detector("far-mic", **options)
    detector.fit([two_channels(number, 0, noise) for number in range(40)])
    tests = (range(100, 140), 0), (range(200, 240), hiss)
    return auc(*([detector.score(two_channels(n, fault, noise)) for n in numbers] for numbers, fault in tests))


def test_the_far_channel_finds_a_fault_that_varying_noise_hides_from_the_near_one():
    assert area(0.025, 0.03, far=None) < 0.7
    assert area(0.025, 0.03) > 0.9


def test_no_fault_gives_chance():
    assert area(0, 0.03) == pytest.approx(0.5, abs=0.15)


def test_without_noise_the_fault_is_not_taken_for_noise():
    assert area(0.004, 0) > 0.95


def test_a_missing_far_channel_is_an_error():
    with pytest.raises(BuilderError, match=r"needs channel 2.*has only 1.*far=none"):
        make_detector("far-mic").fit([heard(hum("a"))])
    with pytest.raises(BuilderError, match="option far is 1"):
        make_detector("far-mic", far=1)


class LastChannel(Detector):
    def fit(self, clips):
        assert all(np.array_equal(clip.channels[:, 0], clip.samples) for clip in clips)
        assert self.supplemental == ((), ())

    def score(self, clip):
        return float(clip.channels[5, 2])


def supplemented(folder, sound):
    rows = domain("source", channel=[1, 2, 3], frames=4096)
    further = [
        rows[0] | {"split": "supplemental", "label": label, "clip_id": f"{n}.wav", "recording": [f"{sound}{n}"]}
        for n, label in enumerate(("noise", "noise", "normal"))
    ]
    return handmade(folder, rows, further)


def test_a_detector_hears_every_channel(tmp_path):
    bench = supplemented(tmp_path, "a")
    scores = score(bench, LastChannel, workers=1).scores["LastChannel"].frame
    assert scores["score"].tolist() == [bench.audio(path)[5, 2] for path in scores["path"]]


def test_supplemental_clips_go_to_a_detector_that_asks_and_new_ones_give_new_scores(tmp_path):
    (tmp_path / "own.py").write_text(
        "from toyadmos2_builder import Detector\n"
        "class Asks(Detector):\n"
        "    uses_supplemental = True\n"
        "    def fit(self, clips):\n"
        "        noise, machine = self.supplemental\n"
        "        assert (len(clips), len(noise)) == (2, 2)\n"
        "        self.heard = float(sum(clip.channels[7, 1] for clip in machine))\n"
        "    def score(self, clip):\n"
        "        return self.heard\n"
    )
    for sound in "ab":
        bench = supplemented(tmp_path / "bench", sound)
        (clean,) = bench.clips.query("split == 'supplemental' and label == 'normal'")["path"]
        scores = score(bench, f"{tmp_path}/own.py:Asks", workers=1).scores["Asks"].frame
        assert set(scores["score"]) == {bench.audio(clean)[7, 1]}
    (bench.folder / clean).unlink()
    with pytest.raises(BuilderError, match="uses the supplemental clips, and this folder lacks"):
        score(bench, f"{tmp_path}/own.py:Asks", workers=1)
