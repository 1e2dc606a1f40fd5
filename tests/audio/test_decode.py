import hashlib
import os

import av
import numpy as np
import pytest
import soundfile

from toyadmos2_builder.audio.decode import decode, probe, read_part
from toyadmos2_builder.audio.resample import resample, resampled_frames
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.base.errors import AudioError

PCM = np.random.default_rng(0).integers(-20000, 20000, (30000, 2)).astype(np.int16)


def source(path):
    return Source(str(path))


def write_mp4(path, pcm, codec="alac"):
    with av.open(str(path), "w", format="mp4") as container:
        stream = container.add_stream(codec, rate=48000, layout="stereo")
        stream.format = "s16p" if codec == "alac" else "fltp"
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(pcm.T), format="s16p", layout="stereo")
        frame.sample_rate = 48000
        container.mux([*stream.encode(frame), *stream.encode(None)])


@pytest.mark.parametrize("name", ["als_00_2ch48k16b.mp4", "als_03_2ch48k16b.mp4"])
def test_conformance_streams_decode_to_their_published_checksum(data, name):
    samples = decode(source(data / "als" / name)).samples
    assert hashlib.md5((samples * 32768).astype("<i2").tobytes()).hexdigest() == "33eacfe408911eafc03fcb69e4ec81e9"


@pytest.mark.parametrize("name", ["motor_16bit", "motor_24bit"])
def test_als_equals_the_wav_that_it_was_made_from(data, name):
    als, wav = (decode(source(data / "als" / f"{name}.{extension}")) for extension in ("mp4", "wav"))
    assert np.array_equal(als.samples, soundfile.read(data / "als" / f"{name}.wav", always_2d=True)[0])
    assert als.sha256 == wav.sha256


@pytest.mark.parametrize(("name", "reason"), [("motor_bitflip.mp4", "damaged"), ("motor_rlslms.mp4", "RLS-LMS")])
def test_als_that_cannot_be_decoded_exactly_is_refused(data, name, reason):
    with pytest.raises(AudioError, match=f"{name}.*{reason}"):
        decode(source(data / "als" / name))


def test_no_flipped_bit_in_als_goes_unnoticed(data, tmp_path):
    good = (data / "als/motor_16bit.mp4").read_bytes()
    for position in np.random.default_rng(0).integers(5000, 70000, 20):
        bad = bytearray(good)
        bad[position] ^= 4
        (tmp_path / "bad.mp4").write_bytes(bad)
        with pytest.raises(AudioError):
            decode(source(tmp_path / "bad.mp4"))


def test_a_tag_that_is_not_utf8_does_not_matter(tmp_path):
    write_mp4(tmp_path / "a.m4a", PCM)
    content = (tmp_path / "a.m4a").read_bytes()
    assert b"SoundHandler" in content
    (tmp_path / "a.m4a").write_bytes(content.replace(b"SoundHandler", b"Tonger\xe4t\xff\xfe  "))
    assert np.array_equal(decode(source(tmp_path / "a.m4a")).stored, PCM)


def test_lossless_files_are_hashed_by_their_samples(tmp_path):
    write_mp4(tmp_path / "a.m4a", PCM)
    for name, subtype in (("a.wav", "PCM_16"), ("b.wav", "PCM_24"), ("a.flac", "PCM_16"), ("a.aiff", "PCM_32")):
        soundfile.write(tmp_path / name, PCM, 48000, subtype)
    soundfile.write(tmp_path / "c.wav", PCM / 32768, 48000, "FLOAT")
    expected = hashlib.sha256(PCM.astype("<i2").tobytes()).hexdigest()
    assert {decode(source(path)).sha256 for path in tmp_path.iterdir()} == {expected}


@pytest.mark.parametrize("last", [2**-23, 1.0, -3.0])
def test_samples_that_need_more_than_16_bits_are_hashed_as_floats(tmp_path, last):
    samples = np.append(np.tile(PCM[:, 0], 40) / 32768, last).astype("<f4")
    soundfile.write(tmp_path / "a.wav", samples, 48000, "FLOAT")
    assert decode(source(tmp_path / "a.wav")).sha256 == hashlib.sha256(samples.tobytes()).hexdigest()


@pytest.mark.parametrize("name", ["a.ogg", "a.mp3", "a.m4a"])
def test_lossy_files_are_hashed_by_their_bytes_and_probed_to_their_exact_length(tmp_path, name):
    path = tmp_path / name
    write_mp4(path, PCM, "aac") if name.endswith("m4a") else soundfile.write(path, PCM, 48000)
    decoded = decode(source(path))
    assert decoded.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    assert probe(source(path))[:5] == (48000, len(decoded.samples), 2, False, False)


@pytest.mark.parametrize("layout", ["WAV", "WAVEX", "RF64", "W64", "AIFF", "CAF", "FLAC", "OGG", "MP3", "MP4"])
def test_a_file_cut_short_is_refused(tmp_path, layout):
    path = tmp_path / f"cut.{layout.lower()}"
    write_mp4(path, PCM) if layout == "MP4" else soundfile.write(path, PCM, 48000, format=layout)
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(AudioError, match=path.name):
        decode(source(path))


def test_a_cut_is_found_behind_a_long_header(tmp_path):
    """libsndfile's log has a fixed size, and many chunks before the samples fill it."""
    path = tmp_path / "a.wav"
    soundfile.write(path, PCM, 48000)
    data = path.read_bytes()
    body = data[8:36] + b"".join(b"xx%02d" % n + (4).to_bytes(4, "little") + b"abcd" for n in range(99)) + data[36:]
    path.write_bytes(b"RIFF" + len(body).to_bytes(4, "little") + body)
    assert probe(source(path)).frames == len(PCM)
    os.truncate(path, 50000)
    with pytest.raises(AudioError, match="cut short"):
        probe(source(path))


@pytest.mark.parametrize("name", ["a.wav", "a.mp3", "a.mp4", "a.flac"])
@pytest.mark.parametrize("layout", ["aac", "alac", "WAV", "FLAC", "OGG", "MP3"])
def test_content_decides_the_format(tmp_path, layout, name):
    right = tmp_path / f"right.{'m4a' if layout.islower() else layout}"
    write_mp4(right, PCM, layout) if layout.islower() else soundfile.write(right, PCM, 48000)
    (tmp_path / name).write_bytes(right.read_bytes())
    assert np.array_equal(decode(source(tmp_path / name)).stored, decode(source(right)).stored)


@pytest.mark.parametrize("name", ["a.wav", "a.mp3", "a.mp4"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot open it"),
        (b"", "it is empty"),
        (b"<html>Not found</html>", "a web page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n", "Git LFS.*lfs pull"),
        (b"/annex/objects/MD5E-s9--0.wav\n", "git-annex"),
        (b"ffconcat version 1.0\nfile other.flac\n", "not audio of a known format, and starts b'ffconcat"),
    ],
)
def test_what_is_not_audio_is_named_with_its_cause(tmp_path, monkeypatch, name, content, cause):
    monkeypatch.chdir(tmp_path)
    soundfile.write("other.flac", PCM, 48000)
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(AudioError, match=f"{name}: .*{cause}"):
        probe(source(tmp_path / name))


def test_a_link_to_nothing_is_named_with_its_target(tmp_path):
    (tmp_path / "a.wav").symlink_to("elsewhere.wav")
    with pytest.raises(AudioError, match=r"a link to elsewhere\.wav, which is missing"):
        probe(source(tmp_path / "a.wav"))


@pytest.mark.parametrize(("samples", "reason"), [([], "no samples"), ([0.1, np.nan], "not finite")])
def test_unusable_samples_are_refused(tmp_path, samples, reason):
    soundfile.write(tmp_path / "a.wav", np.array(samples), 48000, "FLOAT")
    with pytest.raises(AudioError, match=reason):
        decode(source(tmp_path / "a.wav"))


def test_a_part_equals_that_stretch_of_the_whole(tmp_path):
    soundfile.write(tmp_path / "a.flac", PCM, 48000)
    assert np.array_equal(read_part(source(tmp_path / "a.flac"), 12345, 678) * 32768, PCM[12345 : 12345 + 678])


@pytest.mark.parametrize("rate", [8000, 22050, 32000, 44100, 48000, 96000])
def test_the_planned_length_is_the_resamplers(rate):
    for frames in range(1000, 1013):
        assert len(resample(np.ones((frames, 1)), rate, 16000)) == resampled_frames(frames, rate, 16000)
