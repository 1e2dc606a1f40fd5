"""Evaluate anyone's scores by DCASE's rules or by Table 4's, with error bars."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd

from toyadmos2_builder.base.arguments import as_list, as_names
from toyadmos2_builder.base.errors import BuilderError, ManifestError, counted, listing, suggest
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.benchmark.model import Benchmark, load
from toyadmos2_builder.benchmark.results import SCORES, read_score_file, score_files
from toyadmos2_builder.dcase.names import clip_stem
from toyadmos2_builder.dcase.score_files import is_score_file, read_submission
from toyadmos2_builder.dcase.score_rows import ScoreError, Submission
from toyadmos2_builder.evaluation.labels import Answers, from_benchmark, from_ground_truth, from_names, match
from toyadmos2_builder.evaluation.results import Evaluation, Results, subtract
from toyadmos2_builder.evaluation.rules import RULES, TABLE_4, Judge
from toyadmos2_builder.evaluation.score_table import SCORE_COLUMN, read_score_table
from toyadmos2_builder.task.cells import Stated
from toyadmos2_builder.task.words import Split


def evaluate(
    scores: StrPath,
    other: StrPath | None = None,
    *,
    benchmark: StrPath | Benchmark | None = None,
    ground_truth: StrPath | None = None,
    column: str | Sequence[str] = (),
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
        column: the column of a table that holds the scores, in place of `score`. Two tables may have one each.
        rule: `dcase2020`, `dcase2021`, `dcase2022` or `table4`. The default is the year that the files are named
            for, and `dcase2021` for a table of a benchmark's paths.
        snr: evaluate just these SNRs of the benchmark; the default is each that has scores. `machine` and `section`
            narrow likewise, and their default is all.

    Raises:
        ScoreError: scores are missing, extra, repeated or not finite, or have no labels.
        BuilderError: a file cannot be read, or an argument names nothing.
    """
    snrs, machines, sections = as_names(snr), as_names(machine), as_names(section)
    columns = [str(name) for name in as_list(column)]
    if benchmark is not None and ground_truth is not None:
        raise BuilderError("Give the labels once: as a benchmark or as ground truth, not both.")
    if snrs and benchmark is None:
        raise BuilderError("Only a benchmark has SNRs to choose from. Give the benchmark too, or no SNR.")
    if rule is not None and rule not in RULES:
        raise BuilderError(f"There is no rule {rule!r}. {suggest(rule, RULES)}")
    opened = None if benchmark is None else load(benchmark)
    submissions = _read([_locate(Path(path)) for path in (scores, other) if path is not None], columns, opened)
    if opened is not None:
        answers = [from_benchmark(each, opened, snrs, machines, sections, rule) for each in submissions]
    else:
        known = (
            from_names(submissions[0]) if ground_truth is None else from_ground_truth(Path(ground_truth), submissions)
        )
        answers = [known.of_machines(machines).of_sections(sections)] * len(submissions)
    if rule == TABLE_4 and not all(truth.domain for each in answers for truth in each.truths):
        raise ScoreError("The rule table4 needs --benchmark, and scores by the manifest's paths. Give both.")
    _check_comparable(answers, submissions, rule)
    rule = rule or answers[0].rule
    results = [
        _results(rule, *pair, opened.spec.stated if opened and rule == TABLE_4 else {})
        for pair in zip(answers, submissions, strict=True)
    ]
    if len(columns) == 2 and results[0].name == results[1].name:
        results = [replace(each, name=f"{each.name} ({name})") for each, name in zip(results, columns, strict=True)]
    resampled = "takes" if answers[0].truths[0].unit else "clips"
    if other is None:
        return Evaluation(rule, answers[0].source, resampled, results[0])
    return Evaluation(rule, answers[0].source, resampled, results[0], results[1], subtract(*results))


def _locate(path: Path) -> Path:
    if not path.exists():
        raise ScoreError(f"{path} does not exist. Give a folder of DCASE score files, or a table of path,score.")
    if ours := score_files(path):
        raise ScoreError(f"{path} is a benchmark. Give it as --benchmark, and as the scores one of: {listing(ours)}.")
    return path / SCORES if (path / SCORES).is_file() else path


def _read(paths: Sequence[Path], columns: Sequence[str], benchmark: Benchmark | None) -> list[Submission]:
    tables = [path for path in paths if not path.is_dir() and not is_score_file(path)]
    if columns and not tables:
        raise BuilderError(f"{paths[0]} holds DCASE's score files, which have no named columns. Leave out --column.")
    if len(columns) > len(tables):
        raise BuilderError(
            f"{len(columns)} columns were given for {counted(len(tables), 'table')}. Give one for each table; to "
            "compare two columns of one table, give that table twice."
        )
    names = cycle(columns or [SCORE_COLUMN])
    return [_read_table(it, next(names), benchmark) if it in tables else read_submission(it) for it in paths]


def _read_table(path: Path, column: str, benchmark: Benchmark | None) -> Submission:
    # A table that `score` wrote says which benchmark it is for.
    with suppress(ManifestError):
        if benchmark is not None and (scored := read_score_file(path).content_id) != benchmark.content_id:
            raise ScoreError(
                f"{path} holds scores for the benchmark {scored}, but {benchmark.folder} is {benchmark.content_id}. "
                "Give the benchmark that was scored, or score this one."
            )
    return read_score_table(path, column)


def _check_comparable(answers: Sequence[Answers], submissions: Sequence[Submission], rule: str | None) -> None:
    first, last = submissions[0].origin, submissions[-1].origin
    if not all(each.truths for each in answers):
        raise ScoreError("No test clip is of both a machine and a section that you chose. Choose others.")
    if rule is None and answers[0].rule != answers[-1].rule:
        raise ScoreError(
            f"{first} calls for the rule {answers[0].rule}, and {last} for {answers[-1].rule}. Give --rule."
        )
    snrs = [
        sorted({truth.snr for truth in each.truths}) if each.snr_known else ["one that its names do not say"]
        for each in answers
    ]
    if snrs[0] != snrs[-1]:
        raise ScoreError(
            f"The two systems must be scored at the same SNRs, but {first} has {listing(snrs[0])}, and {last} has "
            f"{listing(snrs[-1])}. Give the SNR to compare with --snr."
        )


def _results(rule: str, answers: Answers, submission: Submission, stated: Stated) -> Results:
    scores, decisions = match(answers, submission)
    if rule != "dcase2020" and not all(truth.role for truth in answers.truths):
        raise ScoreError(
            f"The rule {rule} needs each clip's domain, which the {answers.source} did not give. Ground truth of "
            "2022 or later has it in ground_truth_domain/. Without domains, use --rule dcase2020."
        )
    results = Judge(rule, _rows(answers), stated).results(str(submission.origin), scores, decisions)
    one_sided = [
        "/".join(
            filter(None, (str(cell.snr) * answers.snr_known, cell.machine, cell.section, cell.domain or cell.role))
        )
        for cell in results.scored
        if not cell.complete
    ]
    if one_sided and (answers.source == "names" or not results.cells):
        raise ScoreError(
            f"{submission.origin}: an AUC needs both normal clips and anomalies, but {listing(one_sided)} "
            "has only one of the two. Give scores for test clips of both labels."
        )
    if one_sided:
        log.warning("Left out, for want of normal clips or of anomalies: %s.", listing(one_sided))
    by_snr = dict(sorted(results.cells.items(), key=lambda pair: pair[0].snr))
    return replace(results, cells=by_snr, snr_known=answers.snr_known)


def _rows(answers: Answers) -> pd.DataFrame:
    """The clips as a `Judge` takes them. One whose take is not known is a unit of its own."""
    rows = pd.DataFrame([*answers.truths, *answers.dropped])
    label = rows["anomaly"].map({False: "normal", True: "anomaly"})
    place = rows["machine"] + "/" + rows["section"] + "/"
    return rows.assign(
        snr_db=pd.Series([snr.db for snr in rows["snr"]], dtype=float),
        split=np.where(rows.index < len(answers.truths), Split.TEST, ""),
        label=label,
        unit=rows["unit"].where(rows["unit"] != "", place + rows["name"].map(clip_stem)),
        group=rows["group"].where(rows["group"] != "", place + rows["role"] + "/" + label),
    )
