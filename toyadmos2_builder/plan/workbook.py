"""Turn a workbook of the official ToyADMOS2 mixer into a plan. docs/official-mixer.md lists the differences."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from toyadmos2_builder.base.errors import PlanError, SpecError, bullets, listing
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.corpus.catalog import Catalog
from toyadmos2_builder.plan.clips import Clip, Plan
from toyadmos2_builder.plan.noise import add_noise, noise_kinds
from toyadmos2_builder.plan.recordings import read_headers, whole
from toyadmos2_builder.plan.workbook_selection import Output, Selection
from toyadmos2_builder.plan.workbook_sheets import Recipe, read_recipe
from toyadmos2_builder.spec.load import load_spec
from toyadmos2_builder.spec.model import Spec

#: The keys that overrides may not change, and their fields in a Spec.
_FIXED = {
    "machines": "domains",
    "split_by": "split_by",
    "workbook": "workbook",
    "corpus": "patterns",
    "audio.clip_seconds": "clip_seconds",
    "audio.channels": "channels",
}


def plan_workbook(
    path: StrPath,
    catalog: Catalog,
    *,
    snr_db: Sequence[float | None] = (),
    overrides: Sequence[str] = (),
    workers: Workers | None = None,
) -> Plan:
    """Select what the official mixer would, under its names, and describe the result in a derived spec.

    Args:
        snr_db: None is clean, which is also the default.
        overrides: `KEY=VALUE` for the derived spec, such as `seed=1`. They cannot change the selection.

    Raises:
        TableError: the file cannot be read as a workbook.
        PlanError: requests cannot be read or met, or leak. Each is listed with its sheet and cell.
        SpecError: an override is wrong, or would change what the workbook selects.
    """
    path, workers = Path(path), workers or Workers()
    recipe = read_recipe(path)
    selection = Selection(recipe.requests, catalog)
    outputs = selection.outputs
    _refuse(path, [*recipe.faults, *selection.faults, *_noise_faults(outputs, catalog, snr_db)])
    if not outputs:
        raise PlanError(
            f"{path} has no request. Expected a sheet with the columns No., Folder, FileID, r0_pat, r0_mics, r0_nz "
            "and r0_qty, and a row with a value in each."
        )
    spec = _derive_spec(path, outputs, snr_db, overrides)
    _refuse(path, list(_noise_faults(outputs, catalog, spec.snr_db)))  # An override may have changed the SNRs.
    _warn(path, recipe, selection)
    read_headers(catalog, (output.recording for output in outputs), workers)
    return add_noise(list(_clips(outputs, catalog)), spec, catalog, workers)


def _refuse(path: Path, faults: Sequence[str]) -> None:
    if faults:
        raise PlanError(f"{path} cannot be built:{bullets(dict.fromkeys(faults))}")


def _noise_faults(outputs: Sequence[Output], catalog: Catalog, snr_db: Sequence[float | None]) -> Iterator[str]:
    if all(snr is None for snr in snr_db):
        return
    kinds = {machine: noise_kinds(catalog, machine) for machine in {output.recording["machine"] for output in outputs}}
    for request, recording, _ in outputs:
        machine = recording["machine"]
        if not request.noise:
            yield f"{request.where('nz')}: r{request.number}_nz is empty. Give a noise, 1 to 4, or build clean only."
        elif request.noise not in kinds[machine]:
            choices = listing(kinds[machine]) or "none"
            yield f"{request.where('nz')}: the corpus has no noise {request.noise} for {machine}; it has {choices}."


def _derive_spec(
    path: Path, outputs: Sequence[Output], snr_db: Sequence[float | None], overrides: Sequence[str]
) -> Spec:
    """A spec with a domain for each section and role, and the counts that the workbook gave it."""
    groups: dict[tuple[str, str, str], list[Output]] = defaultdict(list)
    for output in outputs:
        groups[output.recording["machine"], output.request.pattern.section, output.request.pattern.role].append(output)
    machines: dict[str, dict[str, Any]] = defaultdict(dict)
    for (machine, section, role), group in sorted(groups.items()):
        counts = Counter((output.request.pattern.split, output.recording["label"]) for output in group)
        noise = sorted({output.request.noise for output in group} - {""})
        machines[machine][group[0].request.pattern.domain] = {
            "role": role,
            "section": section,
            **({"noise": noise} if noise else {}),
            "train": counts["train", "normal"],
            "test": {"normal": counts["test", "normal"], "anomaly": counts["test", "anomaly"]},
        }
    data = {
        "spec_version": 1,
        "name": path.stem.strip() or path.name,
        "workbook": path.name,
        "mix": {"snr_db": ["clean" if snr is None else snr for snr in snr_db] or ["clean"], "gain": "balanced"},
        "split_by": "recording",
        "machines": dict(machines),
    }
    derived = load_spec(data, origin=str(path))
    spec = load_spec(derived, overrides=overrides)
    for key, field in _FIXED.items():
        if getattr(spec, field) != getattr(derived, field):
            raise SpecError(
                f"{path}: --set cannot change {key}, as the workbook alone says what is selected. "
                "Edit the workbook, or write a spec."
            )
    return spec


def _warn(path: Path, recipe: Recipe, selection: Selection) -> None:
    for warning in recipe.warnings:
        log.warning("%s: %s", path, warning)
    if recipe.shuffle_normal:
        log.warning(
            "%s: Shuffle Normal is not applied, because it puts copies of test clips into training. Each name keeps "
            "the recording that was selected for it. Set it to FALSE to be rid of this warning.",
            path,
        )
    if selection.dropped:
        log.warning(
            "%s: a microphone runs out of files in these requests, and the others make up the quantity, as in the "
            "official mixer:%s",
            path,
            bullets(selection.dropped, 10),
        )
    if takes := selection.shared_takes():
        log.warning(
            "%s: these takes are in training through one microphone and in the test through another, which flatters "
            "scores: %s. Give the two sides different series, or the same microphones.",
            path,
            listing(takes, 5),
        )


def _clips(outputs: Sequence[Output], catalog: Catalog) -> Iterator[Clip]:
    attributes = catalog.attributes
    for request, recording, path in outputs:
        yield Clip(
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
            signal=whole([recording], catalog),
            noise_kind=request.noise,
        )
