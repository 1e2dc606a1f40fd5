"""How long `toyadmos2 validate` takes on a manifest of 100,000 rows, and on one of ten times as many."""

import hashlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.benchmark.manifest.schema import manifest_schema
from toyadmos2_builder.benchmark.manifest.store import Manifest
from toyadmos2_builder.spec.load import load_spec

MACHINES = ("ToyCar", "ToyTrain")
SNRS = (None, 6.0, 0.0, -6.0)
DAMAGE = ("low", "mid", "high")
LEVEL = 0.02


def sound_manifest(rows, seed=0, *, machines=MACHINES, targets=4, clips_per_take=1):
    """A manifest without faults or shortcuts, and without audio: Table 3's shape, with a model per domain.

    A fifth of each domain is training, a fifth test normals, and a fifth each damage level. Channels, speeds, units,
    kinds of noise and levels are drawn at random for each take, whatever its label.
    """
    random = np.random.default_rng(seed)
    cell = rows // (len(SNRS) * len(machines) * (1 + targets) * 5)
    test = {"normal": cell, "anomaly": cell, "damage": list(DAMAGE)}
    models = {f"target{n}" if n else "source": f"M{n}" for n in range(1 + targets)}
    domains = {
        name: {"select": {"model": model}, "noise": ["N1", "N2"], "train": cell, "test": test}
        for name, model in models.items()
    }
    mix = {"snr_db": ["clean" if snr is None else snr for snr in SNRS]}
    spec = load_spec({"spec_version": 1, "name": "made", "mix": mix, "machines": dict.fromkeys(machines, domains)})

    machine, domain, kind, number = (axis.ravel() for axis in np.indices((len(machines), 1 + targets, 5, cell)))
    count = len(number)
    take = np.cumsum(number % clips_per_take == 0) - 1

    def pick(values, index):
        return pa.array(values).take(index)

    def per_take(values):
        return pick(values, random.integers(len(values), size=count)[take])

    def joined(*parts):
        return pc.binary_join_element_wise(
            *(p if isinstance(p, str) else pa.array(p).cast("string") for p in parts), ""
        )

    def single(values):
        return pa.ListArray.from_arrays(np.arange(count + 1), values)

    def hashes(salt, numbers):
        return pa.array([hashlib.sha256(f"{salt}{n}".encode()).hexdigest() for n in numbers.tolist()])

    signal_rms = LEVEL * 10 ** ((random.normal(size=count)[take] + 0.2 * random.normal(size=count)) / 20)
    noise_rms = random.uniform(0.01, 0.05, count)
    noise_take = 2 * random.integers(max(2, count // 20), size=count) + (kind == 0)
    shared = {
        "machine": pick(machines, machine),
        "domain": pick(list(models), domain),
        "role": pick(["source", "target"], np.minimum(domain, 1)),
        "split": pick(["train", "test"], np.minimum(kind, 1)),
        "label": pick(["normal"] * 2 + ["anomaly"] * 3, kind),
        "damage": pick([None, None, *DAMAGE], kind),
        "take": joined("CN031-", take),
        "channel": single(per_take([1, 2, 3])),
        "recording_sha256": single(hashes("recording", take)),
        "start": 576_000 * (number % clips_per_take),
        "signal_rms": signal_rms,
        "signal_offset": single(pa.repeat(0.0, count)),
        "attr_model": pick(list(models.values()), domain),
        "attr_speed": per_take(["1", "2", "3", "4", "5"]),
        "attr_unit": per_take(["1", "2"]),
        "attr_series": joined("S", 5 * take + kind),
        "attr_defect": pc.if_else(kind > 1, per_take(list("abcd")), None),
    }
    shared["clip_id"] = joined(
        shared["machine"], "_", shared["domain"], "_", shared["label"], "_", kind, "_", number, ".wav"
    )
    shared["recording"] = single(joined(shared["machine"], "/", shared["label"], "/CN031-carB1-speed1_", take, ".mp4"))
    constants = {"section": "00", "sample_rate": 16_000, "frames": 192_000, "source_rate": 48_000}
    constants |= {"source_frames": 576_000, "snr_offset_db": 0.0, "level_rms": LEVEL, "signal_peak": 0.2}
    constants |= {"signal_gain": 1.0, "peak_scale": 1.0, "channels": 1, "bits": 16}
    shared |= {name: pa.repeat(value, count) for name, value in constants.items()}
    noise = {
        "noise_recording": single(joined(shared["machine"], "/env_noise/N_", noise_take, ".mp4")),
        "noise_channel": shared["channel"],
        "noise_sha256": single(hashes("noise", noise_take)),
        "noise_kind": pick(["N1", "N2"], random.integers(2, size=count)),
        "noise_take": joined("N-", noise_take),
        "noise_start": np.zeros(count, int),
        "noise_frames": shared["source_frames"],
        "noise_rate": shared["source_rate"],
        "noise_rms": noise_rms,
        "noise_offset": shared["signal_offset"],
    }
    schema = manifest_schema(shared)
    tables = []
    for snr in SNRS:
        heard = 0.0 if snr is None else LEVEL / 10 ** (snr / 20)
        folder = "clean" if snr is None else f"{snr:g}dB"
        columns = {
            **shared,
            **({} if snr is None else {**noise, "snr_db": np.full(count, snr), "measured_snr_db": np.full(count, snr)}),
            "path": joined(f"audio/{folder}/", shared["machine"], "/", shared["split"], "/", shared["clip_id"]),
            "sha256": hashes(folder, np.arange(count)),
            "rms": np.hypot(signal_rms, heard),
            "noise_gain": heard / noise_rms,
        }
        tables.append(
            pa.table([columns.get(field.name, pa.nulls(count, field.type)) for field in schema], schema=schema)
        )
    levels = {name: {"rms": LEVEL, "origin": "measured"} for name in machines}
    return Manifest.seal(
        pa.concat_tables(tables), {"origin": "spec", "spec": spec.data, "libraries": {}, "levels": levels}
    )


def measure(file):
    """Wall seconds, CPU seconds and peak megabytes of the command, start-up included."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "toyadmos2_builder", "validate", str(file)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{file} did not pass validation")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def main():
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        for rows in (100_000, 1_000_000):
            file = Path(folder, f"{rows}.parquet")
            # A child's peak memory starts at its parent's, so the table is made in another process.
            make = f"from benchmarks.validating import *; sound_manifest({rows}).write(Path({str(file)!r}))"
            subprocess.run([sys.executable, "-c", make], check=True)
            figures.append(min(measure(file) for _ in range(2)))
            print("{:>9,} rows: {:.2f} s, {:.2f} CPU s, {:,.0f} MB".format(rows, *figures[-1]))
    small, large = figures
    print(f"Ten times the rows take {large[0] / small[0]:.1f} times as long ({large[1] / small[1]:.1f} times the CPU).")


if __name__ == "__main__":
    main()
