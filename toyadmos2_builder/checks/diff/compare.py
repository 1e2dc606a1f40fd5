"""What changed between two versions of a benchmark, why, and what that means for scores and the version number."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.base.errors import ManifestError, counted, listing
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.benchmark.manifest.effects import effects_columns, responses_in, rooms_in
from toyadmos2_builder.benchmark.manifest.parts import SIGNAL, parts_in
from toyadmos2_builder.benchmark.manifest.store import Manifest, table_cells
from toyadmos2_builder.benchmark.model import Benchmark, load
from toyadmos2_builder.checks.diff.comparability import Comparison, compare_scores
from toyadmos2_builder.checks.rows import Rows, combine, first_with_key
from toyadmos2_builder.checks.validate.integrity import check_schema
from toyadmos2_builder.spec.changes import KeyChange, spec_changes
from toyadmos2_builder.task.columns import ATTRIBUTE_PREFIX

VersionPart = Literal["major", "minor", "patch", "none"]

_PARTS: tuple[VersionPart, ...] = ("major", "minor", "patch", "none")
_SOUND = ("sha256", "sample_rate", "frames")
_DESCRIPTION = ("machine", "section", "domain", "role", "split", "label", "damage", "take")


@dataclass(frozen=True)
class Diff:
    """The differences from benchmark A to benchmark B. Clips are matched by path, so each SNR counts."""

    content_ids: tuple[str, str]
    versions: tuple[str, str]
    added: tuple[str, ...]
    removed: tuple[str, ...]
    #: Paths whose samples differ.
    changed: tuple[str, ...]
    #: Paths with the same samples, but another place in the task, take or attribute.
    relabelled: tuple[str, ...]
    unchanged: int
    #: Every key in which the specs differ, and those of them that can have changed these clips.
    spec_changes: tuple[KeyChange, ...]
    spec_causes: tuple[KeyChange, ...]
    #: Causes outside the spec, as sentences: the corpus, or libraries.
    other_causes: tuple[str, ...]
    scores: tuple[Comparison, ...]
    #: Splits that either side withholds. They are left out of everything above.
    withheld: tuple[str, ...]
    should_rise: VersionPart

    @property
    def scores_compare(self) -> bool:
        """Whether every score on A is also that score on B."""
        return all(each.verdict in ("yes", "only in B") for each in self.scores)

    @property
    def did_rise(self) -> VersionPart | None:
        """The first part of the version that rose. None if it fell, or is not numbers such as 1.2.0."""
        before, after = map(_numbers, self.versions)
        if self.versions[0] == self.versions[1]:
            return "none"
        if before is None or after is None or after < before:
            return None
        return next((part for part, old, new in zip(_PARTS, before, after, strict=False) if new > old), "none")

    @property
    def version_ok(self) -> bool:
        """Whether the version rose by as much as it should have, or more."""
        return self.did_rise is not None and _PARTS.index(self.did_rise) <= _PARTS.index(self.should_rise)

    @property
    def suggested_version(self) -> str | None:
        """A's version, risen as it should be. None if it is not numbers."""
        numbers, place = _numbers(self.versions[0]), _PARTS.index(self.should_rise)
        if numbers is None:
            return None
        return ".".join(str(n if index < place else n + 1 if index == place else 0) for index, n in enumerate(numbers))

    def as_json(self) -> dict[str, Any]:
        return {
            "format_version": 1,
            "content_ids": list(self.content_ids),
            "clips": {
                **{name: list(getattr(self, name)) for name in ("added", "removed", "changed", "relabelled")},
                "unchanged": self.unchanged,
            },
            "spec_changes": [
                {"key": change.key, "a": change.before, "b": change.after, "cause": change in self.spec_causes}
                for change in self.spec_changes
            ],
            "other_causes": list(self.other_causes),
            "withheld": list(self.withheld),
            "scores_compare": self.scores_compare,
            "scores": [asdict(each) for each in self.scores],
            "version": {
                "a": self.versions[0],
                "b": self.versions[1],
                "should_rise": self.should_rise,
                "did_rise": self.did_rise,
                "suggested": self.suggested_version,
                "ok": self.version_ok,
            },
        }


def diff(a: StrPath | Benchmark, b: StrPath | Benchmark) -> Diff:
    """Compare two versions of a benchmark. No audio is read.

    Args:
        a: the earlier version, as a benchmark folder, a manifest file or a `Benchmark`.
        b: the later version, in any of the same forms.

    Returns:
        The differences. `added`, `removed`, `changed` and `relabelled` list the paths of clips, and `spec_changes`
        lists the keys that differ. `scores_compare` is true if every score on `a` also holds on `b`. `version_ok` is
        true if the version number rose by enough.

    Raises:
        ManifestError: a manifest is missing, has a newer format, or was changed after it was written.
        SpecError: the spec in a manifest is not valid.
    """
    old, new = _manifest(a), _manifest(b)
    withheld = tuple(sorted({*old.withheld, *new.withheld}))
    tables = [_without(manifest.table, withheld) for manifest in (old, new)]
    rows = Rows(pa.concat_tables(tables, promote_options="default"))
    later = np.arange(len(rows)) >= len(tables[0])
    earlier = first_with_key(rows.codes("path"), ~later)
    paired = later & (earlier >= 0)

    def differs(*names: str) -> np.ndarray:
        return paired & ((key := rows.key(*names)) != key[earlier])

    attributes = (name for name in rows.table.column_names if name.startswith(ATTRIBUTE_PREFIX))
    parts = parts_in(rows.table.column_names)
    same_draw = ~differs(SIGNAL.frames, *(name for part in parts for name in (part.sha256, part.channel, part.start)))
    changed = differs(*_SOUND)
    relabelled = differs(*_DESCRIPTION, *attributes) & ~changed
    added, removed = later & ~paired, ~later & ~rows.mask(earlier[paired])
    touched = added | removed | changed | relabelled

    keys = [change for change in spec_changes(old.spec.data, new.spec.data) if not _is_masked(change, withheld)]
    is_built = not (old.is_imported or new.is_imported)
    causes = [change for change in keys if is_built and _can_cause(change, rows, touched, added | removed)]
    explained = np.any([np.zeros(len(rows), bool), *(_reach(change, rows, old, new) for change in causes)], axis=0)
    redrawn = (added | removed | changed & ~same_draw) & ~explained
    resampled = (
        changed & same_draw & ~differs(*(part.gain for part in parts), *effects_columns(rows.table.column_names))
    )
    others = [
        *(_corpus_causes(rows, later, redrawn, relabelled & ~explained) if is_built else ()),
        *(() if is_built else _tree_causes(rows, old, new, touched)),
        *(_room_causes(old, new) if not any("scene" in change.keys for change in causes) else ()),
        *(_level_causes(old, new) if changed.any() else ()),
        *_library_causes(
            old.metadata["libraries"], new.metadata["libraries"], changed & same_draw, resampled & ~explained
        ),
    ]
    scores = compare_scores(rows, later, [table_cells(tables[0], old.spec), table_cells(tables[1], new.spec)], withheld)

    def paths(marks: np.ndarray) -> tuple[str, ...]:
        return tuple(rows.table["path"].filter(marks).to_pylist())

    described = any(change.keys != ("version",) for change in keys)
    return Diff(
        content_ids=(old.content_id, new.content_id),
        versions=(old.spec.version, new.spec.version),
        added=paths(added),
        removed=paths(removed),
        changed=paths(changed),
        relabelled=paths(relabelled),
        unchanged=int((paired & ~touched).sum()),
        spec_changes=tuple(keys),
        spec_causes=tuple(causes),
        other_causes=tuple(others),
        scores=tuple(scores),
        withheld=withheld,
        should_rise=_part_to_rise(scores, bool(touched.any()) or described),
    )


def _manifest(source: StrPath | Benchmark) -> Manifest:
    manifest = load(source).manifest
    if faults := [line for finding in check_schema(manifest) for line in finding.examples]:
        raise ManifestError(f"{source} cannot be compared:", faults, "Build it again from its spec.", shown=10)
    return manifest


def _numbers(version: str) -> tuple[int, ...] | None:
    match = re.fullmatch(r"v?(\d{1,9})(?:\.(\d{1,9}))?(?:\.(\d{1,9}))?(?:[-+].*)?", version)
    return None if match is None else tuple(int(part or 0) for part in match.groups())


def _without(table: pa.Table, splits: tuple[str, ...]) -> pa.Table:
    return table.filter(pc.invert(pc.is_in(table["split"], pa.array(splits)))) if splits else table


def _is_masked(change: KeyChange, withheld: tuple[str, ...]) -> bool:
    """A release that withholds a split also hides its seed, its `accept` and that split's counts."""
    in_split = change.keys[0] == "machines" and len(change.keys) > 3 and change.keys[3] in withheld
    return bool(withheld) and (change.keys[0] in ("seed", "train_seed", "accept") or in_split)


def _can_cause(change: KeyChange, rows: Rows, touched: np.ndarray, came_or_went: np.ndarray) -> bool:
    if change.keys[0] == "machines" and len(change.keys) > 1:
        return bool((touched & rows.has("machine", change.keys[1])).any())
    return change.steers_clips and bool((came_or_went if change.key == "mix.snr_db" else touched).any())


def _reach(change: KeyChange, rows: Rows, old: Manifest, new: Manifest) -> np.ndarray:
    """The rows that a key can have changed."""
    if change.keys[0] == "machines" and len(change.keys) > 1:
        return rows.has("machine", change.keys[1])
    if change.key == "mix.snr_db":
        return rows.has("snr_db", *(set(old.spec.snr_db) ^ set(new.spec.snr_db)))
    return np.ones(len(rows), bool)


def _corpus_causes(rows: Rows, later: np.ndarray, redrawn: np.ndarray, relabelled: np.ndarray) -> Iterator[str]:
    edited: set[str] = set()
    affected = np.zeros(len(rows), bool)
    for name, hashes in ((part.recording, part.sha256) for part in parts_in(rows.table.column_names)):
        if np.array_equal(rows.lengths(name), rows.lengths(hashes)):
            item_rows, files = rows.items(name)
            earlier = first_with_key(combine(files, rows.codes("machine")[item_rows]), ~later[item_rows])
            differs = (earlier >= 0) & (rows.codes(hashes) != rows.codes(hashes)[earlier])
            edited.update(rows.values(name).take(np.unique(files[differs])).to_pylist())
            affected[item_rows[differs]] = True
    before, after = (responses_in(rows.table.filter(side)) for side in (~later, later))
    edited.update(path for path, sha256 in before.items() if after.get(path, sha256) != sha256)
    if edited:
        yield f"The corpus: the audio of {counted(len(edited), 'recording')} differs ({listing(sorted(edited), 5)})."
    if (drawn := redrawn & ~affected).any():
        yield (
            f"The corpus: {_places(rows, drawn)} drew other recordings or noise with no change to the spec, so files "
            "were added, removed, renamed or labelled otherwise."
        )
    if relabelled.any():
        yield f"The corpus: its index or names describe the recordings of {_places(rows, relabelled)} otherwise."


def _tree_causes(rows: Rows, old: Manifest, new: Manifest, touched: np.ndarray) -> Iterator[str]:
    if old.origin != new.origin:
        yield "One was built and the other imported, so their clips have other paths."
    elif touched.any():
        yield f"The trees, or their ground truth, differ for {_places(rows, touched)}."


def _places(rows: Rows, marks: np.ndarray) -> str:
    return listing(rows.values("machine").take(np.unique(rows.codes("machine")[marks])).to_pylist(), 5)


def _room_causes(old: Manifest, new: Manifest) -> Iterator[str]:
    before, after = (set(rooms_in(it.metadata)) for it in (old, new))
    if before - after and after - before:
        yield "The simulated rooms differ, as they may with another pyroomacoustics, processor or source rate."


def _level_causes(old: Manifest, new: Manifest) -> Iterator[str]:
    if isinstance(old.spec.level, str) and isinstance(new.spec.level, str):
        for machine, level in old.metadata["levels"].items():
            if (now := new.metadata["levels"].get(machine, level))["rms"] != level["rms"]:
                yield f"The corpus: {machine}'s level for Eq. 1 went from {level['rms']:.9g} to {now['rms']:.9g}."


def _library_causes(
    old: Mapping[str, str], new: Mapping[str, str], same_draw: np.ndarray, same_gains: np.ndarray
) -> Iterator[str]:
    """A library is suspect where samples changed, but not the audio that they were made from."""
    releases = [f"{name} {old[name]} -> {new[name]}" for name in old if new.get(name, old[name]) != old[name]]
    if releases and same_draw.any():
        yield f"Libraries: {listing(releases)}."
    elif same_gains.any():
        yield "Neither sources, gains nor libraries differ, so another processor or system probably rounded otherwise."


def _part_to_rise(scores: list[Comparison], anything_differs: bool) -> VersionPart:
    if any(each.verdict in ("no", "in part", "only in A") for each in scores):
        return "major"
    if any(each.verdict == "only in B" or each.new_cells for each in scores):
        return "minor"
    return "patch" if anything_differs else "none"
