"""The manifest of a tree. Each clip is one whole recording at a gain of 1, since a tree has only the mixtures."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from toyadmos2_builder.audio.copies import find_copies
from toyadmos2_builder.audio.cues import CUE_NAMES
from toyadmos2_builder.audio.likeness import likeness
from toyadmos2_builder.benchmark.manifest.parts import NOISE, SIGNAL
from toyadmos2_builder.benchmark.manifest.schema import (
    COPY_OF,
    CUE_PREFIX,
    LIKENESS_COLUMNS,
    manifest_schema,
)
from toyadmos2_builder.benchmark.manifest.store import Manifest
from toyadmos2_builder.dcase.names import clip_stem
from toyadmos2_builder.dcase.tree import is_told, own_take
from toyadmos2_builder.importing.clips import ListedClip
from toyadmos2_builder.importing.hearing import HeardClip
from toyadmos2_builder.importing.listing import ListedTree
from toyadmos2_builder.spec.load import load_spec
from toyadmos2_builder.task.columns import ATTRIBUTE_PREFIX, TREE_PATH
from toyadmos2_builder.task.evidence import SERIES
from toyadmos2_builder.task.words import SIDE, Split

_Row = dict[str, Any]


def manifest_of(tree: ListedTree, heard: Sequence[HeardClip]) -> Manifest:
    """`heard` has an item for each of the tree's clips."""
    machines: dict[str, list[tuple[ListedClip, HeardClip]]] = {}
    for clip, own in sorted(zip(tree.clips, heard, strict=True), key=lambda pair: pair[0].path):
        machines.setdefault(clip.machine, []).append((clip, own))
    attributes = {ATTRIBUTE_PREFIX + name for clip in tree.clips for name in clip.attributes}
    schema = manifest_schema({TREE_PATH, *attributes, *LIKENESS_COLUMNS, *(CUE_PREFIX + name for name in CUE_NAMES)})
    table = pa.concat_tables(pa.Table.from_pylist(_rows(own), schema) for own in machines.values())
    untold = {SIDE[clip.split] for clip in tree.clips if not _tells_unit(clip)}
    metadata = {
        "origin": "import",
        "spec": _settings(tree, heard),
        "libraries": {},
        "levels": {},
        "units_untold": sorted(untold),
    }
    return Manifest.seal(table, metadata)


def _tells_unit(clip: ListedClip) -> bool:
    """An export of an import has takes that are only its clips' names. Noise alone has no take to tell."""
    return SERIES in clip.attributes or clip.label == "noise" or is_told(clip.take)


def _settings(tree: ListedTree, heard: Sequence[HeardClip]) -> Any:
    audio = {
        "sample_rate": heard[0].rate,
        "bits": max(own.bits for own in heard),
        "channels": "stack" if any(own.channels > 1 for own in heard) else "separate",
    }
    data = {"spec_version": 1, "name": tree.name, "tree": tree.layout, "audio": audio, "mix": {"snr_db": ["clean"]}}
    return load_spec({**data, "split_by": "take"}, origin=str(tree.roots[0])).data


def _rows(clips: Sequence[tuple[ListedClip, HeardClip]]) -> list[_Row]:
    """The rows of one machine."""
    rows, takes = [], dict[tuple[str, str], str]()
    for clip, own in clips:
        # A name may be in several folders. Clips of digital silence are all alike without being one take.
        name = own_take(clip.tree_path.split("/")[-2], clip_stem(clip.tree_path))
        take = clip.take or (takes.setdefault((SIDE[clip.split], own.sha256), name) if own.peak else name)
        rows.append(_row(clip, own, take))
    heard = [own for _, own in clips]
    _note_copies(rows, heard)
    if tests := [at for at, row in enumerate(rows) if row["split"] == Split.TEST]:
        alike = likeness([heard[at].words[0] for at in tests])
        for at, *figures in zip(tests, *alike, strict=True):
            rows[at] |= dict(zip(LIKENESS_COLUMNS, map(float, figures), strict=True))
    return rows


def _row(clip: ListedClip, own: HeardClip, take: str) -> _Row:
    return {
        **{name: getattr(clip, name) for name in ("path", "machine", "section", "domain", "role", "split", "label")},
        **{name: getattr(own, name) for name in ("frames", "channels", "bits", "rms", "sha256")},
        TREE_PATH: clip.tree_path,
        "clip_id": clip.tree_path.rpartition("/")[2],
        "sample_rate": own.rate,
        "damage": clip.damage or None,
        "snr_offset_db": 0.0,
        "peak_scale": 1.0,
        "signal_peak": own.peak,
        SIGNAL.recording: [clip.recording] * own.channels,
        SIGNAL.channel: list(range(1, own.channels + 1)),
        SIGNAL.sha256: [own.recording_sha256] * own.channels,
        SIGNAL.offset: [0.0] * own.channels,
        SIGNAL.take: take,
        SIGNAL.start: 0,
        SIGNAL.frames: own.frames,
        SIGNAL.rate: own.rate,
        SIGNAL.rms: own.rms,
        SIGNAL.gain: 1.0,
        NOISE.take: clip.noise_take or None,
        NOISE.gain: 0.0,
        **{CUE_PREFIX + name: figure for name, figure in zip(CUE_NAMES, own.cues, strict=True)},
        **{ATTRIBUTE_PREFIX + name: value for name, value in clip.attributes.items()},
    }


def _note_copies(rows: Sequence[_Row], heard: Sequence[HeardClip]) -> None:
    """The manifest keeps what was heard, so that a leak shows in every verdict, with or without the audio."""
    owners = [at for at, own in enumerate(heard) for _ in own.words]
    is_test = [rows[at]["split"] == Split.TEST for at in owners]
    trained: dict[str, str] = {}
    for match in find_copies([words for own in heard for words in own.words], is_test):
        train, test = (rows[owners[at]] for at in sorted((match.first, match.second), key=is_test.__getitem__))
        trained.setdefault(test["sha256"], train["path"])
    for row in (row for row in rows if row["split"] == Split.TEST):
        row[COPY_OF] = trained.get(row["sha256"])
