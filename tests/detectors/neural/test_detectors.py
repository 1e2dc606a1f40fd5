"""The neural detectors as wholes: seeds, stored state, awkward clips, options and errors."""

import io
import random
from functools import partial

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist, squareform

from tests.detectors.making import make_detector
from tests.detectors.neural.tiny import TINY, clip, training_clip, two_domains
from toyadmos2_builder.detectors.base import Clip, DetectorError, TrainingClip
from toyadmos2_builder.detectors.neural import inputs

pytestmark = pytest.mark.usefixtures("no_feature_cache")
CLASSIFIERS = ["mdam-cosine", "xvector1d", "wavenet-xvector"]
MODELS = [*CLASSIFIERS, "nf-cdee"]


def tiny(name, seed=0, **options):
    return make_detector(name, seed, **{**TINY[name], "device": "cpu", **options})


def fitted(name, clips, seed=0, **options):
    detector = tiny(name, seed, **options)
    detector.fit(clips)
    return detector


def global_state():
    return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate(), torch.get_num_threads()


@pytest.mark.parametrize("name", MODELS)
def test_the_seed_alone_decides_the_scores(name, monkeypatch, request):
    clips, probe = two_domains(6, 2, seconds=0.25), clip("probe")
    first = fitted(name, clips, 2**128).score(probe)
    torch.rand(1)
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)
    before = global_state()
    monkeypatch.setattr(inputs, "HELD_BYTES", 0)
    assert fitted(name, clips, 2**128).score(probe) == first
    assert fitted(name, clips, 1).score(probe) != first
    assert global_state() == before


@pytest.mark.parametrize(
    ("name", "options"),
    [*((name, {}) for name in MODELS), ("xvector1d", {"norm": "autodial"}), ("mdam-knn", {"adaptive_scale": True})],
)
def test_a_stored_model_gives_the_same_scores(name, options):
    clips, probe, file = two_domains(6, 2, seconds=0.25), clip("probe", role="target"), io.BytesIO()
    first, second = fitted(name, clips, **options), tiny(name, **options)
    np.savez(file, **first.model.state())
    second.model.restore(dict(np.load(io.BytesIO(file.getvalue()))))
    second.calibrate(clips)
    assert second.score(probe) == first.score(probe)
    np.testing.assert_array_equal(second.training_scores(clips), first.training_scores(clips))


@pytest.mark.parametrize("rate", [8000, 44100])
@pytest.mark.parametrize("name", MODELS)
def test_any_lengths_at_any_rate(name, rate):
    lengths = [0.01, 0.3, 0.5, 0.77, 2]
    clips = [training_clip(str(n), seconds=s, rate=rate, machine="AB"[n % 2]) for n, s in enumerate(lengths)]
    detector = fitted(name, clips, epochs=1, batch_size=2)
    tests = [clip("test", seconds=seconds, rate=rate, machine="A", section="new") for seconds in (1 / rate, 0.5, 3)]
    tests.append(Clip(np.zeros(rate, np.float32).copy, rate, "B", "00"))
    assert np.isfinite([*map(detector.score, tests), *detector.training_scores(clips)]).all()


@pytest.mark.parametrize("name", MODELS)
def test_one_training_clip_a_machine_and_one_of_them_silent(name):
    silence = np.zeros(8000, np.float32).copy
    clips = [TrainingClip(silence, 16000, "A", "00", "source", "source"), training_clip("hum", machine="B")]
    clips = clips[:1] if name == "nf-cdee" else clips
    detector = fitted(name, clips)
    assert np.isfinite([detector.score(clip("hum", machine="A")), *detector.training_scores(clips)]).all()


@pytest.mark.parametrize("name", MODELS)
def test_a_fault_at_the_end_of_a_clip_longer_than_the_crops_is_heard(name):
    detector = fitted(name, two_domains())
    normal = clip("long", seconds=1.7).samples
    faulty = np.concatenate([normal[:-3000], clip("end", fault=2).samples[:3000]])
    assert detector.score(Clip(faulty.copy, 16000, "Pump", "00")) > detector.score(
        Clip(normal.copy, 16000, "Pump", "00")
    )


@pytest.mark.parametrize("name", TINY)
def test_thresholds_pass_most_new_normal_clips_though_training_has_twins(name):
    """Each take is there twice, as if from two microphones. Scored against its twin, it would set a threshold of 0."""
    clips = [
        training_clip(f"take {n}", speed=1 + n % 2, take=str(n), seconds=0.25) for n in range(24) for _ in range(2)
    ]
    detector = fitted(name, clips)
    threshold = detector.threshold(detector.training_scores(clips))
    passed = [detector.score(clip(f"new {n}", speed=1 + n % 2, seconds=0.25)) <= threshold for n in range(20)]
    assert np.mean(passed) > 0.5


def test_mdam_cosine_clusters_source_clips_and_keeps_each_target_clip():
    clips = two_domains()
    detector = fitted("mdam-cosine", clips, clusters=1)
    assert [detector.score(each) < 1e-9 for each in clips] == [each.role == "target" for each in clips]


def test_mdam_knn_scores_a_training_clip_by_the_nearest_clip_of_another_take():
    clips = [training_clip(str(n), speed=1 + n % 2, take=str(n // 3)) for n in range(12)]
    detector, takes = fitted("mdam-knn", clips), np.arange(12) // 3
    distances = squareform(pdist([detector.model.embedding(each) for each in clips], "cosine"))
    assert detector.training_scores(clips) == pytest.approx(np.where(takes[:, None] == takes, 2, distances).min(1))


def test_mdam_compares_a_clip_with_its_own_section():
    clips = [training_clip(str(n), speed=1 + n % 2, section=str(n % 2)) for n in range(8)]
    detector = fitted("mdam-knn", clips)
    own, other, unknown = (detector.score(Clip(clips[0].read, 16000, "Pump", section)) for section in "01x")
    assert own == unknown == pytest.approx(0, abs=1e-9)
    assert other > 0.01


@pytest.mark.parametrize("name", ["xvector1d", "wavenet-xvector"])
def test_sections_are_learned_and_scored_by_their_probability(name):
    clips = [training_clip(str(n), speed=1 + n % 2, section=str(n % 2)) for n in range(40)]
    detector = fitted(name, clips, epochs=8, min_classes=0)
    right, wrong = (detector.score(clip("new", section=section)) for section in "01")
    assert np.exp(-right) + np.exp(-wrong) == pytest.approx(1)
    assert np.exp(-right) > 0.9
    assert detector.training_scores(clips).max() < np.log(2)
    with pytest.raises(DetectorError, match=r"Section '2' of Pump has no training clips.*distance=mahalanobis"):
        detector.score(clip("new", section="2"))


def test_mdam_learns_its_classes():
    clips = [training_clip(str(n), speed=1 + n % 2, seconds=0.25) for n in range(12)]
    model = fitted("mdam-knn", clips, epochs=15, min_classes=0).model
    new = torch.tensor(np.stack([model.embedding(clip(f"new {n}", speed=1 + n, seconds=0.25)) for n in (0, 1)]))
    assert model.network.loss(new.float(), torch.eye(2)) < 0.5  # Chance is ln 2, and mixup keeps it modest.


def test_the_cosine_distance_finds_a_fault():
    detector = fitted("xvector1d", two_domains(24, 8), distance="cosine")
    normal, faulty = ([detector.score(clip(str(n), fault=fault)) for n in range(5)] for fault in (0, 0.5))
    assert 0 < np.median(normal) < np.median(faulty) < 1


def test_only_autodial_hears_the_domain_and_one_target_clip_is_enough():
    assert [name for name in TINY if tiny(name).uses_domain] == []
    detector = fitted("xvector1d", two_domains(12, 1), norm="autodial", batch_size=4, min_classes=0)
    assert detector.uses_domain
    assert detector.score(clip("new", role="source")) < detector.score(clip("new", role="target"))


def test_autodial_needs_both_domains():
    with pytest.raises(DetectorError, match=r"all 8 are source clips.*norm=batch"):
        fitted("xvector1d", two_domains(8, 0), norm="autodial")


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_one_class_is_an_error_if_no_speeds_may_make_more(name):
    with pytest.raises(DetectorError, match="all of one class"):
        fitted(name, two_domains(8, 0), min_classes=0)


def test_mdam_names_silence_as_the_fault_of_an_all_silent_training_set():
    clips = [TrainingClip(np.zeros(8000, np.float32).copy, 16000, machine, "00") for machine in "AABB"]
    with pytest.raises(DetectorError, match="All 4 training clips are silent"):
        fitted("mdam-knn", clips)


def test_divergence_is_an_error():
    with pytest.raises(DetectorError, match=r"diverged in epoch .* learning_rate"):
        fitted("nf-cdee", two_domains(), learning_rate=1e30)


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("nf-cdee", "epochs", 0),
        ("nf-cdee", "min_steps", 0),
        ("xvector1d", "min_classes", -1),
        ("nf-cdee", "spline_bins", 1),
        ("mdam-knn", "batch_size", 1),
        ("mdam-knn", "crop_seconds", 0),
        ("mdam-knn", "low_hz", 8000),
        ("mdam-cosine", "clusters", 0),
        ("xvector1d", "norm", "layer"),
        ("xvector1d", "margin", -1),
        ("wavenet-xvector", "layers", 40),
        ("wavenet-xvector", "front_kernel", 4),
    ],
)
def test_a_wrong_option_is_named(name, option, value):
    with pytest.raises(DetectorError, match=f"option {option} is .*; expected"):
        fitted(name, two_domains(), **{option: value})


def test_cuda_without_a_gpu_is_an_error_before_training(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(DetectorError, match="finds no GPU"):
        tiny("nf-cdee", device="cuda").effort([8000])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("name", MODELS)
def test_a_gpu_is_used_where_there_is_one(name):
    detector = fitted(name, two_domains(), device="auto")
    assert next(detector.model.network.parameters()).is_cuda
    assert detector.score(clip("new", fault=2)) > detector.score(clip("new"))
