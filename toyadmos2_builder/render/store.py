"""The folder that a build writes to. New WAVs wait aside until all are made, so an earlier benchmark stays usable."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.base.errors import FolderError, ManifestError, SpecError
from toyadmos2_builder.base.files import file_stamp, is_safe_path, link_or_copy, write_text
from toyadmos2_builder.base.formats import FormatVersionError
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.benchmark.guard import check_folder, check_vacant, locked
from toyadmos2_builder.benchmark.layout import AUDIO, JOURNAL, MANIFEST, REPORT, SPEC, WORK
from toyadmos2_builder.benchmark.manifest.store import Manifest, read_manifest
from toyadmos2_builder.benchmark.partial import PARTIAL
from toyadmos2_builder.benchmark.results import stale_results
from toyadmos2_builder.benchmark.wavs import Wav
from toyadmos2_builder.render.journal import Journal, open_journal
from toyadmos2_builder.render.mixer import Measured
from toyadmos2_builder.render.shelf import Shelf
from toyadmos2_builder.spec.load import dump_spec, load_spec, with_split
from toyadmos2_builder.spec.model import Spec
from toyadmos2_builder.task.evidence import SERIES

_TOP_FILES = (MANIFEST, SPEC, REPORT)
_STAGED = f"{WORK}/staged"


def texts(column: pa.Array | pa.ChunkedArray) -> Iterator[str]:
    """A column's values, without making a Python object of each at once."""
    for start in range(0, len(column), 16384):
        yield from column.slice(start, 16384).to_pylist()


class Store:
    """A locked benchmark folder. It removes or replaces only files that a build made."""

    def __init__(self, path: Path, journal: Journal, shelf: Shelf | None = None) -> None:
        self.path, self.journal, self.shelf = path, journal, shelf
        if shelf:
            journal.fingerprints = shelf.journal
        #: Rendered WAVs, named by their keys.
        self.staged = path / _STAGED
        #: Decoded copies of long recordings, while a build runs.
        self.spools = path / WORK / "spools"
        self.staged.mkdir(exist_ok=True)
        self._earlier = self._adopt()

    def has(self, key: str, wav: Wav) -> bool:
        """Whether a WAV is made. One that lies at another path, as after a renaming, is staged for its own."""
        files, staged = self.journal.files(key).items(), f"{_STAGED}/{key}"
        intact = [file for file, stamp in files if self.journal.is_intact(self.path, file, stamp, key, wav)]
        if wav.path in intact or staged in intact:
            return True
        (self.staged / key).unlink(missing_ok=True)
        if intact:
            link_or_copy(self.path / intact[0], self.staged / key)
        elif self.shelf and (measured := self.shelf.lend(key, wav, self.staged / key)):
            self.journal.note_measured({key: measured})
        else:
            return False
        self.journal.note_files([(staged, key, file_stamp(self.staged / key))])
        return True

    def note_rendered(self, results: Mapping[str, Measured]) -> None:
        self.journal.note_measured(results)
        self.journal.note_files((f"{_STAGED}/{key}", key, file_stamp(f"{self.staged}/{key}")) for key in results)

    def check_vacant(self, paths: Iterable[str]) -> None:
        """Raise `FolderError` if a file that no build made lies where one of `paths` goes."""
        check_vacant(self.path, "build", (path for path in paths if not self.journal.owns(path)))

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
        moves = list(self._moves(keys, paths))
        self.journal.own(chain(_TOP_FILES, texts(paths)))
        self.journal.note_files((path, key, "") for _, key, path in moves)
        outdated = self.journal.outdated(chain((("", name) for name in _TOP_FILES), _pairs(keys, paths)))
        for parent in {path.rpartition("/")[0] for path in texts(paths)}:
            (self.path / parent).mkdir(parents=True, exist_ok=True)

        if manifest.metadata["checksum"] != self._earlier.get("checksum"):
            (self.path / MANIFEST).unlink(missing_ok=True)
            (self.path / REPORT).unlink(missing_ok=True)
        # The journal may have come with someone else's benchmark.
        old_wavs = (self.path / path for path in outdated if is_safe_path(path))
        emptied = set()
        for file in chain(stale_results(self.path, manifest.content_id), old_wavs):
            file.unlink(missing_ok=True)
            emptied.add(file.parent)
        for name, _, path in moves:
            shutil.move(f"{self.staged}/{name}", f"{self.path}/{path}")
        (self.path / PARTIAL).unlink(missing_ok=True)
        self._put_spec(waiting / SPEC, manifest.spec)
        (waiting / MANIFEST).replace(self.path / MANIFEST)

        self.journal.note_files((path, key, file_stamp(f"{self.path}/{path}")) for _, key, path in moves)
        self.keep_staged(keys[:0])
        self.journal.forget_outdated()
        if self.shelf:
            self.shelf.add(self.path, self.journal, _pairs(keys, paths))
        for folder in emptied:
            # The work folder is always there, so this stops short of the benchmark folder.
            with suppress(OSError):
                os.removedirs(folder)

    def _moves(self, keys: pa.Array, paths: pa.ChunkedArray) -> Iterator[tuple[str, str, str]]:
        """The staged name, key and path of each WAV that is not in its place. Rows of one recipe each get a file."""
        taken = set()
        for row, (key, path) in enumerate(_pairs(keys, paths)):
            if path not in self.journal.files(key):
                if (name := f"{key}.{row}" if key in taken else key) != key:
                    shutil.copyfile(self.staged / key, self.staged / name)
                taken.add(key)
                yield name, key, path

    def _put_spec(self, new: Path, spec: Spec) -> None:
        """Replace the folder's spec. One that the user wrote or edited stays if it says the same, or is set aside."""
        file = self.path / SPEC
        if file.is_file() and (content := file.read_bytes()) != new.read_bytes():
            found = _valid_spec(file)
            # A build that was stopped may have removed the manifest. Then only the file's form shows who wrote it.
            built = _valid_spec(self._earlier["spec"]) if self._earlier else found
            # Nothing can be built from settings alone, so there only a change of meaning is an edit.
            if built is None or (content != dump_spec(built).encode() and (built.domains or found != built)):
                if found and with_split(found, spec.split_by == (SERIES,)) == spec:
                    new.unlink()
                    return
                names = (file.with_stem(f"{file.stem}.edited-{number}") for number in count(1))
                aside = file.rename(next(name for name in names if not os.path.lexists(name)))
                log.warning("%s had changes of yours, and is not the spec that was built. It is now %s.", file, aside)
        new.replace(file)

    def _adopt(self) -> Mapping[str, Any]:
        """Take over the files of the manifest that is here, which may have been downloaded, and give its metadata."""
        if not (self.path / MANIFEST).exists():
            self.check_vacant(_TOP_FILES)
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


def check_out(path: Path, corpus_roots: Collection[Path]) -> None:
    """Raise `FolderError` unless `path` is new, empty or a benchmark, and lies apart from the corpus."""
    # Other commands leave a work folder too, in a simulated or downloaded corpus, but only a build has a journal.
    is_built, has_manifest = (path / JOURNAL).exists(), (path / MANIFEST).exists()
    for root in corpus_roots:
        if root.resolve().is_relative_to((path / AUDIO).resolve()):
            raise FolderError(f"The corpus {root} lies in {path / AUDIO}, which this build replaces. Build elsewhere.")
    check_folder(path, "build", None if is_built or has_manifest else [WORK], outside=corpus_roots)
    if has_manifest and not is_built:
        try:
            read_manifest(path)
        except ManifestError as error:
            raise FolderError(
                f"{path} is not a benchmark that can be built over, so choose another folder.", [str(error)]
            ) from None


@contextmanager
def open_store(path: Path, workers: Workers, shelf: Shelf | None = None) -> Iterator[Store]:
    """Lock a folder that passed `check_out`. If the build fails with nothing made, a new folder is removed again.

    Raises:
        FolderError: another build runs in it.
        WorkerError: a cluster's workers cannot see it.
    """
    is_new = not path.exists()
    with locked(path):
        try:
            workers.check_visible([path / WORK])
            with open_journal(path / JOURNAL) as journal:
                yield Store(path, journal, shelf)
        finally:
            shutil.rmtree(path / WORK / "spools", ignore_errors=True)
            if is_new and os.listdir(path) == [WORK] and not any((path / _STAGED).glob("*")):
                shutil.rmtree(path, ignore_errors=True)
