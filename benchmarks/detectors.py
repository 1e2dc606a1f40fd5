"""Score a benchmark with every detector, and print the leaderboard as Markdown, with times.

    python -m benchmarks.detectors BENCHMARK [--seeds 3] [--preset cpu] [--detector NAME]... [--option KEY=VALUE]...

It works on a copy, so the benchmark's own results stay as they are and nothing is reused from them. A time is the wall
time of a call for all seeds. Detectors that share a trained model are one call, and each shows that call's time.
"""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

from toyadmos2_builder import load, score
from toyadmos2_builder.base.workers import open_workers
from toyadmos2_builder.benchmark.layout import AUDIO, MANIFEST
from toyadmos2_builder.detectors.registry import BUILT_IN, CONTROLS, ENSEMBLE, choose
from toyadmos2_builder.scoring.selection import select


def own_options(choice):
    """The settled options of one detector, addressed to it."""
    return {f"{choice.name}.{key}": value for key, value in choice.options.items()}


def measure(folder, names, options, seeds, workers):
    """Each detector's leaderboard row and seconds, and the ensembles of all of them and of each paper."""
    choices = select(names, options, load(folder).spec.baseline).detectors
    calls, seconds, rows = {}, {}, {}
    # The controls go first, or their time would count as that of whichever detector did.
    for choice in sorted(choices, key=lambda choice: choice.name not in CONTROLS):
        calls.setdefault(choice.model_key() or choice.name, []).append(choice)
    ensembles = {"all": [choice.name for choice in choices if choice.name not in CONTROLS]}
    ensembles |= {name: preset["members"] for name, preset in choose(ENSEMBLE).presets.items()}

    def run(detectors, members):
        given = {key: value for choice in members for key, value in own_options(choice).items()}
        start = time.perf_counter()
        ranking = score(folder, detectors, options=given, seeds=seeds, workers=workers).leaderboard
        print(f"{', '.join(detectors)}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
        return ranking.set_index("detector"), time.perf_counter() - start

    for shared in calls.values():
        ranking, taken = run([choice.name for choice in shared], shared)
        for choice in shared:
            rows[f"`{choice.name}`"] = ranking.loc[choice.name]
            seconds[f"`{choice.name}`"] = f"{taken:.0f} s" + (" (shared)" if len(shared) > 1 else "")
    for name, members in ensembles.items():
        if len(members) > 1 and set(members) <= set(ensembles["all"]):
            ranking, _ = run([*members, ENSEMBLE], [choice for choice in choices if choice.name in members])
            rows[f"`ensemble` ({name})"] = ranking.loc[ENSEMBLE]
    return rows, seconds


def print_table(rows, seconds):
    print("| Detector | AUC (95% interval) | Source | Target | pAUC | Seed sd | Time |")
    print("|---|---|---|---|---|---|---|")
    for name, row in sorted(rows.items(), key=lambda item: -item[1].auc):
        auc = f"{row.auc:.3f} ({row.auc_low:.2f}-{row.auc_high:.2f})"
        figures = [f"{row[column]:.3f}" for column in ("source_auc", "target_auc", "pauc", "auc_seed_sd")]
        print("|", " | ".join([name, auc, *figures, seconds.get(name, "-")]).replace("| nan", "| -"), "|")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmark", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--preset", default="cpu", choices=["cpu", "full"])
    parser.add_argument("--detector", action="append", help="by default, every one that needs only one channel")
    parser.add_argument("--option", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--workers", type=int)
    given = parser.parse_args(arguments)
    every = [name for name in BUILT_IN if name != "far-mic"]
    names = [name for name in given.detector or every if name != ENSEMBLE]
    options = {f"{name}.preset": given.preset for name in names if given.preset in choose(name).presets}
    options |= dict(option.split("=", 1) for option in given.option)
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch, open_workers(given.workers) as workers:
        shutil.copy(given.benchmark / MANIFEST, scratch)
        Path(scratch, AUDIO).symlink_to((given.benchmark / AUDIO).resolve(), target_is_directory=True)
        print_table(*measure(Path(scratch), names, options, given.seeds, workers))
    taken = time.perf_counter() - start
    print(f"\n{given.seeds} seed(s), preset {given.preset}, {workers.count} worker(s): {taken:.0f} s.")


if __name__ == "__main__":
    main()
