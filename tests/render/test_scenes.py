"""Scenes, from the spec to the samples."""

import base64
import io
import json
import shutil
import sys

import numpy as np
import pytest
import soundfile
from scipy import signal

import toyadmos2_builder as tb
from tests.builders import write_sound
from tests.checks.planting import codes, edited
from tests.render.helpers import content_id, corpus_of, hiss, quick_build, rms, spec_of, tone
from tests.render.recomputing import AROUND, parts, worst_steps
from toyadmos2_builder.audio.effects.room import simulated

RATE = 16000
ROOM = {
    "size_m": [4, 5.1, 2.7],
    "rt60_s": 0.25,
    "machine_at": [2, 2.5, 0.1],
    "noise_at": [[0.3, 0.3, 1.5], [3.6, 4.7, 1.5]],
    "microphones_at": [[2, 2.4, 0.05], [2, 1.8, 0.8]],
}
FULL = {
    "machine": [{"speed": {"between": [0.9, 1.1]}}, {"response": "r/a.wav"}],
    "noise": [[{"speed": 1.05}, {"response": "r/b.wav"}], [{"response": "r/c.wav"}, {"gain_db": -3}]],
    "microphone": [{"response": {"one_of": ["r/m1.wav", "r/m2.wav"]}}, {"highpass_hz": 100}, {"gain_db": -6}],
}


def ringing(seed, channels, frames=1500):
    return hiss(100 + seed, (frames, channels), 0.1) * np.exp(-np.arange(frames) / (frames / 5))[:, None]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    root = tmp_path_factory.mktemp("scenes")
    corpus_of(
        root, [hiss(n, 14000) + 0.002 for n in range(4)], [hiss(10 + n, 9000, 0.02 * (n + 1)) for n in range(5)], RATE
    )
    for seed, (name, channels) in enumerate({"a": 2, "b": 2, "c": 2, "m1": 1, "m2": 1, "three": 3}.items()):
        write_sound(root / f"r/{name}.wav", ringing(seed, channels), RATE, subtype="FLOAT")
    write_sound(root / "r/delay.wav", np.eye(38)[:, [0, 37]] * [1, 0.5], RATE, subtype="FLOAT")
    write_sound(root / "r/twins.wav", ringing(7, 1) * [1, 1], RATE, subtype="FLOAT")
    write_sound(root / "r/dead.wav", ringing(0, 2) * [1, 0], RATE)
    write_sound(root / "r/long.wav", hiss(0, 21000), 1000)
    return root


def staged(scene, train=4, normal=2, snr_db=("clean", 0), audio=None, mix=None, **domain):
    spec = spec_of(train, normal, snr_db, mix, audio={"clip_seconds": 0.3, **(audio or {})})
    spec["machines"]["M"]["source"] |= {"scene": scene, **domain}
    return spec


@pytest.mark.parametrize(
    ("scene", "options"),
    [
        (FULL, {"supplemental": {"noise": 2, "machine": 2}, "snr_offset_db": {"between": [-3, 3]}}),
        (FULL, {"audio": {"bits": 24, "sample_rate": 8000}, "mix": {"level": "clip", "gain": "balanced"}}),
        ({"machine": [{"response": "r/a.wav"}], "noise": [[{"lowpass_hz": 900}], []]}, {"audio": {"bits": 24}}),
        (
            {"machine": [{"speed": 1.25}], "microphone": [{"response": "r/a.wav"}]},
            {"audio": {"clip_seconds": None}, "train": 2},
        ),
        ({"machine": [{"response": "r/a.wav"}], "noise": [[{"response": "r/twins.wav"}]]}, {}),
        ({"room": ROOM}, {"noise": "white", "audio": {"bits": 24}, "supplemental": {"noise": 1}}),
    ],
)
def test_clips_recompute_from_their_rows_and_rebuild(corpus, tmp_path, scene, options):
    benchmark = quick_build(staged(scene, **options), corpus, tmp_path / "out").benchmark
    assert set(benchmark.clips.channels) == {2}
    assert worst_steps(benchmark, corpus) < (0.51 if benchmark.spec.bits == 16 else 2)
    assert tb.validate(benchmark, corpus=corpus, spec=benchmark.folder / "spec.yaml", workers=1).errors == ()
    assert content_id(benchmark.folder / "manifest.parquet", corpus, tmp_path / "again") == benchmark.content_id


@pytest.mark.parametrize("noise", [FULL["noise"], None])
def test_the_snr_holds_on_the_first_channel(corpus, tmp_path, noise):
    spec = staged(
        {"machine": FULL["machine"], "noise": noise},
        snr_db=["clean", -6],
        mix={"level": "clip"},
        snr_offset_db={"between": [-3, 3]},
    )
    benchmark = quick_build(spec, corpus, tmp_path).benchmark
    for _, (noisy, clean) in benchmark.clips.groupby("clip_id").path:
        machine, offset = benchmark.audio(clean), benchmark.clips.set_index("path").snr_offset_db[noisy]
        heard = 20 * np.log10(machine[:, 0].std() / (benchmark.audio(noisy) - machine)[:, 0].std())
        assert heard == pytest.approx(-6 + offset, abs=0.01)


def test_the_delay_between_channels_is_exact(corpus, tmp_path):
    benchmark = quick_build(
        staged({"machine": [{"response": "r/delay.wav"}]}, snr_db=["clean"]), corpus, tmp_path
    ).benchmark
    for row in benchmark.clips.itertuples():
        near, far = benchmark.audio(row).T
        assert np.abs(far[37:] - near[:-37] / 2).max() < 2**-15
        if row.start:
            before = soundfile.read(corpus / row.recording[0])[0][row.start - 37 : row.start]
            assert np.abs(far[:37] - before / 2).max() < 2**-15


def test_no_fade_tells_of_a_response_where_a_recording_starts(tmp_path):
    corpus = corpus_of(tmp_path / "c", [hiss(n, 8000) for n in range(12)], rate=RATE)
    write_sound(corpus / "hall.wav", ringing(0, 1, 12000), RATE, subtype="FLOAT")
    spec = staged({"machine": [{"response": "hall.wav"}]}, 12, 0, ["clean"], {"clip_seconds": None})
    benchmark = quick_build(spec, corpus, tmp_path / "out").benchmark
    clips = np.stack([benchmark.audio(path) for path in benchmark.clips.path])
    assert [rms(clips[:, :200]), rms(clips[:, -200:])] == pytest.approx([rms(clips)] * 2, rel=0.1)


@pytest.mark.parametrize("own_rate", [8000, 44100, 48000])
def test_a_response_of_another_rate_keeps_its_gain_and_delay(tmp_path, own_rate):
    sound = tone(300, rate=RATE) + tone(3000, rate=RATE)
    corpus = corpus_of(tmp_path / "c", [sound], rate=RATE)
    write_sound(corpus / "half.wav", np.array([0.5, 0]), own_rate, subtype="FLOAT")
    spec = staged({"microphone": [{"response": "half.wav"}]}, 1, 0, ["clean"], {"clip_seconds": None})
    benchmark = quick_build(spec, corpus, tmp_path / "out").benchmark
    assert np.abs(benchmark.audio(benchmark.clips.path[0]) - sound / 2)[200:-200].max() < 1e-4


def test_speed_moves_the_pitch_and_leaves_one_length(tmp_path):
    corpus = corpus_of(tmp_path / "c", [tone(1000, 0.1, 1.1, RATE) + hiss(n, 17600, 0.03) for n in range(4)], rate=RATE)
    spec = staged({"machine": [{"speed": {"one_of": [0.8, 1.1]}}]}, 4, 0, ["clean"], {"clip_seconds": None})
    benchmark = quick_build(spec, corpus, tmp_path / "out").benchmark
    pitches = [np.abs(np.fft.rfft(benchmark.audio(path), RATE)).argmax() for path in benchmark.clips.path]
    assert pitches == [round(1000 * json.loads(text)[0]["speed"]) for text in benchmark.clips.signal_effects]
    assert sorted(pitches) == [800, 800, 1100, 1100]
    assert benchmark.clips.frames.nunique() == 1


@pytest.mark.parametrize(
    "noises",
    [
        [hiss(20 + n, 9000, 0.003 * 3**n) for n in range(4)],
        [hiss(20, 9000)],
        [hiss(n, (9000, 1)) * [1, 0.7] for n in (20, 21)],
    ],
    ids=["mono", "one short file", "one channel twice"],
)
def test_no_two_channels_get_the_same_noise(tmp_path, noises):
    corpus = corpus_of(tmp_path / "c", [hiss(n, (6000, 2)) for n in range(3)], noises, RATE)
    benchmark = quick_build(staged(None, 2, 1, audio={"channels": "stack"}), corpus, tmp_path / "out").benchmark
    for _, (noisy, clean) in benchmark.clips.groupby("clip_id").path:
        left, right = (benchmark.audio(noisy) - benchmark.audio(clean)).T
        assert np.abs(signal.correlate(left, right)).max() < 0.15 * np.linalg.norm(left) * np.linalg.norm(right)
        assert left.std() == pytest.approx(right.std(), rel=0.01)
    assert worst_steps(benchmark, corpus) < 0.6


def test_a_loudspeaker_whose_noise_is_silent_gets_other_noise(tmp_path):
    noises = [
        hiss(20, 6000),
        np.zeros(6000),
        hiss(21, 6000),
        np.append(np.zeros(20000), hiss(22, 5000)),
        hiss(23, 6000),
    ]
    corpus = corpus_of(tmp_path / "c", [hiss(n, 10000) for n in range(5)], noises, RATE)
    clips = quick_build(staged({"noise": [[], []]}, 6, 4, [0]), corpus, tmp_path / "out").benchmark.clips
    assert min(clips.noise_rms.min(), clips.noise2_rms.min()) > 1e-3


@pytest.mark.parametrize(("colour", "slope"), [("white", 0), ("pink", -3.01), ("brown", -6.02)])
def test_generated_noise_has_its_slope_and_its_snr_at_the_output_rate(tmp_path, colour, slope):
    corpus = corpus_of(tmp_path / "c", [tone(100 * n + 200, seconds=2) + hiss(n, 96000, 0.005) for n in range(2)])
    spec = staged(None, 1, 1, audio={"clip_seconds": None, "bits": 24}, noise=colour, mix={"level": "clip"})
    benchmark = quick_build(spec, corpus, tmp_path / "out").benchmark
    noises = [
        benchmark.audio(noisy) - benchmark.audio(clean) for _, (noisy, clean) in benchmark.clips.groupby("clip_id").path
    ]
    hertz, power = signal.welch(noises[0], RATE, nperseg=1024)
    band = (hertz > 100) & (hertz < 6000)
    assert np.polyfit(np.log2(hertz[band]), 10 * np.log10(power[band]), 1)[0] == pytest.approx(slope, abs=0.15)
    assert benchmark.clips.measured_snr_db.dropna().tolist() == pytest.approx([0, 0], abs=0.1)
    assert abs(np.corrcoef(*np.diff(noises))[0, 1]) < 0.05


def test_supplemental_clips_hold_one_part_and_share_nothing_with_the_test(corpus, tmp_path):
    spec = staged(
        {"machine": [{"response": "r/a.wav"}]}, 2, 2, ["clean", 6, 0], supplemental={"noise": 3, "machine": 3}
    )
    benchmark = quick_build(spec, corpus, tmp_path).benchmark
    clips = benchmark.clips
    alone, clean, test, train = map(
        clips.query,
        ("label == 'noise'", "split == 'supplemental' and label == 'normal'", "split == 'test'", "split == 'train'"),
    )
    assert (len(alone), len(clean), clean.sha256.nunique()) == (6, 9, 3)
    assert set(clean["take"]).isdisjoint(test["take"]) and set(clean.sha256).isdisjoint(train.sha256)
    assert {*alone.noise_take, *alone.noise2_take}.isdisjoint({*test.noise_take, *test.noise2_take})
    for _, row in alone.iterrows():
        assert benchmark.audio(row).std(axis=0) == pytest.approx(row.level_rms / 10 ** (row.snr_db / 20), rel=0.01)
        assert parts(row, corpus, None)[1].shape == (row.frames + 2 * AROUND * RATE, 2)


def test_a_room_rings_as_long_as_stated_whatever_the_threads_and_rebuilds_without_its_library(
    corpus, tmp_path, monkeypatch
):
    import pyroomacoustics as pra

    benchmark = quick_build(staged({"room": ROOM}), corpus, tmp_path / "one").benchmark
    wavs = [soundfile.read(io.BytesIO(base64.b64decode(it)))[0] for it in benchmark.manifest.metadata["rooms"].values()]
    times = [pra.experimental.measure_rt60(channel, RATE, decay_db=30) for wav in wavs for channel in wav.T]
    assert times == pytest.approx([0.25] * 6, rel=0.15)

    simulated.cache_clear()
    monkeypatch.setitem(pra.parameters._constants, "num_threads", 5)
    assert (
        quick_build(staged({"room": ROOM}), corpus, tmp_path / "three", workers=3).benchmark.content_id
        == benchmark.content_id
    )

    simulated.cache_clear()
    monkeypatch.setitem(sys.modules, "pyroomacoustics", None)
    shutil.copy(benchmark.folder / "manifest.parquet", tmp_path)
    assert content_id(tmp_path / "manifest.parquet", corpus, tmp_path / "again") == benchmark.content_id
    with pytest.raises(tb.BuilderError, match="needs pyroomacoustics, from the 'room' extra"):
        tb.dry_run(staged({"room": ROOM}), corpus)


def test_a_changed_response_is_named_by_a_rebuild_and_by_diff_and_renders_again(corpus, tmp_path):
    corpus, spec = shutil.copytree(corpus, tmp_path / "c"), staged({"microphone": [{"response": "r/m1.wav"}]})
    quick_build(spec, corpus, tmp_path / "out")
    earlier = shutil.copy(tmp_path / "out/manifest.parquet", tmp_path)
    shutil.copy(corpus / "r/m2.wav", corpus / "r/m1.wav")
    with pytest.raises(tb.BuilderError, match=r"m1\.wav: its samples are not those in the manifest"):
        quick_build(earlier, corpus, tmp_path / "again")
    assert quick_build(spec, corpus, tmp_path / "out").rendered == 12
    assert "r/m1.wav" in tb.diff(earlier, tmp_path / "out").other_causes[0]


@pytest.mark.parametrize(
    ("scene", "line", "message"),
    [
        ("machine: [{response: r/aa.wav}]", 11, "the corpus has no file 'r/aa.wav'.*r/a.wav"),
        ("machine: [{response: r/dead.wav}]", 11, "silent on channel 2"),
        ("machine: [{response: r/long.wav}]", 11, "lasts 21.0 s; the limit for a response is 20 s"),
        ("machine: [{response: recordings.csv}]", 11, "recordings.csv"),
        ("machine: [{response: ../a.wav}]", 11, "expected a path within the corpus"),
        ("machine: [{response: {one_of: [r/a.wav, r/m1.wav]}}]", 11, "r/a.wav has 2 channels, and r/m1.wav has 1"),
        (
            "machine: [{response: r/a.wav}]\nmicrophone: [{response: r/three.wav}]",
            12,
            "has 3 channels, but the sound already has 2",
        ),
        ("noise:\n- [{response: r/a.wav}]", 12, "loudspeaker 1 reaches 2 microphones, and the machine reaches 1"),
        ("noise: [{response: r/a.wav}]", 11, "expected a list of up to 16 effects"),
        ("microphone: [{lowpass_hz: 8000}]", 11, "holds nothing above 8000 Hz"),
        ("microphone: [{speed: 2}]", 11, "a microphone does not change the speed"),
        ("microphone: [{gain_db: -6, highpass_hz: 50}]", 11, "expected one effect"),
        ("machine: [{highpass_hz: 50}, {speed: 2}]", 11, "must come first"),
        ("machine: [{speed: {between: [1.1, 0.9]}}]", 11, "Put the lower first"),
        ("machine: [{speed: {one_of: [1, 40]}}]", 11, "may be 40; expected a factor from 0.25 to 4"),
        ("machine: [{sped: 2}]", 11, "unknown key 'sped'.*speed"),
        ("room: {rt60_s: 0.3}", 11, "lacks size_m, machine_at, microphones_at"),
        (f"room: {ROOM | {'machine_at': [2, 5.5, 1]}}", 11, "not inside the room of 4 x 5.1 x 2.7 m"),
        (f"room: {ROOM | {'machine_at': [2, 1.8, 0.8]}}", 11, "within 0.01 m of the machine"),
        (f"room: {ROOM | {'rt60_s': 2.5}}", 11, "can be simulated up to 0.89 s"),
        (f"room: {json.dumps(ROOM | {'noise_at': None})}", 11, "lacks noise_at"),
        (f"room: {ROOM}\nnoise: [[], [], []]", 12, "has 3 chains, and room.noise_at has 2 positions"),
    ],
)
def test_a_fault_in_a_scene_is_named_with_its_line(corpus, tmp_path, scene, line, message):
    head = "spec_version: 1\nname: t\nmix: {snr_db: [0]}\nmachines:\n M:\n"
    head += "  source:\n   noise: n\n   train: 2\n   test: 0\n   scene:\n"
    (tmp_path / "spec.yaml").write_text(head + "".join(f"    {it}\n" for it in scene.split("\n")))
    with pytest.raises(tb.BuilderError, match=f"line {line}: .*{message}"):
        quick_build(tmp_path / "spec.yaml", corpus, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.fixture(scope="module")
def built(corpus, tmp_path_factory):
    spec = staged({"room": ROOM, "microphone": [{"gain_db": {"between": [-6, 0]}}]}, snr_db=[0])
    return quick_build(spec, corpus, tmp_path_factory.mktemp("built")).benchmark


@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("bad-value", {"microphone_effects": "[{"}),
        ("bad-value", {"microphone_effects": '[{"highpass_hz": 1e-09}]'}),
        ("bad-value", {"microphone_effects": json.dumps([{"response": "../a.wav", "sha256": "0" * 64, "rate": RATE}])}),
        ("bad-value", {"signal_effects": json.dumps([{"room": "0" * 64}])}),
        ("spec-mismatch", {"microphone_effects": '[{"gain_db": 3.0}]'}),
        ("spec-mismatch", {"microphone_effects": None}),
        ("gain", {"noise2_gain": 1e-3}),
    ],
)
def test_validate_finds_a_row_whose_scene_was_changed(built, tmp_path, code, change):
    edited(built.manifest, lambda rows: rows[0].update(change)).write(tmp_path / "m.parquet")
    assert code in codes(tb.validate(tmp_path / "m.parquet"))


def test_a_second_noise_that_training_has_heard_is_a_leak(built, tmp_path):
    def edit(rows):
        rows[0] |= {f"noise2_{name}": rows[-1][f"noise_{name}"] for name in ("recording", "sha256", "take", "start")}
        assert (rows[0]["split"], rows[-1]["split"]) == ("test", "train")

    edited(built.manifest, edit).write(tmp_path / "m.parquet")
    assert "noise-leak" in codes(tb.validate(tmp_path / "m.parquet"))


def test_a_response_with_one_channel_twice_does_not_put_one_noise_on_both(corpus, tmp_path):
    spec = staged({"machine": [{"response": "r/a.wav"}], "noise": [[{"response": "r/twins.wav"}]]})
    benchmark = quick_build(spec, corpus, tmp_path).benchmark
    for _, (noisy, clean) in benchmark.clips.groupby("clip_id").path:
        assert abs(np.corrcoef((benchmark.audio(noisy) - benchmark.audio(clean)).T)[0, 1]) < 0.15


@pytest.mark.parametrize("noise", ["n", "pink"])
def test_stacked_recordings_and_their_noise_are_measured_on_the_same_channels(tmp_path, noise):
    corpus = corpus_of(tmp_path / "c", [hiss(n, (6000, 2)) for n in range(2)], [hiss(9, 12000)], RATE)
    write_sound(corpus / "lopsided.wav", ringing(0, 2) * [0.1, 1], RATE, subtype="FLOAT")
    chain, audio = [{"response": "lopsided.wav"}], {"channels": "stack"}
    spec = staged(
        {"machine": chain, "noise": [chain]},
        2,
        0,
        audio=audio,
        mix={"level": "clip"},
        noise=noise,
        supplemental={"noise": 1},
    )
    benchmark = quick_build(spec, corpus, tmp_path / "out").benchmark
    for _, (noisy, clean) in benchmark.clips.query("split == 'train'").groupby("clip_id").path:
        level = rms(benchmark.audio(clean))
        assert rms(benchmark.audio(noisy) - benchmark.audio(clean)) == pytest.approx(level, rel=0.005)
    assert benchmark.clips.query("label == 'noise'").rms.item() == pytest.approx(level, rel=0.005)


def test_a_response_whose_rate_is_corrected_renders_again(tmp_path):
    corpus, found = corpus_of(tmp_path / "c", [hiss(0, 6000)], rate=RATE), set()
    for rate in (RATE, 48000):
        write_sound(corpus / "room.wav", ringing(0, 1), rate, subtype="FLOAT")
        found.add(
            content_id(staged({"machine": [{"response": "room.wav"}]}, 1, 0, ["clean"]), corpus, tmp_path / "out")
        )
    assert len(found) == 2
