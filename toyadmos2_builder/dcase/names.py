"""DCASE's clip names, read and written. They come in three layouts; `dcase2022` stands for every later year too."""

import re
from dataclasses import dataclass

LAYOUTS = ("dcase2020", "dcase2021", "dcase2022")
#: What stands in a name of 2022 or later when the clip has no attributes.
NO_ATTRIBUTE = "noAttribute"

#: A clip's machine, section and name.
ClipKey = tuple[str, str, str]

_BY_ID = re.compile(r"(?:(?P<label>normal|anomaly)_)?id_(?P<section>[0-9]+)_(?P<index>[0-9]{1,18})", re.IGNORECASE)
_BY_SECTION = re.compile(
    r"section_(?P<section>[0-9]+)(?:_(?P<role>source|target))?(?:_(?P<split>train|test))?"
    r"(?:_(?P<label>normal|anomaly))?_(?P<index>[0-9]{1,18})(?:_(?P<attributes>.+))?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ClipName:
    """What a name says. A field that it does not give is empty, as `label` is in a blind name."""

    #: The earliest layout that has such names. 2021 and 2022 name their training clips alike.
    layout: str
    section: str
    index: int
    role: str = ""
    split: str = ""
    label: str = ""
    #: As written: real names have keys with underscores, repeated keys, and no keys at all.
    attributes: str = ""

    def __str__(self) -> str:
        if self.layout == "dcase2020":
            parts = [self.label, "id", self.section, f"{self.index:08}"]
        else:
            parts = ["section", self.section, self.role, self.split, self.label, f"{self.index:04}", self.attributes]
        return "_".join(filter(None, parts)) + ".wav"


def parse_name(path: str) -> ClipName | None:
    """Read the file name at the end of a path. None if no year names clips so."""
    stem = clip_stem(path)
    match = _BY_ID.fullmatch(stem) or _BY_SECTION.fullmatch(stem)
    if match is None:
        return None
    fields = match.groupdict("")
    role, split, label = (fields.get(key, "").lower() for key in ("role", "split", "label"))
    attributes = fields.get("attributes", "")
    if match.re is _BY_ID:
        layout = "dcase2020"
    else:
        layout = "dcase2021" if role and (split == "train" or not attributes) else "dcase2022"
    return ClipName(layout, section_number(fields["section"]), int(fields["index"]), role, split, label, attributes)


def clip_stem(path: str) -> str:
    """A clip's name without its folders, on any system, and without `.wav`."""
    name = path.replace("\\", "/").rpartition("/")[2]
    return name[:-4] if name.lower().endswith(".wav") else name


def clip_key(machine: str, section: str, path: str) -> ClipKey:
    """What all spellings of one clip have in common."""
    return machine.lower(), section, clip_stem(path).lower()


def section_number(text: str) -> str:
    """Digits as DCASE writes a section, so that `1`, `01` and `001` agree. Other text stays as it is."""
    return text.lstrip("0").zfill(2) if text.isascii() and text.isdigit() else text


def file_stem(layout: str, machine: str, section: str, role: str) -> str:
    """What a score, decision or ground-truth file is called after its prefix. Only 2021 has a file per role."""
    if layout == "dcase2020":
        return f"{machine}_id_{section}"
    return f"{machine}_section_{section}_{role}_test" if layout == "dcase2021" else f"{machine}_section_{section}_test"


@dataclass(frozen=True)
class FileName:
    """What the name of a score, decision or ground-truth file says."""

    layout: str
    machine: str
    section: str
    role: str
    seed: str


_FILE_NAME = re.compile(
    r"(?:DCASE(?P<year>20[0-9]{2})T2)?(?P<machine>.+?)_(?P<kind>section|id)_(?P<section>[0-9]+)"
    r"(?:_(?P<role>source|target))?(?:_test)?(?:_seed(?P<seed>[0-9]+))?(?:_id\([0-9_]*\))?(?:_eval)?",
    re.IGNORECASE,
)


def parse_file_name(text: str) -> FileName | None:
    """Read what `file_stem` writes, with or without `_test`, and the longer form that NTT's baseline writes."""
    match = _FILE_NAME.fullmatch(text)
    if match is None:
        return None
    fields = match.groupdict("")
    if fields["kind"].lower() == "id" or fields["year"] == "2020":
        layout = "dcase2020"
    else:
        layout = "dcase2021" if fields["role"] or fields["year"] == "2021" else "dcase2022"
    return FileName(
        layout, fields["machine"], section_number(fields["section"]), fields["role"].lower(), fields["seed"]
    )
