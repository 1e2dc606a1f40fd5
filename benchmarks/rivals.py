"""Three other ways to make the same mixtures: `python -m benchmarks.rivals floor|plain|lhotse JOBS OUT`.

JOBS is a JSON list of [noise file, [machine files]]. None of these plans, checks or writes a manifest.
"""

import hashlib
import json
import multiprocessing
import os
import sys
import wave
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

LEVEL = 0.002
SNRS = (None, 6, 0, -6)
CORES = len(os.sched_getaffinity(0))


def decode(path):
    """The int16 samples of a file, as (frames, channels)."""
    if path.endswith(".wav"):
        return soundfile.read(path, dtype="int16", always_2d=True)[0]
    import av

    with av.open(path) as container:
        stream = container.streams.audio[0]
        stream.codec_context.options = {"err_detect": "crccheck+explode"}
        return np.concatenate([frame.to_ndarray().reshape(-1, stream.channels) for frame in container.decode(stream)])


def floor_group(out, group):
    import soxr

    def load(path):
        pcm = decode(path)
        hashlib.sha256(pcm).hexdigest()
        samples = pcm[:, 0].astype(np.float64)
        return samples, soxr.resample(samples, 48000, 16000, "VHQ")

    whole, noise = load(group[0])
    ratio = 32768 * LEVEL / np.sqrt(whole @ whole / len(whole))
    for path in group[1]:
        signal = load(path)[1]
        for snr in SNRS:
            pcm = np.rint(signal if snr is None else signal + ratio / 10 ** (snr / 20) * noise).astype(np.int16)
            hashlib.sha256(pcm).hexdigest()
            with wave.open(f"{out}/{Path(path).stem}_{snr}.wav", "wb") as file:
                file.setparams((1, 2, 16000, len(pcm), "NONE", ""))
                file.writeframesraw(pcm)


def floor(groups, out):
    """On every core: decode and hash each source once, resample it once, then mix, hash and write."""
    with multiprocessing.Pool(CORES) as pool:
        pool.map(partial(floor_group, out), groups, chunksize=4)


def plain(groups, out):
    """One clip and SNR at a time: decode, mix, resample with resampy, write."""
    import resampy

    for noise_path, paths in groups:
        for path in paths:
            for snr in SNRS:
                mixed = decode(path)[:, 0] / 32768
                if snr is not None:
                    noise = decode(noise_path)[:, 0] / 32768
                    mixed += LEVEL / np.sqrt(np.mean(noise**2)) / 10 ** (snr / 20) * noise
                soundfile.write(f"{out}/{Path(path).stem}_{snr}.wav", resampy.resample(mixed, 48000, 16000), 16000)


def lhotse(groups, out):
    """lhotse's own mixing, resampling and parallel export."""
    from lhotse import CutSet, Recording

    cuts = []
    for noise_path, paths in groups:
        noise = Recording.from_file(noise_path).to_cut()
        for path in paths:
            signal = Recording.from_file(path).to_cut()
            for snr in SNRS:
                mixed = signal if snr is None else signal.mix(noise, snr=snr)
                cuts.append(mixed.resample(16000).with_id(f"{signal.id}_{snr}"))
    CutSet.from_cuts(cuts).save_audios(out, encoding="PCM_16", num_jobs=CORES, progress_bar=False)


if __name__ == "__main__":
    way, jobs, folder = sys.argv[1:]
    os.makedirs(folder)
    {"floor": floor, "plain": plain, "lhotse": lhotse}[way](json.loads(Path(jobs).read_text()), folder)
