"""The folder that a sweep writes to."""

import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.base.files import PART_FILES
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.benchmark.guard import check_folder, locked
from toyadmos2_builder.benchmark.layout import MANIFEST, RESULTS, WORK
from toyadmos2_builder.render.journal import open_journal
from toyadmos2_builder.render.shelf import Shelf
from toyadmos2_builder.render.store import check_out
from toyadmos2_builder.studies.members import MEMBERS, SweepMember

_SHELF = "shelf.sqlite"


def check_sweep_out(folder: Path, members: Iterable[SweepMember], corpus_roots: Collection[Path]) -> None:
    """Raise `FolderError` unless `folder` is new, empty or a sweep's, and each member can be built in it."""
    # The work folder holds only what can be made again, so it may have been deleted.
    is_ours = (folder / WORK / _SHELF).exists() or any(_built(folder))
    check_folder(folder, "sweep", None if is_ours else [WORK], outside=corpus_roots)
    for member in members:
        check_out(folder / member.path, corpus_roots)


@contextmanager
def open_shelf(folder: Path) -> Iterator[Shelf]:
    """Lock a folder that passed `check_sweep_out`. If it is new and gets no member, it is removed again."""
    is_new = not folder.exists()
    with locked(folder):
        try:
            with open_journal(folder / WORK / _SHELF) as journal:
                yield Shelf(folder, journal)
        finally:
            if is_new and not any((folder / MEMBERS).rglob(WORK)):
                shutil.rmtree(folder, ignore_errors=True)


def clear_unfinished(folder: Path) -> None:
    """Remove what a killed write left in a sweep's or a member's folder. The caller holds its lock."""
    for place in ("", f"{RESULTS}/", f"{RESULTS}/*/", f"{WORK}/", f"{WORK}/scoring/"):
        for file in folder.glob(place + PART_FILES):
            file.unlink(missing_ok=True)


def warn_of_others(folder: Path, members: Iterable[SweepMember]) -> None:
    """Earlier sweeps' members may hold work of the user's, so they stay."""
    if others := sorted(set(_built(folder)) - {member.path for member in members}):
        log.warning("These are not members of this sweep, and are left as they are: %s.", listing(others, 5))


def _built(folder: Path) -> Iterator[str]:
    for place in ("", "*/"):
        yield from (
            it.parent.relative_to(folder).as_posix() for it in folder.glob(f"{MEMBERS}/{place}draw-*/{MANIFEST}")
        )
