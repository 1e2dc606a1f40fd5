"""Catalog rows from what an index or a pattern says of each file, and from the files' headers."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from toyadmos2_builder.audio.decode import Header
from toyadmos2_builder.base.errors import CorpusError, listing, suggest
from toyadmos2_builder.base.text import composed
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.corpus.files import Corpus
from toyadmos2_builder.corpus.memo import read_headers
from toyadmos2_builder.corpus.model import COLUMNS
from toyadmos2_builder.task.words import LABELS, NO_DAMAGE, NOTHING, spelling

_DECIMAL = re.compile(r"-?\d+[.,]\d+")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([, ']\d{3})+")
_INVISIBLE = re.compile(r"[\u00ad\u200b-\u200f\u2060\ufeff]")


class Entry(NamedTuple):
    """What is said of one file, and where it is said."""

    path: str
    columns: dict[str, str]
    place: str


def describe(
    entries: Sequence[Entry], corpus: Corpus, workers: Workers
) -> tuple[list[dict[str, Any]], dict[str, Header]]:
    """A row for each channel of each entry, and the headers by path.

    Raises:
        CorpusError: entries are incomplete or contradict each other.
        AudioError: files are damaged.
    """
    machines = {e.columns.get("machine") for e in entries if e.columns["label"].lower() != "noise"}
    CorpusError.raise_any(
        "The corpus", [f"{entry.place}: {fault}" for entry in entries for fault in _complete(entry, machines)]
    )
    CorpusError.raise_any("The corpus", [*_look_alikes(entries), *_repeats(entries), *_mixed_takes(entries)])
    sources = {entry.path: corpus.source(entry.path) for entry in entries}
    probed = read_headers(sources.values(), workers)
    headers = {path: probed[source] for path, source in sources.items()}
    CorpusError.raise_any("The corpus", [*_impossible_channels(entries, headers), *_unshared_takes(entries, headers)])
    rows = [
        {**columns, "path": path, "channel": channel}
        for path, columns, _ in entries
        for channel in ([int(columns["channel"])] if columns["channel"] else range(1, headers[path].channels + 1))
    ]
    return rows, headers


def _complete(entry: Entry, machines: set[str | None]) -> Iterable[str]:
    """Bring an entry's core columns to the catalog's spelling, in place, and yield what cannot be."""
    columns = entry.columns
    for name in (*columns, *(name for name in COLUMNS[1:] if name not in columns)):
        columns[name] = spelling(name, columns.get(name, ""))
    if columns["take"].lower() in NOTHING:
        columns["take"] = composed(entry.path)
    label, machine, damage, noise, channel = (columns[n] for n in ("label", "machine", "damage", "noise", "channel"))
    if label not in LABELS:
        yield f"the label is {repr(label[:80]) if label else 'empty'}. {suggest(label, LABELS)}"
        return
    if label == "noise":
        columns["noise"] = noise or "noise"
        if machine not in machines and machine.lower() in NOTHING | {"all", "any", "*"}:
            columns["machine"] = ""
    else:
        columns["noise"] = ""
        if not machine:
            yield "the machine is empty. Name it; only noise may have none."
        if noise.lower() not in NOTHING:
            yield f"noise is {noise!r}, but the label is {label}. noise is for noise files: empty it, or rename it."
    if label != "anomaly":
        columns["damage"] = ""
        if damage.lower() not in NO_DAMAGE:
            yield f"damage is {damage!r}, but the label is {label}. Only an anomaly has damage: correct one of them."
    if channel.lower() in NOTHING:
        columns["channel"] = ""
    elif not (channel.isascii() and channel.isdecimal() and len(channel) < 5 and int(channel)):
        yield (
            f"the channel is {channel[:80]!r}; expected one whole number. Channels count from 1. To keep other names, "
            "call the column mic, and give the files that were recorded together one `take`."
        )


def _look_alikes(entries: Sequence[Entry]) -> Iterable[str]:
    """A spec that selects `east` or `1400` would silently miss the files that say `East` or `1400.0`."""
    written: dict[tuple[str, str], Entry] = {}
    for entry in entries:
        for name, value in entry.columns.items():
            if value != entry.path:
                written.setdefault((name, value), entry)
    first: dict[tuple[str, str], str] = {}
    for (name, value), entry in written.items():
        for plain in _readings(name, value):
            if (other := first.setdefault((name, plain), value)) != value:
                yield (
                    f"{entry.place}: {name} is {value!r}, and {other!r} at {written[name, other].place}. "
                    "Values compare as text: write them alike, or make them plainly different."
                )
                break


def _readings(name: str, value: str) -> list[str]:
    """What a person may take a value for. `1,400` has two readings."""
    plain = " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", value)).casefold().split())
    if name in ("machine", "damage", "noise"):
        plain = plain.rstrip(".,;") or plain
    whole = [re.sub(r"[, ']", "", plain)] if _THOUSANDS.fullmatch(plain) else []
    return [re.sub(r"\.0+$", "", plain.replace(",", ".")) if _DECIMAL.fullmatch(plain) else plain, *whole]


def _repeats(entries: Sequence[Entry]) -> Iterable[str]:
    """A file may have several entries only to describe its channels one by one."""
    by_path: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        for earlier in by_path[entry.path]:
            channels = {earlier.columns["channel"], entry.columns["channel"]}
            if "" in channels or len(channels) == 1:
                yield f"{entry.place}: {entry.path} is repeated from {earlier.place}. Keep only one."
                break
            if earlier.columns["take"] != entry.columns["take"] or _group(earlier) != _group(entry):
                yield f"{entry.place}: {entry.path} has another take or machine at {earlier.place}. Correct one."
                break
        else:
            by_path[entry.path].append(entry)


def _group(entry: Entry) -> tuple[str, bool]:
    """The scope within which a take's name is unique."""
    return entry.columns["machine"], entry.columns["label"] == "noise"


def _mixed_takes(entries: Sequence[Entry]) -> Iterable[str]:
    first: dict[tuple[str, bool, str], Entry] = {}
    for entry in entries:
        earlier = first.setdefault((*_group(entry), entry.columns["take"]), entry)
        for name in ("label", "damage", "noise"):
            if entry.columns[name] != earlier.columns[name]:
                yield (
                    f"{entry.place}: take {entry.columns['take']!r} has the {name} {entry.columns[name]!r} here and "
                    f"{earlier.columns[name]!r} at {earlier.place}. "
                    "A take is one stretch of time: give each its own name."
                )
                break
    # Noise without a machine serves each machine, so its takes' names are taken in all of them.
    for (machine, is_noise, take), entry in first.items():
        if machine and is_noise and (general := first.get(("", True, take))):
            yield (
                f"{entry.place}: take {take!r} is noise of {machine} here, and of every machine at {general.place}. "
                "Give each take its own name, or the files of one take the same machine."
            )


def _impossible_channels(entries: Sequence[Entry], headers: dict[str, Header]) -> Iterable[str]:
    seen = set()
    for path, columns, place in entries:
        count = headers[path].channels
        if 1 < count < int(columns["channel"] or 1):
            yield f"{place}: the channel is {columns['channel']}, but {path} has {count}. Leave it out to use them all."
        if count == 1 and path in seen:
            yield f"{place}: {path} is mono, and is listed under another channel too. Keep only one."
        seen.add(path)


def _unshared_takes(entries: Sequence[Entry], headers: dict[str, Header]) -> Iterable[str]:
    """Files of several microphones that share no take are probably simultaneous ones, which a split would leak."""
    groups: dict[tuple[str, bool], list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.columns["channel"] and headers[entry.path].channels == 1:
            groups[_group(entry)].append(entry)
    for (machine, is_noise), group in groups.items():
        # Only normals are on both sides, so the anomalies' takes cannot vouch for them.
        normals = [entry for entry in group if entry.columns["label"] == "normal"]
        for kind, part in (("noise files" if is_noise else "files", group), ("normal files", normals)):
            held = {(entry.columns["take"], entry.columns["channel"]) for entry in part}
            channels = sorted({channel for _, channel in held}, key=int)
            if len(channels) > 1 and len(held) == len({take for take, _ in held}):
                yield (
                    f"{part[0].place}: the {kind}{f' of {machine}' if machine else ''} come from the channels "
                    f"{listing(channels)}, but no take holds more than one. Files that were recorded at the same time "
                    "could then be in both training and test. Give such files one `take`: a column of the index, or a "
                    'pattern\'s key such as take: "{unit}-{number}". If there are none, give the column another name '
                    "than channel."
                )
                break
