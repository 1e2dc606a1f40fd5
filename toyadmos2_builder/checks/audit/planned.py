"""The cues that the choice of clips gives: loudness, length, rate, channel, noise, drawn values and attributes."""

import math
import re
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from toyadmos2_builder.audio.colours import COLOURS
from toyadmos2_builder.audio.mix import silence_rms
from toyadmos2_builder.base.numerals import numeral
from toyadmos2_builder.benchmark.manifest.effects import effects_columns, read_effects
from toyadmos2_builder.checks.audit.conditions import names_conditions, shown_value, stated_columns
from toyadmos2_builder.checks.audit.cue import Category, Cue, Quantity, by_example
from toyadmos2_builder.checks.rows import Rows, combine
from toyadmos2_builder.task.columns import ATTRIBUTE_PREFIX
from toyadmos2_builder.task.evidence import SERIES_COLUMN
from toyadmos2_builder.task.snr import CLEAN, Snr
from toyadmos2_builder.task.words import NO_FAULT, NOTHING, natural

#: Smaller gaps are ignored. In a length or a rate, 0.1 dB is about 1%.
LEAST_GAP_DB = 0.1
#: A few takes of one machine often fall into two groups that are less far apart.
PLAIN_GAP_DB = 1.0
#: Up to so many values, testing them as categories finds all that their order could.
_FEW_VALUES = 4
_HEALTHY = re.compile(rf"(?<![a-z])(?:{'|'.join(sorted(NO_FAULT - NOTHING))})(?![a-z])", re.I)


def planned_cues(rows: Rows, snrs: Sequence[Snr]) -> Iterator[Cue]:
    """`snrs` are those of the rows, cleanest first."""
    decibels = partial(Quantity, least_gap=LEAST_GAP_DB, plain_gap=PLAIN_GAP_DB)
    loudness = partial(
        decibels,
        code="loudness",
        name="loudness",
        values=20 * np.log10(np.maximum(rows.numbers("rms"), silence_rms(24))),
        effect=lambda gap, *_: f"anomalies are {abs(gap):.1f} dB {'louder' if gap > 0 else 'quieter'}",
    )
    # A gap in loudness is plainest with the least noise, so that SNR gets a part of the budget to itself.
    yield loudness()
    yield loudness(snrs="others")
    seconds = 20 * np.log10(rows.numbers("frames") / rows.numbers("sample_rate"))
    yield decibels(code="duration", name="duration", values=seconds, effect=partial(_times, "duration"))
    rates, effect = 20 * np.log10(rows.numbers("source_rate")), partial(_times, "source rate")
    yield decibels(code="source-rate", name="the sample rate", values=rates, effect=effect, plain_gap=0)
    shown = partial(_shown, rows, "channel")
    yield Category(code="channel", name="the channel", values=rows.key("channel"), shown=shown)
    if snrs[-1] != CLEAN:
        kinds, shown = rows.codes("noise_kind"), partial(_shown, rows, "noise_kind")
        yield Category(code="noise-kind", name="the kind of noise", values=kinds, shown=shown, snrs="noisiest")
    yield from _drawn_cues(rows)
    for column, machines in stated_columns(rows, snrs[0]).items():
        if column != SERIES_COLUMN:
            yield from _attribute_cues(rows, column, machines)


def _drawn_cues(rows: Rows) -> Iterator[Cue]:
    """The SNR's offset and each effect's value, where those vary within a domain."""
    domains, tested = rows.key("machine", "domain"), rows.has("split", "test")
    for name, where, values in _scene_values(rows):
        codes = pd.factorize(np.array(values, object), use_na_sentinel=False)[0][rows.codes(where)]
        if len(np.unique(combine(domains, codes)[rows.present(where)])) == len(np.unique(domains[rows.present(where)])):
            continue
        shown = partial(_listed, rows.codes(where), values)
        is_text = any(isinstance(it, str) for it in values)
        # Numbers that repeat may tell the label in no order.
        if is_text or 2 * len(np.unique(codes[tested])) <= len(np.unique(rows.codes("take")[tested])):
            yield Category(code="scene", name=name, values=codes, shown=shown, snrs="noisiest")
        if not is_text:
            numbers = np.nan_to_num(np.array(values, float))[rows.codes(where)]
            yield Quantity(
                code="scene", name=name, values=numbers, least_gap=1e-9, effect=by_example(shown), snrs="noisiest"
            )


def _scene_values(rows: Rows) -> Iterator[tuple[str, str, list[Any]]]:
    """A name, a column, and what each of that column's distinct values gives."""
    yield "the SNR offset", "snr_offset_db", rows.values("snr_offset_db").to_pylist()
    for column in effects_columns(rows.table.column_names):
        chains = [dict(enumerate(read_effects(text))) for text in rows.values(column).to_pylist()]
        places = {(place, it.name) for chain in chains for place, it in chain.items() if it.name not in COLOURS}
        for place, name in sorted(places):
            values = [it.value if (it := chain.get(place)) and it.name == name else None for chain in chains]
            yield f"{name} in {column}", column, values


def _listed(codes: np.ndarray, values: Sequence[object], row: int) -> str:
    return str(values[codes[row]])


def _times(name: str, gap_db: float, *_: int) -> str:
    return f"anomalies have {10 ** (gap_db / 20):.2f} times the normals' {name}"


def _shown(rows: Rows, column: str, row: int) -> str:
    return shown_value(rows.at(column, row))


def _attribute_cues(rows: Rows, column: str, machines: dict[str, np.ndarray]) -> Iterator[Cue]:
    """Values that repeat are tested as categories. Many values are tested by their order, and identifiers too."""
    name, shown = f"attribute {column.removeprefix(ATTRIBUTE_PREFIX)!r}", partial(_shown, rows, column)
    codes, texts = rows.codes(column), rows.values(column).to_pylist()
    conditions = {machine for machine, part in machines.items() if names_conditions(rows, column, part)}
    ordered = {machine for machine, part in machines.items() if not _names_clips(rows, column, part)}

    def repeats(part: np.ndarray) -> bool:
        machine = rows.at("machine", part[0])
        if machine in conditions or machine not in ordered:
            return machine in conditions
        return 2 * len(np.unique(codes[part])) <= len(np.unique(rows.codes("take")[part]))

    def has_order(part: np.ndarray) -> bool:
        machine = rows.at("machine", part[0])
        return machine in ordered and (machine not in conditions or len(np.unique(codes[part])) > _FEW_VALUES)

    yield Category(code="attribute", name=name, values=codes, shown=shown, applies=repeats)
    if ordered and len(texts) > _FEW_VALUES:
        orders, is_measure = _orders(texts)
        for ranks in orders:
            yield Quantity(
                code="attribute",
                name=name,
                values=ranks[codes],
                applies=has_order,
                least_gap=0.5,
                # Names that are drawn at random have an order too.
                plain_gap=0 if is_measure else math.inf,
                effect=by_example(shown),
            )


def _names_clips(rows: Rows, column: str, part: np.ndarray) -> bool:
    """Whether a column only names the take, or says of each normal that it is one, as `normal_07` does."""
    normals = part[rows.has("label", "normal")[part]]
    own = rows.table.select([column, "take"]).take(part)
    return own[column].equals(own["take"]) or bool(
        rows.tested(column, normals, lambda text: bool(_HEALTHY.search(text or ""))).all()
    )


def _orders(texts: Sequence[str | None]) -> tuple[list[np.ndarray], bool]:
    """The ranks of a column's values under each way to read them, and whether they are numbers or dates.

    A date such as 03/09/2024 has two readings. Values that cannot be read as most are come first.
    """
    stated = pd.Series(texts, dtype=object).map(lambda text: None if (text or "").lower() in NOTHING else text)

    def fits(values: pd.Series) -> bool:
        return 2 * values.notna().sum() > stated.notna().sum()

    numbers = stated.map(_number, na_action="ignore")
    readings = [numbers] if fits(numbers) else []
    if not readings and fits(dated := stated.where(stated.map(_may_be_date, na_action="ignore").eq(True))):
        with warnings.catch_warnings(action="ignore"):
            dates = partial(pd.to_datetime, dated, errors="coerce", utc=True)
            readings = [it for it in [dates(format="ISO8601")] if fits(it)] or [
                it for first in (False, True) if fits(it := dates(format="mixed", dayfirst=first))
            ]
    keys = readings or [stated.map(lambda text: natural(text)[0], na_action="ignore")]
    ranks = [pd.factorize(key, sort=True)[0] for key in keys]
    return list(np.unique(ranks, axis=0)), bool(readings)


def _number(text: str) -> float | None:
    found = numeral(text)
    return found.value("" if found.group == found.decimal else found.group) if found else None


def _may_be_date(text: str) -> bool:
    """Only what has two numbers is handed to the parser, which is slow, and would take `T1` for a time."""
    return len(text) <= 64 and len(re.findall(r"\d+", text)) >= 2
