"""What a published tree does not tell, and so which checks cannot be made of it."""

from collections.abc import Iterator

import numpy as np

from toyadmos2_builder.base.errors import counted, listing
from toyadmos2_builder.benchmark.manifest.store import Manifest
from toyadmos2_builder.checks.audit.shortcuts import OF_SOURCES
from toyadmos2_builder.checks.findings import Checked, Skipped
from toyadmos2_builder.checks.rows import Rows
from toyadmos2_builder.checks.verdict import INDEPENDENCE
from toyadmos2_builder.task.words import UNKNOWN, Split

_NO_TAKES = "the files do not say which clips come from one take or recording session"
_NO_SOURCES = "the set has only the mixed clips, and does not say which recordings, noises or gains made them"
_NO_DESIGN = "the file names give only some conditions, and do not say which were planned"


def check_units_told(manifest: Manifest) -> Iterator[Checked]:
    """A benchmark that was built from a tree knows no more of its takes than the tree does."""
    if not (manifest.tells_units(Split.TRAIN) and manifest.tells_units(Split.TEST)):
        yield Skipped("takes and series", _NO_TAKES)
    if not manifest.tells_units(Split.TEST):
        yield Skipped(INDEPENDENCE, _NO_TAKES)


def check_untold(manifest: Manifest, rows: Rows) -> Iterator[Checked]:
    yield from (Skipped(check, _NO_SOURCES) for check in ("recording-leak", "noise-leak", *OF_SOURCES, "gains"))
    yield from (Skipped(check, _NO_DESIGN) for check in ("no-shift", "one-label-condition"))
    test, machine = rows.on_side(Split.TEST), rows.codes("machine")
    untrained = np.setdiff1d(machine[test], machine[~test])
    if len(untrained) and not manifest.withheld:
        names = sorted(rows.values("machine").take(untrained).to_pylist())
        yield Skipped("leakage", f"the tree has no training clips of {listing(names, 4)}")
    blind, section = test & rows.has("label", UNKNOWN), rows.key("machine", "section")
    if blind.any():
        yield Skipped("blind clips", f"no ground truth was given for {counted(int(blind.sum()), 'clip')}")
    beside = blind & np.isin(section, section[test & ~blind])
    yield from rows.finding("unlabelled-clips", beside, "Test clips have no label, though others of their section do")
