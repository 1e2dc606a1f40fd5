"""Propose `corpus.patterns` for labelled files, and prove on every file that they say what was meant."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

from toyadmos2_builder.base.errors import CorpusError, SpecError
from toyadmos2_builder.drafting.columns import COUNTER, ID, assign_uses, machine_named, microphones_of
from toyadmos2_builder.drafting.forms import PIECES, Form, Slot, forms_of
from toyadmos2_builder.drafting.labels import SKIP, Labelled, is_label_word
from toyadmos2_builder.drafting.sides import implied_side
from toyadmos2_builder.spec.patterns import PathPattern
from toyadmos2_builder.task.evidence import SERIES

Pattern = dict[str, str]

#: With fewer files a form, their names are free text, and taking them apart finds nothing.
_FEWEST_FILES = 6
#: The machine of the skipped files that another pattern would match. No draft uses it.
SKIPPED = "skipped"
MOST_PATTERNS = 200
#: A field may match what another label's files or skipped ones have there. So each try spells out more slots, or
#: sets the skipped files aside one by one.
_TRIES: tuple[tuple[Callable[[Slot], bool], bool], ...] = (
    (lambda slot: False, False),
    (lambda slot: slot.in_folder, False),
    (lambda slot: False, True),
    (lambda slot: slot.in_folder, True),
    (lambda slot: slot.use != COUNTER, True),
    (lambda slot: True, True),
)


def propose_patterns(labelled: Mapping[str, Labelled], machine: str) -> list[Pattern]:
    """The fewest patterns that give each file its label, and match no skipped one.

    Args:
        machine: its name, unless the paths tell it.

    Raises:
        CorpusError: the names are too irregular.
    """
    choices = [forms_of(labelled, whole_stems=whole) for whole in (False, True)]
    if len(choices[0]) > max(len(labelled) / _FEWEST_FILES, len(choices[1])):
        del choices[0]
    for forms in choices:
        assign_uses(forms)
    skipped = [path for path, own in labelled.items() if own.label == SKIP]
    for pin, may_set_aside in _TRIES:
        for forms in choices:
            named, together = machine_named(forms) or machine, _are_together(forms)
            proposed = [
                (pattern | implied_side(form, forms), meant)
                for form in forms
                for pattern, meant in _patterns(form, pin, named, together)
            ]
            if len(proposed) <= MOST_PATTERNS and (patterns := _proven(proposed)) is not None:
                compiled = list(map(PathPattern, patterns))
                caught = [path for path in skipped if any(it.match(path) for it in compiled)]
                if len(caught) <= MOST_PATTERNS * may_set_aside and list(map(_literal, caught)) == caught:
                    return [*({"path": path, "label": "normal", "machine": SKIPPED} for path in caught), *patterns]
    raise CorpusError(
        f"The names are too irregular for {MOST_PATTERNS} patterns to tell the labels apart. "
        "Move the files into a folder for each label, or list them in a recordings.csv with path, label and machine."
    )


def _are_together(forms: Sequence[Form]) -> bool:
    """Whether some files differ in their microphone alone, and so were recorded together."""
    return any(
        len(set(zip(*(it.values for it in form.slots if it not in microphones), strict=True))) < len(form.paths)
        for form, microphones in zip(forms, map(microphones_of, forms), strict=True)
    )


def _patterns(
    form: Form, pin: Callable[[Slot], bool], machine: str, together: bool
) -> Iterator[tuple[Pattern, dict[str, Pattern]]]:
    """Each pattern of a form, with the columns that it is to give each of its files."""
    pinned = [slot for slot in form.slots if slot.varies and pin(slot)]
    parts: dict[tuple[str, ...], list[int]] = {}
    for row in range(len(form.paths)):
        parts.setdefault(tuple(slot.values[row] for slot in pinned), []).append(row)
    columns = [slot for slot in form.slots if slot.use not in ("", COUNTER, ID)]
    microphones = microphones_of(form)
    for rows in parts.values():
        meant = {form.paths[row]: {"label": form.label} | {it.use: it.values[row] for it in columns} for row in rows}
        fixed = {slot: slot.values[rows[0]] for slot in form.slots if not slot.varies or slot in pinned}
        yield _pattern(form, fixed, machine, microphones, together), meant


def _pattern(form: Form, fixed: Mapping[Slot, str], machine: str, microphones: list[Slot], together: bool) -> Pattern:
    uses = {slot.use for slot in form.slots}
    # Each of these is the path without some of its slots.
    made: dict[str, list[Slot]] = {}
    if any(slot.use == ID and slot.in_folder and slot not in microphones for slot in form.slots):
        made[SERIES] = [slot for slot in form.slots if slot in microphones or not slot.in_folder]
    elif any(slot.use == COUNTER and (slot.word in PIECES or ID in uses) for slot in form.slots):
        made[SERIES] = [slot for slot in form.slots if slot.use == COUNTER or slot in microphones]
    if together and microphones:
        made["take"] = microphones
    spare = iter([*made, *(f"unused{number}" for number in range(1, len(form.slots) + 1))])
    texts: dict[Slot, str] = {}
    columns: Pattern = {}
    for slot in form.slots:
        is_column = slot.use not in ("", COUNTER, ID)
        if slot in fixed:
            texts[slot] = _literal(fixed[slot])
            columns |= {slot.use: fixed[slot]} if is_column else {}
        elif is_column:
            texts[slot] = f"{{{slot.use}}}"
        elif any(slot not in without for without in made.values()):
            # The field's own column is overwritten, or else emptied: the audit would take a count for a condition.
            texts[slot] = f"{{{(name := next(spare))}}}"
            columns[name] = ""
        else:
            texts[slot] = "*"
    for name, without in made.items():
        columns[name] = "".join(text for slot, text in texts.items() if slot not in without).strip("_- ./") or name
    pattern = {"path": "".join(texts.values()) + form.extension, "label": form.label}
    if form.label != "noise" and "machine" not in uses:
        pattern["machine"] = machine
    if form.label == "anomaly" and "defect" not in uses and _names_a_fault(form.name):
        pattern["defect"] = re.sub(r"[{}*]", "", form.name).strip("_- .")
    return pattern | columns


def _names_a_fault(name: str) -> bool:
    return not is_label_word(name) and "/" not in name and any(map(str.isalpha, name))


def _literal(text: str) -> str:
    """Patterns cannot spell their own marks."""
    return re.sub(r"[{}*\\]+", "*", text)


def _proven(proposed: Sequence[tuple[Pattern, dict[str, Pattern]]]) -> list[Pattern] | None:
    """The patterns in an order in which each file meets its own first. None if neither order that is tried does."""

    def fixed_text(pair: tuple[Pattern, object]) -> int:
        return -len(re.sub(r"\{.*?\}|\*", "", pair[0]["path"]))

    with suppress(SpecError):
        for ordered in (proposed, sorted(proposed, key=fixed_text)):
            compiled = [PathPattern(pattern) for pattern, _ in ordered]
            if all(
                not any(earlier.match(path) for earlier in compiled[:number])
                and columns.items() <= (compiled[number].match(path) or {}).items()
                for number, (_, meant) in enumerate(ordered)
                for path, columns in meant.items()
            ):
                return [pattern for pattern, _ in ordered]
    return None
