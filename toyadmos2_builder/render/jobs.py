"""Turn planned rows into keys, which say whether a WAV is made already, and into jobs for the workers."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from importlib.metadata import version
from itertools import groupby, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.audio.decode import scan
from toyadmos2_builder.audio.resample import resampled_frames
from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.base.version import VERSION
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.benchmark.manifest.effects import MICROPHONE, effects_in, read_effects, value_in
from toyadmos2_builder.benchmark.manifest.parts import NOISE, SIGNAL, PartColumns, parts_in
from toyadmos2_builder.corpus.memo import remembered
from toyadmos2_builder.render.journal import Journal
from toyadmos2_builder.render.mixer import Batch, Mixture, Output
from toyadmos2_builder.render.reader import KEPT_SAMPLES, LONG_SAMPLES, Part, Recording, prepare
from toyadmos2_builder.render.sounds import Frame, Settings
from toyadmos2_builder.render.store import Store, texts
from toyadmos2_builder.spec.model import Spec

#: Finds a recording by its machine and its path in the manifest.
Locate = Callable[[str, str], Recording]

BLOCK_ROWS = 4096
#: A task is at most this many clips: about a second of work, and 16,000 futures for a million clips.
_BATCH_CLIPS = 64


def library_versions(resampler: str) -> dict[str, str]:
    """The releases that a benchmark's samples depend on."""
    import soundfile

    versions = {name: version(name) for name in ("numpy", "scipy", "soundfile", "av", resampler)}
    return {"toyadmos2-builder": VERSION, **versions, "libsndfile": soundfile.__libsndfile_version__}


class JobMaker:
    """Turns rows into keys and jobs, a block at a time."""

    def __init__(self, rows: pa.Table, spec: Spec, locate: Locate, rooms: Mapping[str, bytes]) -> None:
        self.settings = Settings(
            spec.sample_rate, spec.resampler, spec.bits, spec.level == "clip", spec.gain == "balanced"
        )
        self._libraries = library_versions(spec.resampler)
        self._parts = parts_in(rows.column_names)
        wanted = [name for part in self._parts for name in (*_recipe_columns(part), part.gain)]
        shared = ["path", "machine", "snr_db", "snr_offset_db", "level_rms", "frames", MICROPHONE]
        self._rows = rows.select([*shared, *(name for name in wanted if name in rows.column_names)])
        self._locate = lru_cache(BLOCK_ROWS)(locate)
        files = {
            it.response: locate(machine, it.value).source
            for machine, it in effects_in(rows)
            if it.sha256 and it.response
        }
        self._responses: dict[str, Source | bytes] = {**rooms, **files}
        self._prepared: dict[Recording, Recording] = {}

    def keys(self, journal: Journal, workers: Workers) -> pa.Array:
        """For each row, a hash of its WAV's recipe: all that the samples depend on, and nothing else."""
        self._note_editions(journal, workers)

        @lru_cache(BLOCK_ROWS)
        def edition(machine: str, path: str) -> str:
            known = journal.recording(recording_name(machine, path))
            assert known is not None
            # The same samples at another depth are one edition, but the cues tell the depth.
            return f"{known[-1]} {self._locate(machine, path).header.bits}"

        # NumPy's and SciPy's releases are left out. They are far below a step, and an upgrade should not render all.
        shared = repr((self.settings[:4], {**self._libraries, "numpy": "", "scipy": ""}))

        def key(row: Mapping[str, Any]) -> str:
            parts = [
                (
                    [edition(row["machine"], path) for path in row[part.recording] or ()],
                    [row[it] for it in _recipe_columns(part)[1:]],
                )
                for part in self._parts
            ]
            output = self._output("", row)
            recipe = (
                shared,
                parts,
                row["frames"],
                row[MICROPHONE],
                output,
                output.snr_db is not None and self.settings.balanced,
            )
            return hashlib.sha256(repr(recipe).encode()).hexdigest()[:32]

        blocks = self._rows.to_batches(BLOCK_ROWS)
        return pa.concat_arrays([pa.array(map(key, block.to_pylist()), pa.string()) for block in blocks])

    def _note_editions(self, journal: Journal, workers: Workers) -> None:
        """Give each recording a new edition, unless its stamp, or failing that its hash, is as it was."""
        changed = []
        for name in {name for part in self._parts for name, _ in self._named(part.recording, None)}:
            source = self._locate(*name.rsplit("\0", 1)).source
            stamp, known = f"{source!a} {source.stamp()}", journal.recording(name)
            before, sha256, edition = known or ("", None, "")
            if before != stamp:
                changed.append((name, source, stamp, sha256, edition))
        hashes = remembered(
            _hash, (source for _, source, _, sha256, _ in changed if sha256), workers, "Hashing recordings"
        )
        journal.note_recordings(
            (name, stamp, sha256, edition) if sha256 and hashes[source][0] == sha256 else (name, stamp, None, stamp)
            for name, source, stamp, sha256, edition in changed
        )

    def prepare_long(self, pending: np.ndarray, store: Store, workers: Workers) -> None:
        """Hash each long recording once, so that jobs can read their parts of it alone."""
        used = (pair for part in self._parts for pair in self._used(part.recording, pending))
        long = sorted({recording for recording, _ in used if recording.samples > LONG_SAMPLES}, key=str)
        store.spools.mkdir(exist_ok=True)
        tasks = {
            recording if recording.header.seekable else recording._replace(spool=str(store.spools / str(n))): recording
            for n, recording in enumerate(long)
        }
        for task, prepared in workers.map(prepare, list(tasks), "Reading long recordings", 1):
            self._prepared[tasks[task]] = prepared

    def batches(self, pending: np.ndarray, keys: pa.Array, workers: int, unknown: set[Source]) -> Iterator[Batch]:
        """Jobs in an order that puts the users of a file together. The last batches are short, to end together.

        Each of the `unknown` recordings is taken from that set by the first batch that reads it.
        """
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
            parts = [part for job in batch for part in (job.signal, *job.noises) if part]
            own = unknown.intersection(recording.source for part in parts for recording in part.recordings)
            unknown -= own
            chains = {*(part.effects for part in parts), *(job.frame.microphone for job in batch)}
            names = filter(None, (effect.response for chain in chains for effect in chain))
            yield Batch(batch, frozenset(own), {name: self._responses[name] for name in names})

    def _order(self, pending: np.ndarray) -> tuple[np.ndarray, int]:
        """The pending rows by file, position in it and clip; and the number of their clips."""
        rows = self._rows
        clip_of = _numbered(pc.replace_substring_regex(rows["path"], "^[^/]*/[^/]*/", ""))
        part = NOISE if self._noise_saves_more(pending) else SIGNAL
        files = pc.list_element(rows[part.recording], 0)
        starts = rows[part.start].fill_null(0).to_numpy()
        # A clean row has no noise, so each row goes by the greatest value among its clip's rows.
        file_of, start_of = np.zeros((2, clip_of.max() + 1), np.int64)
        np.maximum.at(file_of, clip_of, _numbered(pc.binary_join_element_wise(rows["machine"], files, "/")))
        np.maximum.at(start_of, clip_of, starts)
        order = np.lexsort((clip_of, start_of[clip_of], file_of[clip_of]))
        return order[pending[order]], len(np.unique(clip_of[pending]))

    def _named(self, column: str, pending: np.ndarray | None) -> Iterator[tuple[str, int]]:
        """The `recording_name`s in a column of the pending rows, with the number of times that each stands there."""
        rows = self._rows.select(["machine", column])
        rows = (rows if pending is None else rows.filter(pending)).combine_chunks()
        machines = rows["machine"].take(pc.list_parent_indices(rows[column]))
        counts = pc.value_counts(pc.binary_join_element_wise(machines, pc.list_flatten(rows[column]), "\0"))
        return zip(texts(counts.field("values")), counts.field("counts").to_numpy(), strict=True)

    def _used(self, column: str, pending: np.ndarray) -> Iterator[tuple[Recording, int]]:
        return ((self._locate(*name.rsplit("\0", 1)), int(count)) for name, count in self._named(column, pending))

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

        signal, _ = sizes(SIGNAL.recording, len(snrs))
        noise, all_noise = sizes(NOISE.recording, len(snrs) - snrs.null_count)
        return not signal or (all_noise > KEPT_SAMPLES and noise > signal)

    def _job(self, rows: list[Mapping[str, Any]]) -> Mixture:
        noisy = next((row for row in rows if row["snr_db"] is not None), rows[0])
        signal, *noises = (self._part(noisy, part) for part in self._parts)
        rate, frames = noisy[SIGNAL.rate], noisy[SIGNAL.frames]
        if signal and value_in(signal.effects, "speed"):
            frames = resampled_frames(noisy["frames"], self.settings.sample_rate, rate)
        frame = Frame(rate, frames, read_effects(noisy[MICROPHONE]), len(noisy[SIGNAL.channel]))
        return Mixture(signal, tuple(filter(None, noises)), frame, tuple(self._output(row["key"], row) for row in rows))

    def _part(self, row: Mapping[str, Any], part: PartColumns) -> Part | None:
        paths, channels, start, frames, rate, offsets, effects = (row[name] for name in _recipe_columns(part))
        if start is None:
            return None
        found = (self._locate(row["machine"], path) for path in paths or ())
        recordings = tuple(self._prepared.get(recording, recording) for recording in found)
        return Part(recordings, tuple(channels or ()), start, frames, rate, tuple(offsets or ()), read_effects(effects))

    def _output(self, key: str, row: Mapping[str, Any]) -> Output:
        snr_db = None if row[NOISE.start] is None else row["snr_db"] + row["snr_offset_db"]
        level_rms = row["level_rms"] if snr_db is not None or self.settings.level_each_clip else None
        gains = (row[SIGNAL.gain], row[NOISE.gain]) if SIGNAL.gain in row else None
        return Output(key, snr_db, level_rms, gains)


def recording_name(machine: str, path: str) -> str:
    return f"{machine}\0{path}"


def _recipe_columns(part: PartColumns) -> tuple[str, ...]:
    return part.recording, part.channel, part.start, part.frames, part.rate, part.offset, part.effects


def _hash(source: Source) -> list[str]:
    return [scan(source)[1]]


def _numbered(values: pa.ChunkedArray) -> np.ndarray:
    """The same number for the same value, and 0 for null."""
    return values.combine_chunks().dictionary_encode().indices.fill_null(0).to_numpy()
