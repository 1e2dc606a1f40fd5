"""Join an ensemble's members, and search their weights on a development benchmark."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.detectors.base import THRESHOLD_QUANTILE, DetectorError
from toyadmos2_builder.detectors.ensemble import standardised
from toyadmos2_builder.detectors.registry import ENSEMBLE
from toyadmos2_builder.evaluation.measure import judge_of
from toyadmos2_builder.scoring.groups import Group
from toyadmos2_builder.scoring.jobs import Outcome
from toyadmos2_builder.scoring.training import Outcomes
from toyadmos2_builder.task.words import Split


def fuse(outcomes: Outcomes, members: Sequence[str], weights: np.ndarray) -> Outcomes:
    """The ensemble's outcomes. Each member is standardised per machine, SNR and seed, by its training scores alone."""
    fused = {}
    for seed, group in _shared(outcomes, members):
        training, test = (weights @ scores for scores in _standardised(outcomes, members, seed, group))
        own = [outcomes[name, seed, group] for name in members]
        threshold = np.quantile(training, THRESHOLD_QUANTILE) + weights @ [_allowance(each) for each in own]
        fused[ENSEMBLE, seed, group] = Outcome(training, test, float(threshold), all(each.learned for each in own))
    return fused


def check_separate(development: Benchmark, benchmark: Benchmark) -> None:
    """Raise `DetectorError` if weights that were searched on `development` would have seen `benchmark`'s tests."""
    step = "Build a development benchmark from other recordings, or leave the option out for equal weights."
    if development.content_id == benchmark.content_id:
        raise DetectorError(
            f"ensemble: {development.folder} is the benchmark being scored, and weights searched on it would have "
            f"seen its test labels. {step}"
        )
    test, other = benchmark.clips[benchmark.clips["split"] == "test"], development.clips
    takes, hashes = set(zip(other["machine"], other["take"], strict=True)), set(other["recording_sha256"].explode())
    # Every year of DCASE uses the same names, for other clips.
    takes = takes if benchmark.manifest.tells_units(Split.TEST) else set()
    shared = {
        take
        for machine, take, sources in zip(test["machine"], test["take"], test["recording_sha256"], strict=True)
        if (machine, take) in takes or not hashes.isdisjoint(sources)
    }
    if shared:
        raise DetectorError(
            f"ensemble: {development.folder} has takes or recordings that the benchmark being scored tests on: "
            f"{listing(sorted(shared), 3)}. {step}"
        )


def search(development: Benchmark, outcomes: Outcomes, members: Sequence[str], grid: np.ndarray) -> np.ndarray:
    """The row of `grid` with the best leaderboard AUC on the development benchmark. Of equals, the first.

    Raises:
        DetectorError: no domain there has both labels.
    """
    scores: dict[int, list[pd.DataFrame]] = {}
    for seed, group in _shared(outcomes, members):
        test = _standardised(outcomes, members, seed, group)[1]
        scores.setdefault(seed, []).append(pd.DataFrame(test.T, [row.path for row in group.test]))
    judge, paths = judge_of(development)
    aucs = [it for own in scores.values() for it in judge.weighed(grid, pd.concat(own).reindex(paths).to_numpy().T)]
    if not aucs:
        raise DetectorError(
            f"ensemble: no domain of {development.folder} has both normal and anomalous test clips, so weights "
            "cannot be searched there. Give another benchmark."
        )
    return grid[np.argmax(np.mean(aucs, axis=0).round(12))]


def _allowance(member: Outcome) -> float:
    """How far a member sets its threshold above its training scores' quantile, as the autoencoders must."""
    ends = np.array([np.quantile(member.training, THRESHOLD_QUANTILE), member.threshold])
    return float(np.diff(standardised(ends, member.training))[0])


def _shared(outcomes: Outcomes, members: Sequence[str]) -> list[tuple[int, Group]]:
    return [(seed, group) for name, seed, group in outcomes if name == members[0] and group.scorable]


def _standardised(outcomes: Outcomes, members: Sequence[str], seed: int, group: Group) -> tuple[np.ndarray, np.ndarray]:
    """The training and the test scores, a row per member."""
    own = [outcomes[name, seed, group] for name in members]
    return (
        np.array([standardised(each.training, each.training) for each in own]),
        np.array([standardised(each.test, each.training) for each in own]),
    )
