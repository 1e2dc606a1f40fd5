"""The members of a sweep: a spec for each combination of the varied values, in each draw."""

import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Literal

from toyadmos2_builder.base.errors import BuilderError, Fault, SpecError
from toyadmos2_builder.base.files import safe_name
from toyadmos2_builder.benchmark.layout import SPEC
from toyadmos2_builder.spec.load import load_spec, shipped_names, with_keys
from toyadmos2_builder.spec.model import Spec, SpecSource
from toyadmos2_builder.studies.varied import Varied

MAX_MEMBERS = 1000
MEMBERS = "members"

#: What each draw chooses anew: every clip, or the training clips alone.
Redraw = Literal["all", "train"]
#: A value for each varied key, as tables show it.
Values = tuple[str, ...]
#: The training count of some domains, by machine and name.
_Counts = Mapping[tuple[str, str], int]


@dataclass(frozen=True, eq=False)
class SweepMember:
    """One benchmark of a sweep."""

    values: Values
    draw: int
    #: Its folder, relative to the sweep's.
    path: str
    #: `KEY=VALUE` for each varied key, as messages name it.
    setting: str
    spec: Spec


def members_of(
    source: SpecSource, overrides: Sequence[str], varied: Sequence[Varied], draws: int, redraw: Redraw
) -> list[SweepMember]:
    """Every member, draw by draw. Draw `n` has the spec's seed plus `n`, so more draws leave the first as they are.

    Raises:
        BuilderError: there would be too many.
        SpecError: with each combination whose spec is not valid, or is that of another.
    """
    if draws < 1:
        raise BuilderError(f"draws is {draws}; expected 1 or more. It counts draws, and is not a seed.")
    if redraw not in ("all", "train"):
        raise BuilderError(f"redraw is {redraw!r}; expected 'all' or 'train'.")
    if (count := draws * math.prod(len(each.values) for each in varied)) > MAX_MEMBERS:
        raise BuilderError(
            f"This sweep has {count:,} members; the limit is {MAX_MEMBERS:,}. Ask for fewer values or draws."
        )
    specs = _specs(source, overrides, varied)
    largest, folders = _largest_counts(list(specs.values())), _folders(varied, list(specs))
    specs = {values: _reserving(spec, largest) for values, spec in specs.items()}
    members = []
    for draw, (values, spec) in product(range(draws), specs.items()):
        seed = {"train_seed": (spec.train_seed or 0) + draw} if redraw == "train" else {"seed": spec.seed + draw}
        path = "/".join(filter(None, (MEMBERS, folders[values], f"draw-{draw}")))
        members.append(SweepMember(values, draw, path, _title(varied, values), with_keys(spec, **seed)))
    return members


def spec_to_study(source: SpecSource, overrides: Sequence[str]) -> Spec:
    """Raises `SpecError` as `load_spec` does, and for a benchmark's folder, which states no draw to make again."""
    if isinstance(source, str | os.PathLike) and Path(source, SPEC).is_file() and str(source) not in shipped_names():
        raise SpecError(f"{source} is a benchmark. Give its spec, {Path(source, SPEC)}.")
    spec = load_spec(source, overrides=overrides)
    if not spec.domains:
        raise SpecError(f"{spec.origin} has settings alone, and no machines to draw clips for. Give a whole spec.")
    return spec


def _specs(source: SpecSource, overrides: Sequence[str], varied: Sequence[Varied]) -> dict[Values, Spec]:
    base = spec_to_study(source, overrides)
    specs: dict[Values, Spec] = {}
    faults: list[Fault] = []
    seen: dict[str, str] = {}
    for values in product(*(each.values for each in varied)):
        changes = [change for each, value in zip(varied, values, strict=True) for change in each.overrides(value, base)]
        title = _title(varied, values)
        try:
            specs[values] = spec = load_spec(source, overrides=[*overrides, *changes])
        except SpecError as error:
            faults += [Fault(f"{title}: {fault.text}") for fault in error.faults or [error.summary]]
            continue
        if (twin := seen.setdefault(repr(spec.data), title)) != title:
            faults.append(Fault(f"{title}: it gives the same spec as {twin}. Leave one out."))
    if faults:
        raise SpecError("Some values of --vary do not give a valid spec of their own:", faults, shown=20)
    return specs


def _title(varied: Sequence[Varied], values: Values) -> str:
    return ", ".join(f"{each.key}={value}" for each, value in zip(varied, values, strict=True))


def _folders(varied: Sequence[Varied], combinations: Sequence[Values]) -> dict[Values, str]:
    """A folder is named by its keys and values: a sweep with further values finds it, and another key leaves it."""
    words = [each.key.removeprefix("machines.").replace(".", "-") for each in varied]
    names = {values: "_".join(map("-".join, zip(words, values, strict=True))) for values in combinations}
    uses = Counter(name.casefold() for name in names.values())
    return {
        values: name and safe_name(name if uses[name.casefold()] == 1 else f"{name} {values}")
        for values, name in names.items()
    }


def _largest_counts(specs: Sequence[Spec]) -> _Counts:
    """The largest stated count of each domain whose count is not the same in all specs."""
    counts: dict[tuple[str, str], set[int]] = {}
    for domain in (domain for spec in specs for domain in spec.domains):
        if domain.train != "all":
            counts.setdefault((domain.machine, domain.name), set()).add(domain.train)
    return {place: max(own) for place, own in counts.items() if len(own) > 1}


def _reserving(spec: Spec, counts: _Counts) -> Spec:
    """Setting aside the takes of the largest count leaves the test clips and the level the same at every count."""
    machines = {machine: dict(domains) for machine, domains in spec.data["machines"].items()}
    for domain in (it for it in spec.domains if (it.machine, it.name) in counts and it.train != "all"):
        written = machines[domain.machine][domain.name]
        train = written["train"] if isinstance(written["train"], dict) else {"count": written["train"]}
        reserve = max(counts[domain.machine, domain.name], domain.reserve)
        machines[domain.machine][domain.name] = {**written, "train": {**train, "reserve": reserve}}
    return with_keys(spec, machines=machines) if counts else spec
