"""Turn a spec and a catalog into a plan. docs/building.md lists what the planner promises."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

from toyadmos2_builder.base.errors import PlanError, SpecError, bullets, suggest
from toyadmos2_builder.base.files import safe_name
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.plan.candidates import Candidate, Demand, cut_frames, demands, selection_faults, value_of
from toyadmos2_builder.plan.clips import Clip, Plan
from toyadmos2_builder.plan.noise import add_noise, noise_kinds
from toyadmos2_builder.plan.recordings import read_headers, whole
from toyadmos2_builder.plan.split import Split
from toyadmos2_builder.spec.model import Domain, Spec

if TYPE_CHECKING:
    import pandas as pd


def make_plan(spec: Spec, catalog: Catalog, workers: Workers | None = None) -> Plan:
    """Choose every clip and its noise. Only headers are read, so silence and copies are found by the build.

    Raises:
        PlanError: the spec names what the catalog lacks, or asks for more than it has. Every case is listed.
        SpecError: the spec was derived from a workbook.
        AudioError: the header of a chosen file cannot be read.
    """
    if spec.workbook is not None:
        raise SpecError(
            f"{spec.where('workbook')}: this spec only describes what {spec.workbook} selected. "
            "Build from that workbook, or from the benchmark's manifest.parquet."
        )
    workers = workers or Workers()
    recordings = catalog.rows[catalog.rows["label"] != "noise"]
    faults: list[str] = []
    chosen: list[tuple[Demand, list[Candidate]]] = []
    for machine in spec.machines:
        rows = recordings[recordings["machine"] == machine]
        if not len(rows):
            others = suggest(machine, recordings["machine"].unique())
            faults.append(f"{spec.where('machines', machine)}: the corpus has no machine {machine!r}. {others}")
            continue
        split = Split(spec)
        for domain in (domain for domain in spec.domains if domain.machine == machine):
            faults += _noise_faults(spec, domain, catalog)
            if mismatches := [*_split_faults(spec, rows), *selection_faults(spec, domain, rows)]:
                faults += mismatches
            else:
                train, *tests = demands(spec, domain, rows, catalog, workers)
                split.fill(train, tests)
        split.finish()
        faults += split.shortfalls
        chosen += split.chosen
    if faults:
        raise PlanError(
            f"The corpus cannot meet the spec:{bullets(dict.fromkeys(faults))}\n"
            "Lower the counts or change the selection; `toyadmos2 catalog` shows what there is."
        )
    read_headers(catalog, (row for _, picked in chosen for candidate in picked for row in candidate.rows), workers)
    clips = [clip for demand, picked in chosen for clip in _clips(spec, demand, picked, catalog)]
    return add_noise(clips, spec, catalog, workers)


def _split_faults(spec: Spec, rows: "pd.DataFrame") -> Iterator[str]:
    for column in spec.split_by:
        if column != "recording" and column not in rows.columns:
            yield f"{spec.where('split_by')}: the catalog has no column {column!r}. {suggest(column, rows.columns)}"


def _noise_faults(spec: Spec, domain: Domain, catalog: Catalog) -> Iterator[str]:
    kinds = noise_kinds(catalog, domain.machine)
    # A clean build needs no noise, but where the corpus has some, a kind that it lacks is a slip.
    if kinds or any(snr_db is not None for snr_db in spec.snr_db):
        for kind in domain.noise:
            if kind not in kinds:
                place = spec.where("machines", domain.machine, domain.name, "noise")
                yield f"{place}: the corpus has no noise {kind!r} for {domain.machine}. {suggest(kind, kinds)}"


def _clips(spec: Spec, demand: Demand, picked: Sequence[Candidate], catalog: Catalog) -> Iterator[Clip]:
    domain, attributes = demand.domain, catalog.attributes
    machine = safe_name(domain.machine)
    words = [machine, safe_name(domain.name), demand.split, demand.label]
    name = "_".join([*words, safe_name(demand.damage)] if demand.damage else words)
    # Kinds take turns, so that each label hears them in the same shares.
    for number, (candidate, kind) in enumerate(zip(picked, cycle(sorted(domain.noise) or [""])), start=1):
        signal = whole(candidate.rows, catalog)
        if spec.clip_seconds is not None:
            frames = cut_frames(spec, signal.rate)
            signal = signal._replace(start=candidate.cut * frames, frames=frames)
        yield Clip(
            path=f"{machine}/{demand.split}/{name}_{number:04}.wav",
            machine=domain.machine,
            section=domain.section,
            domain=domain.name,
            role=domain.role,
            split=demand.split,
            label=demand.label,
            damage=value_of(candidate.rows, "damage"),
            snr_offset_db=domain.snr_offset_db,
            attributes={attribute: value_of(candidate.rows, attribute) for attribute in attributes},
            signal=signal,
            noise_kind=kind,
        )
