"""Is the manifest well formed? Its schema, hashes, values and paths, and the clips that its SNRs share."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.checks.findings import Finding, found
from toyadmos2_builder.checks.rows import Rows, encode, first_with_key
from toyadmos2_builder.manifest import identity
from toyadmos2_builder.manifest.layout import snr_label, unsafe_paths
from toyadmos2_builder.manifest.schema import schema_faults
from toyadmos2_builder.manifest.store import Manifest

_CHOICES = {"role": ("source", "target"), "split": ("train", "test"), "label": ("normal", "anomaly")}
_POSITIVE = (
    *("sample_rate", "frames", "source_frames", "source_rate", "noise_frames", "noise_rate"),
    *("level_rms", "noise_rms", "peak_scale"),
)
_NOT_NEGATIVE = ("rms", "start", "noise_start", "signal_rms", "signal_peak", "signal_gain", "noise_gain")
_NOISE_LISTS = ("noise_recording", "noise_channel", "noise_sha256")
_NOISE_NUMBERS = ("noise_start", "noise_frames", "noise_rate", "noise_rms")
_SAME_AT_EVERY_SNR = ("domain", "split", "label", "damage", "take", "recording_sha256", "channel", "start", "frames")
_SAME_AT_NOISY_SNRS = ("noise_sha256", "noise_channel", "noise_start")


def check_schema(manifest: Manifest) -> Iterator[Finding]:
    """Find what would keep the other checks from reading the table."""
    faults = schema_faults(manifest.table)
    try:
        manifest.table.validate(full=True)
    except pa.ArrowInvalid as error:
        faults.append(str(error))
    if not len(manifest.table):
        faults.append("it has no rows")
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


def check_values(rows: Rows) -> Iterator[Finding]:
    """Find values that have the right type, but that no build could have written."""
    for name, marks, expected in _value_rules(rows):
        yield from rows.finding(
            "bad-value",
            marks,
            f"Column {name} should be {expected}",
            lambda row, name=name: repr(rows.at(name, row)),  # type: ignore[misc]
        )


def _value_rules(rows: Rows) -> Iterator[tuple[str, np.ndarray, str]]:
    for name, choices in _CHOICES.items():
        yield name, ~rows.has(name, *choices), " or ".join(choices)
    for name in ("clip_id", "machine", "section", "domain", "take"):
        yield name, rows.has(name, ""), "text that is not empty"
    for name in ("sha256", "recording_sha256", "noise_sha256"):
        yield name, rows.marked(name, _not_a_hash), "a SHA-256 in lower-case hexadecimal"
    for name in (*_POSITIVE, *_NOT_NEGATIVE):
        numbers = rows.numbers(name)
        fits = np.isfinite(numbers) & (numbers > 0 if name in _POSITIVE else numbers >= 0)
        yield name, rows.present(name) & ~fits, "a number above 0" if name in _POSITIVE else "a number of 0 or more"
    for name in ("snr_db", "snr_offset_db"):
        yield name, rows.present(name) & ~np.isfinite(rows.numbers(name)), "a finite number"
    yield "peak_scale", rows.numbers("peak_scale") > 1, "at most 1"

    channels, noisy = rows.lengths("channel"), rows.present("snr_db")
    yield "channel", channels == 0, "a list of one or more channels"
    for name in ("channel", "noise_channel"):
        yield name, rows.marked(name, lambda values: pc.less(values.fill_null(0), 1)), "counted from 1"
    for name in ("recording", "recording_sha256", *_NOISE_LISTS):
        wanted = channels * noisy if name in _NOISE_LISTS else channels
        wrong = (rows.lengths(name) != wanted) | rows.marked(name, pc.is_null)
        yield name, wrong, "a list with an item per channel" + (", or null when clean" if name in _NOISE_LISTS else "")
    for name in (*_NOISE_NUMBERS, "noise_take"):
        yield name, rows.present(name) != noisy, "stated in noisy rows, and null in clean ones"
    yield "level_rms", noisy & ~rows.present("level_rms"), "stated in noisy rows"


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
    for name in ("recording", "noise_recording"):
        yield from rows.finding(
            "unsafe-path",
            rows.marked(name, _leaves_corpus),
            f"Paths in column {name} are not inside the corpus",
            lambda row, name=name: repr(rows.at(name, row)),  # type: ignore[misc]
        )


def _leaves_corpus(paths: pa.Array) -> pa.Array:
    """Mark paths that are absolute or step upward. Unlike a benchmark's, a corpus's names need not be portable."""
    return pc.match_substring_regex(paths, r"^([A-Za-z]:)?[/\\]|(^|[/\\])\.\.([/\\]|$)|^$")


def check_shared_clips(rows: Rows) -> Iterator[Finding]:
    """Each clip must be at every SNR once, cut from the same recording and mixed with the same noise."""
    clip, snrs = rows.key("machine", "clip_id"), rows.values("snr_db").to_pylist()
    placed = rows.key("machine", "clip_id", "snr_db")
    uneven = (np.bincount(clip)[clip] != len(snrs)) | (np.bincount(placed)[placed] > 1)

    def where(row: int) -> str:
        return "it is at " + ", ".join(snr_label(snrs[code]) for code in rows.codes("snr_db")[clip == clip[row]][:12])

    yield from rows.finding("unshared-clips", uneven, "Clips are not at every SNR exactly once", where)
    for names, among in ((_SAME_AT_EVERY_SNR, ~uneven), (_SAME_AT_NOISY_SNRS, ~uneven & rows.present("snr_db"))):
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
