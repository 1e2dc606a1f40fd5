"""Building small benchmarks, and looking at them without the package's help."""

import hashlib

import numpy as np
import soundfile
import soxr

from tests.builders import write_index, write_sound
from toyadmos2_builder import build


def quick_build(spec, corpus, out, **options):
    return build(spec, corpus, out, **{"score": False, "report": False, "workers": 1, **options})


def content_id(spec, corpus, out):
    return quick_build(spec, corpus, out).benchmark.content_id


def spec_of(train="all", normal=0, snr_db=("clean",), mix=None, **top_level):
    source = {"train": train, "test": {"normal": normal, "anomaly": 0}}
    if any(snr != "clean" for snr in snr_db):
        source["noise"] = "n"
    mix = {"snr_db": list(snr_db), **(mix or {})}
    return {"spec_version": 1, "name": "t", "mix": mix, "machines": {"M": {"source": source}}, **top_level}


def corpus_of(root, signals, noises=(), rate=48000, noise_rate=None, **options):
    """An indexed corpus of normal recordings `m0.wav`... and noise `n0.wav`..."""
    options = {"subtype": "FLOAT", **options}
    for number, samples in enumerate(signals):
        write_sound(root / f"m{number}.wav", samples, rate, **options)
    for number, samples in enumerate(noises):
        write_sound(root / f"n{number}.wav", samples, noise_rate or rate, **options)
    rows = [{"path": f"m{n}.wav", "label": "normal", "machine": "M"} for n in range(len(signals))]
    write_index(root, rows + [{"path": f"n{n}.wav", "label": "noise", "noise": "n"} for n in range(len(noises))])
    return root


def tone(hertz, peak=0.1, seconds=0.5, rate=48000):
    return peak * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def hiss(seed, shape=24000, level=0.05):
    return level * np.random.default_rng(seed).standard_normal(shape)


def rms(samples):
    return np.sqrt(np.mean(np.square(samples)))


def parts_of(row, corpus):
    """A row's machine sound and noise at the machine's rate, from the manifest's description alone."""

    def cut(paths, channels, start, frames):
        files = [soundfile.read(corpus / path, always_2d=True)[0] for path in paths]
        columns = [
            file[:, channel - 1 if file.shape[1] > 1 else 0] for file, channel in zip(files, channels, strict=True)
        ]
        return np.stack([column[int(start) : int(start + frames)] for column in columns], axis=1)

    signal = cut(row.recording, row.channel, row.start, row.source_frames) - row.signal_offset
    if row.noise_recording is None:
        return signal, np.zeros_like(signal)
    noise = cut(row.noise_recording, row.noise_channel, row.noise_start, row.noise_frames) - row.noise_offset
    noise = noise[np.arange(int(np.ceil(row.source_frames * row.noise_rate / row.source_rate))) % len(noise)]
    if row.noise_rate != row.source_rate:
        noise = soxr.resample(noise, row.noise_rate, row.source_rate, "VHQ")
    return signal, noise[: row.source_frames]


def assert_recomputes(benchmark, corpus):
    """Mix first and resample afterwards, as the paper does, and compare with every WAV."""
    for row in benchmark.clips.itertuples():
        signal, noise = parts_of(row, corpus)
        expected = row.signal_gain * signal + row.noise_gain * noise
        if row.source_rate != row.sample_rate:
            expected = soxr.resample(expected, row.source_rate, row.sample_rate, "VHQ")
        pcm, rate = soundfile.read(benchmark.folder / row.path, dtype="int32", always_2d=True)
        pcm, full_scale = pcm >> (32 - row.bits), 2 ** (row.bits - 1)
        assert (rate, pcm.shape) == (row.sample_rate, (row.frames, len(row.channel)))
        assert np.abs(pcm - expected * full_scale).max() <= (0.501 if row.bits == 16 else 0.75)
        assert (
            hashlib.sha256((benchmark.folder / row.path).read_bytes()[44:][: pcm.size * row.bits // 8]).hexdigest()
            == row.sha256
        )
        assert np.isclose(row.rms, rms(pcm / full_scale))


def contents(folder):
    """Every file of a folder by its path, with its bytes, but for the files in work folders."""
    files = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return {file.as_posix(): (folder / file).read_bytes() for file in files if ".toyadmos2" not in file.parts}


def wavs(folder):
    return {name: content for name, content in contents(folder).items() if name.endswith(".wav")}
