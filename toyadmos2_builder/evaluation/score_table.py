"""Scores in one table: `path,score`, and perhaps `decision` and `seed`."""

import shlex
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from toyadmos2_builder.base.errors import TableError, did_you_mean
from toyadmos2_builder.base.numerals import numeral
from toyadmos2_builder.base.tables import Table, column_name, read_table
from toyadmos2_builder.dcase import score_rows
from toyadmos2_builder.dcase.score_rows import (
    ScoreError,
    ScoreRow,
    Submission,
    flag,
    refuse,
)

SCORE_COLUMN = "score"
_WITHOUT_HEADER = ("path", SCORE_COLUMN, "decision")


def read_score_table(file: Path, column: str = SCORE_COLUMN) -> Submission:
    """Read a table of scores. Without a header, its columns are `path`, `score` and `decision`, in that order.

    Args:
        column: the one that holds the scores. Where there is a `score` too, the decisions are taken to be that one's.

    Raises:
        TableError: it cannot be read, or lacks a column. If that is `column`, its faults are those that could serve.
        ScoreError: it is empty, or has a score or a decision that is unusable.
    """
    column = column_name(column)
    table = _read(file, column)
    if not len(table):
        raise ScoreError(f"{file} has no scores. Give a row of path,score for each test clip.")
    paths, scores, decisions, seeds = (
        table.columns.get(name, [""] * len(table)) for name in ("path", column, "decision", "seed")
    )
    if column != SCORE_COLUMN and SCORE_COLUMN in table.columns:
        decisions = [""] * len(table)
    decided = any(decisions)
    rows, not_finite, not_flags = [], [], []
    for row, path in enumerate(paths):
        score, decision, where = score_rows.finite_score(table, column, row), flag(decisions[row]), table.where(row)
        if decided and decision is None:
            not_flags.append(f"{where}: {path} has {decisions[row]!r}")
        if score is None:
            not_finite.append(f"{where}: {path} has {scores[row]!r}")
        else:
            rows.append(ScoreRow(path, score, decision, seeds[row], where))
    faults = {"Scores that are not finite numbers": not_finite, "Decisions that are not 0 or 1": not_flags}
    refuse(file, faults, score_rows.ONE_EACH)
    return Submission(file, rows)


def _read(file: Path, column: str) -> Table:
    try:
        return read_table(file, ("path", column))
    except TableError:
        if column == SCORE_COLUMN and (table := _without_header(file)):
            return table
        if not (candidates := _candidates(file, column)):
            raise
    raise TableError(
        f"{file} has no column {column!r}. These could hold the scores:",
        candidates,
        f"{did_you_mean(column, candidates)}Choose one, as in --column {shlex.quote(candidates[0])}",
        shown=100,
    )


def _without_header(file: Path) -> Table | None:
    """Only titles may stand above the rows. Under a header that we do not know, the numbers might be labels."""
    with suppress(TableError):
        table = read_table(file, header=False)
        columns = list(table.columns.values())
        rows = enumerate(zip(*columns, strict=True))
        start = next((row for row, cells in rows if any(cells[1:]) or score_rows.is_clip(cells[0])), None)
        if start is not None and len(columns) in (2, 3) and score_rows.is_clip(columns[0][start]):
            named = {name: cells[start:] for name, cells in zip(_WITHOUT_HEADER, columns, strict=False)}
            return replace(table, columns=named, numbers=table.numbers[start:])
    return None


def _candidates(file: Path, missing: str) -> list[str]:
    """The columns of numbers, but for labels and counters. There are none if the table has some other fault."""
    with suppress(TableError):
        if missing not in (columns := read_table(file, ("path",)).columns):
            return [
                name
                for name, cells in columns.items()
                if name not in ("section", "seed") and any(flag(cell) is None and numeral(cell) for cell in cells)
            ]
    return []
