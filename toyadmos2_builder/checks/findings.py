"""What validation returns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from toyadmos2_builder.base.errors import BuilderError
from toyadmos2_builder.checks.codes import CODES, Severity

#: The version of the JSON form, which validation.schema.json describes.
JSON_VERSION = 1
_MOST_EXAMPLES = 40
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")

Kind = Literal["spec", "manifest", "benchmark"]


@dataclass(frozen=True)
class Finding:
    """One kind of fault, and where it is. The message and each example are one line of text."""

    code: str
    message: str
    examples: tuple[str, ...] = ()
    #: How many rows, files or cells have the fault. `examples` may show fewer.
    count: int = 1
    #: The reason that the spec gives under `accept`, or None if it does not accept this finding.
    accepted: str | None = None

    @property
    def severity(self) -> Severity:
        return CODES[self.code].severity

    @property
    def remedy(self) -> str:
        return CODES[self.code].remedy


class Skipped(NamedTuple):
    """A check that could not be run, and why."""

    check: str
    reason: str

    def __str__(self) -> str:
        return f"{self.check}: {self.reason}"


Outcome = Finding | Skipped


@dataclass(frozen=True)
class Validation:
    """All findings for one spec, manifest or benchmark folder, the gravest first."""

    path: str
    kind: Kind
    findings: tuple[Finding, ...]
    skipped: tuple[Skipped, ...]
    strict: bool = False
    #: As the manifest states it. None for a spec, or for a manifest that cannot be read.
    content_id: str | None = None

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "error")

    @property
    def warnings(self) -> tuple[Finding, ...]:
        """Every warning, accepted or not."""
        return tuple(finding for finding in self.findings if finding.severity == "warning")

    def fails(self, finding: Finding) -> bool:
        """Whether a finding is an error or, under `strict`, a warning that the spec does not accept."""
        return finding.severity == "error" or (
            self.strict and finding.severity == "warning" and finding.accepted is None
        )

    @property
    def ok(self) -> bool:
        return not any(map(self.fails, self.findings))


def found(code: str, message: str, examples: Sequence[str] = (), count: int | None = None) -> Finding:
    """Make a finding. `count` is that of the examples unless it is given."""
    shown = tuple(map(one_line, examples[:_MOST_EXAMPLES]))
    return Finding(code, one_line(message), shown, max(1, len(examples)) if count is None else count)


def found_in_error(code: str, error: BuilderError) -> Finding:
    """Turn an error into a finding: its bullets become the examples, and its other lines the message."""
    lines = [line.strip() for line in str(error).split("\n") if line.strip()]
    message = " ".join(line for line in lines if not line.startswith("- "))
    return found(code, message, [line[2:] for line in lines if line.startswith("- ")])


def gather(outcomes: Iterable[Outcome], accept: Mapping[str, str]) -> tuple[tuple[Finding, ...], tuple[Skipped, ...]]:
    """Part findings from skipped checks, mark those that are accepted, and put them in the order of `CODES`."""
    outcomes = list(outcomes)
    findings = [
        replace(each, accepted=one_line(accept[each.code]))
        if each.code in accept and each.severity != "error"
        else each
        for each in outcomes
        if isinstance(each, Finding)
    ]
    findings.sort(key=lambda finding: list(CODES).index(finding.code))
    skipped = (Skipped(each.check, one_line(each.reason)) for each in outcomes if isinstance(each, Skipped))
    return tuple(findings), tuple(skipped)


def as_json(validations: Sequence[Validation]) -> dict[str, Any]:
    """The JSON form, which has one shape however many paths were validated."""
    fields = ("code", "severity", "message", "count", "remedy", "accepted")
    return {
        "format_version": JSON_VERSION,
        "ok": all(each.ok for each in validations),
        "strict": any(each.strict for each in validations),
        "paths": [
            {"path": each.path, "kind": each.kind, "content_id": each.content_id, "ok": each.ok} for each in validations
        ],
        "findings": [
            {"path": each.path, **{key: getattr(finding, key) for key in fields}, "examples": list(finding.examples)}
            for each in validations
            for finding in each.findings
        ],
        "skipped": [{"path": each.path, **skip._asdict()} for each in validations for skip in each.skipped],
    }


def one_line(text: str) -> str:
    """Spell out control characters, so that a name in someone else's manifest cannot steer a terminal or a CI log."""
    # GitHub's runner takes ##[ anywhere in a line for the start of a command.
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text).replace("##[", r"##\x5b")


def counted(count: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
