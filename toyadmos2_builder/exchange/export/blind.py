"""Blind a DCASE tree: nothing about a test file but its sound may tell its label."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from toyadmos2_builder.audio.colours import COLOURS
from toyadmos2_builder.base.errors import BuilderError, Fault
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.benchmark.manifest.effects import effects_in
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.checks.audit.run import audit_design
from toyadmos2_builder.checks.audit.written import audit_wavs
from toyadmos2_builder.checks.codes import CODES
from toyadmos2_builder.checks.findings import Finding, gather
from toyadmos2_builder.checks.rows import Rows
from toyadmos2_builder.checks.validate.leakage import check_leakage
from toyadmos2_builder.dcase.names import ClipName
from toyadmos2_builder.exchange.seeds import why_guessable
from toyadmos2_builder.metrics.roc import auc
from toyadmos2_builder.task.words import Split

#: How far from chance the AUC of a cue may be.
_MAX_CUE = 0.1
#: 2000-01-01, which zip files can store.
_FIXED_TIME = 946_684_800
#: Blind numbers have four digits, as DCASE's do, while that leaves some of them unused.
_NUMBERS, _UNUSED = 10_000, 100


def check_blindable(benchmark: Benchmark, placed: pd.DataFrame, layout: str) -> None:
    """Raise unless only a fault's sound tells the labels of the test clips that are `blind`.

    Args:
        placed: the `files` of a tree's `Contents`, and `layout` its naming.

    Raises:
        BuilderError: their sizes, their copies, a guessable seed or a shortcut would tell them.
        AudioError: a WAV is damaged.
    """
    known = ["path", "frames", "channels", "channel", "sha256", "recording", "recording_sha256", "start"]
    facts = placed.merge(benchmark.clips[known], on="path")
    for name in ("recording", "channel", "recording_sha256"):
        facts[name] = [() if items is None else tuple(items) for items in facts[name]]
    is_secret = facts["blind"] & (facts["split"] == Split.TEST)
    _check_sizes(facts[is_secret], _pool(layout))
    _check_copies(facts[is_secret], layout)
    _check_open_twins(facts[is_secret], facts[~is_secret])
    _check_generated_noise(benchmark, facts["path"][is_secret])
    _refuse_shortcuts(benchmark, placed[placed["blind"]])


def blinded(placed: pd.DataFrame, layout: str, earlier: Mapping[tuple[str, str], str] | None = None) -> pd.DataFrame:
    """Give the `blind` test clips numbers from the system's random source, drawn anew for each section.

    The numbers have gaps, as some of DCASE's do. Two exports then differ in their names, and not just in their order,
    so scores cannot be matched with the ground truth of the wrong one.

    Args:
        earlier: names that were drawn before and are to be kept, by section and manifest path.
    """
    result = placed.copy()
    for _, rows in placed[placed["blind"] & (placed["split"] == Split.TEST)].groupby(_pool(layout)):
        first = rows.iloc[0]
        role, split = (first["role"], "test") if layout == "dcase2021" else ("", "")
        numbers = secrets.SystemRandom().sample(range(max(_NUMBERS, len(rows) + _UNUSED)), len(rows))
        names = [
            (earlier or {}).get((first["section"], path)) or str(ClipName(layout, first["section"], new, role, split))
            for path, new in zip(rows["path"], numbers, strict=True)
        ]
        result.loc[rows.index, "name"] = names
        result.loc[rows.index, "file"] = [f"{first['file'].rpartition('/')[0]}/{name}" for name in names]
    return result.sort_values("file", ignore_index=True)


def _pool(layout: str) -> list[str]:
    """The columns that clips share which differ only by their blind number."""
    return ["machine", "section", *(["role"] if layout == "dcase2021" else [])]


def _check_generated_noise(benchmark: Benchmark, paths: pd.Series) -> None:
    """Generated noise follows from the seed and the recording's name, so an entrant needs no corpus to try names."""
    danger = "make the generated noise of the blind clips again, which tells the names of their recordings"
    is_generated = any(effect.name in COLOURS for _, effect in effects_in(benchmark.manifest.rows_at(paths)))
    if is_generated and (message := why_guessable(benchmark.spec.seed, danger)):
        raise BuilderError(message)


def _refuse_shortcuts(benchmark: Benchmark, placed: pd.DataFrame) -> None:
    """Audit the clips that are to be written, by their rows and by their sound.

    Raises:
        BuilderError: something other than a fault tells the labels, and the spec does not accept that.
        AudioError: a WAV is damaged.
    """
    rows, spec = Rows(benchmark.manifest.rows_at(placed["path"])), benchmark.spec
    outcomes = [
        *check_leakage(rows, spec.split_by),
        *audit_design(rows, spec, is_whole=False),
        *audit_wavs(benchmark.folder, rows, spec),
    ]
    shortcuts: dict[tuple[str, str], Finding] = {}
    for finding in gather(outcomes, spec.accept)[0]:
        if CODES[finding.code].is_shortcut and finding.accepted is None:
            shortcuts.setdefault((finding.code, finding.message), finding)
    if shortcuts:
        raise BuilderError(
            "An entrant could tell the labels of this blind export without hearing a fault:",
            [Fault(f"{it.fault().text} {it.remedy}", examples=it.examples[:3]) for it in shortcuts.values()],
            "Mend that, or give each code with your reason under `accept` in the spec. Then build again, which "
            "reuses the WAVs that do not change.",
        )


def level_times(folder: Path) -> None:
    """Give all files one time. Going in name order also makes their times of change follow the names alone."""
    for path in sorted(folder.rglob("*")):
        os.utime(path, (_FIXED_TIME, _FIXED_TIME))


def _check_sizes(facts: pd.DataFrame, pool: list[str]) -> None:
    """Clips that differ only by a blind number must have one shape, since trimming them would change the scores."""
    faults = []
    for key, rows in facts.groupby(pool):
        channels = rows["channels"]
        if rows["frames"].nunique() > 1:
            faults.append(f"{'/'.join(key)}: {rows['frames'].min():,} to {rows['frames'].max():,} samples")
        if channels.nunique() > 1:
            faults.append(f"{'/'.join(key)}: {channels.min()} to {channels.max()} channels")
    if faults:
        raise BuilderError(
            "A blind export needs test clips of one size, since sizes could tell labels:",
            faults,
            "Build the benchmark with `audio.clip_seconds` set, and with one length and channel count in all domains.",
            shown=10,
        )


def _check_copies(facts: pd.DataFrame, layout: str) -> None:
    """Anyone can count a sound's copies, even under other noise. The layout repeats some, but both labels alike."""
    for same in (["sha256"], ["recording", "channel", "start"]):
        if telling := _telling(facts, facts.groupby(["machine", *same], dropna=False)["path"].transform("size")):
            raise BuilderError(
                "Test recordings repeat in this export, and one label's more often than the other's, so comparing the "
                "files would tell the labels:",
                telling,
                "Choose sections that share no recordings, with --section, or give each domain recordings of its own.",
                shown=10,
            )
    if layout != "dcase2021" and facts["path"].duplicated().any():
        log.warning(
            "Source test clips are the same in every section, so comparing files across sections tells their domain, "
            "though not their label. To hide the domain too, publish one section, with --section."
        )


def _check_open_twins(secret: pd.DataFrame, shown: pd.DataFrame) -> None:
    """The audit goes machine by machine, but another machine's names label whatever recordings the two share."""
    heard = ["machine", "file", "recording_sha256"]
    ours, theirs = (rows[heard].explode("recording_sha256").dropna() for rows in (secret, shown))
    twins = ours.merge(theirs.drop_duplicates(["machine", "recording_sha256"]), on="recording_sha256")
    if len(twins := twins[twins["machine_x"] != twins["machine_y"]]):
        raise BuilderError(
            "Blind test clips come from recordings that another machine has under labelled names:",
            [f"{one} and {other}" for one, other in zip(twins["machine_x"], twins["machine_y"], strict=True)],
            "Give each machine recordings of its own, and build again.",
            shown=10,
        )


def _telling(facts: pd.DataFrame, cue: pd.Series) -> list[str]:
    """The domains in which a cue, taken as a score, tells normal clips from anomalies."""
    telling = []
    for key, rows in facts.groupby(["machine", "section", "role"]):
        normal, anomaly = (cue[rows.index[rows["label"] == label]] for label in ("normal", "anomaly"))
        if len(normal) and len(anomaly) and (lead := abs(auc(normal, anomaly) - 0.5)) > _MAX_CUE:
            telling.append(f"{'/'.join(key)}: the count alone has an AUC of {0.5 + lead:.2f}")
    return telling
