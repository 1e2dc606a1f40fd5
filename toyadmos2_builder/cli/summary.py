"""What `build`, `demo`, `import` and `score` print of a benchmark: one screen, and before it on request everything."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from toyadmos2_builder.base.errors import counted
from toyadmos2_builder.base.text import printable
from toyadmos2_builder.checks.findings import Validation
from toyadmos2_builder.checks.verdict import Verdict
from toyadmos2_builder.cli.findings import echo_findings, foremost, verdict_passages
from toyadmos2_builder.cli.results import echo_counts, echo_leaderboard, echo_scores, leaderboard_passages, unlearned
from toyadmos2_builder.cli.screen import Passage, echo_left_out, echo_screen, spare_lines
from toyadmos2_builder.cli.text import echo, shown_command, shown_path
from toyadmos2_builder.task.words import SIMULATED_NOTE

if TYPE_CHECKING:
    from toyadmos2_builder.benchmark.model import Benchmark
    from toyadmos2_builder.scoring.score import ScoreResult

CAUTION = {"fg": "yellow", "bold": True}
#: A long leaderboard leaves this many lines for the sentences around it.
_KEPT_LINES = 3


def echo_summary(
    title: str,
    benchmark: "Benchmark",
    validation: Validation,
    scores: "ScoreResult | None",
    report: Path | None,
    *,
    full: bool,
    notes: Sequence[str] = (),
) -> None:
    """`title` says what the command did, and `notes` are further sentences about that."""
    from toyadmos2_builder.reporting.published import published_notes

    cautions = [printable(caution) for caution in scores.cautions] if scores else []
    limits = list(published_notes(benchmark)) if scores else []
    head = [Passage(printable(title), least=1, rank=5, style={"bold": True}), *verdict_passages(validation)]
    step = _next_step(benchmark, validation, scores)
    if (finding := foremost(validation)) and finding.remedy not in step.text:
        head.append(Passage(f"  Remedy: {finding.remedy}", least=0, rank=2))
    head += [Passage(text, 0 if number else 1, 2, CAUTION) for number, text in enumerate(cautions)]
    foot = [Passage(text, least=0, rank=2) for text in limits]
    if benchmark.manifest.is_simulated:
        foot.append(Passage(SIMULATED_NOTE if scores else "The audio is simulated."))
    foot += [
        Passage(),
        *(Passage(text, least=0, rank=3) for text in notes),
        Passage(f"Content id: {benchmark.content_id}"),
    ]
    foot.append(step)
    if not full:
        command: list[str | Path] = ["toyadmos2", "report", benchmark.folder, "--full"]
        foot.append(Passage(shown_command(_rest(validation, cautions), command)))
    if report is not None:
        foot.append(Passage(f"Report: {shown_path(report)}"))
    board = leaderboard_passages(scores, spare_lines([*head, *foot]) - _KEPT_LINES) if scores else []
    if full:
        _echo_tables(benchmark, validation, scores)
        echo_left_out([*head, *board, *foot])
    echo_screen([*head, *board, *foot])


def _echo_tables(benchmark: "Benchmark", validation: Validation, scores: "ScoreResult | None") -> None:
    if benchmark.manifest.is_imported:
        echo_counts(benchmark)
        echo()
    echo_findings(validation, closing=not validation.is_published)
    if scores is not None:
        echo_scores(scores)
        echo_leaderboard(scores)
    echo()


def _rest(validation: Validation, cautions: Sequence[str]) -> str:
    """The counts tell a reader whether the screen has left a warning out."""
    counts = {"finding": len(validation.findings), "caution": len(cautions)}
    told = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    return f"Full tables, with {told}:" if told else "Full tables:"


def _next_step(benchmark: "Benchmark", validation: Validation, scores: "ScoreResult | None") -> Passage:
    """What stands most in the way of a figure that can be trusted, or else what can be done with the benchmark."""
    from toyadmos2_builder.reporting.published import blind_count

    score: list[str | Path] = ["toyadmos2", "score", benchmark.folder]
    # Nothing that the user does mends a published tree, and its scores are still wanted.
    finding = None if validation.is_published and scores is None else foremost(validation)
    is_weak = bool(validation.reach and validation.reach.weak_cells) and not validation.is_published
    if finding and (validation.verdict in (Verdict.BROKEN, Verdict.SHORTCUT) or finding.code == "few-takes"):
        step = finding.remedy
    elif scores and set(unlearned(scores)) & set(scores.scores):
        step = "A detector did not learn. Train it for more epochs, or go back to its default options."
    elif is_weak:
        step = "The audit needs more evidence. Give the test more series or takes of each label, and build again."
    elif finding:
        step = finding.remedy
    elif scores is None:
        return Passage(shown_command("Next: Train the baseline detector:", score))
    elif scores.leaderboard.empty and blind_count(benchmark):
        step = "Only someone who has the labels can rank these scores. `--submission DIR` writes the files to send."
    elif scores.cautions:
        step = "Give the controls' AUC beside any score from this benchmark, and try another detector with `score`."
    elif untried := [name for name in ("knn", "mahalanobis", "ae") if name not in scores.measured]:
        return Passage(shown_command("Next: Compare another detector:", [*score, "--detector", untried[0]]))
    else:
        step = "Score a detector of your own with `toyadmos2 score`, or share the benchmark with `toyadmos2 export`."
    return Passage(f"Next: {step}", least=2, rank=1)
