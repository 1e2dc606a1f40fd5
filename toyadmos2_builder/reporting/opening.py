"""The report's opening, in words: the verdict, how hard the benchmark is, and what the audit found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pandas as pd

from toyadmos2_builder.base.errors import counted, listing
from toyadmos2_builder.checks.findings import Finding, Validation
from toyadmos2_builder.checks.verdict import Verdict, accepted_shortcuts
from toyadmos2_builder.evaluation.cautions import has_failed
from toyadmos2_builder.reporting.outline import PLACE, Outline
from toyadmos2_builder.reporting.pages import short
from toyadmos2_builder.reporting.performance import Performance

#: The least mean AUC, as printed, that earns each word.
GRADES = ((0.95, "easy"), (0.8, "fairly easy"), (0.65, "moderately hard"), (0.55, "hard"), (0.0, "very hard"))
Tone = Literal["good", "warning", "bad", "plain"]
_VERDICTS: Mapping[Verdict, tuple[str, Tone]] = {
    Verdict.BROKEN: ("This benchmark is broken. Mend its errors before you use it.", "bad"),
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
    headline: str
    judgements: Sequence[Judgement]


def opening(validation: Validation, performance: Performance | None, shown: Outline) -> Opening:
    """Only a benchmark without errors or shortcuts has its difficulty in the headline."""
    verdict, skipped = validation.verdict, dict(validation.skipped)
    open_warnings = [finding for finding in validation.warnings if finding.accepted is None]
    headline, tone = _VERDICTS[verdict]
    if verdict == Verdict.SOUND and accepted_shortcuts(validation):
        headline, tone = "This benchmark is sound, but for the shortcuts that its spec accepts.", "plain"
    if verdict == Verdict.BROKEN and validation.is_published:
        headline = "This benchmark is broken. Read its errors before you trust a score on it."
    if verdict in (Verdict.UNPROVEN, Verdict.SOUND):
        headline += _hardness(performance)
    details = [short(sentence, 600) for sentence in validation.grounds] + _gist(validation.errors)
    soundness = Judgement("What is the verdict?", tone, verdict.capitalize(), details)
    return Opening(headline, [soundness, _difficulty(performance, shown), _audit(validation, open_warnings, skipped)])


def _hardness(performance: Performance | None) -> str:
    """The headline's second sentence, if there are figures for one."""
    if performance is None or not performance.results.cells:
        return ""
    name, graded = short(performance.detector), _graded(performance)
    if graded.empty:
        return f" The detector {name} has failed on it."
    limits = {"was scored": performance.results.unscored, "did not fail": len(graded) < len(performance.domains)}
    where = " and ".join(text for text, holds in limits.items() if holds)
    return f" The detector {name} finds it {_grade(graded)}{f' where it {where}' if where else ''}."


def _graded(performance: Performance) -> pd.DataFrame:
    """The domains that tell how hard the benchmark is. One on which the detector has failed does not."""
    cells = performance.domains
    failed = cells.groupby(PLACE)["auc"].transform("mean").map(has_failed)
    return cells[~failed & (not has_failed(cells["auc"].mean()))]


def _grade(cells: pd.DataFrame) -> str:
    return next(word for least, word in GRADES if round(cells["auc"].mean(), 2) >= least)


def _audit(validation: Validation, open_warnings: Sequence[Finding], skipped: Mapping[str, str]) -> Judgement:
    question = "What did the audit find?"
    if not validation.warnings:
        if "audit" in skipped:
            return Judgement(question, "plain", "Not run", [f"It could not run: {skipped['audit']}."])
        if validation.reach and not validation.reach.looked_for:
            return Judgement(question, "plain", "Not run", ["No domain has both normal and anomalous test clips."])
        example = "padding" if validation.is_published else "the microphone"
        searched = f"It looked for ways to score well without hearing a fault, such as loudness or {example}."
        return Judgement(
            question, "good" if validation.verdict == Verdict.SOUND else "plain", "No warnings", [searched]
        )
    accepted = [finding for finding in validation.warnings if finding.accepted is not None]
    details = _gist(open_warnings)
    if accepted:
        details.append(f"The spec accepts {listing(dict.fromkeys(finding.code for finding in accepted), 4)}.")
    if open_warnings:
        return Judgement(question, "warning", counted(len(open_warnings), "warning"), details)
    return Judgement(question, "plain", counted(len(accepted), "accepted warning"), details)


def _gist(findings: Sequence[Finding]) -> list[str]:
    if len(findings) == 1:
        return [short(text, 300) for text in (findings[0].message, *(case.text for case in findings[0].cases[:1]))]
    rest = [f"And {len(findings) - 2:,} more, under Checks."] if len(findings) > 2 else []
    return [short(finding.message, 300) for finding in findings[:2]] + rest


def _difficulty(performance: Performance | None, shown: Outline) -> Judgement:
    question = "How hard is it?"
    if performance is None:
        return Judgement(question, "plain", "Not scored", ["There are no detector's results for these clips."])
    if not performance.results.cells:
        why = "its models did not learn" if performance.results.unlearned else "no domain has both labels"
        return Judgement(question, "plain", "No AUC", [f"{short(performance.detector)} has no AUC, because {why}."])
    cells = performance.domains
    by_role = cells.groupby("role")["auc"].mean()
    means = " and ".join(f"{auc:.2f} in {role} domains" for role, auc in by_role.items())
    details = [f"The mean AUC of {short(performance.detector)} is {means}; 0.5 is chance."]
    by_snr = cells.groupby("snr")["auc"].mean()
    if performance.results.unscored:
        pairs = len(cells) + performance.results.unscored
        details.append(f"It has scores for only {len(cells):,} of the {pairs:,} pairs of a domain and an SNR.")
    elif len(snrs := [snr for snr in shown.snrs if snr in by_snr]) > 1:
        first, last = (f"{by_snr[snr]:.2f} ({snr.title})" for snr in (snrs[0], snrs[-1]))
        details.append(f"Over all domains, noise takes it from {first} to {last}.")
    ranking = performance.leaderboard
    if controls := [f"{row.auc:.2f} for {row.detector}" for row in ranking.itertuples() if row.control]:
        details.append(f"The controls' mean AUC is {' and '.join(controls)}.")
    if (graded := _graded(performance)).empty:
        return Judgement(question, "warning", "The detector failed", details)
    return Judgement(question, "plain", _grade(graded).capitalize(), details + _hardest(graded, shown))


def _hardest(cells: pd.DataFrame, shown: Outline) -> list[str]:
    by_domain = cells.groupby(PLACE)["auc"].mean()
    places = [place for place in shown.places if place.key in by_domain]
    if len(places) < 2 or by_domain.max() - by_domain.min() < 0.01:
        return []
    hardest = min(places, key=lambda place: by_domain[place.key])
    return [f"Hardest is {short(hardest.machine)} {hardest.title}, at {by_domain[hardest.key]:.2f}."]
