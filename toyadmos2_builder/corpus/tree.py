"""Catalog a published DCASE tree, so that a spec can make a variant of it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from toyadmos2_builder.base.errors import CorpusError, counted
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.corpus.described import Entry
from toyadmos2_builder.corpus.files import Corpus
from toyadmos2_builder.corpus.index import read_corpus_file
from toyadmos2_builder.corpus.model import COLUMNS, SPLIT
from toyadmos2_builder.dcase.ground_truth import has_ground_truth
from toyadmos2_builder.dcase.reading import read_tree
from toyadmos2_builder.dcase.tree import Tree, TreeClip, is_told, own_take
from toyadmos2_builder.task.evidence import SERIES
from toyadmos2_builder.task.words import Split

ORIGIN = "DCASE names"
#: The columns that say where a clip was published.
PLACE_COLUMNS = ("section", "domain", SPLIT)


def tree_entries(corpus: Corpus, paths: Sequence[str]) -> list[Entry]:
    """An entry for each labelled clip of the tree among `paths`, if there is one, and for its clips of noise alone.

    Blind clips are left out, unless a root of the corpus is their ground truth. So are supplemental clips of the
    machine, which lack the noise that all the others have.

    Raises:
        CorpusError: a file of the tree is misnamed or misplaced, or the ground truth is another tree's.
    """
    read, root = partial(read_corpus_file, corpus), corpus.roots.get("", Path())
    found = read_tree(paths, root.stem if root.is_file() else root.name, read, partial(_ground_truth, corpus))
    if found is None:
        return []
    tree, described = found
    CorpusError.raise_any("The tree", tree.faults)
    entries, blind, clean = [], 0, 0
    for clip, attributes in zip(tree.clips, described, strict=True):
        if clip.split == Split.SUPPLEMENTAL and clip.label != "noise":
            clean += 1
        elif not clip.label:
            blind += 1
        else:
            entries.append(Entry(clip.path, _columns(clip, attributes), clip.path))
    if blind:
        log.warning(
            "Left out: %s with no label. To use them, add the ground truth as --corpus truth=DIR.",
            counted(blind, "blind test clip"),
        )
    if clean:
        log.warning("Left out: %s. Only those of noise alone are used.", counted(clean, "supplemental clip"))
    return entries


def _ground_truth(corpus: Corpus, tree: Tree) -> Path | None:
    is_blind = any(clip.split == Split.TEST and not clip.label for clip in tree.clips)
    return next(filter(has_ground_truth, corpus.roots.values()), None) if is_blind else None


def _columns(clip: TreeClip, attributes: dict[str, str]) -> dict[str, str]:
    """A take is named for its place in the tree, so that the plan is the same however the tree is packed."""
    columns = {"machine": clip.machine, "label": clip.label, "take": own_take(clip.folder, clip.stem)}
    if clip.label == "noise":
        return columns | {"noise": Split.SUPPLEMENTAL.value}
    # The clips of a take that the ground truth names were mixed one by one, so here they are a series.
    series, take = clip.series_and_take
    if series or is_told(take):
        columns[SERIES] = series or take
    taken = (*COLUMNS, *PLACE_COLUMNS)
    own = {f"{name}_id" if name in taken else name: value for name, value in attributes.items()}
    return columns | dict(zip(PLACE_COLUMNS, (clip.section, clip.role, clip.split), strict=True)) | own
