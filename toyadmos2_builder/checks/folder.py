"""Is a benchmark folder what its manifest says? Its WAVs, its spec.yaml and its results."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from toyadmos2_builder.audio.mix import rms
from toyadmos2_builder.audio.wav import FULL_SCALE, HEADER_BYTES, pcm_sha256, read_wav
from toyadmos2_builder.base.errors import AudioError, ManifestError, SpecError
from toyadmos2_builder.base.files import walk
from toyadmos2_builder.base.progress import progress
from toyadmos2_builder.base.workers import Workers, open_workers
from toyadmos2_builder.checks.findings import Outcome, Skipped, counted, found, found_in_error
from toyadmos2_builder.checks.rows import SHOWN_ROWS, Rows
from toyadmos2_builder.checks.spec_changes import spec_changes
from toyadmos2_builder.manifest.layout import AUDIO, SPEC, unsafe_paths
from toyadmos2_builder.manifest.partial import read_left_out
from toyadmos2_builder.manifest.results import stale_results
from toyadmos2_builder.spec.load import load_spec
from toyadmos2_builder.spec.model import Spec

#: Less audio than this is hashed before worker processes would have started.
_PARALLEL_BYTES = 400_000_000
_PROBLEMS = {
    "wav-missing": "WAVs are missing",
    "wav-extra": "WAVs are not in the manifest",
    "wav-truncated": "WAVs are cut short",
    "wav-changed": "WAVs are not as the manifest states",
}


class _Wav(NamedTuple):
    file: str
    path: str
    sample_rate: int
    frames: int
    rms: float
    sha256: str
    channels: int

    @property
    def size(self) -> int:
        return HEADER_BYTES + 2 * self.frames * self.channels


def check_audio(folder: Path, rows: Rows, *, hash_audio: bool, workers: int | Workers | None) -> Iterator[Outcome]:
    """Look for WAVs that are missing, extra, cut short or changed. A path that leaves `audio/` is never opened."""
    optional = np.zeros(len(rows), bool)
    try:
        if left_out := read_left_out(folder):
            optional = left_out.mask(rows.table)
            yield Skipped("audio", left_out.describe())
    except ManifestError as error:
        yield found_in_error("unreadable", error)

    faults: dict[str, list[str]] = defaultdict(list)
    whole = []
    safe = ~unsafe_paths(rows.table["path"]).to_numpy()
    for wav, expected, inside in zip(_wavs(folder, rows), ~optional, safe, strict=True):
        if not inside:
            continue
        if not os.path.isfile(wav.file):
            if expected:
                faults["wav-missing"].append(wav.path)
        elif (size := os.path.getsize(wav.file)) < wav.size or (size > wav.size and not hash_audio):
            code = "wav-truncated" if size < wav.size else "wav-changed"
            faults[code].append(f"{wav.path}: it has {size:,} bytes, not {wav.size:,}")
        elif hash_audio:
            whole.append(wav)
    if (folder / AUDIO).is_dir():
        present = {f"{AUDIO}/{path}" for path in walk(folder / AUDIO) if path.lower().endswith(".wav")}
        faults["wav-extra"] = list(present.difference(rows.table["path"].to_pylist()))
    if hash_audio:
        faults["wav-changed"] += _changed(whole, workers)
    else:
        yield Skipped("audio hashes", "only presence and size were checked; `toyadmos2 validate` hashes every WAV")
    for code, lines in faults.items():
        if lines:
            yield found(
                code, f"{_PROBLEMS[code]} ({counted(len(lines), 'file')}).", sorted(lines)[:SHOWN_ROWS], len(lines)
            )


def _wavs(folder: Path, rows: Rows) -> Iterator[_Wav]:
    columns = [rows.table[name].to_pylist() for name in ("path", "sample_rate", "frames", "rms", "sha256")]
    root = os.fspath(folder)
    for values in zip(*columns, rows.lengths("channel").tolist(), strict=True):
        yield _Wav(os.path.join(root, values[0]), *values)


def _changed(wavs: list[_Wav], workers: int | Workers | None) -> Iterator[str]:
    worthwhile = sum(wav.size for wav in wavs) >= _PARALLEL_BYTES
    with open_workers(workers if worthwhile else 1) as pool, progress("Hashing WAVs", len(wavs)) as advance:
        for batch, lines in pool.run(_compare_batch, pool.batches(wavs, 256)):
            yield from lines
            advance(len(batch))


def _compare_batch(wavs: Sequence[_Wav]) -> list[str]:
    return [f"{wav.path}: {difference}" for wav in wavs if (difference := _difference(wav))]


def _difference(wav: _Wav) -> str | None:
    try:
        pcm, rate = read_wav(Path(wav.file))
    except AudioError:
        return "it cannot be read as audio"
    if (rate, *pcm.shape) != (wav.sample_rate, wav.frames, wav.channels):
        return (
            f"it has {len(pcm):,} x {pcm.shape[1]} samples at {rate} Hz, "
            f"not {wav.frames:,} x {wav.channels} at {wav.sample_rate} Hz"
        )
    if pcm_sha256(pcm) != wav.sha256:
        return "its samples have another hash"
    # The audit reads loudness from the manifest, so that column has to be true as well.
    if pcm.size and not math.isclose(level := rms(pcm) / FULL_SCALE, wav.rms, rel_tol=1e-4, abs_tol=0.5 / FULL_SCALE):
        return f"its RMS is {level:.6g}, not {wav.rms:.6g}"
    return None


def check_spec_file(folder: Path, stored: Spec) -> Iterator[Outcome]:
    if not (folder / SPEC).is_file():
        yield Skipped("spec file", f"the folder has no {SPEC}")
        return
    try:
        changes = spec_changes(stored.data, load_spec(folder / SPEC).data)
    except SpecError as error:
        yield found_in_error("spec-file", error)
        return
    if changes:
        yield found("spec-file", f"{SPEC} was changed after the build.", [str(change) for change in changes])


def check_results(folder: Path, content_id: str) -> Iterator[Outcome]:
    if stale := stale_results(folder, content_id):
        files = [file.relative_to(folder).as_posix() for file in stale]
        yield found("stale-results", f"Results are of another content id ({counted(len(files), 'file')}).", files)
