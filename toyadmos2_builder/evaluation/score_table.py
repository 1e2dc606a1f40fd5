"""Scores in one table: `path,score`, and perhaps `decision` and `seed`."""

from collections.abc import Mapping
from pathlib import Path

from toyadmos2_builder.base.errors import TableError
from toyadmos2_builder.base.tables import Table, read_table
from toyadmos2_builder.dcase import score_rows
from toyadmos2_builder.dcase.score_rows import (
    ScoreError,
    ScoreRow,
    Submission,
    flag,
    refuse,
)

_COLUMNS = ("path", "score", "decision", "seed")


def read_score_table(file: Path) -> Submission:
    """Read a table of scores. Without a header, its columns are `path`, `score` and `decision`, in that order.

    Raises:
        TableError: it cannot be read, or lacks a column.
        ScoreError: it is empty, or has a score or a decision that is unusable.
    """
    table, columns = _read(file)
    if not len(table):
        raise ScoreError(f"{file} has no scores. Give a row of path,score for each test clip.")
    paths, scores, decisions, seeds = (table.columns.get(columns.get(name, ""), [""] * len(table)) for name in _COLUMNS)
    decided = any(decisions)
    rows, not_finite, not_flags = [], [], []
    for row, path in enumerate(paths):
        score, decision, where = (
            score_rows.finite_score(table, columns["score"], row),
            flag(decisions[row]),
            table.where(row),
        )
        if decided and decision is None:
            not_flags.append(f"{where}: {path} has {decisions[row]!r}")
        if score is None:
            not_finite.append(f"{where}: {path} has {scores[row]!r}")
        else:
            rows.append(ScoreRow(path, score, decision, seeds[row], where))
    faults = {"Scores that are not finite numbers": not_finite, "Decisions that are not 0 or 1": not_flags}
    refuse(file, faults, score_rows.ONE_EACH)
    return Submission(file, rows)


def _read(file: Path) -> tuple[Table, Mapping[str, str]]:
    """The table, and what each of our columns is called in it."""
    try:
        return read_table(file, ("path", "score")), {name: name for name in _COLUMNS}
    except TableError as error:
        try:
            table = read_table(file, header=False)
        except TableError:
            raise error from None
        if len(table.columns) not in (2, 3) or not len(table) or not score_rows.is_clip(table.columns["0"][0]):
            raise
        return table, dict(zip(_COLUMNS, table.columns, strict=False))
