"""A workbook's output patterns: the paths that they give, and the place in the task that their words state."""

import re
from typing import NamedTuple

from toyadmos2_builder.base.files import is_litter, is_safe_path

EXAMPLE = "ToyCar/train/section_00_source_train_normal_????.wav"
#: File systems allow 255 bytes in a name.
_MAX_PART_BYTES, _MAX_PATH_BYTES = 240, 600
#: For each thing that a pattern may state, its values and the words for them.
_WORDS = {
    "split": {"train": "train|training", "test": "test|eval"},
    "role": {"source": "source", "target": r"target\d*"},
    "label": {"normal": "normal", "anomaly": "anomaly|anomalous|abnormal"},
    "machine": {"ToyCar": "toycar", "ToyTrain": "toytrain"},
}
_SECTION = re.compile(r"(?<![a-z])(?:section|id)[_-]?(\d+)")
_NUMBERED_TARGET = re.compile(r"(?<![a-z0-9])target(\d+)(?![a-z0-9])")


class Pattern(NamedTuple):
    """An output path with a counter. `label` and `machine` are None where it does not state them."""

    #: The folder and the text before the counter. Patterns with one `before` share a counter.
    before: str
    digits: int
    after: str
    split: str
    role: str
    section: str
    label: str | None
    machine: str | None

    @property
    def domain(self) -> str:
        return f"{self.role}_{self.section}"

    def path(self, number: int) -> str:
        return f"{self.before}{number:0{self.digits}}{self.after}" if self.digits else self.before


def parse_pattern(text: str) -> Pattern:
    """Read a pattern. Without a word for its role or section, it is of the source in section 00.

    Raises:
        ValueError: with the rest of a sentence about the pattern.
    """
    path = text.replace("\\", "/").removeprefix("./")
    _check_path(path)
    found = re.fullmatch(r"([^?]*)(\?*)([^?/]*)", path)
    if not found:
        raise ValueError("has more than one run of ?, or one in a folder. Give it one counter, in the file name.")
    before, counter, after = found.groups()
    # DCASE keeps training clips in `eval_data/ToyCar/train`, so outer folders count only where the rest says nothing.
    parts = before.split("/")
    inner, outer = "/".join(parts[-2:]), "/".join(parts[:-2])
    split = _stated("split", inner, outer, after)
    if split is None:
        raise ValueError(f"says neither train nor test. Put one of the two words in it, as in {EXAMPLE}.")
    # Without a section, `target1` and `target2` would be scored as one domain.
    sections = _SECTION.findall(before.lower()) or _NUMBERED_TARGET.findall(before.lower())
    return Pattern(
        before=before,
        digits=len(counter),
        after=after,
        split=split,
        role=_stated("role", inner, outer, after) or "source",
        section=sections[-1].zfill(2) if sections else "00",
        label=_stated("label", inner, outer, after),
        machine=_stated("machine", inner, outer),
    )


def _check_path(path: str) -> None:
    parts = path.split("/")
    if not is_safe_path(path):
        raise ValueError(f"is not a plain path inside the output folder. Write it like {EXAMPLE}.")
    if not path.lower().endswith(".wav") or any(part.lower().endswith(".wav") for part in parts[:-1]):
        raise ValueError(f"does not end in .wav, or has a folder that does. Write it like {EXAMPLE}.")
    if re.search(r'[*"<>|]', path) or any(part.startswith(".") or is_litter(part) for part in parts):
        raise ValueError('has a hidden name or one of * " < > |, which not every system can store. Rename it.')
    if len(path.encode()) > _MAX_PATH_BYTES or any(len(part.encode()) > _MAX_PART_BYTES for part in parts):
        raise ValueError(f"is too long; the limit is {_MAX_PART_BYTES} bytes a name and {_MAX_PATH_BYTES} in all.")


def _stated(what: str, *texts: str) -> str | None:
    """The value that the first of `texts` to have a word for it states."""
    for text in texts:
        words = re.findall(r"[a-z0-9]+", text.lower())
        values = [value for value, names in _WORDS[what].items() if any(re.fullmatch(names, word) for word in words)]
        if len(values) > 1:
            raise ValueError(f"says both {values[0]} and {values[1]}. Keep the one that is meant.")
        if values:
            return values[0]
    return None
