"""Plan every member of a sweep before any is built, and name those that the corpus cannot meet."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from toyadmos2_builder.base.errors import BuilderError, CorpusError, Fault, PlanError, WorkerError, listing
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.corpus.catalog import read_catalog
from toyadmos2_builder.corpus.files import Corpus
from toyadmos2_builder.corpus.model import Catalog
from toyadmos2_builder.plan.clips import Plan
from toyadmos2_builder.plan.level import levels_of
from toyadmos2_builder.plan.planner import make_plan, with_joins
from toyadmos2_builder.render.copies import CopySearch
from toyadmos2_builder.render.journal import Journal
from toyadmos2_builder.render.loop import Made, render_plan
from toyadmos2_builder.render.store import Store
from toyadmos2_builder.spec.model import Spec
from toyadmos2_builder.studies.members import SweepMember
from toyadmos2_builder.task.words import Split

#: Plans are kept for the build up to so many clips in all. The others are made again.
_KEPT_CLIPS = 100_000


class Planning:
    """The members' plans, from one reading of the corpus."""

    def __init__(self, corpus: Corpus, workers: Workers) -> None:
        self._corpus, self._workers = corpus, workers
        self._catalogs: dict[str, Catalog] = {}
        self._plans: dict[str, Plan] = {}
        self._faults: dict[tuple[str, Fault], list[int]] = defaultdict(list)

    def catalog(self, spec: Spec) -> Catalog:
        if (patterns := repr((spec.patterns, sorted(spec.responses)))) not in self._catalogs:
            self._catalogs[patterns] = read_catalog(
                self._corpus, spec.patterns, responses=spec.responses, workers=self._workers
            )
        return self._catalogs[patterns]

    def plan(self, spec: Spec) -> Plan:
        if (plan := self._plans.get(key := repr(spec.data))) is None:
            plan = make_plan(spec, self.catalog(spec), self._workers)
            if sum(len(each.clips) for each in (plan, *self._plans.values())) <= _KEPT_CLIPS:
                self._plans[key] = plan
        return plan

    def levels(self, spec: Spec) -> dict[str, dict]:
        return levels_of(self.plan(spec), self.catalog(spec), self._workers)

    def render(self, spec: Spec, store: Store) -> Made:
        return render_plan(self.plan(spec), self.catalog(spec), store, self._workers)

    def settle(
        self,
        members: Sequence[SweepMember],
        each: Callable[[SweepMember, Plan, Mapping[str, Mapping]], object],
        journal: Journal | None,
    ) -> None:
        """Plan all members, and show `each` their plans and levels.

        Args:
            journal: where fingerprints go. With one, the recordings are searched for copies, which count as one take.

        Raises:
            PlanError: with every member that cannot be met.
        """
        searches: dict[Catalog, CopySearch] = {}
        for member in members:
            catalog, plan = self.catalog(member.spec), None
            with self._noting(member):
                scorable_machines(plan := self.plan(member.spec))
            if plan and not self._faults:
                each(member, plan, self.levels(member.spec))
                if journal:
                    searches.setdefault(catalog, CopySearch(catalog, journal, self._workers)).add(plan)
        if journal and not self._faults and any(search.joins().takes for search in searches.values()):
            for member in members:
                with self._noting(member):
                    self._join_copies(member.spec, journal)
        if self._faults:
            raise self._unmet()

    def _join_copies(self, spec: Spec, journal: Journal) -> None:
        """Draw again as the build will, but without rendering."""
        plan, catalog = self.plan(spec), self.catalog(spec)
        search = CopySearch(catalog, journal, self._workers)
        search.add(plan)
        while (joins := search.joins()).takes != catalog.joins.takes:
            catalog = replace(catalog, joins=joins)
            plan = with_joins(plan, catalog, self._workers)
            search.add(plan)

    @contextmanager
    def _noting(self, member: SweepMember) -> Iterator[None]:
        try:
            yield
        except (WorkerError, CorpusError):
            raise
        except BuilderError as error:
            for fault in error.faults or [error.summary]:
                self._faults[member.setting, fault].append(member.draw)

    def _unmet(self) -> PlanError:
        faults = [
            Fault(
                f"{setting}{', ' * bool(setting)}draw{'s' * (len(draws) > 1)} {listing(draws, 6)}: "
                f"{fault._replace(examples=())}",
                examples=fault.examples,
            )
            for (setting, fault), draws in self._faults.items()
        ]
        step = "Leave those values out, or lower the counts. Nothing was built."
        return PlanError("The corpus cannot meet these members of the sweep:", faults, step, shown=20)


def scorable_machines(plan: Plan) -> list[str]:
    """Those that have training clips, and a domain with test clips of both labels. Raises `PlanError` if none does."""
    trained = {clip.machine for clip in plan.clips if clip.split == Split.TRAIN}
    tests = {(it.machine, it.domain, it.label) for it in plan.clips if it.split == Split.TEST and it.machine in trained}
    tested = {
        machine for machine, domain, label in tests if label == "normal" and (machine, domain, "anomaly") in tests
    }
    if not tested:
        raise PlanError("No machine has training clips and test clips of both labels, so there is no AUC to give.")
    return [machine for machine in plan.spec.machines if machine in tested]
