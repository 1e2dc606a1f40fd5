"""Choose one machine's source, its targets and their counts. Each choice is planned and audited before it is kept."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from toyadmos2_builder.base.errors import PlanError, listing
from toyadmos2_builder.checks.audit.design import FEWEST_UNITS
from toyadmos2_builder.checks.findings import Finding
from toyadmos2_builder.drafting.supply import ChosenValues, Stock, Supply, is_measure
from toyadmos2_builder.plan.clips import Plan
from toyadmos2_builder.task.words import Split

#: DCASE's sizes, and the ToyADMOS2 paper's number of shots.
MOST_TRAINING, MOST_TEST, SHOTS = 1000, 100, 4
_MOST_TARGETS = 8
#: A source that is left with fewer units to train on is no source.
_FEWEST_TRAINING = 3

Domains = dict[str, dict[str, Any]]
#: Gives the plan of some domains, and what the audit finds in it. It raises `PlanError` if they cannot be met.
Audit = Callable[[Domains], tuple[Plan, list[Finding]]]
#: Counts beside the audit's codes, which go by one condition at a time.
_UNHEARD = "a source is tested on a combination of conditions that it was not trained on"


class _Shares(NamedTuple):
    """How much of what there is each count asks for. Asking for less lets the planner drop a one-sided condition."""

    train: float = 1
    normal: float = 1
    anomaly: float = 1
    #: Of the source's normal units, those for the test.
    tested: float = 1 / 3
    #: Counts are spread over so many conditions, those with the most values first. Few units cannot cover them all.
    balanced: int | None = None
    #: Whether a few units are left over, since those that turn out to be copies become one.
    spare: bool = True


#: One clip in each cell. It has few findings only because it shows nothing, so it serves where no other can be met.
_LEAST = _Shares(train=0, normal=0, anomaly=0)
#: These are tried in turn, until the audit finds no more than it must.
_TRIES = (
    _Shares(),
    _Shares(anomaly=0.5),
    _Shares(tested=0.5, spare=False),
    _Shares(anomaly=0.5, tested=0.5),
    _Shares(anomaly=0.5, balanced=0),
    _Shares(balanced=1, tested=0.5, spare=False),
    _Shares(anomaly=0.25, tested=0.5),
    _Shares(normal=0.7, anomaly=0.25, tested=0.5, balanced=0),
    _Shares(train=0.7, anomaly=0.25, balanced=0),
    _Shares(train=0.5, normal=0.5, anomaly=0.25),
    _LEAST,
)


class Shift(NamedTuple):
    """A target, which has these values of one column, or this kind of noise."""

    column: str
    values: tuple[str, ...]


@dataclass(frozen=True)
class Proposal:
    """A machine's domains, with a comment on each target, and what the audit finds in their plan."""

    source: ChosenValues
    shifts: tuple[Shift, ...] = ()
    domains: Domains = field(default_factory=dict)
    findings: Sequence[Finding] = ()
    has_unheard: bool = False
    #: The conditions that got no target.
    unshifted: tuple[str, ...] = ()

    @property
    def codes(self) -> set[str]:
        return {finding.code for finding in self.findings} | ({_UNHEARD} if self.has_unheard else set())


def target_name(shift: Shift) -> str:
    return f"target_{shift.column}"


def _has_unheard(plan: Plan, columns: Sequence[str]) -> bool:
    """Such a source is a shift already: a model at a speed that only the other model was heard at sounds new."""
    heard: dict[str, set[tuple[str | None, ...]]] = {Split.TRAIN: set(), Split.TEST: set()}
    for clip in (clip for clip in plan.clips if (clip.role, clip.label) == ("source", "normal")):
        heard[clip.split].add(tuple(map(clip.attributes.get, columns)))
    return not heard[Split.TEST] <= heard[Split.TRAIN]


class Designer:
    """Adds targets one by one, while every cell keeps enough units and the audit finds nothing new.

    Args:
        noises: the kinds of noise to mix in, the source's first.
    """

    def __init__(self, stock: Stock, noises: Sequence[str], audit: Audit) -> None:
        self.stock, self.noises, self.audit = stock, noises, audit
        by_channel = stock.rows.groupby("channel")["take"].nunique()
        channel = max(stock.values("channel"), key=by_channel.__getitem__)
        self._start: ChosenValues = {"channel": (channel,)} if len(by_channel) > 1 else {}
        most = self._most_units(stock.supply(self._start))
        #: The units that each cell is to have. A corpus that is too thin for a sound test may still show its shifts.
        self.least = FEWEST_UNITS if most >= FEWEST_UNITS else max(1, most // 2)
        self._is_thin = most < FEWEST_UNITS

    @property
    def can_be_tested(self) -> bool:
        return self._most_units(self.stock.supply(self._start)) > 0

    def design(self) -> Proposal:
        """Raises `PlanError` if not even a source can be met."""
        best, unshifted = self._counted(Proposal(self._start), set()), []
        columns = [*self.stock.conditions, *self.stock.measures]
        for column in [*sorted(columns, key="channel".__eq__), *["noise"] * (len(self.noises) > 1)]:
            wider = next(filter(self._is_viable, self._wider(best, column)), None)
            try:
                tried = self._counted(wider, best.codes) if wider and len(best.shifts) < _MOST_TARGETS else None
            except PlanError:
                tried = None
            if tried and tried.codes <= best.codes:
                best = tried
            else:
                unshifted.append(column)
        return replace(best, unshifted=tuple(unshifted))

    def comment(self, design: Proposal, shift: Shift) -> str:
        own = self.noises[:1] if shift.column == "noise" else design.source[shift.column]
        return f"{shift.column} {listing(shift.values, 4)} in place of {listing(own, 4)}"

    def _most_units(self, supply: Supply) -> int:
        """The most that every test cell could have, with a unit left to train on."""
        spare = len(supply.train) - 1 if not self.stock.is_split else len(supply.normal) * bool(supply.train)
        return min(len(supply.normal), spare, *map(len, supply.anomaly))

    def _wider(self, design: Proposal, column: str) -> Iterator[Proposal]:
        """The ways to add a target for a column: first those that leave the source the most."""
        if column == "noise":
            yield replace(design, shifts=(*design.shifts, Shift(column, (self.noises[1],))))
            return
        values = [it for it in self.stock.values(column, None if column == "channel" else design.source) if it]
        if column == "channel":
            for value in (it for it in reversed(values) if (it,) != design.source[column]):
                yield replace(design, shifts=(*design.shifts, Shift(column, (value,))))
            return
        if not is_measure(values):
            units = {it: len(self.stock.supply({**design.source, column: (it,)}).train) for it in values}
            values.sort(key=lambda value: -units[value])
        singles = [[it] for it in reversed(values) if column not in self.stock.measures]
        sizes = sorted({max(1, len(values) * step // 12) for step in range(2, 7)})
        for moved in (*singles[:12], *(values[-size:] for size in sizes)):
            if kept := tuple(it for it in self.stock.values(column, design.source) if it and it not in moved):
                yield Proposal({**design.source, column: kept}, (*design.shifts, Shift(column, tuple(moved))))

    def _choice(self, design: Proposal, shift: Shift) -> ChosenValues:
        """A target keeps to the source's values in every other condition, so that it differs in one alone."""
        if shift.column == "noise":
            return design.source
        choice = {**design.source, shift.column: shift.values}
        for column in (it for it in self.stock.conditions if it not in choice):
            if set(self.stock.values(column, choice)) - set(known := self.stock.values(column, design.source)):
                choice[column] = tuple(known)
        return choice

    def _is_viable(self, design: Proposal) -> bool:
        source = self.stock.supply(design.source)
        needed = 1 if self._is_thin or design.source == self._start else _FEWEST_TRAINING
        if self._most_units(source) < self.least or len(source.train) - self._shared(self.least) < needed:
            return False
        targets = (self.stock.supply(self._choice(design, shift)) for shift in design.shifts)
        return all(min(len(it.normal), *map(len, it.anomaly)) >= self.least for it in targets)

    def _shared(self, test_units: int) -> int:
        """How many units a test takes from those that could be trained on."""
        return 0 if self.stock.is_split else test_units

    def _counted(self, design: Proposal, accepted: set[str]) -> Proposal:
        """The design with the largest counts that add no finding to `accepted`, or else the fewest findings."""
        tried: list[Proposal] = []
        errors, seen = [], []
        for shares in _TRIES:
            if (domains := self._domains(design, shares)) in seen or (shares == _LEAST and tried):
                continue
            seen.append(domains)
            try:
                plan, findings = self.audit(domains)
            except PlanError as error:
                errors.append(error)
                continue
            unheard = _has_unheard(plan, self.stock.repeated(design.source))
            tried.append(replace(design, domains=domains, findings=findings, has_unheard=unheard))
            if tried[-1].codes <= accepted | ({"few-takes"} if self._is_thin else set()):
                return tried[-1]
        if not tried:
            raise errors[-1]
        return min(tried, key=lambda it: (len(it.findings), it.has_unheard))

    def _domains(self, design: Proposal, shares: _Shares) -> Domains:
        stock, supply = self.stock, self.stock.supply(design.source)
        units = len(supply.normal) if stock.is_split else max(FEWEST_UNITS, int(len(supply.train) * shares.tested))
        units = min(units, self._most_units(supply._replace(anomaly=[])))
        units = min(units, max(1, len(supply.train) // 2)) if self._is_thin and not stock.is_split else units
        trained = len(supply.train) - self._shared(units)
        if shares.spare and not stock.is_split and trained >= FEWEST_UNITS:
            trained -= 1 + trained // 20
        source: dict[str, Any] = {"select": stock.written(design.source)} if design.source else {}
        source |= {"noise": self.noises[0]} if self.noises else {}
        if free := stock.repeated(design.source)[: shares.balanced]:
            faults = (it for it in ("damage", "defect") if it in stock.rows and (stock.rows[it] != "").any())
            source["balance"] = [*free, *(it for it in faults if it not in free)]
        count = max(1, round(min(MOST_TRAINING, sum(supply.train[:trained])) * shares.train))
        source |= {"train": self._training(count), "test": self._test(supply, units, shares)}
        domains = {"source": source}
        for shift in design.shifts:
            choice = self._choice(design, shift)
            own = stock.supply(choice)
            # Other microphones and noises are heard with the source's own takes, on the same sides.
            if is_same := not stock.units(choice).isdisjoint(stock.units(design.source)):
                shots, tested = min(SHOTS, count), units
            else:
                shots = min(SHOTS, len(own.train) - self._shared(self.least))
                tested = min(len(own.normal), len(own.train) - self._shared(shots))
            test = self._test(own, tested, shares)
            changed = {it: values for it, values in choice.items() if values != design.source.get(it)}
            target: dict[str, Any] = {"extends": "source"}
            target |= {"noise": shift.values[0]} if shift.column == "noise" else {"select": stock.written(changed)}
            target["train"] = self._training(shots if is_same else round(shots * max(shares.train, 0.25) + 0.01))
            if lifted := dict.fromkeys(supply.test_select.keys() - own.test_select.keys()):
                test["select"] = test.get("select", {}) | lifted
            if differing := {key: value for key, value in test.items() if value != source["test"].get(key)}:
                target["test"] = differing
            domains[target_name(shift)] = target
        return domains

    def _training(self, count: int) -> Any:
        side = self.stock.sides()[0]
        return {"count": count, "select": self.stock.written(side)} if side else count

    def _test(self, supply: Supply, units: int, shares: _Shares) -> dict[str, Any]:
        def count(clips: int, share: float) -> int:
            return max(min(clips, FEWEST_UNITS * (share > 0)), round(min(clips, MOST_TEST) * share), 1)

        test: dict[str, Any] = {
            "normal": count(sum(supply.normal[:units]), shares.normal),
            "anomaly": count(min(map(sum, supply.anomaly)), shares.anomaly),
        }
        test |= {"damage": list(self.stock.levels)} if self.stock.levels else {}
        select = {**self.stock.sides()[1], **supply.test_select}
        return test | ({"select": self.stock.written(select)} if select else {})
