"""Errors that a user can mend, and the phrases that their messages share.

A message gives the place, the value, what was expected and the next step. The command line prints it without a
traceback and exits with 1.
"""

import difflib
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Location(NamedTuple):
    """A file, or whatever else was written, and the line in it if it has lines."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}, line {self.line}"

    def fault(self, text: str) -> "Fault":
        return Fault(text, self)


class Fault(NamedTuple):
    """One thing that is wrong, with its place if that is a `Location`, and the rows or files that have it."""

    text: str
    location: Location | None = None
    examples: tuple[str, ...] = ()

    def __str__(self) -> str:
        place = "" if self.location is None else f"{self.location}: "
        return place + self.text + _bullets(self.examples, 10, "      ")

    @classmethod
    def of(cls, given: "str | Fault") -> "Fault":
        return cls(given) if isinstance(given, str) else given


class BuilderError(Exception):
    """A fault in the input, the benchmark or the environment, which you can correct.

    Every other error of this package is a subclass. The error's text has the summary, the first faults and the next
    step. Errors of the operating system, such as a full disk, are raised as `OSError`.

    Attributes:
        summary: what is wrong. Like each of the `faults`, it has `text`, and `location` if it is in a spec.
        faults: each case of the fault, if there are several.
        step: what to do next. It may be empty.
        shown: how many faults the error's text lists.
    """

    def __init__(
        self, summary: str | Fault, faults: Iterable[str | Fault] = (), step: str = "", *, shown: int | None = None
    ) -> None:
        super().__init__(summary)
        self.summary, self.faults = Fault.of(summary), tuple(dict.fromkeys(map(Fault.of, faults)))
        self.step, self.shown = step, shown

    def __str__(self) -> str:
        return f"{self.summary}{_bullets(self.faults, self.shown, '  - ')}" + (self.step and f"\n{self.step}")

    @classmethod
    def raise_any(cls, owner: str, faults: Iterable[str | Fault], shown: int = 50) -> None:
        """Raise this error if there are faults. A lone one is its summary."""
        if len(found := list(dict.fromkeys(faults))) == 1:
            raise cls(found[0])
        if found:
            raise cls(f"{owner} has {len(found):,} faults:", found, shown=shown)


class SpecError(BuilderError):
    """A spec or workbook cannot be read, or breaks the schema."""


class TableError(BuilderError):
    """A CSV, Parquet or xlsx table cannot be read."""


class CorpusError(BuilderError):
    """A corpus cannot be catalogued, or is not the one that a manifest was made from."""


class AudioError(BuilderError):
    """An audio file is missing, damaged or unusable."""


class PlanError(BuilderError):
    """The corpus cannot meet the spec."""


class ManifestError(BuilderError):
    """A manifest or stored result cannot be used."""


class FolderError(BuilderError):
    """A folder is in use, or holds files that would be lost."""


class WorkerError(BuilderError):
    """A worker died, or a cluster is unfit for the job."""


class MissingExtraError(BuilderError):
    """An optional dependency is not installed."""


def _bullets(items: Sequence[object], limit: int | None, indent: str) -> str:
    rest = [f"and {len(items) - limit:,} more"] if limit is not None and len(items) > limit else []
    return "".join(f"\n{indent}{item}" for item in (*items[:limit], *rest))


def listing(items: Iterable[object], limit: int = 12) -> str:
    """Join items with commas, and count those past `limit`."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def counted(count: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def nearest(value: str, choices: Iterable[str]) -> str | None:
    """The choice that `value` may be a slip for."""
    folded = {choice.casefold(): choice for choice in sorted(choices)}
    return next(map(folded.get, difflib.get_close_matches(value.casefold()[:200], folded, n=1)), None)


def did_you_mean(value: str, choices: Iterable[str]) -> str:
    """A question that names the nearest choice, and a space. It is empty if none is near."""
    return "" if (near := nearest(value, choices)) is None else f"Did you mean {near!r}? "


def suggest(value: str, choices: Iterable[str]) -> str:
    """Name the nearest choice, if one is near, and then the choices."""
    if not (choices := sorted(set(choices))):
        return "There is nothing to choose from."
    return f"{did_you_mean(value, choices)}Choose from: {listing(choices, 20)}."
