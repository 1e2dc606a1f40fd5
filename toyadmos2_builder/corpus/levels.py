"""A machine's level in Eq. 1: the mean RMS of some of its clips, or of all of its recordings. No offset counts."""

import hashlib
import math
import os
from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np

from toyadmos2_builder.audio.decode import probe, scan
from toyadmos2_builder.audio.resample import frames_in
from toyadmos2_builder.audio.source import Source, is_audio
from toyadmos2_builder.base.errors import CorpusError, TableError, suggest
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.benchmark.manifest.parts import Excerpt
from toyadmos2_builder.corpus.files import Corpus, split_path
from toyadmos2_builder.corpus.index import files_named, read_corpus_table
from toyadmos2_builder.corpus.memo import remembered
from toyadmos2_builder.corpus.model import Catalog

#: How far a stated RMS may be from the measured one: 0.01 dB.
_TOLERANCE = 1.15e-3
#: How much of the stated level may be an offset: 0.05 dB.
_OFFSET_TOLERANCE = 5.7e-3
#: For each cut of a recording and each channel: the RMS about the mean, and the mean.
_Cuts = Sequence[Sequence[Sequence[float]]]
#: Files checked of each kind: by lot, the newest, the loudest and the quietest.
_SAMPLE = 32


class Level(NamedTuple):
    """An RMS at full scale 1.0, and where it came from."""

    rms: float
    origin: Literal["source", "stat.csv", "measured"]


class _UnfitError(Exception):
    """Why `stat.csv` cannot be trusted."""


def machine_level(catalog: Catalog, machine: str, workers: Workers) -> Level:
    """Take the level from `stat.csv` if that lists every recording and passes a spot check, and else measure it.

    Each channel counts as a recording, so the level is the same whether channels are in one file or in many.

    Raises:
        CorpusError: the machine has no recordings.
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
        values = [
            _of_channel(measured[path][0], path, n)[0] for path, n in zip(paths, rows["channel"].tolist(), strict=True)
        ]
        level = Level(math.fsum(values) / len(values), "measured")
    return level


def clips_level(
    catalog: Catalog, machine: str, excerpts: Sequence[Excerpt], seconds: float | None, workers: Workers
) -> Level:
    """The mean RMS of excerpts, which are whole recordings or cuts of `seconds`. Raises `AudioError` on damage."""
    assert catalog.corpus is not None
    paths = [path for excerpt in excerpts for path in excerpt.recordings]
    measured = _measure(catalog.corpus, machine, paths, workers, seconds)

    def power(excerpt: Excerpt) -> float:
        pairs = zip(excerpt.recordings, excerpt.channels, strict=True)
        return fmean(_of_channel(measured[path][excerpt.start // excerpt.frames], path, n)[0] ** 2 for path, n in pairs)

    return Level(fmean(math.sqrt(power(excerpt)) for excerpt in excerpts), "source")


def block_sums(source: Source, frames: int) -> np.ndarray:
    """For each block of so many frames and each channel: the count, the sum and the sum of squares of its samples."""
    found: dict[int, np.ndarray] = {}
    done = 0

    def add(samples: np.ndarray) -> None:
        nonlocal done
        starts = np.unique([0, *range(-done % frames, len(samples), frames)])
        wide = samples.astype(np.float64)
        counts = np.broadcast_to(np.diff(starts, append=len(wide))[:, None], (len(starts), wide.shape[1]))
        sums = np.stack([counts, np.add.reduceat(wide, starts), np.add.reduceat(wide * wide, starts)], axis=1)
        for block, own in enumerate(sums, done // frames):
            found[block] = found.get(block, 0) + own
        done += len(samples)

    scan(source, add)
    return np.array(list(found.values()))


def _measure(
    corpus: Corpus, machine: str, paths: Sequence[str], workers: Workers, seconds: float | None = None
) -> dict[str, _Cuts]:
    sources = {path: corpus.source(path) for path in paths}
    learn = partial(_cut_levels, seconds)
    # Facts are remembered under their function's name.
    learn.__name__ = f"levels of {seconds} s"  # type: ignore[attr-defined]
    levels = remembered(learn, sources.values(), workers, f"Measuring the level of {machine}")
    return {path: levels[source] for path, source in sources.items()}


def _cut_levels(seconds: float | None, source: Source) -> _Cuts:
    frames = 2**62 if seconds is None else frames_in(seconds, probe(source).rate)
    count, total, squares = block_sums(source, frames).transpose(1, 0, 2)
    mean = total / count
    return np.stack([np.sqrt(np.maximum(squares / count - mean**2, 0)), mean], axis=2).tolist()


def _of_channel(levels: Sequence[Sequence[float]], path: str, channel: int) -> Sequence[float]:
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
    measured = {path: cuts[0] for path, cuts in _measure(corpus, machine, sample, workers).items()}
    for path, levels in measured.items():
        if len(levels) > 1:
            raise _UnfitError(f"it has one RMS for {path}, which has {len(levels)} channels.")
        if not math.isclose(whole := math.hypot(*levels[0]), stated[path], rel_tol=_TOLERANCE):
            raise _UnfitError(f"it gives {path} an RMS of {stated[path]:.6g}, and the audio has {whole:.6g}.")
    if sum(levels[0][0] for levels in measured.values()) < (1 - _OFFSET_TOLERANCE) * sum(
        map(stated.__getitem__, sample)
    ):
        raise _UnfitError("its figures count a constant offset, which is no sound.")


def _changed(corpus: Corpus, path: str) -> int:
    try:
        return os.stat(corpus.source(path).file).st_ctime_ns
    except OSError as error:
        raise CorpusError(f"{corpus.source(path)}: cannot open it ({error.strerror}). Check the corpus.") from None
