"""Evaluate anyone's scores by DCASE's rules or by Table 4's, with error bars."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from toyadmos2_builder.base.arguments import as_list, as_names
from toyadmos2_builder.base.errors import BuilderError, Fault, TableError, counted, listing
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.benchmark.model import Benchmark, load
from toyadmos2_builder.dcase.names import clip_stem
from toyadmos2_builder.dcase.score_rows import ScoreError, Submission
from toyadmos2_builder.dcase.tree import is_told
from toyadmos2_builder.evaluation.benchmark_labels import from_benchmark
from toyadmos2_builder.evaluation.labels import Answers, GroundTruth, from_names, match
from toyadmos2_builder.evaluation.model import Evaluation
from toyadmos2_builder.evaluation.ranking import Standing, ranked
from toyadmos2_builder.evaluation.results import Results, subtract
from toyadmos2_builder.evaluation.rules import TABLE_4, Judge, rule_named
from toyadmos2_builder.evaluation.systems import System, find_systems
from toyadmos2_builder.evaluation.twins import Twins
from toyadmos2_builder.task.words import Split


def evaluate(
    scores: StrPath | Sequence[StrPath],
    other: StrPath | None = None,
    *more: StrPath,
    benchmark: StrPath | Benchmark | Sequence[StrPath | Benchmark] | None = None,
    ground_truth: StrPath | None = None,
    column: str | Sequence[str] = (),
    rule: str | None = None,
    snr: str | float | Sequence[str | float] = (),
    machine: str | Sequence[str] = (),
    section: str | int | Sequence[str | int] = (),
) -> Evaluation:
    """Compute AUC, pAUC, precision, recall, F1 and the official score from any system's anomaly scores.

    The figures come with 95% confidence intervals. If you give several systems, they are ranked.

    Args:
        scores: a folder of DCASE score files, one such file, or a table with the columns
            `path,score[,decision][,seed]`. For several systems, give a list of those, or a pattern such as `teams/*/*`.
        other: the scores of a second system.
        more: the scores of further systems.
        benchmark: the benchmark that gives the labels and the takes. Each system may have its own benchmark, if all
            have the same test clips. The results of `score` know their benchmark already.
        ground_truth: a folder of labels, from a DCASE evaluator or a blind export. Without this or a benchmark, the
            clips' names must contain their labels.
        column: the column of a table that holds the scores, in place of `score`. Each table may have its own.
        rule: how figures are grouped and averaged: `dcase2020` to `dcase2026`, or `table4`. The default is the year of
            the ground truth, of the clips' names or of an imported tree. It is `dcase2021` for a workbook, and
            otherwise `dcase2022`.
        snr: evaluate only these SNRs of the benchmark. The default is every SNR that has scores.
        machine: evaluate only these machines. The default is all.
        section: evaluate only these sections. The default is all.

    Returns:
        An evaluation with the `results` and the `official_score` of the first system. With several systems, its
        `ranking` lists them from best to worst. `to_json()` and `to_latex()` give what the command prints.

    Raises:
        ScoreError: scores are missing, extra, repeated or not finite, or have no labels. Every such system is listed.
        BuilderError: a file cannot be read, or an argument names something that does not exist.
    """
    if as_list(benchmark) and ground_truth is not None:
        raise BuilderError("Give the labels once: as a benchmark or as ground truth, not both.")
    rule = None if rule is None else rule_named(str(rule))
    benchmarks, columns = list(map(load, as_list(benchmark))), list(map(str, as_list(column)))
    systems = find_systems([*as_list(scores), *as_list(other), *more], columns, benchmarks, own_labels=not ground_truth)
    judged = next(iter([*benchmarks, *(it.benchmark for it in systems if it.benchmark)]), None)
    if as_list(snr) and judged is None:
        raise BuilderError("Only a benchmark has SNRs to choose from. Give the benchmark too, or no SNR.")
    labels = judged or (None if ground_truth is None else GroundTruth(Path(ground_truth)))
    new_test = partial(_Test, labels, rule, as_names(snr), as_names(machine), as_names(section))
    try:
        whole, standings = _judge_all(test := new_test(), systems)
    except ScoreError:
        # Names alone do not list the test, and it may be the first system that lacks some clips.
        if labels is not None or len(systems) == 1 or (usual := _most_usual(systems)) is systems[0]:
            raise
        test = new_test()
        with suppress(ScoreError, TableError):
            test.results(usual)
        whole, standings = _judge_all(test, systems)
    # An export of a tree has takes that are only its clips' names.
    has_takes = all(it.unit and is_told(it.unit.rpartition("/take ")[2]) for it in test.answers.truths)
    return Evaluation(
        test.judge.rule,
        test.answers.source,
        "takes" if has_takes and (judged is None or judged.manifest.tells_units(Split.TEST)) else "clips",
        whole[0],
        whole[1] if len(systems) == 2 else None,
        subtract(*whole) if len(systems) == 2 else None,
        ranked(standings) if standings else (),
        judged is not None and judged.manifest.is_simulated,
    )


class _Test:
    """The clips that every system is judged on, and their draws. The first system that has no fault settles both."""

    answers: Answers
    judge: Judge

    def __init__(
        self,
        labels: Benchmark | GroundTruth | None,
        rule: str | None,
        snrs: Sequence[str],
        machines: Sequence[str],
        sections: Sequence[str],
    ) -> None:
        self._labels, self._rule, self._snrs, self._machines, self._sections = labels, rule, snrs, machines, sections
        self._first: System | None = None

    def results(self, system: System) -> Results:
        """Raises `ScoreError` or `TableError` if the system's scores do not fit."""
        submission, labels = system.read(), self._labels
        if isinstance(labels, Benchmark) and system.benchmark and system.benchmark.content_id != labels.content_id:
            twins = Twins(system.benchmark, labels)
            submission = twins.carried(submission)
            twins.check(answers := self._answers(submission))
        else:
            answers = self._answers(submission)
        if not answers.truths:
            raise BuilderError("No test clip is of both a machine and a section that you chose. Choose others.")
        if self._first is not None:
            self._check_snrs(self._first, system, answers)
        scores, decisions = match(answers, submission)
        is_first = self._first is None
        if is_first or (answers.truths, answers.dropped) != (self.answers.truths, self.answers.dropped):
            self.answers, self.judge = answers, self._judge(answers)
        results = self.judge.results(system.name, scores, decisions)
        if is_first:
            _check_labels(results, answers)
            if self._rule is None and submission.layout not in (None, answers.rule):
                log.warning(
                    "The rule is %s, as for these clips in any other form. For the year that the files are named for, "
                    "give --rule %s.",
                    answers.rule,
                    submission.layout,
                )
            self._first = system
        by_snr = dict(sorted(results.cells.items(), key=lambda pair: pair[0].snr))
        return replace(results, cells=by_snr, snr_known=answers.snr_known)

    def _answers(self, submission: Submission) -> Answers:
        if isinstance(self._labels, Benchmark):
            return from_benchmark(submission, self._labels, self._snrs, self._machines, self._sections, self._rule)
        if self._labels is None and self._first is not None:
            return replace(self.answers, named_by=self._first.name)
        known = from_names(submission) if self._labels is None else self._labels.answers(submission)
        return known.of_machines(self._machines).of_sections(self._sections)

    def _check_snrs(self, first: System, system: System, answers: Answers) -> None:
        settled, own = (
            sorted({truth.snr for truth in each.truths}) if each.snr_known else ["one that its names do not say"]
            for each in (self.answers, answers)
        )
        if settled != own:
            raise ScoreError(
                f"The systems must be scored at the same SNRs, but {first.name} has {listing(settled)}, and "
                f"{system.name} has {listing(own)}. Give the SNR to compare with --snr."
            )

    def _judge(self, answers: Answers) -> Judge:
        rule = self._rule or answers.rule
        if rule == TABLE_4 and not all(truth.domain for truth in answers.truths):
            raise BuilderError("The rule table4 needs --benchmark, and scores by the manifest's paths. Give both.")
        if rule != "dcase2020" and not all(truth.role for truth in answers.truths):
            raise BuilderError(
                f"The rule {rule} needs each clip's domain, which the {answers.source} did not give. Ground truth of "
                "2022 or later has it in ground_truth_domain/. Without domains, use --rule dcase2020."
            )
        stated = self._labels.spec.stated if isinstance(self._labels, Benchmark) and rule == TABLE_4 else {}
        return Judge(rule, _rows(answers), stated)


def _judge_all(test: _Test, systems: Sequence[System]) -> tuple[list[Results], list[Standing]]:
    """The whole results of the first two systems, and the standings of all, if there are several."""
    whole: list[Results] = []
    standings, faults = [], []
    for system in systems:
        try:
            results = test.results(system)
        except (ScoreError, TableError) as error:
            if len(systems) <= 2:
                raise
            examples = tuple(f"{it.text} {listing(it.examples, 2)}".strip() for it in error.faults[:3])
            faults.append((Fault(str(error.summary), examples=examples), error.step))
            continue
        whole += [results] * (len(whole) < 2)
        standings += [Standing.of(results)] if len(systems) > 1 else []
    if faults:
        steps = " ".join(dict.fromkeys([*(step for _, step in faults if step), "Mend them, or leave them out."]))
        summary = f"{len(faults):,} of the {len(systems):,} systems cannot be ranked:"
        raise ScoreError(summary, (fault for fault, _ in faults), steps, shown=20)
    return whole, standings


def _most_usual(systems: Sequence[System]) -> System:
    """The first system with the clips that most systems have. Of equally usual lists, the longest counts."""
    having: dict[frozenset[Hashable], list[System]] = {}
    for system in systems:
        with suppress(ScoreError, TableError):
            having.setdefault(frozenset(from_names(system.read()).keys), []).append(system)
    return having[max(having, key=lambda keys: (len(having[keys]), len(keys)))][0] if having else systems[0]


def _check_labels(results: Results, answers: Answers) -> None:
    one_sided = [
        "/".join(
            filter(None, (str(cell.snr) * answers.snr_known, cell.machine, cell.section, cell.domain or cell.role))
        )
        for cell in results.scored
        if not cell.complete
    ]
    if one_sided and (answers.source == "names" or not results.cells):
        raise ScoreError(
            f"{results.name}: an AUC needs both normal clips and anomalies, but {listing(one_sided)} "
            "has only one of the two. Give scores for test clips of both labels."
        )
    if answers.unlabelled:
        log.warning("Left out: %s whose label the tree does not tell.", counted(len(answers.unlabelled), "test clip"))
    if one_sided:
        log.warning("Left out, for want of normal clips or of anomalies: %s.", listing(one_sided))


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
