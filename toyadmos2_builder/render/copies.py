"""Look for copies among the recordings that a build's plans have used."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from toyadmos2_builder.audio.copies import find_copies
from toyadmos2_builder.audio.fingerprint import read_fingerprint
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.corpus.joins import Copy, Joins, Take, TakeFile
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.plan.clips import Plan
from toyadmos2_builder.render.journal import Journal
from toyadmos2_builder.task.evidence import SERIES


class CopySearch:
    """Its answer follows from the plans that it was shown, and not from what earlier builds left in the journal."""

    def __init__(self, catalog: Catalog, journal: Journal, workers: Workers) -> None:
        assert catalog.corpus is not None
        self._rows, self._source, self._journal, self._workers = catalog.rows, catalog.corpus.source, journal, workers
        #: The paths that were used, by machine and by whether they are noise.
        self._used: dict[tuple[str, bool], set[str]] = defaultdict(set)
        self._copies: dict[tuple[str, bool], list[Copy]] = {}

    def add(self, plan: Plan) -> list[Source]:
        """Note a plan's recordings, and give those whose fingerprints are not known."""
        for clip in plan.clips:
            for is_noise, part in ((False, clip.signal), *((True, noise.excerpt) for noise in clip.noises)):
                if not self._used[clip.machine, is_noise].issuperset(part.recordings):
                    self._used[clip.machine, is_noise].update(part.recordings)
                    self._copies.pop((clip.machine, is_noise), None)
        return self._unknown()

    def joins(self) -> Joins:
        """Raises `AudioError` if a recording is damaged."""
        self._journal.note_fingerprints(self._workers.map(read_fingerprint, self._unknown(), "Looking for copies", 16))
        for (machine, is_noise), paths in self._used.items():
            if (machine, is_noise) not in self._copies:
                self._copies[machine, is_noise] = list(self._among(self._heard(machine, is_noise, paths)))
        return Joins.of(copy for copies in self._copies.values() for copy in copies)

    def _unknown(self) -> list[Source]:
        new = set().union(*(paths for kind, paths in self._used.items() if kind not in self._copies))
        return [source for source in map(self._source, sorted(new)) if not self._journal.has_fingerprint(source)]

    def _heard(self, machine: str, is_noise: bool, paths: set[str]) -> list[TakeFile]:
        rows = self._rows[self._rows["path"].isin(paths)]
        rows = rows[rows["machine"].isin([machine, ""]) & ((rows["label"] == "noise") == is_noise)]
        columns = rows.reindex(columns=["machine", "take", SERIES, "path"], fill_value="")
        return sorted({TakeFile((owner, take), *rest) for owner, take, *rest in columns.itertuples(index=False)})

    def _among(self, recordings: Sequence[TakeFile]) -> Iterator[Copy]:
        numbers: dict[Take, int] = {}
        by_hash: dict[str, TakeFile] = {}
        owners, words = [], []
        for heard in recordings:
            found = self._journal.fingerprint(self._source(heard.path))
            if found.sha256 and (twin := by_hash.setdefault(found.sha256, heard)) is not heard:
                yield from [Copy(twin, heard, 0.0)] * (twin.take != heard.take)
            else:
                owners += [heard] * len(found.words)
                words += list(found.words)
        groups = [numbers.setdefault(heard.take, len(numbers)) for heard in owners]
        yield from (Copy(owners[first], owners[second], lag) for first, second, lag in find_copies(words, groups))
