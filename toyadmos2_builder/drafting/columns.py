"""Decide what each slot of some forms is: a condition, a fault, a microphone, a sitting, or only a count."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from math import isclose

from toyadmos2_builder.corpus.model import COLUMNS, SPLIT
from toyadmos2_builder.drafting.atoms import words_of
from toyadmos2_builder.drafting.forms import PIECES, Form, Slot
from toyadmos2_builder.drafting.sides import assign_split, side_of
from toyadmos2_builder.task.evidence import SERIES

#: A slot that counts the files of one sitting or condition, and one that names a sitting.
COUNTER, ID = "(counter)", "(id)"
MICROPHONE = "mic"


def _words(text: str) -> set[str]:
    return set(text.split())


_MACHINES = _words(
    "bearing blower car compressor conveyor drill drone engine fan gear gearbox generator grinder lathe mill motor "
    "press printer pump robot saw slider train turbine valve"
)
_MICROPHONES = _words("mic mics microphone ch chan channel sensor")
_POSITIONS = _words("left right l r near far front back rear top bottom side")
_SITTINGS = PIECES | _words("take rec recording run session sitting day date file sample clip trial series batch no")
_CONDITIONS = _words("speed rpm hz load volt voltage v temp temperature pressure bar flow weight kg db snr")
_SEVERITIES = _words("low mid medium high mild moderate severe light slight heavy minor major small large")
_OFFSETS = _words("s sec secs second seconds ms min mins start end from to offset onset")

_Group = list[tuple[Form, Slot]]


def assign_uses(forms: Sequence[Form]) -> None:
    """Set the `use` of every open slot."""
    assign_split(forms)
    for form in forms:
        for slot in _offsets(form):
            slot.use, slot.word = COUNTER, "piece"
    names = Counter({slot.use for form in forms for slot in form.slots})
    for group in _groups(forms):
        if name := _shared_name(group):
            names[name] += 1
            for _, slot in group:
                slot.use = name if names[name] == 1 else f"{name}{names[name]}"
    normal = {value for form in forms if form.label == "normal" for it in form.open_slots for value in it.distinct}
    for form in forms:
        _assign_own(form, normal)


def microphones_of(form: Form) -> list[Slot]:
    """The slots that tell the microphone. A path may do so twice, or name the recorder that goes with it."""
    named = [slot for slot in form.slots if slot.use.rstrip("0123456789") == MICROPHONE]
    keys = list(zip(*(slot.values for slot in named), strict=True))

    def follows(slot: Slot) -> bool:
        return slot.varies and slot.use != COUNTER and len(set(zip(keys, slot.values, strict=True))) == len(set(keys))

    return [slot for slot in form.slots if slot in named or (named and follows(slot))]


def machine_named(forms: Iterable[Form]) -> str | None:
    """The kind of machine that the normal files' folders all name."""
    found = [
        {it.values[0] for it in form.open_slots if it.in_folder and not it.varies and _is_machine(it.values[0])}
        for form in forms
        if form.label == "normal"
    ]
    return min(set.intersection(*found), default=None) if found else None


def is_count(values: Iterable[str]) -> bool:
    """Whether some numbers look counted: they are whole, and fill most of their range."""
    values = set(values)
    if not all(value.isdecimal() and len(value) < 19 for value in values):
        return False
    numbers = set(map(int, values))
    return 3 * len(numbers) >= 2 * (max(numbers) - min(numbers) + 1)


def _offsets(form: Form) -> list[Slot]:
    """The numbers that end a name and say where a piece was cut, as in `a_10s`, `a_10-20`, or `a_0`, `a_10`, `a_20`."""
    varying = [it for it in form.open_slots if it.varies and not it.in_folder and it.word not in _MICROPHONES]
    last = list(takewhile(lambda it: it.kind == "number" and it.word not in _CONDITIONS, reversed(varying)))
    if len(last) > 1 and _is_span(last[1].values, last[0].values):
        return last[:2]
    if last and last[0].word in _OFFSETS:
        return list(takewhile(lambda it: it.word in _OFFSETS | {"m", "h"}, last))
    if last and not last[0].word and _repeats(last[0]) and not is_count(last[0].distinct):
        starts = sorted(map(float, last[0].distinct))
        if len(starts) > 2 and all(isclose(start, number * starts[1]) for number, start in enumerate(starts)):
            return last[:1]
    return []


def _is_span(starts: Sequence[str], ends: Sequence[str]) -> bool:
    """Pieces are equally long, but for the last of a recording."""
    lengths = Counter(round(float(end) - float(start), 6) for start, end in zip(starts, ends, strict=True))
    return min(lengths) > 0 and 2 * max(lengths.values()) > len(starts) and 2 * len(set(starts)) <= len(starts)


def _groups(forms: Sequence[Form]) -> list[_Group]:
    """The slots that say the same thing in different forms. Numbers go by word and place, and words by values."""
    numbers: dict[tuple[object, ...], _Group] = defaultdict(list)
    words: list[_Group] = []
    for form in forms:
        seen: Counter[tuple[object, ...]] = Counter()
        free = list(words)
        # Later names are the likelier to be alike, since a fault's own folder comes early.
        for slot in (slot for slot in reversed(form.open_slots) if not slot.use):
            if slot.kind == "number" or slot.word:
                key = (slot.word, slot.in_folder and not slot.word)
                seen[key] += 1
                numbers[*key, seen[key]].append((form, slot))
            elif slot.kind == "word":
                overlaps = [len(slot.distinct & _values(group)) for group in free]
                if any(overlaps):
                    free.pop(overlaps.index(max(overlaps))).append((form, slot))
                else:
                    words.append([(form, slot)])
    return [*reversed(words), *reversed(numbers.values())]


def _values(group: _Group, label: str | None = None) -> set[str]:
    return {value for form, slot in group if label in (None, form.label) for value in slot.distinct}


def _shared_name(group: _Group) -> str | None:
    """The column of a group that says the same of both labels."""
    first, values = group[0][1], _values(group)
    folded = {value.casefold() for value in values}
    normal, anomalous = _values(group, "normal"), _values(group, "anomaly")
    if len(values) < 2:
        return None
    if first.word in _MICROPHONES or folded <= _POSITIONS or all(map(_is_microphone, values)):
        return MICROPHONE
    if not normal or not anomalous or first.word in _SITTINGS:
        return None
    if all(map(side_of, values)):
        return SPLIT
    if first.word in _CONDITIONS:
        return first.word
    if 2 * len(normal & anomalous) < min(len(normal), len(anomalous)):
        return None
    if first.kind == "word":
        if len(values) > max(4, sum(len(slot.values) for _, slot in group) / 4):
            return None
        return "machine" if all(map(_is_machine, values)) else _column(first.word) or "condition"
    return _number_name(group)


def _number_name(group: _Group) -> str | None:
    form, slot = next((pair for pair in group if pair[1].varies), group[0])
    is_last = not any(it.varies and it.word not in _MICROPHONES for it in form.slots[form.slots.index(slot) + 1 :])
    values = _values(group)
    if slot.word and not is_last:
        return _column(slot.word)
    if is_count(values) or any(re.match(r"0\d|\d{6}", it) for it in values) or not (is_last or slot.in_folder):
        return None
    return _column(slot.word) or "value"


def _column(word: str) -> str:
    if word == "id" or len(word) == 1 or word in _MACHINES:
        return "unit"
    return f"{word}_id" if word in (*COLUMNS, SERIES, SPLIT) else word


def _is_machine(name: str) -> bool:
    words = [word for _, word in words_of(name)]
    return words != ["train"] and not any(map(str.isdigit, words)) and any(it.rstrip("s") in _MACHINES for it in words)


def _is_microphone(name: str) -> bool:
    return any(word in _MICROPHONES for _, word in words_of(name))


def _assign_own(form: Form, normal: set[str]) -> None:
    """The slots that only this form has, or that name no condition. `normal` has all that normal paths say."""
    own = [slot for slot in form.open_slots if not slot.use]
    varying = [slot for slot in own if slot.varies or slot.word in PIECES]
    last = varying[-1] if varying and all(slot.use != COUNTER for slot in form.slots) else None
    if last and not last.in_folder and (last.kind != "word" or not _repeats(last)):
        last.use = COUNTER
    for slot in (slot for slot in own if not slot.use):
        is_word = slot.kind == "word" and not any(map(str.isdigit, "".join(slot.distinct)))
        wanted = None if not slot.varies and slot.distinct <= normal else _own_column(form, slot, is_word)
        if wanted and not any(other.use == wanted for other in form.slots):
            slot.use = wanted
        elif slot.varies and not (is_word and slot.in_folder):
            slot.use = ID


def _repeats(slot: Slot) -> bool:
    return 2 * len(slot.distinct) <= len(slot.values)


def _own_column(form: Form, slot: Slot, is_word: bool) -> str | None:
    folded = {value.casefold() for value in slot.distinct}
    if form.label == "noise":
        return "noise" if is_word and slot.varies and (slot.in_folder or _repeats(slot)) else None
    if form.label != "anomaly":
        return None
    if slot.word in ("damage", "severity", "level") or folded <= _SEVERITIES:
        return "damage"
    return "defect" if is_word and slot.varies and (slot.in_folder or _repeats(slot)) else None
