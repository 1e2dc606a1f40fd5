"""What lies where in a benchmark folder, and the lock on it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.base.errors import BuilderError, FolderError
from toyadmos2_builder.base.files import UNSAFE_PATH, StrPath

MANIFEST = "manifest.parquet"
SPEC = "spec.yaml"
REPORT = "report.html"
AUDIO = "audio"
RESULTS = "results"
#: Our own working files: the lock, the journal, and unfinished work.
WORK = ".toyadmos2"


def manifest_file(path: StrPath) -> Path:
    """The manifest of a benchmark folder. A file stands for itself."""
    path = Path(path)
    return path / MANIFEST if path.is_dir() else path


def snr_label(snr_db: float | None) -> str:
    """`clean` for None or NaN, and otherwise the number, such as `-6`."""
    return "clean" if snr_db is None or math.isnan(snr_db) else f"{snr_db + 0.0:.12g}"


def snr_folder(snr_db: float | None) -> str:
    """The folder of one SNR under `audio/`: `clean`, `6dB`, `-6dB`."""
    label = snr_label(snr_db)
    return label if label == "clean" else f"{label}dB"


def parse_snr(value: str | float | None) -> float | None:
    """Read an SNR as users give it: `clean` or None, or a number with or without `dB`."""
    text = "clean" if value is None else str(value).strip().lower().replace("\N{MINUS SIGN}", "-")
    if text == "clean":
        return None
    try:
        if math.isfinite(number := float(text.removesuffix("db"))):
            return number + 0.0
    except ValueError:
        pass
    raise BuilderError(f"The SNR {value!r} is neither 'clean' nor a number of decibels. Give one such as 6 or -6.")


def unsafe_paths(paths: pa.ChunkedArray) -> pa.ChunkedArray:
    """Mark each manifest path that is not a WAV inside `audio/`."""
    inside = pc.and_(pc.starts_with(paths, f"{AUDIO}/"), pc.ends_with(paths, ".wav", ignore_case=True))
    return pc.or_(pc.invert(inside), pc.match_substring_regex(paths, UNSAFE_PATH))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes and threads from writing to a benchmark folder. The holder may take the lock again.

    Raises:
        FolderError: another holds the lock.
    """
    import filelock

    (folder / WORK).mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock((folder / WORK / "lock").resolve(), timeout=0, is_singleton=True)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise FolderError(
            f"{folder} is in use: another toyadmos2 command is running in it. Wait for that, or use another folder."
        ) from None
    try:
        yield
    finally:
        lock.release()
