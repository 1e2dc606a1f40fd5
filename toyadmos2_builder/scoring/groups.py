"""A benchmark's clips by machine and SNR: the unit that a detector is trained and scored on."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from toyadmos2_builder.base.errors import BuilderError, listing
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.benchmark.manifest.schema import attribute_names
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.detectors.cache import content_key
from toyadmos2_builder.task.columns import ATTRIBUTE_PREFIX
from toyadmos2_builder.task.snr import Snr, snrs_of
from toyadmos2_builder.task.words import Split


class NothingToScoreError(BuilderError):
    """No machine of a benchmark has both training and test clips."""


class ClipFacts(NamedTuple):
    """What a worker needs of a manifest's row. A test row has no takes and no attributes."""

    path: str
    sha256: str
    sample_rate: int
    frames: int
    machine: str
    section: str
    role: str
    domain: str
    take: str | None = None
    noise_take: str | None = None
    attributes: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, eq=False)
class Group:
    """One machine at one SNR. Test rows are in the order of their hashes, which says nothing of their labels."""

    machine: str
    snr: Snr
    train: tuple[ClipFacts, ...]
    test: tuple[ClipFacts, ...]
    #: False if some of its training or test WAVs were left out of this folder on purpose.
    present: bool = True
    #: The supplemental clips that are in the folder: of noise alone, and of the clean machine.
    noise_alone: tuple[ClipFacts, ...] = ()
    machine_alone: tuple[ClipFacts, ...] = ()

    def __str__(self) -> str:
        return f"{self.machine} at {self.snr.folder}"

    @property
    def scorable(self) -> bool:
        return bool(self.present and self.train and self.test)

    @cached_property
    def train_key(self) -> str:
        return content_key([row[1:] for row in self.train])

    @cached_property
    def test_key(self) -> str:
        return content_key([row[1:] for row in self.test])


def groups_of(benchmark: Benchmark) -> list[Group]:
    """Every group of a benchmark, with a warning for those whose test clips cannot be scored.

    Raises:
        NothingToScoreError: none can be.
    """
    left_out = benchmark.left_out
    clips = benchmark.clips.assign(snr=snrs_of(benchmark.clips["snr_db"]), present=benchmark.present)
    groups = [_group(machine, snr, rows) for (machine, snr), rows in clips.groupby(["machine", "snr"], observed=True)]
    if not any(group.scorable for group in groups):
        if left_out:
            reason = f"{left_out.describe()}. Download the rest, or rebuild it from its manifest and the corpus"
        elif benchmark.manifest.withheld:
            reason = f"this release withholds its {listing(benchmark.manifest.withheld)} clips. Score the whole one"
        elif benchmark.manifest.is_imported:
            reason = "no machine has both training and test clips. Import the tree with both, from all of its archives"
        else:
            reason = "no machine has both training and test clips. Give both a count in the spec, and build again"
        raise NothingToScoreError(f"{benchmark.folder} has nothing to score: {reason}.")
    if left_out and (absent := [group for group in groups if not group.present]):
        log.warning("Not scored, because %s: %s.", left_out.describe(), listing(absent))
    if untrained := sorted({group.machine for group in groups if not group.train}):
        log.warning("Not scored, for lack of training clips: %s.", listing(untrained))
    return groups


def _group(machine: str, snr: Snr, rows: pd.DataFrame) -> Group:
    """An imported supplemental clip whose name says neither kind is of neither."""
    is_supplemental = rows["split"] == Split.SUPPLEMENTAL
    alone = (rows[is_supplemental & rows["present"] & (rows["label"] == label)] for label in ("noise", "normal"))
    train, present = rows[rows["split"] == Split.TRAIN], bool(rows["present"][~is_supplemental].all())
    return Group(machine, snr, _training_rows(train), _test_rows(rows), present, *map(_training_rows, alone))


def _training_rows(rows: pd.DataFrame) -> tuple[ClipFacts, ...]:
    names = attribute_names(rows.columns)
    cells = rows[[ATTRIBUTE_PREFIX + name for name in names]].fillna("").to_numpy()
    attributes = [tuple((name, text) for name, text in zip(names, texts, strict=True) if text) for texts in cells]
    columns = [rows[name].astype(object).where(rows[name].notna(), None).tolist() for name in ClipFacts._fields[:-1]]
    return tuple(map(ClipFacts._make, zip(*columns, attributes, strict=True)))


def _test_rows(rows: pd.DataFrame) -> tuple[ClipFacts, ...]:
    rows = rows[rows["split"] == "test"].sort_values(["sha256", "section", "domain", "path"])
    return tuple(
        ClipFacts(*cells) for cells in zip(*(rows[name].tolist() for name in ClipFacts._fields[:-3]), strict=True)
    )
