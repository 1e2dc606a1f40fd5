"""Audit test WAVs as someone hears them who has nothing else: with their noise and gains, and beside each other."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from toyadmos2_builder.audio.cues import SoundCues, sound_cues
from toyadmos2_builder.audio.fingerprint import words_of
from toyadmos2_builder.audio.likeness import likeness
from toyadmos2_builder.base.errors import counted
from toyadmos2_builder.base.progress import progress
from toyadmos2_builder.benchmark.manifest.schema import CUE_PREFIX
from toyadmos2_builder.benchmark.manifest.store import table_cells
from toyadmos2_builder.benchmark.wavs import wavs_of
from toyadmos2_builder.checks.audit.cue import Cue, by_example
from toyadmos2_builder.checks.audit.flaws import flaw_cues
from toyadmos2_builder.checks.audit.measured import likeness_cue, measured_cues
from toyadmos2_builder.checks.audit.shortcuts import check_cues
from toyadmos2_builder.checks.findings import Finding
from toyadmos2_builder.checks.rows import Rows, groups
from toyadmos2_builder.spec.model import Spec
from toyadmos2_builder.task.words import Split


def audit_wavs(folder: Path, rows: Rows, spec: Spec | None) -> Iterator[Finding]:
    """Listen to the test clips of some rows, which are of one SNR.

    Raises:
        AudioError: a WAV is missing or damaged.
    """
    table = rows.table.filter(rows.has("split", Split.TEST))
    heard, prints = [], []
    with progress("Auditing clips", len(table)) as advance:
        for wav in wavs_of(table):
            pcm = wav.read(folder)
            heard.append(sound_cues(pcm, wav.sample_rate))
            prints.append(words_of(pcm[:, :1], wav.sample_rate)[0])
            advance(1)
    # The cues are now those of the WAV itself, to which no gain is left to apply.
    columns = {name: table[name] for name in table.column_names if not name.startswith(CUE_PREFIX)}
    columns["signal_gain"] = pa.repeat(1.0, len(table))
    for name in SoundCues._fields:
        columns[CUE_PREFIX + name] = pa.array([getattr(own, name) for own in heard], pa.float64())
    tests, cells = Rows(pa.table(columns)), table_cells(table, spec)
    yield from check_cues(tests, cells, [*measured_cues(tests), *flaw_cues(tests)], tests.units)
    # Whether a clip has a twin is settled take by take, however few the series are.
    yield from check_cues(tests, cells, _likeness(tests, prints), tests.key("machine", "take"))


def _likeness(rows: Rows, prints: list[np.ndarray]) -> Iterator[Cue]:
    surely, maybe = np.zeros((2, len(rows)))
    for own in groups(rows.codes("machine"), np.arange(len(rows))):
        surely[own], maybe[own] = likeness([prints[row] for row in own])
    yield (heard := likeness_cue(surely, maybe))
    if rows.is_imported:
        return
    # Under much noise, correlating waveforms finds twins that fingerprints do not. The rows know them all.
    stretch = rows.key("machine", "take", "start")
    twins = np.bincount(stretch)[stretch] - 1
    effect = by_example(lambda row: f"{counted(twins[row], 'other clip')} of the same moment")
    yield replace(heard, values=twins, bounds=None, effect=effect)
