"""Benchmarks written straight from a description, for shapes that would need many corpora and specs."""

import csv
import zlib

import numpy as np
import pyarrow as pa
import soundfile

from toyadmos2_builder.audio.wav import pcm_sha256, write_wav
from toyadmos2_builder.benchmark.layout import MANIFEST
from toyadmos2_builder.benchmark.manifest.schema import manifest_schema
from toyadmos2_builder.benchmark.manifest.store import Manifest
from toyadmos2_builder.benchmark.model import load
from toyadmos2_builder.task.snr import Snr


def domain(name, *, machine="Pump", section="00", train=2, normal=4, anomaly=4, clips_per_take=2, **columns):
    """One domain's rows. `sound` names another domain whose takes and audio this one has."""
    rows = []
    for split, label, count in (("train", "normal", train), ("test", "normal", normal), ("test", "anomaly", anomaly)):
        for number in range(count):
            sound = f"{columns.get(f'{label}_sound', f'{section}{name}')}-{split}-{label}"
            row = {"machine": machine, "section": section, "domain": name, "split": split, "label": label}
            row["role"] = "source" if name.startswith("source") else "target"
            row["clip_id"] = f"{zlib.crc32(f'{machine}{section}{name}'.encode())}_{split}_{label}_{number:04}.wav"
            row |= {"take": f"{sound}-{number // clips_per_take}", "recording": [f"{machine}/{sound}-{number}"]}
            row |= {key: value(row, number) if callable(value) else value for key, value in columns.items()}
            rows.append(row)
    return rows


def handmade(folder, *domains, snrs=(None,)):
    """Write the rows' WAVs, in which anomalies tend to be louder, and their manifest."""
    rows = []
    for snr in snrs:
        for given in (row for rows in domains for row in rows):
            row = {"frames": 64, "start": 0, "channel": [1], "sample_rate": 16000, "snr_db": snr, **given}
            row["path"] = (
                f"audio/{Snr.of(snr).folder}/m{zlib.crc32(row['machine'].encode())}/{row['split']}/{row['clip_id']}"
            )
            random = np.random.default_rng(zlib.crc32(f"{row['recording']}{snr}{row.get('noise_kind')}".encode()))
            level = 1000 + 100 * (row["label"] == "anomaly")
            pcm = random.normal(0, level, (row["frames"], len(row["channel"]))).astype(np.int16)
            (folder / row["path"]).parent.mkdir(parents=True, exist_ok=True)
            write_wav(folder / row["path"], pcm, row["sample_rate"])
            hashes = {"sha256": pcm_sha256(pcm), "recording_sha256": row["recording"]}
            rows.append({**row, **hashes, "channels": pcm.shape[1], "bits": 16})
    schema = manifest_schema({key for row in rows for key in row})
    zeros = {field.name: 0 for field in schema if not field.nullable}
    table = pa.Table.from_pylist([zeros | row for row in rows], schema)
    spec = {"spec_version": 1, "name": "handmade", "workbook": "handmade.xlsx"}
    Manifest.seal(table, {"origin": "workbook", "spec": spec, "libraries": {}, "levels": {}}).write(folder / MANIFEST)
    return load(folder)


def shifted(folder, snrs=(None, 0.0)):
    """Two machines: one with two targets, and one with a single target."""
    return handmade(
        folder,
        domain("source", normal=8, anomaly=6, attr_speed="1"),
        domain("target1", attr_speed="2"),
        domain("target2", attr_speed="3"),
        domain("source", machine="Fan"),
        domain("target", machine="Fan"),
        snrs=snrs,
    )


def loudness(file):
    return float(soundfile.read(file)[0].std())


def write_rows(file, rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    with open(file, "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows(rows)
    return file


def read_rows(file):
    with open(file, newline="", encoding="utf-8") as stream:
        return list(csv.reader(stream))


def enter(tree, folder, layout):
    """Be an entrant: score a tree by loudness, knowing DCASE's rules and nothing but the tree."""
    units = {}
    for file in sorted(tree.glob("*_data/*/*test/*.wav")):
        machine, words = file.parts[-3], file.stem.split("_")
        if layout == "dcase2020":
            unit = f"{machine}_id_{words[words.index('id') + 1]}"
        else:
            unit = f"{machine}_section_{words[1]}_{file.parent.name}"
        units.setdefault(unit, []).append((file.name, loudness(file)))
    for unit, rows in units.items():
        write_rows(folder / f"anomaly_score_{unit}.csv", rows)
        write_rows(folder / f"decision_result_{unit}.csv", [(name, int(score > 0.032)) for name, score in rows])
    return folder
