"""Recognise a DCASE tree from its paths alone, and say what each clip is. MIMII DUE and DG have these layouts too.

A clip is an audio file in one of `FOLDERS`, and the folder above that is its machine's. What lies higher up does not
matter, so a tree may be given by its root, by one machine's folder, or as the archives that were downloaded.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from toyadmos2_builder.audio.source import is_audio
from toyadmos2_builder.base.errors import BuilderError, Fault, Location
from toyadmos2_builder.base.files import is_safe_path
from toyadmos2_builder.dcase.names import NO_ATTRIBUTE, ClipName, parse_name, section_number
from toyadmos2_builder.task.columns import TREE_PATH
from toyadmos2_builder.task.evidence import SERIES
from toyadmos2_builder.task.words import ROLES, Split

DEVELOPMENT, EVALUATION = "dev_data", "eval_data"
#: The folders that hold clips, each with its split and the role that it states.
FOLDERS = {
    **{split.value: (split.value, "") for split in Split},
    **{f"{role}_test": (Split.TEST.value, role) for role in ROLES},
}

_SUPPLEMENTAL = re.compile(r"(?:section_([0-9]+))?(.*?)(?:_[0-9]+(?:_(.+))?)?", re.IGNORECASE)
#: The take of a clip of which none is told, as `own_take` names it.
_OWN_TAKE = re.compile(rf"clip (?:{'|'.join(FOLDERS)})/")
_PAIRS = re.compile(r"[a-z][^_]*_[^_]+(?:_[a-z][^_]*_[^_]+)*", re.IGNORECASE)
_ATTRIBUTE_FILE = re.compile(r"attributes?(_[0-9]+)?\.csv", re.IGNORECASE)
#: What is published beside the clips.
_EXPECTED = re.compile(
    r"(^|/)(ground_truth[^/]*/.*|(readme|licen[cs]e|citation|md5|sha[0-9]+|checksum|eval_data_list)[^/]*"
    r"|(sections|clips|takes)\.csv|croissant\.json|toyadmos2-release\.json)$",
    re.IGNORECASE,
)
_EXAMPLES = {
    (True, Split.TRAIN): "normal_id_00_00000007.wav",
    (True, Split.TEST): "anomaly_id_00_00000007.wav, or if blind id_00_00000007.wav",
    (False, Split.TRAIN): "section_00_source_train_normal_0007_spd_28V.wav",
    (False, Split.TEST): "section_00_source_test_anomaly_0007_spd_28V.wav, or if blind section_00_0007.wav",
}


class TreeError(BuilderError):
    """A published tree cannot be read as a benchmark."""


class TreeClip(NamedTuple):
    """One clip of a tree. Text is empty where the tree does not tell it, as a blind name does not tell `label`."""

    #: As it was given.
    path: str
    stage: str
    machine: str
    folder: str
    name: str
    section: str
    role: str
    split: str
    #: Of a supplemental clip, `normal` for the clean machine, or `noise`.
    label: str
    #: As its name has them, or the name that the ground truth reveals.
    attributes: str
    #: As `with_evidence` gives them, where the ground truth is that of one of our exports.
    unit: str = ""
    noise: str = ""

    @property
    def stem(self) -> str:
        return posixpath.splitext(self.name)[0]

    @property
    def series_and_take(self) -> tuple[str, str]:
        """The one that `unit` names, and "" for the other."""
        kind, _, name = self.unit.partition("/")[2].partition(" ")
        return (name, "") if kind == SERIES else ("", name)

    @property
    def tree_path(self) -> str:
        """Its place in the tree as that was published, however it was packed or converted since."""
        name = self.name if self.name.lower().endswith(".wav") else f"{self.stem}.wav"
        return f"{self.stage}/{self.machine}/{self.folder}/{name}"


@dataclass(frozen=True)
class Tree:
    """What some paths hold. `clips` are in the order of their places, and lack the files that `faults` names."""

    layout: str
    clips: Sequence[TreeClip]
    #: The machine of each `attributes_SS.csv`, by its path.
    attribute_files: dict[str, str]
    #: Files that would change the task if they were passed over.
    faults: Sequence[Fault]
    #: Files that are no part of a tree, and can be.
    strays: Sequence[Fault]
    #: Clips that the ground truth lists, in sections of which the tree has others.
    absent: Sequence[str] = ()


def describe_tree(paths: Iterable[str], root: str = "", same: Callable[[str, str], bool] | None = None) -> Tree | None:
    """Describe the tree among some paths. None if no clip has a DCASE name.

    Args:
        paths: relative, with forward slashes.
        root: the name of the folder that they are relative to, which may be a machine's.
        same: whether two paths have the same bytes. With it, clips may be there twice, as in an archive and unpacked.
            Those that come first in `paths` are used.
    """
    found, others = [], []
    for path in paths:
        *above, machine, folder, name = ["", root, *path.split("/")]
        if "/" in path and folder.lower() in FOLDERS and is_audio(name):
            stage = EVALUATION if any(part.lower().startswith(EVALUATION) for part in above) else DEVELOPMENT
            split, role = FOLDERS[folder.lower()]
            found.append(TreeClip(path, stage, machine, folder.lower(), name, "", role, split, "", ""))
        else:
            others.append((path, name))
    names = {clip.path: _parsed(clip.name) for clip in found if clip.split != Split.SUPPLEMENTAL}
    if not (kinds := Counter(name.layout == "dcase2020" for name in names.values() if name)):
        return None
    by_id, clips, faults = kinds[True] > kinds[False], [], []
    for clip in found:
        if cause := _unstorable(clip) or (clip.path in names and _misnamed(clip, names[clip.path], by_id)):
            faults.append(Location(clip.path).fault(cause))
        else:
            clips.append(_named(clip, parsed) if (parsed := names.get(clip.path)) else clip)
    clips = _once(_staged(_with_supplemental(clips)), same, faults)
    machines = {posixpath.dirname(posixpath.dirname(clip.path)): clip.machine for clip in found}
    homes = {path: posixpath.dirname(path) for path, name in others if _ATTRIBUTE_FILE.fullmatch(name)}
    tables = {path: machines[home] for path, home in homes.items() if home in machines}
    strays = [Location(path).fault(_stray(name)) for path, name in others if not (path in tables or is_beside(path))]
    faults += _mixed_years(clips)
    layout = "dcase2020" if by_id else _layout((clip.folder, clip.name) for clip in clips)
    return Tree(layout, sorted(clips, key=lambda clip: clip.tree_path), tables, faults, strays)


def published_layout(clips: pd.DataFrame) -> str | None:
    """The layout whose names a manifest's rows have as `clip_id`. None unless they were imported from a DCASE tree."""
    if TREE_PATH not in clips or clips.empty or clips[TREE_PATH].iloc[0].count("/") != 3:
        return None
    return _layout(path.split("/")[2:] for path in clips[TREE_PATH])


def own_take(folder: str, stem: str) -> str:
    """The name of a take that is no more than one clip, for want of knowing better. Exports pass it on."""
    return f"clip {folder}/{stem}"


def is_told(take: str) -> bool:
    """Whether a take is a known stretch of time, and not one that `own_take` named."""
    return bool(take) and not _OWN_TAKE.match(take)


def is_beside(path: str) -> bool:
    """Whether a file is one that trees come with, such as a licence or the ground truth."""
    return not is_audio(path) and _EXPECTED.search(path) is not None


def _layout(places: Iterable[Sequence[str]]) -> str:
    """Of some folders and names. A tree is of 2022 unless something tells of 2021."""
    names = [(folder, name) for folder, text in places if folder != Split.SUPPLEMENTAL and (name := _parsed(text))]
    if any(name.layout == "dcase2020" for _, name in names):
        return "dcase2020"
    if told := {_told_layout(folder, name) for folder, name in names} - {None}:
        return max(map(str, told))
    # NTT's baseline wants the test clips of 2021 in one folder. Then only the training clips tell the year: by
    # attributes that are free text, or by three shots beside a thousand clips.
    trained = [name for folder, name in names if folder == Split.TRAIN]
    roles = Counter(name.role for name in trained)
    is_free = any(stated(name.attributes) and not _PAIRS.fullmatch(name.attributes) for name in trained)
    has_three_shots = roles["target"] > 0 and round(1000 * roles["target"] / max(1, roles["source"])) == 3
    return "dcase2021" if len(trained) < len(names) and (is_free or has_three_shots) else "dcase2022"


def _told_layout(folder: str, name: ClipName) -> str | None:
    """The layout that a clip is of for certain. A labelled name without attributes in test/ may be of either."""
    if folder == Split.TRAIN or (folder == Split.TEST and name.label and name.layout == "dcase2021"):
        return None
    return name.layout if folder == Split.TEST else "dcase2021"


def _mixed_years(clips: Sequence[TreeClip]) -> Iterator[Fault]:
    tests = ((clip, _parsed(clip.name)) for clip in clips if clip.split == Split.TEST)
    told = {_told_layout(clip.folder, name): clip.path for clip, name in tests if name}
    if {"dcase2021", "dcase2022"} <= told.keys():
        yield Fault(
            f"{told['dcase2021']} is laid out as in 2021, and {told['dcase2022']} as in 2022 or later. Those years "
            "are judged by different rules. Give one tree at a time"
        )


def _parsed(name: str) -> ClipName | None:
    return parse_name(posixpath.splitext(name)[0])


def _stray(name: str) -> str:
    if is_audio(name):
        return "it is audio, but lies in no machine's train/, test/, source_test/, target_test/ or supplemental/"
    return "it is neither a clip nor an attributes_SS.csv beside a machine's clips"


def _unstorable(clip: TreeClip) -> str | None:
    if not clip.machine:
        return f"no folder above {clip.folder}/ names its machine. Put {clip.folder}/ in one, such as fan/"
    if not is_safe_path(place := f"{clip.machine}/{clip.name}") or not place.isprintable():
        return "its name, or its machine's, has a character that not every system can store. Rename it"
    return None


def _misnamed(clip: TreeClip, name: ClipName | None, by_id: bool) -> str | None:
    """Why a name does not fit its folder or its tree, with the next step."""
    step = f"Name it like {_EXAMPLES[by_id, Split(clip.split)]}, or move it out of the tree"
    if name is None:
        return f"no year of DCASE names a clip so. {step}"
    if (name.layout == "dcase2020") != by_id:
        return f"it is named as in {'2021 or later' if by_id else '2020'}, and most clips here are not. {step}"
    if re.search(r"[\s()]", name.attributes):
        return f"its name has a space or a bracket, as a file manager's copy has. {step}"
    for said, folder in ((name.split, clip.split), (name.role, clip.role)):
        if said and folder and said != folder:
            return f"its name says {said}, but it lies in {clip.folder}/. Move it to the right folder, or rename it"
    if not name.label and (clip.split == Split.TRAIN or name.attributes):
        return f"its name lacks the label, normal or anomaly. {step}"
    if name.label and not (by_id or name.role or clip.role):
        return f"its name lacks the domain, source or target. {step}"
    return None


def _named(clip: TreeClip, name: ClipName) -> TreeClip:
    role = "source" if name.layout == "dcase2020" else name.role or clip.role
    return clip._replace(section=name.section, role=role, label=name.label, attributes=stated(name.attributes))


def stated(attributes: str) -> str:
    """A name's attributes, or "" where it says that it has none."""
    return "" if attributes.lower().removesuffix("s") == NO_ATTRIBUTE.lower() else attributes


def _with_supplemental(clips: Sequence[TreeClip]) -> list[TreeClip]:
    """Sources disagree on these clips' names, so any will do, and the words before its number are heeded."""
    first: dict[str, str] = {}
    for clip in sorted((clip for clip in clips if clip.section), key=lambda clip: clip.section):
        first.setdefault(clip.machine, clip.section)

    def described(clip: TreeClip) -> TreeClip:
        match = _SUPPLEMENTAL.fullmatch(clip.stem)
        assert match is not None
        section, text, attributes = match.groups("")
        words = set(re.findall("[a-z]+", text.lower()))
        return clip._replace(
            section=section_number(section) or first.get(clip.machine, "00"),
            role="target" if "target" in words else "source",
            label="noise" if "noise" in words else "normal" if words & {"machine", "clean", "normal"} else "",
            attributes=stated(attributes),
        )

    return [described(clip) if clip.split == Split.SUPPLEMENTAL else clip for clip in clips]


def _staged(clips: Sequence[TreeClip]) -> list[TreeClip]:
    """A section with blind clips is of the evaluation set, whatever its folders are called."""
    blind = (clip for clip in clips if clip.stage == EVALUATION or (clip.split == Split.TEST and not clip.label))
    sections = {(clip.machine, clip.section) for clip in blind}
    return [clip._replace(stage=EVALUATION) if (clip.machine, clip.section) in sections else clip for clip in clips]


def _once(clips: Sequence[TreeClip], same: Callable[[str, str], bool] | None, faults: list[Fault]) -> list[TreeClip]:
    """Years share machines' names, so two folders of one section are two trees, unless one repeats the other."""
    homes: dict[tuple[str, str, str], dict[str, dict[str, TreeClip]]] = {}
    spellings: dict[str, str] = {}
    for clip in clips:
        folders = homes.setdefault((clip.machine, clip.section, clip.folder), {})
        twin = folders.setdefault(posixpath.dirname(clip.path), {}).setdefault(clip.stem.lower(), clip)
        if twin is not clip:
            faults.append(
                Location(clip.path).fault(f"it differs from {twin.name} only in letter case or extension. Remove one")
            )
        if (spelt := spellings.setdefault(clip.machine.lower(), clip.machine)) != clip.machine:
            faults.append(Fault(f"The machines {spelt} and {clip.machine} differ only in letter case. Rename one"))
    kept: list[TreeClip] = []
    for (machine, section, _), folders in homes.items():
        (home, own), *rest = sorted(folders.items(), key=lambda item: -len(item[1]))
        kept += own.values()
        for other, repeated in rest:
            if not (same and all(_repeats(own, repeated, same))):
                text = f"Section {section} of {machine} has clips in both {home}/ and {other}/. Give one tree at a time"
                faults.append(Fault(text))
    return kept


def _repeats(own: dict[str, TreeClip], other: dict[str, TreeClip], same: Callable[[str, str], bool]) -> Iterator[bool]:
    return (name in own and same(own[name].path, clip.path) for name, clip in other.items())
