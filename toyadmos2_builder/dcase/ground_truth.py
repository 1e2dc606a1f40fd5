"""Ground truth in the official evaluators' formats, with one more file that keeps each clip's take."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.base.tables import read_table, write_csv
from toyadmos2_builder.dcase.names import ClipKey, FileName, clip_key, clip_stem, file_stem, parse_file_name, parse_name
from toyadmos2_builder.dcase.score_rows import ScoreError, flag, is_clip, read_flags, refuse
from toyadmos2_builder.task.snr import CLEAN, Snr

_LIST_2020 = "eval_data_list.csv"
_DATA, _DOMAIN, _ATTRIBUTES = "ground_truth_data", "ground_truth_domain", "ground_truth_attributes"
#: Names are looked for in this many columns of an attributes file, which as published has two or three.
_NAME_COLUMNS = 6
TAKES = "takes.csv"
_FILE = re.compile(r"ground_truth_(.+)\.csv", re.IGNORECASE)
_MEND = "Use the ground truth as it was published or exported."


class Truth(NamedTuple):
    """What is known of one test clip. Text is empty where it is not known."""

    machine: str
    section: str
    name: str
    anomaly: bool
    role: str
    #: These three as `with_evidence` gives them.
    unit: str = ""
    group: str = ""
    noise: str = ""
    snr: Snr = CLEAN
    #: In a benchmark's own terms, for Table 4.
    domain: str = ""
    damage: str = ""

    @property
    def key(self) -> ClipKey:
        return clip_key(self.machine, self.section, self.name)


def write_ground_truth(folder: Path, tests: pd.DataFrame, layout: str) -> None:
    """Write the labels of a tree's test clips, sorted by name because the evaluators pair rows by position.

    Args:
        tests: the test rows of `placement.place`, with `name` as published and `open_name` as it says the label.
    """
    tests = tests.sort_values(["machine", "name"])
    evidence = ["machine", "name", "take", "path", "unit", "group", "noise"]
    write_csv(folder / TAKES, evidence, tests[evidence].values)
    files: dict[Path, list[tuple[object, ...]]] = {}
    machine = None
    for row in tests.itertuples():
        anomaly = int(row.label == "anomaly")
        if layout == "dcase2020":
            lines = files.setdefault(folder / _LIST_2020, [])
            if row.machine != machine:
                lines.append((machine := row.machine,))
            lines.append((row.name, row.open_name, anomaly))
            continue
        values: dict[str, object] = {_DATA: anomaly}
        if layout == "dcase2022":
            values |= {_DOMAIN: int(row.role == "target"), _ATTRIBUTES: clip_stem(row.open_name)}
        file = f"ground_truth_{file_stem(layout, row.machine, row.section, row.role)}.csv"
        for kind, value in values.items():
            files.setdefault(folder / kind / file, []).append((row.name, value))
    for path, rows in files.items():
        write_csv(path, None, rows)


def read_ground_truth(path: Path) -> tuple[str, list[Truth]]:
    """Read an evaluator's folder, or one that `write_ground_truth` made, and say which layout it is for.

    Args:
        path: the folder that holds `ground_truth_data/` or `eval_data_list.csv`, or either of those.

    Raises:
        ScoreError: there is no ground truth, or its files are incomplete or disagree.
        TableError: a file cannot be read.
    """
    folder, listed = _locate(path)
    layout, truths = ("dcase2020", [it for it, _ in _read_list(listed)]) if listed else _read_sections(folder)
    seen, repeated = set(), []
    for truth in truths:
        if truth.key in seen:
            repeated.append(f"{truth.machine}/{truth.name}")
        seen.add(truth.key)
    refuse(path, {"Clips that are listed twice": repeated}, _MEND)
    return layout, _with_takes(truths, folder / TAKES) if (folder / TAKES).is_file() else truths


def read_revealed_names(path: Path, truths: Sequence[Truth]) -> dict[ClipKey, ClipKey]:
    """The blind clip that each revealed name stands for: `section_00_source_test_normal_0007_spd_1`, for example.

    Args:
        path: as `read_ground_truth` takes it, and `truths` as it gives them.

    Raises:
        ScoreError: a name stands for several clips, or says another label than its clip has.
        TableError: a file cannot be read.
    """
    return {clip_key(*key[:2], name): key for key, name in _revealed(path, truths)}


def revealed_attributes(path: Path, truths: Sequence[Truth]) -> dict[ClipKey, list[str]]:
    """The attributes in each blind clip's revealed names, as written. It takes and raises as `read_revealed_names`."""
    found: dict[ClipKey, list[str]] = {}
    for key, revealed in _revealed(path, truths):
        if name := parse_name(revealed):
            found.setdefault(key, []).append(name.attributes)
    return found


def _revealed(path: Path, truths: Sequence[Truth]) -> list[tuple[ClipKey, str]]:
    folder, listed = _locate(path)
    pairs = ((truth.key, name) for truth, name in _read_list(listed)) if listed else _read_attributes(folder)
    known, kept = {truth.key: truth for truth in truths}, []
    blind: dict[ClipKey, ClipKey] = {}
    shared, contrary = [], []
    for key, revealed in pairs:
        if revealed and (truth := known.get(key)):
            kept.append((key, revealed))
            case, name = f"{truth.machine}/{truth.name} as {revealed}", parse_name(revealed)
            if blind.setdefault(clip_key(truth.machine, truth.section, revealed), key) != key:
                shared.append(case)
            if name and name.label and (name.label == "anomaly") != truth.anomaly:
                contrary.append(case)
    faults = {"Revealed names of several clips": shared, "Revealed names that contradict the label": contrary}
    refuse(listed or folder / _ATTRIBUTES, faults, _MEND)
    return kept


def ground_truth_beside(folder: Path) -> Path:
    """Where the labels of a blind tree or challenge go by default."""
    return Path(f"{folder.resolve()}-ground-truth")


def has_ground_truth(folder: Path) -> bool:
    return (folder / _DATA).exists() or (folder / _LIST_2020).exists()


def _locate(path: Path) -> tuple[Path, Path | None]:
    """The folder of the ground truth, and its list if it has the format of 2020."""
    folder = path.absolute().parent if path.is_file() or path.absolute().name == _DATA else path
    if path.is_dir() and (folder / _DATA).is_dir():
        return folder, None
    if path.is_file() and _FILE.fullmatch(path.name):
        raise ScoreError(f"{path} is only one file of the ground truth. Give the folder that holds {_DATA}/.")
    if path.is_file() and path.suffix.lower() == ".zip":
        raise ScoreError(f"{path} is an archive. Unpack it, and give the folder that holds {_DATA}/ or {_LIST_2020}.")
    if (listed := path if path.is_file() else folder / _LIST_2020).is_file():
        return folder, listed
    raise ScoreError(f"{path} has neither {_DATA}/ nor {_LIST_2020}. Give the folder that holds one of them.")


def _read_attributes(folder: Path) -> Iterator[tuple[ClipKey, str]]:
    """A machine whose attributes were hidden has two revealed names for each clip: without them, and with them."""
    for file, named in _named_files(folder / _ATTRIBUTES).items():
        for cells in zip(*read_table(file, header=False).columns.values(), strict=True):
            # The blind name is the one that the labels list, in whichever column it stands.
            for name, revealed in permutations(filter(is_clip, cells[:_NAME_COLUMNS]), 2):
                yield clip_key(named.machine, named.section, name), revealed


def _read_sections(folder: Path) -> tuple[str, list[Truth]]:
    by_file = _named_files(folder / _DATA)
    layouts = {named.layout for named in by_file.values()}
    if len(layouts) != 1:
        found = f"mixes the files of {listing(sorted(layouts))}" if layouts else "has no ground_truth_*.csv"
        raise ScoreError(f"{folder / _DATA} {found}. {_MEND}")
    domain_files = {named: file for file, named in _named_files(folder / _DOMAIN).items()}
    truths: list[Truth] = []
    for file, named in by_file.items():
        labels = read_flags(file, _MEND)
        targets = read_flags(domain_files[named], _MEND) if named in domain_files else {}
        if named in domain_files:
            faults = {f"Clips that only one of it and {file} lists": sorted(labels.keys() ^ targets.keys())}
            refuse(domain_files[named], faults, _MEND)
        for name, anomaly in labels.items():
            role = ("target" if targets[name] else "source") if targets else named.role
            truths.append(Truth(named.machine, named.section, name, anomaly, role))
    return layouts.pop(), truths


def _named_files(folder: Path) -> dict[Path, FileName]:
    by_file = {}
    for file in sorted(folder.glob("*")):
        if match := _FILE.fullmatch(file.name):
            if (named := parse_file_name(match[1])) is None:
                raise ScoreError(f"{file} is not named like ground_truth_fan_section_00_test.csv. {_MEND}")
            by_file[file] = named
    return by_file


def _read_list(file: Path) -> Iterator[tuple[Truth, str]]:
    """The 2020 format: a row with only a machine's name opens a block of `blind name,true name,0|1` rows."""
    table = read_table(file, header=False)
    machine, filled = "", True
    for row, cells in enumerate(zip(*table.columns.values(), strict=True)):
        name = parse_name(cells[0])
        if name is None and not any(cells[1:]):
            if not filled:
                raise ScoreError(f"{table.where(row)}: {cells[0]!r} follows {machine!r}, which has no clips. {_MEND}")
            machine, filled = cells[0], False
        elif machine and name and len(cells) > 2 and (anomaly := flag(cells[2])) is not None:
            filled = True
            yield Truth(machine, name.section, cells[0], anomaly, ""), cells[1]
        elif machine and name and len(cells) == 2 and parse_name(cells[1]):
            raise ScoreError(
                f"{file} has no third column of labels. NTT's baseline has such lists only to rename clips, and that "
                f"of 2022 is wrong. Give the evaluator's folder, which holds {_DATA}/."
            )
        else:
            raise ScoreError(
                f"{table.where(row)}: {','.join(cells)!r} is neither a machine's name nor, below one, a row such as "
                f"`id_00_00000000.wav,normal_id_00_00000007.wav,0`. {_MEND}"
            )
    if not filled:
        raise ScoreError(f"{file} lists no clips below {machine!r}. {_MEND}")


def _with_takes(truths: list[Truth], file: Path) -> list[Truth]:
    """Only the take need be given."""
    columns = read_table(file, ("machine", "name", "take")).columns
    rows = (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))
    known = {(row["machine"].lower(), row["name"].lower()): row for row in rows}
    found = [known.get((truth.machine.lower(), truth.name.lower()), {}) for truth in truths]
    lacking = [f"{truth.machine}/{truth.name}" for truth, row in zip(truths, found, strict=True) if not row.get("take")]
    refuse(file, {"Clips without a take": lacking}, _MEND)
    return [
        truth._replace(
            unit=row.get("unit") or f"{truth.machine}/{row['take']}",
            group=row.get("group", ""),
            noise=row.get("noise", ""),
        )
        for truth, row in zip(truths, found, strict=True)
    ]
