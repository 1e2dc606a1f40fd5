"""Catalogs made in memory, so that planning is tested without files."""

import csv

import pandas as pd

from toyadmos2_builder.audio.decode import Header
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.corpus.toyadmos2 import catalog_names
from toyadmos2_builder.plan.planner import make_plan
from toyadmos2_builder.spec.load import load_spec

RATE = 16000


def take(name, label="normal", channels=(1,), seconds=1, machine="M", **attributes):
    """A row per channel of one take, each in a mono file."""
    common = {"label": label, "machine": machine, "damage": "", "noise": "", "take": name, "seconds": seconds}
    texts = {key: str(value) for key, value in attributes.items()}
    return [{**common, **texts, "path": f"{machine}/{name}_{channel}.wav", "channel": channel} for channel in channels]


def takes(prefix, count, *arguments, **options):
    return [row for number in range(count) for row in take(f"{prefix}{number}", *arguments, **options)]


def catalog(rows):
    headers = {row["path"]: Header(RATE, round(row["seconds"] * RATE), 1) for row in rows}
    frame = pd.DataFrame(rows).drop(columns="seconds").fillna("")
    return Catalog(frame.sort_values(["path", "channel"], ignore_index=True), headers)


def plan(rows, domains, **top_level):
    spec = load_spec({"spec_version": 1, "name": "test", "machines": {"M": domains}, **top_level})
    return make_plan(spec, catalog(rows))


def domain(train, normal, anomaly=0, damage=None, **keys):
    test = {"normal": normal, "anomaly": anomaly, **({"damage": damage} if damage else {})}
    return {"train": train, "test": test, **keys}


def clips_of(planned, **wanted):
    return [clip for clip in planned.clips if all(getattr(clip, key) == value for key, value in wanted.items())]


def takes_of(planned, **wanted):
    return {clip.signal.take for clip in clips_of(planned, **wanted)}


def full_size_catalog(series_file):
    """Every name that ToyADMOS2's series call for, with a thousand takes of each noise."""
    microphones = {"ToyCar": range(1, 6), "ToyTrain": range(1, 9)}
    with open(series_file, newline="") as file:
        series = [(row["folder"], row["series"], int(row["takes"])) for row in csv.DictReader(file)]
    series += [(f"{machine}/env_noise", f"N{kind}", 1000) for machine in microphones for kind in range(1, 5)]
    names = [
        f"{folder}/{name}_mic{microphone}_{number:05}.mp4"
        for folder, name, count in series
        for microphone in microphones[folder.split("/")[0]]
        for number in range(1, count + 1)
    ]
    return named_catalog(names, Header(48000, 12 * 48000, 1))


def named_catalog(paths, header):
    """A catalog of ToyADMOS2's names with no files behind them: each has the same header."""
    catalog = catalog_names(paths)
    catalog.headers.update(dict.fromkeys(catalog.rows["path"], header))
    return catalog
