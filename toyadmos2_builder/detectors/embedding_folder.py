"""Embeddings in a folder of `.npz` files, one for each clip, as OpenL3's command writes them.

It names each after its WAV, as `<name>.npz` or `<name>_<suffix>.npz`, and keeps none of the WAV's folders. A clip has
one name at every SNR, so whatever folders there are must tell such files apart.
"""

import re
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from toyadmos2_builder.base.errors import TableError, listing
from toyadmos2_builder.base.files import walk
from toyadmos2_builder.base.table_formats import MAX_BYTES
from toyadmos2_builder.base.text import composed
from toyadmos2_builder.detectors.frames import Frames, as_frames
from toyadmos2_builder.task.snr import Snr

_APART = (
    "Keep each run in a folder of its own, and in it a folder for each SNR and machine, named as under the "
    "benchmark's audio/."
)


def locate(folder: Path, paths: Sequence[str]) -> dict[str, Path]:
    """The file of each of those manifest paths.

    Raises:
        TableError: a clip has no file or several, or one file would stand for two clips.
    """
    clips = {path: PurePosixPath(composed(path)) for path in paths}
    named = _by_clip_name(folder, {clip.stem for clip in clips.values()})
    telling = {part for clip in clips.values() for part in clip.parts[1:-1]}
    top = folder.resolve().name
    found: dict[Path, str] = {}
    missing = []
    for path, clip in clips.items():
        own, agreement = set(clip.parts[:-1]), {}
        for file in named.get(clip.stem, ()):
            above = set(composed(file).split("/")[:-1])
            # The folder's own name counts only if it is an SNR, and none lies below it.
            snrs = set(filter(Snr.is_folder, above)) or set(filter(Snr.is_folder, [top]))
            if snrs | (above & telling) <= own:
                agreement[file] = len(above & own)
        best = [file for file, count in agreement.items() if count == max(agreement.values())]
        if len(best) > 1:
            raise TableError(f"{folder} has several files for {path}: {listing(sorted(best), 3)}. {_APART}")
        if not best:
            missing.append(path)
        elif (other := found.setdefault(folder / best[0], path)) != path:
            raise TableError(f"{folder / best[0]} could be of {other} or of {path}, which have one name. {_APART}")
    if missing:
        raise TableError(
            f"{folder} has no .npz file for {listing(missing, 3)}. Give one for every training and test clip, named "
            "as its WAV is. (A Hugging Face model's folder has a config.json.)"
        )
    return {path: file for file, path in found.items()}


def read_files(files: Mapping[str, Path]) -> dict[str, Frames]:
    """Read what `locate` found.

    Raises:
        TableError: a file is damaged or holds no embedding, or two differ in width.
    """
    found = {path: _read(file) for path, file in files.items()}
    if len(widths := {frames.vectors.shape[1]: files[path] for path, frames in found.items()}) > 1:
        sizes = (f"{width:,} in {file}" for width, file in widths.items())
        raise TableError(f"The embeddings differ in width: {listing(sizes, 2)}. Make them all with the same options.")
    return found


def _by_clip_name(folder: Path, names: set[str]) -> Mapping[str, list[str]]:
    """The files that are named after a clip, with the suffix that most of those have."""
    runs: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for file in walk(folder):
        if file.lower().endswith(".npz"):
            stem = composed(file.rpartition("/")[2][:-4])
            for end in re.finditer(r"_|$", stem):
                if stem[: end.start()] in names:
                    runs[stem[end.start() :]][stem[: end.start()]].append(file)
    counts = Counter({suffix: len(run) for suffix, run in runs.items()})
    most = sorted(suffix for suffix, count in counts.items() if count == max(counts.values()))
    if len(most) > 1:
        endings = listing(f"*{suffix}.npz" for suffix in most)
        raise TableError(f"{folder} holds several runs: {endings}. Keep each in a folder of its own.")
    return runs[most[0]] if most else {}


def _read(file: Path) -> Frames:
    try:
        with zipfile.ZipFile(file) as archive, np.load(file) as arrays:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise TableError(f"{file} is past the limit of {MAX_BYTES:,} bytes unpacked. Use a longer hop.")
            if not {"embedding", "timestamps"} <= set(arrays.files):
                held = listing(map(repr, arrays.files)) or "nothing"
                raise TableError(f"{file} holds {held}; expected 'embedding' and 'timestamps'. Save it with those.")
            vectors, times = arrays["embedding"], arrays["timestamps"]
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise TableError(f"{file} cannot be read as .npz ({error}). Remove it, and make it again.") from None
    try:
        return as_frames(vectors, times)
    except ValueError as error:
        raise TableError(f"{file} holds {error}; expected (frames, width) and their times. Make it again.") from None
