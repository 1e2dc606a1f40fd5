"""Is a benchmark folder what its manifest says? Its WAVs, its spec.yaml and its results."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from toyadmos2_builder.audio.fingerprint import words_of
from toyadmos2_builder.audio.mix import rms, silence_rms
from toyadmos2_builder.audio.wav import as_float, bits_of, pcm_sha256, read_wav
from toyadmos2_builder.base.errors import AudioError, ManifestError, SpecError, counted
from toyadmos2_builder.base.files import walk
from toyadmos2_builder.base.workers import Workers, open_workers
from toyadmos2_builder.benchmark.layout import AUDIO, SPEC, unsafe_paths
from toyadmos2_builder.benchmark.partial import read_left_out
from toyadmos2_builder.benchmark.results import stale_results
from toyadmos2_builder.benchmark.wavs import Wav, wavs_of
from toyadmos2_builder.checks.findings import Checked, Skipped, found, found_in_error
from toyadmos2_builder.checks.rows import SHOWN_ROWS, Rows
from toyadmos2_builder.checks.validate.copies import check_copies, telling_rows
from toyadmos2_builder.spec.changes import spec_changes
from toyadmos2_builder.spec.load import load_spec, with_split
from toyadmos2_builder.spec.model import Spec
from toyadmos2_builder.task.evidence import SERIES

#: Less audio than this is hashed before worker processes would have started.
_PARALLEL_BYTES = 400_000_000
_PROBLEMS = {
    "wav-missing": "WAVs are missing",
    "wav-extra": "WAVs are not in the manifest",
    "wav-truncated": "WAVs are cut short",
    "wav-changed": "WAVs are not as the manifest states",
}


class _Stated(NamedTuple):
    row: int
    wav: Wav
    rms: float
    #: Whether to look for copies in it.
    is_telling: bool


def check_audio(folder: Path, rows: Rows, *, hash_audio: bool, workers: int | Workers | None) -> Iterator[Checked]:
    """Look for WAVs that are missing, extra, cut short, changed or copies. No path that leaves `audio/` is opened."""
    optional = np.zeros(len(rows), bool)
    try:
        if left_out := read_left_out(folder):
            optional = left_out.mask(rows.table)
            yield Skipped("audio", left_out.describe())
    except ManifestError as error:
        yield found_in_error("unreadable", error)

    faults: dict[str, list[str]] = defaultdict(list)
    # An imported WAV keeps the header that it was published with, which may be longer than ours.
    whole, is_sized = [], not (hash_audio or rows.is_imported)
    safe = ~unsafe_paths(rows.table["path"]).to_numpy()
    stated = zip(wavs_of(rows.table), rows.numbers("rms"), telling_rows(rows), ~optional, safe, strict=True)
    for row, (wav, level, telling, expected, inside) in enumerate(stated):
        if not inside:
            continue
        if not os.path.isfile(file := f"{folder}/{wav.path}"):
            if expected:
                faults["wav-missing"].append(wav.path)
        elif (size := os.path.getsize(file)) < wav.size or (size > wav.size and is_sized):
            code = "wav-truncated" if size < wav.size else "wav-changed"
            faults[code].append(f"{wav.path}: it has {size:,} bytes, not {wav.size:,}")
        elif hash_audio:
            whole.append(_Stated(row, wav, level, telling))
    if (folder / AUDIO).is_dir():
        present = {f"{AUDIO}/{path}" for path in walk(folder / AUDIO) if path.lower().endswith(".wav")}
        faults["wav-extra"] = list(present.difference(rows.table["path"].to_pylist()))
    if hash_audio:
        changed, words = _read_all(folder, whole, workers)
        faults["wav-changed"] += changed
        yield from check_copies(rows, words)
    else:
        yield Skipped("audio hashes", "only presence and size were checked; `toyadmos2 validate` hashes every WAV")
    for code, lines in faults.items():
        if lines:
            yield found(
                code, f"{_PROBLEMS[code]} ({counted(len(lines), 'file')}).", sorted(lines)[:SHOWN_ROWS], len(lines)
            )


def _read_all(
    folder: Path, wavs: list[_Stated], workers: int | Workers | None
) -> tuple[list[str], dict[int, np.ndarray]]:
    """How WAVs differ from their rows, and the fingerprints of the telling ones among the rest."""
    changed, words = [], {}
    with open_workers(workers if sum(it.wav.size for it in wavs) >= _PARALLEL_BYTES else 1) as pool:
        for stated, outcome in pool.map(partial(_read, folder.absolute()), wavs, "Hashing WAVs", 256):
            if isinstance(outcome, str):
                changed.append(f"{stated.wav.path}: {outcome}")
            elif outcome is not None:
                words[stated.row] = outcome
    return changed, words


def _read(folder: Path, stated: _Stated) -> str | np.ndarray | None:
    try:
        pcm, rate = read_wav(folder / stated.wav.path)
    except AudioError:
        return "it cannot be read as audio"
    return _difference(pcm, rate, stated.wav, stated.rms) or (words_of(pcm, rate) if stated.is_telling else None)


def _difference(pcm: np.ndarray, rate: int, wav: Wav, stated_rms: float) -> str | None:
    if (rate, *pcm.shape, bits_of(pcm)) != (wav.sample_rate, wav.frames, wav.channels, wav.bits):
        return (
            f"it has {len(pcm):,} x {pcm.shape[1]} samples of {bits_of(pcm)} bits at {rate} Hz, "
            f"not {wav.frames:,} x {wav.channels} of {wav.bits} at {wav.sample_rate} Hz"
        )
    if pcm_sha256(pcm) != wav.sha256:
        return "its samples have another hash"
    # The audit reads loudness from the manifest, so that column has to be true as well.
    if pcm.size and not math.isclose(
        level := rms(as_float(pcm)), stated_rms, rel_tol=1e-4, abs_tol=silence_rms(wav.bits)
    ):
        return f"its RMS is {level:.6g}, not {stated_rms:.6g}"
    return None


def check_spec_file(folder: Path, stored: Spec) -> Iterator[Checked]:
    if not (folder / SPEC).is_file():
        yield Skipped("spec file", f"the folder has no {SPEC}")
        return
    try:
        changes = spec_changes(stored.data, with_split(load_spec(folder / SPEC), stored.split_by == (SERIES,)).data)
    except SpecError as error:
        yield found_in_error("spec-file", error)
        return
    if changes:
        yield found("spec-file", f"{SPEC} was changed after the build.", [str(change) for change in changes])


def check_results(folder: Path, content_id: str) -> Iterator[Checked]:
    if stale := stale_results(folder, content_id):
        files = [file.relative_to(folder).as_posix() for file in stale]
        yield found("stale-results", f"Results are of another content id ({counted(len(files), 'file')}).", files)
