"""DCASE's submission files: `anomaly_score_*.csv` and `decision_result_*.csv`, in any year's spelling."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.base.tables import write_csv
from toyadmos2_builder.dcase import score_rows
from toyadmos2_builder.dcase.names import ClipKey, FileName, clip_key, file_stem, parse_file_name
from toyadmos2_builder.dcase.score_rows import (
    ScoreError,
    ScoreRow,
    Submission,
    refuse,
)

_SCORE, _DECISION = "anomaly_score", "decision_result"

_FILE = re.compile(rf"({_SCORE}|{_DECISION})_(.+)\.(?:csv|tsv|txt|xlsx)", re.IGNORECASE)
_NOT_FINITE, _UNDECIDED = "Scores that are not finite numbers", "Scores without a decision"


def write_submission(
    folder: Path,
    placed: pd.DataFrame,
    layout: str,
    scores: Mapping[str, float],
    decisions: Mapping[str, bool] | None = None,
) -> list[Path]:
    """Write the files that the official evaluator reads, and list them. The 2020 layout has no decision files.

    Args:
        placed: what `placement.place` gives for `layout`.
        scores: by the manifest's `path`, as are `decisions`.
    """
    by_file: dict[str, list[tuple[str, str]]] = {}
    for row in placed[placed["split"] == "test"].sort_values("name").itertuples():
        by_file.setdefault(file_stem(layout, row.machine, row.section, row.role), []).append((row.name, row.path))
    files = []
    for named, clips in by_file.items():
        files.append(folder / f"{_SCORE}_{named}.csv")
        write_csv(files[-1], None, [(name, float(scores[path])) for name, path in clips])
        if decisions is not None and layout != "dcase2020":
            files.append(folder / f"{_DECISION}_{named}.csv")
            write_csv(files[-1], None, [(name, int(decisions[path])) for name, path in clips])
    return files


def is_score_file(file: Path) -> bool:
    """Whether a file is named as one of DCASE's score files."""
    match = _FILE.fullmatch(file.name)
    return match is not None and match[1].lower() == _SCORE and parse_file_name(match[2]) is not None


def read_submission(path: Path) -> Submission:
    """Read a folder of score files, or one of them, with the decision files that lie beside them.

    Raises:
        ScoreError: there are no such files; they mix years; a value is unusable; or only some scores have decisions.
        TableError: a file cannot be read.
    """
    score_files, decision_files = _files(path)
    layouts = {named.layout for named in score_files.values()}
    if len(layouts) > 1:
        raise ScoreError(f"{path} mixes the score files of {listing(sorted(layouts))}. Give each a folder of its own.")
    faults: dict[str, list[str]] = {_NOT_FINITE: [], _UNDECIDED: []}
    decisions = {
        _key(named, name): (decided, f"{file}: {name}")
        for file, named in decision_files.items()
        for name, decided in score_rows.read_flags(file, score_rows.ONE_EACH).items()
    }
    rows, unscored = [], dict(decisions)
    for file, named in score_files.items():
        table = score_rows.read_pairs(file, "score", numbers_are_data=True)
        for row, (name, text) in enumerate(zip(*table.columns.values(), strict=True)):
            where, score = table.where(row), score_rows.finite_score(table, "score", row)
            key = _key(named, name)
            unscored.pop(key, None)
            if decisions and key not in decisions:
                faults[_UNDECIDED].append(f"{where}: {name}")
            if score is None:
                faults[_NOT_FINITE].append(f"{where}: {name} has {text!r}")
                continue
            decision = decisions[key][0] if key in decisions else None
            rows.append(ScoreRow(name, score, decision, named.seed, where, named.machine, named.section))
    faults["Decisions without a score"] = [place for _, place in unscored.values()]
    refuse(path, faults, score_rows.ONE_EACH)
    return Submission(path, rows, layouts.pop())


def _files(path: Path) -> tuple[dict[Path, FileName], dict[Path, FileName]]:
    """The score files and the decision files."""
    found: dict[str, dict[Path, FileName]] = {_SCORE: {}, _DECISION: {}}
    for file in sorted((path if path.is_dir() else path.parent).iterdir()):
        if match := _FILE.fullmatch(file.name):
            if named := parse_file_name(match[2]):
                found[match[1].lower()][file] = named
            elif path.is_dir():
                raise ScoreError(
                    f"{file} is not named as any year names its files, such as {_SCORE}_fan_section_00_test.csv. "
                    "Rename it, or move it out of the folder."
                )
    if not path.is_dir():
        by_file = {file: named for file, named in found[_SCORE].items() if file.samefile(path)}
        return by_file, {file: named for file, named in found[_DECISION].items() if named in by_file.values()}
    if not found[_SCORE]:
        below = {
            file.parent for depth in ("*/*", "*/*/*", "*/*/*/*") for file in path.glob(depth) if is_score_file(file)
        }
        step = f"Give one system's folder: {listing(sorted(below))}." if below else "Give their folder, or one table."
        raise ScoreError(f"{path} has no files named like {_SCORE}_fan_section_00_test.csv. {step}")
    return found[_SCORE], found[_DECISION]


def _key(named: FileName, name: str) -> tuple[str, ClipKey]:
    return named.seed, clip_key(named.machine, named.section, name)
