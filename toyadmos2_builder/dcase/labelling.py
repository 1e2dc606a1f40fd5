"""Give a tree's blind test clips the labels, domains and attributes that the ground truth reveals."""

from dataclasses import replace
from pathlib import Path

from toyadmos2_builder.base.errors import Fault, Location
from toyadmos2_builder.dcase.ground_truth import Truth, read_ground_truth, revealed_attributes
from toyadmos2_builder.dcase.names import clip_key
from toyadmos2_builder.dcase.tree import Tree, TreeClip, stated
from toyadmos2_builder.task.words import Split


def labelled(tree: Tree, ground_truth: Path) -> Tree:
    """The tree with what the ground truth tells. A blind clip that it lacks, or a name that it denies, is a fault.

    Raises:
        ScoreError: as `read_ground_truth` does.
        TableError: a file cannot be read.
    """
    truths = read_ground_truth(ground_truth)[1]
    known, revealed = {truth.key: truth for truth in truths}, revealed_attributes(ground_truth, truths)
    clips, faults, used = [], [], set()
    for clip in tree.clips:
        key = clip_key(clip.machine, clip.section, clip.stem)
        truth = known.get(key) if clip.split == Split.TEST else None
        if cause := _unfit(clip, truth, ground_truth):
            faults.append(Location(clip.path).fault(cause))
        elif truth is None:
            clips.append(clip)
        else:
            attributes = clip.attributes or max(map(stated, revealed.get(key, ())), key=len, default="")
            label, role = "anomaly" if truth.anomaly else "normal", clip.role or truth.role
            clips.append(
                clip._replace(label=label, role=role, attributes=attributes, unit=truth.unit, noise=truth.noise)
            )
        used |= {key} if truth else set()
    if not used:
        example = f", such as {truths[0].machine}/{truths[0].name}" if truths else ""
        text = f"none of its clips{example}, is in the tree. Give the ground truth of this tree, or none"
        faults.insert(0, Fault(text, Location(str(ground_truth))))
    sections = {key[:2] for key in used}
    absent = [f"{it.machine}/{it.name}" for it in truths if it.key[:2] in sections and it.key not in used]
    return replace(tree, clips=clips, faults=[*tree.faults, *faults], absent=absent)


def _unfit(clip: TreeClip, truth: Truth | None, folder: Path) -> str | None:
    if truth is None:
        is_blind = clip.split == Split.TEST and not clip.label
        return f"it has no label in {folder}. Give the whole ground truth of this tree" if is_blind else None
    for own, other in ((clip.label, "anomaly" if truth.anomaly else "normal"), (clip.role, truth.role)):
        if own and other and own != other:
            return f"its name says {own}, and {folder} says {other}. Give the ground truth of this tree"
    if not (clip.role or truth.role):
        return f"it has no domain in {folder}. Add the evaluator's ground_truth_domain/ to that folder"
    return None
