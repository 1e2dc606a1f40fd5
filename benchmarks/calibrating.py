"""Do fresh draws have the AUC that was calibrated for? `python -m benchmarks.calibrating [DRONE] [--aims A B]`.

DRONE is a corpus of flights and rain that `examples/indexed.yaml` builds, here with `mix.level: clip`. Without it,
the demo's corpus is simulated. The fresh draws are ordinary builds, with seeds that no calibration uses.
"""

import argparse
import json
import logging
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import toyadmos2_builder as tb
from benchmarks.drone import EXAMPLE


def calibrated(spec, corpus, overrides, aim):
    """The command's JSON, its seconds and its CPU seconds, from an empty cache."""
    command = [sys.executable, "-m", "toyadmos2_builder", "calibrate", spec, "--corpus", corpus, "--auc", aim, "--json"]
    command += [word for override in overrides for word in ("--set", override)]
    with tempfile.TemporaryDirectory() as cache:
        start, before = time.perf_counter(), sum(os.times()[2:4])
        done = subprocess.run(map(str, command), env=os.environ | {"TOYADMOS2_CACHE": cache}, capture_output=True)
    if done.returncode:
        raise SystemExit(done.stdout.decode() + done.stderr.decode())
    return json.loads(done.stdout), time.perf_counter() - start, sum(os.times()[2:4]) - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drone", type=Path, nargs="?")
    parser.add_argument("--aims", type=float, nargs="+", default=[0.7, 0.8, 0.9])
    parser.add_argument("--fresh", type=int, default=10)
    parser.add_argument("--set", action="append", default=[], help="a further change to the spec")
    arguments = parser.parse_args()
    logging.getLogger("toyadmos2_builder").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TOYADMOS2_CACHE"] = scratch
        spec, corpus, overrides = EXAMPLE, arguments.drone, ["mix.level=clip"]
        if corpus is None:
            sizes = {"microphones": (1, 5), "takes": 28, "anomaly_takes": 3, "noise_takes": 24}
            spec, corpus, overrides = "demo", tb.simulate(Path(scratch, "corpus"), **sizes).folder, []
        overrides += arguments.set
        for aim in arguments.aims:
            found, seconds, cpu = calibrated(spec, corpus, overrides, aim)
            print(f"Aim {aim}: {seconds:.0f} s, {cpu:.0f} CPU s")
            changes = [*overrides, *found["overrides"]]
            fresh = tb.sweep(
                spec, corpus, Path(scratch, "out"), draws=arguments.fresh, detectors="knn", overrides=changes
            )
            aucs = fresh.metrics.query("detector == 'knn' and average").groupby(["machine", "draw"]).auc.mean()
            for machine, own in found["machines"].items():
                print(
                    f"  {machine}: {own['snr_db']} dB ({own['snr_db_low']} to {own['snr_db_high']}); {arguments.fresh} "
                    f"fresh draws have {aucs[machine].mean():.3f}, with an sd of {aucs[machine].std():.3f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
