"""Gather paths of one form: the same label words and marks, with slots where they differ."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from toyadmos2_builder.corpus.files import split_path
from toyadmos2_builder.drafting.atoms import Atom, atoms_of, names_in
from toyadmos2_builder.drafting.labels import SKIP, Labelled

#: What people call the pieces that they cut from one recording.
PIECES = {"part", "piece", "seg", "segment", "chunk", "split", "slice", "cut", "frame", "win", "window"}

#: A folder such as `speed3_load20` or `1400rpm` is taken apart. Any other is one value.
_MEASURES = re.compile(r"(?:[^\W\d_]+[_ =-]?-?[\d.]+[^\W\d_]*[_ ,-]*)+|-?[\d.]+[_ ]?[^\W\d_]*")
_PIECE = re.compile(rf"(.+?)([_ .-]+(?:{'|'.join(PIECES)})[_ -]?)(\d+)", re.IGNORECASE)
_OFFSET = re.compile(r"(.+?)([_ .-]+(?:[\d.]+(?:s|sec|ms)?[_-])?[\d.]+(?:s|sec|ms))", re.IGNORECASE)
_FIXED = ("label", "mark")


@dataclass(eq=False)
class Slot:
    """One place in a form. `values` has what each of its files has there."""

    kind: str
    values: list[str]
    in_folder: bool
    #: For a number, the word that goes with it, as in `speed3` and `1400rpm`.
    word: str = ""
    #: The column that it fills; or what it is, where it fills none: `counter`, `id`, or "" for nothing.
    use: str = ""

    @cached_property
    def distinct(self) -> frozenset[str]:
        return frozenset(self.values)

    @property
    def varies(self) -> bool:
        return len(self.distinct) > 1


class Form(NamedTuple):
    """Files that one pattern can describe. `name` is what told their label."""

    label: str
    name: str
    paths: list[str]
    slots: list[Slot]
    extension: str

    @property
    def open_slots(self) -> list[Slot]:
        return [slot for slot in self.slots if slot.kind not in _FIXED]


def forms_of(labelled: Mapping[str, Labelled], *, whole_stems: bool) -> list[Form]:
    """The forms of the files that are to be used, normal ones first.

    Args:
        whole_stems: take a file's name as one value, but for its label and the number of a piece.
    """
    gathered: dict[tuple[object, ...], list[tuple[str, list[Atom]]]] = defaultdict(list)
    for path, own in labelled.items():
        if own.label != SKIP:
            atoms = list(_atoms(path, own, whole_stems))
            shape = tuple(atom if atom.kind in _FIXED else atom.kind for atom in atoms)
            gathered[own.label, own.name, split_path(path)[2], shape].append((path, atoms))
    forms = []
    for (label, name, extension, _), files in gathered.items():
        places = list(zip(*(atoms for _, atoms in files), strict=True))
        last = max((at for at, place in enumerate(places) if place[0] == Atom("mark", "/")), default=0)
        slots = [Slot(place[0].kind, [it.text for it in place], at < last) for at, place in enumerate(places)]
        forms.append(Form(str(label), str(name), [path for path, _ in files], _named(_merged(slots)), str(extension)))
    return sorted(forms, key=lambda form: (("normal", "anomaly", "noise").index(form.label), form.paths[0]))


def _atoms(path: str, labelled: Labelled, whole_stems: bool) -> Iterator[Atom]:
    names = names_in(path)
    for depth, name in enumerate(names):
        telling = {at for reading in labelled.readings if reading.depth == depth for at in reading.atoms}
        atoms = [Atom("label", it.text) if at in telling else it for at, it in enumerate(atoms_of(name))]
        if depth < len(names) - 1:
            yield from atoms if telling or _MEASURES.fullmatch(name) or len(atoms) == 1 else [Atom("word", name)]
            yield Atom("mark", "/")
        elif not whole_stems:
            yield from atoms
        elif not telling and (piece := _PIECE.fullmatch(name)):
            yield from (Atom("text", piece[1]), *atoms_of(piece[2]), Atom("number", piece[3]))
        elif not telling and (piece := _OFFSET.fullmatch(name)):
            yield from (Atom("text", piece[1]), *atoms_of(piece[2]))
        else:
            for is_label, run in groupby(atoms, lambda atom: atom.kind == "label"):
                yield Atom("label" if is_label else "text", "".join(atom.text for atom in run))


def _merged(slots: list[Slot]) -> list[Slot]:
    """A pattern needs text between two fields, so `A1` and `B2` are one slot."""
    merged: list[Slot] = []
    for slot in slots:
        if merged and merged[-1].varies and slot.varies:
            values = [one + other for one, other in zip(merged[-1].values, slot.values, strict=True)]
            merged[-1] = Slot("word", values, slot.in_folder)
        else:
            merged.append(slot)
    return merged


def _named(slots: list[Slot]) -> list[Slot]:
    """Give a slot the word before it, or a number the unit after it. That word is then fixed."""

    def word_at(at: int) -> Slot | None:
        return slots[at] if 0 <= at < len(slots) and slots[at].kind == "word" and not slots[at].varies else None

    for at, slot in enumerate(slots):
        if slot.kind == "number" or (slot.kind == "word" and slot.varies):
            apart = at > 0 and slots[at - 1].kind == "mark" and slots[at - 1].values[0] != "/"
            near = [word_at(at - 1)]
            if slot.kind == "number":
                near += [word_at(at + 1), word_at(at - 2) if apart else None]
            elif apart and (before := word_at(at - 2)) and before.values[0].lower() in ("mic", "microphone", "channel"):
                near.append(before)
            if word := next(filter(None, near), None):
                slot.word, word.kind = word.values[0].casefold(), "mark"
    return slots
