"""Conditions that the labels do not share, or that training lacks. These are facts of the design, and need no test."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.base.errors import Fault, listing
from toyadmos2_builder.benchmark.manifest.schema import attribute_names
from toyadmos2_builder.checks.findings import Finding, found
from toyadmos2_builder.checks.rows import Rows, groups
from toyadmos2_builder.dcase.tree import is_told
from toyadmos2_builder.spec.model import Spec
from toyadmos2_builder.task.cells import Cell
from toyadmos2_builder.task.columns import ATTRIBUTE_PREFIX
from toyadmos2_builder.task.evidence import is_identifier
from toyadmos2_builder.task.snr import Snr
from toyadmos2_builder.task.words import NO_FAULT, Split


def names_conditions(rows: Rows, column: str, part: np.ndarray) -> bool:
    """Whether an attribute's column names conditions among some rows, rather than sittings or takes."""
    values, takes = (len(np.unique(rows.codes(name)[part])) for name in (column, "take"))
    return not is_identifier(column.removeprefix(ATTRIBUTE_PREFIX), values, takes)


def stated_columns(rows: Rows, snr: Snr) -> dict[str, dict[str, np.ndarray]]:
    """Each attribute's column, with the rows of each machine whose normals have it. Otherwise it describes a fault."""
    machines, normal = groups(rows.codes("machine"), np.flatnonzero(rows.at_snr(snr))), rows.has("label", "normal")
    columns = {}
    for column in (ATTRIBUTE_PREFIX + name for name in attribute_names(rows.table.column_names)):
        blank = rows.marked(column, lambda values: pc.is_in(pc.utf8_lower(values.fill_null("")), pa.array(NO_FAULT)))
        stated = (part for part in machines if not blank[part[normal[part]]].all())
        columns[column] = {rows.at("machine", part[0]): part for part in stated}
    return columns


def condition_columns(rows: Rows, snr: Snr) -> dict[str, set[str]]:
    """Each attribute's column, with the machines for which it is a condition."""
    return {
        column: {machine for machine, part in machines.items() if names_conditions(rows, column, part)}
        for column, machines in stated_columns(rows, snr).items()
    }


def check_conditions(rows: Rows, cells: Sequence[Cell], spec: Spec | None) -> Iterator[Finding]:
    """A tree's conditions may have been drawn by chance, so there only the test of attributes compares the labels."""
    if not cells:
        return
    noisiest = max(cell.snr for cell in cells)
    training = np.flatnonzero(rows.at_snr(noisiest) & rows.has("split", Split.TRAIN) & rows.has("role", "source"))
    trained = {rows.at("machine", part[0]): part for part in groups(rows.codes("machine"), training)}
    everywhere = {cell.machine for cell in cells}
    # A split by a column is meant to test on other values of it.
    meant = {rows.column_of(name) for name in spec.split_by} if spec else set()
    one_sided, untrained = [], []
    of_sources = {} if rows.is_imported else {"channel": everywhere, "noise_kind": everywhere}
    # A tree leaves some attributes untold, and so does a benchmark that was built from one.
    has_take = rows.tested("take", np.arange(len(rows)), is_told) & (not rows.is_imported)
    for column, machines in (of_sources | condition_columns(rows, noisiest)).items():
        key, told = rows.key(column), rows.present(column) | has_take
        for cell in (cell for cell in cells if cell.snr == noisiest and cell.machine in machines):
            pairs = (("normals", cell.normal, cell.anomaly), ("anomalies", cell.anomaly, cell.normal))
            for label, own, other in pairs if cell.complete and not rows.is_imported else ():
                one_sided += _lacked(rows, column, own[~np.isin(key[own], key[other])], cell, f"only {label} have")
            if cell.role == "source" and cell.machine in trained and column not in meant:
                known = trained[cell.machine]
                new = cell.normal[told[cell.normal] & ~np.isin(key[cell.normal], key[known]) & told[known].any()]
                untrained += _lacked(rows, column, new, cell, "no training clip has")
    if one_sided:
        yield found("one-label-condition", "Some conditions occur with only one label, so they reveal it.", one_sided)
    if untrained:
        yield found("untrained-condition", "A source is tested on conditions that it was not trained on.", untrained)


def _lacked(rows: Rows, column: str, odd: np.ndarray, cell: Cell, phrase: str) -> list[Fault]:
    if not len(odd):
        return []
    firsts = odd[np.unique(rows.key(column)[odd], return_index=True)[1]]
    values = listing(("left empty" if (it := rows.at(column, row)) is None else shown_value(it) for row in firsts), 6)
    name = "" if column == "channel" else f"{column.removeprefix(ATTRIBUTE_PREFIX)} "
    return [Fault(f"{cell.machine}, {cell.domain}: {phrase} {name}{values}", examples=(rows.at("path", odd[0]),))]


def shown_value(value: object) -> str:
    if isinstance(value, list):
        return f"channel {'+'.join(map(str, value))}"
    return "no value" if value is None else repr(value)
