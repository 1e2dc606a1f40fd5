"""Run the audit, on a manifest or on a plan."""

from collections.abc import Iterator

import pyarrow as pa

from toyadmos2_builder.benchmark.manifest.store import table_cells
from toyadmos2_builder.checks.audit.conditions import check_conditions
from toyadmos2_builder.checks.audit.design import check_cell_sizes, check_shift
from toyadmos2_builder.checks.audit.measured import has_cues
from toyadmos2_builder.checks.audit.shortcuts import check_shortcuts
from toyadmos2_builder.checks.findings import Checked, Skipped
from toyadmos2_builder.checks.rows import Rows
from toyadmos2_builder.checks.validate.leakage import check_series
from toyadmos2_builder.spec.model import Spec

_UNMEASURED = "this manifest has none; build the benchmark from its spec to measure them"


def audit_design(rows: Rows, spec: Spec | None, *, is_whole: bool = True) -> Iterator[Checked]:
    """What the clips give away. Unless the rows are whole, a split is withheld."""
    cells = table_cells(rows.table, spec)
    yield from check_shortcuts(rows, cells)
    if not has_cues(rows):
        is_built = "sha256" in rows.table.column_names
        yield Skipped("audio cues", _UNMEASURED if is_built else "they are measured when the clips are rendered")
    yield from check_conditions(rows, cells, spec)
    yield from check_cell_sizes(rows, cells)
    yield from check_shift(rows, spec) if is_whole and not rows.is_imported else ()


def audit_plan(planned: pa.Table, spec: Spec) -> Iterator[Checked]:
    """All that rows can tell before they are rendered. Until then, every clip counts as equally loud."""
    rows = Rows(planned.append_column("rms", pa.repeat(1.0, len(planned))))
    yield from check_series(rows)
    yield from audit_design(rows, spec)
