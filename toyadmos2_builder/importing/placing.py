"""Write an imported benchmark's folder.

Its WAVs are further names of the tree's own files, so to write into one would change the tree. Files here are only
ever made under a new name, renamed and removed.
"""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from toyadmos2_builder.audio.wav import wav_size, write_wav
from toyadmos2_builder.base.errors import FolderError, ManifestError, SpecError
from toyadmos2_builder.base.files import atomic_write, is_safe_path, link_or_copy, write_text
from toyadmos2_builder.base.progress import log, progress
from toyadmos2_builder.benchmark.guard import check_folder, check_room, check_vacant, locked
from toyadmos2_builder.benchmark.layout import AUDIO, MANIFEST, REPORT, SPEC, UNFINISHED_IMPORT, WORK
from toyadmos2_builder.benchmark.manifest.store import Manifest, read_manifest
from toyadmos2_builder.benchmark.partial import PARTIAL
from toyadmos2_builder.benchmark.results import stale_results
from toyadmos2_builder.importing.clips import ListedClip
from toyadmos2_builder.importing.hearing import HeardClip, read_samples
from toyadmos2_builder.spec.load import dump_spec, load_spec


def check_destination(folder: Path, read: Sequence[Path]) -> None:
    """Raise `FolderError` unless a folder is new, empty or an earlier import, and lies apart from what is `read`."""
    for other in read:
        if other.resolve().is_relative_to(folder.resolve()):
            raise FolderError(f"{other} lies inside {folder}. Give `import` a folder apart from what it reads.")
    is_ours = _earlier(folder) is not None or (folder / UNFINISHED_IMPORT).is_file()
    check_folder(folder, "import", None if is_ours else [WORK], outside=read)


def place_tree(folder: Path, manifest: Manifest, clips: Sequence[ListedClip], heard: Sequence[HeardClip]) -> int:
    """Make a folder that passed `check_destination` the benchmark, and give the number of WAVs that are links.

    Raises:
        FolderError: it is in use, lacks the room, has an edited spec, or holds someone else's files where WAVs go.
    """
    with locked(folder):
        earlier, paths = _earlier(folder), {clip.path for clip in clips}
        ours = _unfinished(folder).union(earlier.table["path"].to_pylist() if earlier else ())
        check_vacant(folder, "import", sorted(paths - ours))
        device = folder.stat().st_dev
        written = (
            wav_size(own.frames, own.channels, own.bits)
            for clip, own in zip(clips, heard, strict=True)
            if not (own.is_linkable and os.stat(clip.source.file).st_dev == device) and clip.path not in ours
        )
        check_room(folder, sum(written))
        _check_unedited(folder / SPEC, earlier)
        write_text(folder / UNFINISHED_IMPORT, json.dumps(sorted(ours | paths)))
        if earlier is None or earlier.metadata["checksum"] != manifest.metadata["checksum"]:
            for name in (MANIFEST, REPORT):
                (folder / name).unlink(missing_ok=True)
        linked = 0
        with progress("Placing clips", len(clips)) as advance:
            for clip, own in zip(clips, heard, strict=True):
                linked += _place(clip, own, folder / clip.path)
                advance(1)
        if stale := stale_results(folder, manifest.content_id):
            log.info("Removing the results of the benchmark that was here. Run `toyadmos2 score` again.")
        for file in (*stale, *(folder / path for path in ours - paths), folder / PARTIAL):
            file.unlink(missing_ok=True)
            # The work folder is always there, so this stops short of the benchmark folder.
            with suppress(OSError):
                os.removedirs(file.parent)
        write_text(folder / SPEC, dump_spec(manifest.spec))
        manifest.write(folder / MANIFEST)
        (folder / UNFINISHED_IMPORT).unlink()
    return linked


def _earlier(folder: Path) -> Manifest | None:
    if not (folder / MANIFEST).exists():
        return None
    try:
        earlier = read_manifest(folder)
    except ManifestError as error:
        raise FolderError(f"{folder} cannot be imported over, so give another folder.", [str(error)]) from None
    if not earlier.is_imported:
        raise FolderError(f"{folder} holds a benchmark that was built, and would be lost. Give another folder.")
    return earlier


def _check_unedited(file: Path, earlier: Manifest | None) -> None:
    if earlier and file.is_file():
        with suppress(SpecError):
            if load_spec(file) == earlier.spec:
                return
        raise FolderError(f"{file} has changes of yours, and an import replaces it. Move it away, or remove it.")


def _unfinished(folder: Path) -> set[str]:
    """The note may have come with someone else's folder, so it counts only for paths inside `audio/`."""
    with suppress(OSError, ValueError, TypeError):
        paths = json.loads((folder / UNFINISHED_IMPORT).read_bytes())
        return {path for path in map(str, paths) if is_safe_path(path) and path.startswith(f"{AUDIO}/")}
    return set()


def _place(clip: ListedClip, heard: HeardClip, file: Path) -> bool:
    with atomic_write(file) as temporary:
        if not heard.is_linkable:
            write_wav(temporary, read_samples(clip.source)[0], heard.rate)
            return False
        link_or_copy(clip.source.file, temporary)
        return temporary.samefile(clip.source.file)
