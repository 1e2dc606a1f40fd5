"""A catalog in brief: the counts that one needs to write a spec."""

from collections.abc import Iterator
from dataclasses import dataclass

from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.task.words import LABELS, by_damage, in_order


@dataclass(frozen=True)
class MachineSummary:
    """Counts for one machine, each by `LABELS`. The machine "" holds the noise that serves all."""

    machine: str
    files: tuple[int, ...]
    takes: tuple[int, ...]
    #: The takes that have each value of each column.
    values: dict[str, dict[str, tuple[int, ...]]]


def summarise_catalog(catalog: Catalog) -> Iterator[MachineSummary]:
    """Count each machine's files and takes, and its takes by every column that has values."""
    for machine, rows in sorted(catalog.rows.groupby("machine"), key=lambda group: (not group[0], group[0])):
        values = {}
        for column in (*catalog.attributes, "channel", "damage", "noise"):
            counts = rows.groupby([rows[column].astype(str), "label"])["take"].nunique().to_dict()
            order = by_damage if column == "damage" else in_order
            found = order({value for value, _ in counts} - {""})
            if found:
                values[column] = {v: tuple(counts.get((v, label), 0) for label in LABELS) for v in found}
        totals = rows.groupby("label")[["path", "take"]].nunique().reindex(LABELS, fill_value=0)
        yield MachineSummary(machine, tuple(totals["path"]), tuple(totals["take"]), values)
