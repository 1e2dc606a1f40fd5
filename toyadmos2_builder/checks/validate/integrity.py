"""Is the manifest well formed? Its schema, hashes, values and paths, and the clips that its SNRs share."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.audio.wav import BITS
from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.base.files import OUTSIDE_PATH, UNSAFE_PATH
from toyadmos2_builder.benchmark.layout import unsafe_paths
from toyadmos2_builder.benchmark.manifest import identity
from toyadmos2_builder.benchmark.manifest.parts import NOISE, SIGNAL, noises_in, parts_in
from toyadmos2_builder.benchmark.manifest.schema import CUE_PREFIX, schema_faults
from toyadmos2_builder.benchmark.manifest.store import ORIGINS, Manifest
from toyadmos2_builder.checks.findings import Finding, found
from toyadmos2_builder.checks.rows import Rows, encode, first_with_key
from toyadmos2_builder.checks.validate.parts import ValueRule, part_rules
from toyadmos2_builder.task.columns import TREE_PATH
from toyadmos2_builder.task.snr import Snr
from toyadmos2_builder.task.words import CLIP_LABELS, ROLES, UNKNOWN, Split

_CHOICES: dict[str, tuple[object, ...]] = {"role": ROLES, "split": tuple(Split), "label": CLIP_LABELS, "bits": BITS}
_SAME_AT_EVERY_SNR = (
    "domain",
    "split",
    "label",
    "damage",
    "frames",
    SIGNAL.take,
    SIGNAL.sha256,
    SIGNAL.channel,
    SIGNAL.start,
    SIGNAL.effects,
    "microphone_effects",
    "snr_offset_db",
)


def check_schema(manifest: Manifest) -> Iterator[Finding]:
    """Find what would keep the other checks from reading the table."""
    faults = schema_faults(manifest.table)
    try:
        manifest.table.validate(full=True)
    except pa.ArrowInvalid as error:
        faults.append(str(error))
    if not len(manifest.table):
        faults.append("it has no rows")
    origin = manifest.metadata.get("origin")
    if origin not in ORIGINS or (origin == "spec" and "workbook" in manifest.metadata["spec"]):
        faults.append(f"the metadata's origin is {origin!r}, not the one of {listing(ORIGINS)} that fits its spec")
    if len({manifest.is_imported, "tree" in manifest.metadata["spec"], TREE_PATH in manifest.table.column_names}) > 1:
        faults.append(
            f"the metadata's origin is {origin!r}, but an import, and nothing else, has a tree and {TREE_PATH}"
        )
    withheld = manifest.metadata.get("withheld", [])
    if not isinstance(withheld, list) or not all(split in _CHOICES["split"] for split in withheld):
        faults.append(f"the metadata's withheld is {withheld!r}, not a list of splits")
    for machine, level in manifest.metadata["levels"].items():
        if not (isinstance(level, dict) and isinstance(level.get("rms"), float) and math.isfinite(level["rms"])):
            faults.append(f"the metadata's level of {machine} is {level!r}, which has no number under rms")
    if faults:
        yield found("schema", "The manifest breaks its schema.", faults)


def check_hashes(manifest: Manifest) -> Iterator[Finding]:
    table = identity.in_path_order(manifest.table)
    if identity.checksum(table, manifest.metadata) != manifest.metadata["checksum"]:
        yield found("checksum", "The checksum does not match: the manifest was changed after it was written.")
    if (actual := identity.content_id(table)) != manifest.content_id:
        yield found("content-id", f"The stated content id is {manifest.content_id}, but the rows give {actual}.")


def check_values(rows: Rows, metadata: Mapping[str, Any]) -> Iterator[Finding]:
    """Find values that have the right type, but that no build could have written."""
    for name, marks, expected in _value_rules(rows, metadata):
        yield from rows.finding(
            "bad-value",
            marks,
            f"Column {name} should be {expected}",
            lambda row, name=name: repr(rows.at(name, row)),  # type: ignore[misc]
        )


def _value_rules(rows: Rows, metadata: Mapping[str, Any]) -> Iterator[ValueRule]:
    parts, noisy = parts_in(rows.table.column_names), rows.present("snr_db")
    yield from _choice_rules(rows)
    for name in ("clip_id", "machine", "section", "domain", "take"):
        yield name, rows.has(name, ""), "text that is not empty"
    for name in ("sha256", *(part.sha256 for part in parts)):
        yield name, rows.marked(name, _not_a_hash), "a SHA-256 in lower-case hexadecimal"
    positive = ["sample_rate", "frames", "channels", "level_rms", "peak_scale", *(part.rms for part in parts[1:])]
    positive += [name for part in parts for name in (part.frames, part.rate)]
    for name in (
        *positive,
        "rms",
        "signal_peak",
        SIGNAL.rms,
        *(it for part in parts for it in (part.start, part.gain)),
    ):
        numbers = rows.numbers(name)
        fits = np.isfinite(numbers) & (numbers > 0 if name in positive else numbers >= 0)
        yield name, rows.present(name) & ~fits, "a number above 0" if name in positive else "a number of 0 or more"
    for name in (name for name in rows.table.column_names if name.startswith(CUE_PREFIX)):
        yield name, rows.present(name) & ~np.isfinite(rows.numbers(name)), "a finite number"
    for name in ("snr_db", "snr_offset_db", *(part.offset for part in parts)):
        yield name, rows.marked(name, lambda values: pc.invert(pc.is_finite(values))), "a finite number"
    yield "peak_scale", rows.numbers("peak_scale") > 1, "at most 1"
    yield "level_rms", noisy & ~rows.present("level_rms"), "stated in noisy rows"
    # An export's ground truth names the noise takes of mixtures, of which nothing else is known.
    yield from (rule for rule in part_rules(rows, metadata) if not (rows.is_imported and rule[0] == NOISE.take))


def _choice_rules(rows: Rows) -> Iterator[ValueRule]:
    is_blind = rows.has("label", UNKNOWN) & ~rows.has("split", Split.TRAIN) & rows.is_imported
    excused = {
        "label": is_blind | (rows.has("label", "noise") & rows.has("split", Split.SUPPLEMENTAL)),
        "role": is_blind & rows.has("role", UNKNOWN),
    }
    for name, choices in _CHOICES.items():
        yield name, ~(rows.has(name, *choices) | excused.get(name, False)), " or ".join(map(str, choices))


def _not_a_hash(values: pa.Array) -> pa.Array:
    return pc.invert(pc.match_substring_regex(values, "^[0-9a-f]{64}$"))


def check_paths(rows: Rows) -> Iterator[Finding]:
    paths = rows.table["path"]
    first = first_with_key(encode(pc.utf8_lower(paths))[0])
    yield from rows.finding(
        "repeated-path",
        first != np.arange(len(rows)),
        "Paths are repeated, or differ only in letter case",
        lambda row: f"an earlier row has {rows.at('path', first[row])}",
    )
    yield from rows.finding("unsafe-path", unsafe_paths(paths).to_numpy(), "Paths are not WAVs inside audio/")
    if rows.is_imported:
        unsafe = rows.marked(TREE_PATH, lambda paths: pc.match_substring_regex(paths, UNSAFE_PATH))
        yield from rows.finding("unsafe-path", unsafe, f"Paths in column {TREE_PATH} are not inside the tree")
    for name in (part.recording for part in parts_in(rows.table.column_names)):
        yield from rows.finding(
            "unsafe-path",
            rows.marked(name, lambda paths: pc.match_substring_regex(paths, OUTSIDE_PATH)),
            f"Paths in column {name} are not inside the corpus",
            lambda row, name=name: repr(rows.at(name, row)),  # type: ignore[misc]
        )


def check_shared_clips(rows: Rows) -> Iterator[Finding]:
    """Each clip must be at every SNR once, cut from the same recording and mixed with the same noise.

    A clip of noise alone is at every SNR but clean.
    """
    # In 2020 a training clip and a test clip have one name.
    name = TREE_PATH if rows.is_imported else "clip_id"
    clip, snrs = rows.key("machine", name), rows.values("snr_db").to_pylist()
    placed = rows.key("machine", name, "snr_db")
    expected = len(snrs) - (~rows.present(SIGNAL.recording) & (None in snrs))
    uneven = (np.bincount(clip)[clip] != expected) | (np.bincount(placed)[placed] > 1)

    def where(row: int) -> str:
        return "it is at " + ", ".join(str(Snr.of(snrs[code])) for code in rows.codes("snr_db")[clip == clip[row]][:12])

    yield from rows.finding("unshared-clips", uneven, "Clips are not at every SNR exactly once", where)
    noises = tuple(
        name for it in noises_in(rows.table.column_names) for name in (it.sha256, it.channel, it.start, it.effects)
    )
    for names, among in ((_SAME_AT_EVERY_SNR, ~uneven), (noises, ~uneven & rows.present("snr_db"))):
        if among.any() and len(snrs) > 1:
            yield from _differing(rows, names, among, first_with_key(clip, among))


def _differing(rows: Rows, names: tuple[str, ...], among: np.ndarray, first: np.ndarray) -> Iterator[Finding]:
    differs = {name: among & ((key := rows.key(name)) != key[first]) for name in names}
    yield from rows.finding(
        "unshared-clips",
        np.any(list(differs.values()), axis=0),
        "Clips differ from one SNR to another",
        lambda row: (
            f"{', '.join(name for name in names if differs[name][row])} not as in {rows.at('path', first[row])}"
        ),
    )
