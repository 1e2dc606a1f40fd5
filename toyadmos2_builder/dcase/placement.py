"""Where a benchmark's clips go in a DCASE tree.

A DCASE section has one source and one target, so each target domain gets a section, which its source's test clips
join. Exports, submissions and evaluation all use this one mapping. It follows from the manifest's rows alone, and is
the same at every SNR.
"""

import hashlib
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from toyadmos2_builder.base.errors import BuilderError, listing, suggest
from toyadmos2_builder.dcase.names import NO_ATTRIBUTE, ClipName, section_number
from toyadmos2_builder.dcase.tokens import tokens
from toyadmos2_builder.dcase.tree import published_layout
from toyadmos2_builder.task.choosing import choose_among
from toyadmos2_builder.task.columns import ATTRIBUTE_PREFIX, TREE_PATH
from toyadmos2_builder.task.evidence import with_evidence
from toyadmos2_builder.task.words import UNKNOWN, Split, natural

#: The later years' layouts. They name clips as 2022 does, and give each machine one section, 00.
EDITIONS = ("dcase2023", "dcase2024", "dcase2025", "dcase2026")
#: Leaves room for the rest of the name within the 255 bytes that file systems allow.
_MAX_ATTRIBUTE_LENGTH = 160
_COPIED = ("path", "clip_id", "role", "split", "label", "take", "unit", "group", "noise")


@dataclass(frozen=True)
class Section:
    """One DCASE section of one machine."""

    machine: str
    #: The machine's name in the tree.
    folder: str
    number: str
    #: The benchmark's section that it comes from.
    origin: str
    sources: tuple[str, ...]
    target: str | None


def naming_of(layout: str) -> str:
    """Which of `names.LAYOUTS` a layout's clips and ground truth are named by."""
    return "dcase2022" if layout in EDITIONS else layout


def keeps_names(clips: pd.DataFrame, layout: str) -> bool:
    """Whether a manifest's rows were imported under names that fit a layout."""
    fits = layout not in EDITIONS or bool((clips["section"] == "00").all())
    return fits and published_layout(clips) == naming_of(layout)


def sections_of(clips: pd.DataFrame, wanted: Sequence[str] = ()) -> list[Section]:
    """The DCASE sections of a benchmark's rows, machine by machine.

    A machine keeps its sections' numbers if they are numbers and none has two targets. Otherwise they count from 00,
    in the natural order of section and domain names.

    Args:
        wanted: if not empty, keep just these: each a DCASE section's number, or failing that the name of a target
            domain or of a section of the benchmark. Numbers stay as they are in the whole benchmark.

    Raises:
        BuilderError: one of `wanted` matches nothing.
    """
    domains: dict[str, dict[str, dict[str, list[str]]]] = {}
    distinct = clips[["machine", "section", "role", "domain"]].drop_duplicates().itertuples(index=False, name=None)
    for machine, origin, role, domain in sorted(distinct, key=lambda row: [natural(text) for text in row]):
        domains.setdefault(machine, {}).setdefault(origin, {"source": [], "target": []}).setdefault(role, []).append(
            domain
        )
    folders = {machine: machine for machine in domains} if published_layout(clips) else tokens(domains)
    sections = []
    for machine, origins in domains.items():
        parts = [(origin, target) for origin, roles in origins.items() for target in roles["target"] or (None,)]
        numbers = [section_number(origin) for origin, _ in parts]
        if len(set(numbers)) < len(numbers) or not all(re.fullmatch("[0-9]{2}", number) for number in numbers):
            numbers = [f"{number:02}" for number in range(len(parts))]
        sections += [
            Section(machine, folders[machine], number, origin, tuple(origins[origin]["source"]), target)
            for number, (origin, target) in zip(numbers, parts, strict=True)
        ]
    chosen = {section for name in wanted for section in _named(sections, name)}
    return [section for section in sections if section in chosen or not wanted]


def sections_in(
    clips: pd.DataFrame, layout: str, wanted: Sequence[str] = (), machines: Sequence[str] = ()
) -> list[Section]:
    """The sections of a tree: those of `sections_of`, for some machines or all.

    In one of `EDITIONS` each machine has one, which becomes 00. There `wanted` chooses where a machine has several.

    Raises:
        BuilderError: a name matches nothing, or a machine of an edition is left with several sections.
    """
    every, chosen = sections_of(clips), sections_of(clips, wanted)
    folders = {section.folder: section.machine for section in every}
    named = [name if name in folders.values() else folders.get(name, name) for name in machines]
    kept = choose_among("machine", named, folders.values(), "The benchmark")
    if layout not in EDITIONS:
        if not (sections := [section for section in chosen if section.machine in kept]):
            raise BuilderError(f"{listing(sorted(kept))} has no section {listing(wanted)}. Choose another, or none.")
        return sections
    sections, faults = [], []
    for machine in sorted(kept, key=natural):
        own = [section for section in every if section.machine == machine]
        first, *others = [section for section in own if section in chosen] or own
        sections.append(replace(first, number="00"))
        if others:
            faults.append(f"{machine}: {listing(f'{it.number} ({it.target or it.origin})' for it in (first, *others))}")
    if faults:
        raise BuilderError(
            f"{layout} has one section for each machine, and its baseline passes over others. These have several:",
            faults,
            "Choose one of each with --section, by its number or its target domain, or use --layout dcase2022.",
        )
    return sections


def place(
    clips: pd.DataFrame,
    layout: str = "dcase2022",
    sections: Sequence[str] = (),
    *,
    machines: Sequence[str] = (),
    hidden: Collection[str] = (),
    attributes: Sequence[str] = (),
) -> pd.DataFrame:
    """A row per file of the tree, sorted by `file`.

    Each training or supplemental clip appears once, a source's in the first of its sections. Source test clips are in
    all of them. Where `keeps_names` holds, each clip is where it was published.

    Args:
        clips: all of a manifest's rows at one SNR.
        sections: as `wanted` in `sections_in`, and `machines` likewise.
        hidden: the machines whose attributes neither names nor numbers may tell.
        attributes: if not empty, the only attributes to give.

    Returns:
        The manifest's `path`, `clip_id`, `role`, `split`, `label` and `take`, with what `with_evidence` adds; the
        tree's `machine`, `section`, `name` and `file` (`<machine>/<folder>/<name>`); and `attributes`,
        a tuple of (key, value) tokens.

    Raises:
        BuilderError: as `sections_in`; or imported clips need new names, and their labels are not known.
    """
    clips = with_evidence(clips)
    chosen = sections_in(clips, layout, sections, machines)
    origins = {(section.machine, section.origin) for section in chosen}
    within = clips[[key in origins for key in zip(clips["machine"], clips["section"], strict=True)]]
    if keeps_names(clips, layout):
        return _as_published(within)
    if len(unknown := within["machine"][(within["label"] == UNKNOWN) & (within["split"] == Split.TEST)].unique()):
        raise BuilderError(
            f"Clips of {listing(unknown)} were imported without their labels, so they can only keep their published "
            "names, in their own year's layout. To name them anew, import the tree with --ground-truth."
        )
    clips = clips.assign(order=_order(clips, hidden)).sort_values(["order", "path"], ignore_index=True)
    positions = clips.groupby(["machine", "section", "role", "domain"]).indices
    copied = list(zip(*(clips[column].tolist() for column in _COPIED), strict=True))
    pairs, naming = _attributes(clips, hidden, attributes), naming_of(layout)
    rows, placed, counts = [], set(), dict[tuple[str, ...], int]()
    for section in chosen:
        for row in _rows_of(section, positions):
            path, _, role, split, label, *_ = copied[row]
            if split != Split.TEST:
                if path in placed:
                    continue
                placed.add(path)
            series = (section.folder, section.number, "" if naming == "dcase2020" else role, split, label)
            index = counts[series] = counts.get(series, -1) + 1
            by_role = (naming, split) == ("dcase2021", Split.TEST)
            text = "" if by_role else _joined(pairs[row])
            if split == Split.SUPPLEMENTAL:
                sound = "machine" if label == "normal" else label
                name = f"section_{section.number}_{sound}_{role}_{index:04}_{text}.wav"
            else:
                name = str(ClipName(naming, section.number, index, role, split, label, text))
            file = f"{section.folder}/{f'{role}_test' if by_role else split}/{name}"
            rows.append((*copied[row], section.folder, section.number, name, file, pairs[row]))
    columns = [*_COPIED, "machine", "section", "name", "file", "attributes"]
    return pd.DataFrame(rows, columns=columns).sort_values("file", ignore_index=True)


def _as_published(rows: pd.DataFrame) -> pd.DataFrame:
    keys = [column for column in sorted(rows.columns) if column.startswith(ATTRIBUTE_PREFIX)]
    pairs = [
        tuple((key.removeprefix(ATTRIBUTE_PREFIX), text) for key, text in zip(keys, texts, strict=True) if text)
        for texts in rows[keys].fillna("").to_numpy().tolist()
    ]
    file = rows[TREE_PATH].str.partition("/")[2]
    placed = rows[[*_COPIED, "machine", "section"]].assign(name=file.str.rpartition("/")[2], file=file)
    return placed.assign(attributes=pd.Series(pairs, rows.index, object)).sort_values("file", ignore_index=True)


def _order(clips: pd.DataFrame, hidden: Collection[str]) -> list[str]:
    """A plan deals clips out by their attributes, so where those are hidden the numbers follow a hash of the take."""
    return [
        hashlib.sha256(f"{take}/{clip_id}".encode()).hexdigest() if machine in hidden else clip_id
        for machine, take, clip_id in zip(clips["machine"], clips["take"].fillna(""), clips["clip_id"], strict=True)
    ]


def _rows_of(section: Section, positions: dict[Any, Any]) -> Iterator[int]:
    for domain in section.sources:
        yield from positions[section.machine, section.origin, "source", domain]
    if section.target is not None:
        yield from positions[section.machine, section.origin, "target", section.target]


def _named(sections: Sequence[Section], name: str) -> list[Section]:
    found = (
        [section for section in sections if section.number == section_number(name)]
        or [section for section in sections if section.target == name]
        or [section for section in sections if section.origin == name]
    )
    if not found:
        names = [text for section in sections for text in (section.number, section.target) if text]
        raise BuilderError(f"The benchmark has no section or target domain {name!r}. {suggest(name, names)}")
    return found


def _attributes(
    clips: pd.DataFrame, hidden: Collection[str], wanted: Sequence[str]
) -> list[tuple[tuple[str, str], ...]]:
    """Each row's attributes. One that only anomalies have, such as the defect, is a label and is left out."""
    result: list[tuple[tuple[str, str], ...]] = [()] * len(clips)
    shown = [(rows, _columns(rows)) for machine, rows in clips.groupby("machine") if machine not in hidden]
    chosen = choose_among("attribute", wanted, {key for _, columns in shown for key in columns}, "The export")
    for rows, every in shown:
        columns = {key: texts for key, texts in every.items() if key in chosen}
        keys, values = tokens(every), {key: tokens(filter(None, texts)) for key, texts in columns.items()}
        for number, row in enumerate(rows.index):
            pairs = ((key, texts[number]) for key, texts in columns.items())
            result[row] = tuple((keys[key], values[key][text]) for key, text in pairs if text)
    return result


def _columns(rows: pd.DataFrame) -> dict[str, list[str]]:
    normal = rows["label"] == "normal"
    columns = {
        column.removeprefix(ATTRIBUTE_PREFIX): rows[column].fillna("").tolist()
        for column in sorted(rows.columns)
        if column.startswith(ATTRIBUTE_PREFIX) and rows[column][normal].notna().any()
    }
    microphones = ["" if channels is None else "-".join(map(str, channels)) for channels in rows["channel"]]
    if len(set(microphones) - {""}) > 1:
        columns.setdefault("mic", microphones)
    return columns


def _joined(attributes: Sequence[tuple[str, str]]) -> str:
    text = ""
    for key, value in attributes:
        if len(text) + len(key) + len(value) < _MAX_ATTRIBUTE_LENGTH:
            text += f"_{key}_{value}"
    return text[1:] or NO_ATTRIBUTE
