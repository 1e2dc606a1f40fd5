"""The words of the task, in the one spelling that specs, catalogs and manifests share."""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum

from toyadmos2_builder.base.text import composed


class Split(StrEnum):
    """What a clip is for. Supplemental clips are neither trained on by default nor tested."""

    TRAIN = "train"
    TEST = "test"
    SUPPLEMENTAL = "supplemental"


#: The side of the split that each kind of clip is on, and the other side. Nothing may be on both.
SIDE: dict[str, str] = {Split.TRAIN: Split.TRAIN, Split.SUPPLEMENTAL: Split.TRAIN, Split.TEST: Split.TEST}
ACROSS: dict[str, str] = {Split.TRAIN: Split.TEST, Split.TEST: Split.TRAIN}
ROLES = ("source", "target")
#: What a recording may be, and the labels that a clip may have.
LABELS = ("normal", "anomaly", "noise")
CLIP_LABELS = LABELS[:2]
#: The label or role of an imported clip whose tree does not tell it, as that of a blind test does not.
UNKNOWN = "unknown"
#: What stands beside figures that come from simulated audio.
SIMULATED_NOTE = "The audio is simulated, so these figures say nothing about real machines or the ToyADMOS2 paper."
#: What people and programs write in a cell that has nothing to say.
NOTHING = {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "_", "na", "n/a", "#n/a", "nan", "none", "null"}
#: What they write for a normal recording in a column that describes the fault.
NO_FAULT = NOTHING | {"normal", "ok", "healthy"}
#: These say the same under `damage`. In any other column they may be a condition.
NO_DAMAGE = NO_FAULT | {"0", "0.0", "no"}
#: The usual damage levels, mildest first.
DAMAGE_LEVELS = ("low", "mid", "high")

_LABEL_SPELLINGS = {**{label: label for label in LABELS}, "anomalous": "anomaly", "abnormal": "anomaly"}
_SEVERITY = {**{level: rank for rank, level in enumerate(DAMAGE_LEVELS)}, "medium": 1}
_CHANNEL = re.compile(r"0*([1-9][0-9]{0,3})(?:[.,]0+)?")


def spelling(column: str, value: str) -> str:
    """The one way to write a label, one of the usual damage levels, or a channel; and accents, in any value."""
    value = composed(value)
    if column == "label":
        return _LABEL_SPELLINGS.get(value.lower(), value)
    if column == "damage" and value.lower() in DAMAGE_LEVELS:
        return value.lower()
    if column == "channel" and (number := _CHANNEL.fullmatch(value)):
        return number[1]
    return value


def natural(text: str) -> tuple[str, str]:
    """A sort key under which `target2` comes before `target10`."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), text), text


def in_order(present: Iterable[str], stated: Iterable[str] = ()) -> list[str]:
    """The names that are present: first as they were stated, and then the rest in natural order."""
    present = set(present)
    return [name for name in dict.fromkeys([*stated, *sorted(present, key=natural)]) if name in present]


def by_damage(levels: Iterable[str], stated: Sequence[str] = ()) -> list[str]:
    """Damage levels, mildest first where all are the usual words, and otherwise as `in_order` has them."""
    ordered = in_order(levels, stated)
    if all(level.lower() in _SEVERITY for level in ordered):
        ordered.sort(key=lambda level: _SEVERITY[level.lower()])
    return ordered
