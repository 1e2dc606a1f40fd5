"""Build `table3` at full size from ALAC, and time its first scored report against its rendering. Needs 18 GB of disk.

    python -m benchmarks.table3 [--small] [--train]

The corpus has ToyADMOS2's nominal takes for models B and D. Those that are not used are links to one file.
The scores mean nothing. The first build is stopped once it has reported, and so trains no autoencoder.
"""

import argparse
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.recordings import link, write_sound
from benchmarks.timing import BUILD, run
from toyadmos2_builder import dry_run

#: Microphones, and takes in a long and in a short series.
MACHINES = {"ToyCar": (5, 260, 27), "ToyTrain": (8, 65, 7)}
SMALL = (
    *("machines.ToyTrain=null", "machines.ToyCar.source.train=40", "baseline.epochs=5000"),
    *(f"machines.ToyCar.source.test.{label}=4" for label in ("normal", "anomaly")),
)


def names(machines, noises):
    for machine, (microphones, long, short) in machines.items():
        series = [(f"env_noise/N{kind}", noises) for kind in (1, 2)]
        numbers = itertools.count(1)
        for model, speed, unit in itertools.product("BD", (1, 2, 3, 5), (1, 2)):
            car = f"car{model}{unit}-speed{speed}"
            series += [(f"normal/{machine[3]}N{next(numbers):03}-{car}", takes) for takes in (long, long, short)]
            for defect, damage in itertools.product("ab" if unit == 1 else "cd", "LMH"):
                series.append((f"anomaly/{machine[3]}A{next(numbers):03}-{car}-{defect}-damage{damage}", short))
        for (name, takes), microphone in itertools.product(series, range(1, microphones + 1)):
            yield from (f"{machine}/{name}_mic{microphone}_{take:05}.mp4" for take in range(1, takes + 1))


def make_corpus(folder, small=False):
    """Link every name, plan, and then give each recording that is used a sound of its own."""
    corpus, level = folder / "corpus", write_sound(folder / "unused.mp4", 0)
    listed = list(names({"ToyCar": (4, 8, 2)}, 40) if small else names(MACHINES, 1000))
    for name in listed:
        link(corpus, name, folder / "unused.mp4")
    clips = dry_run("table3", corpus, overrides=SMALL * small).clips
    used = {part.recordings[0] for clip in clips for part in (clip.signal, clip.noises[0].excerpt)}
    levels = {}
    for seed, name in enumerate(sorted(used), 1):
        (corpus / name).unlink()
        levels[name] = write_sound(corpus / name, seed)
    rows = (f"{Path(name).name},{levels.get(name, level)}\n" for name in listed if "env_noise" not in name)
    (corpus / "stat.csv").write_text("filename,rms\n" + "".join(rows))
    return corpus


def first_report(command, folder):
    """The seconds until a build has written its manifest, which follows the last WAV, and until it has reported."""
    os.sync()
    variables, start, marks = os.environ | {"TOYADMOS2_CACHE": str(folder / "cache")}, time.perf_counter(), []
    with subprocess.Popen([sys.executable, *map(str, command)], env=variables) as process:
        try:
            for name in ("manifest.parquet", "report.html"):
                while not (folder / "out" / name).exists():
                    if process.poll() is not None:
                        raise SystemExit(f"The build ended without {name}.")
                    time.sleep(0.05)
                marks.append(time.perf_counter() - start)
            if "The mean AUC of knn" not in (folder / "out/report.html").read_text(encoding="utf-8"):
                raise SystemExit("The first report has no scores of knn.")
        finally:
            process.send_signal(signal.SIGINT)
    return marks


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--small", action="store_true", help="544 WAVs, to see that this works")
    parser.add_argument("--train", action="store_true", help="also train one of the eight models for its 100 epochs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        build = (*BUILD, "table3", "--corpus", make_corpus(folder, options.small), "--out", folder / "out")
        build += tuple(word for change in SMALL * options.small for word in ("--set", change))
        rendered, reported = first_report(build, folder)
        print(f"table3, rendered: {rendered:.1f} s")
        print(f"table3, first scored report: {reported:.1f} s, {reported / rendered:.2f} times that (target: 1.5)")
        one_model = ("--snr", 0, "--set", "machines.ToyTrain=null", "--no-score", "--no-report")
        steps = [
            ("the same again, without scoring", (*build, "--no-score")),
            ("the report alone", ("-m", "toyadmos2_builder", "report", folder / "out")),
            ("cut down to ToyCar at 0 dB", (*build, *one_model)),
            ("score that", ("-m", "toyadmos2_builder", "score", folder / "out")),
        ]
        for title, command in steps if options.train else steps[:2]:
            result = run(*command, cache=folder / "cache")
            print(f"table3, {title}: {result.seconds:.1f} s, {result.peak_mb:.0f} MB a process", flush=True)


if __name__ == "__main__":
    main()
