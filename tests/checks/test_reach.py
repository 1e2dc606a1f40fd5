"""The audit says what it looked for, and what it could have found."""

from benchmarks.validating import sound_manifest
from toyadmos2_builder.checks.audit.reach import audit_reach
from toyadmos2_builder.checks.rows import Rows


def reach(cell, **options):
    manifest = sound_manifest(40 * cell, machines=("ToyCar",), targets=1, **options)
    return audit_reach(Rows(manifest.table), manifest.spec)


def test_more_units_reach_further():
    few, some, many = reach(3), reach(12), reach(100)
    assert len(few.weak_cells) == 6 and few.weak_cells[0] == "ToyCar, source, damage low"
    assert few.least_auc is None
    assert some.weak_cells == many.weak_cells == ()
    assert 0.55 < many.least_auc < 0.7 < some.least_auc < 1
    assert {"loudness", "duration", "attribute 'speed'"} <= set(some.looked_for)


def test_cuts_of_one_take_reach_no_further_than_the_take():
    assert len(reach(30, clips_per_take=10).weak_cells) == 6


def test_without_a_complete_cell_nothing_was_looked_for(good):
    rows = Rows(good.manifest.table)
    found = audit_reach(Rows(rows.table.filter(rows.has("label", "normal"))), good.spec)
    assert found == ((), ("no domain has both normal and anomalous test clips",), None)
