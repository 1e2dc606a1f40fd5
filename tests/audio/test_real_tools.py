"""Every file here is named `.wav`, whatever it holds."""

import os

import numpy as np
import pytest
import soundfile

from tests.audio.tools import RATE, by_ffmpeg, fading_noise, samples_of, written
from tests.programs import run
from toyadmos2_builder.base.errors import AudioError

#: The tool, its options, and the bits and channels of the samples.
LOSSLESS = [
    ("ffmpeg", "-f wav -c:a pcm_u8", 8, 2),
    ("ffmpeg", "-f wav -c:a pcm_s16le", 16, 1),
    ("ffmpeg", "-f wav -c:a pcm_s24le -write_bext 1", 24, 6),
    ("ffmpeg", "-f wav -c:a pcm_f32le", 24, 2),
    ("ffmpeg", "-f wav -c:a pcm_s24le -rf64 always", 24, 2),
    ("ffmpeg", "-f w64 -c:a pcm_s32le", 24, 1),
    ("ffmpeg", "-f aiff -c:a pcm_s24be -write_id3v2 1 -metadata title=x", 24, 2),
    ("ffmpeg", "-f caf -c:a pcm_s16be", 16, 6),
    ("ffmpeg", "-f flac -sample_fmt s16", 16, 2),
    ("ffmpeg", "-f ogg -c:a flac", 24, 1),
    ("ffmpeg", "-f mp4 -c:a alac -movflags frag_keyframe+empty_moov", 24, 2),
    ("ffmpeg", "-f matroska -c:a flac", 24, 2),
    ("sox", "-t wav -b 8", 8, 6),
    ("sox", "-t wav -b 16", 16, 6),
    ("sox", "-t wav -b 24", 24, 1),
    ("sox", "-t wav -e signed -b 32", 24, 3),
    ("sox", "-t aiff -b 16", 16, 1),
    ("sox", "-t aifc -b 24", 24, 6),
    ("sox", "-t w64 -b 24", 24, 2),
    ("sox", "-t caf -b 16", 16, 2),
    ("sox", "-t flac -b 24", 24, 6),
]
LOSSY = [
    ("lame", "-V 2", 1),
    ("lame", "-V 2 -t --tt title --add-id3v2", 2),
    ("lame", "--abr 48 -t", 2),
    ("lame", "-b 64", 1),
    ("ffmpeg", "-f mp3 -q:a 2", 2),
    ("ffmpeg", "-f wav -c:a libmp3lame -q:a 2", 1),
    ("ffmpeg", "-f ogg -c:a libvorbis", 2),
    ("ffmpeg", "-f adts -aac_pns 0", 2),
    ("ffmpeg", "-f mp4 -aac_pns 0 -movflags frag_keyframe+empty_moov", 1),
]
each_way = pytest.mark.parametrize("piped", [False, True], ids=["file", "pipe"])


@each_way
@pytest.mark.parametrize(("tool", "options", "bits", "channels"), LOSSLESS)
def test_a_lossless_file_gives_its_samples_and_is_refused_once_cut(tmp_path, tool, options, bits, channels, piped):
    samples = fading_noise(channels, bits=bits)
    path = written(tmp_path / "a.wav", tool, options, samples, piped=piped)
    assert np.array_equal(samples_of(path), samples)
    if not piped:
        os.truncate(path, path.stat().st_size * 2 // 3)
        with pytest.raises(AudioError, match=r"a\.wav: .*(cut short|damaged)"):
            samples_of(path)


@each_way
@pytest.mark.parametrize(("tool", "options", "channels"), LOSSY)
def test_a_lossy_file_gives_what_ffmpeg_decodes(tmp_path, tool, options, channels, piped):
    given = fading_noise(channels)
    path = written(tmp_path / "a.wav", tool, options, given, piped=piped)
    ours, theirs = samples_of(path), by_ffmpeg(path, channels)
    # Releases of FFmpeg differ in whether they drop the padding of the last frame.
    assert len(ours) >= len(given) and abs(len(ours) - len(theirs)) < 576
    assert np.abs(ours[: len(given)] - theirs[: len(given)]).max() < 1e-5


def test_all_of_a_long_mp3_without_a_count_is_read_and_no_frame_is_lost_between_blocks(tmp_path):
    given = fading_noise(2, 20 * 44100)
    path = written(tmp_path / "a.mp3", "lame", "-V 9 -t -q 9 --resample 44.1", given, piped=False, rate=44100)
    assert soundfile.info(path).duration < 15
    assert np.abs(samples_of(path) - by_ffmpeg(path, 2)).max() < 1e-5


def test_what_libsndfile_reads_of_such_an_mp3_keeps_its_bits(tmp_path):
    """Stored manifests have clips from that part."""
    path = written(tmp_path / "a.mp3", "lame", "-V 2 -t", fading_noise(), piped=False)
    with soundfile.SoundFile(path) as sound:
        start = sound.read(dtype="float32", always_2d=True)
    assert len(start) < 2.5 * RATE
    assert np.array_equal(samples_of(path)[: len(start)], start)


def test_aac_has_one_length_on_every_release_of_pyav(tmp_path):
    path = written(tmp_path / "a.wav", "ffmpeg", "-f mp4", fading_noise(frames=10_000), piped=False)
    assert len(samples_of(path)) == 10 * 1024


def test_a_browsers_recording_is_read(tmp_path):
    path = written(tmp_path / "a.wav", "ffmpeg", "-f webm -c:a libopus", fading_noise(), piped=True, rate=48000)
    assert np.abs(samples_of(path) - by_ffmpeg(path, 1)).max() < 1e-3


@pytest.mark.parametrize(("tool", "options"), [("ffmpeg", "-f flac"), ("lame", "-b 64")])
def test_a_lost_sector_is_found_where_no_length_is_stated(tmp_path, tool, options):
    path = written(tmp_path / "a.wav", tool, options, fading_noise(), piped=True)
    content = path.read_bytes()
    middle = len(content) * 2 // 3
    path.write_bytes(content[:middle] + bytes(512) + content[middle + 512 :])
    with pytest.raises(AudioError, match="damaged"):
        samples_of(path)


def test_mp3s_that_were_joined_with_their_tags(tmp_path):
    path = written(tmp_path / "a.mp3", "lame", "-V 2 --tt title --add-id3v2", fading_noise(), piped=False)
    one = samples_of(path)
    path.write_bytes(3 * path.read_bytes())
    three = samples_of(path)
    assert np.array_equal(three[: len(one)], one)
    assert 3 * len(one) <= len(three) < 3 * (len(one) + 2304)


def test_a_video_without_sound(tmp_path):
    run("ffmpeg", "-f", "lavfi", "-i", "color=size=16x16:duration=0.1", "-c:v", "mpeg4", tmp_path / "a.mp4")
    with pytest.raises(AudioError, match="no audio stream"):
        samples_of(tmp_path / "a.mp4")
