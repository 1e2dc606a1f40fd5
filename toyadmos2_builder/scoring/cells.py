"""The cells of Table 4. A cell sets a domain's normal clips against its own anomalies of one damage level."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from toyadmos2_builder.manifest.benchmark import Benchmark
from toyadmos2_builder.manifest.layout import snr_label
from toyadmos2_builder.metrics.bootstrap import Bootstrap


class DomainCells(NamedTuple):
    """One domain at one SNR. The arrays are positions among its machine's test rows."""

    #: NaN when clean.
    snr_db: float
    section: str
    domain: str
    role: str
    normal: np.ndarray
    #: By damage level; "" for anomalies without one.
    anomalies: dict[str, np.ndarray]

    @property
    def complete(self) -> bool:
        """Whether it has both labels, and so an AUC."""
        return bool(len(self.normal) and self.anomalies)


class MachineCells(NamedTuple):
    machine: str
    #: The paths of its test rows, at every SNR.
    paths: pd.Index
    bootstrap: Bootstrap
    domains: list[DomainCells]


def cells_of(benchmark: Benchmark) -> list[MachineCells]:
    """Each machine's cells. Machines, SNRs, domains and damage levels are in the order of the spec."""
    spec, clips = benchmark.spec, benchmark.clips
    test = clips[clips["split"] == "test"]
    machines = dict(list(test.assign(damage=test["damage"].fillna("")).groupby("machine")))
    found = []
    for machine in _in_order(machines, spec.machines):
        rows = machines[machine].reset_index(drop=True)
        groups = zip(rows["label"], rows["section"], rows["domain"], rows["damage"], strict=True)
        bootstrap = Bootstrap(machine, rows["take"], groups)
        found.append(MachineCells(machine, pd.Index(rows["path"]), bootstrap, list(_domains(benchmark, machine, rows))))
    return found


def _domains(benchmark: Benchmark, machine: str, rows: pd.DataFrame) -> Iterator[DomainCells]:
    spec = benchmark.spec
    levels = {(domain.section, domain.name): domain.damage for domain in spec.domains if domain.machine == machine}
    snrs = dict(list(rows.groupby(rows["snr_db"].map(snr_label))))
    for snr in _in_order(snrs, map(snr_label, spec.snr_db)):
        domains = dict(list(snrs[snr].groupby(["section", "domain"])))
        for section, domain in _in_order(domains, levels):
            own = domains[section, domain]
            normal, faulty = own.index[own["label"] == "normal"].to_numpy(), own[own["label"] == "anomaly"]
            by_level = {level: part.index.to_numpy() for level, part in faulty.groupby("damage")}
            if spec.workbook and len(by_level) > 1:
                # A workbook's sections are its cells.
                by_level = {"": faulty.index.to_numpy()}
            order = _in_order(by_level, levels.get((section, domain)) or ("low", "mid", "high"))
            snr_db, role = float(own["snr_db"].iloc[0]), own["role"].iloc[0]
            yield DomainCells(snr_db, section, domain, role, normal, {level: by_level[level] for level in order})


def _in_order(present: Iterable, preferred: Iterable) -> list:
    """Those present: first as `preferred` has them, and then the rest, sorted."""
    present = set(present)
    return [key for key in dict.fromkeys([*preferred, *sorted(present)]) if key in present]
