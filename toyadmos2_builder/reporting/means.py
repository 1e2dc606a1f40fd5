"""Mean AUCs over domains and SNRs. The opening and the cautions quote these, so the page shows them in a table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from toyadmos2_builder.evaluation.results import Results
from toyadmos2_builder.metrics.estimate import Estimate
from toyadmos2_builder.reporting.outline import Outline, Place, key_of
from toyadmos2_builder.reporting.pages import short
from toyadmos2_builder.reporting.performance import Performance
from toyadmos2_builder.task.cells import Cell
from toyadmos2_builder.task.snr import Snr
from toyadmos2_builder.task.words import ROLES

RowKind = Literal["domain", "total", "control"]


class MeanRow(NamedTuple):
    """The mean AUC of some domains: at each SNR that was scored, and over all of those."""

    title: str
    kind: RowKind
    by_snr: Mapping[Snr, float]
    overall: Estimate


@dataclass(frozen=True)
class Means:
    """`groups` is the table, in titled groups of rows. The other fields are rows that the opening quotes."""

    groups: Sequence[tuple[str, Sequence[MeanRow]]]
    domains: Mapping[Place, MeanRow]
    roles: Mapping[str, MeanRow]
    total: MeanRow


def means(performance: Performance, shown: Outline) -> Means:
    """The means of a detector that has an AUC somewhere, and each machine's means of the controls."""
    results = performance.results
    cells = results.domain_cells
    domains = {
        place: _row(place.title, "domain", results, own)
        for place in shown.places
        if (own := [cell for cell in cells if key_of(cell) == place.key])
    }
    roles = {
        role: _row(f"{role} domains", "total", results, own)
        for role in ROLES
        if (own := [cell for cell in cells if cell.role == role])
    }
    total, several = _row("all domains", "total", results, cells), len({cell.machine for cell in cells}) > 1
    # With one role, or one domain of each, these rows would repeat others.
    by_role = list(roles.values()) if len(roles) > 1 and len(domains) > len(roles) else []

    def rows_of(machine: str, places: Sequence[Place]) -> Iterator[MeanRow]:
        yield from (domains[place] for place in places if place in domains)
        own = [cell for cell in cells if cell.machine == machine]
        if own and not several:
            yield from by_role
        if len(set(map(key_of, own))) > 1:
            yield _row("all domains", "total", results, own)
        for control in performance.controls:
            if own := [cell for cell in control.domain_cells if cell.machine == machine]:
                yield _row(f"{control.name} control", "control", control, own)

    groups = [(short(name), rows) for name, places in shown.machines.items() if (rows := list(rows_of(name, places)))]
    return Means(groups + [("All machines", [*by_role, total])] * several, domains, roles, total)


def _row(title: str, kind: RowKind, results: Results, cells: Sequence[Cell]) -> MeanRow:
    snrs = {cell.snr for cell in cells}
    by_snr = {snr: results.mean_auc([cell for cell in cells if cell.snr == snr]).value for snr in snrs}
    return MeanRow(title, kind, by_snr, results.mean_auc(cells))
