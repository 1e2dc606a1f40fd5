"""Catalog a published DCASE tree, so that a spec can make a variant of it."""

import posixpath
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from toyadmos2_builder.base.errors import CorpusError, counted
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.corpus.described import Entry
from toyadmos2_builder.corpus.files import Corpus
from toyadmos2_builder.corpus.index import read_corpus_file
from toyadmos2_builder.corpus.model import COLUMNS, SPLIT
from toyadmos2_builder.dcase.attributes import attributes_of
from toyadmos2_builder.dcase.labelling import labelled
from toyadmos2_builder.dcase.tree import Tree, TreeClip, describe_tree
from toyadmos2_builder.task.evidence import SERIES
from toyadmos2_builder.task.words import Split

ORIGIN = "DCASE names"
#: The columns that say where a clip was published.
PLACE_COLUMNS = ("section", "domain", SPLIT)
_GROUND_TRUTH = ("ground_truth_data", "eval_data_list.csv")


def tree_entries(corpus: Corpus, paths: Sequence[str]) -> list[Entry]:
    """An entry for each labelled clip of the tree among `paths`, if there is one, and for its clips of noise alone.

    Blind clips are left out, unless a root of the corpus is their ground truth. So are supplemental clips of the
    machine, which lack the noise that all the others have.

    Raises:
        CorpusError: a file of the tree is misnamed or misplaced, or the ground truth is another tree's.
    """
    read, root = partial(read_corpus_file, corpus), corpus.roots.get("", Path())
    tree = describe_tree(paths, root.stem if root.is_file() else root.name, lambda one, other: read(one) == read(other))
    if tree is None:
        return []
    tree = _with_ground_truth(tree, corpus)
    CorpusError.raise_any("The tree", tree.faults)
    entries, blind, clean = [], 0, 0
    for clip, attributes in zip(tree.clips, attributes_of(tree, read), strict=True):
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


def _with_ground_truth(tree: Tree, corpus: Corpus) -> Tree:
    for root in corpus.roots.values():
        if any((root / name).exists() for name in _GROUND_TRUTH) and any(not it.label for it in tree.clips):
            return labelled(tree, root)
    return tree


def _columns(clip: TreeClip, attributes: dict[str, str]) -> dict[str, str]:
    """A take is named for its place in the tree, so that the plan is the same however the tree is packed."""
    columns = {"machine": clip.machine, "label": clip.label, "take": posixpath.join(clip.folder, clip.stem)}
    if clip.label == "noise":
        return columns | {"noise": Split.SUPPLEMENTAL.value}
    taken = (*COLUMNS, *PLACE_COLUMNS, SERIES)
    own = {f"{name}_id" if name in taken else name: value for name, value in attributes.items()}
    return columns | dict(zip(PLACE_COLUMNS, (clip.section, clip.role, clip.split), strict=True)) | own
