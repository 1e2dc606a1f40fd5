"""What every detector must do, and what `knn` and `twfr-gmm` compute."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

from tests.builders import hum
from tests.detectors.clips import heard, trained_on, training_set
from tests.detectors.making import make_detector
from tests.detectors.neural import tiny as neural
from toyadmos2_builder.audio.features import log_mel
from toyadmos2_builder.detectors.classic.knn import deviation_weighted_mean
from toyadmos2_builder.detectors.classic.twfr_gmm import ranked_mean
from toyadmos2_builder.detectors.registry import BUILT_IN, CONTROLS, ENSEMBLE, choose
from toyadmos2_builder.metrics.roc import auc
from toyadmos2_builder.scoring.fusion import fuse
from toyadmos2_builder.scoring.groups import Group
from toyadmos2_builder.scoring.jobs import Outcome

pytestmark = pytest.mark.usefixtures("no_feature_cache")
CORE = [name for name, (_, needs) in BUILT_IN.items() if not needs and name != ENSEMBLE]
TINY = {"epochs": 40, "batch_size": 64, "width": 32, "learning_rate": 0.1, "threshold_from": "training"}


def tiny(name, **options):
    if name in neural.TINY:
        return make_detector(name, **neural.TINY[name])
    if name == "far-mic":
        return make_detector(name, far=None)
    return make_detector(name, **({**TINY, **options} if "epochs" in choose(name).parameters else {}))


@cache
def fitted(name):
    clips, detector = neural.two_domains(24, 8), tiny(name)
    if name == "mahalanobis":
        detector.model = fitted("ae")[0].model
    elif name == "mdam-knn":
        detector.model = fitted("mdam-cosine")[0].model
    (detector.calibrate if name in ("mahalanobis", "mdam-knn") else detector.fit)(clips)
    return detector, clips


@cache
def samples_of(name, speed, fault):
    return neural.clip(name, speed=speed, fault=fault).samples


def scores(name, *sets):
    """The scores of one test set, split into its parts, each given as (name, count, fault) and from both domains."""
    clips = [heard(samples_of(f"{part} {n}", 1 + n % 2, fault)) for part, count, fault in sets for n in range(count)]
    found = ensemble_scores(clips) if name == ENSEMBLE else [fitted(name)[0].score(clip) for clip in clips]
    return np.split(np.array(found), np.cumsum([count for _, count, _ in sets])[:-1])


def ensemble_scores(clips, members=("ae", "knn", "twfr-gmm")):
    group, outcomes = Group("Pump", "clean", ("training",), ("test",)), {}
    for name in members:
        detector, training = fitted(name)
        test = [detector.score(clip) for clip in clips]
        outcomes[name, 0, group] = Outcome(np.array(detector.training_scores(training)), np.array(test), 0)
    return fuse(outcomes, members, np.full(len(members), 1 / len(members)))[ENSEMBLE, 0, group].test


@pytest.mark.parametrize("name", [name for name in BUILT_IN if name not in CONTROLS])
def test_a_planted_fault_is_found(name):
    assert auc(*scores(name, ("normal", 20, 0), ("faulty", 20, 0.5))) > 0.9


@pytest.mark.parametrize("name", BUILT_IN)
class TestEveryDetector:
    def test_it_is_at_chance_where_both_labels_are_one_distribution(self, name):
        # The AUC's standard error is 0.053 at this size.
        assert auc(*scores(name, ("normal", 60, 0), ("other", 60, 0))) == pytest.approx(0.5, abs=0.15)

    def test_a_score_does_not_depend_on_other_test_clips(self, name):
        (alone,) = scores(name, ("normal", 3, 0))
        np.testing.assert_allclose(scores(name, ("loud", 5, 5), ("normal", 3, 0))[1], alone, rtol=1e-12)


@pytest.mark.parametrize("name", CORE)
@pytest.mark.parametrize("copies", [1, 3])
def test_one_silent_training_clip_or_its_copies_give_finite_scores(name, copies):
    clips, detector = [trained_on(np.zeros(4000)) for _ in range(copies)], tiny(name, epochs=1, threshold_from="auto")
    detector.fit(clips)
    training = np.array(detector.training_scores(clips))
    assert np.isfinite([*training, detector.threshold(training), detector.score(heard(hum("a")))]).all()


@pytest.mark.parametrize("neighbours", [1, 3])
def test_knn_is_the_least_distance_over_the_local_spacing(neighbours):
    clips, detector, clip = training_set(9), make_detector("knn", neighbours=neighbours), heard(hum("new"))
    detector.fit(clips)
    point, *references = (log_mel(each.samples, 16000).mean(axis=0) for each in (clip, *clips))
    spacing = [np.mean(sorted(np.linalg.norm(y - z) for z in references)[1 : neighbours + 1]) for y in references]
    expected = min(np.linalg.norm(point - y) / rho for y, rho in zip(references, spacing, strict=True))
    assert detector.score(clip) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("neighbours", [1, 2, 20])
def test_knn_training_scores_equal_a_fit_without_the_take(neighbours):
    clips = [trained_on(hum(f"c{n}", 0.2), take=f"take{n // 2}") for n in range(7)]
    detector, without = (make_detector("knn", neighbours=neighbours) for _ in range(2))
    detector.fit(clips)
    for clip, score in zip(clips, detector.training_scores(clips), strict=True):
        without.fit([other for other in clips if other.take != clip.take])
        assert score == pytest.approx(without.score(clip))


def test_deviation_weighted_pooling_favours_the_frames_that_stand_out():
    frames = np.array([[0.0, 7], [0, 7], [0, 7], [4, 7]])
    # The distances from the mean are 1, 1, 1 and 3, so the weights are (4 / 3) ** 2 and 2 ** 2.
    np.testing.assert_allclose(deviation_weighted_mean(frames, 2), [4 * 4 / (3 * 16 / 9 + 4), 7])
    np.testing.assert_array_equal(deviation_weighted_mean(frames, 0), [1, 7])
    np.testing.assert_allclose(deviation_weighted_mean(frames[:1], 100), frames[0])


def test_knn_hears_a_click_better_with_emphasis():
    samples = hum("new", 2)
    samples[9000] = 2
    plain, weighted = (make_detector("knn", emphasis=emphasis) for emphasis in (0, 4))
    for detector in (plain, weighted):
        detector.fit(training_set(8, 0, seconds=2))
    assert weighted.score(heard(samples)) > 1.5 * plain.score(heard(samples))
    assert weighted.score(heard(hum("new", 2))) < 1.5


def test_ranked_mean_runs_from_the_maximum_to_the_mean():
    frames = np.array([[1.0, 8], [4, 2], [2, 4]])
    np.testing.assert_allclose(ranked_mean(frames, 0), [4, 8])
    np.testing.assert_allclose(ranked_mean(frames, 1), frames.mean(axis=0))
    np.testing.assert_allclose(ranked_mean(frames, 0.5), [(4 + 1 + 0.25) / 1.75, (8 + 2 + 0.5) / 1.75])


def test_twfr_gmm_is_the_best_components_density_and_its_threshold_passes_new_normals():
    clips, detector, clip = training_set(), make_detector("twfr-gmm"), heard(hum("new", 0.4))
    detector.fit(clips)
    point, mixture = ranked_mean(log_mel(clip.samples, 16000), 0.95), detector.mixture
    densities = map(stats.multivariate_normal, mixture.means_, mixture.covariances_)
    assert detector.score(clip) == pytest.approx(-max(density.logpdf(point) for density in densities))
    threshold = detector.threshold(detector.training_scores(clips))
    assert np.mean([detector.score(heard(hum(f"normal{n}", 0.4))) > threshold for n in range(30)]) < 0.3
