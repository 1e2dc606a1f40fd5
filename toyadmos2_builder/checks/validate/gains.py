"""Do the gains give the stated SNR, at the level that the spec asks for?"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from toyadmos2_builder.benchmark.manifest.effects import read_effects, value_in
from toyadmos2_builder.benchmark.manifest.parts import NOISE, SIGNAL, noises_in
from toyadmos2_builder.checks.findings import Finding
from toyadmos2_builder.checks.rows import Rows
from toyadmos2_builder.spec.model import Spec
from toyadmos2_builder.task.words import Split

#: About 0.00001 dB: far above rounding, and far below what could be heard.
_TOLERANCE = 1e-6


def check_gains(rows: Rows, spec: Spec, levels: Mapping[str, Any]) -> Iterator[Finding]:
    """Work each row's SNR out from its gains, the reverse of how a build works the gains out from the SNR."""
    level, signal_gain, signal_rms = map(rows.numbers, ("level_rms", SIGNAL.gain, SIGNAL.rms))
    noises = noises_in(rows.table.column_names)
    noisy = rows.present("snr_db") & (rows.present(NOISE.rms) | ~rows.has("split", Split.SUPPLEMENTAL))
    noise_gain = np.where(noisy, rows.numbers(NOISE.gain), np.max([rows.numbers(it.gain) for it in noises], axis=0))
    stated = rows.numbers("snr_db") + rows.numbers("snr_offset_db")
    with np.errstate(all="ignore"):
        noise = _noise_level(rows)
        levelling = level / signal_rms if spec.level == "clip" else np.ones(len(rows))
        # Noise alone is as loud as it would be beside the machine.
        alone = rows.numbers("peak_scale") - (noise_gain if spec.gain == "balanced" else 0)
        common = np.where(rows.present(SIGNAL.recording), signal_gain / levelling, alone)
        given = 20 * np.log10(common * level / noise)
        wrong_snr = np.where(noisy, ~(np.abs(given - stated) <= 20 * np.log10(1 + _TOLERANCE)), noise_gain != 0)
        total = common + noise_gain if spec.gain == "balanced" else common
        wrong_scale = ~np.isclose(total, rows.numbers("peak_scale"), rtol=_TOLERANCE, atol=0)

    def snr_detail(row: int) -> str:
        if not noisy[row]:
            return f"it is clean, but its noise_gain is {noise_gain[row]:g}"
        return f"{stated[row]:g} dB is stated, and the gains give {given[row]:.5g} dB"

    yield from rows.finding("gain", wrong_snr, "Gains do not give the stated SNR", snr_detail)
    yield from rows.finding(
        "gain",
        wrong_scale & ~wrong_snr,
        f"Gains do not follow mix.level: {spec.level} and mix.gain: {spec.gain}",
        lambda row: f"its signal_gain is {signal_gain[row]:.7g}",
    )

    machines = rows.values("machine").to_pylist()
    recorded = [
        levels.get(name, {}).get("rms", np.nan) if isinstance(spec.level, str) else spec.level for name in machines
    ]
    expected = np.array(recorded)[rows.codes("machine")]
    yield from rows.finding(
        "gain",
        np.abs(level - expected) > _TOLERANCE * expected,
        "Column level_rms is not the machine's level",
        lambda row: f"it is {level[row]:.7g}, not {expected[row]:.7g}",
    )


def _noise_level(rows: Rows) -> np.ndarray:
    """The RMS of each row's noises together. Of channels with noises of their own, the least like the first."""
    noises = noises_in(rows.table.column_names)
    powers = np.nan_to_num([(rows.numbers(it.gain) * rows.numbers(it.rms)) ** 2 for it in noises])
    if all(rows.table[it.effects].null_count == len(rows) for it in noises):
        return np.sqrt(powers.sum(axis=0))

    def routes_of(name: str) -> np.ndarray:
        chains = map(read_effects, rows.values(name).to_pylist())
        return np.array([value_in(chain, "to_channel", 0) for chain in chains])[rows.codes(name)]

    routes = np.array([routes_of(it.effects) for it in noises])
    levels = np.sqrt([(powers * (routes == own)).sum(axis=0) for own in routes])
    gaps = np.where([rows.present(it.rms) for it in noises], np.abs(levels - levels[0]), 0)
    return levels[gaps.argmax(axis=0), np.arange(len(rows))]
