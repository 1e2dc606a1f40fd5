"""A corpus with copies builds, with each copy on the side of its original."""

import shutil

import numpy as np
import pytest
import soundfile
import soxr

import toyadmos2_builder as tb
from tests.builders import write_index, write_sound
from tests.plan.workbooks import name, row, workbook
from tests.render.helpers import assert_recomputes, corpus_of, hiss, quick_build, spec_of
from toyadmos2_builder.audio.copies import find_copies
from toyadmos2_builder.audio.fingerprint import read_fingerprint, words_of
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.base.errors import PlanError
from toyadmos2_builder.render import copies, reader

RATE = 16000


def sound(seed, seconds=2):
    return hiss(seed, round(seconds * RATE))


def joined(benchmark):
    return [it["recordings"] for it in benchmark.manifest.metadata.get("copies", [])]


@pytest.fixture
def twinned(tmp_path):
    """Six sounds, and a twin of another kind for each."""
    root = tmp_path / "c"
    long = [sound(n, 3) for n in range(6)]
    first = [it[: 2 * RATE] for it in long]
    twins = {
        "0-gain.wav": (-0.3 * first[0], RATE),
        "1-rate.flac": (soxr.resample(first[1], RATE, 44100), 44100),
        "2-codec.mp3": (first[2], RATE),
        "3-codec.opus": (first[3], RATE),
        "4-cut.wav": (long[4][RATE - 77 :], RATE),
        "5-channels.wav": (np.stack([sound(9), first[5]], axis=1), RATE),
    }
    files = {f"{n}.wav": (it, RATE) for n, it in enumerate(first)} | twins
    for path, (samples, rate) in files.items():
        write_sound(root / path, samples, rate, **({"format": "OGG", "subtype": "OPUS"} if "opus" in path else {}))
    write_index(root, [{"path": path, "label": "normal", "machine": "M", "channel": 1} for path in files])
    return root, [[path, f"{path[0]}.wav"] for path in twins]


def test_twins_of_every_kind_are_one_take(twinned, tmp_path, monkeypatch):
    corpus, pairs = twinned
    result = quick_build(spec_of(6, 6), corpus, tmp_path / "out")
    clips = result.benchmark.clips
    assert joined(result.benchmark) == pairs
    assert clips.groupby(clips.recording.str[0].str[0])[["take", "split"]].nunique().eq(1).all(axis=None)
    assert tb.validate(tmp_path / "out", corpus=corpus).ok
    rebuilt = quick_build(tmp_path / "out/manifest.parquet", corpus, tmp_path / "rebuilt")
    assert rebuilt.benchmark.content_id == result.benchmark.content_id

    monkeypatch.setattr(reader, "decode", None)
    monkeypatch.setattr(copies, "read_fingerprint", None)
    again = quick_build(spec_of(6, 6), corpus, tmp_path / "out")
    assert (again.rendered, again.benchmark.manifest.metadata) == (0, result.benchmark.manifest.metadata)


def test_what_an_earlier_build_heard_changes_nothing(twinned, tmp_path):
    quick_build(spec_of(6, 6), twinned[0], tmp_path / "used")
    used, fresh = (quick_build(spec_of(3, 2), twinned[0], tmp_path / it).benchmark for it in ("used", "fresh"))
    assert used.manifest.metadata == fresh.manifest.metadata


def test_copies_join_their_series(tmp_path):
    corpus = corpus_of(tmp_path / "c", [*map(sound, range(7)), 0.5 * sound(0)], rate=RATE)
    rows = [{"path": f"m{n}.wav", "label": "normal", "machine": "M", "series": "ABCD"[n // 2]} for n in range(8)]
    write_index(corpus, rows)
    spec = spec_of(4, 4)
    spec["machines"]["M"]["source"]["select"] = {"series": [*"ABCD"]}
    spec["machines"]["M"]["source"]["balance"] = ["channel"]
    clips = quick_build(spec, corpus, tmp_path / "out").benchmark.clips
    assert clips.attr_series.value_counts().to_dict() == {"A": 4, "B": 2, "C": 2}


def test_a_spec_may_select_by_the_names_that_were_joined_and_a_copy_under_both_labels_is_named(tmp_path):
    corpus = corpus_of(tmp_path / "c", [sound(0), sound(1), 0.5 * sound(1)], rate=RATE)
    labels = ("normal", "normal", "anomaly")
    write_index(corpus, [{"path": f"m{n}.wav", "label": labels[n], "machine": "M"} for n in range(3)])
    spec = spec_of({"count": 1, "select": {"take": "m0.wav"}}, 1)
    spec["machines"]["M"]["source"]["test"]["anomaly"] = {"count": 1, "select": {"take": "m2.wav"}}
    assert "label-conflict" in [it.code for it in quick_build(spec, corpus, tmp_path / "out").validation.warnings]


def test_where_joined_takes_are_too_few_the_error_names_the_copies(tmp_path):
    """These are too short to be compared by their sound, so their hashes tell."""
    corpus = corpus_of(tmp_path / "c", [(hiss(0) * 32768).astype(np.int16)], subtype="PCM_16")
    soundfile.write(corpus / "other.flac", soundfile.read(corpus / "m0.wav", dtype="int16")[0], 48000)
    write_index(corpus, [{"path": path, "label": "normal", "machine": "M"} for path in ("m0.wav", "other.flac")])
    with pytest.raises(PlanError, match=r"(?s)are available.*copies of each other.*m0\.wav, other\.flac"):
        quick_build(spec_of(1, 1), corpus, tmp_path / "out")
    assert not (tmp_path / "out/manifest.parquet").exists()


def test_a_copy_of_the_only_noise_is_cut_where_its_original_is(tmp_path):
    corpus = corpus_of(tmp_path / "c", [hiss(0), hiss(1)], [hiss(2), hiss(3)])
    shutil.copy(corpus / "n0.wav", corpus / "n1.wav")
    clips = quick_build(spec_of(1, 1, [0]), corpus, tmp_path / "out").benchmark.clips.set_index("split")
    assert clips.noise_start["train"] + clips.noise_frames["train"] <= 12000 <= clips.noise_start["test"]


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_cuts_of_one_noise_give_the_sides_no_common_moment(tmp_path, seed):
    whole, step = sound(99, 24), 2 * RATE + 100
    starts = np.random.default_rng(seed).permutation(10) * step
    noises = [whole[start : start + 4 * RATE] for start in starts]
    corpus = corpus_of(tmp_path / "c", [sound(n, 1) for n in range(24)], noises, rate=RATE)
    benchmark = quick_build(spec_of(12, 12, [-12], seed=seed), corpus, tmp_path / "out").benchmark
    heard = {split: np.zeros(len(whole), bool) for split in ("train", "test")}
    for clip in benchmark.clips.itertuples():
        start = starts[int(clip.noise_recording[0][1])] + clip.noise_start
        heard[clip.split][start : start + clip.noise_frames] = True
    assert not (heard["train"] & heard["test"]).any()
    assert min(it.mean() for it in heard.values()) > 0.2
    assert_recomputes(benchmark, corpus)


@pytest.mark.parametrize("copy", [2, 3])
def test_a_workbook_cannot_draw_again_so_only_copies_on_one_side_build(tmp_path, copy):
    for number in (1, 2, 3):
        samples = 0.5 * sound(1) if number == copy else sound(number)
        write_sound(tmp_path / f"c/ToyCar/normal/CN031-carB1-speed1_mic1_{number:05}.wav", samples)
    requests = row("CN031", (name("train"), "[1]", 1, 2), (name("test"), "[1]", 1, 1))
    workbook({"Car": [requests]}).save(book := tmp_path / "book.xlsx")
    if copy == 2:
        assert quick_build(book, tmp_path / "c", tmp_path / "out").benchmark.clips["take"].nunique() == 2
    else:
        with pytest.raises(PlanError, match=r"(?s)both sides.*00001\.wav and .*00003\.wav"):
            quick_build(book, tmp_path / "c", tmp_path / "out")


def test_the_gears_copied_minute(data, tmp_path):
    patterns = [{"path": "normal/*_s1_{series}_*.flac", "machine": "M", "label": "normal"}]
    spec = spec_of(30, 20, corpus={"patterns": patterns})
    benchmark = quick_build(spec, data / "gears", tmp_path).benchmark
    assert joined(benchmark) == [[f"normal/splited0803_s1_{it}_{n}.flac" for it in (0, 25)] for n in range(5)]
    assert benchmark.clips.attr_series.nunique() == 9
    assert tb.validate(tmp_path).ok


def test_steady_tones_in_other_noise_and_shared_silence_are_no_copies():
    hum = 0.2 * np.sin(np.outer(np.arange(2 * RATE), np.arange(1, 19)) * 2 * np.pi * 100 / RATE).mean(axis=1)
    takes = [np.append(hum + 0.01 * sound(n), np.zeros(2 * RATE)) for n in range(60)]
    assert find_copies([words_of(it[:, None], RATE)[0] for it in takes], range(60)) == []


def test_a_hundred_copies_are_all_connected():
    prints = [words_of(sound(0, 3)[n * 50 :, None], RATE)[0] for n in range(100)]
    found = find_copies(prints, range(100))
    assert {place for match in found for place in match[:2]} == set(range(100))
    assert max(abs(it.lag_seconds - (it.first - it.second) * 50 / RATE) for it in found) < 0.04


def test_a_long_recording_has_the_same_words_block_by_block(tmp_path):
    samples = hiss(0, (700_000, 2)).astype(np.float32)
    write_sound(tmp_path / "a.wav", samples, 44100, subtype="FLOAT")
    assert np.array_equal(read_fingerprint(Source(str(tmp_path / "a.wav"))).words, words_of(samples, 44100))
