"""How a build's time and memory grow: with the number of clips, and with the length of a recording."""

import json
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.recordings import RATE, SNRS, training_corpus
from benchmarks.timing import BUILD, run


def many_clips(folder, clips):
    """Clips of 0.1 s, so that all that is done per clip weighs more than the audio."""

    def write(path, seed):
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, np.random.default_rng(seed).normal(0, 0.01, RATE // 10), RATE)

    corpus = folder / f"corpus{clips}"
    spec = training_corpus(corpus, write, ".wav", clips, noises=clips // 10)
    return run(*BUILD, spec, "--corpus", corpus, "--out", folder / f"out{clips}", "--no-score")


def one_long_recording(folder):
    (folder / "long").mkdir()
    for seed, (name, minutes) in enumerate((("machine.wav", 60), ("noise.wav", 10))):
        random = np.random.default_rng(seed)
        with soundfile.SoundFile(folder / "long" / name, "w", RATE, 8, "PCM_16") as file:
            for _ in range(6 * minutes):
                file.write(random.integers(-300, 300, (10 * RATE, 8), np.int16))
    (folder / "long/recordings.csv").write_text("path,label,machine,noise\nmachine.wav,normal,M,\nnoise.wav,noise,,n\n")
    source = {"noise": "n", "train": "all", "test": {"normal": 0, "anomaly": 0}}
    audio = {"clip_seconds": 12, "channels": "stack"}
    spec = {
        "spec_version": 1,
        "name": "long",
        "audio": audio,
        "mix": {"snr_db": SNRS[::2]},
        "machines": {"M": {"source": source}},
    }
    (folder / "long.json").write_text(json.dumps(spec))
    return run(*BUILD, folder / "long.json", "--corpus", folder / "long", "--out", folder / "out", "--no-score")


def main():
    helped = min(run("-m", "toyadmos2_builder", "--help").seconds for _ in range(5))
    print(f"toyadmos2 --help: {helped:.2f} s (target 0.3)")
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (many_clips(Path(scratch), clips) for clips in (5000, 50000))
    print(f"20,000 WAVs: {small.seconds:.1f} s, {small.peak_mb:.0f} MB a process")
    print(f"200,000 WAVs: {large.seconds:.1f} s, {large.peak_mb:.0f} MB a process (target 500)")
    print(f"ten times the clips: {large.seconds / small.seconds:.1f} x the time (target 11)", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        long = one_long_recording(Path(scratch))
    print(f"one hour of eight channels, stacked: {long.seconds:.1f} s, {long.peak_mb:.0f} MB a process (target 500)")


if __name__ == "__main__":
    main()
