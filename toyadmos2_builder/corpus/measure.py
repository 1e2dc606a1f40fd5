"""Measure the RMS of recordings once. The results are kept in the user's cache, never in the corpus."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from toyadmos2_builder.audio.decode import scan
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.base.errors import AudioError
from toyadmos2_builder.base.files import cache_folder, write_text
from toyadmos2_builder.base.progress import progress
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.corpus.files import Corpus

#: There is a cache file for each corpus and machine. Past this many, the oldest go.
_CACHE_FILES = 64


def channel_levels(corpus: Corpus, machine: str, paths: Sequence[str], workers: Workers) -> dict[str, list[float]]:
    """Each file's RMS on each of its channels. Only files that are new or have changed are decoded.

    Raises:
        AudioError: a file is missing or damaged.
    """
    identity = json.dumps([machine, sorted((name, str(root)) for name, root in corpus.roots.items())])
    file = cache_folder("levels") / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.json"
    known = _read_cache(file)
    sources = {path: corpus.source(path) for path in paths}
    stamps = {path: _stamp(source) for path, source in sources.items()}
    wanted = [(path, source) for path, source in sources.items() if known.get(path, [None])[0] != stamps[path]]
    try:
        with progress(f"Measuring the level of {machine}", len(wanted)) as advance:
            for batch, results in workers.run(_measure_batch, workers.batches(wanted, 64)):
                known.update((path, [stamps[path], levels]) for (path, _), levels in zip(batch, results, strict=True))
                advance(len(batch))
    finally:
        if wanted:
            _write_cache(file, known)
    return {path: known[path][1] for path in paths}


def _stamp(source: Source) -> str:
    try:
        return f"{source.stamp()}:{source.member or ''}"
    except OSError as error:
        raise AudioError(f"{source}: cannot open it ({error.strerror}). Check the corpus folder.") from None


def _measure_batch(sources: Sequence[tuple[str, Source]]) -> list[list[float]]:
    return [_measure(source) for _, source in sources]


def _measure(source: Source) -> list[float]:
    energies: list[np.ndarray] = []
    header, _ = scan(source, lambda block: energies.append(np.square(block.T, dtype=np.float64, order="C").sum(axis=1)))
    return np.sqrt(np.sum(energies, axis=0) / header.frames).tolist()


def _read_cache(file: Path) -> dict[str, Any]:
    try:
        return json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}


def _write_cache(file: Path, known: dict[str, Any]) -> None:
    """A cache that cannot be written costs time on the next run, and nothing else."""
    with suppress(OSError):
        write_text(file, json.dumps(known))
        for old in sorted(file.parent.glob("*.json"), key=lambda other: other.stat().st_mtime_ns)[:-_CACHE_FILES]:
            old.unlink()
