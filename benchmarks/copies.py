"""Does the search find copies, and only copies, and how does it grow? `python -m benchmarks.copies [--data DIR]`.

DIR has the real recordings `drone/` and `gears/`. Without it, only simulated audio is used.
"""

import argparse
import io
import itertools
import tempfile
import time
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.drone import DATA
from toyadmos2_builder import simulate
from toyadmos2_builder.audio.copies import find_copies
from toyadmos2_builder.audio.fingerprint import words_of
from toyadmos2_builder.base.workers import open_workers

#: `table3` has 7,032 clips of 12 s.
CLIPS, WORDS = 7032, 724


def through(samples, rate, **options):
    file = io.BytesIO()
    soundfile.write(file, soxr.resample(samples, rate, 48000), 48000, **options)
    file.seek(0)
    return soundfile.read(file, dtype="float32", always_2d=True)


def twins(sound, rate, other, random):
    """Copies of the first two thirds of a (frames, 1) sound. `other` is another take."""
    third = len(sound) // 3
    first, later = sound[: 2 * third], int(random.uniform(0.98, 1) * third)
    yield "gain and sign", np.rint(first * -random.uniform(0.1, 0.99) * 32768).astype(np.int16), rate
    yield "shift", first[random.integers(1, rate // 10) :], rate
    yield "resampling", soxr.resample(first, rate, 11025), 11025
    yield "MP3", *through(first, rate, format="MP3", bitrate_mode="CONSTANT", compression_level=0.89)
    yield "Opus", *through(first, rate, format="OGG", subtype="OPUS", compression_level=0.89)
    yield "one channel of several", np.hstack([other[: len(first)], first]), rate
    yield "half an overlap", sound[later : later + 2 * third], rate
    yield "noise 20 dB down", first + (0.1 * first.std() * random.standard_normal(first.shape)).astype("f4"), rate


def real_sounds(data):
    """Stretches of 3 s, by machine. The gears' pieces are joined again; minute 25 is a copy of minute 0."""
    flights = [soundfile.read(it, dtype="float32", always_2d=True)[0] for it in sorted(data.glob("drone/**/*.flac"))]
    files = [it for it in sorted(data.glob("gears/*/*.flac")) if "_25_" not in it.name]
    pieces = [soundfile.read(it, dtype="float32", always_2d=True)[0] for it in files]
    minutes = [np.concatenate(pieces[start : start + 5]) for start in range(0, len(pieces), 5)]
    for name, sounds, rate in (("drone", flights, 16000), ("gears", minutes, 44100)):
        cuts = [(it, at) for it in sounds for at in range(0, min(len(it), 12 * rate) - 3 * rate, 3 * rate)]
        yield name, [it[at : at + 3 * rate] for it, at in cuts], rate, sounds


def on_real_recordings(data):
    random = np.random.default_rng(0)
    for name, sounds, rate, takes in real_sounds(data):
        cuts = [it[at : at + 2 * rate] for it in takes for at in range(0, len(it) - rate, 2 * rate)]
        false = find_copies([words_of(it, rate)[0] for it in cuts], range(len(cuts)))
        print(f"{name}: {len(false)} false pairs among {len(cuts):,} clips of 2 s. Twins found, of {len(sounds)}:")
        originals, kinds = [words_of(it[: 2 * rate], rate)[0] for it in sounds], {}
        for number, sound in enumerate(sounds):
            for kind, twin, own_rate in twins(sound, rate, random.permutation(sound), random):
                kinds.setdefault(kind, []).extend((number, words) for words in words_of(twin, own_rate))
        for kind, made in kinds.items():
            owners = [*range(len(sounds)), *(number for number, _ in made)]
            found = find_copies([*originals, *(words for _, words in made)], range(len(owners)))
            right = {owners[it.first] for it in found if owners[it.first] == owners[it.second]}
            print(f"  {kind:24}{len(right) / len(sounds):7.1%}", flush=True)


def simulated_words(seed):
    with tempfile.TemporaryDirectory() as scratch:
        options = {"machines": ["ToyCar"], "microphones": [1], "takes": 40, "anomaly_takes": 3, "noise_takes": 18}
        simulate(Path(scratch, "toys"), **options, seconds=2, seed=seed, workers=1)
        files = Path(scratch).rglob("*.wav")
        return [words_of(*soundfile.read(it, dtype="int16", always_2d=True))[0] for it in files]


def on_simulated_takes(seeds):
    with open_workers() as workers:
        prints = list(itertools.chain(*(words for _, words in workers.run(simulated_words, range(seeds)))))
    print(f"simulated: {len(find_copies(prints, range(len(prints))))} false pairs among {len(prints):,} takes of 2 s")


def growth():
    """In these made-up words an eighth of the bits change at each step, as in real ones.

    One clip in 100 is a later cut of another. In as many, 3 bits in 16 are spoilt, as Opus at 24 kbit/s does.
    """
    random, seconds = np.random.default_rng(0), {}

    def made_up():
        flips = np.bitwise_and.reduce(random.integers(2**32, size=(3, WORDS), dtype="u4"))
        return np.bitwise_xor.accumulate(flips) ^ random.integers(2**32, dtype="u4")

    for clips in (CLIPS, 10 * CLIPS):
        prints = [made_up() for _ in range(clips)]
        prints[1::100] = [words[50:] for words in prints[::100]]
        a, b, c, d = random.integers(2**32, size=(4, len(prints[2::100]), WORDS), dtype="u4")
        prints[3::100] = list(prints[2::100] ^ (a & b & (c | d)))
        tracemalloc.start()
        start = time.process_time()
        found = find_copies(prints, range(clips))
        seconds[clips] = time.process_time() - start
        megabytes = (tracemalloc.get_traced_memory()[1] + sum(it.nbytes for it in prints)) / 1e6
        tracemalloc.stop()
        kinds = Counter(it.first % 100 if it.second == it.first + 1 else None for it in found)
        print(f"{clips:,} clips: {seconds[clips]:.1f} s, {megabytes:.0f} MB. Of {len(prints[::100])} each, it finds")
        print(f"  {kinds[0]} cuts and {kinds[2]} spoilt copies, and {len(found) - kinds[0] - kinds[2]} false pairs")
    allowed = 10 * np.log(10 * CLIPS * WORDS) / np.log(CLIPS * WORDS)
    print(f"ten times the clips: {seconds[10 * CLIPS] / seconds[CLIPS]:.1f} x the time (n log n: {allowed:.1f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--thousands", type=int, default=30, help="of simulated takes")
    options = parser.parse_args()
    if options.data.is_dir():
        on_real_recordings(options.data)
    growth()
    on_simulated_takes(options.thousands)


if __name__ == "__main__":
    main()
