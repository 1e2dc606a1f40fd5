"""All that a tree tells of its clips: by their names, its ground truth and its attribute files."""

from collections.abc import Callable, Iterable
from pathlib import Path

from toyadmos2_builder.dcase.attributes import attributes_of
from toyadmos2_builder.dcase.labelling import labelled
from toyadmos2_builder.dcase.tree import Tree, describe_tree


def read_tree(
    paths: Iterable[str], root: str, read: Callable[[str], bytes], ground_truth_of: Callable[[Tree], Path | None]
) -> tuple[Tree, list[dict[str, str]]] | None:
    """The tree among some paths, if there is one, and the attributes of each of its clips.

    Args:
        paths: as `describe_tree` takes them, and `root` likewise.
        read: gives the bytes at one of the paths.

    Raises:
        BuilderError: the ground truth or an attribute file cannot be read.
    """
    if (tree := describe_tree(paths, root, lambda one, other: read(one) == read(other))) is None:
        return None
    if (ground_truth := ground_truth_of(tree)) is not None:
        tree = labelled(tree, ground_truth)
    return tree, attributes_of(tree, read)
