"""The folder that a build writes to. New WAVs wait aside until all are made, so an earlier benchmark stays usable."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.base.errors import FolderError, ManifestError, SpecError, listing
from toyadmos2_builder.base.files import file_stamp, is_litter, is_safe_path, write_text
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.manifest.layout import AUDIO, MANIFEST, REPORT, SPEC, WORK, locked
from toyadmos2_builder.manifest.partial import PARTIAL
from toyadmos2_builder.manifest.results import stale_results
from toyadmos2_builder.manifest.store import FormatVersionError, Manifest, read_manifest
from toyadmos2_builder.render.journal import Journal, open_journal
from toyadmos2_builder.spec.load import dump_spec, load_spec
from toyadmos2_builder.spec.model import Spec

_TOP_FILES = (MANIFEST, SPEC, REPORT)
_JOURNAL = "journal.sqlite"


def texts(column: pa.Array | pa.ChunkedArray) -> Iterator[str]:
    """A column's values, without making a Python object of each at once."""
    for start in range(0, len(column), 16384):
        yield from column.slice(start, 16384).to_pylist()


class BuildFolder:
    """A locked benchmark folder. It removes or replaces only files that a build made."""

    def __init__(self, path: Path, journal: Journal) -> None:
        self.path, self.journal = path, journal
        #: Rendered WAVs, named by their keys.
        self.staged = path / WORK / "staged"
        #: Decoded copies of long recordings, while a build runs.
        self.spools = path / WORK / "spools"
        self.staged.mkdir(exist_ok=True)
        self._earlier = self._adopt()

    def has(self, key: str, path: str) -> bool:
        """Whether the WAV with this key is made and untouched: in its place, or waiting to be moved there."""
        stamp = self.journal.stamp(key)
        if stamp is None:
            return False
        for file in (f"{self.staged}/{key}", f"{self.path}/{path}"):
            with suppress(FileNotFoundError, NotADirectoryError):
                return file_stamp(file) == stamp
        return False

    def check_free(self, paths: Iterable[str]) -> None:
        """Raise `FolderError` if a file that no build made lies where one of `paths` goes."""
        taken = [path for path in paths if os.path.lexists(f"{self.path}/{path}") and not self.journal.owns(path)]
        if taken:
            raise FolderError(
                f"{self.path} holds files that no build made, where this build would write: {listing(taken, 5)}. "
                "Move them away, or build into another folder."
            )

    def staged_keys(self) -> pa.Array:
        return pa.array(os.listdir(self.staged), pa.string())

    def keep_staged(self, keys: pa.Array) -> None:
        """Remove every other staged file: what a stopped build left unfinished, or made for another plan."""
        staged = self.staged_keys()
        for name in texts(staged.filter(pc.invert(pc.is_in(staged, keys)))):
            os.unlink(f"{self.staged}/{name}")

    def commit(self, manifest: Manifest, keys: pa.Array) -> None:
        """Put the staged WAVs in place and then the manifest. `keys` go with the manifest's rows.

        All that needs space is written first. From then on files are only renamed and removed, and the journal lets
        the next build finish that.
        """
        paths = manifest.table["path"]
        waiting = self.path / WORK
        manifest.write(waiting / MANIFEST)
        write_text(waiting / SPEC, dump_spec(manifest.spec))
        self.journal.own(chain(_TOP_FILES, texts(paths)))
        outdated = self.journal.outdated(chain((("", name) for name in _TOP_FILES), _pairs(keys, paths)))
        for parent in {path.rpartition("/")[0] for path in texts(paths)}:
            (self.path / parent).mkdir(parents=True, exist_ok=True)

        if manifest.metadata["checksum"] != self._earlier.get("checksum"):
            (self.path / MANIFEST).unlink(missing_ok=True)
            (self.path / REPORT).unlink(missing_ok=True)
        # The journal may have come with someone else's benchmark.
        old_wavs = (self.path / path for path in outdated if is_safe_path(path))
        emptied = _remove(chain(stale_results(self.path, manifest.content_id), old_wavs))
        is_staged = pc.is_in(keys, self.staged_keys())
        keys, paths = keys.filter(is_staged), paths.filter(is_staged)
        for key, path in _pairs(keys, paths):
            shutil.move(f"{self.staged}/{key}", f"{self.path}/{path}")
        (self.path / PARTIAL).unlink(missing_ok=True)
        self._put_spec(waiting / SPEC, manifest.spec)
        (waiting / MANIFEST).replace(self.path / MANIFEST)

        self.journal.restamp((key, file_stamp(f"{self.path}/{path}")) for key, path in _pairs(keys, paths))
        self.journal.forget_outdated()
        for folder in emptied:
            # The work folder is always there, so this stops short of the benchmark folder.
            with suppress(OSError):
                os.removedirs(folder)

    def _put_spec(self, new: Path, spec: Spec) -> None:
        """Replace the folder's spec. One that the user wrote or edited stays if it says the same, or is set aside."""
        file = self.path / SPEC
        if file.is_file() and (content := file.read_bytes()) != new.read_bytes():
            found = _valid_spec(file)
            # A build that was stopped may have removed the manifest. Then only the file's form shows who wrote it.
            built = _valid_spec(self._earlier["spec"]) if self._earlier else found
            if built is None or content != dump_spec(built).encode():
                if found == spec:
                    new.unlink()
                    return
                names = (file.with_stem(f"{file.stem}.edited-{number}") for number in count(1))
                aside = file.rename(next(name for name in names if not os.path.lexists(name)))
                log.warning("%s had changes of yours, and is not the spec that was built. It is now %s.", file, aside)
        new.replace(file)

    def _adopt(self) -> Mapping[str, Any]:
        """Take over the files of the manifest that is here, which may have been downloaded, and give its metadata."""
        if not (self.path / MANIFEST).exists():
            self.check_free(_TOP_FILES)
            return {}
        try:
            earlier = read_manifest(self.path)
        except ManifestError as error:
            if isinstance(error, FormatVersionError) or not self.journal.owns_any():
                raise
            return {}
        self.journal.own(_TOP_FILES)
        self.journal.own(texts(earlier.table["path"]))
        return earlier.metadata


def _valid_spec(source: Path | Mapping[str, Any]) -> Spec | None:
    try:
        return load_spec(source)
    except SpecError:
        return None


def _pairs(keys: pa.Array, paths: pa.ChunkedArray) -> Iterator[tuple[str, str]]:
    return zip(texts(keys), texts(paths), strict=True)


def _remove(files: Iterable[Path]) -> set[Path]:
    """Remove files, and give the folders that they were in."""
    parents = set()
    for file in files:
        file.unlink(missing_ok=True)
        parents.add(file.parent)
    return parents


def check_out(path: Path, corpus_roots: Iterable[Path]) -> None:
    """Raise `FolderError` unless `path` is new, empty or a benchmark, and lies apart from the corpus."""
    for root in corpus_roots:
        if path.resolve().is_relative_to(root.resolve()):
            raise FolderError(f"{path} lies inside the corpus {root}, which is never written to. Build elsewhere.")
        if root.resolve().is_relative_to((path / AUDIO).resolve()):
            raise FolderError(f"The corpus {root} lies in {path / AUDIO}, which this build replaces. Build elsewhere.")
    # Other commands leave a work folder too, in a simulated or downloaded corpus, but only a build has a journal.
    if not path.exists() or (path / WORK / _JOURNAL).exists():
        return
    if not path.is_dir():
        raise FolderError(f"{path} is a file; expected a folder that is new, empty or a benchmark. Choose another.")
    names = sorted(name for name in os.listdir(path) if name != WORK and not is_litter(name))
    if MANIFEST in names:
        try:
            read_manifest(path)
        except ManifestError as error:
            raise FolderError(
                f"{path} is not a benchmark that can be built over, so choose another folder. {error}"
            ) from None
    elif names:
        raise FolderError(
            f"{path} is not empty and is not a benchmark: it holds {listing(names, 5)}. Choose a new or empty folder."
        )


@contextmanager
def open_folder(path: Path, workers: Workers) -> Iterator[BuildFolder]:
    """Lock a folder that passed `check_out`. If the build fails with nothing made, a new folder is removed again.

    Raises:
        FolderError: another build runs in it.
        WorkerError: a cluster's workers cannot see it.
    """
    is_new = not path.exists()
    with locked(path):
        try:
            workers.check_visible([path / WORK])
            with open_journal(path / WORK / _JOURNAL) as journal:
                yield BuildFolder(path, journal)
        finally:
            shutil.rmtree(path / WORK / "spools", ignore_errors=True)
            if is_new and os.listdir(path) == [WORK] and not any((path / WORK / "staged").glob("*")):
                shutil.rmtree(path, ignore_errors=True)
