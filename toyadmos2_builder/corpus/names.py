"""What ToyADMOS2's file and folder names say."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from toyadmos2_builder.task.words import DAMAGE_LEVELS

_SERIES = re.compile(
    r"(?P<series>(?P<machine>[CT])(?:N|(?P<anomaly>A))\d+)-car(?P<model>[A-Z])(?P<unit>\d+)-speed(?P<speed>\d+)"
    r"(?(anomaly)-(?P<defect>[a-z])-damage(?P<damage>[LMH]))",
    re.ASCII,
)
_NOISE = re.compile(r"(?:(ToyCar|ToyTrain)_)?(N\d)", re.ASCII)
_NAME = re.compile(r"(.+)_mic([1-9]\d?)_(\d+)", re.ASCII)
_MACHINES = {"c": "ToyCar", "t": "ToyTrain"}
_DAMAGE = dict(zip(("L", "M", "H", None), (*DAMAGE_LEVELS, ""), strict=True))
_LAST_DYNAMIC_MICROPHONE = {"ToyCar": 3, "ToyTrain": 4}
_PLAIN_FOLDER = re.compile(r"toy(?:ad(?:mos)?2?)?[-_ ]*(car|train)", re.IGNORECASE)
_WORD_FOLDER = re.compile(r"(?<![a-z])(car|train)(?![a-z])", re.IGNORECASE)


class Series(NamedTuple):
    """One sitting of a machine, or one kind of noise. `machine` is "" for noise that its name does not assign."""

    label: str
    machine: str
    damage: str = ""
    noise: str = ""
    model: str = ""
    unit: str = ""
    speed: str = ""
    series: str = ""
    defect: str = ""


def parse_name(stem: str) -> tuple[Series, str, int] | None:
    """The series, take and microphone in a file name without its extension, or None if it is not ToyADMOS2's."""
    name = _NAME.fullmatch(stem)
    if name is None or (series := _series(name[1])) is None:
        return None
    return series, f"{series.series or series.noise}-{name[3]}", int(name[2])


def microphone_type(machine: str, microphone: int) -> str:
    return "dynamic" if microphone <= _LAST_DYNAMIC_MICROPHONE[machine] else "condenser"


def machine_of_folders(folders: Iterable[str], *, plain_only: bool = False) -> str:
    """The machine that the innermost telling folder names, or "".

    A bare `car` or `train` counts only where no folder says it plainly, as `ToyCar` and `toyad2_car_A` do.
    """
    folders = list(folders)
    for folder in reversed(folders):
        if len(named := {word[0].lower() for word in _PLAIN_FOLDER.findall(folder)}) == 1:
            return _MACHINES[named.pop()]
    named = {word[0].lower() for folder in folders for word in _WORD_FOLDER.findall(folder)}
    return _MACHINES[named.pop()] if len(named) == 1 and not plain_only else ""


@lru_cache(maxsize=4096)
def _series(text: str) -> Series | None:
    if noise := _NOISE.fullmatch(text):
        return Series("noise", noise[1] or "", noise=noise[2])
    if (found := _SERIES.fullmatch(text)) is None:
        return None
    label, machine = "anomaly" if found["anomaly"] else "normal", _MACHINES[found["machine"].lower()]
    attributes = {name: found[name] or "" for name in ("model", "unit", "speed", "series", "defect")}
    return Series(label, machine, _DAMAGE[found["damage"]], **attributes)
