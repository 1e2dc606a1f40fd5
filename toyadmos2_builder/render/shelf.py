"""What the benchmarks under one folder share: each WAV is rendered once, and each recording fingerprinted once."""

import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from toyadmos2_builder.base.files import is_safe_path
from toyadmos2_builder.benchmark.wavs import Wav
from toyadmos2_builder.render.journal import Journal
from toyadmos2_builder.render.mixer import Measured

_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_BLOCK = 16384


class Shelf:
    """Knows where the benchmarks' WAVs lie. It holds no file of its own, so any of them may be deleted."""

    def __init__(self, folder: Path, journal: Journal) -> None:
        self.folder, self.journal = folder, journal

    def lend(self, key: str, wav: Wav, target: Path) -> Measured | None:
        """Put a WAV at `target` if some benchmark still has it intact, and give what was measured of it."""
        for path, stamp in self.journal.files(key).items():
            if is_safe_path(path) and self.journal.is_intact(self.folder, path, stamp, key, wav):
                _share(self.folder / path, target)
                return self.journal.measured(key)
        return None

    def add(self, benchmark: Path, journal: Journal, wavs: Iterable[tuple[str, str]]) -> None:
        """Note the keys and paths of a benchmark that was just built, with the stamps that its own journal has."""
        prefix, wavs = benchmark.relative_to(self.folder).as_posix(), iter(wavs)
        while block := list(islice(wavs, _BLOCK)):
            self.journal.note_measured({key: journal.measured(key) for key, _ in block})
            self.journal.note_files((f"{prefix}/{path}", key, journal.files(key)[path]) for key, path in block)


def _share(source: Path, target: Path) -> None:
    """A hard link to a read-only file: a name can be removed or replaced by itself, and none is written through.

    Windows cannot remove a read-only file, so there, as on a filesystem without links, the file is copied.
    """
    if os.name == "posix":
        with suppress(OSError):
            if (mode := source.stat().st_mode) & _WRITABLE:
                source.chmod(stat.S_IMODE(mode) & ~_WRITABLE)
            os.link(source.resolve(), target)
            return
    shutil.copyfile(source, target)
