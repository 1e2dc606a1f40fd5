"""Which domains, SNRs and damage levels a page shows, and in what order. The limits keep a page's size bounded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.manifest.benchmark import Benchmark
from toyadmos2_builder.manifest.layout import snr_label
from toyadmos2_builder.reporting.pages import short, snr_title

MAX_DOMAINS = 96
MAX_SNRS = 12
MAX_LEVELS = 6
PLACE = ["machine", "section", "domain"]

_SEVERITY = {"low": 0, "mid": 1, "medium": 1, "high": 2}


class Place(NamedTuple):
    """One domain of one machine. `title` tells the section too, where the machine has several."""

    machine: str
    section: str
    domain: str
    role: str
    title: str

    @property
    def key(self) -> tuple[str, str, str]:
        return self.machine, self.section, self.domain


@dataclass(frozen=True)
class Outline:
    """`snrs` are labels, cleanest first. `omitted` says what the limits left out."""

    places: Sequence[Place]
    snrs: Sequence[str]
    levels: Sequence[str]
    omitted: Sequence[str]

    @property
    def machines(self) -> dict[str, list[Place]]:
        return by_machine(self.places)


def outline(benchmark: Benchmark) -> Outline:
    """Order a benchmark's domains, SNRs and damage levels, and cut each to its limit."""
    places, snrs = places_of(benchmark), snrs_of(benchmark)
    stated = [level for domain in benchmark.spec.domains for level in domain.damage]
    present = set(benchmark.clips["damage"].dropna())
    levels = [level for level in dict.fromkeys([*stated, *sorted(present)]) if level in present]
    if all(level.lower() in _SEVERITY for level in levels):
        levels.sort(key=lambda level: _SEVERITY[level.lower()])
    beyond = {
        "domains": [f"{short(place.machine)} {place.title}" for place in places[MAX_DOMAINS:]],
        "SNRs": [snr_title(snr) for snr in snrs[MAX_SNRS:]],
        "damage levels": [short(level) for level in levels[MAX_LEVELS:]],
    }
    omitted = [f"the {kind} {listing(names, 4)}" for kind, names in beyond.items() if names]
    return Outline(places[:MAX_DOMAINS], snrs[:MAX_SNRS], levels[:MAX_LEVELS], omitted)


def places_of(benchmark: Benchmark) -> list[Place]:
    """The manifest's domains: machines as the spec lists them, then by section, with a source before its targets."""
    spec = benchmark.spec
    written = {(domain.machine, domain.section, domain.name): index for index, domain in enumerate(spec.domains)}
    machines = {machine: index for index, machine in enumerate(spec.machines)}
    found = benchmark.clips[[*PLACE, "role"]].drop_duplicates(PLACE)
    sections = found.groupby("machine")["section"].nunique()

    def order(place: Place) -> tuple[object, ...]:
        by_section = (len(place.section), place.section, place.role, written.get(place.key, 0))
        return machines.get(place.machine, len(machines)), place.machine, *by_section

    places = []
    for machine, section, domain, role in found.itertuples(index=False):
        says_enough = sections[machine] == 1 or domain.endswith(f"_{section}")
        title = short(domain) if says_enough else f"{short(domain)} (section {short(section, 16)})"
        places.append(Place(machine, section, domain, role, title))
    return sorted(places, key=order)


def snrs_of(benchmark: Benchmark) -> list[str]:
    """The labels of the manifest's SNRs, cleanest first."""
    snrs = benchmark.clips["snr_db"].drop_duplicates().sort_values(ascending=False, na_position="first")
    return [snr_label(snr) for snr in snrs]


def with_snr_labels(frame: pd.DataFrame) -> pd.DataFrame:
    """Add `snr`, the label of `snr_db`, which unlike NaN can be compared and grouped by."""
    codes, snrs = pd.factorize(frame["snr_db"], use_na_sentinel=False)
    return frame.assign(snr=pd.Index([snr_label(snr) for snr in snrs], dtype=str)[codes])


def sources_of(place: Place, places: Iterable[Place]) -> list[Place]:
    """The source domains of a domain's section, or its machine's where a workbook gave the section none."""
    sources = [other for other in places if (other.machine, other.role) == (place.machine, "source")]
    return [source for source in sources if source.section == place.section] or sources


def by_machine(places: Iterable[Place]) -> dict[str, list[Place]]:
    machines: dict[str, list[Place]] = {}
    for place in places:
        machines.setdefault(place.machine, []).append(place)
    return machines
