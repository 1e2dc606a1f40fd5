"""Which domains, SNRs and damage levels a page shows, and in what order. The limits keep a page's size bounded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.benchmark.manifest.store import Manifest
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.reporting.pages import short
from toyadmos2_builder.task.cells import Cell
from toyadmos2_builder.task.snr import Snr
from toyadmos2_builder.task.words import by_damage, natural

MAX_DOMAINS = 96
MAX_SNRS = 12
MAX_LEVELS = 6
PLACE = ["machine", "section", "domain"]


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


def key_of(cell: Cell) -> tuple[str, str, str]:
    """The `key` of the place that a cell belongs to."""
    return cell.machine, cell.section, cell.domain


@dataclass(frozen=True)
class Outline:
    """`snrs` are cleanest first. `omitted` says what the limits left out."""

    places: Sequence[Place]
    snrs: Sequence[Snr]
    levels: Sequence[str]
    omitted: Sequence[str]

    @property
    def machines(self) -> dict[str, list[Place]]:
        return by_machine(self.places)


def outline(benchmark: Benchmark) -> Outline:
    """Order a benchmark's domains, SNRs and damage levels, and cut each to its limit."""
    places, snrs = places_of(benchmark.manifest), sorted(map(Snr.of, benchmark.clips["snr_db"].unique()))
    stated = [level for domain in benchmark.spec.domains for level in domain.damage]
    levels = by_damage(benchmark.clips["damage"].dropna().unique(), stated)
    beyond = {
        "domains": [f"{short(place.machine)} {place.title}" for place in places[MAX_DOMAINS:]],
        "SNRs": [snr.title for snr in snrs[MAX_SNRS:]],
        "damage levels": [short(level) for level in levels[MAX_LEVELS:]],
    }
    omitted = [f"the {kind} {listing(names, 4)}" for kind, names in beyond.items() if names]
    return Outline(places[:MAX_DOMAINS], snrs[:MAX_SNRS], levels[:MAX_LEVELS], omitted)


def places_of(manifest: Manifest) -> list[Place]:
    """The manifest's domains: machines as the spec lists them, then by section, with a source before its targets."""
    spec = manifest.spec
    written = {(domain.machine, domain.section, domain.name): index for index, domain in enumerate(spec.domains)}
    machines = {machine: index for index, machine in enumerate(spec.machines)}
    found = manifest.frame[[*PLACE, "role"]].drop_duplicates(PLACE)
    sections = found.groupby("machine")["section"].nunique()

    def order(place: Place) -> tuple[object, ...]:
        by_section = (natural(place.section), place.role, written.get(place.key, 0))
        return machines.get(place.machine, len(machines)), place.machine, *by_section

    places = []
    for machine, section, domain, role in found.itertuples(index=False):
        says_enough = sections[machine] == 1 or domain.endswith(f"_{section}")
        title = short(domain) if says_enough else f"{short(domain)} (section {short(section, 16)})"
        places.append(Place(machine, section, domain, role, title))
    return sorted(places, key=order)


def sources_of(place: Place, places: Iterable[Place]) -> list[Place]:
    """The source domains of a domain's section, or its machine's where a workbook gave the section none."""
    sources = [other for other in places if (other.machine, other.role) == (place.machine, "source")]
    return [source for source in sources if source.section == place.section] or sources


def by_machine(places: Iterable[Place]) -> dict[str, list[Place]]:
    machines: dict[str, list[Place]] = {}
    for place in places:
        machines.setdefault(place.machine, []).append(place)
    return machines
