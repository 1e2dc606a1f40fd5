"""A catalog in brief: the counts that one needs to write a spec."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from toyadmos2_builder.corpus.lengths import clips_in, one_channel
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.task.words import LABELS, by_damage, in_order


@dataclass(frozen=True)
class MachineSummary:
    """Counts for one machine, each by `LABELS`. The machine "" holds the noise that serves all."""

    machine: str
    files: tuple[int, ...]
    takes: tuple[int, ...]
    #: The takes that have each value of each column.
    values: dict[str, dict[str, tuple[int, ...]]]


def summarise_catalog(catalog: Catalog) -> Iterator[MachineSummary]:
    """Count each machine's files and takes, and its takes by every column that has values."""
    for machine, rows in sorted(catalog.rows.groupby("machine"), key=lambda group: (not group[0], group[0])):
        values = {}
        for column in (*catalog.attributes, "channel", "damage", "noise"):
            counts = rows.groupby([rows[column].astype(str), "label"])["take"].nunique().to_dict()
            order = by_damage if column == "damage" else in_order
            found = order({value for value, _ in counts} - {""})
            if found:
                values[column] = {v: tuple(counts.get((v, label), 0) for label in LABELS) for v in found}
        totals = rows.groupby("label")[["path", "take"]].nunique().reindex(LABELS, fill_value=0)
        yield MachineSummary(machine, tuple(totals["path"]), tuple(totals["take"]), values)


#: The clip lengths that are shown where none is asked for, if some recording is that long.
_USUAL_SECONDS = (10.0, 5.0, 2.0, 1.0)


@dataclass(frozen=True)
class AudioSummary:
    """What one machine's recordings of one label hold. Time and clips count one channel of each take."""

    shortest_seconds: float
    longest_seconds: float
    total_seconds: float
    #: How many files have each rate, and each number of channels.
    rates: dict[int, int]
    channels: dict[int, int]
    #: How many clips there are to be had at each length.
    clips: dict[float, int]


def summarise_audio(rows: pd.DataFrame, clip_seconds: Sequence[float] = ()) -> dict[tuple[str, str], AudioSummary]:
    """By machine and label. `rows` are those of `with_lengths`."""
    usual = [seconds for seconds in _USUAL_SECONDS if seconds <= rows["_seconds"].max()]
    found = {}
    for (machine, label), own in rows.groupby(["machine", "label"]):
        files, once = own.drop_duplicates("path"), one_channel(own)
        found[machine, label] = AudioSummary(
            files["_seconds"].min(),
            files["_seconds"].max(),
            once["_seconds"].sum(),
            files["_rate"].value_counts().to_dict(),
            files["_channels"].value_counts().to_dict(),
            {it: int(clips_in(once, it).sum()) for it in clip_seconds or usual if label != "noise"},
        )
    return found
