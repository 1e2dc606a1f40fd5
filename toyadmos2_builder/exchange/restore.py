"""Turn a published release back into a benchmark folder, or a challenge's into a DCASE tree."""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from toyadmos2_builder.base.errors import FolderError, listing
from toyadmos2_builder.base.files import atomic_write, safe_name, write_text
from toyadmos2_builder.base.progress import progress
from toyadmos2_builder.benchmark.layout import MANIFEST, REPORT, SPEC, WORK
from toyadmos2_builder.benchmark.manifest.store import Manifest, read_manifest, read_unchecked
from toyadmos2_builder.benchmark.partial import LeftOut, Portion, portions_of, read_left_out
from toyadmos2_builder.benchmark.wavs import wavs_by_path, wavs_of
from toyadmos2_builder.exchange.receiving import Receiver
from toyadmos2_builder.exchange.release.index import CITATION, DATASHEET, INDEX, RESULTS_ZIP, ReleaseError, ReleaseIndex
from toyadmos2_builder.exchange.release.unpack import unpack_results, unpack_shard, unpack_stage
from toyadmos2_builder.exchange.zenodo.records import RecordFile
from toyadmos2_builder.task.choosing import choose_among, choose_snrs
from toyadmos2_builder.task.snr import GivenSnr

#: The index is read whole. A real one has a few numbers for each shard.
_MAX_INDEX_BYTES = 100_000_000
_HINT = "Tell the record's owner; --files fetches its files as they are."


@dataclass(frozen=True)
class PortionChoice:
    """The splits, machines and SNRs that a user asked for. Where none is named, all are meant."""

    splits: Sequence[str] = ()
    machines: Sequence[str] = ()
    snrs: Sequence[GivenSnr] = ()

    def __bool__(self) -> bool:
        return bool(self.splits or self.machines or self.snrs)

    def among(self, portions: set[Portion]) -> set[Portion]:
        """Raises `BuilderError` if a value is not in the benchmark, or no clip has all that is asked."""
        splits = choose_among("split", self.splits, (it.split for it in portions), "The record")
        machines = choose_among("machine", self.machines, (it.machine for it in portions), "The record")
        snrs = choose_snrs(self.snrs, (it.snr for it in portions), "The record")
        chosen = {it for it in portions if it.split in splits and it.machine in machines and it.snr in snrs}
        if not chosen:
            raise ReleaseError("No clip of the record has that split, machine and SNR together. Ask for more.")
        return chosen


@dataclass(frozen=True)
class RemoteRelease:
    """A release on a server, whose index and manifest have been fetched and agree."""

    receiver: Receiver
    files: Mapping[str, RecordFile]
    index: ReleaseIndex
    manifest: Manifest
    manifest_file: Path

    @property
    def has_audio(self) -> bool:
        return bool(self.index.shards)

    def restore(self, choice: PortionChoice) -> tuple[str, ...]:
        """Bring the selected audio and the other files into the folder, the manifest last. Gives the shards fetched."""
        folder, portions = self.receiver.folder, set(portions_of(self.manifest.table))
        held = self._held(portions)
        fetched: tuple[str, ...] = ()
        if self.has_audio:
            held |= choice.among(portions)
            fetched = self._restore_audio(held)
        if RESULTS_ZIP in self.files:
            unpack_results(self.receiver.fetch(self.files[RESULTS_ZIP]), folder)
        _fetch_absent(self.receiver, self.files, (SPEC, REPORT, DATASHEET, CITATION))
        LeftOut(frozenset(portions - held), recipe_only=not self.has_audio).write(folder)
        with atomic_write(folder / MANIFEST) as temporary:
            shutil.copyfile(self.manifest_file, temporary)
        return fetched

    def _held(self, portions: set[Portion]) -> set[Portion]:
        """The portions that a finished download or rebuild put into the folder."""
        folder = self.receiver.folder
        if not (folder / MANIFEST).exists():
            return set()
        left_out = read_left_out(folder)
        return portions - left_out.portions if left_out else set(portions)

    def _restore_audio(self, portions: set[Portion]) -> tuple[str, ...]:
        folder = self.receiver.folder
        wavs = wavs_by_path(self.manifest.table)
        wanted = zip(wavs_of(self.manifest.table), portions_of(self.manifest.table), strict=True)
        missing = {wav.path for wav, portion in wanted if portion in portions and not wav.is_at(folder / wav.path)}
        needed = np.array([path in missing for path in wavs])
        shards = [
            self.files[name]
            for name, runs in self.index.shards.items()
            if any(needed[run.start : run.stop].any() for run in runs)
        ]
        largest = max((shard.size for shard in shards), default=0)
        self.receiver.need_room(sum(wavs[path].size for path in missing) + largest)
        with progress(f"Downloading {len(shards)} shards", sum(s.size for s in shards), in_bytes=True) as advance:
            for shard in shards:
                archive = self.receiver.fetch(shard, advance)
                missing.difference_update(unpack_shard(archive, shard.key, wavs, missing, folder))
                archive.unlink()
        if missing:
            raise ReleaseError(f"The record's shards lack {listing(sorted(missing), 3)}. Tell the record's owner.")
        return tuple(shard.key for shard in shards)


def fetch_index(receiver: Receiver, files: Mapping[str, RecordFile]) -> ReleaseIndex:
    """The index of a record that has one. Raises `ReleaseError` if it is damaged, or lists what the record lacks."""
    index = ReleaseIndex.read(receiver.fetch(files[INDEX])) if files[INDEX].size <= _MAX_INDEX_BYTES else None
    if index is None:
        raise ReleaseError(f"The record's {INDEX} is damaged. {_HINT}")
    if absent := sorted(set(index.zips if index.layout else (MANIFEST, *index.shards)).difference(files)):
        raise ReleaseError(f"The record lacks {listing(map(repr, absent), 5)}. {_HINT}")
    return index


def restore_challenge(
    receiver: Receiver, files: Mapping[str, RecordFile], index: ReleaseIndex, machines: Sequence[str]
) -> tuple[str, ...]:
    """Unpack a challenge's zips, of some machines or all, into a DCASE tree. Gives those that had to be fetched."""
    chosen = choose_among("machine", machines, filter(None, index.zips.values()), "The record")
    notes = {name: receiver.folder / WORK / "unpacked" / safe_name(name) for name in index.zips}
    zips = [
        files[name]
        for name, machine in index.zips.items()
        if (not machine or machine in chosen) and not _is_unpacked(notes[name], receiver.folder)
    ]
    size = sum(each.size for each in zips)
    receiver.need_room(size + max((each.size for each in zips), default=0))
    with progress(f"Downloading {len(zips)} zips", size, in_bytes=True) as advance:
        for each in zips:
            archive = receiver.fetch(each, advance)
            paths = unpack_stage(archive, each.key, receiver.folder)
            write_text(notes[each.key], json.dumps({path: _md5(receiver.folder / path) for path in paths}))
            archive.unlink()
    _fetch_absent(receiver, files, (DATASHEET, CITATION))
    return tuple(each.key for each in zips)


def _is_unpacked(note: Path, folder: Path) -> bool:
    """Whether the files that a zip gave are all as it gave them."""
    return note.exists() and all(
        (folder / path).is_file() and _md5(folder / path) == md5 for path, md5 in json.loads(note.read_bytes()).items()
    )


def _md5(file: Path) -> str | None:
    return RecordFile.of(file).md5


def _fetch_absent(receiver: Receiver, files: Mapping[str, RecordFile], names: Sequence[str]) -> None:
    for name in names:
        if name in files and not (receiver.folder / name).exists():
            receiver.fetch(files[name]).replace(receiver.folder / name)


def open_release(receiver: Receiver, files: Mapping[str, RecordFile], index: ReleaseIndex) -> RemoteRelease:
    """Fetch the manifest of a benchmark's record.

    Raises:
        ReleaseError: it does not fit the index.
        ManifestError: the manifest cannot be used, such as for a path that would leave the folder.
        FolderError: another benchmark has been built into the folder since.
    """
    manifest_file = receiver.parts / MANIFEST
    shutil.copyfile(receiver.fetch(files[MANIFEST]), manifest_file)
    manifest = read_manifest(manifest_file)
    if manifest.content_id != index.content_id:
        raise ReleaseError(f"The record's manifest is not that of its {INDEX}: their content ids differ. {_HINT}")
    if (receiver.folder / MANIFEST).exists() and read_unchecked(receiver.folder).content_id != manifest.content_id:
        raise FolderError(f"{receiver.folder} now holds another benchmark than the record's. Give a new folder.")
    return RemoteRelease(receiver, files, index, manifest, manifest_file)
