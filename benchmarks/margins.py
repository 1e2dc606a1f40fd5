"""Do real scores get the intervals that a dry run foresees? `python -m benchmarks.margins DRONE [--seeds N]`.

DRONE is a corpus of flights and rain that `examples/indexed.yaml` builds.
"""

import itertools
import tempfile
from pathlib import Path

import pandas as pd

import toyadmos2_builder as tb
from benchmarks.drone import EXAMPLE, drone_arguments
from toyadmos2_builder.benchmark.results import read_scores
from toyadmos2_builder.evaluation.foresight import foresee
from toyadmos2_builder.evaluation.measure import measure
from toyadmos2_builder.metrics.estimate import Gap
from toyadmos2_builder.metrics.margins import TYPICAL_AUC

#: Figures this near to the AUC that a dry run speaks of are set against it.
NEAR = 0.1


def compared(drone, folder, seed):
    """Rows for the margins, and rows for the gaps, of four detectors in every cell at every SNR."""
    overrides = [f"seed={seed}", "mix.level=clip"]
    plan = tb.dry_run(EXAMPLE, drone, overrides=overrides, workers=1)
    foreseen = {(it.cell.domain, it.cell.damage): it for it in foresee(plan.table({}), plan.spec.stated)[:-1]}
    benchmark = tb.build(EXAMPLE, drone, folder, overrides=overrides, score=False, report=False, workers=1).benchmark
    tb.score(benchmark, ["knn", "twfr-gmm"], workers=1)
    measured = list(measure(benchmark, read_scores(folder).values()).values())
    margins, gaps = [], []
    for cell in measured[0].cells:
        *_, best, worst = foreseen[cell.domain, cell.damage]
        aucs = [results.area(cell) for results in measured]
        for auc in (it for it in aucs if it.interval and abs(it.value - TYPICAL_AUC) <= NEAR):
            margins.append(((auc.interval[1] - auc.interval[0]) / 2, best.margin, worst.margin, cell.snr.title))
        for gap in itertools.starmap(Gap, itertools.permutations(aucs, 2)):
            if gap.value > 0 and gap.interval and abs(gap.second.value + gap.value / 2 - TYPICAL_AUC) <= NEAR:
                gaps.append((gap.value, gap.interval[0] > 0, best.least_gap or 1, worst.least_gap or 1))
    return margins, gaps


def main():
    arguments = drone_arguments(__doc__, seeds=5)
    with tempfile.TemporaryDirectory() as folder:
        runs = [compared(arguments.drone, Path(folder), seed) for seed in range(arguments.seeds)]
    margins = pd.DataFrame([row for run in runs for row in run[0]], columns=["real", "best", "worst", "snr"])
    for snr, own in [*margins.groupby("snr"), ("all", margins)]:
        print(
            f"{snr}: {len(own)} margins, with a mean of {own.real.mean():.3f}; foreseen {own.best.mean():.3f} to "
            f"{own.worst.mean():.3f}. {(own.real < own.best).mean():.0%} lie under the range, and "
            f"{(own.real > own.worst).mean():.0%} over it"
        )
    gaps = pd.DataFrame([row for run in runs for row in run[1]], columns=["real", "resolved", "best", "worst"])
    for place, query in (("under", "real < best"), ("within", "best <= real < worst"), ("over", "real >= worst")):
        own = gaps.query(query)
        print(f"{len(own)} gaps {place} the foreseen range: {own.resolved.mean():.0%} were resolved")


if __name__ == "__main__":
    main()
