"""Are a row's parts and effects such as a build could have written?"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow.compute as pc

from toyadmos2_builder.audio.colours import COLOURS
from toyadmos2_builder.benchmark.manifest.effects import effects_columns, is_chain, read_effects, rooms_in
from toyadmos2_builder.benchmark.manifest.parts import NOISE, SIGNAL, PartColumns, noises_in
from toyadmos2_builder.checks.rows import Rows
from toyadmos2_builder.task.words import Split

#: A column, the rows in which it is wrong, and what it should be.
ValueRule = tuple[str, np.ndarray, str]


def part_rules(rows: Rows, metadata: Mapping[str, Any]) -> Iterator[ValueRule]:
    rooms, everyone = rooms_in(metadata), np.arange(len(rows))

    def has_rooms(text: str | None) -> bool:
        return is_chain(text) and all(effect.value in rooms for effect in read_effects(text) if effect.name == "room")

    def generates(text: str | None) -> bool:
        return text is not None and is_chain(text) and read_effects(text)[0].name in COLOURS

    for name in (it for it in effects_columns(rows.table.column_names) if rows.present(it).any()):
        yield name, ~rows.tested(name, everyone, has_rooms), "a chain of effects, whose rooms are whole in the metadata"

    supplemental, at_snr = rows.has("split", Split.SUPPLEMENTAL), rows.present("snr_db")
    alone = supplemental & at_snr & ~rows.present(SIGNAL.recording)
    yield (
        "label",
        alone & ~rows.has("label", "noise") | ~supplemental & rows.has("label", "noise"),
        "noise in a clip of noise alone, and in no test or training clip",
    )
    yield from _rules(rows, SIGNAL, ~alone, ~alone, "null only in a clip of noise alone")
    for name in (SIGNAL.frames, SIGNAL.rate):
        yield name, ~rows.present(name), "stated"
    mixed = at_snr & (alone | ~supplemental)
    for part in noises_in(rows.table.column_names):
        heard = mixed & (rows.present(part.start) | (part == NOISE))
        is_generated = rows.present(part.effects).any() and rows.tested(part.effects, everyone, generates)
        yield from _rules(rows, part, heard, heard & np.logical_not(is_generated), "null without such a noise")
        for name in (part.frames, part.rate):
            yield name, rows.present(name) != heard, "stated, and null without such a noise"


def _rules(
    rows: Rows, part: PartColumns, heard: np.ndarray, recorded: np.ndarray, otherwise: str
) -> Iterator[ValueRule]:
    yield part.channel, rows.marked(part.channel, lambda values: pc.less(values.fill_null(0), 1)), "counted from 1"
    # Effects may make several channels of one.
    may_be_mono = (rows.present(part.effects) | rows.present("microphone_effects")) & (rows.lengths(part.channel) == 1)
    channels = np.where(may_be_mono, 1, rows.numbers("channels")) * recorded
    for name in part.lists:
        # Noise alone keeps the channels of the machine that it would go with.
        is_kept = ~recorded & (name == SIGNAL.channel)
        wrong = np.where(is_kept, rows.lengths(name) == 0, rows.lengths(name) != channels) | rows.marked(
            name, pc.is_null
        )
        yield name, wrong, f"a list with an item per channel, and {otherwise}"
    for name in (part.take, part.start, part.rms):
        yield name, rows.present(name) != heard, f"stated, and {otherwise}"
    yield part.effects, rows.present(part.effects) & ~heard, otherwise
