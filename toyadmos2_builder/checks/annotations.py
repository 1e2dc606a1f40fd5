"""Findings as GitHub Actions workflow commands, which GitHub shows on the run and on the pull request."""

import os
from collections.abc import Iterator
from pathlib import Path

from toyadmos2_builder.benchmark.layout import MANIFEST
from toyadmos2_builder.checks.findings import Finding, Validation

_MESSAGE_ESCAPES = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_PROPERTY_ESCAPES = {**_MESSAGE_ESCAPES, ":": "%3A", ",": "%2C"}


def annotations(validation: Validation) -> Iterator[str]:
    """A line per finding. What fails the run is an error, and an accepted warning is only a notice."""
    for finding in validation.findings:
        warns = finding.severity == "warning" and finding.accepted is None
        command = "error" if validation.fails(finding) else "warning" if warns else "notice"
        properties = {**_place(validation, finding), "title": finding.code}
        listed = ",".join(
            f"{key}={text.translate(str.maketrans(_PROPERTY_ESCAPES))}" for key, text in properties.items()
        )
        closing = finding.remedy if finding.accepted is None else f"Accepted: {finding.accepted}"
        message = "\n".join([finding.message, *finding.examples, closing])
        yield f"::{command} {listed}::{message.translate(str.maketrans(_MESSAGE_ESCAPES))}"


def _place(validation: Validation, finding: Finding) -> dict[str, str]:
    """The file, relative to the repository as GitHub needs it, and the line if the finding names one in a spec."""
    file = Path(validation.path, MANIFEST if validation.kind == "benchmark" else "")
    written, line = finding.location or (None, None)
    root = Path(os.environ.get("GITHUB_WORKSPACE") or ".").resolve()
    if file.resolve().is_relative_to(root):
        file = file.resolve().relative_to(root)
    return {"file": file.as_posix(), **({"line": str(line)} if line and written == validation.path else {})}
