"""What `calibrate` gives: each machine's SNR, and the change to the spec that puts every machine at its own."""

import json
import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from toyadmos2_builder.spec.changes import KeyChange
from toyadmos2_builder.spec.model import Spec
from toyadmos2_builder.spec.syntax import write_yaml
from toyadmos2_builder.spec.values import Between, Drawn, OneOf
from toyadmos2_builder.studies.crossing import HIGHEST_DB, LEAST_MOVE, LOWEST_DB, Crossing


@dataclass(frozen=True, repr=False)
class Calibration:
    """`machines[name].snr_db` is the value of `mix.snr_db` at which that machine has the AUC, or None if none does."""

    spec: Spec
    auc: float
    detector: str
    draws: int
    machines: Mapping[str, Crossing]
    #: Whether noise is so faint at these SNRs that rounding to the spec's bits would move them.
    needs_24_bits: bool
    simulated: bool
    #: The overrides that `spec` was read with, and the keys that they changed. The SNRs hold only with them.
    given: Sequence[str] = ()
    given_changes: Sequence[KeyChange] = ()

    def __repr__(self) -> str:
        snrs = {name: it.snr_db for name, it in self.machines.items()}
        return f"Calibration(AUC {self.auc:g} for {self.detector}, {snrs})"

    @property
    def ok(self) -> bool:
        """Whether every machine has an SNR."""
        return all(it.status == "found" for it in self.machines.values())

    @property
    def changes(self) -> dict[tuple[str, ...], Any]:
        """The spec's keys to set. A spec has one list of SNRs, so other machines than the first get offsets."""
        if not (found := {name: it.snr_db for name, it in self.machines.items() if it.snr_db is not None}):
            return {}
        shared = next(iter(found.values()))
        changes: dict[tuple[str, ...], Any] = {("audio", "bits"): 24} if self.needs_24_bits else {}
        changes["mix", "snr_db"] = [shared]
        # A machine that is an alias of another would inherit its offsets, so all are stated.
        for domain in self.spec.domains if len(set(found.values())) > 1 else ():
            shift = found.get(domain.machine, shared) - shared
            changes["machines", domain.machine, domain.name, "snr_offset_db"] = _shifted(domain.snr_offset_db, shift)
        return changes

    @property
    def overrides(self) -> list[str]:
        """The given overrides and the changes, as `build` takes them with `--set`."""
        if not (changes := self.changes):
            return []
        if any(re.search(r"[=\[.]|^\s|\s$", name) for keys in changes for name in keys):
            # No key can spell such a name, so the machines are given whole.
            machines = _merged({"machines": self.spec.data["machines"]}, changes)["machines"]
            changes = {keys: it for keys, it in changes.items() if keys[0] != "machines"} | {("machines",): machines}
        return [*self.given, *(f"{'.'.join(keys)}={json.dumps(value)}" for keys, value in changes.items())]

    @property
    def lines(self) -> str:
        """The same as YAML, to merge into the spec."""
        given = {change.keys: change.after for change in self.given_changes}
        return write_yaml(_merged(_merged({}, given), self.changes)) if self.changes else ""

    def finding(self, machine: str) -> str:
        """One machine's result, as a sentence."""
        crossing, aim = self.machines[machine], f"a mean AUC of {self.auc:g}"
        if crossing.status == "found":
            low, high = (f"{it:g}" if it is not None else "no end" for it in (crossing.low_db, crossing.high_db))
            return f"{self.detector} reaches {aim} at {crossing.snr_db:g} dB (95% interval: {low} to {high})."
        span, nearest = f"from {LOWEST_DB:g} to {HIGHEST_DB:g} dB", crossing.nearest
        at = f"{nearest.auc.value:.2f}, at {nearest.snr_db:g} dB"
        if crossing.status == "flat":
            return (
                f"Noise does not move {self.detector}'s AUC: {span} it changes by less than {LEAST_MOVE}, or by "
                f"chance alone, and is at most {at}. Try another detector, and validate the benchmark for shortcuts."
            )
        if crossing.status == "too high":
            step = "Aim lower, or try another detector"
            return f"A mean AUC of {self.auc:g} is out of reach: {span}, {self.detector}'s best is {at}. {step}."
        step = "Aim higher, or try a noise that covers the fault's frequencies"
        return f"Noise cannot bring {self.detector} down to {aim}: {span}, its least is {at}. {step}."

    def to_json(self) -> dict[str, Any]:
        """What `calibrate --json` prints."""

        def machine(name: str, crossing: Crossing) -> dict[str, Any]:
            curve = [
                {"snr_db": snr_db, "auc": auc.value, "draws": draws}
                | dict(zip(("auc_low", "auc_high"), auc.interval or (None, None), strict=True))
                | {"auc_draw_sd": auc.draw_sd}
                for snr_db, auc, draws in crossing.curve
            ]
            ends = {"snr_db": crossing.snr_db, "snr_db_low": crossing.low_db, "snr_db_high": crossing.high_db}
            return {"status": crossing.status, **ends, "message": self.finding(name), "curve": curve}

        return {
            "format_version": 1,
            **{name: getattr(self, name) for name in ("ok", "auc", "detector", "draws", "simulated")},
            "machines": {name: machine(name, crossing) for name, crossing in self.machines.items()},
            "overrides": self.overrides,
            "lines": self.lines,
        }


def _merged(tree: dict[str, Any], changes: Mapping[tuple[str, ...], Any]) -> dict[str, Any]:
    tree = json.loads(json.dumps(tree))
    for (*parents, last), value in changes.items():
        branch = tree
        for key in parents:
            branch = branch.setdefault(key, {})
        branch[last] = deepcopy(value)
    return tree


def _shifted(offset: Drawn, shift: float) -> Any:
    if isinstance(offset, Between):
        return {"between": [_shifted(offset.low, shift), _shifted(offset.high, shift)]}
    if isinstance(offset, OneOf):
        return {"one_of": [_shifted(option, shift) for option in offset.options]}
    return round(float(offset) + shift, 6) + 0.0
