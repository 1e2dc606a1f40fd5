"""`init`: from a folder of recordings to a spec that builds."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from toyadmos2_builder.base.errors import BuilderError, FolderError
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.text import composed
from toyadmos2_builder.base.workers import Workers, open_workers
from toyadmos2_builder.corpus.files import Corpus, Roots
from toyadmos2_builder.drafting.draft import draft_spec
from toyadmos2_builder.drafting.sources import describe_corpus
from toyadmos2_builder.drafting.text import draft_text
from toyadmos2_builder.plan.clips import Plan
from toyadmos2_builder.plan.planner import make_plan
from toyadmos2_builder.spec.load import load_spec


@dataclass(frozen=True)
class InitResult:
    """The spec's file and its plan. `notes` say what was assumed or left out, and what the audit will report."""

    path: Path
    plan: Plan
    notes: tuple[str, ...]


def init(
    corpus: Roots,
    out: StrPath,
    *,
    label: Mapping[str, str] | None = None,
    machine: str | None = None,
    workers: int | Workers | None = None,
) -> InitResult:
    """Write a first spec, with comments, that the corpus has enough recordings for.

    Only file names and headers are read.

    Args:
        corpus: the folder of recordings. For several folders, give a list of `NAME=DIR` texts, or a mapping from names
            to folders.
        out: the YAML file to write. It must not exist yet.
        label: the meanings of some names, such as `{"Propeller": "anomaly"}`. A key is a folder's name, a glob, words
            of a file's name, or `*` for all other files. A value is `normal`, `anomaly`, `noise`, `skip`, or `mixed`
            for a name that says nothing about the label.
        machine: the name of the machine, if no path or index gives it. The default is the name of the corpus folder.
        workers: the number of local processes, or a `Workers`. The default is one process for each core.

    Returns:
        A result with the spec's `path` and its `plan`, as `dry_run` returns it. Its `notes` say what was assumed or
        left out, and what validation will report.

    Raises:
        BuilderError: `out` exists, the names do not show the label of some files, or no machine can be tested.
    """
    path = Path(out)
    if os.path.lexists(path):
        raise _exists(path)
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise BuilderError(f"{path} is not named as a YAML file. Give --out a name such as spec.yaml.")
    sources = Corpus.open(corpus)
    root = sources.roots.get("") or next(iter(sources.roots.values()))
    name = composed(root.stem if root.is_file() else root.name).translate(dict.fromkeys(b"{}")).strip() or "machine"
    with open_workers(workers) as pool:
        described = describe_corpus(sources, label or {}, machine or name, pool)
        draft = draft_spec(name, described, pool)
        plan = make_plan(load_spec(draft.data, origin=str(path)), described.catalog, pool)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with open(path, "x", encoding="utf-8", newline="\n") as file:
            file.write(draft_text(draft.data, draft.comments))
    except FileExistsError:
        raise _exists(path) from None
    return InitResult(path, plan, tuple(draft.notes))


def _exists(path: Path) -> FolderError:
    return FolderError(f"{path} exists, and would be lost. Give --out the name of a new file, such as spec.yaml.")
