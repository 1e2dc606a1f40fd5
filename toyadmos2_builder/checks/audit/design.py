"""The rest of the audit: targets without a shift, thin cells, and the codes that a spec accepts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from toyadmos2_builder.base.errors import Fault, counted, suggest
from toyadmos2_builder.checks.audit.conditions import names_conditions
from toyadmos2_builder.checks.audit.shortcuts import cell_name
from toyadmos2_builder.checks.codes import CODES
from toyadmos2_builder.checks.findings import Finding, found
from toyadmos2_builder.checks.rows import Rows, groups
from toyadmos2_builder.spec.model import Domain, Spec
from toyadmos2_builder.spec.scene import Chain
from toyadmos2_builder.spec.values import Between
from toyadmos2_builder.task.cells import Cell
from toyadmos2_builder.task.columns import ATTRIBUTE_PREFIX
from toyadmos2_builder.task.snr import CLEAN, Snr

#: With 4 units of each label, chance alone gives an AUC of 0 or 1 in one cell of 35.
FEWEST_UNITS = 5
_THIN = f"Cells have under {FEWEST_UNITS} normal or anomalous units (series, or else takes)."
_UNSHIFTED = "Targets do not differ from their source."


def check_accept(spec: Spec) -> Iterator[Finding]:
    acceptable = [name for name, code in CODES.items() if code.severity != "error"]
    lines = []
    for name in (name for name in spec.accept if name not in acceptable):
        reason = (
            "is an error, which cannot be accepted." if name in CODES else f"is no code. {suggest(name, acceptable)}"
        )
        lines.append(spec.where("accept", name).fault(f"{name!r} {reason}"))
    if lines:
        yield found("unknown-accept", "The spec accepts codes that are not warnings.", lines)


def check_spec_design(spec: Spec) -> Iterator[Finding]:
    """What a spec shows of the audit before any clip is drawn."""
    thin, unshifted = [], []
    for domain in spec.domains:
        place, name = spec.where("machines", domain.machine, domain.name), f"{domain.machine}, {domain.name}"
        counts = (domain.normal, domain.anomaly)
        if any(counts) and any(count != "all" and count < FEWEST_UNITS for count in counts):
            thin.append(place.fault(f"{name} asks for {domain.normal} normal and {domain.anomaly} anomalous clips"))
        sources = [other for other in _section(spec, domain.machine, domain.section) if other.role == "source"]
        if domain.role == "target" and _conditions(spec, domain) in [_conditions(spec, other) for other in sources]:
            unshifted.append(place.fault(f"{name} has the selections, noise and scene of its source"))
    if thin:
        yield found("few-takes", _THIN, thin)
    if unshifted:
        yield found("no-shift", _UNSHIFTED, unshifted)


def _section(spec: Spec, machine: str, section: str) -> list[Domain]:
    return [domain for domain in spec.domains if (domain.machine, domain.section) == (machine, section)]


def _conditions(spec: Spec, domain: Domain) -> list[object]:
    selections = (domain.select, domain.exclude, domain.train_select, domain.test_select)
    scene = domain.scene
    noise = [set(domain.noise), domain.snr_offset_db, _audible(scene.noise)] if spec.noisy else []
    chosen = ({name: it if isinstance(it, Between) else set(it) for name, it in each.items()} for each in selections)
    chains = [_audible([scene.machine]), [step[:2] for step in scene.microphone]]
    room = scene.room if spec.noisy or not scene.room else scene.room._replace(noise_at=())
    return [*chosen, *noise, *chains, room, domain.clip_seconds]


def _audible(chains: Sequence[Chain]) -> list[list[object]]:
    """A part's level is set after its chain, so a gain counts only against other loudspeakers."""
    return [[step[:2] for step in chain if step.name != "gain_db" or len(chains) > 1] for chain in chains]


def _differs_in_scene(spec: Spec | None, machine: str, name: str) -> bool:
    """Whether a domain's scene, length or range of SNRs is that of no source. Drawn values differ by chance alone."""

    def settings(domain: Domain) -> list[object]:
        assert spec is not None
        return _conditions(spec, replace(domain, select={}, exclude={}, train_select={}, test_select={}, noise=()))

    return spec is not None and any(
        all(settings(it) != settings(own) for it in _section(spec, machine, own.section) if it.role == "source")
        for own in spec.domains
        if (own.machine, own.name) == (machine, name)
    )


def check_shift(rows: Rows, spec: Spec | None) -> Iterator[Finding]:
    """Find targets whose normals all have conditions under which their source was trained."""
    snr = max(map(Snr.of, rows.values("snr_db").to_pylist()))
    normals = np.flatnonzero(rows.at_snr(snr) & rows.has("label", "normal") & ~rows.has("split", "supplemental"))
    source, train = rows.has("role", "source"), rows.has("split", "train")
    lines = []
    for section in groups(rows.key("machine", "section"), normals):
        own = Rows(rows.table.select(names := _condition_columns(rows, section, spec, snr)).take(section))
        condition = own.key(*names)
        # A source that tests on another condition than it trains on is a shift already.
        known = source[section] & (train[section] | ~(source[section] & train[section]).any())
        for target in groups(rows.codes("domain")[section], np.flatnonzero(~source[section])):
            row = section[target[0]]
            is_staged = _differs_in_scene(spec, rows.at("machine", row), rows.at("domain", row))
            if np.isin(condition[target], condition[known]).all() and not is_staged:
                lines.append(
                    Fault(f"{rows.at('machine', row)}, {rows.at('domain', row)}", None, (rows.at("path", row),))
                )
    if lines:
        yield found("no-shift", _UNSHIFTED, lines)


def _condition_columns(rows: Rows, section: np.ndarray, spec: Spec | None, snr: Snr) -> list[str]:
    """A planned shift is in the columns that the spec selects by. Any other may be in any column."""
    if spec is None or not spec.domains:
        attributes = [name for name in rows.table.column_names if name.startswith(ATTRIBUTE_PREFIX)]
        columns = ["channel", *(name for name in attributes if names_conditions(rows, name, section))]
    else:
        domains = _section(spec, rows.at("machine", section[0]), rows.at("section", section[0]))
        selections = [each for d in domains for each in (d.select, d.exclude, d.train_select, d.test_select)]
        columns = [column for each in selections for name in each if (column := rows.column_of(name))]
    return list(dict.fromkeys(["machine", *columns, *(() if snr == CLEAN else ("noise_kind",))]))


def check_cell_sizes(rows: Rows, cells: Sequence[Cell]) -> Iterator[Finding]:
    lines, cleanest = [], min((cell.snr for cell in cells), default=None)
    for whole in (cell for cell in cells if cell.snr == cleanest):
        for cell in whole.levels or [whole]:
            normal, anomaly = map(rows.count_units, (cell.normal, cell.anomaly))
            if min(normal, anomaly) < FEWEST_UNITS:
                name = cell_name(cell, with_damage=len(whole.levels) > 1)
                lines.append(f"{name}: {counted(normal, 'normal unit')} and {anomaly} anomalous")
    if lines:
        yield found("few-takes", _THIN, lines)
