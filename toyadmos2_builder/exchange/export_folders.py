"""The folders that an export writes: where they may lie, and how they appear whole or not at all."""

import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from toyadmos2_builder.base.errors import FolderError, listing
from toyadmos2_builder.base.files import is_litter

_STAGE = re.compile(r"\.unfinished-export-[0-9a-f]{8}")


def check_folders(benchmark: Path, out: Path, ground_truth: Path | None) -> None:
    """Raise `FolderError` unless the export and its ground truth have empty folders, apart from all else."""
    for folder in filter(None, (out, ground_truth)):
        if folder.resolve().is_relative_to(benchmark.resolve()):
            raise FolderError(f"{folder} lies in the benchmark {benchmark}. Give a folder outside it.")
    if ground_truth is not None:
        public, private = out.resolve(), ground_truth.resolve()
        if private.is_relative_to(public) or public.is_relative_to(private):
            raise FolderError(
                f"The ground truth ({ground_truth}) and the export ({out}) may not lie one within the other, or the "
                "labels would be passed on with the audio. Give two separate folders."
            )
    for folder in filter(None, (out, ground_truth)):
        _check_empty(folder)


@contextmanager
def staged(folder: Path, *, private: bool = False) -> Iterator[Path]:
    """Give a hidden folder within `folder`, whose contents move up if the block succeeds and vanish if it does not.

    Args:
        private: if `folder` is new, let only its owner open it.
    """
    is_new = not folder.exists()
    folder.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
    stage = folder / f".unfinished-export-{secrets.token_hex(4)}"
    stage.mkdir()
    try:
        _check_empty(folder, stage.name)
        yield stage
        # Folders go last, so that audio is never there without the tables that describe it.
        for entry in sorted(stage.iterdir(), key=lambda entry: (entry.is_dir(), entry.name)):
            entry.rename(folder / entry.name)
    finally:
        shutil.rmtree(stage)
        if is_new:
            with suppress(OSError):
                folder.rmdir()


def _check_empty(folder: Path, ours: str = "") -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise FolderError(f"{folder} is a file. Give a new or empty folder.")
    names = sorted(entry.name for entry in folder.iterdir() if not is_litter(entry.name) and entry.name != ours)
    if names and all(map(_STAGE.fullmatch, names)):
        raise FolderError(
            f"{folder} holds {listing(names)}, from an export that is still running or was killed. "
            "Wait for it, or delete that and run this again."
        )
    if names:
        raise FolderError(
            f"{folder} is not empty: it holds {listing(names, 4)}. An export never overwrites, so give a new or "
            "empty folder."
        )
