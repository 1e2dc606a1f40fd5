"""What lies where in a benchmark folder."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.base.files import UNSAFE_PATH, StrPath
from toyadmos2_builder.task.snr import Snr

MANIFEST = "manifest.parquet"
SPEC = "spec.yaml"
REPORT = "report.html"
AUDIO = "audio"
RESULTS = "results"
#: Our own working files: the lock, the journal, and unfinished work.
WORK = ".toyadmos2"
#: A build's record of its WAVs.
JOURNAL = f"{WORK}/journal.sqlite"
#: The WAVs that are an import's while it runs. It lets the next import finish one that was stopped.
UNFINISHED_IMPORT = f"{WORK}/importing.json"


def manifest_file(path: StrPath) -> Path:
    """The manifest of a benchmark folder. A file stands for itself."""
    path = Path(path)
    return path / MANIFEST if path.is_dir() else path


def inside_benchmark(path: str) -> str:
    """A path from `audio/<snr>/` on, so that it may start anywhere above the benchmark, and have backslashes."""
    parts = path.replace("\\", "/").split("/")
    starts = [number for number, part in enumerate(parts[:-2]) if part == AUDIO and Snr.is_folder(parts[number + 1])]
    return "/".join(parts[max(starts, default=0) :])


def unsafe_paths(paths: pa.ChunkedArray) -> pa.ChunkedArray:
    """Mark each manifest path that is not a WAV inside `audio/`."""
    inside = pc.and_(pc.starts_with(paths, f"{AUDIO}/"), pc.ends_with(paths, ".wav", ignore_case=True))
    return pc.or_(pc.invert(inside), pc.match_substring_regex(paths, UNSAFE_PATH))
