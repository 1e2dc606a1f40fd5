"""A catalog in brief: the counts that one needs to write a spec."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from toyadmos2_builder.corpus.model import Catalog

LABELS = ("normal", "anomaly", "noise")


@dataclass(frozen=True)
class MachineSummary:
    """Counts for one machine, each by `LABELS`. The machine "" holds the noise that serves all."""

    machine: str
    files: tuple[int, ...]
    takes: tuple[int, ...]
    #: The takes that have each value of each column.
    values: dict[str, dict[str, tuple[int, ...]]]


def summarise(catalog: Catalog) -> Iterator[MachineSummary]:
    """Count each machine's files and takes, and its takes by every column that has values."""
    for machine, rows in sorted(catalog.rows.groupby("machine"), key=lambda group: (not group[0], group[0])):
        values = {}
        for column in (*catalog.attributes, "channel", "damage", "noise"):
            counts = rows.groupby([column, "label"])["take"].nunique().to_dict()
            found = sorted({value for value, _ in counts} - {""}, key=lambda value: _natural(str(value)))
            if found:
                values[column] = {str(v): tuple(counts.get((v, label), 0) for label in LABELS) for v in found}
        totals = rows.groupby("label")[["path", "take"]].nunique().reindex(LABELS, fill_value=0)
        yield MachineSummary(machine, tuple(totals["path"]), tuple(totals["take"]), values)


def _natural(text: str) -> list[tuple[int, str]]:
    """Sort 2 before 10, and low before mid before high."""
    text = {"low": "1", "mid": "2", "high": "3"}.get(text, text)
    return [(len(part) if n % 2 else 0, part) for n, part in enumerate(re.split(r"(\d+)", text))]
