"""Find the labels for a set of scores, and match the two by name."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from toyadmos2_builder.benchmark.layout import AUDIO
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.dcase.ground_truth import Truth, read_ground_truth, read_revealed_names
from toyadmos2_builder.dcase.names import ClipKey, clip_key, clip_stem, parse_name, section_number
from toyadmos2_builder.dcase.placement import place, sections_of
from toyadmos2_builder.dcase.score_rows import ScoreError, ScoreRow, Submission, refuse
from toyadmos2_builder.dcase.tokens import tokens
from toyadmos2_builder.evaluation.rules import TABLE_4
from toyadmos2_builder.task.choosing import choose_among, choose_snrs
from toyadmos2_builder.task.evidence import with_evidence
from toyadmos2_builder.task.snr import Snr, snrs_of
from toyadmos2_builder.task.words import Split

_SPLIT_FOLDERS = ("train", "test", "source_test", "target_test")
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
    #: The rule that the files or names call for.
    rule: str
    #: Where the labels are from: `names`, `ground truth` or `benchmark`.
    source: str
    snr_known: bool = False
    #: Test clips that the caller left out, and their keys. Their scores are passed over.
    dropped: Sequence[Truth] = ()
    left_out: frozenset[Hashable] = frozenset()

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
            truths.setdefault(_name_key(row, ""), truth)
    step = "Give the labels with --benchmark, or for blind names with --ground-truth."
    refuse(submission.origin, {"Names that are not DCASE's labelled ones": unlabelled}, step)
    faults = {"Training clips": training, "Clips in the file of another section": misplaced}
    refuse(submission.origin, faults, "Give scores for test clips only, each in the file of its section.")
    return _by_name(list(truths.values()), submission.layout or max(layouts), "names")


def from_ground_truth(path: Path, submissions: Sequence[Submission]) -> Answers:
    """Labels from an evaluator's files, for scores by the blind names or by those that the files reveal.

    Raises:
        ScoreError: as `read_ground_truth` does, or the scores have only labelled names, which the files do not reveal.
    """
    layout, truths = read_ground_truth(path)
    answers = _by_name(truths, layout, "ground truth")
    known = set(answers.keys)
    if all(answers.key_of(row) in known for each in submissions for row in each.rows):
        return answers
    revealed = read_revealed_names(path, truths).items()
    blind: dict[Hashable, Hashable] = {name: key for name, key in revealed if name not in known}
    for each in submissions if not blind else ():
        if all(answers.key_of(row) not in known and (it := parse_name(row.path)) and it.label for row in each.rows):
            raise ScoreError(
                f"{each.origin} has labelled names, such as {each.rows[0].path}, but {path} has others, such as "
                f"{truths[0].name}, and no ground_truth_attributes/ that pairs the two. Add that folder of the "
                "evaluator's, or leave out --ground-truth to take the labels from the names."
            )
    return replace(answers, key_of=lambda row: blind.get(key := answers.key_of(row), key))


def from_benchmark(
    submission: Submission,
    benchmark: Benchmark,
    snrs: Sequence[str],
    machines: Sequence[str],
    sections: Sequence[str],
    rule: str | None,
) -> Answers:
    """Labels and takes from a manifest, for scores by its paths or by the names of its open export.

    Raises:
        BuilderError: the benchmark has no test clips, or none of the SNRs, machines or sections that are asked for.
    """
    clips = benchmark.clips
    if not (clips["split"] == "test").any():
        raise ScoreError(f"{benchmark.folder} has no test clips. Give the benchmark from which they were withheld.")
    snr_of = pd.Series(snrs_of(clips["snr_db"]), clips["path"])
    wanted = set(choose_snrs(snrs, snr_of.unique(), benchmark.folder))
    scored = set(snr_of[snr_of.index.isin({_manifest_path(row) for row in submission.rows})].unique())
    at = {snr: clips[(snr_of == snr).to_numpy()] for snr in wanted | scored}
    chosen = sections_of(clips, sections)
    if not scored:
        # All noisy SNRs have the same noise takes, so where the names do not tell the SNR, those are drawn too.
        answers = replace(_by_export(submission, at[max(wanted)], max(wanted)), snr_known=len(wanted) == 1)
    else:
        # The benchmark's own cells are those of the 2021 rule, but for the damage levels.
        truths = [
            truth
            for snr, rows in at.items()
            for truth in (_own(rows, snr) if rule == TABLE_4 else _truths(_tests(rows, "dcase2021"), "path", snr))
        ]
        answers = Answers(truths, [truth.name for truth in truths], _manifest_path, "dcase2021", "benchmark", True)
        answers = answers.keeping(lambda truth: truth.snr in (wanted if snrs else scored))
    if scored and rule == TABLE_4:
        domains = {(each.machine, name) for each in chosen for name in (*each.sources, each.target)}
        return answers.of_machines(machines).keeping(lambda truth: (truth.machine, truth.domain) in domains)
    folders, kept = tokens(clips["machine"]), {(each.folder, each.number) for each in chosen}
    answers = answers.of_machines([folders.get(name, name) for name in machines])
    return answers.keeping(lambda truth: (truth.machine, truth.section) in kept)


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
        elif key not in answers.left_out:
            extra.append(f"{row.where}: {row.path}")
    missing = [
        _shown(truth) + (f" (seed {seed})" if seed else "")
        for seed, rows in seeds.items()
        for key, truth in expected.items()
        if key not in rows
    ]
    faults = {"Test clips without a score": missing, "Scores of no test clip": extra, "Repeated scores": repeated}
    hint = _NARROW if not extra else _OTHER_EXPORT if answers.source == "ground truth" else ""
    refuse(submission.origin, faults, _COMPLETE + (hint if missing else ""))
    ordered = [[rows[key] for key in answers.keys] for _, rows in sorted(seeds.items())]
    decisions = None if ordered[0][0].decision is None else np.array([[it.decision for it in own] for own in ordered])
    return np.array([[row.score for row in own] for own in ordered]), decisions


def _by_export(submission: Submission, clips: pd.DataFrame, snr: Snr) -> Answers:
    """A workbook's clips have DCASE names before any export, so scores may also go by `clip_id`."""
    names = [name for row in submission.rows if (name := parse_name(row.path))]
    if not names:
        example = clips["path"][clips["split"] == "test"].iloc[0]
        raise ScoreError(
            f"{submission.rows[0].where}: {submission.rows[0].path!r} is not a clip of this benchmark, nor is any "
            f"other row. Name each clip by the manifest's `path`, such as {example}, or as a DCASE export does."
        )
    if not any(name.label for name in names):
        raise ScoreError(
            f"{submission.origin} has blind names, such as {names[0]}, which a benchmark does not know. "
            "Give the folder that the blind export wrote, with --ground-truth in place of --benchmark."
        )
    layout = Counter(name.layout for name in names).most_common(1)[0][0]
    tests, given = _tests(clips, layout), {clip_stem(row.path) for row in submission.rows}
    column = max(("name", "clip_id"), key=lambda column: len(given.intersection(map(clip_stem, tests[column]))))
    return _by_name(_truths(tests, column, snr), submission.layout or layout, "benchmark")


def _by_name(truths: Sequence[Truth], rule: str, source: str) -> Answers:
    machines = {truth.machine for truth in truths}
    only = machines.pop() if len(machines) == 1 else ""
    return Answers(truths, [truth.key for truth in truths], lambda row: _name_key(row, only), rule, source)


def _tests(clips: pd.DataFrame, layout: str) -> pd.DataFrame:
    placed = place(clips, layout)
    return placed[placed["split"] == "test"]


def _truths(tests: pd.DataFrame, name: str, snr: Snr) -> list[Truth]:
    columns = tests.assign(anomaly=tests["label"] == "anomaly")[
        ["machine", "section", name, "anomaly", "role", "unit", "group", "noise"]
    ]
    return [Truth._make((*row, snr, "", "")) for row in columns.to_numpy().tolist()]


def _own(clips: pd.DataFrame, snr: Snr) -> list[Truth]:
    """Test clips under the benchmark's own names."""
    tests = with_evidence(clips[clips["split"] == Split.TEST])
    own = zip(_truths(tests, "path", snr), tests["domain"], tests["damage"].fillna(""), strict=True)
    return [truth._replace(domain=domain, damage=damage) for truth, domain, damage in own]


def _name_key(row: ScoreRow, only_machine: str) -> ClipKey:
    name = None if row.section else parse_name(row.path)
    section = name.section if name else row.section
    return clip_key(_machine(row) or only_machine, section, row.path)


def _machine(row: ScoreRow) -> str:
    """A score file is named for its machine. In a table, that is the folder above the clip or above its split."""
    if row.machine:
        return row.machine
    folders = _folders(row.path)
    if folders and folders[-1] in _SPLIT_FOLDERS:
        folders.pop()
    return folders[-1] if folders else ""


def _folders(path: str) -> list[str]:
    return [part for part in path.replace("\\", "/").split("/")[:-1] if part not in ("", ".")]


def _manifest_path(row: ScoreRow) -> str:
    """A path from `audio/<snr>/` on, so that it may start anywhere above the benchmark."""
    parts = row.path.replace("\\", "/").split("/")
    starts = [number for number, part in enumerate(parts[:-2]) if part == AUDIO and Snr.is_folder(parts[number + 1])]
    return "/".join(parts[max(starts, default=0) :])


def _shown(truth: Truth) -> str:
    return truth.name if "/" in truth.name or not truth.machine else f"{truth.machine}/{truth.name}"
