"""Get a published benchmark back, or any other record's files."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toyadmos2_builder.api.build import build
from toyadmos2_builder.base.arguments import as_list
from toyadmos2_builder.base.errors import BuilderError
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.text import printable
from toyadmos2_builder.benchmark.model import Benchmark, load
from toyadmos2_builder.benchmark.partial import LeftOut
from toyadmos2_builder.checks.findings import Validation
from toyadmos2_builder.checks.validate.run import validate_benchmark
from toyadmos2_builder.exchange.receiving import matching_files, receive_files, receiving
from toyadmos2_builder.exchange.release.index import INDEX
from toyadmos2_builder.exchange.restore import (
    PortionChoice,
    RemoteRelease,
    fetch_index,
    open_release,
    restore_challenge,
)
from toyadmos2_builder.exchange.zenodo.address import ZenodoError, chosen_server, parse_record
from toyadmos2_builder.exchange.zenodo.connection import Connection
from toyadmos2_builder.exchange.zenodo.records import RecordFile, read_record


@dataclass(frozen=True)
class Download:
    """A record's version, all its `files`, and the names of the shards or other large files that were `fetched` now.

    `benchmark` and `validation` are None for a challenge, for a record that is no release, and with `files`.
    """

    record: str
    title: str
    doi: str | None
    files: tuple[RecordFile, ...]
    fetched: tuple[str, ...] = ()
    benchmark: Benchmark | None = None
    validation: Validation | None = None
    left_out: LeftOut | None = None
    #: Where the record is a challenge: the layout of the tree that its zips were unpacked into.
    layout: str | None = None


def download(
    record: str | int,
    out: StrPath,
    *,
    split: str | Sequence[str] = (),
    machine: str | Sequence[str] = (),
    snr: str | float | Sequence[str | float | None] = (),
    corpus: Any = None,
    files: str | Sequence[str] = (),
    server: str | None = None,
    sandbox: bool = False,
    workers: int | None = None,
) -> Download:
    """Download a published benchmark into a folder, and validate it.

    A challenge is unpacked into a DCASE tree, which `import_tree` can read. For a record that this tool did not
    publish, the function lists the files, and fetches those that `files` names.

    A second call continues an interrupted download, and adds to what the first call selected. No token is sent.

    Args:
        record: the DOI, URL or id of the record. If it stands for all versions, the newest is downloaded.
        out: a folder that is new, is empty, or holds an earlier download of this version.
        split: download only the audio of these splits. The manifest is always complete.
        machine: download only the audio of these machines.
        snr: download only the audio at these SNRs. Each is `clean` or a number of decibels.
        corpus: the recordings, as `build` takes them. A release that has no audio is rebuilt from them.
        files: globs for files to fetch without unpacking.
        server: the server on which to look up an id or a DOI, in place of Zenodo.
        sandbox: whether to look up the record on Zenodo's sandbox.
        workers: the number of local processes for a rebuild and for validation.

    Returns:
        A result with the record's `title`, `doi` and `files`, and the names of the large files that were `fetched` now.
        Its `benchmark` and `validation` are None for a challenge, for another tool's record, and with `files`.

    Raises:
        ZenodoError: there is no such public record, or the server cannot be reached.
        ReleaseError: the record's files do not match its manifest, or the selection matches nothing.
        FolderError: `out` holds other files, is in use, or has too little free space.
    """
    address = parse_record(record, chosen_server(server, sandbox))
    selection, globs = PortionChoice(*(tuple(as_list(each)) for each in (split, machine, snr))), as_list(files)
    with closing(Connection(address.server)) as connection:
        found = read_record(connection, address.record)
        if found is None:
            raise ZenodoError(
                f"{address.server} has no published record {address.record}. "
                "Check the id and the server; a draft cannot be downloaded."
            )
        if found.files is None:
            raise ZenodoError(
                f"The record {found.id} has no open files. Ask for access at {address.server}/records/{found.id}."
            )
        listed = tuple(sorted(found.files.values(), key=lambda file: file.key))
        about = (found.id, printable(found.title), found.doi and printable(str(found.doi)), listed)
        if not globs and INDEX in found.files:
            with receiving(connection, found.id, Path(out), "benchmark") as receiver:
                index = fetch_index(receiver, found.files)
                if index.layout:
                    if selection.splits or selection.snrs or corpus:
                        raise BuilderError(
                            f"The record {found.id} is a challenge, with a zip for each machine and stage. Leave out "
                            "--split, --snr and --corpus, and choose with --machine or --files."
                        )
                    fetched = restore_challenge(receiver, found.files, index, selection.machines)
                    return Download(*about, fetched, layout=printable(index.layout))
                fetched = _restore(open_release(receiver, found.files, index), selection, corpus, workers)
                return Download(*about, fetched, *_validated(receiver.folder, workers))
        if selection or corpus:
            raise BuilderError(
                "--split, --machine, --snr and --corpus apply to a benchmark release, and "
                + ("--files fetches files as they are." if globs else f"the record {found.id} is none.")
                + " Leave them out, and choose with --files."
            )
        if not globs:
            return Download(*about)
        chosen = matching_files(listed, globs)
        with receiving(connection, found.id, Path(out), "files") as receiver:
            return Download(*about, receive_files(receiver, chosen))


def _restore(release: RemoteRelease, selection: PortionChoice, corpus: Any, workers: int | None) -> tuple[str, ...]:
    if release.has_audio:
        if corpus:
            log.info("The record has its audio, so the corpus is not needed.")
        return release.restore(selection)
    if selection:
        raise BuilderError(
            "The record has no audio, and a rebuild makes all of it. Leave out --split, --machine and --snr."
        )
    if corpus and release.manifest.is_imported:
        raise BuilderError(
            "The record is of an imported tree, which is not rebuilt from a corpus. Leave out --corpus, and then run "
            f"`toyadmos2 import TREE --out {release.receiver.folder}`."
        )
    if corpus:
        # The recipe comes first, so that a failed rebuild leaves a sound folder.
        release.restore(selection)
        build(release.manifest_file, corpus, release.receiver.folder, score=False, report=False, workers=workers)
    return release.restore(selection)


def _validated(folder: Path, workers: int | None) -> tuple[Benchmark, Validation, LeftOut | None]:
    benchmark = load(folder)
    return benchmark, validate_benchmark(benchmark, workers=workers), benchmark.left_out
