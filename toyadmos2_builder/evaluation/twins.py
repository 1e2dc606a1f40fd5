"""Carry scores from one benchmark to another that has the same test clips, as the members of a sweep do."""

from dataclasses import replace

import pandas as pd

from toyadmos2_builder.base.errors import counted
from toyadmos2_builder.base.progress import log
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.dcase.score_rows import ScoreError, Submission
from toyadmos2_builder.evaluation.benchmark_labels import manifest_path
from toyadmos2_builder.evaluation.labels import Answers
from toyadmos2_builder.task.words import Split

#: Two test clips are the same if they agree in these, whatever their files are called.
_CONTENT = ["snr_db", "machine", "section", "domain", "role", "label", "damage", "sha256", "sample_rate", "channels"]


class Twins:
    """The test clips that `scored` shares with `judged`, whose labels and takes are used."""

    def __init__(self, scored: Benchmark, judged: Benchmark) -> None:
        self.scored, self.judged = scored, judged
        own, other = _tests(scored), _tests(judged)
        pairs = own.merge(other, on=[*_CONTENT, "repeat"])
        self._paths = dict(zip(pairs["path_x"], pairs["path_y"], strict=True))
        self._own = set(own["path"])

    def carried(self, submission: Submission) -> Submission:
        """The scores of the shared clips, under the paths of `judged`.

        Raises:
            ScoreError: a score is not of a test clip's path, or none is of a shared clip.
        """
        paths = list(map(manifest_path, submission.rows))
        for row, path in zip(submission.rows, paths, strict=True):
            if path not in self._own:
                raise ScoreError(
                    f"{row.where}: {row.path!r} is no test clip of {self.scored.folder}. To compare across benchmarks, "
                    "name each clip by the `path` in its own manifest."
                )
        rows = [
            row._replace(path=self._paths[path])
            for row, path in zip(submission.rows, paths, strict=True)
            if path in self._paths
        ]
        if not rows:
            raise self._differ("none of the scored ones is in both")
        return replace(submission, rows=rows)

    def check(self, answers: Answers) -> None:
        """Raise `ScoreError` unless every clip that is to be evaluated is shared."""
        shared = set(self._paths.values())
        if lacking := [truth.name for truth in answers.truths if truth.name not in shared]:
            raise self._differ(f"the first lacks {counted(len(lacking), 'clip')} of the second, such as {lacking[0]}")
        if extra := len(self._own) - len(shared):
            log.info("Left out: %s that only %s has.", counted(extra, "test clip"), self.scored.folder)

    def _differ(self, how: str) -> ScoreError:
        return ScoreError(
            f"{self.scored.folder} and {self.judged.folder} have different test clips: {how}. Their scores cannot be "
            "paired. Evaluate each by itself, or choose what they share with --snr, --machine or --section; "
            "`toyadmos2 diff` shows it."
        )


def _tests(benchmark: Benchmark) -> pd.DataFrame:
    tests = benchmark.clips.loc[benchmark.clips["split"] == Split.TEST, ["path", *_CONTENT]]
    tests = tests.astype(object).where(tests.notna(), "").astype(str)
    return tests.assign(repeat=tests.groupby(_CONTENT).cumcount())
