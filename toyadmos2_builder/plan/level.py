"""The level that a plan's SNRs refer to."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from toyadmos2_builder.audio.mix import silence_rms
from toyadmos2_builder.base.errors import CorpusError
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.benchmark.manifest.parts import Excerpt
from toyadmos2_builder.corpus.levels import clips_level, machine_level
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.plan.clips import Plan
from toyadmos2_builder.task.words import Split

_Cuts = dict[float | None, list[Excerpt]]


def level_cuts(clips: Iterable[tuple[str, str, str, str, float | None, Excerpt]]) -> dict[str, _Cuts]:
    """Each source's training clips. A machine that has none goes by the nearest thing: in the end, by all its clips.

    Args:
        clips: the machine, label, role and split of each, the length of its cut, and that cut.
    """
    found: dict[str, dict[tuple[bool, ...], _Cuts]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for machine, label, role, split, seconds, cut in clips:
        found[machine][label != "normal", role != "source", split != Split.TRAIN][seconds].append(cut)
    return {machine: dict(by_distance[min(by_distance)]) for machine, by_distance in found.items()}


def levels_of(plan: Plan, catalog: Catalog, workers: Workers) -> dict[str, dict]:
    """Each machine's `rms` and its `origin`.

    Raises:
        CorpusError: a machine's recordings are silent.
        AudioError: a recording is damaged.
    """
    spec, machines = plan.spec, dict.fromkeys(clip.machine for clip in plan.clips)
    if not isinstance(spec.level, str):
        return {machine: {"rms": spec.level, "origin": "spec"} for machine in machines}
    if spec.level != "clip" and not spec.noisy:
        # No gain depends on the level, and measuring it may mean reading the whole corpus.
        return {}
    levels = {}
    for machine in machines:
        if spec.level == "corpus":
            level = machine_level(catalog, machine, workers)
        else:
            cuts = plan.level_cuts[machine]
            level, *others = (clips_level(catalog, machine, own, seconds, workers) for seconds, own in cuts.items())
            if others:
                level = level._replace(rms=fmean([it.rms for it in (level, *others)], [*map(len, cuts.values())]))
        if level.rms < silence_rms(spec.bits):
            step = "Set audio.bits: 24." if level.rms >= silence_rms(24) else "Check the files."
            raise CorpusError(
                f"The recordings of {machine} are silent at {spec.bits} bits, so no SNR can refer to them. {step}"
            )
        levels[machine] = level._asdict()
    return levels
