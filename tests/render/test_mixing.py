import shutil

import numpy as np
import pytest
import resampy

from tests.render.helpers import assert_recomputes, corpus_of, hiss, parts_of, quick_build, rms, spec_of, tone
from toyadmos2_builder.base.errors import AudioError, PlanError
from toyadmos2_builder.render import jobs, reader

SWEEP = ("clean", 6, 0, -6)


def decibels(ratio):
    return 20 * np.log10(ratio)


@pytest.mark.parametrize(
    ("rate", "noise_rate", "noise_frames", "audio", "mix"),
    [
        (48000, 48000, 60000, {}, {}),
        (48000, 44100, 9000, {"clip_seconds": 0.2}, {"gain": "balanced"}),
        (16000, 48000, 90000, {"channels": "stack"}, {"level": "clip"}),
        (44100, 8000, 3001, {"sample_rate": 22050}, {"level": 0.3}),
    ],
)
def test_a_row_describes_its_wav(tmp_path, rate, noise_rate, noise_frames, audio, mix):
    signals = [hiss(seed, (rate // 2 + seed, 2), 0.02 * (1 + seed)) for seed in range(4)]
    corpus = corpus_of(tmp_path / "c", signals, [hiss(9 + n, (noise_frames, 2)) for n in range(3)], rate, noise_rate)
    benchmark = quick_build(
        spec_of(2, 2, SWEEP, {"level": "corpus", **mix}, audio=audio), corpus, tmp_path / "out"
    ).benchmark

    assert_recomputes(benchmark, corpus)
    level = mix.get("level") if mix.get("level") == 0.3 else np.mean([c.std() for s in signals for c in s.T])
    if mix.get("level") == "clip":
        level = np.mean(
            [parts_of(row, corpus)[0].std() for row in benchmark.clips.query("split == 'train'").itertuples()]
        )
    for row in benchmark.clips.dropna(subset="snr_db").itertuples():
        signal, noise = parts_of(row, corpus)
        heard = rms(signal) if mix.get("level") == "clip" else level
        assert decibels(row.signal_gain * heard / (row.noise_gain * rms(noise))) == pytest.approx(row.snr_db, abs=1e-4)
        if "gain" in mix:
            assert row.signal_gain + row.noise_gain == pytest.approx(row.peak_scale)
        elif mix.get("level") == "clip":
            assert row.signal_gain * rms(signal) == pytest.approx(level * row.peak_scale, rel=1e-4)
        else:
            assert row.signal_gain == row.peak_scale


def test_all_snrs_share_their_clips_and_noise(tmp_path):
    corpus = corpus_of(tmp_path / "c", [hiss(n) for n in range(4)], [hiss(9, 200000)])
    clips = quick_build(spec_of(2, 2, (6, 0, -6)), corpus, tmp_path / "out").benchmark.clips
    assert len(clips) == 3 * len(clips.drop_duplicates(["clip_id", "take", "start", "noise_take", "noise_start"]))


def test_an_offset_shifts_a_domains_snr(tmp_path):
    corpus = corpus_of(tmp_path / "c", [tone(300)], [tone(1000), tone(2000)])
    spec = spec_of(snr_db=[6])
    spec["machines"]["M"]["source"]["snr_offset_db"] = -10
    row = quick_build(spec, corpus, tmp_path / "out").benchmark.clips.iloc[0]
    assert (row.snr_db, row.snr_offset_db, round(row.measured_snr_db, 2)) == (6, -10, -4)


def test_the_snr_holds_for_a_sine_under_sparse_clicks(tmp_path):
    clicks = np.zeros(48000)
    clicks[::5000] = 0.5
    corpus = corpus_of(tmp_path / "c", [tone(440, 0.01)], [clicks])
    for row in quick_build(spec_of(snr_db=(-6, 0, 6)), corpus, tmp_path / "out").benchmark.clips.itertuples():
        signal, noise = parts_of(row, corpus)
        assert decibels(rms(row.signal_gain * signal) / rms(row.noise_gain * noise)) == pytest.approx(
            row.snr_db, abs=0.05
        )


def test_the_measured_snr_shows_what_downsampling_removed(tmp_path):
    corpus = corpus_of(tmp_path / "c", [tone(440)], [tone(1000, seconds=1) + tone(12000, seconds=1)])
    row = quick_build(spec_of(snr_db=[0]), corpus, tmp_path / "out").benchmark.clips.iloc[0]
    assert row.level_rms / (row.noise_gain * row.noise_rms) == pytest.approx(1)
    assert row.measured_snr_db == pytest.approx(3.01, abs=0.02)


@pytest.mark.parametrize(("signal", "snr"), [(tone(440, 0.9), -12), (np.sign(tone(200)), "clean")])
def test_a_clip_past_full_scale_is_scaled_down_whole(tmp_path, cli, signal, snr):
    corpus = corpus_of(tmp_path / "c", [signal], [hiss(1, 60000)])
    benchmark = quick_build(spec_of(snr_db=[snr]), corpus, tmp_path / "out").benchmark
    row = benchmark.clips.iloc[0]
    assert row.signal_gain == row.peak_scale < 1
    assert np.abs(benchmark.audio(row)).max() == 32767 / 32768
    assert_recomputes(benchmark, corpus)
    again = cli(
        "build", tmp_path / "out/spec.yaml", "--corpus", corpus, "--out", tmp_path / "out", "--no-score", "--workers", 1
    )
    assert "Scaled down to stay under full scale: 1 " in again.stdout


def test_a_clean_clip_at_its_own_rate_keeps_every_sample(tmp_path):
    pcm = np.array([-32768, 32767, 0, -1, 1] * 100, np.int16)
    corpus = corpus_of(tmp_path / "c", [pcm], rate=16000, subtype="PCM_16")
    benchmark = quick_build(spec_of(), corpus, tmp_path / "out").benchmark
    assert np.array_equal(benchmark.audio(benchmark.clips.iloc[0]) * 32768, pcm)


def test_halves_round_to_even(tmp_path):
    corpus = corpus_of(tmp_path / "c", [np.array([0.5, 1.5, 2.5, -0.5, -1.5, 900]) / 32768], rate=16000)
    benchmark = quick_build(spec_of(), corpus, tmp_path / "out").benchmark
    assert list(benchmark.audio(benchmark.clips.iloc[0]) * 32768) == [0, 2, 2, 0, -2, 900]


def test_resampy_is_a_choice(tmp_path):
    signal = hiss(0, 4802).astype(np.float32)
    spec = spec_of(audio={"resampler": "resampy"})
    benchmark = quick_build(spec, corpus_of(tmp_path / "c", [signal]), tmp_path / "out").benchmark
    samples = benchmark.audio(benchmark.clips.iloc[0])
    assert len(samples) == benchmark.clips.frames[0] == 1601
    assert np.abs(samples[:1600] - resampy.resample(signal.astype(float), 48000, 16000)).max() <= 0.501 / 32768


@pytest.mark.parametrize("layout", ["WAVEX", "RF64"])
def test_each_channel_of_a_24_bit_file_keeps_its_tone_level_and_length(tmp_path, layout):
    sound = np.stack([tone(500 * channel, 0.1 * channel) for channel in range(1, 9)], axis=1)
    corpus = corpus_of(tmp_path / "c", [sound], format=layout, subtype="PCM_24")
    benchmark = quick_build(spec_of(), corpus, tmp_path / "out").benchmark
    assert len(benchmark.clips) == 8
    for row in benchmark.clips.itertuples():
        samples, (channel,) = benchmark.audio(row), row.channel
        assert (len(samples), 2 * np.abs(np.fft.rfft(samples)).argmax()) == (8000, 500 * channel)
        assert rms(samples) == pytest.approx(0.1 * channel / np.sqrt(2), rel=1e-3)


def test_silent_noise_is_never_drawn(tmp_path):
    burst = np.zeros(400000)
    burst[390000:] = hiss(8, 10000)
    noises = [np.zeros(30000), np.full(30000, 1e-9), *(np.roll(burst, -70000 * n) for n in range(6))]
    corpus = corpus_of(tmp_path / "c", [hiss(n) for n in range(12)], noises)
    benchmark = quick_build(spec_of(6, 6, ("clean", 0)), corpus, tmp_path / "a").benchmark
    noisy = benchmark.clips.dropna(subset="snr_db")
    assert len(noisy) == 12
    assert not set(noisy.noise_take) & {"n0.wav", "n1.wav"}
    assert np.isfinite(noisy.measured_snr_db).all()
    assert_recomputes(benchmark, corpus)
    again = quick_build(spec_of(6, 6, ("clean", 0)), corpus, tmp_path / "a")
    assert (again.rendered, again.benchmark.content_id) == (0, benchmark.content_id)


@pytest.mark.parametrize("silent", [0, 1])
def test_a_side_with_only_silent_noise_shares_the_other_sides(tmp_path, silent):
    noises = [np.zeros(90000) if number == silent else hiss(9, 90000) for number in range(2)]
    corpus = corpus_of(tmp_path / "c", [hiss(0), hiss(1)], noises)
    result = quick_build(spec_of(1, 1, (0,)), corpus, tmp_path / "out")
    clips = result.benchmark.clips.set_index("split")
    assert set(clips.noise_take) == {f"n{1 - silent}.wav"}
    assert clips.noise_start["train"] + clips.noise_frames["train"] <= 45000 <= clips.noise_start["test"]
    assert (
        quick_build(spec_of(1, 1, (0,)), corpus, tmp_path / "out").benchmark.content_id == result.benchmark.content_id
    )


def test_only_silent_noise_is_an_error_and_writes_nothing(tmp_path):
    corpus = corpus_of(tmp_path / "c", [hiss(0), hiss(1)], [np.zeros(90000), np.zeros(80000)])
    with pytest.raises(PlanError, match=r"No usable 'n' noise is left.*n\d\.wav"):
        quick_build(spec_of(1, 1, ("clean", 0)), corpus, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_silent_clip_cannot_be_brought_to_a_level(tmp_path):
    corpus = corpus_of(tmp_path / "c", [hiss(0), np.zeros(24000)])
    with pytest.raises(AudioError, match=r"m1\.wav is silent"):
        quick_build(spec_of(mix={"level": "clip"}), corpus, tmp_path / "out")


@pytest.mark.parametrize("zipped", [False, True])
def test_long_recordings_are_read_in_parts_with_the_same_result(tmp_path, monkeypatch, zipped):
    corpus = corpus_of(tmp_path / "c", [hiss(n, (48000, 3)) for n in range(2)], [hiss(5, (99000, 2))])
    spec = spec_of(4, 4, ("clean", 0), audio={"clip_seconds": 0.25})
    whole = quick_build(spec, corpus, tmp_path / "a").benchmark
    if zipped:
        shutil.make_archive(tmp_path / "z/all", "zip", corpus)
    for module in (jobs, reader):
        monkeypatch.setattr(module, "LONG_SAMPLES", 10000)
    monkeypatch.setattr(reader, "decode", None)
    parts = quick_build(spec, tmp_path / "z" if zipped else corpus, tmp_path / "b").benchmark
    assert parts.manifest.table.equals(whole.manifest.table)
    assert not (tmp_path / "b/.toyadmos2/spools").exists()


def test_a_cut_recording_is_decoded_once_for_all_its_clips_and_snrs(tmp_path, monkeypatch):
    corpus = corpus_of(tmp_path / "c", [hiss(0, 96000)], [hiss(1), hiss(2)])
    decoded, decode = [], reader.decode
    monkeypatch.setattr(reader, "decode", lambda source: decoded.append(source) or decode(source))
    assert quick_build(spec_of(snr_db=SWEEP, audio={"clip_seconds": 0.5}), corpus, tmp_path / "out").rendered == 16
    assert len(decoded) == len(set(decoded)) == 2


def test_silent_cuts_on_both_sides_are_a_warning_and_no_copy(tmp_path):
    corpus = corpus_of(tmp_path / "c", [np.append(hiss(n), np.zeros(24000)) for n in range(2)])
    result = quick_build(spec_of(2, 2, audio={"clip_seconds": 0.5}), corpus, tmp_path / "out")
    assert "silent-clips" in [finding.code for finding in result.validation.warnings]


def test_silent_noise_under_a_clip_that_two_domains_share(tmp_path):
    corpus = corpus_of(tmp_path / "c", [hiss(n) for n in range(4)], [np.zeros(30000), *map(hiss, range(5, 8))])
    spec = spec_of(2, 2, ("clean", 0))
    spec["machines"]["M"]["target"] = {"extends": "source", "snr_offset_db": -6, "train": 2}
    benchmark = quick_build(spec, corpus, tmp_path / "out").benchmark
    assert (len(benchmark.clips), "n0.wav" in set(benchmark.clips.noise_take)) == (16, False)
    assert_recomputes(benchmark, corpus)
