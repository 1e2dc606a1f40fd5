"""Every code that a finding can have. Specs accept codes and scripts match on them, so none ever changes."""

from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "note"]


class Code(NamedTuple):
    """What a code means, and what to do about it."""

    severity: Severity
    meaning: str
    remedy: str


_REBUILD = "Build the benchmark again from its spec."
_RESTORE = "Run the build or the download again to restore them."

_ERRORS = {
    "unreadable": (
        "The manifest, or the folder's `partial.json`, is missing, damaged, too large or not one of ours.",
        "Check the path, and fetch or build the file again. A manifest kept in Git LFS must be checked out in full.",
    ),
    "format-version": (
        "The manifest has a format version that this release does not read.",
        "Upgrade toyadmos2-builder.",
    ),
    "schema": (
        "A column or metadata entry is missing, unknown, of another type, or empty where it may not be.",
        f"Use the file as toyadmos2 wrote it. {_REBUILD}",
    ),
    "bad-value": (
        "A value is not one that its column allows: an unknown label, NaN, a negative length, lists of unequal length.",
        _REBUILD,
    ),
    "checksum": (
        "The rows or the metadata changed after the manifest was written.",
        "Restore the original file, or make the change in the spec and build again.",
    ),
    "content-id": (
        "The stated content id is not that of the rows.",
        "Restore the original file, or make the change in the spec and build again.",
    ),
    "spec-invalid": (
        "A spec, whether given or stored in the manifest, cannot be read or breaks the spec's schema.",
        "Correct the spec at the place named.",
    ),
    "spec-unmet": (
        "The corpus cannot be catalogued, or cannot supply what the spec asks for.",
        "Lower the counts or widen the selections. `toyadmos2 catalog` shows what the corpus has.",
    ),
    "count": (
        "A domain has more or fewer clips than the spec states.",
        _REBUILD,
    ),
    "spec-mismatch": (
        "The manifest does not follow the spec's domains, selections, SNRs, seed, audio settings or mix settings.",
        "Build again from this spec, or undo the change to the spec.",
    ),
    "spec-file": (
        "The folder's `spec.yaml` is not the spec that its manifest was built from.",
        "Build again from the edited spec, or undo the edit.",
    ),
    "unshared-clips": (
        "The SNRs do not share their clips and noise excerpts, so a sweep changes more than the SNR.",
        _REBUILD,
    ),
    "repeated-path": (
        "Two rows have one path, or paths that differ only in letter case, which are one file on Windows and macOS.",
        "Build again. If two machines or output names differ only in letter case, rename one.",
    ),
    "unsafe-path": (
        "A WAV's path is not inside `audio/`, or a recording's path is not inside the corpus.",
        f"Do not open these paths. {_REBUILD}",
    ),
    "anomaly-in-training": (
        "A training clip is labelled as an anomaly.",
        "Train on normals only: correct the label or the workbook's request, and build again.",
    ),
    "take-leak": (
        "A take is in both training and test, on any channel or in any cut.",
        "Build again with `split_by: take`, which keeps each take on one side.",
    ),
    "recording-leak": (
        "A recording, or a copy of it under another name, is in both training and test.",
        "Remove the copy from the corpus, or give both files one `take`, and build again.",
    ),
    "clip-leak": (
        "A test clip has the same samples as a training clip.",
        "Remove the copies from the corpus, and build again.",
    ),
    "noise-leak": (
        "A stretch of noise is in both training and test.",
        "Remove copies of noise files from the corpus, or give them one `take`, and build again.",
    ),
    "group-leak": (
        "A value of the spec's `split_by` columns is in both training and test.",
        _REBUILD,
    ),
    "gain": (
        "The gains and levels of a row do not give its stated SNR by Eq. 1.",
        _REBUILD,
    ),
    "wav-missing": ("A WAV that the manifest lists is not in the folder.", _RESTORE),
    "wav-extra": (
        "A WAV under `audio/` is not in the manifest. A tool that reads the folder would train or test on it.",
        "Move these files out of `audio/`.",
    ),
    "wav-truncated": ("A WAV is too short to hold the samples that the manifest states.", _RESTORE),
    "wav-changed": ("A WAV's samples, rate, channels or RMS are not those in the manifest.", _RESTORE),
    "source-missing": (
        "A recording that the manifest names is not in the corpus.",
        "Give the corpus that the benchmark was built from, with each further root as `--corpus NAME=DIR`.",
    ),
    "source-changed": (
        "A recording in the corpus is damaged, or is not the one that the benchmark was built from.",
        "Restore the original recordings, or build a new version from these.",
    ),
    "stale-results": (
        "Results in the folder were made for another content id.",
        "Remove these files, and run `toyadmos2 score` again.",
    ),
}

_WARNINGS = {
    "loudness": (
        "Loudness alone tells anomalies from normals.",
        "Set `mix.level: clip`, which brings every clip to one level. If loudness is the fault itself, accept this.",
    ),
    "duration": (
        "A clip's length alone tells anomalies from normals.",
        "Set `audio.clip_seconds`, so that all clips have one length.",
    ),
    "source-rate": (
        "The recordings' sample rate tells anomalies from normals, and so may their bandwidth.",
        "Select recordings of one rate, or record both labels with the same equipment.",
    ),
    "channel": (
        "The microphone predicts the label.",
        "Select the same channels for normals and anomalies, or add `channel` to `balance`.",
    ),
    "attribute": (
        "An attribute of the recordings, such as the speed or the unit, predicts the label.",
        "Select the same values for normals and anomalies, or add the column to `balance`.",
    ),
    "noise-kind": (
        "The kind of noise predicts the label.",
        "Give normals and anomalies the same kinds of noise.",
    ),
    "no-shift": (
        "A target domain has no condition that its source lacks.",
        "Give the target another `select`, `noise` or `snr_offset_db`.",
    ),
    "few-takes": (
        "A cell has under 5 normal or anomalous takes, so its AUC is mostly chance and the audit can miss a shortcut.",
        "Raise the test counts, or select more takes. Where takes are few, lower the training count to leave more.",
    ),
    "shared-take": (
        "Under `split_by: recording`, a test clip is a training take heard through another microphone.",
        "Use a spec with `split_by: take`, which keeps each take on one side.",
    ),
    "label-conflict": (
        "One recording, or copies of it, serve as both a normal and an anomaly.",
        "Remove the copy, or correct its label, and build again.",
    ),
    "silent-clips": (
        "A clip, or its machine's part, has an RMS under half a 16-bit step.",
        "Leave the silent recordings out with `exclude`.",
    ),
    "clipped-clips": (
        "A clip's recording reaches full scale, so it probably clipped when it was made.",
        "Leave these recordings out with `exclude`, or accept this.",
    ),
    "scaled-clips": (
        "A clip was scaled down whole to fit in 16 bits. Its SNR holds, but it is quieter than the others.",
        "Set `mix.gain: balanced`, or drop the lowest SNR.",
    ),
    "unknown-accept": (
        "The spec's `accept` names a code that does not exist, or an error, which cannot be accepted.",
        "Correct the code, or remove it from `accept`.",
    ),
}

_NOTES = {
    "shared-series": (
        "Training and test have different takes of one series, so test normals share a sitting with training.",
        "None is needed. For a stricter split, set `split_by: series`.",
    ),
}

CODES: dict[str, Code] = {
    **{name: Code("error", *texts) for name, texts in _ERRORS.items()},
    **{name: Code("warning", *texts) for name, texts in _WARNINGS.items()},
    **{name: Code("note", *texts) for name, texts in _NOTES.items()},
}
