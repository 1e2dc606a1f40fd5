"""Does a manifest follow a spec? The rows answer where they can, and the stored spec answers the rest."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.checks.findings import Finding, found
from toyadmos2_builder.checks.rows import Rows, combine, groups
from toyadmos2_builder.checks.validate.scenes import scene_misfits
from toyadmos2_builder.spec.model import Count, Domain, Selection, Spec
from toyadmos2_builder.spec.values import Between, extremes, may_give
from toyadmos2_builder.task.evidence import SERIES
from toyadmos2_builder.task.snr import CLEAN, Snr
from toyadmos2_builder.task.words import Split

_SETTINGS = (
    "seed",
    "train_seed",
    "split_by",
    "corpus.patterns",
    "audio.clip_seconds",
    "audio.channels",
    "audio.resampler",
    "mix.level",
    "mix.gain",
)
_COUNTS = {"train": "train", "test.normal": "normal", "test.anomaly": "anomaly"}


def check_rows_follow(rows: Rows, spec: Spec, withheld: tuple[str, ...], joined: bool) -> Iterator[Finding]:
    """Compare the rows with a spec's SNRs, audio settings, domains, selections and counts.

    Where copies were `joined`, takes and series may have other names than those that the spec selects by.
    """
    parts = groups(rows.key("machine", "domain"), np.arange(len(rows)))
    domain_rows = {(rows.at("machine", part[0]), rows.at("domain", part[0])): part for part in parts}
    faults = [*_audio_faults(rows, spec)]
    miscounts = [*_miscounts(rows, spec, withheld)]
    for domain in spec.domains:
        if (part := domain_rows.pop((domain.machine, domain.name), None)) is not None:
            faults.extend(_domain_faults(rows, part, domain, {"take", SERIES} if joined else set()))
    if spec.domains:
        faults += [f"{_key(*it)} is not in the spec: {rows.at('path', part[0])}" for it, part in domain_rows.items()]
    if miscounts:
        yield found("count", f"Counts differ from those of {spec.origin}.", miscounts)
    if faults:
        yield found("spec-mismatch", f"The rows do not follow {spec.origin}.", faults)


def check_settings_follow(spec: Spec, stored: Spec, withheld: tuple[str, ...]) -> Iterator[Finding]:
    """Compare what steers a build but leaves no mark on any one row, such as the seed or a selection made wider."""
    faults = [
        _changed(key, getattr(spec, name), getattr(stored, name))
        for key, name in ((key, key.rpartition(".")[2]) for key in _SETTINGS)
        # A release that withholds a split also withholds its seed.
        if getattr(spec, name) != getattr(stored, name) and not (name.endswith("seed") and withheld)
    ]
    before = {(domain.machine, domain.name): domain for domain in stored.domains}
    kept = [domain for domain in spec.domains if (domain.machine, domain.name) in before]
    for domain in kept:
        faults.extend(_loosened(domain, before[domain.machine, domain.name], withheld))
    for machine in spec.machines:
        now = [domain.name for domain in kept if domain.machine == machine]
        if now != (then := [name for owner, name in before if owner == machine and name in now]):
            faults.append(_changed(f"the order of machines.{machine}", now, then))
    if faults:
        yield found("spec-mismatch", f"The manifest was built with other settings than {spec.origin}.", faults)


def _key(machine: str, domain: str) -> str:
    return f"machines.{machine}.{domain}"


def _changed(key: str, now: Any, then: Any) -> str:
    return f"{key} is {_shown(now)}, but the manifest has {_shown(then)}"


def _shown(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + listing(f"{name}: {_shown(item)}" for name, item in value.items()) + "}"
    if isinstance(value, tuple | list):
        return f"[{listing(map(_shown, value))}]"
    return "null" if value is None else str(value)


def _audio_faults(rows: Rows, spec: Spec) -> Iterator[str]:
    snrs = sorted(map(Snr.of, rows.values("snr_db").to_pylist()))
    if snrs != spec.snrs:
        yield _changed("mix.snr_db", spec.snrs, snrs)
    rules = {f"audio.sample_rate is {spec.sample_rate}": rows.numbers("sample_rate") != spec.sample_rate}
    rules[f"audio.bits is {spec.bits}"] = rows.numbers("bits") != spec.bits
    if spec.channels == "separate":
        rules["audio.channels is separate"] = rows.lengths("channel") > 1
    for rule, marks in rules.items():
        yield from _broken(rows, rule, np.flatnonzero(marks))


def _broken(rows: Rows, rule: str, offenders: np.ndarray) -> Iterator[str]:
    if len(offenders):
        others = f" and {len(offenders) - 1:,} more" if len(offenders) > 1 else ""
        yield f"{rule}, which does not hold for {rows.at('path', offenders[0])}{others}"


def _miscounts(rows: Rows, spec: Spec, withheld: tuple[str, ...]) -> Iterator[str]:
    names = ("machine", "domain", "split", "label", "damage", "snr_db")
    _, first, sizes = np.unique(rows.key(*names), return_index=True, return_counts=True)
    cells = rows.table.select(names).take(first).to_pylist()
    levelled = {(domain.machine, domain.name) for domain in spec.domains if domain.damage}
    tally: dict[tuple[str, str], Counter[tuple[str, Snr]]] = {}
    for cell, size in zip(cells, sizes.tolist(), strict=True):
        place = (cell["machine"], cell["domain"])
        kind = f"test.{cell['label']}" if cell["split"] == Split.TEST else cell["split"]
        if kind == Split.SUPPLEMENTAL:
            kind += ".noise" if cell["label"] == "noise" else ".machine"
        if kind == "test.anomaly" and place in levelled:
            kind += f" at damage {cell['damage']}"
        tally.setdefault(place, Counter())[kind, Snr.of(cell["snr_db"])] += size
    snrs = list(dict.fromkeys(Snr.of(cell["snr_db"]) for cell in cells))
    for domain in spec.domains:
        have = tally.get((domain.machine, domain.name), Counter())
        for kind, stated in {**{kind: 0 for kind, _ in have}, **_stated_counts(domain)}.items():
            count = 0 if kind.split(".")[0] in withheld else stated
            wrong = [snr for snr in snrs if not (have[kind, snr] > 0 if count == "all" else have[kind, snr] == count)]
            # Noise alone has no clean WAV.
            if wrong := [snr for snr in wrong if snr != CLEAN or kind != "supplemental.noise"]:
                at = "" if len(wrong) == len(snrs) else f" at SNR {wrong[0]}"
                yield _changed(f"{_key(domain.machine, domain.name)}.{kind}", count, have[kind, wrong[0]]) + at


def _stated_counts(domain: Domain) -> dict[str, Count]:
    anomalies = [f"test.anomaly at damage {level}" for level in domain.damage] or ["test.anomaly"]
    supplemental = {
        "supplemental.noise": domain.supplemental_noise,
        "supplemental.machine": domain.supplemental_machine,
    }
    return {
        "train": domain.train,
        "test.normal": domain.normal,
        **dict.fromkeys(anomalies, domain.anomaly),
        **supplemental,
    }


def _domain_faults(rows: Rows, part: np.ndarray, domain: Domain, renamed: set[str]) -> Iterator[str]:
    key = _key(domain.machine, domain.name)

    def holding(name: str, *wanted: Any) -> np.ndarray:
        return rows.tested(name, part, lambda value: value in wanted)

    for name in ("role", "section", "snr_offset_db"):
        value = getattr(domain, name)
        yield from _broken(rows, f"{key}.{name} is {value}", part[~rows.tested(name, part, partial(may_give, value))])
    strange_noise = ~holding("noise_start", None) & ~holding("noise_kind", *domain.noise)
    yield from _broken(rows, f"{key}.noise is [{listing(domain.noise)}]", part[strange_noise])
    if domain.clip_seconds is not None:
        # A cut is a whole number of source samples, and resampling rounds once more.
        rates = [np.maximum(rows.numbers(name)[part], 1) for name in ("sample_rate", "source_rate")]
        is_off = np.abs(rows.numbers("frames")[part] / rates[0] - domain.clip_seconds) > 1 / rates[0] + 1 / rates[1]
        yield from _broken(rows, f"{key}: clip_seconds is {domain.clip_seconds:g}", part[is_off])
    for name, offenders in scene_misfits(rows, part, domain.scene):
        yield from _broken(rows, f"{key}.scene.{name} is {domain.scene.described().get(name, 'not stated')}", offenders)

    # Noise alone comes from no selection.
    part = part[~holding("label", "noise")]
    train, test, anomaly = (
        holding("split", Split.TRAIN, Split.SUPPLEMENTAL),
        holding("split", Split.TEST),
        holding("label", "anomaly"),
    )
    sides = {"train.select": part[train], "test.select": part[test], "test.anomaly.select": part[anomaly]}
    for name, selection in _selections(domain).items():
        among = sides.get(name, part)
        for column, values in (it for it in selection.items() if it[0] not in renamed):
            offenders = among[~_selected(rows, among, column, values)]
            yield from _broken(rows, f"{key}.{name}.{column} is {_shown(values)}", offenders)
    if domain.exclude and renamed.isdisjoint(domain.exclude):
        matches = [_selected(rows, part, column, values, excluding=True) for column, values in domain.exclude.items()]
        yield from _broken(rows, f"{key}.exclude is {_shown(domain.exclude)}", part[np.all(matches, axis=0)])
    for split, label in (("train", "normal"), ("test", "normal"), ("test", "anomaly")):
        if (most := domain.most_per_take(split, label)) is not None:
            own = part[holding("split", split) & holding("label", label)]
            use = combine(
                *(rows.codes(name)[own] for name in ("snr_db", "take", *(("damage",) if domain.damage else ())))
            )
            yield from _broken(rows, f"{key}.clips_per_take is {most}", own[np.bincount(use)[use] > most])


def _selections(domain: Domain) -> dict[str, Selection]:
    return {
        "select": domain.select,
        "train.select": domain.train_select,
        "test.select": domain.test_select,
        "test.anomaly.select": domain.anomaly_select,
    }


def _selected(
    rows: Rows, part: np.ndarray, column: str, values: tuple[str, ...] | Between, *, excluding: bool = False
) -> np.ndarray:
    """Mark the rows of `part` in which all channels, or if `excluding` any, have a listed value in a catalog column."""
    listed = values if isinstance(values, Between) else set(values)
    if (name := rows.column_of(column)) is None:
        return np.full(len(part), "" in listed)

    def matches(value: Any) -> bool:
        if isinstance(value, list):
            return (any if excluding else all)(str(item) in listed for item in value)
        # Stacked channels' values are joined by +. One value may hold a + too, so its parts never count against it.
        return (value or "") in listed or (not excluding and all(it in listed for it in (value or "").split("+")))

    return rows.tested(name, part, matches)


def _within(values: tuple[str, ...] | Between, others: tuple[str, ...] | Between) -> bool:
    """A range may let in values that no list foresaw, so it is within another range alone."""
    return all(value in others for value in (extremes(values) if isinstance(values, Between) else values))


def _loosened(domain: Domain, stored: Domain, withheld: tuple[str, ...]) -> Iterator[str]:
    """Say where a domain now lets in recordings that it was built without, which its rows cannot show."""
    key = _key(domain.machine, domain.name)
    now = _selections(domain)
    for name, selection in _selections(stored).items():
        for column, then in selection.items():
            values = now[name].get(column)
            if values is None or not _within(values, then):
                yield _changed(f"{key}.{name}.{column}", values or "not stated", then)
    covered = (
        column in stored.exclude and _within(stored.exclude[column], values)
        for column, values in domain.exclude.items()
    )
    if stored.exclude and not (domain.exclude and all(covered)):
        yield _changed(f"{key}.exclude", domain.exclude or "not stated", stored.exclude)
    if stored.damage and not domain.damage and "test" not in withheld:
        yield _changed(f"{key}.test.damage", "not stated", stored.damage)
    if set(domain.noise) - set(stored.noise):
        yield _changed(f"{key}.noise", domain.noise, stored.noise)
    for name in (
        "balance",
        "clips_per_take",
        "train_clips_per_take",
        "anomaly_clips_per_take",
        "reserve",
        "clip_seconds",
        "snr_offset_db",
    ):
        if getattr(domain, name) != getattr(stored, name):
            yield _changed(f"{key}.{name}", getattr(domain, name), getattr(stored, name))
    if domain.scene != stored.scene:
        yield _changed(f"{key}.scene", domain.scene.described(), stored.scene.described())
    for kind, name in _COUNTS.items():
        if getattr(domain, name) == "all" != getattr(stored, name) and kind.split(".")[0] not in withheld:
            yield _changed(f"{key}.{kind}", "all", getattr(stored, name))
