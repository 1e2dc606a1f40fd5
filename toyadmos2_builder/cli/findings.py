"""Print a validation: every finding, or the verdict with the finding that matters most."""

from collections.abc import Iterator

from toyadmos2_builder.base.errors import counted
from toyadmos2_builder.base.text import printable
from toyadmos2_builder.checks.codes import CODES
from toyadmos2_builder.checks.findings import Finding, Validation
from toyadmos2_builder.cli.screen import Passage
from toyadmos2_builder.cli.text import echo

COLOURS = {"error": "red", "warning": "yellow", "broken": "red", "shortcut": "yellow", "sound": "green"}


def foremost(validation: Validation) -> Finding | None:
    """An error comes before a shortcut, and that before other warnings. One that the spec accepts does not count."""
    unaccepted = (finding for finding in validation.findings if finding.accepted is None)
    return min(unaccepted, key=lambda it: (it.severity != "error", not CODES[it.code].is_shortcut), default=None)


def verdict_passages(validation: Validation) -> Iterator[Passage]:
    """The verdict, its grounds, and the foremost finding with its first case."""
    yield Passage(f"Verdict: {validation.verdict}", style={"fg": COLOURS.get(validation.verdict), "bold": True})
    for number, sentence in enumerate(validation.grounds):
        yield Passage(f"  {sentence}", least=0 if number else 1, rank=4 if number else 1)
    if finding := foremost(validation):
        yield Passage(_headline(finding), least=1, style={"fg": COLOURS[finding.severity]})
        yield from (Passage(f"  - {case.text}", least=0, rank=3) for case in finding.cases[:1])


def echo_validation(validation: Validation) -> None:
    """Print every finding, and then the verdict. Of several findings, the foremost is named last."""
    echo_findings(validation)
    echo(f"Verdict: {validation.verdict}", fg=COLOURS.get(validation.verdict), bold=True)
    for sentence in validation.grounds:
        echo(f"  {sentence}")
    if len(validation.findings) > 1 and (finding := foremost(validation)):
        echo(f"Next: Start with the finding [{finding.code}], which matters most.")


def echo_findings(validation: Validation, *, closing: bool = True) -> None:
    """Print each finding with its examples and remedy, then the skipped checks, and in `closing` whether all passed."""
    for finding in validation.findings:
        echo(_headline(finding), fg=COLOURS[finding.severity])
        for example in finding.examples:
            echo(f"  - {example}")
        if finding.examples and finding.count > len(finding.examples):
            echo(f"  - and {finding.count - len(finding.examples):,} more")
        echo(f"  Remedy: {finding.remedy}" if finding.accepted is None else f"  Accepted: {finding.accepted}")
    reasons: dict[str, list[str]] = {}
    for skipped in validation.skipped:
        reasons.setdefault(skipped.reason, []).append(skipped.check)
    for reason, checks in reasons.items():
        echo(f"skipped {', '.join(checks)}: {reason}.")
    if not closing:
        return
    accepted = sum(warning.accepted is not None for warning in validation.warnings)
    tally = f"{counted(len(validation.errors), 'error')}, {counted(len(validation.warnings), 'warning')}"
    status = "Passed" if validation.ok else "Failed" if validation.errors else "Failed under --strict"
    line = f"{status}: {printable(validation.path)} has {tally}{f' ({accepted} accepted)' if accepted else ''}."
    echo(line, fg=None if validation.ok else "red", bold=not validation.ok)


def _headline(finding: Finding) -> str:
    return f"{finding.severity} [{finding.code}] {finding.message}"
