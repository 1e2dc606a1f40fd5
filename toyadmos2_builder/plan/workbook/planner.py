"""Turn a workbook of the official ToyADMOS2 mixer into a plan. docs/official-mixer.md lists the differences."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from toyadmos2_builder.base.errors import PlanError, SpecError, listing
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.plan.clips import Plan, PlannedClip, Setup
from toyadmos2_builder.plan.level import level_cuts
from toyadmos2_builder.plan.noise import add_noise
from toyadmos2_builder.plan.noise_deck import noise_kinds
from toyadmos2_builder.plan.recordings import read_headers, whole
from toyadmos2_builder.plan.workbook.serving import Served, Serving
from toyadmos2_builder.plan.workbook.sheets import Recipe, read_recipe
from toyadmos2_builder.spec.load import load_spec
from toyadmos2_builder.spec.model import Spec
from toyadmos2_builder.task.snr import CLEAN, Snr

#: The keys that overrides may not change.
_FIXED = ("machines", "split_by", "workbook", "corpus")


def plan_workbook(
    path: StrPath,
    catalog: Catalog,
    *,
    snrs: Sequence[Snr] = (),
    overrides: Sequence[str] = (),
    workers: Workers | None = None,
) -> Plan:
    """Select what the official mixer would, under its names.

    Args:
        snrs: by default clean alone.
        overrides: `KEY=VALUE` for the settings, such as `seed=1`. They cannot change the selection.

    Raises:
        TableError: the file cannot be read as a workbook.
        PlanError: requests cannot be read or met, or leak. Each is listed with its sheet and cell.
        SpecError: an override is wrong, or would change what the workbook selects.
    """
    path, workers = Path(path), workers or Workers()
    spec = _settings(path, snrs, overrides)
    recipe = read_recipe(path)
    serving = Serving(recipe.requests, catalog)
    outputs = serving.outputs
    faults = [*recipe.faults, *serving.faults, *(_noise_faults(outputs, catalog) if spec.noisy else ())]
    if faults:
        raise PlanError(f"{path} cannot be built:", faults)
    if not outputs:
        raise PlanError(
            f"{path} has no request. Expected a sheet with the columns No., Folder, FileID, r0_pat, r0_mics, r0_nz "
            "and r0_qty, and a row with a value in each."
        )
    _warn(path, recipe, serving)
    read_headers(catalog, (output.recording for output in outputs), workers)
    clips = add_noise(list(_clips(outputs, catalog)), spec, catalog, workers)
    cuts = level_cuts((clip.machine, clip.label, clip.role, clip.split, None, clip.signal) for clip in clips)
    return Plan(spec, clips, "workbook", level_cuts=cuts)


def _noise_faults(outputs: Sequence[Served], catalog: Catalog) -> Iterator[str]:
    kinds = {machine: noise_kinds(catalog, machine) for machine in {output.recording["machine"] for output in outputs}}
    for request, recording, _ in outputs:
        machine = recording["machine"]
        if not request.noise:
            yield f"{request.where('nz')}: r{request.number}_nz is empty. Give a noise, 1 to 4, or build clean only."
        elif request.noise not in kinds[machine]:
            choices = listing(kinds[machine]) or "none"
            yield f"{request.where('nz')}: the corpus has no noise {request.noise} for {machine}; it has {choices}."


def _settings(path: Path, snrs: Sequence[Snr], overrides: Sequence[str]) -> Spec:
    """What a spec would say beside its machines."""
    data = {
        "spec_version": 1,
        "name": path.stem.strip() or path.name,
        "workbook": path.name,
        "mix": {"snr_db": [str(snr) for snr in snrs or [CLEAN]], "level": "corpus", "gain": "balanced"},
        "split_by": "recording",
    }
    settings = load_spec(data, origin=str(path))
    fixed = [key for it in overrides if (key := re.split("[.=]", it)[0].strip()) in _FIXED]
    spec = settings if fixed else load_spec(settings, overrides=overrides)
    fixed += [f"audio.{key}" for key in ("clip_seconds", "channels") if getattr(spec, key) != getattr(settings, key)]
    if fixed:
        raise SpecError(
            f"{path}: --set cannot change {fixed[0]}, as the workbook alone says what is selected. "
            "Edit the workbook, or write a spec."
        )
    return spec


def _warn(path: Path, recipe: Recipe, serving: Serving) -> None:
    for warning in recipe.warnings:
        log.warning("%s: %s", path, warning)
    if recipe.shuffle_normal:
        log.warning(
            "%s: Shuffle Normal is not applied, because it puts copies of test clips into training. Each name keeps "
            "the recording that was selected for it. Set it to FALSE to be rid of this warning.",
            path,
        )
    if serving.dropped:
        log.warning(
            "%s: a microphone runs out of files in these requests, and the others make up the quantity, as in the "
            "official mixer: %s.",
            path,
            listing(serving.dropped, 10),
        )
    if takes := serving.shared_takes():
        log.warning(
            "%s: these takes are in training through one microphone and in the test through another, which flatters "
            "scores: %s. Give the two sides different series, or the same microphones.",
            path,
            listing(takes, 5),
        )


def _clips(outputs: Sequence[Served], catalog: Catalog) -> Iterator[PlannedClip]:
    attributes = catalog.attributes
    for request, recording, path in outputs:
        yield PlannedClip(
            path=path,
            machine=recording["machine"],
            section=request.pattern.section,
            domain=request.pattern.domain,
            role=request.pattern.role,
            split=request.pattern.split,
            label=recording["label"],
            damage=recording["damage"],
            snr_offset_db=0.0,
            attributes={name: recording[name] for name in attributes},
            signal=(signal := whole([recording], catalog)),
            setup=Setup(signal.frames, 1, 1),
            noise_kind=request.noise,
        )
