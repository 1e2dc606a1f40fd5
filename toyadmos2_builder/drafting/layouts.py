"""Patterns for the public corpora that are known by their folders: MIMII, and the first ToyADMOS."""

from collections.abc import Sequence
from typing import NamedTuple

from toyadmos2_builder.drafting.patterns import Pattern
from toyadmos2_builder.spec.patterns import PathPattern


class KnownLayout(NamedTuple):
    """The patterns that some paths need, the paths that they account for, and what to tell the user."""

    patterns: list[Pattern]
    paths: set[str]
    note: str


def _mimii(above: str) -> list[Pattern]:
    # Files of one number may hold the same machine sound at each SNR, so they are kept on one side.
    return [
        {"path": f"{above}/id_{{unit}}/{folder}/{{take}}.wav", "label": label, "take": f"{{unit}}-{label}-{{take}}"}
        for folder, label in (("normal", "normal"), ("abnormal", "anomaly"))
    ]


def _toyadmos(above: str) -> list[Pattern]:
    case, name = f"{above}/case{{case}}", "ch{channel}_{take}.wav"
    return [
        {"path": f"{case}/NormalSound_IND/*_{name}", "label": "normal", "take": "case{case}-normal-{take}"},
        {
            "path": f"{case}/AnomalousSound_IND/*_case{{case}}_{{defect}}_IND_{name}",
            "label": "anomaly",
            "take": "case{case}-{defect}-{take}",
        },
        {
            "path": f"{above}/EnvironmentalNoise_CNT/*_case{{case}}_*{name}",
            "label": "noise",
            "take": "case{case}-noise-{take}",
        },
    ]


_LAYOUTS = (
    (_mimii, ("**/{snr}_dB_*/{machine}", "**/{snr}_dB/{machine}", "**/{snr}dB/{machine}"), "This is MIMII's layout."),
    (_toyadmos, (), "This is ToyADMOS's layout. The long recordings in NormalSound_CNT are left out."),
)


def known_layout(paths: Sequence[str], machine: str) -> KnownLayout | None:
    """The layout that some of the paths have. `machine` serves where they start within one machine's folder."""
    for make, aboves, note in _LAYOUTS:
        bare = [it | {"path": it["path"].removeprefix("/"), "machine": machine} for it in make("")]
        patterns, left = [], set(paths)
        for pattern in (*(it for above in (*aboves, "**/{machine}") for it in make(above)), *bare):
            compiled = PathPattern(pattern)
            if matched := {path for path in left if compiled.match(path)}:
                patterns.append(pattern)
                left -= matched
        if {"normal", "anomaly"} <= {pattern["label"] for pattern in patterns}:
            return KnownLayout(patterns, {it for it in paths if it not in left or "NormalSound_CNT/" in it}, note)
    return None
