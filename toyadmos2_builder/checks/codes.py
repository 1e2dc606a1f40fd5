"""Every code that a finding can have. Specs accept codes and scripts match on them, so none ever changes."""

from typing import Literal, NamedTuple

Severity = Literal["error", "warning"]


class Code(NamedTuple):
    """How grave a finding is, and what to do about it. docs/findings.md says what each means."""

    severity: Severity
    remedy: str
    #: Whether it says that something other than a fault can tell the labels apart.
    is_shortcut: bool = False


_REBUILD = "Build the benchmark again from its spec."
_RESTORE = "Run the build or the download again to restore them."

_ERRORS = {
    "unreadable": (
        "Check the path, and fetch or build the file again. A manifest kept in Git LFS must be checked out in full."
    ),
    "format-version": "Upgrade toyadmos2-builder.",
    "schema": f"Use the file as toyadmos2 wrote it. {_REBUILD}",
    "bad-value": _REBUILD,
    "checksum": "Restore the original file, or make the change in the spec and build again.",
    "content-id": "Restore the original file, or make the change in the spec and build again.",
    "spec-invalid": "Correct the spec at the place named.",
    "spec-unmet": "Lower the counts or widen the selections. `toyadmos2 catalog` shows what the corpus has.",
    "count": _REBUILD,
    "spec-mismatch": "Build again from this spec, or undo the change to the spec.",
    "spec-file": "Build again from the edited spec, or undo the edit.",
    "unshared-clips": _REBUILD,
    "repeated-path": "Build again. If two machines or output names differ only in letter case, rename one.",
    "unsafe-path": f"Do not open these paths. {_REBUILD}",
    "anomaly-in-training": "Train on normals only: correct the label or the workbook's request, and build again.",
    "take-leak": "Build again with `split_by: take`, which keeps each take on one side.",
    "recording-leak": "Remove the copy from the corpus, or give both files one `take`, and build again.",
    "clip-leak": "Remove the copies from the corpus, and build again.",
    "copy-leak": "Build again from the spec, which keeps copies together. If a noise file repeats itself, shorten it.",
    "noise-leak": "Remove copies of noise files from the corpus, or give them one `take`, and build again.",
    "group-leak": _REBUILD,
    "gain": _REBUILD,
    "wav-missing": _RESTORE,
    "wav-extra": "Move these files out of `audio/`.",
    "wav-truncated": _RESTORE,
    "wav-changed": _RESTORE,
    "source-missing": (
        "Give the corpus that the benchmark was built from, with each further root as `--corpus NAME=DIR`."
    ),
    "source-changed": "Restore the original recordings, or build a new version from these.",
    "stale-results": "Remove these files, and run `toyadmos2 score` again.",
    "tree-invalid": "Mend these files, and validate again. Until then the tree can be neither audited nor imported.",
}

_WARNINGS = {
    "loudness": (
        "Set `mix.level: clip` to give all clips one level. If the fault itself is louder, list `loudness` in `accept`."
    ),
    "duration": "Set `audio.clip_seconds`, so that all clips have one length.",
    "source-rate": "Select recordings of one rate, or record both labels with the same equipment.",
    "channel": "Select the same channels for normals and anomalies, or add `channel` to `balance`.",
    "attribute": (
        "Select the same values for normals and anomalies, or add the column to `balance`. "
        "Drop a column that only counts files."
    ),
    "noise-kind": "Give normals and anomalies the same kinds of noise.",
    "channel-balance": (
        "Record both labels with the same microphones and gains, or select one channel. "
        "If the fault itself is louder on one side, list `channel-balance` in `accept`."
    ),
    "one-label-flaw": "Record both labels at the same gain, or leave the flawed recordings out with `exclude`.",
    "scene": (
        "Build again from the spec, which draws the same values for both labels. "
        "Raise the test counts if a label has few takes."
    ),
    "dc-offset": (
        "Record both labels with the same equipment. "
        "Or set `mix.level: clip`, which takes the offset out, and list `dc-offset` in `accept`."
    ),
    "digital-silence": "Cut padding off the recordings, and leave those with dropouts out with `exclude`.",
    "band-edge": (
        "Use the recordings as they were made, or filter both labels alike. "
        "A low `audio.sample_rate` cuts a top edge off."
    ),
    "flat-tops": "Record again with less gain and no limiter, or leave the clipped recordings out with `exclude`.",
    "bits-in-use": (
        "Use the recordings as they were made. If `mix.level: clip` amplified one label, drop the SNR `clean`."
    ),
    "mains-hum": (
        "Record both labels with the same wiring, or filter the hum out of all. "
        "If the fault itself hums there, list `mains-hum` in `accept`."
    ),
    "file-format": (
        "Use the recordings as they were made, in one format. Converting a lossy file does not undo its traces."
    ),
    "likeness": "Lower the test counts until each clip has a take and a noise of its own, or export fewer sections.",
    "one-label-condition": (
        "Add the column to `balance`, select only the values that both labels have, or lower the counts."
    ),
    "untrained-condition": (
        "Add the column to `balance`, select only the values that training has, or move the other values to a target."
    ),
    "no-shift": "Give the target another `select`, `noise`, `snr_offset_db` or `scene`.",
    "few-takes": (
        "Raise the test counts, or select more series or takes. If the corpus has few, lower the training count."
    ),
    "shared-take": "Use a spec with `split_by: take`, which keeps each take on one side.",
    "shared-series": "Leave `split_by` out, or set it to `series`, which keeps each recording session on one side.",
    "label-conflict": "Remove the copy, or correct its label, and build again.",
    "silent-clips": "Leave the silent recordings out with `exclude`.",
    "quiet-clips": (
        "Leave these recordings or channels out with `exclude`. "
        "If they are meant to be quiet, list `quiet-clips` in `accept`."
    ),
    "clipped-clips": "Leave these recordings out with `exclude`, or list `clipped-clips` in `accept`.",
    "scaled-clips": "Set `mix.gain: balanced`, or drop the lowest SNR.",
    "unknown-accept": "Correct the code, or remove it from `accept`.",
    "stray-file": "If the file is a clip, move it to its machine's train/ or test/ folder. Other files do no harm.",
    "absent-clips": "Fetch the tree again. Figures on a part of a test cannot be compared with published ones.",
    "unlabelled-clips": "Give their ground truth, or restore the label in their names. The metrics leave them out.",
}

_SHORTCUTS = {
    *("loudness", "duration", "source-rate", "channel", "attribute", "noise-kind", "one-label-condition"),
    *("dc-offset", "digital-silence", "band-edge", "flat-tops", "bits-in-use", "mains-hum", "file-format", "likeness"),
    *("scene", "channel-balance", "one-label-flaw", "shared-take", "shared-series"),
}

CODES: dict[str, Code] = {
    **{name: Code("error", remedy) for name, remedy in _ERRORS.items()},
    **{name: Code("warning", remedy, name in _SHORTCUTS) for name, remedy in _WARNINGS.items()},
}

_VARIANT = "build a new benchmark from these clips"
_IMPORT_AGAIN = "Import the tree again."
_AS_PUBLISHED = "The set was published with this flaw. State it beside any score that you report."
#: No spec made a published tree, so what was found in one has other remedies. Codes that are not here keep theirs.
TREE_REMEDIES = {
    "unreadable": "Check the path. Give a benchmark, a tree or a spec.",
    **dict.fromkeys(
        (*_SHORTCUTS, "anomaly-in-training", "label-conflict", "untrained-condition", "few-takes", "take-leak"),
        _AS_PUBLISHED,
    ),
    **dict.fromkeys(("silent-clips", "quiet-clips", "clipped-clips"), "Compare these files with the published ones."),
    **dict.fromkeys(("bad-value", "checksum", "content-id", "schema", "spec-file", "unsafe-path"), _IMPORT_AGAIN),
    **dict.fromkeys(("wav-missing", "wav-truncated"), _IMPORT_AGAIN),
    "wav-changed": f"A linked WAV changes with the tree's own. Restore the tree if it was edited. {_IMPORT_AGAIN}",
    "loudness": f"Give the `loudness` control's AUC beside any score, or {_VARIANT} and `mix.level: clip`.",
    "clip-leak": f"A shared clip looks normal to any detector. State the leak beside your scores, or {_VARIANT}.",
    "copy-leak": f"Shared machine sound or noise affects scores. State the leak beside your scores, or {_VARIANT}.",
}
