"""What a JSON Schema cannot say: rules that join several values of a spec."""

from collections.abc import Mapping, Sequence

from toyadmos2_builder.base.errors import SpecError, listing, suggest
from toyadmos2_builder.base.files import is_outside
from toyadmos2_builder.spec.model import Domain
from toyadmos2_builder.spec.nodes import Faults, Node, dotted
from toyadmos2_builder.spec.patterns import PathPattern
from toyadmos2_builder.spec.scene_rules import check_drawn, check_scene
from toyadmos2_builder.task.snr import Snr

#: Clips times SNRs: the most rows that a manifest may have.
MAX_ROWS = 5_000_000


def check_rules(root: Node, domains: Sequence[Domain], whole: Sequence[str], faults: Faults) -> None:
    """Check a resolved spec. `whole` names the machines of which no domain was left out for an earlier fault."""
    snrs = root.at(("mix", "snr_db"))
    _check_snrs(snrs, faults)
    _check_paths(root, faults)
    _check_challenge(root, faults)
    split_by = root.value.get("split_by", Node([], root.place))
    if "recording" in (columns := split_by.plain()) and len(columns) > 1:
        faults.add(split_by.place, (), f"split_by is {columns}; recording must stand alone. Remove it, or the others.")
    numeric = [snr for snr in snrs.plain() if snr != "clean"]
    for domain in domains:
        keys = ("machines", domain.machine, domain.name)
        check_drawn(root.at(keys), keys, faults)
        check_scene(root.at(keys), domain, bool(numeric), faults)
        if numeric and not domain.noise and any(count for count, _ in _counts(domain)):
            message = f"{dotted(keys)} has no noise, and mix.snr_db asks for {listing(numeric)} dB."
            faults.add(root.at(keys).place, keys, f"{message} Add noise: KIND, or set mix.snr_db to [clean].")
    for machine in whole:
        _check_sections(root.at(("machines", machine)).value, [d for d in domains if d.machine == machine], faults)
    if len(whole) == len(root.value["machines"].value):
        _check_rows(root, domains, len(snrs.value), faults)


def _check_snrs(snrs: Node, faults: Faults) -> None:
    seen = set()
    for snr in snrs.value:
        if (label := Snr.parse(snr.value)) in seen:
            faults.add(snr.place, (), f"mix.snr_db lists {label} twice. Keep only one.")
        seen.add(label)


def _check_paths(root: Node, faults: Faults) -> None:
    for index, pattern in root.at(("corpus", "patterns")).children():
        try:
            PathPattern(pattern.plain())
        except SpecError as error:
            faults.add(pattern.place, (), f"corpus.patterns[{index}]: {error}")
    for keys, node in root.value["publish"].walk(("publish",)):
        if "paths" in keys and isinstance(node.value, str) and is_outside(node.value):
            faults.add(node.place, (), f"{dotted(keys)} is {node.value!r}; expected a glob relative to the corpus.")


def _check_challenge(root: Node, faults: Faults) -> None:
    machines = root.value["machines"].value
    if "tree" in root.value and (machines or "workbook" in root.value):
        faults.add(
            root.value["tree"].place, (), "tree stands in place of machines, and only an import writes it. Remove it."
        )
    for keys, node in root.value["challenge"].walk(("challenge",)) if "challenge" in root.value and machines else ():
        if isinstance(node.value, str) and node.value not in machines:
            message = f"{dotted(keys[:2])} names {node.value!r}, which is not under machines."
            faults.add(node.place, (), f"{message} {suggest(node.value, machines)}")


def _check_sections(nodes: Mapping[str, Node], domains: Sequence[Domain], faults: Faults) -> None:
    served = {domain.section for domain in domains if domain.role == "source"}
    for domain in domains:
        if domain.section not in served:
            served.add(domain.section)
            names = listing(other.name for other in domains if other.section == domain.section)
            faults.add(
                nodes[domain.name].value["section"].place,
                (),
                f"section {domain.section!r} of {domain.machine} has no source, only {names}. "
                "Name one of its domains source, or give one role: source.",
            )


def _check_rows(root: Node, domains: Sequence[Domain], snrs: int, faults: Faults) -> None:
    counts = [(d, n * times) for d in domains for n, times in _counts(d) if isinstance(n, int)]
    clips = sum(count for _, count in counts)
    if clips * snrs > MAX_ROWS:
        largest = max(counts, key=lambda pair: pair[1])[0]
        faults.add(
            root.at(("machines", largest.machine, largest.name)).place,
            (),
            f"the counts come to {clips:,} clips, so {clips * snrs:,} rows over all SNRs; the limit is {MAX_ROWS:,}. "
            "Ask for fewer clips or SNRs.",
        )


def _counts(domain: Domain) -> list[tuple[int | str, int]]:
    once = (domain.train, domain.normal, domain.supplemental_noise, domain.supplemental_machine)
    return [*((count, 1) for count in once), (domain.anomaly, len(domain.damage) or 1)]
