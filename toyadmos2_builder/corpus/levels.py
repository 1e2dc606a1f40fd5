"""A machine's level in Eq. 1: the mean RMS over all of its normal and anomalous recordings in the corpus."""

import hashlib
import math
import os
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from toyadmos2_builder.audio.decode import scan
from toyadmos2_builder.audio.mix import SILENCE_RMS
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.base.errors import CorpusError, TableError, suggest
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.corpus.files import Corpus, is_audio, split_path
from toyadmos2_builder.corpus.index import files_named, read_corpus_table
from toyadmos2_builder.corpus.memo import remembered
from toyadmos2_builder.corpus.model import Catalog

#: How far a stated RMS may be from the measured one: 0.01 dB.
_TOLERANCE = 1.15e-3
#: Files checked of each kind: by lot, the newest, the loudest and the quietest.
_SAMPLE = 32


class Level(NamedTuple):
    """An RMS at full scale 1.0, and where it came from."""

    rms: float
    origin: Literal["stat.csv", "measured"]


class _UnfitError(Exception):
    """Why `stat.csv` cannot be trusted."""


def machine_level(catalog: Catalog, machine: str, workers: Workers) -> Level:
    """Take the level from `stat.csv` if that lists every recording and passes a spot check, and else measure it.

    Each channel counts as a recording, so the level is the same whether channels are in one file or in many.

    Raises:
        CorpusError: the machine has no recordings, or only silent ones.
        AudioError: a recording is damaged.
    """
    sounds = catalog.machine_rows
    rows = sounds[sounds["machine"] == machine]
    if rows.empty:
        raise CorpusError(f"The corpus has no machine {machine!r}. {suggest(machine, sounds['machine'].unique())}")
    if (corpus := catalog.corpus) is None:
        raise CorpusError("A catalog that was made from names alone has no level. Set mix.level to a number.")
    paths = rows["path"].tolist()
    level = None
    if tables := files_named(corpus, ["stat.csv"]):
        try:
            stated = _stated(corpus, tables, paths)
            _spot_check(corpus, machine, stated, workers)
            level = Level(math.fsum(stated.values()) / len(stated), "stat.csv")
        except (_UnfitError, TableError) as reason:
            log.warning("stat.csv is not used for %s, whose level is measured in its place: %s", machine, reason)
    if level is None:
        measured = _measure(corpus, machine, paths, workers)
        values = [_of_channel(measured[path], path, n) for path, n in zip(paths, rows["channel"].tolist(), strict=True)]
        level = Level(math.fsum(values) / len(values), "measured")
    if level.rms < SILENCE_RMS:
        raise CorpusError(f"The recordings of {machine} are silent, so no SNR can refer to them. Check the files.")
    return level


def _measure(corpus: Corpus, machine: str, paths: Sequence[str], workers: Workers) -> dict[str, Sequence[float]]:
    sources = {path: corpus.source(path) for path in paths}
    levels = remembered(_channel_rms, sources.values(), workers, f"Measuring the level of {machine}")
    return {path: levels[source] for path, source in sources.items()}


def _channel_rms(source: Source) -> list[float]:
    energies: list[np.ndarray] = []
    header, _ = scan(source, lambda block: energies.append(np.square(block.T, dtype=np.float64, order="C").sum(axis=1)))
    return np.sqrt(np.sum(energies, axis=0) / header.frames).tolist()


def _of_channel(levels: Sequence[float], path: str, channel: int) -> float:
    if 1 < len(levels) < channel:
        raise CorpusError(f"{path} has {len(levels)} channels, and its name says microphone {channel}. Make it mono.")
    return levels[channel - 1 if len(levels) > 1 else 0]


def _stated(corpus: Corpus, tables: Sequence[str], paths: Sequence[str]) -> dict[str, float]:
    """Each path's RMS. Names are matched without folder and extension, so the table serves a converted corpus."""
    wanted = {split_path(path)[1]: path for path in paths}
    if len(wanted) < len(paths):
        raise _UnfitError("it goes by file name, and a name does not tell these recordings and channels apart.")
    stated: dict[str, float] = {}
    for name in tables:
        table = read_corpus_table(corpus, name, ("filename", "rms"))
        for row, file in enumerate(table.columns["filename"]):
            stem = split_path(file.replace("\\", "/"))[1] if is_audio(file) else file
            if (path := wanted.get(stem)) is not None:
                rms = table.number("rms", row)
                if not 0 <= rms < math.inf or stated.setdefault(path, rms) != rms:
                    raise _UnfitError(f"{table.where(row)} gives {file} an RMS that is impossible, or a second one.")
    if missing := [path for path in paths if path not in stated]:
        raise _UnfitError(f"it lacks {len(missing):,} of {len(paths):,} recordings, such as {missing[0]}.")
    return stated


def _spot_check(corpus: Corpus, machine: str, stated: Mapping[str, float], workers: Workers) -> None:
    """Measure a few files: some by lot, those likeliest to have been replaced, and those that sway the mean most."""
    sample = list(stated)
    if len(stated) > 4 * _SAMPLE:
        by_lot = sorted(stated, key=lambda path: hashlib.sha256(split_path(path)[1].encode()).digest())
        by_age = sorted(by_lot, key=lambda path: _changed(corpus, path))
        by_level = sorted(by_lot, key=stated.__getitem__)
        sample = sorted({*by_lot[:_SAMPLE], *by_age[-_SAMPLE:], *by_level[:_SAMPLE], *by_level[-_SAMPLE:]})
    for path, levels in _measure(corpus, machine, sample, workers).items():
        if len(levels) > 1:
            raise _UnfitError(f"it has one RMS for {path}, which has {len(levels)} channels.")
        if not math.isclose(levels[0], stated[path], rel_tol=_TOLERANCE):
            raise _UnfitError(f"it gives {path} an RMS of {stated[path]:.6g}, and the audio has {levels[0]:.6g}.")


def _changed(corpus: Corpus, path: str) -> int:
    try:
        return os.stat(corpus.source(path).file).st_ctime_ns
    except OSError as error:
        raise CorpusError(f"{corpus.source(path)}: cannot open it ({error.strerror}). Check the corpus.") from None
