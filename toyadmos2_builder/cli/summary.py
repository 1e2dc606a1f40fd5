"""What `build`, `demo`, `import` and `score` print of a benchmark: one screen, and before it on request everything."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from toyadmos2_builder.base.errors import counted
from toyadmos2_builder.base.text import printable
from toyadmos2_builder.checks.findings import Validation
from toyadmos2_builder.checks.verdict import Verdict
from toyadmos2_builder.cli.findings import echo_findings, foremost, verdict_parts
from toyadmos2_builder.cli.results import echo_counts, echo_leaderboard, echo_scores, leaderboard_parts, unlearned
from toyadmos2_builder.cli.screen import Part, echo_screen, spare_lines
from toyadmos2_builder.cli.text import echo, shown_command, shown_path

if TYPE_CHECKING:
    from toyadmos2_builder.benchmark.model import Benchmark
    from toyadmos2_builder.scoring.score import ScoreResult

SIMULATED = "The audio is simulated, so these figures say nothing of real machines or of the paper's."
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
    if full:
        _echo_all(benchmark, validation, scores, [*notes, *limits, *cautions])
    head = [Part(printable(title), least=1, rank=5, style={"bold": True}), *verdict_parts(validation)]
    head += [Part(text, 0 if number else 1, 2, CAUTION) for number, text in enumerate(cautions)]
    foot = [Part(text, least=0, rank=2) for text in limits]
    if benchmark.manifest.metadata.get("simulated"):
        foot.append(Part(SIMULATED if scores else "The audio is simulated."))
    foot += [Part(), *(Part(text, least=0, rank=3) for text in notes), Part(f"Content id: {benchmark.content_id}")]
    foot += _next_steps(benchmark, validation, scores)
    if not full:
        command: list[str | Path] = ["toyadmos2", "report", benchmark.folder, "--full"]
        foot.append(Part(shown_command(_rest(validation, cautions), command)))
    if report is not None:
        foot.append(Part(f"Report: {shown_path(report)}"))
    board = leaderboard_parts(scores, spare_lines([*head, *foot]) - _KEPT_LINES) if scores else []
    echo_screen([*head, *board, *foot])


def _echo_all(
    benchmark: "Benchmark", validation: Validation, scores: "ScoreResult | None", sentences: Sequence[str]
) -> None:
    if benchmark.manifest.is_imported:
        echo_counts(benchmark)
        echo()
    echo_findings(validation, closing=not validation.is_published)
    if scores is not None:
        echo_scores(scores)
        echo_leaderboard(scores)
    echo("\n".join(["", *validation.grounds, *sentences, ""]))


def _rest(validation: Validation, cautions: Sequence[str]) -> str:
    """The counts tell a reader whether the screen has left a warning out."""
    counts = {"finding": len(validation.findings), "caution": len(cautions)}
    told = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    return f"Full tables, with {told}:" if told else "Full tables:"


def _next_steps(benchmark: "Benchmark", validation: Validation, scores: "ScoreResult | None") -> Iterator[Part]:
    from toyadmos2_builder.detectors.registry import CONTROLS

    score: list[str | Path] = ["toyadmos2", "score", benchmark.folder]
    finding = foremost(validation)
    if finding is not None and validation.is_published and scores is None:
        # Nothing that the user does mends a published tree, and its scores are still wanted.
        yield Part(f"Remedy: {finding.remedy}", least=1, rank=1)
        finding = None
    if finding is not None:
        step = finding.remedy
    elif scores is None:
        yield Part(shown_command("Next: Train the baseline detector:", score))
        return
    elif unlearned(scores):
        step = "Train for more epochs, or go back to the detector's default options."
    elif validation.verdict == Verdict.UNPROVEN and not validation.is_published:
        step = "The audit needs more evidence. Give the test more series or takes of each label, and build again."
    elif scores.cautions:
        step = "Give the controls' AUC beside any score from this benchmark, and try another detector with `score`."
    elif untried := [name for name in ("knn", "mahalanobis", "ae") if name not in (*scores.measured, *CONTROLS)]:
        yield Part(shown_command("Next: Compare another detector:", [*score, "--detector", untried[0]]))
        return
    else:
        step = "Score a detector of your own with `toyadmos2 score`, or share the benchmark with `toyadmos2 export`."
    yield Part(f"Next: {step}", least=2, rank=1)
