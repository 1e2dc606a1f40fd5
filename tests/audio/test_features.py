import librosa
import numpy as np
import pytest

from tests.builders import hum
from toyadmos2_builder.audio.features import frame_count, log_mel, power_stft, stacked


@pytest.mark.parametrize(("rate", "seconds"), [(16000, 10), (44100, 0.31), (8000, 0.128)])
def test_log_mel_agrees_with_librosa(rate, seconds):
    samples = hum("a", seconds, rate)
    power = np.abs(librosa.stft(samples, n_fft=1024, hop_length=512, pad_mode="reflect")) ** 2
    mel = librosa.filters.mel(sr=rate, n_fft=1024, n_mels=128) @ power
    ours = log_mel(samples, rate)
    assert ours.dtype == np.float32
    assert len(ours) == frame_count(len(samples))
    np.testing.assert_allclose(ours, 10 * np.log10(mel.T + 2.220446e-16), atol=0.01)
    np.testing.assert_allclose(power_stft(samples), power.T, rtol=1e-3, atol=1e-6)


def test_ten_seconds_give_309_vectors_frame_after_frame():
    frames = log_mel(hum("a", 10), 16000)
    vectors = stacked(frames, 5)
    assert vectors.shape == (309, 640)
    np.testing.assert_array_equal(vectors[308], frames[308:].ravel())
    assert stacked(frames[:3], 5).shape == (0, 640)


@pytest.mark.parametrize("length", [1, 511, 4000])
def test_silence_of_any_length_is_the_floor(length):
    np.testing.assert_allclose(log_mel(np.zeros(length), 16000), -156.536, atol=1e-3)
