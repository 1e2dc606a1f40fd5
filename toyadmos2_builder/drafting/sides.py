"""A split that the user has made already: the names of its sides, and the slots that hold them."""

import re
from collections.abc import Iterable, Sequence

from toyadmos2_builder.corpus.model import SPLIT
from toyadmos2_builder.drafting.atoms import words_of
from toyadmos2_builder.drafting.forms import Form

_SIDE = re.compile(
    r"(?:(?P<train>train|training)|(?P<test>test|testing)|(?P<held>val|valid|validation|dev|eval|evaluation|holdout))"
    r"(?:[_ .-]?(?:data|dataset|set|split|audio|files|clips|samples|recordings))?",
    re.IGNORECASE,
)


def side_of(name: str) -> str | None:
    """`train`, `test`, or `held` for a name such as `val`."""
    return match.lastgroup if (match := _SIDE.fullmatch(name)) else None


def sides_among(names: Iterable[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names for training, and those for the test. One such as `val` is the test where there is no other."""
    names = sorted(set(names))
    train, test, held = (tuple(it for it in names if side_of(it) == side) for side in ("train", "test", "held"))
    return train, test or held


def tells_of_a_test(folder: str) -> bool:
    """Whether any word of a folder's path suggests that its files were set aside."""
    return any(side_of(word) in ("test", "held") for _, word in words_of(folder))


def assign_split(forms: Sequence[Form]) -> None:
    """Make a slot of each form the split, if the normal files have both sides. It may be one that told the label."""
    found = []
    for form in (form for form in forms if form.label != "noise"):
        if slots := [slot for slot in reversed(form.slots) if all(map(side_of, slot.distinct))]:
            # Of dev/train/ and eval/test/, the inner name is the split.
            slot = max(slots, key=lambda it: (set(map(side_of, it.distinct)) != {"held"}, it.varies))
            found.append((form, slot))
    if all(sides_among(value for form, slot in found if form.label == "normal" for value in slot.distinct)):
        for _, slot in found:
            slot.use = SPLIT


def implied_side(form: Form, forms: Sequence[Form]) -> dict[str, str]:
    """Anomalies that lie outside the split are for the test, as `anomaly/` is beside `normal/test/`."""
    if form.label != "anomaly" or any(slot.use == SPLIT for slot in form.slots):
        return {}
    slots = (slot for other in forms if other.label == "normal" for slot in other.slots if slot.use == SPLIT)
    _, tests = sides_among(value for slot in slots for value in slot.distinct)
    return {SPLIT: tests[0]} if tests else {}
