"""Render a table of planned rows: find what is not made yet, share it out among the workers, and gather the results."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toyadmos2_builder.audio.source import Source
from toyadmos2_builder.audio.wav import wav_size
from toyadmos2_builder.base.progress import progress
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.benchmark.guard import check_room
from toyadmos2_builder.benchmark.manifest.parts import NOISE
from toyadmos2_builder.benchmark.wavs import wavs_of
from toyadmos2_builder.corpus.sources import recorded_hashes
from toyadmos2_builder.render.columns import with_measurements
from toyadmos2_builder.render.jobs import JobMaker, Locate, recording_name
from toyadmos2_builder.render.mixer import render_jobs
from toyadmos2_builder.render.store import Store, texts
from toyadmos2_builder.spec.model import Spec


class Rendered(NamedTuple):
    """The rows in path order with all the manifest's columns, their keys, and how many WAVs had to be made.

    Where noise excerpts are silent, `silent` has the paths of those rows, and the table is as it was given.
    """

    table: pa.Table
    keys: pa.Array
    made: int
    silent: Sequence[str] = ()


def render(
    rows: pa.Table,
    spec: Spec,
    locate: Locate,
    rooms: Mapping[str, bytes],
    store: Store,
    workers: Workers,
    unknown: Iterable[Source] = (),
) -> Rendered:
    """Make each row's WAV in the store's staging area, unless it is made already. Rows that have gains keep them.

    The journal gets the fingerprints of those `unknown` recordings that are decoded on the way.

    Raises:
        AudioError: a recording is damaged.
        FolderError: the disk is too small, or other files are in the way.
    """
    work = JobMaker(rows, spec, locate, rooms)
    keys = work.keys(store.journal, workers)
    columns = dict(zip(rows.column_names, rows.columns, strict=True))
    # The store knows the hashes.
    lacking = ~np.fromiter(map(store.has, texts(keys), wavs_of(pa.table({**columns, "sha256": keys}))), bool)
    store.keep_staged(keys.filter(~lacking))
    # Rows may share a recipe, as when two domains test on one clip.
    pending = lacking & (pc.index_in(keys, keys).to_numpy() == np.arange(len(keys)))
    store.check_vacant(texts(rows["path"]))
    if pending.any():
        check_room(
            store.path, int(wav_size(*(rows[it].to_numpy()[lacking] for it in ("frames", "channels", "bits"))).sum())
        )
        work.prepare_long(pending, store, workers)
        task = partial(render_jobs, work.settings, str(store.staged))
        with progress("Rendering WAVs", int(pending.sum())) as advance:
            for _, (results, prints) in workers.run(task, work.batches(pending, keys, workers.count, set(unknown))):
                store.journal.note_fingerprints(prints.items())
                store.note_rendered(results)
                advance(len(results))
        unmade = lacking & ~pc.is_in(keys, store.staged_keys()).to_numpy(zero_copy_only=False)
        if unmade.any():
            # A clean row may only share its recipe with a clip whose noise is silent.
            return Rendered(
                rows,
                keys,
                int(lacking.sum() - unmade.sum()),
                rows["path"].filter(unmade & rows[NOISE.start].is_valid().to_numpy()).to_pylist(),
            )
    order = pc.sort_indices(rows["path"])
    keys = keys.take(order)
    table = with_measurements(rows.take(order), keys, store)
    # A recording that changed while it was read has several hashes, and so none.
    hashes = recorded_hashes(table).items() if pending.any() else ()
    store.journal.note_hashes((min(it) if len(it) == 1 else None, recording_name(*key)) for key, it in hashes)
    return Rendered(table, keys, int(lacking.sum()))
