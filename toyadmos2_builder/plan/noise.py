"""Draw each clip's noise, and draw again where it is silent."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice

from toyadmos2_builder.base.errors import PlanError, listing
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.plan.clips import Plan, PlannedClip, PlannedNoise
from toyadmos2_builder.plan.noise_deck import NoiseDeck
from toyadmos2_builder.plan.recordings import read_headers
from toyadmos2_builder.spec.model import Spec
from toyadmos2_builder.task.words import ACROSS


def add_noise(clips: Sequence[PlannedClip], spec: Spec, catalog: Catalog, workers: Workers) -> Sequence[PlannedClip]:
    """Give each clip excerpts of its `noise_kind`, unless every SNR is clean.

    Raises:
        PlanError: the corpus has no noise of some kind for a machine.
    """
    if not spec.noisy:
        return clips
    deck = NoiseDeck(spec, catalog, {clip.noise_kind for clip in clips}, workers)
    recorded = deck.dealt([clip for clip in clips if clip.is_mixed and not deck.is_generated(clip)])
    read_headers(catalog, (row for clip in recorded for lane in deck.lanes(clip) for row in lane.bundles[0]), workers)
    dealt = iter(recorded)

    def with_noise(clip: PlannedClip) -> PlannedClip:
        if deck.is_generated(clip):
            return clip._replace(noises=tuple(deck.generated(clip)))
        lanes = enumerate(deck.lanes(clip := next(dealt)))
        return clip._replace(
            noises=tuple(PlannedNoise(next(deck.excerpts(clip, it, n)), it.effects) for n, it in lanes)
        )

    return [with_noise(clip) if clip.is_mixed else clip for clip in clips]


def replace_silent(plan: Plan, silent: Collection[str], catalog: Catalog, workers: Workers) -> tuple[Plan, Catalog]:
    """Move the silent noises of the clips at these paths on to their next excerpts that are not known to be silent.

    Where there is none, the silent files are dropped and all noise is drawn again. So this gives the catalog too.

    Raises:
        PlanError: no other noise is left.
    """
    clips = list(plan.clips)
    deck = NoiseDeck(plan.spec, catalog, {clip.noise_kind for clip in clips}, workers)
    for index, clip in ((index, clip) for index, clip in enumerate(clips) if clip.path in silent):
        noises, lanes = list(clip.noises), deck.lanes(clip)
        powers = [deck.most_power(noise.excerpt) for noise in noises]
        for number in (n for n, power in enumerate(powers) if power == min(powers) or power < deck.silence**2):
            later = islice(enumerate(deck.excerpts(clip, lanes[number], number)), noises[number].rank + 1, None)
            found = next(((place, excerpt) for place, excerpt in later if deck.may_be_heard(excerpt)), None)
            if found is None:
                catalog = _without(deck, clip, {row["path"] for bundle in lanes[number].bundles for row in bundle})
                return replace(plan, clips=add_noise(clips, plan.spec, catalog, workers)), catalog
            noises[number] = noises[number]._replace(rank=found[0], excerpt=found[1])
        clips[index] = clip._replace(noises=tuple(noises))
    return replace(plan, clips=clips), catalog


def _without(deck: NoiseDeck, clip: PlannedClip, files: Collection[str]) -> Catalog:
    """The catalog without the files that one of the clip's noises may draw from, all of which are silent there."""
    others = (
        excerpt
        for side in (clip._replace(split=split) for split in ACROSS)
        for number, lane in enumerate(deck.lanes(side))
        for excerpt in deck.excerpts(side, lane, number)
    )
    named = listing(sorted(files), 5)
    if not any(excerpt.recordings[0] not in files and deck.may_be_heard(excerpt) for excerpt in others):
        raise PlanError(
            f"No usable {clip.noise_kind!r} noise is left for {clip.machine}'s {clip.split} clips: all that this "
            f"side of the split has is silent ({named}). Replace these recordings, or add others."
        )
    log.warning("Silent noise is left out, and the rest is divided between training and test: %s.", named)
    rows = deck.catalog.rows
    return replace(deck.catalog, rows=rows[(rows["label"] != "noise") | ~rows["path"].isin(list(files))])
