import sys

import numpy as np
import pytest

from tests.builders import hum
from tests.programs import run
from toyadmos2_builder.audio.features import frame_count, log_mel, power_stft, stacked

SECONDS_BY_RATE = {16000: 10, 44100: 0.31, 8000: 0.128}
#: On its first import librosa compiles functions for 20 s, which its STFT and its mel filters never call.
BY_LIBROSA = """
import sys, librosa, numba, numpy as np
numba.vectorize = numba.guvectorize = lambda *signatures, **options: lambda function: function
for rate in sys.argv[1:]:
    power = np.abs(librosa.stft(np.load(f"{rate}.npy"), n_fft=1024, hop_length=512, pad_mode="reflect")) ** 2
    np.savez(rate, power=power, mel=librosa.filters.mel(sr=int(rate), n_fft=1024, n_mels=128) @ power)
"""


@pytest.fixture(scope="module")
def by_librosa(tmp_path_factory):
    folder = tmp_path_factory.mktemp("librosa")
    for rate, seconds in SECONDS_BY_RATE.items():
        np.save(folder / f"{rate}.npy", hum("a", seconds, rate))
    run(sys.executable, "-c", BY_LIBROSA, *SECONDS_BY_RATE, folder=folder)
    return folder


@pytest.mark.parametrize("rate", SECONDS_BY_RATE)
def test_log_mel_agrees_with_librosa(by_librosa, rate):
    samples = np.load(by_librosa / f"{rate}.npy")
    with np.load(by_librosa / f"{rate}.npz") as theirs:
        power, mel = theirs["power"], theirs["mel"]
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
