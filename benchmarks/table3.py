"""Build `table3` at full size from ALAC, and train one of its eight models for 100 epochs. Needs 18 GB of disk.

The corpus has ToyADMOS2's nominal takes for models B and D. Those that are not used are links to one file.
The scores mean nothing.
"""

import itertools
import tempfile
from pathlib import Path

from benchmarks.recordings import link, write_sound
from benchmarks.timing import BUILD, run
from toyadmos2_builder import dry_run

#: Microphones, and takes in a long and in a short series.
MACHINES = {"ToyCar": (5, 260, 27), "ToyTrain": (8, 65, 7)}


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
    """Link every name, plan, and then give each recording that is used a sound of its own."""
    corpus, level = folder / "corpus", write_sound(folder / "unused.mp4", 0)
    for name in names():
        link(corpus, name, folder / "unused.mp4")
    used = {
        part.recordings[0] for clip in dry_run("table3", corpus).clips for part in (clip.signal, clip.noises[0].excerpt)
    }
    levels = {}
    for seed, name in enumerate(sorted(used), 1):
        (corpus / name).unlink()
        levels[name] = write_sound(corpus / name, seed)
    rows = (f"{Path(name).name},{levels.get(name, level)}\n" for name in names() if "env_noise" not in name)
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
