"""Benchmarks too large to build in a test: a manifest for any spec, with made-up sources, scores and audio."""

import itertools
import os

import numpy as np
import pandas as pd
import pyarrow as pa

from toyadmos2_builder.audio.wav import pcm_sha256, write_wav
from toyadmos2_builder.benchmark.manifest.schema import manifest_schema
from toyadmos2_builder.benchmark.manifest.store import Manifest
from toyadmos2_builder.benchmark.model import load
from toyadmos2_builder.benchmark.results import Scores, write_metrics, write_scores
from toyadmos2_builder.evaluation.measure import measure, metrics_table
from toyadmos2_builder.reporting.outline import MAX_DOMAINS, MAX_LEVELS, MAX_SNRS
from toyadmos2_builder.spec.load import load_spec
from toyadmos2_builder.task.snr import Snr


def made_up_benchmark(folder, spec, *, most=10**6, noise_steps=None, simulated=False, source_seconds=12, stem="CN031"):
    """At most `most` clips a cell, under ToyADMOS2's names. With `noise_steps`, every WAV is one white noise."""
    pcm = np.rint(np.random.default_rng(0).standard_normal((192_000, 1)) * (noise_steps or 1)).astype(np.int16)
    level = float(np.sqrt(np.mean((pcm / 32768) ** 2)))
    common = {"sample_rate": 16000, "frames": len(pcm), "rms": level, "sha256": pcm_sha256(pcm), "snr_offset_db": 0.0}
    common |= {"start": 0, "source_frames": 48000 * source_seconds, "source_rate": 48000, "level_rms": level}
    common |= {"signal_rms": level, "signal_peak": 0.5, "signal_gain": 1.0, "noise_gain": 0.0, "peak_scale": 1.0}
    common |= {"channels": 1, "bits": 16, "signal_offset": [0.0]}
    attributes = {name for domain in spec.domains for name in domain.select} - {"channel"}
    rows = []
    for number, (domain, split, label, damage) in enumerate(_clips(spec, most)):
        clip = {"machine": domain.machine, "section": domain.section, "domain": domain.name, "role": domain.role}
        clip |= {"split": split, "label": label, "damage": damage, "clip_id": f"{label}_{number}.wav"}
        clip |= {"recording": [f"ToyCar/normal/{stem}-carB1-speed1_mic1_{number:05}.mp4"], "take": str(number)}
        clip |= {"channel": [int(domain.select.get("channel", [1])[0])], "recording_sha256": [f"{number:064}"]}
        clip |= {f"attr_{name}": values[0] for name, values in domain.select.items() if name in attributes}
        for snr in spec.snr_db:
            rows.append({**common, **clip, "snr_db": snr, "path": f"audio/{Snr.of(snr).folder}/{clip['clip_id']}"})
    metadata = {"origin": "spec", "spec": spec.data, "libraries": {}, "levels": {}, "simulated": simulated}
    Manifest.seal(pa.Table.from_pylist(rows, manifest_schema({key for row in rows for key in row})), metadata).write(
        folder / "manifest.parquet"
    )
    for snr in spec.snr_db if noise_steps else ():
        (folder / "audio" / Snr.of(snr).folder).mkdir(parents=True)
    if noise_steps:
        write_wav(folder / "noise", pcm, 16000)
        for row in rows:
            os.link(folder / "noise", folder / row["path"])
    return load(folder)


def made_up_results(benchmark, detectors=("ae",), seeds=1, lift=lambda test, detector: 1, threshold=2):
    """Normal scores are standard normal. Anomalous ones are higher by `lift`: a number, or one for each test clip."""
    test = benchmark.clips[benchmark.clips["split"] == "test"]
    random, found = np.random.default_rng(0), []
    for detector in detectors:
        centres = (test["label"] == "anomaly") * lift(test, detector)
        frames = [test[["path"]].assign(seed=seed, score=random.normal(centres)) for seed in range(seeds)]
        scores = Scores(detector, pd.concat(frames).eval(f"decision = score > {threshold}"), benchmark.content_id, {})
        write_scores(benchmark.folder, scores)
        found.append(scores)
    write_metrics(benchmark.folder, metrics_table(measure(benchmark, found).values(), benchmark.content_id))
    return benchmark


def crowded_spec(levels=MAX_LEVELS, snrs=MAX_SNRS):
    """More domains than a report shows, with long names that escaping makes longer."""

    def long(name):
        return f"{name}{'&' * 50}{name}"

    test = {"normal": 1, "anomaly": 1, "damage": [long(level) for level in range(levels)]}
    domain = {"select": {long(name): long(name) for name in "abcdefghij"}, "noise": "N1", "train": 1, "test": test}
    domains = {"source": domain, **{long(number): domain for number in range(MAX_DOMAINS)}}
    mix = {"snr_db": list(range(snrs))}
    return load_spec({"spec_version": 1, "name": "crowded", "mix": mix, "machines": {long("M"): domains}})


def _clips(spec, most):
    for domain in spec.domains:
        cells = [("train", "normal", None, domain.train), ("test", "normal", None, domain.normal)]
        cells += [("test", "anomaly", damage, domain.anomaly) for damage in domain.damage or [None]]
        for *cell, count in cells:
            yield from itertools.repeat((domain, *cell), min(count, most))
