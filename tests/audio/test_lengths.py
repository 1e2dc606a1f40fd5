"""A header's length is a claim, and the data decides. These tests need no program but Python."""

import io
import os
import struct
import zipfile

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from tests.audio.tools import RATE, fading_noise, samples_of
from toyadmos2_builder.audio.decode import decode, probe
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.audio.spans import Span, SpanFile
from toyadmos2_builder.audio.wav import wav_header
from toyadmos2_builder.base.errors import AudioError

SAMPLES = fading_noise(2)
RANDOM = np.random.default_rng(1).bytes(30000)
LIST = b"LIST\x0e\0\0\0INFOINAM\2\0\0\0x\0"
ID3V1, ID3V2 = b"TAGtitle".ljust(128, b"\0"), b"ID3\3\0\0\0\0\x10\0" + RANDOM[:2048]
#: The name before each format's size, how far before, the size's layout, and the bytes that it counts beside samples.
SIZES = {
    "WAV": (b"data", 4, "<I", 0),
    "WAVEX": (b"data", 4, "<I", 0),
    "RF64": (b"ds64", 16, "<Q", 0),
    "W64": (b"data", 16, "<Q", 24),
    "AIFF": (b"SSND", 4, ">I", 8),
    "CAF": (b"data", 4, ">Q", 4),
}


def encoded(layout, subtype=None, samples=SAMPLES, rate=RATE):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=layout)
    return bytearray(file.getvalue())


def stating(layout, size, subtype=None):
    """A whole file whose header states `size(the true size)` bytes of samples."""
    content, (name, offset, number, extra) = encoded(layout, subtype), SIZES[layout]
    at = content.index(name) + offset
    struct.pack_into(number, content, at, size(struct.unpack_from(number, content, at)[0] - extra) + extra)
    return content


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("lengths") / "a.wav"

    def samples(content):
        path.write_bytes(content)
        return samples_of(path)

    return samples


@given(st.sampled_from(sorted(SIZES)), st.sampled_from(["PCM_16", "PCM_24", "FLOAT"]), st.floats(0, 0.99))
def test_a_header_that_states_too_little_loses_nothing(read, layout, subtype, share):
    assert np.array_equal(read(stating(layout, lambda size: int(size * share), subtype)), SAMPLES)


@pytest.mark.parametrize("share", [0, 0.25])
@pytest.mark.parametrize("ending", [b"", b"\1", LIST, LIST + LIST + ID3V1], ids=["none", "half a frame", "tag", "tags"])
def test_a_wav_after_a_power_cut(read, share, ending):
    stale = wav_header(int(len(SAMPLES) * share), 2, RATE, 16)
    assert np.array_equal(read(stale + encoded("WAV")[44:] + ending), SAMPLES)


def test_digital_silence_at_the_stated_end_is_not_the_end(read):
    samples = np.concatenate([SAMPLES, np.zeros((300_000, 2)), SAMPLES])
    content = wav_header(len(SAMPLES), 2, RATE, 16) + encoded("WAV", samples=samples)[44:]
    assert np.array_equal(read(content), samples)


@pytest.mark.parametrize(
    "size",
    [0x80000000, 0x7FFFFFFF, 0x7FFFFFD3, 0x7FFFEFF6, 0x7FFF0000, 0xFFFFFFFF, 0xFFFFFFDB],
    ids=["arecord", "lame", "oggdec", "sox", "a round number", "ffmpeg", "all but the header"],
)
def test_a_wav_that_was_streamed_without_its_length(read, size):
    assert np.array_equal(read(stating("WAV", lambda _: size) + LIST), SAMPLES)


@pytest.mark.parametrize("layout", SIZES)
@pytest.mark.parametrize("missing", [4, 10**6, 10**9, 3 * 10**9, 42 * 10**8])
def test_a_header_that_states_too_much_is_of_a_file_cut_short(read, layout, missing):
    with pytest.raises(AudioError, match=r"cut short: it has [\d,]+ bytes"):
        read(stating(layout, lambda size: size + missing))


def test_a_field_recorders_2_gb_are_a_true_length(read):
    content = stating("WAV", lambda _: 2**31 - 2**16)
    content[12:12] = b"bext" + struct.pack("<I", 602) + bytes(602)
    with pytest.raises(AudioError, match="cut short"):
        read(content)


@pytest.mark.skipif(os.name == "nt", reason="a file of 4 GB would not be sparse on Windows")
@pytest.mark.parametrize("size", [0xFFFFFFFF, 4000], ids=["the most", "wrapped"])
def test_a_wav_of_more_than_4_gb(tmp_path, size):
    with open(tmp_path / "a.wav", "wb") as file:
        file.write(stating("WAV", lambda _: size))
        file.seek(44 + 2**32)
        file.write(encoded("WAV")[-4000:])
    assert probe(Source(str(tmp_path / "a.wav"))).frames == 2**30 + 1000


ENDINGS = {
    "a chunk": LIST,
    "a large chunk": b"id3 " + struct.pack("<I", len(RANDOM)) + RANDOM,
    "a chunk cut short": b"iXML\0\x80\0\0" + RANDOM[:999],
    "ID3v1": ID3V1,
    "ID3v2": ID3V2,
    "APE": b"APETAGEX" + struct.pack("<4I8x", 2000, len(RANDOM), 1, 0xA0000000) + RANDOM,
    "zeros": bytes(5000),
    "a line end": b"\r\n",
    "text": b"<notes>the belt was changed</notes>\n" * 50,
    "other data": RANDOM,
}


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(
    ("layout", "subtype"), [("WAV", "PCM_16"), ("WAV", "FLOAT"), ("AIFF", "PCM_24"), ("FLAC", None)]
)
def test_what_follows_a_whole_file_is_not_sound(read, layout, subtype, ending):
    assert np.array_equal(read(encoded(layout, subtype) + ENDINGS[ending]), SAMPLES)


@pytest.mark.parametrize("layout", ["MP3", "OGG"])
def test_tags_change_no_bit_of_what_libsndfile_decodes(read, layout):
    content = encoded(layout)
    with soundfile.SoundFile(io.BytesIO(content)) as sound:
        plain = sound.read(dtype="float32")
    for tagged in (content, ID3V2 + content + ID3V1, content + ENDINGS["APE"]):
        assert np.array_equal(read(tagged), plain)


def test_wave64_ends_where_its_samples_do(read):
    marker = b"junk" + bytes(12) + struct.pack("<Q", 64) + RANDOM[:40]
    assert np.array_equal(read(encoded("W64") + marker), SAMPLES)


@pytest.mark.parametrize("padding", [b"", b"\0"])
def test_an_odd_number_of_bytes_with_or_without_its_padding(read, padding):
    samples = SAMPLES[:1001, :1]
    content = encoded("WAV", "PCM_24", samples)[: 44 + 3003] + padding + b"id3 \0\x08\0\0" + ID3V2[:2048]
    assert np.array_equal(read(content), samples)


@pytest.mark.parametrize("stated", [0, len(SAMPLES) // 4])
def test_a_flac_that_states_too_little(read, stated):
    content = encoded("FLAC")
    content[22:26] = stated.to_bytes(4)
    assert np.array_equal(read(content), SAMPLES)


def test_an_mp3_that_states_too_little(read):
    content = encoded("MP3")
    whole, at = read(content), content.index(b"Xing") + 8
    content[at : at + 4] = (int.from_bytes(content[at : at + 4]) // 4).to_bytes(4)
    assert np.array_equal(read(content)[: len(whole)], whole)


@pytest.mark.parametrize("layout", ["WAV", "AIFF", "W64", "FLAC", "OGG"])
def test_files_joined_end_to_end_are_read_to_the_end(read, layout):
    parts = [encoded(layout, samples=samples) for samples in (SAMPLES, SAMPLES[:30000])]
    assert np.array_equal(read(b"".join(parts)), np.concatenate([read(part) for part in parts]))


@pytest.mark.parametrize("layout", ["WAV", "FLAC", "OGG", "MP3"])
def test_joined_files_of_two_rates_are_refused(read, layout):
    with pytest.raises(AudioError, match="rate"):
        read(encoded(layout) + encoded(layout, rate=22050))


def test_no_flipped_bit_or_lost_page_of_an_ogg_goes_unnoticed(read):
    content = encoded("OGG")
    pages = [at for at in range(len(content)) if content.startswith(b"OggS", at)]
    damaged = [content[: pages[-1]], content[: pages[-3]] + content[pages[-2] :]]
    for at in np.random.default_rng(0).integers(pages[2], len(content), 20):
        damaged.append(content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :])
    for each in damaged:
        with pytest.raises(AudioError, match="damaged or cut short"):
            read(each)


def test_a_member_of_an_archive_is_measured_as_a_file_is(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.wav", bytes(stating("WAV", lambda size: size // 4)))
    assert np.array_equal(decode(Source(str(tmp_path / "a.zip"), "a.wav")).samples, SAMPLES)


@given(st.integers(0, 12), st.integers(0, 12))
def test_a_span_shows_its_patches_to_any_read(start, count):
    file = SpanFile(io.BytesIO(b"0123456789abc"), Span(2, 12, ((4, b"xyz"), (11, b"!"))))
    file.seek(start)
    assert file.read(count) == b"23xyz789a!"[start : start + count]


def test_a_read_that_fails_is_not_taken_for_the_end(tmp_path, monkeypatch):
    class Failing(io.BytesIO):
        def read(self, count=-1):
            if self.tell() < 100_000 < self.tell() + count:
                raise OSError(5, "Input/output error")
            return super().read(count)

    monkeypatch.setattr(Source, "open", lambda _: Failing(stating("WAV", lambda _: 0xFFFFFFFF)))
    with pytest.raises(OSError, match="Input/output"):
        decode(Source("a.zip", "a.wav"))
