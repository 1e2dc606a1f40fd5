"""The verdict: one word for what a validation shows, and the sentences that say why."""

import math
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import TYPE_CHECKING

from toyadmos2_builder.base.errors import counted, listing
from toyadmos2_builder.base.text import printable
from toyadmos2_builder.checks.codes import CODES

if TYPE_CHECKING:
    from toyadmos2_builder.checks.findings import Finding, Validation

#: If one of these checks was skipped, nothing can be called sound. Each comes with what is then unknown.
_NEEDED = {
    "audit": "The audit could not run",
    "audio cues": "Cues in the audio were not looked for",
    "leakage": "Leaks between training and test were not looked for",
    "blind clips": "Some test clips were not audited",
    "takes and series": "Test clips may come from the same take or recording session as training clips",
}
#: The check that is skipped where the test's own units are not known.
INDEPENDENCE = "independence of test clips"


class Verdict(StrEnum):
    """The gravest comes first."""

    BROKEN = "broken"
    SHORTCUT = "shortcut"
    UNPROVEN = "unproven"
    SOUND = "sound"


def gravest(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=list(Verdict).index)


def accepted_shortcuts(validation: "Validation") -> list["Finding"]:
    return [finding for finding in _shortcuts(validation) if finding.accepted is not None]


def judge(validation: "Validation") -> tuple[Verdict, tuple[str, ...]]:
    """The verdict and its grounds. To accept a warning clears a shortcut, but never makes up for a lack of evidence."""
    accepted = accepted_shortcuts(validation)
    excused = [f"The spec accepts these shortcuts, so scores may rest on them: {_codes(accepted)}."] * bool(accepted)
    unaccepted = [finding for finding in _shortcuts(validation) if finding.accepted is None]
    told = [f"Something other than a fault can tell the labels apart: {_codes(unaccepted)}."] * bool(unaccepted)
    if unaccepted and INDEPENDENCE in dict(validation.skipped):
        told.append("Each p value counts the clips as independent, and is too small if they share takes.")
    if errors := validation.errors:
        verdict, grounds = Verdict.BROKEN, [f"It has {counted(len(errors), 'error')} to mend: {_codes(errors)}."]
        if validation.is_published:
            grounds = [f"It has {counted(len(errors), 'error')}: {_codes(errors)}.", *told]
    elif unaccepted:
        verdict, grounds = Verdict.SHORTCUT, [*told, *excused]
    elif doubts := list(_doubts(validation)):
        verdict, grounds = Verdict.UNPROVEN, [*doubts, *excused, *_as_far_as_told(validation, other=bool(accepted))]
    else:
        verdict, grounds = Verdict.SOUND, [*excused, *_assurances(validation, other=bool(accepted))]
    return verdict, tuple(map(printable, grounds))


def _shortcuts(validation: "Validation") -> list["Finding"]:
    return [finding for finding in validation.warnings if CODES[finding.code].is_shortcut]


def _doubts(validation: "Validation") -> Iterator[str]:
    if validation.kind == "spec":
        yield "A spec has no audio to audit. Build it, and validate the benchmark."
        return
    skipped, reach = dict(validation.skipped), validation.reach
    yield from (f"{unknown}: {skipped[check]}." for check, unknown in _NEEDED.items() if check in skipped)
    if "audit" in skipped:
        return
    if reach is None or not reach.looked_for:
        yield "No domain has both normal and anomalous test clips to audit."
    elif reach.weak_cells:
        first = "the first is " * (len(reach.weak_cells) > 1) + reach.weak_cells[0]
        yield (
            f"In {counted(len(reach.weak_cells), 'cell')}, the series or takes are too few for the audit to find even "
            f"a perfect shortcut ({first})."
        )
    elif reach.least_auc is None or any(finding.code == "few-takes" for finding in validation.findings):
        yield "Some cells have too few series or takes of a label to be audited."


def _as_far_as_told(validation: "Validation", *, other: bool) -> Iterator[str]:
    """A tree that hides its takes is never proven. What was found in it still counts for something."""
    skipped, reach = dict(validation.skipped), validation.reach
    if "takes and series" in skipped and reach and reach.least_auc is not None:
        yield from _assurances(validation, other=other)


def _assurances(validation: "Validation", *, other: bool) -> Iterator[str]:
    reach, skipped = validation.reach, dict(validation.skipped)
    assert reach is not None and reach.least_auc is not None
    least = math.ceil(round(100 * reach.least_auc, 6)) / 100
    yield (
        f"The audit found no {'other ' * other}shortcut, and would have found one with an AUC of "
        f"{least:.2f} or more in any domain. It looked at {listing(reach.looked_for, 30)}."
    )
    if INDEPENDENCE in skipped:
        yield "That AUC counts each clip as independent. If clips share takes, a stronger shortcut may be missed."
    if validation.kind == "manifest":
        yield "The WAVs were not read, so this verdict rests on the manifest alone."
    elif "audio hashes" in skipped:
        more = "" if validation.is_published else " and searches them for copies"
        yield f"The WAVs were not read in this check. `toyadmos2 validate` on the folder hashes them{more}."
    elif "audio" in skipped:
        yield f"Not all WAVs were read: {skipped['audio']}."
    if unread := [finding for finding in validation.warnings if finding.accepted is None]:
        yield f"Other warnings remain: {_codes(unread)}."


def _codes(findings: Iterable["Finding"]) -> str:
    return listing(dict.fromkeys(finding.code for finding in findings))
