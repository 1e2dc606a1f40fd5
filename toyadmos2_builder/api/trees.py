"""Hear and check a published tree where it lies, for `validate` and for `import`."""

from collections.abc import Iterator
from dataclasses import replace

from toyadmos2_builder.base.errors import counted
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.benchmark.manifest.store import Manifest
from toyadmos2_builder.checks.findings import Finding, Validation, found
from toyadmos2_builder.checks.validate.run import validate_tree
from toyadmos2_builder.importing.describing import manifest_of
from toyadmos2_builder.importing.hearing import HeardClip, hear_all
from toyadmos2_builder.importing.listing import ListedTree, refuse_faults
from toyadmos2_builder.spec.model import SpecSource


def hear_tree(tree: ListedTree, workers: int | Workers | None) -> tuple[Manifest, list[HeardClip]]:
    """The manifest that an import would write. Raises `TreeError` if clips are damaged, or their rates differ."""
    heard, faults = hear_all(tree.clips, workers)
    refuse_faults(tree.shown, faults)
    return manifest_of(tree, heard), heard


def validate_heard(
    tree: ListedTree, manifest: Manifest, *, spec: SpecSource | None = None, strict: bool = False
) -> Validation:
    """Findings name the tree's own files."""
    files = {clip.path: clip.file for clip in tree.clips}
    validation = validate_tree(manifest, files, list(_of_files(tree)), spec=spec)
    return replace(validation, path=tree.shown, strict=strict)


def _of_files(tree: ListedTree) -> Iterator[Finding]:
    if strays := tree.strays:
        yield found(
            "stray-file", f"Files are no part of the tree, and are left out ({counted(len(strays), 'file')}).", strays
        )
    if absent := tree.absent:
        yield found(
            "absent-clips",
            f"The ground truth lists clips that the tree lacks ({counted(len(absent), 'clip')}).",
            absent,
        )
