"""Cells: the test clips that are set against each other. Scores, the audit and `diff` all go by these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from toyadmos2_builder.task.snr import Snr
from toyadmos2_builder.task.words import UNKNOWN, Split, by_damage, in_order, natural

#: The columns of a manifest that give a row its cell.
CELL_COLUMNS = ("snr_db", "machine", "section", "domain", "role", "split", "label", "damage")


#: The damage levels that a spec states for each machine and domain, all in written order.
Stated = Mapping[tuple[str, str], Sequence[str]]


@dataclass(frozen=True)
class Cell:
    """A domain's normal test clips at one SNR, and its anomalies: all of them, or those of one damage level.

    Cells are equal if they have the same place. A rule that pools domains or roles leaves those names empty.
    """

    snr: Snr
    machine: str
    section: str
    domain: str
    role: str
    #: None for all of the domain's anomalies, and "" for those that have no level or whose levels are pooled.
    damage: str | None
    #: Positions among the rows that the cell was found in.
    normal: np.ndarray = field(compare=False, repr=False)
    anomaly: np.ndarray = field(compare=False, repr=False)
    #: Where `damage` is None, the cell of each level. A domain's figure is the mean of theirs.
    levels: tuple["Cell", ...] = field(default=(), compare=False, repr=False)

    @property
    def rows(self) -> np.ndarray:
        return np.concatenate([self.normal, self.anomaly])

    @property
    def named_levels(self) -> tuple["Cell", ...]:
        """The levels that tables show beside their mean: none where that would only repeat it without a name."""
        return self.levels if any(level.damage for level in self.levels) else ()

    @property
    def complete(self) -> bool:
        """Whether it has both labels, and so an AUC."""
        return bool(len(self.normal) and len(self.anomaly))


def cells_of(rows: pd.DataFrame, stated: Stated) -> list[Cell]:
    """A cell for each domain at each SNR, machine by machine and cleanest first.

    Args:
        rows: with `CELL_COLUMNS`.
        stated: a spec's domains, which give the order. Only they divide anomalies by damage: without a spec, each
            domain is one cell, as in DCASE's sets and in the sections of a workbook.
    """
    tests = np.flatnonzero((rows["split"] == Split.TEST) & (rows["label"] != UNKNOWN))
    rows = rows.iloc[tests]
    anomalous = (rows["label"] == "anomaly").to_numpy()
    codes, names = pd.factorize(rows["damage"], use_na_sentinel=False)
    damages = ["" if pd.isna(name) else name for name in names]
    cells = []
    places = rows[["machine", "section", "domain", "role"]].assign(snr_db=rows["snr_db"].fillna(np.inf))
    for (machine, section, domain, role, db), own in places.groupby(list(places), observed=True).indices.items():
        faulty = own[anomalous[own]]
        snr = Snr.of(db if np.isfinite(db) else None)
        whole = Cell(snr, machine, section, domain, role, None, tests[own[~anomalous[own]]], tests[faulty])
        found = {damages[code]: tests[faulty[codes[faulty] == code]] for code in np.unique(codes[faulty])}
        if len(found) > 1 and not stated:
            found = {"": whole.anomaly}
        ordered = by_damage(found, stated.get((machine, domain), ()))
        cells.append(replace(whole, levels=tuple(replace(whole, damage=it, anomaly=found[it]) for it in ordered)))
    machines = in_order((cell.machine for cell in cells), (machine for machine, _ in stated))
    ranks = {key: rank for rank, key in enumerate([*machines, *stated])}

    def order(cell: Cell) -> tuple[object, ...]:
        written = ranks.get((cell.machine, cell.domain), len(ranks))
        return ranks[cell.machine], cell.snr, written, natural(cell.section), cell.role, natural(cell.domain)

    return sorted(cells, key=order)
