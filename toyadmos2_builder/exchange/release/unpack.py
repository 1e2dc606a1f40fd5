"""Unpack a downloaded release. An archive's own names and sizes are never trusted: the manifest's are."""

import re
import zipfile
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from toyadmos2_builder.base.files import atomic_write, is_safe_path
from toyadmos2_builder.benchmark.layout import RESULTS
from toyadmos2_builder.benchmark.results import METRICS, SCORES
from toyadmos2_builder.benchmark.wavs import Wav
from toyadmos2_builder.dcase.tree import DEVELOPMENT, EVALUATION
from toyadmos2_builder.exchange.release.index import RESULTS_ZIP, ReleaseError
from toyadmos2_builder.exchange.release.stages import GROUND_TRUTH_FOLDER

_RESULT = re.compile(rf"{RESULTS}/({re.escape(METRICS)}|[^/]+/{re.escape(SCORES)})")
_OF_A_TREE = re.compile(rf"({DEVELOPMENT}|{EVALUATION}|{GROUND_TRUTH_FOLDER})(/[^/]{{1,250}}){{1,3}}\.(wav|csv)")
_ENCRYPTED = 0x1


def unpack_shard(archive: Path, name: str, wavs: Mapping[str, Wav], wanted: Container[str], folder: Path) -> list[str]:
    """Put a shard's `wanted` WAVs into a folder, each whole or not at all, and give their paths.

    Raises:
        ReleaseError: a member is not one of the manifest's `wavs`, or has another size or other samples.
    """

    def expected(member: zipfile.ZipInfo) -> bool:
        return member.filename in wavs and member.file_size == wavs[member.filename].size

    unpacked = []
    with _opened(archive, name, expected) as shard:
        for path in shard.namelist():
            if path not in wanted:
                continue
            with atomic_write(folder / path) as temporary:
                temporary.write_bytes(shard.read(path))
                if not wavs[path].is_at(temporary):
                    raise _unsound(name, f"the samples of {path!r} are not those in the manifest")
            unpacked.append(path)
    return unpacked


def unpack_results(archive: Path, folder: Path) -> None:
    """Put the results into a folder. Files that are there already are kept: the user may have scored since."""

    def expected(member: zipfile.ZipInfo) -> bool:
        return bool(_RESULT.fullmatch(member.filename)) and is_safe_path(member.filename)

    with _opened(archive, RESULTS_ZIP, expected) as results:
        for path in results.namelist():
            if not (folder / path).exists():
                with atomic_write(folder / path) as temporary:
                    temporary.write_bytes(results.read(path))


def unpack_stage(archive: Path, name: str, folder: Path) -> list[str]:
    """Put the files of a challenge's zip into a folder, each whole or not at all, and give their paths.

    Raises:
        ReleaseError: a member is no clip or table of a DCASE tree.
    """

    def expected(member: zipfile.ZipInfo) -> bool:
        return bool(_OF_A_TREE.fullmatch(member.filename)) and is_safe_path(member.filename)

    with _opened(archive, name, expected, "a challenge has") as stage:
        for path in stage.namelist():
            with atomic_write(folder / path) as temporary:
                temporary.write_bytes(stage.read(path))
        return stage.namelist()


@contextmanager
def _opened(
    archive: Path, name: str, expected: Callable[[zipfile.ZipInfo], bool], known: str = "the manifest knows"
) -> Iterator[zipfile.ZipFile]:
    """Open an archive whose members are all `expected`, and together no larger than it, as a release's are."""
    try:
        with zipfile.ZipFile(archive) as opened:
            for member in opened.infolist():
                if not expected(member):
                    raise _unsound(name, f"{known} no {member.filename!r} of {member.file_size:,} bytes")
                if member.compress_type != zipfile.ZIP_STORED or member.flag_bits & _ENCRYPTED:
                    raise _unsound(name, f"{member.filename!r} is compressed or encrypted")
            if sum(member.file_size for member in opened.infolist()) > archive.stat().st_size:
                raise _unsound(name, "its members are larger than itself")
            yield opened
    except (zipfile.BadZipFile, EOFError, NotImplementedError, UnicodeError) as error:
        raise _unsound(name, f"it cannot be read as a zip archive ({error})") from None


def _unsound(name: str, fault: str) -> ReleaseError:
    return ReleaseError(f"The record's {name!r} is not as a release has it: {fault}. Tell the record's owner.")
