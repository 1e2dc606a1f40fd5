"""Build `table3` at full size from ALAC, and train one of its eight models for 100 epochs. Needs 13 GB of disk.

The corpus has ToyADMOS2's nominal takes for models B and D, linked to a few files. The scores mean nothing.
"""

import itertools
import tempfile
from pathlib import Path

from benchmarks.recordings import link, write_sound
from benchmarks.timing import BUILD, run
from toyadmos2_builder import dry_run

#: Microphones, and takes in a long and in a short series.
MACHINES = {"ToyCar": (5, 260, 27), "ToyTrain": (8, 65, 7)}
FILES_PER_SET = 16


def names():
    for machine, (microphones, long, short) in MACHINES.items():
        series = [(f"env_noise/N{kind}", 1000) for kind in (1, 2)]
        numbers = itertools.count(1)
        for model, speed, unit in itertools.product("BD", (1, 2, 3, 5), (1, 2)):
            car = f"car{model}{unit}-speed{speed}"
            series += [(f"normal/{machine[3]}N{next(numbers):03}-{car}", takes) for takes in (long, long, short)]
            for defect, damage in itertools.product("ab" if unit == 1 else "cd", "LMH"):
                series.append((f"anomaly/{machine[3]}A{next(numbers):03}-{car}-{defect}-damage{damage}", short))
        for (name, takes), microphone in itertools.product(series, range(1, microphones + 1)):
            yield from (f"{machine}/{name}_mic{microphone}_{take:05}.mp4" for take in range(1, takes + 1))


def make_corpus(folder):
    """Link every name, plan, and then link the test side to files of its own, as a copy across the split would fail."""
    corpus, seeds = folder / "corpus", itertools.count()
    sets = {
        key: [folder / "files" / f"{'-'.join(key)}-{number}.mp4" for number in range(FILES_PER_SET)]
        for key in itertools.product(("signal", "noise"), ("train", "test"))
    }
    levels = {file: write_sound(file, next(seeds)) for files in sets.values() for file in files}
    for name, file in zip(names(), itertools.cycle(sets["signal", "train"])):
        link(corpus, name, file)
    for number, clip in enumerate(dry_run("table3", corpus).clips):
        for part in ("signal", "noise"):
            link(corpus, getattr(clip, part).recordings[0], sets[part, clip.split][number % FILES_PER_SET])
    rows = (f"{Path(name).name},{levels[(corpus / name).readlink()]}\n" for name in names() if "env_noise" not in name)
    (corpus / "stat.csv").write_text("filename,rms\n" + "".join(rows))
    return corpus


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        build = (*BUILD, "table3", "--corpus", make_corpus(folder), "--out", folder / "out", "--no-score")
        one_model = ("--snr", 0, "--set", "machines.ToyTrain=null", "--no-report")
        steps = (
            ("build, with validation and report", build),
            ("the same again", build),
            ("the report alone", ("-m", "toyadmos2_builder", "report", folder / "out")),
            ("cut down to ToyCar at 0 dB", (*build, *one_model)),
            ("score that, 100 epochs", ("-m", "toyadmos2_builder", "score", folder / "out")),
        )
        for title, command in steps:
            result = run(*command, cache=folder / "cache")
            print(f"table3, {title}: {result.seconds:.1f} s, {result.peak_mb:.0f} MB a process", flush=True)


if __name__ == "__main__":
    main()
