"""Thresholds where the truth is known: new clips that are made as the training clips were must raise 10% of alarms."""

import numpy as np
import pytest

import toyadmos2_builder as tb
from tests.builders import hum
from tests.detectors.clips import heard, training_set
from toyadmos2_builder.cli.results import echo_scores
from toyadmos2_builder.detectors.cache import ArrayStore, uncached
from toyadmos2_builder.detectors.classic import autoencoder
from toyadmos2_builder.detectors.classic.autoencoder import Autoencoder, ReconstructionError
from toyadmos2_builder.detectors.classic.mahalanobis import Mahalanobis
from toyadmos2_builder.detectors.classic.network import Trainer
from toyadmos2_builder.detectors.course import Course
from toyadmos2_builder.detectors.takes import one_holding
from toyadmos2_builder.scoring.fusion import fuse
from toyadmos2_builder.scoring.groups import Group
from toyadmos2_builder.scoring.jobs import Outcome

SMALL = {"epochs": 3, "batch_size": 64, "stack": 2, "width": 16}


def in_noise(take, noise, fault=0.0):
    return hum(take, 0.25, fault=fault) + np.random.default_rng(noise).normal(0, 0.02, 4000)


def clip(samples=(), *, role="source", take=None, noise=None, **attributes):
    return tb.TrainingClip(np.float32(samples).copy, 16000, "M", "00", role, role, attributes, take, noise)


@uncached()
def test_noise_that_training_clips_share_raises_no_flood_of_alarms_and_no_score_changes():
    clips = [clip(in_noise(f"take {n}", n % 18), noise=str(n % 18)) for n in range(72)]
    normal, faulty = ([heard(in_noise(f"new {n}", 100 + n, fault)) for n in range(50)] for fault in (0, 1))
    options = {"epochs": 40, "batch_size": 128, "learning_rate": 0.003, "stack": 1, "width": 64}
    mended, published = Autoencoder(**options), Autoencoder(**options, threshold_from="training")
    for model in (mended, published):
        model.fit(clips)
    assert np.array_equal(mended.network.parameters.flat, published.network.parameters.flat)

    def alarms(backend, model, *sets):
        detector = backend(model)
        detector.calibrate(clips)
        threshold = detector.threshold(np.array(detector.training_scores(clips)))
        return [np.mean([detector.score(each) > threshold for each in tests]) for tests in sets]

    for backend in (ReconstructionError, Mahalanobis):
        assert alarms(backend, published, normal) >= [0.9]
        false, true = alarms(backend, mended, normal, faulty[:10])
        assert (false <= 0.25, true) == (True, 1)


@pytest.mark.parametrize(("sittings", "unit"), [(1, "take"), (3, "series")])
def test_held_clips_meet_neither_their_unit_nor_their_noise_and_every_condition_stays(sittings, unit):
    clips = [
        clip(take=f"t{n // 2}", noise=f"z{n % 7}", speed=str(n // 36), series=f"{n // 36}-{n // 2 % sittings}")
        for n in range(72)
    ]
    held, kept = one_holding([*clips, clip(role="target", take="far", noise="y")])

    def units(own):
        return {it.take if unit == "take" else it.attributes.get("series") for it in own}

    assert len(held) >= 8 and len(kept) >= 24
    assert units(held).isdisjoint(units(kept))
    assert {it.noise_take for it in held}.isdisjoint(it.noise_take for it in kept)
    assert {it.attributes.get("speed") for it in kept} == {"0", "1", None}


def test_a_large_set_and_a_lone_clip_go_by_the_published_rule(monkeypatch):
    def is_rehearsed(count, **options):
        model = Autoencoder(**SMALL, **options)
        model.fit(training_set(count, 0))
        return model.rehearsal is not None

    monkeypatch.setattr(autoencoder, "REHEARSED_VECTORS", 40)
    assert [is_rehearsed(1), is_rehearsed(2), is_rehearsed(4)] == [False, True, False]
    assert is_rehearsed(4, threshold_from="held-out")


def test_a_training_that_is_killed_in_its_rehearsal_repeats_no_step_of_the_model(tmp_path, monkeypatch):
    clips, step, steps = training_set(12, 0), Trainer.step, []
    whole, stopped, resumed, restored = (Autoencoder(**SMALL) for _ in range(4))
    stopped.course, resumed.course = (Course(ArrayStore(tmp_path, 10**9), "0" * 64) for _ in range(2))
    whole.fit(clips)

    def dying(trainer, batch):
        steps.append(trainer.steps)
        if len(steps) == 11:
            raise KeyboardInterrupt
        step(trainer, batch)

    monkeypatch.setattr(Trainer, "step", dying)
    with pytest.raises(KeyboardInterrupt):
        stopped.fit(clips)
    resumed.fit(clips)
    assert steps == [*range(9), 0, 1, *range(9)]
    restored.restore(resumed.state())
    np.testing.assert_equal(restored.state(), whole.state())
    assert resumed.course.share() == 1
    resumed.course.finish()
    assert not list(tmp_path.glob("*.npz"))


def test_an_ensemble_raises_its_threshold_as_its_members_do():
    group, scores = Group("M", None, (None,), (None,)), np.arange(11.0)
    outcomes = {(name, 0, group): Outcome(scores, scores, at) for name, at in (("plain", 9), ("raised", 13))}
    fused = fuse(outcomes, ["plain", "raised"], np.array([0.75, 0.25]))["ensemble", 0, group]
    assert fused.threshold == pytest.approx(fused.test[10])


@pytest.mark.parametrize(
    ("shift", "warning"),
    [
        (-9, "normal test clips anomalous in Pump source (up to 100%), Pump target (up to 100%). Do not use"),
        (9, "too few anomalies for its AUC in Pump source (down to 0%), Pump target (down to 0%). Do not use"),
        (0, None),
    ],
)
def test_decisions_come_with_a_warning_if_the_threshold_is_far_off(bench, tmp_path, caplog, capsys, shift, warning):
    class Whistle(tb.Detector):
        def fit(self, clips):
            pass

        def score(self, clip):
            return np.log(np.abs(np.fft.rfft(clip.samples))[1550])

        def threshold(self, training_scores):
            return training_scores.max() + 0.5 + 2 * shift

    echo_scores(tb.score(bench, Whistle, submission=tmp_path / "sub", workers=1))
    for text in caplog.text, " ".join(capsys.readouterr().out.split()):
        assert warning in text if warning else "decisions" not in text
