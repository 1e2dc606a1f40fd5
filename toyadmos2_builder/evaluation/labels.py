"""Find the labels for a set of scores, and match the two by name."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from toyadmos2_builder.dcase.ground_truth import Truth, read_ground_truth, read_revealed_names
from toyadmos2_builder.dcase.names import ClipKey, clip_key, clip_stem, parse_name, section_number
from toyadmos2_builder.dcase.score_rows import ScoreError, ScoreRow, Submission, refuse
from toyadmos2_builder.dcase.tree import FOLDERS
from toyadmos2_builder.task.choosing import choose_among

_COMPLETE = "Give each test clip exactly one score."
_NARROW = " To evaluate a part, use --machine or --section."
_OTHER_EXPORT = (
    " Each blind export has names of its own: is this the ground truth of the tree that was scored? Labelled names "
    "must be in its ground_truth_attributes/."
)


@dataclass(frozen=True)
class Answers:
    """The clips to evaluate. `keys` has an item for each, and a score serves all the clips that have its key."""

    truths: Sequence[Truth]
    keys: Sequence[Hashable]
    key_of: Callable[[ScoreRow], Hashable]
    #: The rule that the labels call for. The form of the scores has no say in it.
    rule: str
    #: Where the labels are from: `names`, `ground truth` or `benchmark`.
    source: str
    snr_known: bool = False
    #: Test clips that the caller left out, and their keys. Their scores are passed over.
    dropped: Sequence[Truth] = ()
    left_out: frozenset[Hashable] = frozenset()
    #: The keys of test clips whose label is not known. Their scores are passed over too.
    unlabelled: frozenset[Hashable] = frozenset()
    #: The system whose names stand for the list of test clips, where that is another.
    named_by: str = ""

    def keeping(self, wanted: Callable[[Truth], bool]) -> "Answers":
        kept = [row for row, truth in enumerate(self.truths) if wanted(truth)]
        truths, keys = [self.truths[row] for row in kept], [self.keys[row] for row in kept]
        dropped = [*self.dropped, *(truth for truth in self.truths if not wanted(truth))]
        return replace(
            self, truths=truths, keys=keys, dropped=dropped, left_out=self.left_out.union(self.keys).difference(keys)
        )

    def of_machines(self, names: Sequence[str]) -> "Answers":
        wanted = choose_among("machine", names, {truth.machine for truth in self.truths}, "The test")
        return self.keeping(lambda truth: truth.machine in wanted)

    def of_sections(self, names: Sequence[str]) -> "Answers":
        wanted = choose_among("section", names, {truth.section for truth in self.truths}, "The test", section_number)
        return self.keeping(lambda truth: truth.section in wanted)


def from_names(submission: Submission) -> Answers:
    """Labels from DCASE's development names. Each clip is its own take, since a name does not tell of takes.

    Raises:
        ScoreError: a name has no label, is a training clip's, or contradicts the file that it is in.
    """
    truths: dict[Hashable, Truth] = {}
    unlabelled, training, misplaced, layouts = [], [], [], set()
    for row in submission.rows:
        name, place_ = parse_name(row.path), f"{row.where}: {row.path}"
        if name is None or not name.label:
            unlabelled.append(place_)
        elif name.split == "train" or _folders(row.path)[-1:] == ["train"]:
            training.append(place_)
        elif row.section and row.section != name.section:
            misplaced.append(place_)
        else:
            layouts.add(name.layout)
            anomaly = name.label == "anomaly"
            truth = Truth(_machine(row), name.section, clip_stem(row.path), anomaly, name.role)
            truths.setdefault(name_key(row, ""), truth)
    step = "Give the labels with --benchmark, or for blind names with --ground-truth."
    refuse(submission.origin, {"Names that are not DCASE's labelled ones": unlabelled}, step)
    faults = {"Training clips": training, "Clips in the file of another section": misplaced}
    refuse(submission.origin, faults, "Give scores for test clips only, each in the file of its section.")
    return by_name(list(truths.values()), max(layouts), "names")


class GroundTruth:
    """Labels from an evaluator's files, which are read once for all systems. Raises as `read_ground_truth` does."""

    def __init__(self, path: Path) -> None:
        self.path = path
        layout, truths = read_ground_truth(path)
        self._answers = by_name(truths, layout, "ground truth")
        self._known = set(self._answers.keys)

    @cached_property
    def _blind(self) -> dict[Hashable, Hashable]:
        revealed = read_revealed_names(self.path, self._answers.truths).items()
        return {name: key for name, key in revealed if name not in self._known}

    def answers(self, submission: Submission) -> Answers:
        """For scores by the blind names, or by those that the files reveal.

        Raises:
            ScoreError: the scores have only labelled names, which the files do not reveal.
        """
        key_of, rows = self._answers.key_of, submission.rows
        if not (unknown := [row for row in rows if key_of(row) not in self._known]):
            return self._answers
        blind = self._blind
        if not blind and len(unknown) == len(rows) and all((it := parse_name(row.path)) and it.label for row in rows):
            raise ScoreError(
                f"{submission.origin} has labelled names, such as {rows[0].path}, but {self.path} has others, such as "
                f"{self._answers.truths[0].name}, and no ground_truth_attributes/ that pairs the two. Add that folder "
                "of the evaluator's, or leave out --ground-truth to take the labels from the names."
            )
        return replace(self._answers, key_of=lambda row: blind.get(key := key_of(row), key))


def match(answers: Answers, submission: Submission) -> tuple[np.ndarray, np.ndarray | None]:
    """The scores and any decisions: a row for each training seed, in the order of `answers.truths`.

    Raises:
        ScoreError: a clip has no score or several, or a score has no clip.
    """
    expected = dict(zip(answers.keys, answers.truths, strict=True))
    seeds: dict[str, dict[Hashable, ScoreRow]] = {}
    extra, repeated = [], []
    for row in submission.rows:
        key, rows = answers.key_of(row), seeds.setdefault(row.seed, {})
        if key in rows:
            repeated.append(f"{row.where}: {row.path}, as at {rows[key].where}")
        elif key in expected:
            rows[key] = row
        elif key not in answers.left_out and key not in answers.unlabelled:
            extra.append(f"{row.where}: {row.path}")
    missing = [
        _shown(truth) + (f" (seed {seed})" if seed else "")
        for seed, rows in seeds.items()
        for key, truth in expected.items()
        if key not in rows
    ]
    faults = {"Test clips without a score": missing, "Scores of no test clip": extra, "Repeated scores": repeated}
    hint = _NARROW if not extra else _OTHER_EXPORT if answers.source == "ground truth" else ""
    whose = f" The test clips are those that {answers.named_by} scores." if answers.named_by else ""
    refuse(submission.origin, faults, _COMPLETE + whose + (hint if missing else ""))
    ordered = [[rows[key] for key in answers.keys] for _, rows in sorted(seeds.items())]
    decisions = None if ordered[0][0].decision is None else np.array([[it.decision for it in own] for own in ordered])
    return np.array([[row.score for row in own] for own in ordered]), decisions


def by_name(truths: Sequence[Truth], rule: str, source: str) -> Answers:
    machines = {truth.machine for truth in truths}
    only = machines.pop() if len(machines) == 1 else ""
    return Answers(truths, [truth.key for truth in truths], lambda row: name_key(row, only), rule, source)


def name_key(row: ScoreRow, only_machine: str) -> ClipKey:
    name = None if row.section else parse_name(row.path)
    section = name.section if name else row.section
    return clip_key(_machine(row) or only_machine, section, row.path)


def _machine(row: ScoreRow) -> str:
    """A score file is named for its machine. In a table, that is the folder above the clip or above its split."""
    if row.machine:
        return row.machine
    folders = _folders(row.path)
    if folders and folders[-1] in FOLDERS:
        folders.pop()
    return folders[-1] if folders else ""


def _folders(path: str) -> list[str]:
    return [part for part in path.replace("\\", "/").split("/")[:-1] if part not in ("", ".")]


def _shown(truth: Truth) -> str:
    return truth.name if "/" in truth.name or not truth.machine else f"{truth.machine}/{truth.name}"
