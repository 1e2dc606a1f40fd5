"""A release's folder, of either kind: it replaces an earlier release, and ends with its index and checksums."""

import hashlib
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from toyadmos2_builder.base.files import is_litter, write_text
from toyadmos2_builder.benchmark.guard import UNFINISHED, check_folder
from toyadmos2_builder.exchange.release.credits import Credits
from toyadmos2_builder.exchange.release.index import CHECKSUMS, INDEX, ReleaseIndex


@dataclass(frozen=True)
class Release:
    """A finished release folder. `no_audio_because` is None where it has the audio."""

    folder: Path
    files: tuple[str, ...]
    content_id: str
    #: The splits, or the stages of a challenge, that it keeps back.
    withheld: tuple[str, ...]
    no_audio_because: str | None
    credits: Credits
    summary: tuple[str, ...]
    #: The private folder with the labels of a challenge's blind test clips, once those are released.
    ground_truth: Path | None = None

    @property
    def has_audio(self) -> bool:
        return self.no_audio_because is None

    @property
    def size(self) -> int:
        return sum((self.folder / name).stat().st_size for name in self.files)


def earlier_release(out: Path) -> list[Path]:
    """The files in `out`, with the index last. Raises `FolderError` unless they are a release and nothing else."""
    for killed in out.glob(f"{UNFINISHED}*"):
        shutil.rmtree(killed)
    index = ReleaseIndex.read(out / INDEX)
    ours = index.files if index else ()
    check_folder(out, "publish", ours)
    present = set(ours).intersection(os.listdir(out)) if ours else ()
    return [out / name for name in sorted(present, key=lambda name: name == INDEX)]


def hashes_in(folder: Path, known: Mapping[str, str] | None = None) -> dict[str, str]:
    """The SHA-256 of each file, in name order. Those that are `known` are not read again."""
    names = sorted(name for name in os.listdir(folder) if not is_litter(name))
    return {name: (known or {}).get(name) or _sha256(folder / name) for name in names}


def finish(folder: Path, out: Path, index: ReleaseIndex, known: Mapping[str, str]) -> tuple[str, ...]:
    """Add the index and the checksums to the files in `folder`, move them all to `out`, and give their names."""
    known = hashes_in(folder, known)
    files = tuple(sorted((*known, INDEX, CHECKSUMS)))
    replace(index, files=files).write(folder / INDEX)
    write_text(folder / CHECKSUMS, "".join(f"{it}  {name}\n" for name, it in hashes_in(folder, known).items()))
    # The index goes first, so that the folder is known as ours wherever this is stopped.
    for name in sorted(files, key=lambda name: name != INDEX):
        (folder / name).replace(out / name)
    return files


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
