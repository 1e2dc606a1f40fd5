"""Fill one machine's domains, so that nothing is on both sides of the split."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain

from toyadmos2_builder.base.errors import Fault
from toyadmos2_builder.plan.alike import Offers, shared_columns, values_of, with_equal_depth, with_shared_conditions
from toyadmos2_builder.plan.balance import Condition, quotas
from toyadmos2_builder.plan.candidates import Candidate, Demand, value_of
from toyadmos2_builder.plan.picking import cheapest, group_of, half, packed, shots, spread, ties_of, without
from toyadmos2_builder.plan.rank import rank
from toyadmos2_builder.spec.model import Spec
from toyadmos2_builder.task.evidence import SERIES
from toyadmos2_builder.task.words import ACROSS, SIDE, Split


class Filling:
    """What each side has been given so far. Call `fill` for each domain in written order, then `finish`.

    A domain never looks at later ones, so appending a domain changes no clip with a stated count.
    """

    def __init__(self, spec: Spec, attributes: Sequence[str]) -> None:
        self.spec, self.attributes = spec, attributes
        self.sides: dict[str, set[str]] = {"train": set(), "test": set()}
        #: Kept for a `train: all`. Only a later domain's stated test count can take it away.
        self.reserved: set[str] = set()
        self.chosen: list[tuple[Demand, list[Candidate]]] = []
        self.shortfalls: list[Fault] = []
        #: By source, the columns in which its test keeps to its training's values.
        self._matched: dict[str, list[str]] = {}

    def fill(self, train: Demand, supplement: Demand, tests: Sequence[Demand]) -> None:
        """Meet a domain's stated counts, or add to `shortfalls`.

        First the least that the tests need is held back. A source then trains on as few takes as it can of the rest,
        and a target on as many. The tests spread over all that is left.
        """
        short = [test for test in tests if len(self._open(test)) < _least(test)]
        for test in short:
            self._fall_short(test, len(self._open(test)))
        tests = [test for test in tests if all(test is not other for other in short)]
        offer, columns = self._unused(train), shared_columns(tests, self.attributes)
        offers = [self._open(test) for test in tests]
        held = self._hold(
            tests, with_shared_conditions(tests, offers, columns, lambda column: None), offer, balanced=True
        )
        if len(without(offer, held)) < _least(train) + _least(supplement):
            held = self._hold(tests, offers, offer, balanced=False)
        left = without(offer, held)
        if len(left) < _least(train):
            self._fall_short(train, len(left), tests[0] if tests and tests[0].label == "normal" else None)
            return
        trained: list[Candidate] = []
        if train.count == "all":
            self._reserve(offer, tests, held)
        elif train.domain.role == "target":
            trained = shots(left, train.count, self._training_cost)
        else:
            trained = packed(left, _quotas(train, left), self._training_cost)
        self._give(train, trained)
        if supplement.count:
            self._fill_supplement(supplement, without(self._unused(supplement), held))
        self.reserved -= held
        self._fill_tests(tests, held, columns, trained)

    def _fill_supplement(self, demand: Demand, offer: Sequence[Candidate]) -> None:
        if len(offer) < _least(demand):
            self._fall_short(demand, len(offer))
        else:
            self._give(demand, packed(offer, _quotas(demand, offer), self._training_cost))

    def _fill_tests(
        self, tests: Sequence[Demand], held: set[str], columns: Sequence[str], trained: Sequence[Candidate]
    ) -> None:
        def known(column: str) -> set[str] | None:
            """A source is tested on what it was trained on, unless the spec says otherwise."""
            domain = tests[0].domain
            is_free = column not in (*domain.train_select, *domain.test_select, *self.spec.split_by)
            return values_of(trained, column) if domain.role == "source" and is_free else None

        if tests:
            self._matched[tests[0].domain.name] = [column for column in columns if known(column) is not None]
        offers = with_shared_conditions(tests, [without(self._open(it), self.reserved) for it in tests], columns, known)
        spent = self.sides[Split.TEST]

        def pick(cell: int, takes: int | None = None) -> list[Candidate]:
            test, offer = tests[cell], offers[cell]
            if test.count == "all":
                # Later domains must not train on the last of it.
                return [candidate for candidate in offer if held.issuperset(candidate.ties)][:1]
            wanted = _quotas(test, offer)
            while takes is not None and takes < test.count:
                chosen = {it.take for it in spread(offer, _quotas(test, offer, takes), spent)}
                within = [candidate for candidate in offer if candidate.take in chosen]
                if Counter(candidate.condition for candidate in within) >= Counter(wanted):
                    return spread(within, wanted, spent)
                takes += 1 + takes // 20
            return spread(offer, wanted, spent)

        picks = [pick(cell) for cell in range(len(tests))]
        if tests and tests[0].label == "normal" and all(test.count != "all" for test in tests):
            picks = with_equal_depth(picks, pick)
        for test, picked in zip(tests, picks, strict=True):
            self._give(test, picked)

    def finish(self) -> None:
        """Give each count of `all` what the stated counts have left."""
        for split in ("test", "train"):
            for demand, picked in self.chosen:
                if demand.count == "all" and demand.split == split:
                    picked[:] = without(self._unused(demand), self.reserved if split == "test" else set())
                    self.sides[split] |= ties_of(picked)
                    if not picked:
                        self._fall_short(demand, 0)

    def redrawn(self, seed: int) -> list[tuple[Demand, list[Candidate]]]:
        """What was chosen, with each stated count of training clips drawn again from all that the test leaves."""

        def again(demand: Demand, picked: list[Candidate]) -> list[Candidate]:
            offer = sorted(
                (it._replace(rank=rank(seed, "training", it.rank)) for it in self._unused(demand)),
                key=lambda it: it.rank,
            )
            if demand.domain.role == "target":
                return shots(offer, len(picked), lambda _: 0)

            # The test was fitted to the first draw's conditions, so other ones would be a shift.
            def widened(candidate: Candidate) -> Candidate:
                values = (value_of(candidate.rows, it) for it in self._matched.get(demand.domain.name, ()))
                return candidate._replace(condition=(*candidate.condition, *values))

            return packed(list(map(widened, offer)), Counter(widened(it).condition for it in picked), lambda _: 0)

        return [
            (it, again(it, own) if it.split == Split.TRAIN and it.count != "all" else own) for it, own in self.chosen
        ]

    def _unused(self, demand: Demand) -> list[Candidate]:
        """What is open, but that no clip is both supplemental and anything else, in any domain."""
        rivals = (own for other, own in self.chosen if Split.SUPPLEMENTAL in (other.split, demand.split))
        ranks = {candidate.rank for candidate in chain.from_iterable(rivals)}
        return [candidate for candidate in self._open(demand) if candidate.rank not in ranks]

    def _open(self, demand: Demand) -> list[Candidate]:
        return without(demand.candidates, self.sides[ACROSS[SIDE[demand.split]]])

    def _give(self, demand: Demand, picked: list[Candidate]) -> None:
        self.chosen.append((demand, picked))
        self.sides[SIDE[demand.split]] |= ties_of(picked)
        self.reserved -= self.sides["test"]

    def _training_cost(self, candidate: Candidate) -> int:
        return group_of(candidate) not in self.sides["train"]

    def _test_cost(self, losses: Counter[str], held: set[str], candidate: Candidate) -> int:
        """Nothing for what the test side has already; most for what a `train: all` is waiting for."""
        group = group_of(candidate)
        if group in self.sides["test"] or group in held:
            return 0
        return 1 + (group in losses) + 2 * (group in self.reserved)

    def _hold(self, tests: Sequence[Demand], offers: Offers, offer: Sequence[Candidate], *, balanced: bool) -> set[str]:
        """The ties of enough candidates for every test cell, chosen to take little from training's `offer`."""
        held: set[str] = set()
        for test, candidates in zip(tests, offers, strict=True):
            losses = Counter(map(group_of, without(offer, held)))
            if not balanced:
                held |= ties_of(cheapest(candidates, _least(test), losses))
                continue

            # A column that the split goes by cannot also be spread over, or the test would hold all of its values.
            if split_by := {place for place, column in enumerate(test.columns) if column in self.spec.split_by}:
                candidates = [_blind_to(candidate, split_by) for candidate in candidates]
            held |= ties_of(packed(candidates, _quotas(test, candidates), partial(self._test_cost, losses, held)))
        return held

    def _reserve(self, offer: Sequence[Candidate], tests: Sequence[Demand], held: set[str]) -> None:
        """Keep half of the takes that the tests could use, and half of the others, for a `train: all`."""
        wanted = {group_of(candidate) for test in tests for candidate in test.candidates}
        for contested in (True, False):
            part = [candidate for candidate in offer if (group_of(candidate) in wanted) == contested]
            kept = self.sides["train"] | self.reserved
            # An earlier domain's training already counts, so the halves of several domains do not add up to all.
            ahead = sorted(part, key=lambda candidate: group_of(candidate) in kept)
            self.reserved |= ties_of(half(ahead, held))

    def _fall_short(self, demand: Demand, available: int, rival: Demand | None = None) -> None:
        domain, found = demand.domain, len(demand.candidates)
        kind = "training" if demand.split == Split.TRAIN else demand.split
        what = f"{kind} {demand.label} clips" + (f" of damage {demand.damage}" if demand.damage else "")
        asked = "all the" if demand.count == "all" else f"{demand.count:,}"
        takes = len({candidate.take for candidate in demand.candidates})
        why = f"the selection has {found:,} clips in {takes:,} takes"
        if rival is not None and rival.count and available < found and "all" not in (rival.count, demand.count):
            why += f", and with its {rival.count:,} test normals the domain asks for {_least(rival) + _least(demand):,}"
        if available < found:
            why += f"; no {' and '.join(self.spec.split_by)} may be in both training and test, in any domain"
        if available < found and self.spec.split_by == (SERIES,):
            why += f", and it has {len({it.unit for it in demand.candidates}):,} series; split_by: take is less strict"
        if not found and demand.label == "normal" and {"damage", "defect"} & {*domain.select, *domain.test_select}:
            why += "; normal recordings have no damage or defect, so select those under test.anomaly.select"
        if demand.split == Split.TRAIN and demand.count != domain.train:
            why += f"; it trains on {domain.train:,}, and the rest are train.reserve, as for a sweep's largest count"
        if demand.split == Split.SUPPLEMENTAL and available < found:
            why += "; they must also differ from the training and supplemental clips of every domain"
        if not found and domain.cut_seconds is not None:
            why += f"; a recording shorter than {domain.cut_seconds:g} s gives no clip"
        if not found and self.spec.channels == "stack":
            why += "; a take must have every selected channel"
        keys = ("test", demand.label) if demand.split == Split.TEST else (demand.split,)
        self.shortfalls.append(
            self.spec.where("machines", domain.machine, domain.name, *keys).fault(
                f"{domain.machine} {domain.name} asks for {asked} {what}, but {available:,} are available ({why})."
            )
        )


def _least(demand: Demand) -> int:
    return 1 if demand.count == "all" else demand.count


def _quotas(demand: Demand, candidates: Sequence[Candidate], count: int | None = None) -> dict[Condition, int]:
    return quotas(Counter(candidate.condition for candidate in candidates), count or _least(demand), demand.order)


def _blind_to(candidate: Candidate, columns: set[int]) -> Candidate:
    condition = tuple("" if place in columns else value for place, value in enumerate(candidate.condition))
    return candidate._replace(condition=condition)
