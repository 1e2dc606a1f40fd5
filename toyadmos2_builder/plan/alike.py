"""Treat normals and anomalies alike, as far as the corpus allows, so that only a fault tells them apart."""

from collections.abc import Callable, Iterable, Sequence

from toyadmos2_builder.plan.candidates import Candidate, Demand, value_of
from toyadmos2_builder.task.evidence import is_identifier
from toyadmos2_builder.task.words import NO_FAULT

#: What is left to each of a domain's test cells, the normals' first.
Offers = list[list[Candidate]]


def shared_columns(tests: Sequence[Demand], attributes: Sequence[str]) -> list[str]:
    """The columns in which a domain's normals and anomalies should agree: those that name a condition of both."""
    if not tests or tests[0].label != "normal":
        return []
    everyone = [candidate for test in tests for candidate in test.candidates]
    takes, stated = len({candidate.take for candidate in everyone}), tests[0].domain.balance
    return [
        column
        for column in ("channel", *attributes)
        if (stated is None or column in stated)
        and not {value.lower() for value in values_of(tests[0].candidates, column)} <= NO_FAULT
        and not is_identifier(column, len(values_of(everyone, column)), takes)
    ]


def with_shared_conditions(
    tests: Sequence[Demand], offers: Offers, columns: Iterable[str], trained: Callable[[str], set[str] | None]
) -> Offers:
    """Drop the conditions that one label lacks, or that training lacks, wherever every count can still be met.

    Args:
        trained: gives the values of a column that the test should keep to, or None if it need not.
    """
    for column in columns:
        anomalies = [values_of(offer, column) for test, offer in zip(tests[1:], offers[1:], strict=True) if test.count]
        if not tests[0].count or not anomalies:
            break
        of_both = values_of(offers[0], column) & set.union(*anomalies)
        of_all = of_both.intersection(*anomalies)
        known = trained(column) or of_both
        # The strictest that can be met: a value at every damage level, or else at some.
        for values in (of_all & known, of_both & known, of_all, of_both):
            kept = [[it for it in offer if value_of(it.rows, column) in values] for offer in offers]
            if all(_meets(test, offer, own) for test, offer, own in zip(tests, offers, kept, strict=True)):
                offers = kept
                break
    return offers


def with_equal_depth(picks: Offers, pick: Callable[[int, int], list[Candidate]]) -> Offers:
    """Give both labels the same number of clips a take: the one that has fewer draws again, from fewer takes.

    Args:
        pick: chooses a cell's clips anew, from as near to so many takes as it can.
    """
    depths = [sum(map(len, own)) / max(1, sum(map(_takes, own))) for own in (picks[:1], picks[1:])]
    if not all(depths):
        return picks
    fewer = [0] if depths[0] < depths[1] else range(1, len(picks))
    wanted = {cell: max(1, round(len(picks[cell]) / max(depths))) for cell in fewer}
    return [
        pick(cell, wanted[cell]) if wanted.get(cell, len(own)) < _takes(own) else own for cell, own in enumerate(picks)
    ]


def _meets(test: Demand, offer: Sequence[Candidate], kept: Sequence[Candidate]) -> bool:
    """`all` means all."""
    return len(kept) >= (len(offer) if test.count == "all" else test.count)


def values_of(candidates: Iterable[Candidate], column: str) -> set[str]:
    return {value_of(candidate.rows, column) for candidate in candidates}


def _takes(candidates: Iterable[Candidate]) -> int:
    return len({candidate.take for candidate in candidates})
