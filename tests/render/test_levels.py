"""The level, offsets and bits."""

import shutil

import numpy as np
import pytest
import soundfile

import toyadmos2_builder as tb
from tests.builders import hum, small_corpus, small_spec, write_sound
from tests.render.helpers import assert_recomputes, content_id, corpus_of, hiss, quick_build, spec_of, tone


def snr_in_the_wav(benchmark, row):
    """The machine is a 1 kHz tone, so whatever else varies is noise."""
    samples = soundfile.read(benchmark.folder / row.path)[0]
    phase = 2 * np.pi * 1000 * np.arange(len(samples)) / row.sample_rate
    basis = np.stack([np.sin(phase), np.cos(phase), np.ones(len(samples))], axis=1)
    fit = np.linalg.lstsq(basis, samples)[0]
    return 10 * np.log10((fit[:2] ** 2).sum() / 2 / (samples - basis @ fit).var())


@pytest.mark.parametrize("level", ["source", "corpus", "clip"])
@pytest.mark.parametrize("subtype", ["FLOAT", "PCM_16"])
@pytest.mark.parametrize(("machine", "noise"), [(10, 0), (0, 10)])
def test_an_offset_leaves_the_snr_as_it_is(tmp_path, level, subtype, machine, noise):
    signal = tone(1000, 0.02 * np.sqrt(2), 2, 16000) + 0.02 * machine
    corpus = corpus_of(tmp_path / "c", [signal], [hiss(0, 64000, 0.02) + 0.02 * noise], 16000, subtype=subtype)
    benchmark = quick_build(spec_of(snr_db=[6], mix={"level": level}), corpus, tmp_path / "out").benchmark
    (row,) = benchmark.clips.itertuples()
    assert (snr_in_the_wav(benchmark, row), row.measured_snr_db) == pytest.approx((6, 6), abs=0.1)
    assert row.noise_offset == pytest.approx([0.02 * noise], abs=1e-3)
    assert row.signal_offset == pytest.approx([0.02 * machine * (level == "clip")], abs=1e-4)
    assert_recomputes(benchmark, corpus)


def test_constant_noise_is_silent(tmp_path):
    corpus = corpus_of(tmp_path / "c", [tone(1000)], [np.full(48000, 0.1)] * 2)
    with pytest.raises(tb.BuilderError, match="is silent"):
        quick_build(spec_of(snr_db=[0]), corpus, tmp_path / "out")


@pytest.mark.parametrize("level", ["source", "clip"])
def test_files_that_the_spec_does_not_select_change_nothing(tmp_path, level):
    corpus = small_corpus(tmp_path / "c", seconds=0.1)
    before = quick_build(small_spec(), corpus, tmp_path / "a", overrides=f"mix.level={level}").benchmark
    write_sound(corpus / "loud.wav", 10 * hum("loud"))
    with open(corpus / "recordings.csv", "a") as index:
        index.write("loud.wav,Pump,normal,,9,\n")
    after = quick_build(small_spec(), corpus, tmp_path / "b", overrides=f"mix.level={level}").benchmark
    assert after.content_id == before.content_id
    training = before.clips.query("split == 'train' and role == 'source' and snr_db == 0")
    assert before.clips.level_rms.max() == pytest.approx(training.signal_rms.mean())


def test_the_level_of_cuts_is_that_of_the_cuts_that_train(tmp_path):
    ramps = [hiss(n, (96000, 2)) * np.linspace(0.1, 2, 96000)[:, None] * [1, 0.3] for n in range(3)]
    corpus = corpus_of(tmp_path / "c", ramps, [hiss(9, 96000)])
    for channels in ("separate", "stack"):
        spec = spec_of(3, 2, [0], audio={"clip_seconds": 0.3, "channels": channels})
        clips = quick_build(spec, corpus, tmp_path / channels).benchmark.clips
        assert clips.level_rms[0] == pytest.approx(clips.query("split == 'train'").signal_rms.mean())


@pytest.mark.parametrize(
    ("peak", "snr", "loss"), [(0.002, 40, "would move its SNR"), (0.00005, "clean", "would lose what it holds")]
)
def test_a_build_that_needs_24_bits_says_so_and_then_has_them(tmp_path, peak, snr, loss):
    corpus = corpus_of(tmp_path / "c", [tone(1000, peak, 2.0000625, 16000)], [hiss(0, 80000)], 16000, subtype="PCM_24")
    with pytest.raises(tb.BuilderError, match=f"{loss}.*audio.bits: 24"):
        quick_build(spec_of(snr_db=[snr]), corpus, tmp_path / "out")
    benchmark = quick_build(spec_of(snr_db=[snr]), corpus, tmp_path / "out", overrides="audio.bits=24").benchmark
    (row,) = benchmark.clips.itertuples()
    assert (soundfile.info(benchmark.folder / row.path).subtype, row.frames % 2) == ("PCM_24", 1)
    assert (
        snr_in_the_wav(benchmark, row) == pytest.approx(snr, abs=0.1)
        if snr != "clean"
        else snr_in_the_wav(benchmark, row) > 50
    )
    assert np.array_equal(benchmark.audio(row.path), soundfile.read(benchmark.folder / row.path, dtype="float32")[0])
    assert_recomputes(benchmark, corpus)


def test_24_bits_go_through_every_command(tmp_path):
    corpus, spec = small_corpus(tmp_path / "c", seconds=0.1001), small_spec(audio={"bits": 24})
    spec["publish"] = {
        "licence": "MIT",
        "creators": [{"name": "Lab"}],
        "sources": [{"paths": "**", "redistribute": True}],
    }
    built = tb.build(spec, corpus, tmp_path / "out", overrides="baseline={detector: knn}", workers=1)
    assert tb.validate(tmp_path / "out").ok
    assert built.scores.leaderboard.auc[0] > 0.7
    exported = tb.export(built.benchmark, tmp_path / "tree", layout="dcase2022", snr=0)
    file, path = exported.files[["file", "path"]].iloc[0]
    assert (tmp_path / "tree" / file).read_bytes() == (tmp_path / "out" / path).read_bytes()
    for shard in tb.publish(built.benchmark, dry_run=True).release.folder.glob("audio.*.zip"):
        shutil.unpack_archive(shard, tmp_path / "unpacked")
    assert (tmp_path / "unpacked" / path).read_bytes() == (tmp_path / "out" / path).read_bytes()
    assert content_id(tmp_path / "out/manifest.parquet", corpus, tmp_path / "again") == built.benchmark.content_id


def test_only_a_simulated_corpus_that_is_heard_counts(tmp_path):
    corpus = small_corpus(tmp_path / "c", seconds=0.1)
    toys = tb.simulate(
        tmp_path / "toys", machines=["ToyCar"], models=["B"], speeds=[1], microphones=[1], seconds=0.1, workers=1
    )
    assert not quick_build(small_spec(), [corpus, f"toys={toys.folder}"], tmp_path / "a").benchmark.manifest.metadata[
        "simulated"
    ]
    spec = {**small_spec(), "machines": {"ToyCar": {"source": {"noise": "N1", "train": 2, "test": 0}}}}
    assert quick_build(spec, [corpus, f"toys={toys.folder}"], tmp_path / "b").benchmark.manifest.metadata["simulated"]
