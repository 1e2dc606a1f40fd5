import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import mahalanobis

from tests.builders import hum
from tests.detectors.clips import heard, trained_on, training_set
from toyadmos2_builder.audio.features import log_mel, stacked
from toyadmos2_builder.detectors.base import DetectorError
from toyadmos2_builder.detectors.classic.autoencoder import Autoencoder, ReconstructionError, gamma_threshold
from toyadmos2_builder.detectors.classic.mahalanobis import Mahalanobis
from toyadmos2_builder.detectors.classic.mahalanobis_smote import BlendedVectors
from toyadmos2_builder.detectors.classic.vectors import Vectors

pytestmark = pytest.mark.usefixtures("no_feature_cache")


@pytest.fixture(scope="module")
def clips():
    return training_set(source=8, target=6, seconds=1.5)


@pytest.fixture(scope="module")
def model(clips):
    model = Autoencoder(epochs=2)
    model.fit(clips)
    return model


def test_the_default_is_the_2020_baseline():
    model = Autoencoder()
    assert model.widths == (640, 128, 128, 128, 128, 8, 128, 128, 128, 128, 640)
    assert (model.epochs, model.batch_size, model.learning_rate) == (100, 512, 0.001)
    assert model.effort([160_000] * 1000).seconds > 0


def test_vectors_never_cross_clips_of_unequal_length():
    clips = [np.random.default_rng(n).random((n, 3), np.float32) for n in (7, 2, 5, 12)]
    vectors = Vectors(clips, 5)
    expected = [frames[start : start + 5].ravel() for frames in clips for start in range(len(frames) - 4)]
    np.testing.assert_array_equal(vectors.gather(np.arange(len(vectors))), expected)


def test_the_score_is_the_mean_squared_error_also_of_a_long_clip(model):
    samples = np.tile(hum("long", 1), 140)
    vectors = stacked(log_mel(samples, 16000), 5)
    expected = np.mean((vectors - model.network.reconstruct(vectors)) ** 2, dtype=np.float64)
    assert ReconstructionError(model).score(heard(samples)) == pytest.approx(expected, rel=1e-5)


def test_seeds_repeat_and_differ_and_a_restored_model_is_the_same(model, clips):
    again, other, restored = (
        Autoencoder(epochs=2),
        Autoencoder(1, epochs=2, threshold_from="training"),
        Autoencoder(epochs=2),
    )
    again.fit(clips)
    other.fit(clips)
    restored.restore(model.state())
    first, *rest = (ReconstructionError(each).score(clips[0]) for each in (model, again, restored, other))
    assert [score == first for score in rest] == [True, True, False]


def test_after_few_steps_batch_norm_has_the_training_vectors_statistics(model, clips):
    vectors = np.concatenate([stacked(log_mel(clip.samples, 16000), 5) for clip in clips])
    first = vectors @ model.network.parameters.hidden[0].weights.T
    np.testing.assert_allclose(model.network.statistics[:, :128], [first.mean(0), first.var(0)], rtol=1e-3, atol=1e-3)


def test_a_network_that_stays_at_the_mean_has_not_learned_unless_there_is_only_silence(model, clips):
    still, silent = Autoencoder(epochs=1, learning_rate=1e-9), Autoencoder(epochs=1)
    still.fit(clips[:2])
    silent.fit([trained_on(np.zeros(4000))])
    assert (model.learned, still.learned, silent.learned) == (True, False, True)


def test_a_last_batch_of_one_is_left_out():
    model = Autoencoder(epochs=3, batch_size=4)
    assert model.lesson(Vectors([np.random.default_rng(0).random((13, 128))], 5)).learn()["steps"] == 6


def test_too_little_audio_is_an_error(model):
    with pytest.raises(DetectorError, match="batch norm needs two"):
        Autoencoder().fit([trained_on(hum("a")[:2048])])
    with pytest.raises(DetectorError, match="under 2,048 samples"):
        ReconstructionError(model).score(heard(hum("a")[:2047]))


@pytest.mark.parametrize("distance", ["clip", "frame"])
def test_mahalanobis_agrees_with_scipy(model, clips, distance):
    def frames(clip):
        vectors = stacked(log_mel(clip.samples, 16000), 5)
        return (vectors - model.network.reconstruct(vectors)).reshape(-1, 128).astype(float)

    detector = Mahalanobis(model, distance)
    detector.calibrate(clips)
    domains = [np.concatenate([frames(clip) for clip in part]) for part in (clips[:8], clips[8:])]
    inverses = [np.linalg.inv(np.cov(residuals.T)) for residuals in domains]
    for pitch in (200, 330):
        clip = heard(hum("new", 0.3, pitch=pitch))
        points = [frames(clip).mean(axis=0)] if distance == "clip" else frames(clip)
        each = [np.mean([mahalanobis(x, np.zeros(128), inverse) ** 2 for x in points]) for inverse in inverses]
        assert detector.score(clip) == pytest.approx(min(each), rel=1e-3)


def test_smote_fills_the_target_to_a_fifth_and_adds_as_many_mixtures():
    source, target = np.random.default_rng(0).random((200, 1)), 100 + np.arange(10.0)[:, None] ** 2
    vectors = BlendedVectors([source, target], 1, [False, True], np.random.default_rng(0))
    real, smote, mixed = np.split(vectors.gather(np.arange(len(vectors))).ravel(), [210, 240])
    np.testing.assert_allclose(real, np.append(source, target), rtol=1e-6)
    assert len(mixed) == 30
    assert ((smote > 100) & (smote < 181)).all()
    assert not np.isin(smote, target).any()
    assert mixed.min() < 30
    assert ((mixed > 0) & (mixed < 181)).all()


@pytest.mark.parametrize(("is_target", "count"), [([False, False], 21), ([True, True], 21), ([False, True], 27)])
def test_smote_copes_with_no_source_no_target_and_one_target_vector(is_target, count):
    vectors = BlendedVectors([np.zeros((20, 2)), np.ones((1, 2))], 1, is_target, np.random.default_rng(0))
    assert vectors.gather(np.arange(len(vectors))).shape == (count, 2)


def test_the_threshold_is_the_gamma_distributions_quantile():
    truth = stats.gamma(4, loc=9, scale=0.5)
    assert gamma_threshold(truth.rvs(3000, random_state=0)) == pytest.approx(truth.ppf(0.9), rel=0.01)


@pytest.mark.parametrize("scores", [[3.0], [2.0, 2.0, 2.0], [1.0, 2.0], [1.0] * 20 + [1.001, 1e6]])
def test_a_threshold_stays_among_awkward_scores(scores):
    assert np.quantile(scores, 0.8) <= gamma_threshold(np.array(scores)) <= max(scores)
