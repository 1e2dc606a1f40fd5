"""The excerpts of noise that each clip may have."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from functools import cache, lru_cache
from itertools import count
from math import ceil
from typing import NamedTuple

import numpy as np

from toyadmos2_builder.audio.colours import COLOURS
from toyadmos2_builder.audio.effects.speed import as_ratio
from toyadmos2_builder.audio.mix import silence_rms
from toyadmos2_builder.audio.twins import twin_channels
from toyadmos2_builder.base.errors import PlanError, suggest
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.benchmark.manifest.effects import Effect, Effects, value_in
from toyadmos2_builder.benchmark.manifest.parts import Excerpt
from toyadmos2_builder.corpus.joins import Take
from toyadmos2_builder.corpus.levels import block_sums
from toyadmos2_builder.corpus.memo import remembered
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.plan.clips import PlannedClip, PlannedNoise
from toyadmos2_builder.plan.noise_sides import BOTH, JOINED, divide_noise, recorded_take, take_of
from toyadmos2_builder.plan.rank import rank
from toyadmos2_builder.plan.recordings import CatalogRow, bundles, identity, read_headers, records, whole
from toyadmos2_builder.spec.model import Spec
from toyadmos2_builder.task.evidence import SERIES
from toyadmos2_builder.task.words import ACROSS, SIDE, Split

Bundle = tuple[CatalogRow, ...]
_ENERGY_BLOCK_FRAMES = 1024
#: Where copies lie is known only roughly, so this much is left out on each side of the cut through them.
_MARGIN_SECONDS = Fraction(1, 10)


def noise_kinds(catalog: Catalog, machine: str) -> list[str]:
    """The kinds of noise that serve a machine."""
    rows = catalog.rows
    return sorted(set(rows["noise"][(rows["label"] == "noise") & rows["machine"].isin([machine, ""])].unique()))


class _Lane(NamedTuple):
    """One of a clip's noises. No two lanes of a clip share a stretch of time."""

    effects: Effects
    #: What it may draw from, best first.
    bundles: Sequence[Bundle]
    #: Where takes are fewer than lanes, which of how many equal slices of the take it has.
    piece: tuple[int, int] = (0, 1)


class NoiseDeck:
    """The corpus's noise, divided between the sides. The division depends on the seed and the corpus alone."""

    def __init__(self, spec: Spec, catalog: Catalog, kinds: Collection[str], workers: Workers) -> None:
        self.seed, self.silence, self.catalog = spec.seed, silence_rms(spec.bits), catalog
        self.rate, self.workers = spec.sample_rate, workers
        self.levelled = {domain for domain, levels in spec.stated.items() if levels}
        rows = catalog.rows[catalog.rows["label"] == "noise"]
        everything: list[CatalogRow] = [
            {**catalog.joins.renamed(row), "take": row["take"], JOINED: catalog.joins.take_of(recorded_take(row))}
            for row in records(rows.filter(["path", "machine", "noise", "take", "channel", SERIES]))
        ]
        self.sides = divide_noise(spec.seed, everything)
        self.rows: dict[tuple[str, str], list[CatalogRow]] = defaultdict(list)
        lone: dict[Take, list[CatalogRow]] = defaultdict(list)
        for row in everything:
            self.rows[row["machine"], row["noise"]].append(row)
            if self.sides[take_of(row)] == BOTH:
                lone[take_of(row)].append(row)
        lone = {take: rows for take, rows in lone.items() if any(row["noise"] in kinds for row in rows)}
        read_headers(catalog, (row for rows in lone.values() for row in rows), workers)
        #: For each part of a lone take, where training's share ends and where the test's starts, in its own seconds.
        self.borders = {own: border for rows in lone.values() for own, border in self._borders(rows).items()}
        self._pool = cache(self._make_pool)
        self._has_channels = cache(self._holds_channels)
        self._takes = cache(self._distinct_takes)
        self._energies = lru_cache(maxsize=4096)(self._measure)

    def is_generated(self, clip: PlannedClip) -> bool:
        return clip.noise_kind in COLOURS and not any((it, clip.noise_kind) in self.rows for it in (clip.machine, ""))

    def sources(self, clip: PlannedClip) -> tuple[tuple[int, ...], list[Effects]]:
        """The channels that each of a clip's noises is read from, and the chain of each.

        Where neither responses nor the recordings give a sound to every channel, each gets excerpts of its own.
        """
        setup, channels = clip.setup, clip.signal.channels
        if setup.spreads_noise or setup.mixed == 1:
            return channels[:1], list(setup.loudspeakers)
        if (
            len(channels) > 1
            and not self.is_generated(clip)
            and self._has_channels(clip.machine, clip.noise_kind, channels)
        ):
            return channels, list(setup.loudspeakers)
        routes = (Effect("to_channel", number + 1) for number in range(setup.mixed))
        return channels[:1], [(*chain, route) for route in routes for chain in setup.loudspeakers]

    def pool(self, clip: PlannedClip) -> list[Bundle]:
        """The bundles on the clip's side that best match its channels, in rank order."""
        channels, chains = self.sources(clip)
        return (self._pool if len(chains) == 1 else self._takes)(
            clip.machine, clip.noise_kind, SIDE[clip.split], channels
        )

    def lanes(self, clip: PlannedClip) -> list[_Lane]:
        """The pool is dealt round to the clip's noises, from its place on."""
        pool, chains = self.pool(clip), self.sources(clip)[1]
        first = clip.noise_place % len(pool)
        pool = pool[first:] + pool[:first]
        if len(chains) <= len(pool):
            return [_Lane(chain, pool[number :: len(chains)]) for number, chain in enumerate(chains)]
        slices = -(-len(chains) // len(pool))
        return [_Lane(chain, [pool[n % len(pool)]], (n // len(pool), slices)) for n, chain in enumerate(chains)]

    def generated(self, clip: PlannedClip) -> Iterator[PlannedNoise]:
        """It is made at the lower of the two rates, so that all of it is in the WAV."""
        for number, chain in enumerate(self.sources(clip)[1]):
            rate = int(min(clip.signal.rate, self.rate) / max(1, value_in(chain, "speed", 1)))
            # Any reader of JSON keeps 53 bits.
            seed = self._draw(clip, f"seed {number}") >> 11
            excerpt = Excerpt((), (), f"{clip.noise_kind} {seed}", 0, _frames(clip, chain, rate), rate)
            yield PlannedNoise(excerpt, (Effect(clip.noise_kind, seed), *chain))

    def dealt(self, clips: Sequence[PlannedClip]) -> list[PlannedClip]:
        """Give each clip its place in its pool.

        A domain's normal test clips, and its anomalies of each damage level, go through the same takes in turn. So
        each take serves the labels equally, and there are no more takes than the smallest of those cells has clips.
        Clips with several noises go through sets of takes that do not overlap, so the first noise's take names the set.
        """
        places = [self._draw(clip, "take") for clip in clips]
        domains: dict[tuple[str, ...], dict[tuple[str, str], list[int]]] = defaultdict(lambda: defaultdict(list))
        for number in sorted(range(len(clips)), key=places.__getitem__):
            if (clip := clips[number]).split == Split.TEST:
                domains[clip.machine, clip.domain, clip.noise_kind][
                    clip.label, clip.damage if (clip.machine, clip.domain) in self.levelled else ""
                ].append(number)
        for cells in domains.values():
            width = max(len(self.sources(clips[it])[1]) for own in cells.values() for it in own)
            takes = min(
                min(len(own), *(len(self.pool(clips[it])) // width or 1 for it in own)) for own in cells.values()
            )
            for own in cells.values():
                for turn, number in enumerate(own):
                    places[number] = turn % takes * width
        return [clip._replace(noise_place=place) for clip, place in zip(clips, places, strict=True)]

    def excerpts(self, clip: PlannedClip, lane: _Lane, number: int) -> Iterator[Excerpt]:
        """Every excerpt that a lane may have, best first: one from each take in turn, until all are covered."""
        position = self._draw(clip, f"start {number}" if number else "start")
        for turn in count():
            exhausted = True
            for bundle in lane.bundles:
                if excerpt := self._cut(bundle, clip, lane, position, turn):
                    exhausted = False
                    yield excerpt
            if exhausted:
                return

    def may_be_heard(self, excerpt: Excerpt) -> bool:
        """False only if the excerpt is surely silent. This spares the renderer a round for each silent one."""
        return self.most_power(excerpt) >= self.silence**2

    def most_power(self, excerpt: Excerpt) -> float:
        """The mean square, or a little more, since whole blocks are counted."""
        first, last = excerpt.start // _ENERGY_BLOCK_FRAMES, (excerpt.start + excerpt.frames) // _ENERGY_BLOCK_FRAMES
        energy = 0.0
        for path, channel in zip(excerpt.recordings, excerpt.channels, strict=True):
            blocks = self._energies(path)
            frames, total, squares = blocks[first : last + 1, :, min(channel, blocks.shape[2]) - 1].sum(axis=0)
            energy += squares - total**2 / frames
        return energy / (excerpt.frames * len(excerpt.channels))

    def _draw(self, clip: PlannedClip, purpose: str) -> int:
        # Neither the label nor the domain is in this, so renaming a domain changes nothing.
        signal = clip.signal
        name = signal.recordings[0].rpartition("/")[2].rpartition(".")[0] if signal.recordings else ""
        return rank(self.seed, "noise", purpose, clip.machine, signal.take, name, signal.channels, signal.start)

    def _make_pool(self, machine: str, kind: str, split: str, channels: tuple[int, ...]) -> list[Bundle]:
        found = [bundle for owner in (machine, "") for bundle in bundles(self.rows.get((owner, kind), ()))]
        if not found:
            raise PlanError(f"{machine} has no noise {kind!r}. {suggest(kind, noise_kinds(self.catalog, machine))}")
        found = [bundle for bundle in found if self.sides[take_of(bundle[0])] in (split, BOTH)]
        if self.catalog.joins.takes:
            found = self._without_slivers(found, split)
        matches = [sum(row["channel"] in channels for row in bundle) for bundle in found]
        best = max(matches)
        pool = [_on_channels(bundle, channels) for bundle, n in zip(found, matches, strict=True) if n == best]
        # Every channel's pool has the takes in one order.
        return sorted(
            pool, key=lambda it: [rank(self.seed, "noise", *name) for name in (take_of(it[0]), [identity(it)])]
        )

    def _distinct_takes(self, machine: str, kind: str, split: str, channels: tuple[int, ...]) -> list[Bundle]:
        """The pool with one bundle of each take, since the others hold the same sound."""
        firsts: dict[Take, Bundle] = {}
        for bundle in self._pool(machine, kind, split, channels):
            firsts.setdefault(take_of(bundle[0]), bundle)
        return list(firsts.values())

    def _holds_channels(self, machine: str, kind: str, channels: tuple[int, ...]) -> bool:
        """Whether all of a kind has other samples for each channel. Many a stereo file has one channel twice."""
        found = [bundle for split in ACROSS for bundle in self._pool(machine, kind, split, channels)]
        if any(len({row["channel"] for row in bundle}) < len(bundle) for bundle in found):
            return False
        shared = [bundle for bundle in found if len({row["path"] for row in bundle}) == 1]
        if not shared or (corpus := self.catalog.corpus) is None:
            return True
        sources = [corpus.source(bundle[0]["path"]) for bundle in shared]
        twins = remembered(twin_channels, sources, self.workers, "Comparing the channels of the noise")
        return not any(
            {row["channel"] for row in bundle}.issuperset(pair)
            for bundle, source in zip(shared, sources, strict=True)
            for pair in twins[source]
        )

    def _borders(self, rows: Sequence[CatalogRow]) -> dict[Take, tuple[Fraction, Fraction]]:
        """Cut a lone take in the middle. Copies that overlap are laid out in time first."""
        lengths: dict[Take, Fraction] = {}
        for row in rows:
            lengths[recorded_take(row)] = min(seconds := self._seconds(row), lengths.get(recorded_take(row), seconds))
        starts = {take: Fraction(self.catalog.joins.start_of(take)) for take in lengths}
        middle = (min(starts.values()) + max(starts[take] + lengths[take] for take in starts)) / 2
        margin = _MARGIN_SECONDS * any(starts.values())
        return {take: (middle - start - margin, middle - start + margin) for take, start in starts.items()}

    def _share(self, bundle: Bundle, split: str) -> tuple[int, int]:
        """The frames of a bundle that a side may use."""
        excerpt = whole(bundle, self.catalog)
        if (border := self.borders.get(recorded_take(bundle[0]))) is None:
            return 0, excerpt.frames
        if SIDE[split] == Split.TRAIN:
            return 0, min(int(border[0] * excerpt.rate), excerpt.frames)
        return max(0, ceil(border[1] * excerpt.rate)), excerpt.frames

    def _without_slivers(self, found: list[Bundle], split: str) -> list[Bundle]:
        """Of overlapping copies, leave out those that lie on the other side, or nearly."""
        cut = [
            it for it in found if take_of(it[0]) in self.catalog.joins.takes and recorded_take(it[0]) in self.borders
        ]
        sizes = {
            identity(it): (high - low) / whole(it, self.catalog).rate
            for it in cut
            for low, high in [self._share(it, split)]
        }
        least = max(sizes.values(), default=0) / 2
        return [it for it in found if sizes.get(identity(it), least) >= least] or found

    def _cut(self, bundle: Bundle, clip: PlannedClip, lane: _Lane, position: int, turn: int) -> Excerpt | None:
        read_headers(self.catalog, bundle, Workers())
        excerpt = whole(bundle, self.catalog)
        low, high = self._share(bundle, clip.split)
        (piece, pieces), size = lane.piece, high - low
        low, high = low + size * piece // pieces, low + size * (piece + 1) // pieces
        # Positions in a take must agree, so copies that start apart keep their own names where both sides have them.
        if not (recorded_take(bundle[0]) in self.borders and self.catalog.joins.start_of(recorded_take(bundle[0]))):
            excerpt = excerpt._replace(take=take_of(bundle[0])[1])
        if high <= low:
            raise PlanError(f"{bundle[0]['path']} is too short to divide between training and test. Add more noise.")
        frames = min(high - low, _frames(clip, lane.effects, excerpt.rate))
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


def _frames(clip: PlannedClip, effects: Effects, rate: int) -> int:
    """How many samples of noise fill a clip."""
    played = ceil(clip.setup.frames * as_ratio(speed)) if (speed := value_in(effects, "speed")) else clip.setup.frames
    return -(-played * rate // clip.signal.rate)


def _on_channels(bundle: Bundle, channels: tuple[int, ...]) -> Bundle:
    """A row of noise for each of a clip's channels: the same channel where there is one."""
    own = {row["channel"]: row for row in bundle}
    return tuple(own.get(channel) or bundle[(channel - 1) % len(bundle)] for channel in channels)
