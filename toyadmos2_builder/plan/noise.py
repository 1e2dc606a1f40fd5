"""Divide the noise between training and test, and draw an excerpt for each clip."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from itertools import count, islice
from math import ceil

import numpy as np

from toyadmos2_builder.audio.mix import silence_rms
from toyadmos2_builder.base.errors import PlanError, listing, suggest
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.benchmark.manifest.parts import Excerpt
from toyadmos2_builder.corpus.joins import Take
from toyadmos2_builder.corpus.levels import block_sums
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.plan.clips import Plan, PlannedClip
from toyadmos2_builder.plan.rank import rank
from toyadmos2_builder.plan.recordings import CatalogRow, bundles, identity, read_headers, records, whole
from toyadmos2_builder.spec.model import Spec
from toyadmos2_builder.task.evidence import SERIES
from toyadmos2_builder.task.words import ACROSS, SIDE, Split

Bundle = tuple[CatalogRow, ...]
_BOTH = "both"
_ENERGY_BLOCK_FRAMES = 1024
#: The key, in a row of noise, of its take once copies are joined.
_JOINED = "joined take"
#: Where copies lie is known only roughly, so this much is left out on each side of the cut through them.
_MARGIN_SECONDS = Fraction(1, 10)


def noise_kinds(catalog: Catalog, machine: str) -> list[str]:
    """The kinds of noise that serve a machine."""
    rows = catalog.rows
    return sorted(set(rows["noise"][(rows["label"] == "noise") & rows["machine"].isin([machine, ""])].unique()))


def add_noise(clips: Sequence[PlannedClip], spec: Spec, catalog: Catalog, workers: Workers) -> Sequence[PlannedClip]:
    """Give each clip an excerpt of its `noise_kind`, unless every SNR is clean. Only headers are read.

    Raises:
        PlanError: the corpus has no noise of some kind for a machine.
    """
    if not spec.noisy:
        return clips
    noise = _NoiseDeck(spec, catalog, {clip.noise_kind for clip in clips}, workers)
    clips = noise.dealt(clips)
    read_headers(catalog, (row for clip in clips for row in noise.first_choice(clip)), workers)
    return [clip._replace(noise=next(noise.excerpts(clip))) for clip in clips]


def replace_silent(plan: Plan, silent: Collection[int], catalog: Catalog, workers: Workers) -> tuple[Plan, Catalog]:
    """Move the clips at the positions `silent` on to their next excerpt in rank that is not known to be silent.

    If a clip's side has none, its silent files are dropped and all noise is drawn again. So this gives the catalog too.

    Raises:
        PlanError: the other side has no noise to share either.
    """
    clips = list(plan.clips)
    noise = _NoiseDeck(plan.spec, catalog, {clip.noise_kind for clip in clips}, workers)
    for index in sorted(silent):
        clip = clips[index]
        later = islice(enumerate(noise.excerpts(clip)), clip.noise_rank + 1, None)
        found = next(((place, excerpt) for place, excerpt in later if noise.may_be_heard(excerpt)), None)
        if found is None:
            catalog = _without_pool(noise, clip)
            clips = [clip._replace(noise_rank=0) for clip in clips]
            return replace(plan, clips=add_noise(clips, plan.spec, catalog, workers)), catalog
        clips[index] = clip._replace(noise_rank=found[0], noise=found[1])
    return replace(plan, clips=clips), catalog


def _without_pool(noise: "_NoiseDeck", clip: PlannedClip) -> Catalog:
    """The catalog without the files that the clip may draw from, all of which are silent."""
    files = sorted({row["path"] for bundle in noise.pool(clip) for row in bundle})
    across = noise.excerpts(clip._replace(split=ACROSS[SIDE[clip.split]]))
    if not any(excerpt.recordings[0] not in files and noise.may_be_heard(excerpt) for excerpt in across):
        raise PlanError(
            f"No usable {clip.noise_kind!r} noise is left for {clip.machine}'s {clip.split} clips: all that this "
            f"side of the split has is silent ({listing(files, 5)}). Replace these recordings, or add others."
        )
    log.warning("Silent noise is left out, and the rest is divided between training and test: %s.", listing(files, 5))
    rows = noise.catalog.rows
    return replace(noise.catalog, rows=rows[(rows["label"] != "noise") | ~rows["path"].isin(files)])


class _NoiseDeck:
    """The corpus's noise, divided between the sides. The division depends on the seed and the corpus alone."""

    def __init__(self, spec: Spec, catalog: Catalog, kinds: Collection[str], workers: Workers) -> None:
        self.seed, self.silence, self.catalog = spec.seed, silence_rms(spec.bits), catalog
        self.levelled = {domain for domain, levels in spec.stated.items() if levels}
        rows = catalog.rows[catalog.rows["label"] == "noise"]
        everything: list[CatalogRow] = [
            {**catalog.joins.renamed(row), "take": row["take"], _JOINED: catalog.joins.take_of(_own_take(row))}
            for row in records(rows.filter(["path", "machine", "noise", "take", "channel", SERIES]))
        ]
        self.sides = _divide_series(spec.seed, everything)
        self.rows: dict[tuple[str, str], list[CatalogRow]] = defaultdict(list)
        lone: dict[Take, list[CatalogRow]] = defaultdict(list)
        for row in everything:
            self.rows[row["machine"], row["noise"]].append(row)
            if self.sides[_take(row)] == _BOTH:
                lone[_take(row)].append(row)
        lone = {take: rows for take, rows in lone.items() if any(row["noise"] in kinds for row in rows)}
        read_headers(catalog, (row for rows in lone.values() for row in rows), workers)
        #: For each part of a lone take, where training's share ends and where the test's starts, in its own seconds.
        self.borders = {own: border for rows in lone.values() for own, border in self._borders(rows).items()}
        self.pools: dict[tuple[str, str, str, tuple[int, ...]], list[Bundle]] = {}
        self._energies = lru_cache(maxsize=4096)(self._measure)

    def pool(self, clip: PlannedClip) -> list[Bundle]:
        """The bundles on the clip's side that best match its channels, in rank order."""
        key = (clip.machine, clip.noise_kind, SIDE[clip.split], clip.signal.channels)
        if key not in self.pools:
            self.pools[key] = self._make_pool(*key)
        return self.pools[key]

    def dealt(self, clips: Sequence[PlannedClip]) -> list[PlannedClip]:
        """Give each clip its place in its pool.

        A domain's normal test clips, and its anomalies of each damage level, go through the same takes in turn. So
        each take serves the labels equally, and there are no more takes than the smallest of those cells has clips.
        """
        places = [self._draw(clip, "take") for clip in clips]
        domains: dict[tuple[str, ...], dict[tuple[str, str], list[int]]] = defaultdict(lambda: defaultdict(list))
        for number in sorted(range(len(clips)), key=places.__getitem__):
            if (clip := clips[number]).split == Split.TEST:
                domains[clip.machine, clip.domain, clip.noise_kind][
                    clip.label, clip.damage if (clip.machine, clip.domain) in self.levelled else ""
                ].append(number)
        for cells in domains.values():
            takes = min(min(len(own), *(len(self.pool(clips[it])) for it in own)) for own in cells.values())
            for own in cells.values():
                for turn, number in enumerate(own):
                    places[number] = turn % takes
        return [clip._replace(noise_place=place) for clip, place in zip(clips, places, strict=True)]

    def first_choice(self, clip: PlannedClip) -> Bundle:
        pool = self.pool(clip)
        return pool[clip.noise_place % len(pool)]

    def excerpts(self, clip: PlannedClip) -> Iterator[Excerpt]:
        """Every excerpt that the clip may have, best first: one from each take in turn, until all are covered."""
        pool = self.pool(clip)
        first, position = clip.noise_place, self._draw(clip, "start")
        for turn in count():
            exhausted = True
            for step in range(len(pool)):
                if excerpt := self._cut(pool[(first + step) % len(pool)], clip, position, turn):
                    exhausted = False
                    yield excerpt
            if exhausted:
                return

    def may_be_heard(self, excerpt: Excerpt) -> bool:
        """False only if the excerpt is surely silent. This spares the renderer a round for each silent one."""
        first, last = excerpt.start // _ENERGY_BLOCK_FRAMES, (excerpt.start + excerpt.frames) // _ENERGY_BLOCK_FRAMES
        energy = 0.0
        for path, channel in zip(excerpt.recordings, excerpt.channels, strict=True):
            blocks = self._energies(path)
            frames, total, squares = blocks[first : last + 1, :, min(channel, blocks.shape[2]) - 1].sum(axis=0)
            energy += squares - total**2 / frames
        return energy >= self.silence**2 * excerpt.frames * len(excerpt.channels)

    def _draw(self, clip: PlannedClip, purpose: str) -> int:
        # Neither the label nor the domain is in this, so renaming a domain changes nothing.
        signal = clip.signal
        name = signal.recordings[0].rpartition("/")[2].rpartition(".")[0]
        return rank(self.seed, "noise", purpose, clip.machine, signal.take, name, signal.channels, signal.start)

    def _make_pool(self, machine: str, kind: str, split: str, channels: tuple[int, ...]) -> list[Bundle]:
        found = [bundle for owner in (machine, "") for bundle in bundles(self.rows.get((owner, kind), ()))]
        if not found:
            raise PlanError(f"{machine} has no noise {kind!r}. {suggest(kind, noise_kinds(self.catalog, machine))}")
        found = [bundle for bundle in found if self.sides[_take(bundle[0])] in (split, _BOTH)]
        if self.catalog.joins.takes:
            found = self._without_slivers(found, split)
        matches = [sum(row["channel"] in channels for row in bundle) for bundle in found]
        best = max(matches)
        pool = [_on_channels(bundle, channels) for bundle, n in zip(found, matches, strict=True) if n == best]
        # Every channel's pool has the takes in one order.
        return sorted(pool, key=lambda it: [rank(self.seed, "noise", *name) for name in (_take(it[0]), [identity(it)])])

    def _borders(self, rows: Sequence[CatalogRow]) -> dict[Take, tuple[Fraction, Fraction]]:
        """Cut a lone take in the middle. Copies that overlap are laid out in time first."""
        lengths: dict[Take, Fraction] = {}
        for row in rows:
            lengths[_own_take(row)] = min(seconds := self._seconds(row), lengths.get(_own_take(row), seconds))
        starts = {take: Fraction(self.catalog.joins.start_of(take)) for take in lengths}
        middle = (min(starts.values()) + max(starts[take] + lengths[take] for take in starts)) / 2
        margin = _MARGIN_SECONDS * any(starts.values())
        return {take: (middle - start - margin, middle - start + margin) for take, start in starts.items()}

    def _share(self, bundle: Bundle, split: str) -> tuple[int, int]:
        """The frames of a bundle that a side may use."""
        excerpt = whole(bundle, self.catalog)
        if (border := self.borders.get(_own_take(bundle[0]))) is None:
            return 0, excerpt.frames
        if SIDE[split] == Split.TRAIN:
            return 0, min(int(border[0] * excerpt.rate), excerpt.frames)
        return max(0, ceil(border[1] * excerpt.rate)), excerpt.frames

    def _without_slivers(self, found: list[Bundle], split: str) -> list[Bundle]:
        """Of overlapping copies, leave out those that lie on the other side, or nearly."""
        cut = [it for it in found if _take(it[0]) in self.catalog.joins.takes and _own_take(it[0]) in self.borders]
        sizes = {
            identity(it): (high - low) / whole(it, self.catalog).rate
            for it in cut
            for low, high in [self._share(it, split)]
        }
        least = max(sizes.values(), default=0) / 2
        return [it for it in found if sizes.get(identity(it), least) >= least] or found

    def _cut(self, bundle: Bundle, clip: PlannedClip, position: int, turn: int) -> Excerpt | None:
        read_headers(self.catalog, bundle, Workers())
        excerpt = whole(bundle, self.catalog)
        low, high = self._share(bundle, clip.split)
        # Positions in a take must agree, so copies that start apart keep their own names where both sides have them.
        if not (_own_take(bundle[0]) in self.borders and self.catalog.joins.start_of(_own_take(bundle[0]))):
            excerpt = excerpt._replace(take=_take(bundle[0])[1])
        if high <= low:
            raise PlanError(f"{bundle[0]['path']} is too short to divide between training and test. Add more noise.")
        frames = min(high - low, -(-clip.signal.frames * excerpt.rate // clip.signal.rate))
        room = high - low - frames
        if turn == 0:
            return excerpt._replace(start=low + position % (room + 1), frames=frames)
        # Later turns go through the take from end to end, so that any sound in it is found.
        tiles = -(-room // frames) + 1
        if not room or turn > tiles:
            return None
        return excerpt._replace(start=low + min(room, (position + turn) % tiles * frames), frames=frames)

    def _seconds(self, row: CatalogRow) -> Fraction:
        header = self.catalog.headers[row["path"]]
        return Fraction(header.frames, header.rate)

    def _measure(self, path: str) -> np.ndarray:
        assert self.catalog.corpus is not None
        return block_sums(self.catalog.corpus.source(path), _ENERGY_BLOCK_FRAMES)


def _take(row: CatalogRow) -> Take:
    return row[_JOINED]


def _own_take(row: CatalogRow) -> Take:
    return row["machine"], row["take"]


def _divide_series(seed: int, rows: Sequence[CatalogRow]) -> dict[Take, str]:
    """The side of each take. The takes of a series stay together, unless that would leave one side without noise."""
    by_take = _divide(seed, rows)
    if not any(row.get(SERIES) for row in rows):
        return by_take
    units = [{**row, _JOINED: (_take(row)[0], f"{SERIES} {row[SERIES]}")} if row[SERIES] else row for row in rows]
    by_unit = _divide(seed, units)
    sides = ((_take(row), by_unit[_take(unit)]) for row, unit in zip(rows, units, strict=True))
    return {take: by_take[take] if side == _BOTH else side for take, side in sides}


def _divide(seed: int, rows: Sequence[CatalogRow]) -> dict[Take, str]:
    """Deal each kind's takes to the two sides in turn. Where one side would lack a channel, a take serves both."""
    kinds: dict[Take, set[str]] = defaultdict(set)
    channels: dict[Take, set[int]] = defaultdict(set)
    for row in rows:
        kinds[_take(row)].add(row["noise"])
        channels[_take(row)].add(row["channel"])
    groups: dict[tuple[str, tuple[str, ...]], list[Take]] = defaultdict(list)
    for take, names in kinds.items():
        groups[take[0], tuple(sorted(names))].append(take)
    sides: dict[Take, str] = {}
    for takes in groups.values():
        holders = Counter(channel for take in takes for channel in channels[take])
        sides |= {take: _BOTH for take in takes if any(holders[channel] == 1 for channel in channels[take])}
        # Takes with the same channels stand together, so that each side gets its share of every channel.
        rest = sorted(
            (it for it in takes if it not in sides),
            key=lambda take: (sorted(channels[take]), rank(seed, "side", *take)),
        )
        sides |= {take: (Split.TRAIN, Split.TEST)[place % 2] for place, take in enumerate(rest)}
        if len(rest) == 1:
            sides[rest[0]] = _BOTH
        for channel in sorted(holders):
            holding = [take for take in takes if channel in channels[take]]
            if len({sides[take] for take in holding}) == 1:
                sides[min(holding, key=lambda take: rank(seed, "side", *take))] = _BOTH
    return sides


def _on_channels(bundle: Bundle, channels: tuple[int, ...]) -> Bundle:
    """A row of noise for each of a clip's channels: the same channel where there is one."""
    own = {row["channel"]: row for row in bundle}
    return tuple(own.get(channel) or bundle[(channel - 1) % len(bundle)] for channel in channels)
