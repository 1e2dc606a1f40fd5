"""Is anything on both sides of the split? Findings name the test rows, each with a training row that it repeats."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.benchmark.manifest.parts import NOISE, SIGNAL, noises_in
from toyadmos2_builder.benchmark.manifest.schema import COPY_OF
from toyadmos2_builder.checks.findings import Checked, Finding, Skipped
from toyadmos2_builder.checks.rows import Rows, combine, first_with_key
from toyadmos2_builder.checks.validate.copies import COPIED
from toyadmos2_builder.task.evidence import SERIES, SERIES_COLUMN
from toyadmos2_builder.task.words import Split


def check_labels(rows: Rows, copies: Sequence[Sequence[str]]) -> Iterator[Finding]:
    anomaly = rows.has("label", "anomaly")
    yield from rows.finding("anomaly-in-training", anomaly & rows.has("split", "train"), "Anomalies are in training")
    item_rows, key = _per_channel(rows, SIGNAL.sha256, SIGNAL.channel)
    labels = rows.has("label", "normal"), anomaly & rows.has("split", "test")
    twin = _twins(rows, item_rows, key, *labels)
    if rows.is_imported:
        twin[rows.numbers("rms") == 0] = -1
    if copies:
        paths = pa.array([path for take in copies for path in take], pa.string())
        copied = rows.marked(SIGNAL.recording, lambda values: pc.is_in(values, paths))
        twin = np.maximum(twin, _twins(rows, *_per_machine(rows, SIGNAL.take), *(it & copied for it in labels)))
    yield from _shared(rows, "label-conflict", twin, "Anomalies come from a recording that is also a normal")


def check_leakage(rows: Rows, split_by: tuple[str, ...]) -> Iterator[Checked]:
    train, test = rows.on_side(Split.TRAIN), rows.on_side(Split.TEST)

    def twins(*names: str) -> np.ndarray:
        return np.where(test, first_with_key(rows.key(*names), train), -1)

    code = "shared-take" if split_by == ("recording",) else "take-leak"
    yield from _shared(rows, code, twins("machine", "take"), "Test clips share a take with training")
    # Clips of digital silence are all alike without being copies. The audit warns of them.
    twin = np.where(rows.numbers("rms") == 0, -1, twins("sha256"))
    yield from _shared(rows, "clip-leak", twin, "Test clips have the same samples as training clips")
    if rows.is_imported:
        # The import listened for them. Shared samples and takes have their own findings.
        copied = test & rows.present(COPY_OF) & (twin < 0) & (twins("machine", "take") < 0)
        yield from rows.finding("copy-leak", copied, COPIED, lambda row: f"a copy of {rows.at(COPY_OF, row)}")
    else:
        problem = "Test clips share a recording with training"
        yield from _shared(rows, "recording-leak", _recording_twins(rows, train, test), problem)
        yield from _shared(rows, "noise-leak", _noise_twins(rows, train, test), "Test clips share noise with training")

    names = [name for name in split_by if name not in ("take", "recording")]
    columns = [column for name in names if (column := rows.column_of(name))]
    if len(columns) < len(names):
        yield Skipped("split_by", f"the manifest lacks a column of {', '.join(names)}")
    elif columns:
        stated = np.any([rows.present(column) for column in columns], axis=0)
        twin = np.where(stated, twins("machine", *columns), -1)
        yield from _shared(rows, "group-leak", twin, f"Test clips share their {' and '.join(names)} with training")
    if names != [SERIES]:
        yield from check_series(rows)


def check_series(rows: Rows) -> Iterator[Finding]:
    if rows.column_of(SERIES):
        twin = first_with_key(rows.key("machine", SERIES_COLUMN), rows.on_side(Split.TRAIN))
        twin = np.where(rows.on_side(Split.TEST) & rows.present(SERIES_COLUMN), twin, -1)
        yield from _shared(rows, "shared-series", twin, "Test clips come from a series that is also in training")


def _shared(rows: Rows, code: str, twin: np.ndarray, problem: str) -> Iterator[Finding]:
    """The remedy lies in the corpus, so each row is named with the files that it was made from."""
    column = (NOISE if code == "noise-leak" else SIGNAL).recording

    def files(row: int) -> str:
        return listing(dict.fromkeys(rows.at(column, row) or ()), 3)

    def detail(row: int) -> str:
        take = f"take {rows.at('take', row)} " if code in ("take-leak", "shared-take") else ""
        if rows.is_imported:
            return f"{take}shared with {rows.at('path', twin[row])}"
        return f"{take}from {files(row)}; shared with {rows.at('path', twin[row])}, from {files(twin[row])}"

    return rows.finding(code, twin >= 0, problem, detail)


def _per_channel(rows: Rows, name: str, channels: str) -> tuple[np.ndarray, np.ndarray]:
    """The row of each item of a list column, and a key for the item together with its channel."""
    item_rows, codes = rows.items(name)
    aligned = np.array_equal(rows.lengths(name), rows.lengths(channels))
    return item_rows, combine(codes, rows.codes(channels)) if aligned else codes


def _per_machine(rows: Rows, name: str) -> tuple[np.ndarray, np.ndarray]:
    item_rows, codes = rows.items(name)
    return item_rows, combine(codes, rows.codes("machine")[item_rows])


def _twins(rows: Rows, item_rows: np.ndarray, key: np.ndarray, known: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """For each `asked` row, a `known` row with which it shares an item's key; -1 for all other rows."""
    first = first_with_key(key, known[item_rows])
    hits = asked[item_rows] & (first >= 0)
    twin = np.full(len(rows), -1)
    twin[item_rows[hits]] = item_rows[first[hits]]
    return twin


def _recording_twins(rows: Rows, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Across machines only the same channel is a leak, because one file may hold a machine on each channel."""
    keys = (
        _per_machine(rows, SIGNAL.recording),
        _per_machine(rows, SIGNAL.sha256),
        _per_channel(rows, SIGNAL.sha256, SIGNAL.channel),
    )
    return np.max([_twins(rows, *key, train, test) for key in keys], axis=0)


def _noise_twins(rows: Rows, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """A lone noise take is split in time, so a shared take, file or hash leaks only where the stretches overlap."""
    noises, count = noises_in(rows.table.column_names), len(rows)
    # Each noise of each row gets a row here, so that any of them can meet any other.
    columns = (["machine", *part.excerpt, part.sha256] for part in noises)
    names = ["machine", *NOISE.excerpt, NOISE.sha256]
    if len(noises) > 1:
        rows = Rows(pa.concat_tables(rows.table.select(own).rename_columns(names) for own in columns))
    train, test = np.tile(train, len(noises)), np.tile(test, len(noises))
    with np.errstate(all="ignore"):
        start, rate = rows.numbers(NOISE.start), rows.numbers(NOISE.rate)
        # A quarter of a sample off each end keeps stretches that only touch from overlapping by rounding.
        seconds = np.stack([start + 0.25, start + rows.numbers(NOISE.frames) - 0.25]) / rate
    noisy = np.isfinite(seconds).all(axis=0) & rows.present(NOISE.take)
    twin = np.full(count, -1)
    for name in (NOISE.take, NOISE.recording, NOISE.sha256):
        item_rows, key = _per_machine(rows, name)
        asked = (test & noisy)[item_rows] & (first_with_key(key, (train & noisy)[item_rows]) >= 0)
        known = (train & noisy)[item_rows] & (first_with_key(key, asked) >= 0)
        if asked.any():
            # Ranks in place of times let one integer order stretches by key and then by time.
            ranks = np.unique(seconds[:, item_rows], return_inverse=True)[1].reshape(2, -1)
            starts, ends = ranks + key * (ranks.max() + 1)
            other = _overlapping(starts, ends, known, asked)
            twin[item_rows[asked][other >= 0] % count] = item_rows[other[other >= 0]] % count
    return twin


def _overlapping(starts: np.ndarray, ends: np.ndarray, known: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """For each asked interval, the position of a known one that overlaps it, or -1."""
    order = np.flatnonzero(known)[np.argsort(starts[known], kind="stable")]
    reach = np.maximum.accumulate(ends[order])
    # The first known interval to end after the asked one starts is also the earliest to start among those that do.
    first = np.searchsorted(reach, starts[asked], side="right")
    candidate = order[np.minimum(first, len(order) - 1)]
    return np.where((first < len(order)) & (starts[candidate] < ends[asked]), candidate, -1)
