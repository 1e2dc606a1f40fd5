"""Turn a spec and a catalog into a plan. docs/building.md lists what the planner promises."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle

import pandas as pd

from toyadmos2_builder.audio.resample import frames_in
from toyadmos2_builder.base.errors import Fault, PlanError, SpecError, listing, suggest
from toyadmos2_builder.base.files import safe_name
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.plan.candidates import Candidate, Demand, demands, selection_faults, value_of
from toyadmos2_builder.plan.clips import Plan, PlannedClip
from toyadmos2_builder.plan.noise import add_noise, noise_kinds
from toyadmos2_builder.plan.recordings import read_headers, whole
from toyadmos2_builder.plan.split import Filling
from toyadmos2_builder.spec.load import with_split
from toyadmos2_builder.spec.model import Domain, Spec
from toyadmos2_builder.task.evidence import SERIES
from toyadmos2_builder.task.words import SIDE


def make_plan(spec: Spec, catalog: Catalog, workers: Workers | None = None) -> Plan:
    """Choose every clip and its noise. Only headers are read, so silence and copies are found by the build.

    Raises:
        PlanError: the spec names what the catalog lacks, or asks for more than it has. Every case is listed.
        SpecError: the spec holds only a workbook's settings.
        AudioError: the header of a chosen file cannot be read.
    """
    if not spec.domains:
        raise SpecError(
            spec.where("workbook").fault(
                f"these are only the settings of what {spec.data['workbook']} selected. "
                "Build from that workbook, or from the benchmark's manifest.parquet."
            )
        )
    workers = workers or Workers()
    recordings = catalog.machine_rows
    own = recordings[recordings["machine"].isin(spec.machines)]
    spec = with_split(spec, SERIES in own and (own[SERIES] != "").any())
    faults: list[Fault] = []
    chosen: list[tuple[Demand, list[Candidate]]] = []
    for machine in spec.machines:
        rows = recordings[recordings["machine"] == machine]
        if not len(rows):
            others = suggest(machine, recordings["machine"].unique())
            faults.append(spec.where("machines", machine).fault(f"the corpus has no machine {machine!r}. {others}"))
            continue
        split = Filling(spec, catalog.attributes)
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
            "The corpus cannot meet the spec:",
            faults,
            "Lower the counts or change the selection; `toyadmos2 catalog` shows what there is.",
        )
    read_headers(catalog, (row for _, picked in chosen for candidate in picked for row in candidate.rows), workers)
    clips = [clip for demand, picked in chosen for clip in _clips(spec, demand, picked, catalog)]
    return Plan(spec, add_noise(clips, spec, catalog, workers))


def _split_faults(spec: Spec, rows: pd.DataFrame) -> Iterator[Fault]:
    for column in spec.split_by:
        if column != "recording" and column not in rows.columns:
            yield spec.where("split_by").fault(f"the catalog has no column {column!r}. {suggest(column, rows.columns)}")


def _noise_faults(spec: Spec, domain: Domain, catalog: Catalog) -> Iterator[Fault]:
    kinds = noise_kinds(catalog, domain.machine)
    # A clean build needs no noise, but where the corpus has some, a kind that it lacks is a slip.
    if kinds or spec.noisy:
        for kind in domain.noise:
            if kind not in kinds:
                place = spec.where("machines", domain.machine, domain.name, "noise")
                yield place.fault(f"the corpus has no noise {kind!r} for {domain.machine}. {suggest(kind, kinds)}")


def _clips(spec: Spec, demand: Demand, picked: Sequence[Candidate], catalog: Catalog) -> Iterator[PlannedClip]:
    domain, attributes = demand.domain, catalog.attributes
    machine = safe_name(domain.machine)
    words = [machine, safe_name(domain.name), demand.split, demand.label]
    name = "_".join([*words, safe_name(demand.damage)] if demand.damage else words)
    # Kinds take turns, so that each label hears them in the same shares.
    for number, (candidate, kind) in enumerate(zip(picked, cycle(sorted(domain.noise) or [""])), start=1):
        signal = whole(candidate.rows, catalog)
        if spec.clip_seconds is not None:
            frames = frames_in(spec.clip_seconds, signal.rate)
            signal = signal._replace(start=candidate.cut * frames, frames=frames)
        yield PlannedClip(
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


def with_joins(plan: Plan, catalog: Catalog, workers: Workers) -> Plan:
    """Plan again, now that the catalog knows of more copies. A workbook keeps its clips, and only draws other noise.

    Raises:
        PlanError: too few takes are left, or a workbook has copies on both sides.
    """
    joined = [Fault(listing(it["recordings"], 4)) for it in catalog.joins.described()]
    if plan.origin == "spec":
        try:
            return make_plan(plan.spec, catalog, workers)
        except PlanError as error:
            copies = Fault(
                "These recordings are copies of each other, and count as one take:", None, tuple(map(str, joined[:20]))
            )
            raise PlanError(error.summary, [*error.faults, copies], error.step) from None
    sides = {(clip.machine, clip.signal.recordings[0]): SIDE[clip.split] for clip in plan.clips}
    if leaks := [
        f"{first.path} and {second.path}"
        for first, second, _ in catalog.joins.copies
        if sides.get((first.take[0], first.path)) != sides.get((second.take[0], second.path))
    ]:
        raise PlanError(
            "The workbook puts copies of one sound on both sides of the split:",
            leaks,
            "Leave one of each pair out.",
            shown=20,
        )
    clips = []
    for clip in plan.clips:
        row = catalog.joins.renamed({**clip.attributes, "machine": clip.machine, "take": clip.signal.take})
        attributes = {name: row[name] for name in clip.attributes}
        clips.append(clip._replace(attributes=attributes, signal=clip.signal._replace(take=row["take"]), noise_rank=0))
    return replace(plan, clips=add_noise(clips, plan.spec, catalog, workers))
