"""Errors that a user can mend, and the phrases that their messages share.

A message gives the place, the value, what was expected and the next step. The command line prints it without a
traceback and exits with 1.
"""

import difflib
from collections.abc import Iterable


class BuilderError(Exception):
    """A fault in the input, the benchmark or the surroundings. Every other error here derives from it."""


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


def listing(items: Iterable[object], limit: int = 12) -> str:
    """Join items with commas, and count those past `limit`."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def bullets(items: Iterable[object], limit: int | None = None) -> str:
    """Put each item on an indented line of its own, to follow a heading that ends in a colon."""
    texts = [str(item) for item in items]
    if limit is not None and len(texts) > limit:
        texts[limit:] = [f"and {len(texts) - limit:,} more"]
    return "".join(f"\n  - {text}" for text in texts)


def suggest(value: str, choices: Iterable[str]) -> str:
    """Name the nearest choice, if one is near, and then the choices."""
    folded = {choice.casefold(): choice for choice in sorted(set(choices))}
    if not folded:
        return "There is nothing to choose from."
    near = difflib.get_close_matches(value.casefold()[:200], folded, n=1)
    hint = f"Did you mean {folded[near[0]]!r}? " if near else ""
    return f"{hint}Choose from: {listing(sorted(set(folded.values())))}."
