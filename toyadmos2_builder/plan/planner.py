"""Turn a spec and a catalog into a plan. docs/building.md lists what the planner promises."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, groupby, islice

import pandas as pd

from toyadmos2_builder.audio.colours import COLOURS
from toyadmos2_builder.audio.resample import frames_in
from toyadmos2_builder.base.errors import Fault, PlanError, SpecError, listing, suggest
from toyadmos2_builder.base.files import safe_name
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.benchmark.manifest.parts import Excerpt
from toyadmos2_builder.corpus.model import SPLIT, Catalog
from toyadmos2_builder.plan.candidates import Candidate, Demand, demands, selection_faults, value_of
from toyadmos2_builder.plan.clips import Plan, PlannedClip
from toyadmos2_builder.plan.draws import TakeValues
from toyadmos2_builder.plan.level import level_cuts
from toyadmos2_builder.plan.noise import add_noise
from toyadmos2_builder.plan.noise_deck import noise_kinds
from toyadmos2_builder.plan.picking import shots
from toyadmos2_builder.plan.rank import rank
from toyadmos2_builder.plan.recordings import read_headers, whole
from toyadmos2_builder.plan.scenes import Scenes
from toyadmos2_builder.plan.split import Filling
from toyadmos2_builder.spec.load import with_split
from toyadmos2_builder.spec.model import Domain, Spec
from toyadmos2_builder.task.evidence import SERIES
from toyadmos2_builder.task.words import SIDE, Split


def make_plan(spec: Spec, catalog: Catalog, workers: Workers | None = None) -> Plan:
    """Choose every clip and its noise. Only headers are read, so silence and copies are found by the build.

    Raises:
        PlanError: the spec names what the catalog lacks, or asks for more than it has. Every case is listed.
        SpecError: the spec holds only the settings of a workbook or an import.
        AudioError: the header of a chosen file cannot be read.
    """
    if not spec.domains:
        key = "workbook" if "workbook" in spec.data else "tree"
        step = (
            "Build from that workbook, or from the benchmark's manifest.parquet."
            if key == "workbook"
            else "Import the tree again, or write a spec with machines, and give the tree as its corpus."
        )
        raise SpecError(spec.where(key).fault(f"these are only the settings of what {spec.data[key]} selected. {step}"))
    workers = workers or Workers()
    recordings = catalog.machine_rows
    own = recordings[recordings["machine"].isin(spec.machines)]
    spec = with_split(spec, SERIES in own and (own[SERIES] != "").any(), catalog.is_tree and (own[SPLIT] != "").all())
    scenes = Scenes(spec, catalog)
    scenes.check_responses()
    faults: list[Fault] = []
    fillings = []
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
                train, supplement, *tests = demands(spec, domain, rows, catalog, workers)
                split.fill(train, supplement, tests)
        split.finish()
        faults += split.shortfalls
        fillings.append(split)
    if faults:
        raise PlanError(
            "The corpus cannot meet the spec:",
            faults,
            "Lower the counts or change the selection; `toyadmos2 catalog` shows what there is.",
        )
    # The level goes by the clips that the seed sets aside, so that it holds while a count or `train_seed` varies.
    chosen = aside = [cell for split in fillings for cell in split.chosen]
    if spec.train_seed is not None:
        chosen = [cell for split in fillings for cell in split.redrawn(spec.train_seed)]
    chosen = [(demand, _used(demand, picked)) for demand, picked in chosen]
    read_headers(catalog, (row for _, picked in (*aside, *chosen) for it in picked for row in it.rows), workers)
    cuts = level_cuts(
        (
            it.domain.machine,
            it.label,
            it.domain.role,
            it.split,
            it.domain.cut_seconds,
            _cut(it.domain, candidate, catalog),
        )
        for it, picked in aside
        for candidate in picked
    )
    clips: list[PlannedClip] = []
    for _, cells in groupby(chosen, lambda cell: (cell[0].domain.machine, cell[0].domain.name)):
        clips += _domain_clips(spec, list(cells), catalog, scenes)
    return Plan(spec, add_noise(clips, spec, catalog, workers), rooms=scenes.rooms, level_cuts=cuts)


def _split_faults(spec: Spec, rows: pd.DataFrame) -> Iterator[Fault]:
    for column in spec.split_by:
        if column != "recording" and column not in rows.columns:
            yield spec.where("split_by").fault(f"the catalog has no column {column!r}. {suggest(column, rows.columns)}")


def _noise_faults(spec: Spec, domain: Domain, catalog: Catalog) -> Iterator[Fault]:
    kinds = noise_kinds(catalog, domain.machine)
    known = [*kinds, *COLOURS]
    # A clean build needs no noise, but where the corpus has some, a kind that it lacks is a slip.
    if kinds or spec.noisy:
        for kind in domain.noise:
            if kind not in known:
                place = spec.where("machines", domain.machine, domain.name, "noise")
                yield place.fault(f"the corpus has no noise {kind!r} for {domain.machine}. {suggest(kind, known)}")


def _used(demand: Demand, picked: list[Candidate]) -> list[Candidate]:
    """Of the training clips that are set aside, those that the count asks for. A larger count contains a smaller."""
    count = demand.domain.train
    if demand.split != Split.TRAIN or count == "all" or count == len(picked):
        return picked
    return picked[:count] if demand.domain.role == "target" else shots(picked, count, lambda _: 0)


def _cut(domain: Domain, candidate: Candidate, catalog: Catalog) -> Excerpt:
    signal = whole(candidate.rows, catalog)
    if domain.cut_seconds is None:
        return signal
    frames = frames_in(domain.cut_seconds, signal.rate)
    return signal._replace(start=candidate.cut * frames, frames=frames)


def _domain_clips(
    spec: Spec, cells: Sequence[tuple[Demand, Sequence[Candidate]]], catalog: Catalog, scenes: Scenes
) -> Iterator[PlannedClip]:
    domain, attributes = cells[0][0].domain, catalog.attributes
    tested = (len({it.take for it in picked}) for demand, picked in cells if demand.split == Split.TEST and picked)
    fewest = min(tested, default=None)

    def clips(split: str, label: str, damage: str, picked: Sequence[Candidate]) -> Iterator[PlannedClip]:
        machine, is_alone = safe_name(domain.machine), label == "noise"
        name = "_".join([machine, safe_name(domain.name), split, label, *([safe_name(damage)] if damage else [])])
        takes = [str(number) if is_alone else candidate.take for number, candidate in enumerate(picked)]
        seed = spec.seed if split != Split.TRAIN or spec.train_seed is None else rank(spec.seed, spec.train_seed)
        draws = TakeValues(seed, domain.machine, takes, fewest if split == Split.TEST else None)
        # Kinds take turns, so that each label hears them in the same shares.
        for number, (candidate, take, kind) in enumerate(zip(picked, takes, cycle(sorted(domain.noise) or [""])), 1):
            signal, setup = scenes.set_up(domain, _cut(domain, candidate, catalog), partial(draws.value, take))
            if is_alone:
                place = [it.name for it in spec.domains if it.machine == domain.machine].index(domain.name)
                signal = Excerpt((), signal.channels, "", rank(place, number), setup.frames, signal.rate)
                setup = setup._replace(machine=())
            yield PlannedClip(
                path=f"{machine}/{split}/{name}_{number:04}.wav",
                machine=domain.machine,
                section=domain.section,
                domain=domain.name,
                role=domain.role,
                split=split,
                label=label,
                damage="" if is_alone else value_of(candidate.rows, "damage"),
                snr_offset_db=draws.value(take, domain.snr_offset_db, "snr_offset_db"),
                attributes={} if is_alone else {it: value_of(candidate.rows, it) for it in attributes},
                signal=signal,
                setup=setup,
                noise_kind=kind,
            )

    for demand, picked in cells:
        yield from clips(demand.split, demand.label, demand.damage, picked)
    if domain.supplemental_noise and spec.noisy:
        # Noise alone has the lengths and channels of the domain's other clips.
        if not (like := next((picked for _, picked in cells if picked), None)):
            where = spec.where("machines", domain.machine, domain.name, "supplemental")
            raise PlanError(
                where.fault("noise alone is as long as the domain's other clips, and it has none. Add some.")
            )
        yield from clips(Split.SUPPLEMENTAL, "noise", "", list(islice(cycle(like), domain.supplemental_noise)))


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
        clips.append(clip._replace(attributes=attributes, signal=clip.signal._replace(take=row["take"])))
    return replace(plan, clips=add_noise(clips, plan.spec, catalog, workers))
