"""What validation returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from toyadmos2_builder.base.errors import BuilderError, Fault, Location
from toyadmos2_builder.base.text import printable
from toyadmos2_builder.checks.codes import CODES, TREE_REMEDIES, Severity
from toyadmos2_builder.checks.verdict import Verdict, gravest, judge

if TYPE_CHECKING:
    from toyadmos2_builder.checks.audit.reach import Reach

#: The version of the JSON form, which validation.schema.json describes.
JSON_VERSION = 1
_MOST_EXAMPLES = 40

Kind = Literal["spec", "manifest", "benchmark", "tree"]


@dataclass(frozen=True)
class Finding:
    """One kind of fault, and where it is. The message and each example are one line of text."""

    code: str
    message: str
    #: The first cases. Each may name a row that shows it.
    cases: tuple[Fault, ...] = ()
    #: How many rows, files or cells have the fault. `examples` may show fewer.
    count: int = 1
    #: The reason that the spec gives under `accept`, or None if it does not accept this finding.
    accepted: str | None = None
    #: Where in a spec the first case is.
    location: Location | None = None
    #: Whether it was found in a published tree, or in its import.
    is_published: bool = False

    @property
    def examples(self) -> tuple[str, ...]:
        return tuple("; see ".join([str(case._replace(examples=())), *case.examples]) for case in self.cases)

    def fault(self) -> Fault:
        """As one of an error's faults."""
        return Fault(f"{self.message} [{self.code}]", examples=self.examples)

    @property
    def severity(self) -> Severity:
        return CODES[self.code].severity

    @property
    def remedy(self) -> str:
        return (TREE_REMEDIES if self.is_published else {}).get(self.code, CODES[self.code].remedy)


class Skipped(NamedTuple):
    """A check that could not be run, and why."""

    check: str
    reason: str

    def __str__(self) -> str:
        return f"{self.check}: {self.reason}"


Checked = Finding | Skipped


@dataclass(frozen=True)
class Validation:
    """All findings for one spec, manifest, benchmark folder or tree, the gravest first."""

    path: str
    kind: Kind
    findings: tuple[Finding, ...]
    skipped: tuple[Skipped, ...]
    strict: bool = False
    #: As the manifest states it. None for a spec, or for a manifest that cannot be read.
    content_id: str | None = None
    #: How far the audit could see. None where it did not run.
    reach: "Reach | None" = None
    #: Whether it is of a published tree, or of its import.
    is_published: bool = False

    @property
    def verdict(self) -> Verdict:
        """`broken`, `shortcut`, `unproven` or `sound`."""
        return judge(self)[0]

    @property
    def grounds(self) -> tuple[str, ...]:
        """Sentences that say why that is the verdict, and what it does not cover."""
        return judge(self)[1]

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


def found(code: str, message: str | Fault, examples: Sequence[str | Fault] = (), count: int | None = None) -> Finding:
    """Make a finding. `count` is that of the examples unless it is given."""
    faults = [Fault.of(each) for each in (message, *examples[:_MOST_EXAMPLES])]
    cases = [Fault(printable(str(it._replace(examples=()))), None, tuple(map(printable, it.examples))) for it in faults]
    location = next((each.location for each in faults if each.location), None)
    return Finding(code, cases[0].text, tuple(cases[1:]), count or max(1, len(examples)), location=location)


def found_in_error(code: str, error: BuilderError) -> Finding:
    """Turn an error into a finding, whose examples are its faults."""
    return found(code, error.summary._replace(text=f"{error.summary.text} {error.step}".rstrip()), error.faults)


def gather(
    outcomes: Iterable[Checked], accept: Mapping[str, str], *, is_published: bool = False
) -> tuple[tuple[Finding, ...], tuple[Skipped, ...]]:
    """Part findings from skipped checks, mark those that are accepted, and put them in the order of `CODES`."""
    outcomes = list(outcomes)
    findings = [
        replace(
            each,
            accepted=printable(accept[each.code]) if each.code in accept and each.severity != "error" else None,
            is_published=is_published,
        )
        for each in outcomes
        if isinstance(each, Finding)
    ]
    findings.sort(key=lambda finding: list(CODES).index(finding.code))
    skipped = (Skipped(each.check, printable(each.reason)) for each in outcomes if isinstance(each, Skipped))
    return tuple(findings), tuple(skipped)


def as_json(validations: Sequence[Validation]) -> dict[str, Any]:
    """The JSON form, which has one shape however many paths were validated."""
    fields = ("code", "severity", "message", "count", "remedy", "accepted")
    return {
        "format_version": JSON_VERSION,
        "ok": all(each.ok for each in validations),
        "strict": any(each.strict for each in validations),
        "verdict": gravest(each.verdict for each in validations),
        "paths": [
            {key: getattr(each, key) for key in ("path", "kind", "content_id", "ok", "verdict")}
            | {"grounds": list(each.grounds), "reach": each.reach and each.reach._asdict()}
            for each in validations
        ],
        "findings": [
            {"path": each.path, **{key: getattr(finding, key) for key in fields}, "examples": list(finding.examples)}
            for each in validations
            for finding in each.findings
        ],
        "skipped": [{"path": each.path, **skip._asdict()} for each in validations for skip in each.skipped],
    }
