"""A two-microphone scene against a bare loop with the same convolutions, and against lhotse."""

import argparse
import hashlib
import json
import multiprocessing
import shutil
import sys
import tempfile
import wave
from collections import defaultdict
from functools import cache, partial
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.rivals import CORES, LEVEL

RATE, SNRS, LOUDSPEAKERS = 48000, (6, 0, -6), 4


@cache
def _taps(path):
    return np.ascontiguousarray(soundfile.read(path)[0].T)


def floor_group(responses, out, group):
    import soxr
    from scipy.signal import oaconvolve

    def convolved(path, response):
        pcm, taps = soundfile.read(path, dtype="int16")[0], _taps(response)
        hashlib.sha256(pcm).hexdigest()
        return oaconvolve(np.pad(pcm / 32768, (taps.shape[1] - 1, 0), "reflect")[None], taps, "valid", axes=1)

    def finished(sound):
        return soxr.resample(sound.T * (LEVEL / sound[0].std()), RATE, 16000, "VHQ")

    # As the build does, keep the allocator from giving freed arrays back.
    np.empty(30 * 2**20, np.uint8)
    noise = finished(sum(map(convolved, group[0], responses[1:])))
    for path in group[1]:
        machine = finished(convolved(path, responses[0]))
        for snr in SNRS:
            pcm = np.rint(32768 * (machine + noise / 10 ** (snr / 20))).astype(np.int16, order="C")
            hashlib.sha256(pcm).hexdigest()
            with wave.open(f"{out}/{Path(path).stem}_{snr}.wav", "wb") as file:
                file.setparams((2, 2, 16000, len(pcm), "NONE", ""))
                file.writeframesraw(pcm)


def floor(responses, clips, out):
    """On every core: decode, hash, convolve and resample each machine and each set of noises once; mix; write."""
    groups = defaultdict(list)
    for machine, *noises in clips:
        groups[tuple(noises)].append(machine)
    with multiprocessing.Pool(CORES) as pool:
        pool.map(partial(floor_group, responses, out), groups.items(), chunksize=1)


def lhotse(responses, clips, out):
    """lhotse's own reverberation, mixing, resampling and parallel export."""
    from lhotse import CutSet, Recording

    rirs, cuts = [Recording.from_file(path) for path in responses], []
    for paths in clips:
        machine, *noises = (
            Recording.from_file(path).to_cut().reverb_rir(rir, rir_channels=[0, 1]).resample(16000)
            for path, rir in zip(paths, rirs, strict=True)
        )
        for snr in SNRS:
            mixed = machine
            for noise in noises:
                mixed = mixed.mix(noise, snr=snr + 10 * np.log10(len(noises)))
            cuts.append(mixed.with_id(f"{Path(paths[0]).stem}_{snr}"))
    CutSet.from_cuts(cuts).save_audios(out, encoding="PCM_16", num_jobs=CORES, progress_bar=False)


def main():
    from benchmarks.recordings import training_corpus, write_sound
    from benchmarks.timing import BUILD, run
    from toyadmos2_builder import dry_run

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=600)
    parser.add_argument("--no-lhotse", action="store_true", help="it takes most of the time")
    options = parser.parse_args()
    clips = options.clips
    with tempfile.TemporaryDirectory() as scratch:
        corpus, out, jobs = (Path(scratch, name) for name in ("corpus", "out", "jobs.json"))
        file = training_corpus(corpus, write_sound, ".wav", clips, noises=clips // 2)
        names, fall = (
            [f"response{n}.wav" for n in range(1 + LOUDSPEAKERS)],
            np.logspace(0, -3, int(0.4 * RATE))[:, None],
        )
        for seed, name in enumerate(names):
            soundfile.write(
                corpus / name, np.random.default_rng(seed).normal(0, 0.1, (len(fall), 2)) * fall, RATE, "FLOAT"
            )
        spec, (machine, *noise) = json.loads(file.read_text()), ([{"response": name}] for name in names)
        spec["mix"]["snr_db"], spec["machines"]["ToyCar"]["source"]["scene"] = (
            SNRS,
            {"machine": machine, "noise": noise},
        )
        file.write_text(json.dumps(spec))
        planned = [
            [str(corpus / part.recordings[0]) for part in (clip.signal, *(it.excerpt for it in clip.noises))]
            for clip in dry_run(file, corpus).clips
        ]

        def rival(way, some):
            jobs.write_text(json.dumps([[str(corpus / name) for name in names], some]))
            seconds = run("-m", "benchmarks.scenes", "--rival", way, jobs, out).seconds
            written = list(out.rglob("*.wav"))
            assert (len(written), soundfile.info(written[0]).channels) == (len(SNRS) * len(some), 2)
            shutil.rmtree(out)
            return seconds

        bare = rival("floor", planned)
        ours = run(*BUILD, file, "--corpus", corpus, "--out", out, "--no-score", "--no-report")
        shutil.rmtree(out)
        print(f"{clips:,} clips at {len(SNRS)} SNRs, on two microphones, with {LOUDSPEAKERS} loudspeakers")
        print(
            f"  build {ours.seconds:.1f} s, floor {bare:.1f} s: {ours.seconds / bare:.2f} x the floor",
            flush=True,
        )
        print(f"  peak memory of a process: {ours.peak_mb:.0f} MB")
        if not options.no_lhotse:
            theirs = rival("lhotse", planned)
            print(f"  lhotse {theirs:.1f} s: {theirs / ours.seconds:.1f} x the build")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--rival"]:
        Path(sys.argv[4]).mkdir()
        {"floor": floor, "lhotse": lhotse}[sys.argv[2]](*json.loads(Path(sys.argv[3]).read_text()), sys.argv[4])
    else:
        main()
