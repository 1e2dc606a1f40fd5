"""A detector's results as the files that DCASE's evaluators read."""

from pathlib import Path

from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.benchmark.results import Scores
from toyadmos2_builder.dcase.placement import place
from toyadmos2_builder.dcase.score_files import write_submission
from toyadmos2_builder.task.snr import Snr


def write_submissions(folder: Path, benchmark: Benchmark, results: list[Scores], layout: str) -> list[Path]:
    """Write the first seed's scores to `<folder>/<detector>/<snr>/`, under the clip names of an export in `layout`."""
    files = []
    for snr_db, clips in benchmark.clips.groupby("snr_db", dropna=False):
        placed = place(clips, layout)
        for scores in results:
            first = scores.frame[scores.frame["seed"] == 0].set_index("path")
            files += write_submission(
                folder / scores.detector / Snr.of(snr_db).folder,
                placed[placed["path"].isin(first.index)],
                layout,
                first["score"].to_dict(),
                first["decision"].to_dict(),
            )
    return files
