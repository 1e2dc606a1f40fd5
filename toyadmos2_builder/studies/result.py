"""What a sweep gives, and what is to be known before its figures are read."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from toyadmos2_builder.base.errors import counted, listing
from toyadmos2_builder.benchmark.manifest.parts import SIGNAL
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.checks.findings import Validation
from toyadmos2_builder.checks.verdict import Verdict, gravest
from toyadmos2_builder.detectors.cache import content_key
from toyadmos2_builder.detectors.registry import CONTROLS
from toyadmos2_builder.evaluation.cautions import SEPARATES, has_failed
from toyadmos2_builder.studies.members import Redraw, SweepMember, Values
from toyadmos2_builder.studies.panes import Arrangement, arrange
from toyadmos2_builder.studies.summary import Areas, Pooled, Summary, summarise_draws, summary_table
from toyadmos2_builder.studies.varied import Varied
from toyadmos2_builder.task.words import SIMULATED_NOTE, Split

#: What the tests of one draw's members have in common: their samples, their machine excerpts, or neither.
Pairing = Literal["clips", "excerpts", "none"]

_PAIRINGS: Mapping[Pairing, str] = {
    "clips": "Within a draw, all members have the same test clips.",
    "excerpts": "Within a draw, all members test on the same excerpts of the machines, mixed in other ways.",
    "none": "Within a draw, the members' test clips differ, so a change holds the effect of that too.",
}
_SHOWN = 3


class Digests(NamedTuple):
    """Hashes of a benchmark's test clips, of the machines' excerpts in them, and of each domain's training takes."""

    clips: str
    excerpts: str
    training_takes: Mapping[str, str]

    @classmethod
    def of(cls, benchmark: Benchmark) -> "Digests":
        tests = benchmark.clips[benchmark.clips["split"] == Split.TEST]

        def digest(*names: str) -> str:
            rows = tests[["machine", "domain", "label", *names]].itertuples(index=False, name=None)
            return content_key(sorted(set(map(repr, rows))))

        training = benchmark.clips[benchmark.clips["split"] == Split.TRAIN].groupby(["machine", "domain"])[SIGNAL.take]
        takes = {" ".join(place): content_key(sorted(set(own))) for place, own in training}
        return cls(digest("sha256"), digest(SIGNAL.take, SIGNAL.start, SIGNAL.frames), takes)


@dataclass(frozen=True, eq=False)
class Finished:
    """All that is kept of a member once it is scored."""

    member: SweepMember
    content_id: str
    validation: Validation
    #: Its rows of `metrics.csv`, for the sweep's detectors and the controls.
    metrics: pd.DataFrame
    areas: Mapping[str, Areas]
    digests: Digests
    simulated: bool


@dataclass(frozen=True, repr=False, eq=False)
class SweepResult:
    """A finished sweep. `metrics` has the rows of `sweep.csv`, and `summary` those of `summary.csv`."""

    folder: Path
    varied: Sequence[Varied]
    redraw: Redraw
    finished: Sequence[Finished]
    #: How many WAVs the members have, and how many of them this call had to render.
    wavs: int
    rendered: int

    def __repr__(self) -> str:
        return f"SweepResult({str(self.folder)!r}, {counted(len(self.finished), 'member')})"

    @property
    def keys(self) -> list[str]:
        return [each.key for each in self.varied]

    @property
    def members(self) -> list[Path]:
        """The benchmark folders, draw by draw."""
        return [self.folder / each.member.path for each in self.finished]

    @property
    def draws(self) -> int:
        return self.finished[-1].member.draw + 1

    @property
    def seeds(self) -> int:
        return max((it.seeds for detectors in self.pooled.values() for it in detectors.values()), default=1)

    @property
    def simulated(self) -> bool:
        return any(each.simulated for each in self.finished)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        def rows(each: Finished) -> pd.DataFrame:
            values = dict(zip(self.keys, each.member.values, strict=True))
            own = pd.DataFrame(values | {"draw": each.member.draw}, each.metrics.index)
            return pd.concat([own, each.metrics], axis=1).assign(member=each.member.path)

        return pd.concat(map(rows, self.finished), ignore_index=True)

    @cached_property
    def pooled(self) -> Summary:
        return summarise_draws((each.member.values, each.member.draw, each.areas) for each in self.finished)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summary_table(self.pooled, self.keys)

    @cached_property
    def arrangement(self) -> Arrangement:
        return arrange(self.pooled, self.varied)

    @property
    def verdict(self) -> Verdict:
        """The gravest of the members'."""
        return gravest(each.validation.verdict for each in self.finished)

    @property
    def verdicts(self) -> str:
        """How many members have each verdict, and each warning that their spec does not accept."""
        verdicts = Counter(each.validation.verdict for each in self.finished)
        codes = Counter(
            code
            for each in self.finished
            for code in dict.fromkeys(it.code for it in each.validation.warnings if it.accepted is None)
        )
        told = listing(f"{verdicts[it]:,} {it}" for it in Verdict if it in verdicts)
        warned = listing(f"{code} in {count:,}" for code, count in codes.items())
        return f"Verdicts of the members: {told}." + f" Warnings: {warned}." * bool(codes)

    @property
    def pairing(self) -> Pairing:
        for kind in ("clips", "excerpts"):
            if len({(each.member.draw, getattr(each.digests, kind)) for each in self.finished}) == self.draws:
                return kind
        return "none"

    @property
    def notes(self) -> list[str]:
        """Sentences that say what the figures are, fit for a caption."""
        over = "damage levels and SNRs" if self.varied else "damage levels"
        drawn = "the training clips" if self.redraw == "train" else "all clips"
        notes = [
            f"Each figure is a mean over {over}, {counted(self.draws, 'draw')} of {drawn} and "
            f"{counted(self.seeds, 'training seed')}."
        ]
        if self.draws > 1:
            notes.append(
                "Its 95% interval is for the mean of all such draws from this corpus, and not for other recordings."
            )
        else:
            notes.append("One draw gives no interval.")
        notes += [_PAIRINGS[self.pairing]] * (len(self.finished) > self.draws)
        notes += [SIMULATED_NOTE] * self.simulated
        return notes + ["There are too many domains and values to show: summary.csv has all."] * self.arrangement.is_cut

    @cached_property
    def cautions(self) -> list[str]:
        """Where a control separates the labels, and where a detector is not ahead of one, or has failed."""
        places: dict[str, list[str]] = {}
        for (values, extent), detectors in self.pooled.items():
            if extent.domain is not None and extent.snr is None:
                for caution in (it for name, pooled in detectors.items() for it in _cautions(name, pooled)):
                    places.setdefault(caution, []).append(f"{extent.machine} {extent.domain}{self._at(values)}")
        cautions = [f"{caution} on {listing(own, _SHOWN)}." for caution, own in places.items()]
        tests = {(each.member.values, each.digests.clips) for each in self.finished}
        if self.redraw == "train" and len(tests) > len(self.finished) // self.draws:
            cautions.append(
                "The test clips are not the same in all draws, so the spread is not that of the training clips alone. "
                "Copies or silent noise made some members draw again: remove those from the corpus."
            )
        if self.redraw == "train" and self.draws > 1 and (unmoved := self._unmoved_domains()):
            cautions.append(
                f"Every draw trains {listing(unmoved, _SHOWN)} on the same takes, because the test leaves no others. "
                "To draw among more, raise train.reserve there."
            )
        return cautions

    def _at(self, values: Values) -> str:
        settings = (f"{key.rpartition('.')[2]}={value}" for key, value in zip(self.keys, values, strict=True))
        return f" with {' and '.join(settings)}" * bool(values)

    def _unmoved_domains(self) -> list[str]:
        seen: dict[tuple[str, Values], set[str]] = {}
        for each in self.finished:
            for domain, takes in each.digests.training_takes.items():
                seen.setdefault((domain, each.member.values), set()).add(takes)
        return list(dict.fromkeys(domain + self._at(values) for (domain, values), own in seen.items() if len(own) == 1))


def _cautions(name: str, pooled: Pooled) -> Iterator[str]:
    if pooled.auc is None:
        yield f"{name} did not learn in some draws, and so has no mean"
    elif name in CONTROLS:
        if round(pooled.auc.value, 2) >= SEPARATES:
            yield f"The control {name} alone separates the labels"
    elif has_failed(pooled.auc.value, pooled.auc.interval):
        yield f"{name} has failed, and scores anomalies below normal clips,"
    elif pooled.lead and (pooled.lead.interval or [pooled.lead.value])[0] <= 0:
        yield f"{name} is not ahead of a control, beyond chance,"
