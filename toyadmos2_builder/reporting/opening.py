"""The report's opening, in words: the verdict, the findings to act on, and how hard the benchmark is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from toyadmos2_builder.base.errors import counted, listing
from toyadmos2_builder.checks.findings import Finding, Validation
from toyadmos2_builder.checks.verdict import Verdict, accepted_shortcuts
from toyadmos2_builder.evaluation.cautions import failures, has_failed
from toyadmos2_builder.evaluation.results import Results
from toyadmos2_builder.reporting.means import Means
from toyadmos2_builder.reporting.outline import Outline, key_of
from toyadmos2_builder.reporting.pages import short
from toyadmos2_builder.reporting.performance import Performance
from toyadmos2_builder.task.cells import Cell

#: The least mean AUC, as printed, that earns each word.
GRADES = ((0.95, "easy"), (0.8, "fairly easy"), (0.65, "moderately hard"), (0.55, "hard"), (0.0, "very hard"))
Tone = Literal["good", "warning", "bad", "plain"]
_VERDICTS: Mapping[Verdict, tuple[str, Tone]] = {
    Verdict.BROKEN: ("This benchmark is broken. Fix its errors before you use it.", "bad"),
    Verdict.SHORTCUT: ("This benchmark has a shortcut: a detector can score well without hearing a fault.", "warning"),
    Verdict.UNPROVEN: ("This benchmark is unproven: the audit cannot rule out a shortcut.", "plain"),
    Verdict.SOUND: ("This benchmark is sound.", "good"),
}


class Judgement(NamedTuple):
    """The answer to one question, in a few words and then in sentences."""

    question: str
    tone: Tone
    answer: str
    details: Sequence[str]


@dataclass(frozen=True)
class Opening:
    """`findings` are those to act on, the gravest first: the errors, and the warnings that the spec does not accept."""

    headline: str
    findings: Sequence[Finding]
    judgements: Sequence[Judgement]


def opening(validation: Validation, performance: Performance | None, means: Means | None, shown: Outline) -> Opening:
    """The difficulty is in the headline only without errors or shortcuts, and a tick needs nothing to warn of."""
    verdict = validation.verdict
    findings = [finding for finding in validation.findings if finding.accepted is None]
    cautioned = bool(performance and (performance.cautions or performance.unlearned))
    headline, tone = _VERDICTS[verdict]
    if verdict == Verdict.SOUND and accepted_shortcuts(validation):
        headline = "This benchmark is sound, except for the shortcuts that its spec accepts."
    elif verdict == Verdict.SOUND and (findings or cautioned):
        headline = "This benchmark is sound, but read the warnings before you use it."
    if verdict == Verdict.SOUND and (
        validation.findings or cautioned or (performance and performance.threshold_warning)
    ):
        tone = "plain"
    if verdict == Verdict.BROKEN and validation.is_published:
        headline = "This benchmark is broken. Read its errors before you trust a score on it."
    if verdict in (Verdict.UNPROVEN, Verdict.SOUND):
        headline += _hardness(performance)
    grounds = [short(sentence, 600) for sentence in validation.grounds]
    soundness = Judgement("What is the verdict?", tone, verdict.capitalize(), grounds)
    audit = _audit(validation, "good" if tone == "good" else "plain")
    return Opening(headline, findings, [soundness, _difficulty(performance, means, shown), audit])


def _hardness(performance: Performance | None) -> str:
    """The headline's second sentence, if there are figures for one."""
    if performance is None or not performance.results.cells:
        return ""
    name, graded = short(performance.detector), _graded(performance.results)
    if not graded:
        return f" The detector {name} has failed on it."
    limits = {
        "was scored": performance.results.unscored,
        "did not fail": len(graded) < len(performance.results.domain_cells),
    }
    where = " and ".join(text for text, holds in limits.items() if holds)
    grade = _grade(performance.results, graded)
    return f" The detector {name} finds it {grade}{f' where it {where}' if where else ''}."


def _graded(results: Results) -> list[Cell]:
    """The domains' cells that tell how hard the benchmark is. A domain on which the detector has failed does not."""
    cells, failed = results.domain_cells, {key_of(cell) for cell, _ in failures(results)}
    overall = results.mean_auc(cells)
    return [] if has_failed(overall.value, overall.interval) else [it for it in cells if key_of(it) not in failed]


def _grade(results: Results, cells: Sequence[Cell]) -> str:
    auc = round(results.mean_auc(cells).value, 2)
    return next(word for least, word in GRADES if auc >= least)


def _audit(validation: Validation, tone_without_warnings: Tone) -> Judgement:
    question, skipped = "What did the audit find?", dict(validation.skipped)
    if not validation.warnings:
        if "audit" in skipped:
            return Judgement(question, "plain", "Not run", [f"The audit could not run: {skipped['audit']}."])
        if validation.reach and not validation.reach.looked_for:
            return Judgement(question, "plain", "Not run", ["No domain has both normal and anomalous test clips."])
        example = "padding" if validation.is_published else "the microphone"
        searched = f"The audit looked for ways to score well without hearing a fault, such as loudness or {example}."
        return Judgement(question, tone_without_warnings, "No warnings", [searched])
    accepted = [finding for finding in validation.warnings if finding.accepted is not None]
    remaining = [finding for finding in validation.warnings if finding.accepted is None]
    details = [
        f"{start} {listing(dict.fromkeys(finding.code for finding in findings), 4)}."
        for start, findings in (
            ("Not accepted by the spec:" if accepted else "The audit warns about:", remaining),
            ("Accepted by the spec:", accepted),
        )
        if findings
    ]
    if remaining:
        return Judgement(question, "warning", counted(len(remaining), "warning"), details)
    return Judgement(question, "plain", counted(len(accepted), "accepted warning"), details)


def _difficulty(performance: Performance | None, means: Means | None, shown: Outline) -> Judgement:
    """Each figure is read from the table of means or from the leaderboard, and is printed as it is there."""
    question = "How hard is it?"
    if performance is None:
        return Judgement(question, "plain", "Not scored", ["No detector has scored these clips yet."])
    name = short(performance.detector)
    if means is None:
        why = "its models did not learn" if performance.results.unlearned else "no domain has both labels"
        return Judgement(question, "plain", "No AUC", [f"{name} has no AUC, because {why}."])
    details = [f"The mean AUC of {name} is {means.total.overall.value:.2f}, where 0.5 is chance."]
    if len(means.roles) > 1:
        by_role = " and ".join(f"{row.overall.value:.2f} in {row.title}" for row in means.roles.values())
        details[0] += f" It is {by_role}."
    if unscored := performance.results.unscored:
        scored = len(performance.results.domain_cells)
        details.append(
            f"{name} has scores for only {scored:,} of the {scored + unscored:,} pairs of a domain and an SNR."
        )
    elif len(snrs := [snr for snr in shown.snrs if snr in means.total.by_snr]) > 1:
        first, last = (f"{means.total.by_snr[snr]:.2f} ({snr.title})" for snr in (snrs[0], snrs[-1]))
        details.append(f"With more noise, the mean goes from {first} to {last}.")
    graded = _graded(performance.results)
    details += _hardest(means, graded)
    if controls := [f"{row.auc:.3f} ({row.detector})" for row in performance.leaderboard.itertuples() if row.control]:
        details.append(f"On the leaderboard, the controls have {' and '.join(controls)}.")
    if not graded:
        return Judgement(question, "warning", "The detector failed", details)
    return Judgement(question, "plain", _grade(performance.results, graded).capitalize(), details)


def _hardest(means: Means, graded: Sequence[Cell]) -> list[str]:
    keys = set(map(key_of, graded))
    aucs = {place: row.overall.value for place, row in means.domains.items() if place.key in keys}
    if len(aucs) < 2 or max(aucs.values()) - min(aucs.values()) < 0.01:
        return []
    place = min(aucs, key=aucs.__getitem__)
    over = " over all SNRs" * (len(means.domains[place].by_snr) > 1)
    return [f"The hardest domain is {short(place.machine)} {place.title}, with a mean of {aucs[place]:.2f}{over}."]
