"""Evaluate anyone's scores by DCASE's rules, with error bars."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from toyadmos2_builder.base.arguments import as_names
from toyadmos2_builder.base.errors import BuilderError, ManifestError, listing, suggest
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.dcase.ground_truth import Truth
from toyadmos2_builder.dcase.names import clip_stem
from toyadmos2_builder.dcase.rules import RULES, Cell, Figures, Judge, Labels
from toyadmos2_builder.dcase.score_files import is_score_file, read_submission
from toyadmos2_builder.dcase.score_rows import ScoreError, Submission
from toyadmos2_builder.manifest.benchmark import Benchmark, load
from toyadmos2_builder.manifest.results import SCORES, read_score_file, score_files
from toyadmos2_builder.scoring.evaluate_labels import Answers, from_benchmark, from_ground_truth, from_names, match
from toyadmos2_builder.scoring.evaluate_results import Evaluation, Results, subtract, summarise
from toyadmos2_builder.scoring.evaluate_table import read_score_table


def evaluate(
    scores: StrPath,
    other: StrPath | None = None,
    *,
    benchmark: StrPath | Benchmark | None = None,
    ground_truth: StrPath | None = None,
    rule: str | None = None,
    snr: str | float | Sequence[str | float] = (),
    machine: str | Sequence[str] = (),
    section: str | int | Sequence[str | int] = (),
) -> Evaluation:
    """Give AUC, pAUC, precision, recall, F1 and the official score, with 95% intervals for the areas.

    Args:
        scores: a folder of DCASE score files, one such file, or a table of `path,score[,decision][,seed]`.
        other: a second system's scores for the same clips, to get the paired differences.
        benchmark: gives the labels and the takes. So does `ground_truth`, an evaluator's or a blind export's folder.
            With neither, the clips' names must say their labels.
        rule: `dcase2020`, `dcase2021` or `dcase2022`. The default is the year that the files are named for, and
            `dcase2021` for a table of a benchmark's paths.
        snr: evaluate just these SNRs of the benchmark; the default is each that has scores. `machine` and `section`
            narrow likewise, and their default is all.

    Raises:
        ScoreError: scores are missing, extra, repeated or not finite, or have no labels.
        BuilderError: a file cannot be read, or an argument names nothing.
    """
    snrs, machines, sections = as_names(snr), as_names(machine), as_names(section)
    if benchmark is not None and ground_truth is not None:
        raise BuilderError("Give the labels once: as a benchmark or as ground truth, not both.")
    if snrs and benchmark is None:
        raise BuilderError("Only a benchmark has SNRs to choose from. Give the benchmark too, or no SNR.")
    if rule is not None and rule not in RULES:
        raise BuilderError(f"There is no rule {rule!r}. {suggest(rule, RULES)}")
    opened = None if benchmark is None else load(benchmark)
    submissions = [_read(Path(path), opened) for path in (scores, other) if path is not None]
    if opened is not None:
        answers = [from_benchmark(each, opened, snrs, machines, sections) for each in submissions]
    else:
        known = from_names(submissions[0]) if ground_truth is None else from_ground_truth(Path(ground_truth))
        answers = [known.of_machines(machines).of_sections(sections)] * len(submissions)
    _check_comparable(answers, submissions, rule)
    rule = rule or answers[0].rule
    results = [_results(rule, *pair) for pair in zip(answers, submissions, strict=True)]
    resampled = "takes" if answers[0].truths[0].take else "clips"
    if other is None:
        return Evaluation(rule, answers[0].source, resampled, results[0])
    return Evaluation(rule, answers[0].source, resampled, results[0], results[1], subtract(*results))


def _read(path: Path, benchmark: Benchmark | None) -> Submission:
    if not path.exists():
        raise ScoreError(f"{path} does not exist. Give a folder of DCASE score files, or a table of path,score.")
    if ours := score_files(path):
        raise ScoreError(f"{path} is a benchmark. Give it as --benchmark, and as the scores one of: {listing(ours)}.")
    if (path / SCORES).is_file():
        path /= SCORES
    if path.is_dir() or is_score_file(path):
        return read_submission(path)
    if benchmark is not None and _content_id(path) not in (None, benchmark.content_id):
        raise ScoreError(
            f"{path} holds scores for the benchmark {_content_id(path)}, but {benchmark.folder} is "
            f"{benchmark.content_id}. Give the benchmark that was scored, or score this one."
        )
    return read_score_table(path)


def _content_id(file: Path) -> str | None:
    """The benchmark that a table was made for, if `score` wrote it."""
    try:
        return read_score_file(file).content_id
    except ManifestError:
        return None


def _check_comparable(answers: Sequence[Answers], submissions: Sequence[Submission], rule: str | None) -> None:
    first, last = submissions[0].origin, submissions[-1].origin
    if not all(each.truths for each in answers):
        raise ScoreError("No test clip is of both a machine and a section that you chose. Choose others.")
    if rule is None and answers[0].rule != answers[-1].rule:
        raise ScoreError(
            f"{first} calls for the rule {answers[0].rule}, and {last} for {answers[-1].rule}. Give --rule."
        )
    snrs = [sorted({truth.snr or "one that its names do not say" for truth in each.truths}) for each in answers]
    if snrs[0] != snrs[-1]:
        raise ScoreError(
            f"The two systems must be scored at the same SNRs, but {first} has {listing(snrs[0])}, and {last} has "
            f"{listing(snrs[-1])}. Give the SNR to compare with --snr."
        )


def _results(rule: str, answers: Answers, submission: Submission) -> Results:
    matched = match(answers, submission)
    if rule != "dcase2020" and not all(truth.role for truth in answers.truths):
        raise ScoreError(
            f"The rule {rule} needs each clip's domain, which the {answers.source} did not give. Ground truth of "
            "2022 or later has it in ground_truth_domain/. Without domains, use --rule dcase2020."
        )
    by_machine: dict[str, list[int]] = {}
    for row, truth in enumerate(answers.truths):
        by_machine.setdefault(truth.machine, []).append(row)
    by_seed: list[dict[Cell, Figures]] = [{} for _ in matched]
    one_sided = []
    for machine, rows in by_machine.items():
        judge = Judge(rule, _labels(machine, [answers.truths[row] for row in rows]))
        one_sided += ["/".join(filter(None, cell)) for cell in judge.one_sided]
        for cells, (scores, decisions) in zip(by_seed, matched, strict=True):
            cells |= judge.figures(scores[rows], None if decisions is None else decisions[rows])
    if one_sided and (answers.source == "names" or not by_seed[0]):
        raise ScoreError(
            f"{submission.origin}: an AUC needs both normal clips and anomalies, but {listing(one_sided)} "
            "has only one of the two. Give scores for test clips of both labels."
        )
    if one_sided:
        log.warning("Left out, for want of normal clips or of anomalies: %s.", listing(one_sided))
    snrs = list(dict.fromkeys(truth.snr for truth in answers.truths))
    order = sorted(by_seed[0], key=lambda cell: (snrs.index(cell.snr), cell))
    return summarise(str(submission.origin), rule, [{cell: cells[cell] for cell in order} for cells in by_seed])


def _labels(machine: str, truths: Sequence[Truth]) -> Labels:
    """A clip whose take is not known is a take of its own."""
    rows = [
        (each.snr, each.section, each.role, each.take or f"{each.section}/{clip_stem(each.name)}") for each in truths
    ]
    snr, section, role, take = np.array(rows, object).T
    return Labels(machine, snr, section, role, np.array([each.anomaly for each in truths]), take)
