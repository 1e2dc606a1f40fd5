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
    """Write a commented spec that the corpus can meet. Only names and headers are read.

    Args:
        corpus: a folder, `NAME=DIR`, or a list or mapping of those.
        out: a YAML file that does not exist yet.
        label: what some names mean, such as `{"Propeller": "anomaly"}`. A name is a folder's, a glob, words of a
            file's name, or `*` for the rest. It may mean `normal`, `anomaly`, `noise`, `skip`, or `mixed`: nothing.
        machine: the machine's name, where no path or index tells it. The default is that of the corpus's folder.

    Raises:
        BuilderError: `out` exists, the names do not tell some files' label, or no machine can be tested.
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
