"""Tell each file's label from plain words in its path, or from what the user says. Anything less is asked about."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import reduce
from itertools import takewhile
from operator import and_
from typing import NamedTuple

from toyadmos2_builder.base.errors import CorpusError, counted, did_you_mean, suggest
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.text import composed, printable
from toyadmos2_builder.drafting.atoms import atoms_of, names_in, words_of
from toyadmos2_builder.task.words import LABELS, natural, spelling

#: Besides a label, a name may mean that its files are not to be used, or that it says nothing of their label.
SKIP, MIXED = "skip", "mixed"
MEANINGS = (*LABELS, SKIP, MIXED)
#: Stands for every name that tells no label.
REST = "*"

_WORDS = {
    word: label
    for label, words in {
        "normal": "normal normals healthy good ok nominal undamaged intact faultless 正常",
        "anomaly": "anomaly anomalies anomalous abnormal faulty fault faults defect defects defective damaged broken "
        "bad unhealthy nok ng 異常 异常",
        "noise": "noise noises background ambient ambience",
    }.items()
    for word in words.split()
}
#: These turn the word after them into something that a person should read.
_PREFIXES = {"n", "un", "ab", "pre", "near", "semi", "非", "不"}
#: These do so across other words too, as in `no_bearing_fault` and `fault_was_repaired`.
_NEGATIONS = {"no", "not", "non", "never", "zero", "without", "wo", "free", "before", "maybe", "无", "無"}
_DENIALS = {"free", "less", "none", "not", "false", "absent", "removed", "fixed", "repaired", "なし"}
#: Beside any other word, `noise` may be a fault or a condition, as in `bearing_noise` and `with_noise`.
_BESIDE_NOISE = {"env", "environment", "environmental", "factory", "only", "sound", "sounds", "audio", "data"}


class LabelWords(NamedTuple):
    """A label, and the words that tell it: those at `atoms` in the path's name at `depth`."""

    label: str
    name: str
    depth: int
    atoms: range


class Labelled(NamedTuple):
    """A file's label or `SKIP`, the name that told it, and every word in its path that bears on it."""

    label: str
    name: str
    readings: tuple[LabelWords, ...]


class Question(NamedTuple):
    """A name whose files' label cannot be told."""

    name: str
    paths: Sequence[str]
    why: str

    def __str__(self) -> str:
        return printable(f"{self.name}: {counted(len(self.paths), 'file')}, such as {self.paths[0]}{self.why}")


class LabelError(CorpusError):
    """The names do not tell some files' label. `questions` has what to ask."""

    def __init__(self, questions: Sequence[Question]) -> None:
        name = questions[0].name
        given = f"{name}=anomaly" if re.fullmatch(r"[\w.-]+", name) else f'"{name}=anomaly"'
        super().__init__(
            "The names do not tell the label of these files:",
            map(str, questions),
            f"Say what each name means, as in --label {printable(given)}. It may be normal, anomaly, noise, skip, or "
            "mixed if it tells nothing. Any folder, or words in a file's name, may be named, and '*' stands for the "
            "rest. Where no name tells the label, list the files in a recordings.csv with path, label and machine.",
            shown=20,
        )
        self.questions = questions


def label_paths(paths: Sequence[str], given: Mapping[str, str]) -> dict[str, Labelled]:
    """Each path's label.

    Args:
        given: the meaning of some names. Each is a folder's or a file's name, a glob of one, or words within one.

    Raises:
        LabelError: some paths have no label, or words that disagree.
        CorpusError: a given name is in no path, a meaning is none of `MEANINGS`, or two contradict each other.
    """
    given = {composed(name): _meaning(name, meaning) for name, meaning in given.items()}
    rest = given.pop(REST, MIXED)
    folders = {name.casefold() for path in paths for name in names_in(path)[:-1]}
    said = {path: [it for pair in given.items() for it in _said(path, *pair, folders)] for path in paths}
    _check_used(given, said)
    read = _without_common({path: list(_read(path, said[path])) for path in paths})
    read = _without_conditions(read)
    found: dict[str, Labelled] = {}
    for path in paths:
        told = [it for it in said[path] if it.label != MIXED]
        deciding = [it for it in told if it.label == SKIP] or told or read[path]
        if len(labels := {it.label for it in deciding}) == 1 and MIXED not in labels:
            found[path] = Labelled(labels.pop(), deciding[-1].name, (*told, *read[path]))
        elif told:
            both = " and ".join(dict.fromkeys(f"{it.name}={it.label}" for it in told))
            raise CorpusError(f"{printable(path)} has both {both}. Give --label a narrower name for one of them.")
    _warn_of_overruled(found)
    asked = _asked([path for path in paths if path not in found], paths, found, said, read)
    for path, name in asked.items():
        if rest != MIXED and not read[path]:
            found[path] = Labelled(rest, name, tuple(_said(path, name, rest, folders)))
    if questions := _questions({path: name for path, name in asked.items() if path not in found}, read):
        raise LabelError(questions)
    return found


def _meaning(name: str, meaning: str) -> str:
    if (spelt := spelling("label", meaning.strip()).lower()) not in MEANINGS:
        raise CorpusError(f"--label says that {name!r} is {meaning!r}. {suggest(meaning, MEANINGS)}")
    return spelt


def _said(path: str, name: str, meaning: str, folders: Collection[str]) -> Iterator[LabelWords]:
    """Where a path has a given name. That of a folder means just such folders, and not the same word elsewhere."""
    parts, names = name.casefold().replace("\\", "/").strip("/").split("/"), names_in(path)
    is_folder = len(parts) == 1 and parts[0] in folders
    spellings = [{own.casefold()} for own in names]
    spellings[-1] = set() if is_folder else spellings[-1] | {path.rpartition("/")[2].casefold()}
    for start in range(len(names) - len(parts) + 1):
        pairs = zip(parts, spellings[start:], strict=False)
        if all(any(it == part or fnmatchcase(it, part) for it in own) for part, own in pairs):
            for depth in range(start, start + len(parts)):
                yield from _whole(path, name, depth, meaning)
        elif len(parts) == 1 and not is_folder and "*" not in name and (wanted := [it for _, it in words_of(name)]):
            words = words_of(names[start])
            for run in (words[first : first + len(wanted)] for first in range(len(words))):
                if [word for _, word in run] == wanted:
                    yield LabelWords(meaning, name, start, range(run[0][0], run[-1][0] + 1))


def _whole(path: str, name: str, depth: int, meaning: str) -> Iterator[LabelWords]:
    """All of a name tells the label, but for what a glob leaves open."""
    atoms = range(len(atoms_of(own := names_in(path)[depth])))
    spelt = {word for _, word in words_of(name)}
    for at in [at for at, word in words_of(own) if word in spelt and "*" in name] or atoms:
        yield LabelWords(meaning, name, depth, range(at, at + 1))


def _check_used(given: Mapping[str, str], said: Mapping[str, Sequence[LabelWords]]) -> None:
    used = {it.name for readings in said.values() for it in readings}
    if unused := [name for name in given if name not in used]:
        folders = {name for path in said for name in names_in(path)[:-1]}
        raise CorpusError(
            f"No file that needs a label has {unused[0]!r} in its path. {did_you_mean(unused[0], folders)}"
            "Give --label the name of a folder, or words of a file's name."
        )


def _read(path: str, said: Sequence[LabelWords]) -> Iterator[LabelWords]:
    """The label words in a path, but for those that the user has explained. One that is denied is read as `MIXED`."""
    explained = {(it.depth, at) for it in said for at in it.atoms}
    for depth, name in enumerate(names_in(path)):
        words = words_of(name)
        texts = [word for _, word in words]
        for number, (at, word) in enumerate(words):
            if (label := _WORDS.get(word)) is None or (depth, at) in explained:
                continue
            atoms = range(at, at + 1)
            if (turning := _turning(words, number)) is not None:
                label, atoms = MIXED, range(min(at, turning), max(at, turning) + 1)
            elif label == "noise" and any(it.isalpha() and it not in _BESIDE_NOISE | _WORDS.keys() for it in texts):
                continue
            yield LabelWords(
                label, "".join(atom.text for atom in atoms_of(name)[atoms.start : atoms.stop]), depth, atoms
            )


def _turning(words: Sequence[tuple[int, str]], number: int) -> int | None:
    """Where the word is that may turn the sense of `words[number]`. None reaches past a number, as in `no_3_normal`."""
    before, after = (
        list(takewhile(lambda it: it[1].isalpha(), run)) for run in (reversed(words[:number]), words[number + 1 :])
    )
    found = [
        *(at for at, word in before[:1] if word in _PREFIXES),
        *(at for at, word in before if word in _NEGATIONS),
        *(at for at, word in after if word in _DENIALS),
        *(at for at, word in after if (at, word) == words[-1] and word == "no"),
    ]
    return next(iter(found), None)


def _without_common(read: dict[str, list[LabelWords]]) -> dict[str, list[LabelWords]]:
    """What every path says, as under `anomaly_detection/`, tells no file from another. A root of noise is noise."""
    common = reduce(and_, (Counter(it.label for it in readings) for readings in read.values()))
    if all(it.label == "noise" for readings in read.values() for it in readings):
        return read
    kept: dict[str, list[LabelWords]] = {}
    for path, readings in read.items():
        left = Counter(common)
        kept[path] = []
        for reading in readings:
            left[reading.label] -= 1
            kept[path] += [reading] * (left[reading.label] < 0)
    return kept


def _without_conditions(read: dict[str, list[LabelWords]]) -> dict[str, list[LabelWords]]:
    """Beside `healthy/normal_speed/` and `healthy/fast/`, `normal` names a speed, under `other/` too."""

    def key(path: str, reading: LabelWords) -> tuple[object, ...]:
        return reading.depth, reading.name.casefold(), reading.depth == len(names_in(path)) - 1

    def outer(path: str) -> tuple[str, ...]:
        return tuple(names_in(path)[: read[path][0].depth + 1])

    alone = {outer(path) for path, readings in read.items() if len(readings) == 1}
    doubtful = {
        key(path, it)
        for path, readings in read.items()
        for it in readings[1:]
        if it.depth > readings[0].depth and outer(path) in alone
    }
    # Words that disagree stay, so that a misfiled recording is asked about.
    return {
        path: [it for it in own if key(path, it) not in doubtful] if len({it.label for it in own}) == 1 else own
        for path, own in read.items()
    }


def _warn_of_overruled(found: Mapping[str, Labelled]) -> None:
    overruled = [
        (path, own, it)
        for path, own in found.items()
        for it in own.readings
        if own.label != SKIP and it.label not in (own.label, MIXED)
    ]
    if overruled:
        path, own, word = overruled[0]
        count = counted(len({path for path, *_ in overruled}), "file")
        log.warning("--label overrules the name of %s: %s is %s, though it says %r.", count, path, own.label, word.name)


def _asked(
    unknown: Sequence[str],
    paths: Sequence[str],
    found: Mapping[str, Labelled],
    said: Mapping[str, Sequence[LabelWords]],
    read: Mapping[str, Sequence[LabelWords]],
) -> dict[str, str]:
    """The name to ask about for each path: the outermost one under which nothing is known."""
    folders = Counter(prefix for path in paths for prefix in _prefixes(path))
    known = {prefix for path in found for prefix in _prefixes(path)}
    known |= {prefix for prefix, count in folders.items() if count == len(paths)}
    elsewhere = {prefix[-1] for prefix in known}
    stems = Counter(word for path in paths for word in {it for _, it in words_of(names_in(path)[-1])})
    usual = {word for path in found for _, word in words_of(names_in(path)[-1])}
    usual |= {word for word, count in stems.items() if count == len(paths)}
    asked = {}
    for path in unknown:
        names, mixed = names_in(path), {(it.depth, at) for it in said[path] for at in it.atoms}
        last, atoms = len(names) - 1, atoms_of(names[-1])
        shape = re.sub(r"\*+", "*", "".join("*" if it.kind in ("number", "date") else it.text for it in atoms))
        places = [name for n, name in enumerate(names[:-1]) if name not in elsewhere and (n, 0) not in mixed]
        places += [
            atoms[at].text
            for at, word in words_of(names[-1])
            if word.isalpha() and word not in usual and (last, at) not in mixed
        ]
        if denied := [it for it in read[path] if it.label == MIXED]:
            asked[path] = denied[0].name
        elif read[path]:
            first, depth = read[path][0].depth, read[path][-1].depth
            asked[path] = "/".join([*names[:-1], shape][first : depth + 1])
        else:
            asked[path] = places[0] if places else "/".join([*names[:-1], shape])
    return asked


def _prefixes(path: str) -> list[tuple[str, ...]]:
    folders = names_in(path)[:-1]
    return [tuple(folders[:count]) for count in range(1, len(folders) + 1)]


def _questions(names: Mapping[str, str], read: Mapping[str, Sequence[LabelWords]]) -> list[Question]:
    paths: dict[str, list[str]] = {}
    for path, name in names.items():
        paths.setdefault(name, []).append(path)
    questions = []
    for name in sorted(paths, key=natural):
        words = list(dict.fromkeys(repr(it.name) for it in read[paths[name][0]]))
        questions.append(Question(name, paths[name], f", which says both {' and '.join(words)}" * (len(words) > 1)))
    return questions


def is_label_word(name: str) -> bool:
    """Whether a name says no more than a label does."""
    return name.casefold() in _WORDS
