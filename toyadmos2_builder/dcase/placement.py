"""Where a benchmark's clips go in a DCASE tree.

A DCASE section has one source and one target, so each target domain gets a section, which its source's test clips
join. Exports, submissions and evaluation all use this one mapping. It follows from the manifest's rows alone, and is
the same at every SNR.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from toyadmos2_builder.base.errors import BuilderError, suggest
from toyadmos2_builder.dcase.names import NO_ATTRIBUTE, ClipName, section_number
from toyadmos2_builder.dcase.tokens import tokens
from toyadmos2_builder.task.evidence import with_evidence
from toyadmos2_builder.task.words import natural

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
        domains.setdefault(machine, {}).setdefault(origin, {"source": [], "target": []})[role].append(domain)
    folders, sections = tokens(domains), []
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


def place(clips: pd.DataFrame, layout: str = "dcase2022", sections: Sequence[str] = ()) -> pd.DataFrame:
    """A row per file of the tree, sorted by `file`.

    Each training clip appears once, a source's in the first of its sections. Source test clips are in all of them.

    Args:
        clips: all of a manifest's rows at one SNR.
        sections: as `wanted` in `sections_of`.

    Returns:
        The manifest's `path`, `clip_id`, `role`, `split`, `label` and `take`, with what `with_evidence` adds; the
        tree's `machine`, `section`, `name` and `file` (`<machine>/<folder>/<name>`); and `attributes`,
        a tuple of (key, value) tokens.
    """
    clips = with_evidence(clips).sort_values(["clip_id", "path"], ignore_index=True)
    positions = clips.groupby(["machine", "section", "role", "domain"]).indices
    copied = list(zip(*(clips[column].tolist() for column in _COPIED), strict=True))
    attributes = _attributes(clips)
    rows, trained, counts = [], set(), dict[tuple[str, ...], int]()
    for section in sections_of(clips, sections):
        for row in _rows_of(section, positions):
            path, _, role, split, label, *_ = copied[row]
            if split == "train":
                if path in trained:
                    continue
                trained.add(path)
            series = (section.folder, section.number, "" if layout == "dcase2020" else role, split, label)
            index = counts[series] = counts.get(series, -1) + 1
            text = "" if (layout, split) == ("dcase2021", "test") else _joined(attributes[row])
            name = str(ClipName(layout, section.number, index, role, split, label, text))
            folder = f"{role}_test" if (layout, split) == ("dcase2021", "test") else split
            file = f"{section.folder}/{folder}/{name}"
            rows.append((*copied[row], section.folder, section.number, name, file, attributes[row]))
    columns = [*_COPIED, "machine", "section", "name", "file", "attributes"]
    return pd.DataFrame(rows, columns=columns).sort_values("file", ignore_index=True)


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


def _attributes(clips: pd.DataFrame) -> list[tuple[tuple[str, str], ...]]:
    """Each row's attributes. One that only anomalies have, such as the defect, is a label and is left out."""
    result: list[tuple[tuple[str, str], ...]] = [()] * len(clips)
    for _, rows in clips.groupby("machine"):
        normal = rows["label"] == "normal"
        columns = {
            column.removeprefix("attr_"): rows[column].fillna("").tolist()
            for column in sorted(rows.columns)
            if column.startswith("attr_") and rows[column][normal].notna().any()
        }
        microphones = ["-".join(map(str, channels)) for channels in rows["channel"]]
        if len(set(microphones)) > 1:
            columns.setdefault("mic", microphones)
        keys, values = tokens(columns), {key: tokens(filter(None, texts)) for key, texts in columns.items()}
        for number, row in enumerate(rows.index):
            pairs = ((key, texts[number]) for key, texts in columns.items())
            result[row] = tuple((keys[key], values[key][text]) for key, text in pairs if text)
    return result


def _joined(attributes: Sequence[tuple[str, str]]) -> str:
    text = ""
    for key, value in attributes:
        if len(text) + len(key) + len(value) < _MAX_ATTRIBUTE_LENGTH:
            text += f"_{key}_{value}"
    return text[1:] or NO_ATTRIBUTE
