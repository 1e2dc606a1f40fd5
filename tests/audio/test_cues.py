"""Cues measure what was put into a sound whose truth is known, and nothing in a sound that has none."""

import numpy as np
import pytest
import soundfile
from scipy import signal

from toyadmos2_builder.audio.cues import CODECS, file_cues, sound_cues
from toyadmos2_builder.audio.decode import probe
from toyadmos2_builder.audio.fingerprint import words_of
from toyadmos2_builder.audio.likeness import likeness
from toyadmos2_builder.audio.source import Source

RATES = (8000, 16000, 44100, 48000)


def noise(rate, seconds=2, seed=0):
    return np.random.default_rng(seed).normal(0, 0.02, round(seconds * rate))


def tone(hertz, rate, seconds=2):
    return np.sqrt(2) * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def cues(sound, rate):
    return sound_cues(np.rint(sound * 2**15).astype(np.int16).reshape(len(sound), -1), rate)


def band(sound, rate, low, high):
    hertz = np.fft.rfftfreq(len(sound), 1 / rate)
    return np.fft.irfft(np.fft.rfft(sound) * ((hertz >= low) & (hertz <= high)))


@pytest.mark.parametrize("rate", RATES)
def test_a_machine_with_rumble_tones_a_resonance_and_knocks_shows_nothing(rate):
    for seed in range(5):
        rumble = signal.lfilter([0.05], [1, -0.999], noise(rate, seed=seed))
        sound = noise(rate, seed=seed) + rumble + 0.05 * (tone(49.2, rate) + tone(550, rate) + tone(1050, rate))
        sound += 8 * band(noise(rate, seed=9), rate, 2800, 3100) + 0.3 * (np.arange(2 * rate) % 5000 == 0)
        found = cues(sound, rate)
        assert abs(found.offset) <= found.offset_margin
        assert found.hum50_rms <= found.hum50_margin and found.hum60_rms <= found.hum60_margin
        assert (found.top_edge_hz, found.bottom_edge_hz) == (pytest.approx(rate / 2, rel=0.005), 0)
        assert (found.silence_seconds, found.flat_share, found.bits, found.weakest_channel_db) == (0, 0, 16, 0)


@pytest.mark.parametrize("rate", RATES)
def test_each_cue_has_the_size_that_was_put_in(rate):
    sound = noise(rate)
    found = cues(sound - 0.004 + 0.004 * tone(60.1, rate), rate)
    assert found.offset == pytest.approx(-0.004, rel=0.1) and found.offset_margin < 0.002
    assert found.hum60_rms == pytest.approx(0.004, rel=0.1) and found.hum60_margin < 0.002
    assert found.hum50_rms < found.hum50_margin
    found = cues(band(sound, rate, 300, 3400), rate)
    assert 3300 <= found.top_hz <= found.top_edge_hz <= 3550
    assert 150 <= found.bottom_edge_hz <= found.bottom_hz <= 350
    assert cues(0.7 * sound.clip(None, 0.04), rate).flat_share == pytest.approx((sound > 0.04).mean(), rel=0.35)
    assert cues(0.9 * np.rint(sound * 2**9) / 2**9, rate).bits == pytest.approx(10.15, abs=0.1)
    sound[rate : rate + rate // 100] = 0
    assert cues(sound + 0.001, rate).silence_seconds == pytest.approx(0.01, rel=0.03)


def test_a_long_flat_top_is_no_silence_and_a_sine_has_no_flat_top():
    found = cues((0.1 * tone(20, 16000)).clip(-0.05, 0.05), 16000)
    assert found.silence_seconds == 0 and found.flat_share > 0.7
    assert cues(0.1 * tone(217.3, 16000), 16000).flat_share == 0


def test_a_gentle_edge_that_two_clips_share_has_overlapping_bounds_at_any_level():
    sound = signal.sosfilt(signal.butter(8, 3000, fs=16000, output="sos"), noise(16000))
    found = [cues(gain * sound, 16000) for gain in (10, 1, 0.03, 0.01, 0.003)]
    assert max(each.top_hz for each in found) <= min(each.top_edge_hz for each in found) < 4500


def test_one_channel_is_enough_and_a_dead_one_is_measured():
    sound = np.stack([noise(16000), noise(16000, seed=1).clip(-0.02, 0.02) + 0.01, noise(16000, seed=2) / 100], axis=1)
    found = cues(sound, 16000)
    assert found.offset == pytest.approx(0.01, rel=0.05) and found.flat_share > 0.2
    assert found.weakest_channel_db == pytest.approx(-37, abs=0.5)


def test_the_type_of_the_samples_and_their_last_bits_do_not_matter():
    steps = np.rint((noise(16000).clip(-0.04, 1) + 0.003) * 2**15).astype(np.int16)[:, None]
    assert sound_cues(steps, 16000) == sound_cues(steps.astype(np.int32) << 16, 16000)
    assert sound_cues(steps, 16000) == sound_cues((steps / 2**15).astype(np.float32), 16000)
    sound = noise(48000)[:, None]
    assert sound_cues(sound, 48000) == sound_cues(np.nextafter(sound, 1), 48000)
    assert sound_cues(sound, 48000).bits == 24


@pytest.mark.parametrize("frames", [1, 2, 17, 600, 2100, 8000])
@pytest.mark.parametrize("rate", [100, 1000, 16000, 192000])
def test_any_clip_can_be_measured(frames, rate):
    for sound in (np.zeros(frames), np.full(frames, -1.0), np.resize([-1, 32767 / 32768], frames), noise(frames, 1)):
        with np.errstate(all="raise", under="ignore"):
            found = cues(sound, rate)
        assert all(figure is None or np.isfinite(figure) for figure in found)
        assert found.hum50_rms is None or frames >= 0.49 * rate


@pytest.mark.parametrize(
    ("name", "subtype", "codec", "bits"),
    [
        ("a.wav", "PCM_U8", "lossless", 8),
        ("a.flac", "PCM_S8", "lossless", 8),
        ("a.flac", "PCM_24", "lossless", 24),
        ("a.wav", "FLOAT", "lossless", 32),
        ("a.caf", "ALAC_20", "lossless", 20),
        ("a.wav", "ULAW", "ulaw", 0),
        ("a.wav", "IMA_ADPCM", "another lossy codec", 0),
        ("a.mp3", None, "mp3", 0),
        ("a.ogg", "OPUS", "opus", 0),
    ],
)
def test_what_a_file_states(tmp_path, name, subtype, codec, bits):
    soundfile.write(tmp_path / name, noise(16000).reshape(-1, 2), 16000, subtype)
    assert file_cues([probe(Source(str(tmp_path / name)))]) == (CODECS.index(codec), bits, 2)


@pytest.mark.parametrize("bits", [16, 24])
def test_als_states_the_depth_of_its_source(data, bits):
    assert file_cues([probe(Source(str(data / f"als/motor_{bits}bit.mp4")))]) == (0, bits, 1)


def test_likeness_finds_other_microphones_and_shifted_copies(monkeypatch):
    monkeypatch.setattr("toyadmos2_builder.audio.likeness._BLOCK_CLIPS", 4)
    sounds = [noise(16000, 6, seed) for seed in range(9)]
    for other in (1, 6):
        sounds[other] = signal.lfilter([0, 0, 1, 0.5], 1, sounds[0]) + sounds[other]
    sounds[8] = np.roll(sounds[3], 20_000)
    found = likeness([words_of(sound[:, None], 16000)[0] for sound in [*sounds, np.zeros(9000), np.zeros(9000)]])
    assert np.flatnonzero(found.surely).tolist() == np.flatnonzero(found.maybe).tolist() == [0, 1, 3, 6, 8]
