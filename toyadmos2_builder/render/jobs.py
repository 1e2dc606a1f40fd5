"""Turn planned rows into keys, which say whether a WAV is made already, and into jobs for the workers."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from importlib.metadata import version
from itertools import chain, groupby, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.base.progress import progress
from toyadmos2_builder.base.version import VERSION
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.render.folder import BuildFolder, texts
from toyadmos2_builder.render.mixer import Gains, Job, Output, Settings
from toyadmos2_builder.render.reader import KEPT_SAMPLES, LONG_SAMPLES, Part, Recording, prepare
from toyadmos2_builder.spec.model import Spec

#: Finds a recording by its machine and its path in the manifest.
Locate = Callable[[str, str], Recording]

_SIGNAL = ("recording", "channel", "start", "source_frames", "source_rate")
_NOISE = ("noise_recording", "noise_channel", "noise_start", "noise_frames", "noise_rate")
BLOCK_ROWS = 4096
#: A task is at most this many clips: about a second of work, and 16,000 futures for a million clips.
_BATCH_CLIPS = 64


def library_versions(resampler: str) -> dict[str, str]:
    """The releases that a benchmark's samples depend on."""
    import soundfile

    versions = {name: version(name) for name in ("numpy", "soundfile", "av", resampler)}
    return {"toyadmos2-builder": VERSION, **versions, "libsndfile": soundfile.__libsndfile_version__}


class JobMaker:
    """Turns rows into keys and jobs, a block at a time."""

    def __init__(self, rows: pa.Table, spec: Spec, locate: Locate) -> None:
        self.settings = Settings(spec.sample_rate, spec.resampler, spec.level == "clip", spec.gain == "balanced")
        self._libraries = library_versions(spec.resampler)
        gains = [name for name in Gains._fields if name in rows.column_names]
        self._rows = rows.select(["path", "machine", "snr_db", "snr_offset_db", "level_rms", *_SIGNAL, *_NOISE, *gains])
        self._locate = lru_cache(BLOCK_ROWS)(locate)
        self._prepared: dict[Recording, Recording] = {}

    def keys(self) -> pa.Array:
        """For each row, a hash of all that its WAV depends on."""

        @lru_cache(BLOCK_ROWS)
        def state(machine: str, path: str) -> str:
            source = self._locate(machine, path).source
            return f"{source} {source.stamp()}"

        # NumPy's release is left out: its arithmetic here is IEEE's, and an upgrade should not render all again.
        shared = repr((self.settings[:3], {**self._libraries, "numpy": ""}))

        def key(row: Mapping[str, Any]) -> str:
            paths = [*row["recording"], *(row["noise_recording"] or ())]
            recipe = (
                shared,
                row["path"],
                [row[name] for name in (*_SIGNAL, *_NOISE)],
                [state(row["machine"], path) for path in paths],
                self._output("", row),
                row["snr_db"] is not None and self.settings.balanced,
            )
            return hashlib.sha256(repr(recipe).encode()).hexdigest()[:32]

        blocks = self._rows.to_batches(BLOCK_ROWS)
        return pa.concat_arrays([pa.array(map(key, block.to_pylist()), pa.string()) for block in blocks])

    def prepare_long(self, pending: np.ndarray, folder: BuildFolder, workers: Workers) -> None:
        """Hash each long recording once, so that jobs can read their parts of it alone."""
        used = chain(self._used("recording", pending), self._used("noise_recording", pending))
        long = sorted({recording for recording, _ in used if recording.samples > LONG_SAMPLES}, key=str)
        folder.spools.mkdir(exist_ok=True)
        tasks = {
            recording if recording.header.seekable else recording._replace(spool=str(folder.spools / str(n))): recording
            for n, recording in enumerate(long)
        }
        with progress("Reading long recordings", len(tasks)) as advance:
            for task, prepared in workers.run(prepare, tasks):
                self._prepared[tasks[task]] = prepared
                advance(1)

    def batches(self, pending: np.ndarray, keys: pa.Array, workers: int) -> Iterator[list[Job]]:
        """Jobs in an order that puts the users of a file together. The last batches are short, to end together."""
        rows = self._rows.append_column("key", keys)
        order, left = self._order(pending)
        ordered = (
            row
            for start in range(0, len(order), BLOCK_ROWS)
            for row in rows.take(order[start : start + BLOCK_ROWS]).to_pylist()
        )
        jobs = (self._job(list(clip)) for _, clip in groupby(ordered, lambda row: row["path"].split("/", 2)[2]))
        while batch := list(islice(jobs, max(4, min(_BATCH_CLIPS, left // (3 * workers))))):
            left -= len(batch)
            yield batch

    def _order(self, pending: np.ndarray) -> tuple[np.ndarray, int]:
        """The pending rows by file, position in it and clip; and the number of their clips."""
        rows = self._rows
        clip_of = _numbered(pc.replace_substring_regex(rows["path"], "^[^/]*/[^/]*/", ""))
        by_noise = self._noise_saves_more(pending)
        files = pc.list_element(rows["noise_recording" if by_noise else "recording"], 0)
        starts = rows["noise_start" if by_noise else "start"].fill_null(0).to_numpy()
        # A clean row has no noise, so each row goes by the greatest value among its clip's rows.
        file_of, start_of = np.zeros((2, clip_of.max() + 1), np.int64)
        np.maximum.at(file_of, clip_of, _numbered(pc.binary_join_element_wise(rows["machine"], files, "/")))
        np.maximum.at(start_of, clip_of, starts)
        order = np.lexsort((clip_of, start_of[clip_of], file_of[clip_of]))
        return order[pending[order]], len(np.unique(clip_of[pending]))

    def _used(self, column: str, pending: np.ndarray) -> Iterator[tuple[Recording, int]]:
        """The recordings in a column of the pending rows, with the number of times that each stands there."""
        rows = self._rows.select(["machine", column]).filter(pending).combine_chunks()
        machines = rows["machine"].take(pc.list_parent_indices(rows[column]))
        counts = pc.value_counts(pc.binary_join_element_wise(machines, pc.list_flatten(rows[column]), "\0"))
        for name, count in zip(texts(counts.field("values")), counts.field("counts").to_numpy(), strict=True):
            yield self._locate(*name.rsplit("\0", 1)), int(count)

    def _noise_saves_more(self, pending: np.ndarray) -> bool:
        """Whether grouping by noise file spares more decoding than grouping by machine recording, as cuts would."""
        snrs = pc.unique(self._rows["snr_db"].filter(pending))

        def sizes(column: str, snr_count: int) -> tuple[float, int]:
            """The samples that would be decoded again if no file were kept, and those of all the files."""
            again, total = 0.0, 0
            for recording, count in self._used(column, pending):
                if recording.samples <= LONG_SAMPLES:
                    again += recording.samples * max(0, count / snr_count - 1)
                    total += recording.samples
            return again, total

        signal, _ = sizes("recording", len(snrs))
        noise, all_noise = sizes("noise_recording", len(snrs) - snrs.null_count)
        return not signal or (all_noise > KEPT_SAMPLES and noise > signal)

    def _job(self, rows: list[Mapping[str, Any]]) -> Job:
        noisy = next((row for row in rows if row["snr_db"] is not None), None)
        outputs = tuple(self._output(row["key"], row) for row in rows)
        return Job(self._part(rows[0], _SIGNAL), self._part(noisy, _NOISE) if noisy else None, outputs)

    def _part(self, row: Mapping[str, Any], columns: tuple[str, ...]) -> Part:
        paths, channels, *stretch = (row[name] for name in columns)
        found = (self._locate(row["machine"], path) for path in paths)
        return Part(tuple(self._prepared.get(recording, recording) for recording in found), tuple(channels), *stretch)

    def _output(self, key: str, row: Mapping[str, Any]) -> Output:
        snr_db = None if row["snr_db"] is None else row["snr_db"] + row["snr_offset_db"]
        level_rms = row["level_rms"] if snr_db is not None or self.settings.level_each_clip else None
        gains = Gains(*(row[name] for name in Gains._fields)) if "signal_gain" in row else None
        return Output(key, snr_db, level_rms, gains)


def _numbered(values: pa.ChunkedArray) -> np.ndarray:
    """The same number for the same value, and 0 for null."""
    return values.combine_chunks().dictionary_encode().indices.fill_null(0).to_numpy()
