"""Render a table of planned rows: find what is not made yet, share it out among the workers, and gather the results."""

import shutil
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.audio.wav import HEADER_BYTES
from toyadmos2_builder.base.errors import FolderError
from toyadmos2_builder.base.files import file_stamp, human_bytes
from toyadmos2_builder.base.progress import progress
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.manifest.schema import manifest_schema
from toyadmos2_builder.render.folder import BuildFolder, texts
from toyadmos2_builder.render.jobs import BLOCK_ROWS, JobMaker, Locate
from toyadmos2_builder.render.mixer import Measured, render_jobs
from toyadmos2_builder.spec.model import Spec


class SilentNoise(Exception):
    """Some rows were not rendered, because their noise excerpts are silent. All others are made."""

    def __init__(self, rows: list[int], made: int) -> None:
        self.rows, self.made = rows, made


class Rendered(NamedTuple):
    """The rows in path order with all the manifest's columns, their keys, and how many WAVs had to be made."""

    table: pa.Table
    keys: pa.Array
    made: int


def render(rows: pa.Table, spec: Spec, locate: Locate, folder: BuildFolder, workers: Workers) -> Rendered:
    """Make each row's WAV in the folder's staging area, unless it is made already. Rows that have gains keep them.

    Raises:
        SilentNoise: the plan must give some rows another excerpt.
        AudioError: a recording is damaged.
        FolderError: the disk is too small, or other files are in the way.
    """
    work = JobMaker(rows, spec, locate)
    keys = work.keys()
    pending = np.fromiter((not folder.has(*pair) for pair in zip(texts(keys), texts(rows["path"]), strict=True)), bool)
    folder.keep_staged(keys.filter(~pending))
    if pending.any():
        folder.check_free(texts(rows["path"].filter(pending)))
        _check_space(rows.select(["frames", "channel"]).filter(pending), folder)
        work.prepare_long(pending, folder, workers)
        task = partial(render_jobs, work.settings, str(folder.staged))
        with progress("Rendering WAVs", int(pending.sum())) as advance:
            for _, results in workers.run(task, work.batches(pending, keys, workers.count)):
                folder.journal.record((key, file_stamp(f"{folder.staged}/{key}"), it) for key, it in results.items())
                advance(len(results))
        unmade = pending & ~pc.is_in(keys, folder.staged_keys()).to_numpy(zero_copy_only=False)
        if unmade.any():
            raise SilentNoise(np.flatnonzero(unmade).tolist(), int(pending.sum() - unmade.sum()))
    order = pc.sort_indices(rows["path"])
    keys = keys.take(order)
    return Rendered(_with_measurements(rows.take(order), keys, folder), keys, int(pending.sum()))


def _check_space(rows: pa.Table, folder: BuildFolder) -> None:
    samples = pc.sum(pc.multiply(rows["frames"], pc.list_value_length(rows["channel"]))).as_py()
    needed, free = 2 * samples + HEADER_BYTES * len(rows), shutil.disk_usage(folder.path).free
    if needed > free:
        raise FolderError(
            f"{folder.path}: the new WAVs need {human_bytes(needed)}, and the disk has {human_bytes(free)} free. "
            "Free some space, or build on another disk."
        )


def _with_measurements(rows: pa.Table, keys: pa.Array, folder: BuildFolder) -> pa.Table:
    schema = pa.schema([manifest_schema().field(name) for name in Measured._fields])
    blocks = []
    for start in range(0, len(keys), BLOCK_ROWS):
        columns = zip(*map(folder.journal.measured, keys.slice(start, BLOCK_ROWS).to_pylist()), strict=True)
        blocks.append(pa.record_batch([list(column) for column in columns], schema=schema))
    measured = pa.Table.from_batches(blocks)
    planned = {name: rows[name] for name in rows.column_names}
    return pa.table(planned | {name: measured[name] for name in measured.column_names})
