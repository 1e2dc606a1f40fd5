"""List a tree's clips, in folders or in zip archives, with all that is told of each. No audio is read here."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.base.errors import Fault, counted
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.benchmark.layout import MANIFEST
from toyadmos2_builder.corpus.archives import why_packed
from toyadmos2_builder.corpus.audiofolder import AUDIOFOLDER, tables_in
from toyadmos2_builder.corpus.files import Corpus
from toyadmos2_builder.corpus.index import read_bytes
from toyadmos2_builder.dcase.reading import read_tree
from toyadmos2_builder.dcase.tree import TreeClip, TreeError
from toyadmos2_builder.importing import audiofolder
from toyadmos2_builder.importing.clips import ListedClip
from toyadmos2_builder.spec.rules import MAX_ROWS
from toyadmos2_builder.task.evidence import SERIES
from toyadmos2_builder.task.words import UNKNOWN


class NoTreeError(TreeError):
    """A folder or an archive has none of the layouts."""


@dataclass(frozen=True)
class ListedTree:
    """A tree without faults in its names. `strays` and `absent` are those of `Tree`."""

    #: As the user gave it.
    shown: str
    roots: Sequence[Path]
    layout: str
    clips: Sequence[ListedClip]
    strays: Sequence[Fault]
    absent: Sequence[str] = ()

    @property
    def name(self) -> str:
        return _name(self.roots[0] if len(self.roots) == 1 else Path(os.path.commonpath(self.roots))) or "tree"


def list_tree(given: Sequence[StrPath], ground_truth: StrPath | None) -> ListedTree:
    """List one tree, which may come in several folders or archives.

    Raises:
        NoTreeError: there is no tree.
        TreeError: a clip is misnamed, lacks its label, or is there twice.
        BuilderError: an archive, an attribute file or the ground truth cannot be read.
    """
    roots = list(dict.fromkeys(map(_root, given)))
    shown, files = " and ".join(os.fspath(each) for each in given), _files(roots)
    if tables := tables_in(files):
        if ground_truth is not None:
            raise TreeError(f"{shown} is an audiofolder, which carries its labels. Leave the ground truth out.")
        clips, faults, strays = audiofolder.read_audiofolder(tables, files)
        listed = ListedTree(shown, roots, AUDIOFOLDER, clips, strays)
    else:
        truth = None if ground_truth is None else Path(ground_truth)
        if not (found := read_tree(files, _name(roots[0]), lambda path: read_bytes(files[path]), lambda _: truth)):
            raise _no_tree(shown, files)
        tree, attributes = found
        clips = [_listed(clip, files[clip.path], own) for clip, own in zip(tree.clips, attributes, strict=True)]
        listed, faults = ListedTree(shown, roots, tree.layout, clips, tree.strays, tree.absent), list(tree.faults)
    refuse_faults(shown, faults)
    if not 0 < len(clips) <= MAX_ROWS:
        raise TreeError(f"{shown} has {counted(len(clips), 'clip')}; expected 1 to {MAX_ROWS:,}. Give one machine.")
    return listed


def refuse_faults(tree: str, faults: Sequence[Fault]) -> None:
    if faults:
        sentences = (fault._replace(text=fault.text.removesuffix(".") + ".") for fault in faults)
        raise TreeError(f"{tree} cannot be read as a benchmark ({counted(len(faults), 'fault')}):", sentences, shown=20)


def _root(given: StrPath) -> Path:
    root = Path(os.path.abspath(os.path.expanduser(given)))
    if (root / MANIFEST).is_file():
        raise TreeError(f"{given} is a benchmark already, and needs no import. Give a tree as it was published.")
    if not os.fspath(given) or not root.exists():
        raise NoTreeError(f"{os.fspath(given)!r} does not exist. Give a tree's folder, or its zip archives.")
    if not root.is_dir() and root.suffix.lower() != ".zip":
        cause = why_packed(root.name) or "it is neither a folder nor a zip archive. Give the tree's folder."
        raise NoTreeError(f"{given}: {cause}")
    return root


def _name(root: Path) -> str:
    return (root.stem if root.is_file() else root.name).strip()


def _files(roots: Sequence[Path]) -> dict[str, Source]:
    """Unpacked files come first, because they can be linked. With several roots, paths are whole."""
    files: dict[str, Source] = {}
    for root in roots:
        corpus, above = Corpus.open(root), f"{root.with_name(_name(root)).as_posix()}/" if len(roots) > 1 else ""
        files |= {above + path: corpus.source(path) for path in corpus.files}
    return dict(sorted(files.items(), key=lambda item: item[1].member is not None))


def _no_tree(shown: str, files: Mapping[str, Source]) -> NoTreeError:
    packed = next((f" It has {path}, but {why}" for path in files if (why := why_packed(path))), "")
    return NoTreeError(
        f"{shown} has no clips named as DCASE names them, such as fan/train/section_00_source_train_normal_0000.wav "
        f"or fan/test/normal_id_00_00000000.wav.{packed} Give a tree's root, or one machine's folder. For recordings "
        "that are not split yet, run `toyadmos2 init`."
    )


def _listed(clip: TreeClip, source: Source, attributes: Mapping[str, str]) -> ListedClip:
    role = clip.role or UNKNOWN
    # The ground truth of our own exports names each clip's unit and noise take.
    series, take = clip.series_and_take
    return ListedClip(
        file=clip.path,
        source=source,
        tree_path=clip.tree_path,
        recording=f"{clip.machine}/{clip.folder}/{clip.name}",
        place=clip.tree_path.partition("/")[2],
        machine=clip.machine,
        section=clip.section,
        domain=f"{role}_{clip.section}",
        role=role,
        split=clip.split,
        label=clip.label or UNKNOWN,
        attributes={SERIES: series, **attributes} if series else attributes,
        take=take,
        noise_take=clip.noise.partition("/")[2],
    )
