"""A detector's results as the files that DCASE's evaluators read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.benchmark.results import Scores
from toyadmos2_builder.dcase.names import LAYOUTS
from toyadmos2_builder.dcase.placement import EDITIONS, naming_of, place
from toyadmos2_builder.dcase.score_files import write_submission
from toyadmos2_builder.dcase.tree import published_layout
from toyadmos2_builder.task.snr import Snr

SUBMISSION_LAYOUTS = (*LAYOUTS, *EDITIONS)


@dataclass(frozen=True, eq=False)
class SubmissionFolder:
    """Where submissions go, and the names that the clips of each SNR have in them."""

    folder: Path
    naming: str
    placed: Mapping[Snr, pd.DataFrame]

    @classmethod
    def of(cls, folder: Path, benchmark: Benchmark, layout: str | None) -> "SubmissionFolder":
        """Name the clips as an export does: by default in `dcase2022`, or in the layout that they were imported from.

        Raises:
            BuilderError: they cannot be named so. It is better to learn that before training.
        """
        layout = layout or published_layout(benchmark.clips) or "dcase2022"
        hidden, snrs = benchmark.spec.challenge.hide_attributes, benchmark.clips.groupby("snr_db", dropna=False)
        return cls(folder, naming_of(layout), {Snr.of(db): place(clips, layout, hidden=hidden) for db, clips in snrs})

    def write(self, results: Sequence[Scores]) -> list[Path]:
        """Write the first seed's scores to `<folder>/<detector>/<snr>/`."""
        files = []
        for snr, placed in self.placed.items():
            for scores in results:
                first = scores.frame[scores.frame["seed"] == 0].set_index("path")
                files += write_submission(
                    self.folder / scores.detector / snr.folder,
                    placed[placed["path"].isin(first.index)],
                    self.naming,
                    first["score"].to_dict(),
                    first["decision"].to_dict(),
                )
        return files
