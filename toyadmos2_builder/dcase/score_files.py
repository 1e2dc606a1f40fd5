"""DCASE's submission files: `anomaly_score_*.csv` and `decision_result_*.csv`, in any year's spelling."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.base.tables import write_csv
from toyadmos2_builder.dcase.names import Unit, clip_stem, parse_unit, unit_name
from toyadmos2_builder.dcase.score_rows import (
    ScoreError,
    ScoreRow,
    Submission,
    finite_score,
    flag,
    read_pairs,
    refuse,
)

if TYPE_CHECKING:
    import pandas as pd

_SCORE, _DECISION = "anomaly_score", "decision_result"
_FILE = re.compile(rf"({_SCORE}|{_DECISION})_(.+)\.(?:csv|tsv|txt|xlsx)", re.IGNORECASE)
_NOT_FINITE, _NOT_A_FLAG = "Scores that are not finite numbers", "Decisions that are not 0 or 1"
_REPEATED, _UNSCORED, _UNDECIDED = "Repeated decisions", "Decisions without a score", "Scores without a decision"

#: A clip, as its files name it: machine, section, seed, and the name without `.wav`.
_Key = tuple[str, str, str, str]


def write_submission(
    folder: Path,
    placed: "pd.DataFrame",
    layout: str,
    scores: Mapping[str, float],
    decisions: Mapping[str, bool] | None = None,
) -> list[Path]:
    """Write the files that the official evaluator reads, and list them. The 2020 layout has no decision files.

    Args:
        placed: what `placement.place` gives for `layout`.
        scores: by the manifest's `path`, as are `decisions`.
    """
    units: dict[str, list[tuple[str, str]]] = {}
    for row in placed[placed["split"] == "test"].sort_values("name").itertuples():
        units.setdefault(unit_name(layout, row.machine, row.section, row.role), []).append((row.name, row.path))
    files = []
    for unit, clips in units.items():
        files.append(folder / f"{_SCORE}_{unit}.csv")
        write_csv(files[-1], None, [(name, float(scores[path])) for name, path in clips])
        if decisions is not None and layout != "dcase2020":
            files.append(folder / f"{_DECISION}_{unit}.csv")
            write_csv(files[-1], None, [(name, int(decisions[path])) for name, path in clips])
    return files


def is_score_file(file: Path) -> bool:
    """Whether a file is named as one of DCASE's score files."""
    match = _FILE.fullmatch(file.name)
    return match is not None and match[1].lower() == _SCORE and parse_unit(match[2]) is not None


def read_submission(path: Path) -> Submission:
    """Read a folder of score files, or one of them, with the decision files that lie beside them.

    Raises:
        ScoreError: there are no such files; they mix years; a value is unusable; or only some scores have decisions.
        TableError: a file cannot be read.
    """
    score_files, decision_files = _files(path)
    layouts = {unit.layout for unit in score_files.values()}
    if len(layouts) > 1:
        raise ScoreError(f"{path} mixes the score files of {listing(sorted(layouts))}. Give each a folder of its own.")
    faults: dict[str, list[str]] = {kind: [] for kind in (_NOT_FINITE, _NOT_A_FLAG, _REPEATED, _UNSCORED, _UNDECIDED)}
    decisions = _read_decisions(decision_files, faults)
    rows, unscored = [], dict(decisions)
    for file, unit in score_files.items():
        table = read_pairs(file)
        for row, (name, text) in enumerate(zip(*table.columns.values(), strict=True)):
            where, score = table.where(row), finite_score(table, "value", row)
            key = _key(unit, name)
            unscored.pop(key, None)
            if decisions and key not in decisions:
                faults[_UNDECIDED].append(f"{where}: {name}")
            if score is None:
                faults[_NOT_FINITE].append(f"{where}: {name} has {text!r}")
                continue
            decision = decisions[key][0] if key in decisions else None
            rows.append(ScoreRow(name, score, decision, unit.seed, where, unit.machine, unit.section))
    faults[_UNSCORED] = [place for _, place in unscored.values()]
    refuse(path, faults, "Give each test clip one finite score. Decisions are optional, but for all clips or for none.")
    return Submission(path, rows, layouts.pop())


def _files(path: Path) -> tuple[dict[Path, Unit], dict[Path, Unit]]:
    """The score files and the decision files."""
    found: dict[str, dict[Path, Unit]] = {_SCORE: {}, _DECISION: {}}
    for file in sorted((path if path.is_dir() else path.parent).iterdir()):
        if match := _FILE.fullmatch(file.name):
            if unit := parse_unit(match[2]):
                found[match[1].lower()][file] = unit
            elif path.is_dir():
                raise ScoreError(
                    f"{file} is not named as any year names its files, such as {_SCORE}_fan_section_00_test.csv. "
                    "Rename it, or move it out of the folder."
                )
    if not path.is_dir():
        units = {file: unit for file, unit in found[_SCORE].items() if file.samefile(path)}
        return units, {file: unit for file, unit in found[_DECISION].items() if unit in units.values()}
    if not found[_SCORE]:
        below = {
            file.parent for depth in ("*/*", "*/*/*", "*/*/*/*") for file in path.glob(depth) if is_score_file(file)
        }
        step = f"Give one system's folder: {listing(sorted(below))}." if below else "Give their folder, or one table."
        raise ScoreError(f"{path} has no files named like {_SCORE}_fan_section_00_test.csv. {step}")
    return found[_SCORE], found[_DECISION]


def _read_decisions(files: Mapping[Path, Unit], faults: dict[str, list[str]]) -> dict[_Key, tuple[bool | None, str]]:
    """Each clip's decision, and where it stands."""
    decisions: dict[_Key, tuple[bool | None, str]] = {}
    for file, unit in files.items():
        table = read_pairs(file)
        for row, (name, text) in enumerate(zip(*table.columns.values(), strict=True)):
            key, place = _key(unit, name), f"{table.where(row)}: {name}"
            if key in decisions:
                faults[_REPEATED].append(place)
            if flag(text) is None:
                faults[_NOT_A_FLAG].append(f"{place} has {text!r}")
            decisions[key] = flag(text), place
    return decisions


def _key(unit: Unit, name: str) -> _Key:
    return unit.machine.lower(), unit.section, unit.seed, clip_stem(name).lower()
