"""Write `report.html`: one offline file that says whether a benchmark is sound, how hard it is, and why."""

import html
import json
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from toyadmos2_builder.base.errors import FolderError
from toyadmos2_builder.base.files import StrPath, write_text
from toyadmos2_builder.benchmark.layout import REPORT
from toyadmos2_builder.benchmark.manifest.parts import NOISE, SIGNAL
from toyadmos2_builder.benchmark.model import Benchmark, load
from toyadmos2_builder.benchmark.results import score_files
from toyadmos2_builder.checks.findings import Validation
from toyadmos2_builder.checks.validate.run import validate_benchmark
from toyadmos2_builder.evaluation.results import Results
from toyadmos2_builder.reporting import charts, listening
from toyadmos2_builder.reporting.copies import joined_copies
from toyadmos2_builder.reporting.design import designs
from toyadmos2_builder.reporting.figures import figures
from toyadmos2_builder.reporting.means import means
from toyadmos2_builder.reporting.opening import opening
from toyadmos2_builder.reporting.outline import PLACE, Outline, outline
from toyadmos2_builder.reporting.pages import asset, render
from toyadmos2_builder.reporting.paper import is_papers_benchmark
from toyadmos2_builder.reporting.performance import Performance, read_performance
from toyadmos2_builder.reporting.published import published_notes
from toyadmos2_builder.task.snr import snrs_of
from toyadmos2_builder.task.words import Split

#: For pictures and sounds. The limits in `outline` and `figures` keep the rest under 5 MB, and so the page under 15.
MEDIA_BYTES = 10_000_000
#: What figures and samples need of a row. They pick rows thousands of times, which costs by the column.
_CLIP_COLUMNS = [*PLACE, "split", "label", "damage", "snr", "clip_id", "path", "sha256", "frames", "sample_rate"]
#: Where a page notes the options that it was written with.
_OPTIONS = re.compile(r'<meta name="toyadmos2-report" data-audio="(true|false)" data-detector="([^"]*)">')
#: In a DataFrame every list is an array of its own, so these would take more memory than all other columns.
_UNSHOWN_LISTS = [SIGNAL.sha256, SIGNAL.offset, *NOISE.lists]


def report(
    benchmark: StrPath | Benchmark, out: StrPath | None = None, *, audio: bool = True, detector: str | None = None
) -> Path:
    """Write a benchmark's report as one HTML file. The same benchmark and results give the same bytes.

    Args:
        benchmark: a benchmark folder, or a `Benchmark`. It needs neither results nor WAV files.
        out: an `.html` file, or a folder for `report.html`. The default is the benchmark folder.
        audio: whether to include sound samples and their spectrograms.
        detector: the detector that the figures show. The default is the spec's baseline. The leaderboard shows all.

    Returns:
        The path of the report.

    Raises:
        FolderError: `out` is neither a folder nor an `.html` file.
        ManifestError: the manifest or a result file cannot be used, or `detector` has no results.
    """
    benchmark = load(benchmark)
    file = _destination(benchmark.folder if out is None else Path(out))
    return write_report(
        benchmark, file, validate_benchmark(benchmark, hash_audio=False), audio=audio, detector=detector
    )


def write_report(
    benchmark: Benchmark,
    file: Path,
    validation: Validation,
    *,
    audio: bool = True,
    detector: str | None = None,
    training: str | None = None,
    measured: Mapping[str, Results] | None = None,
) -> Path:
    """As `report`, given the quick checks.

    Args:
        training: a detector whose results are still to come.
        measured: the figures of the results that the folder now holds, by detector, if the caller has them.
    """
    validation = _without_folder(validation, benchmark.folder)
    manifest = benchmark.manifest
    benchmark = replace(benchmark, manifest=replace(manifest, table=manifest.table.drop_columns(_UNSHOWN_LISTS)))
    clips, shown = benchmark.clips.assign(snr=snrs_of(benchmark.clips["snr_db"])), outline(benchmark)
    brief = clips[_CLIP_COLUMNS]
    performance = read_performance(benchmark, brief, detector, measured)
    averages = means(performance, shown) if performance and performance.results.cells else None
    page = render(
        "report.html",
        style=asset("base.css", "report.css"),
        spec=benchmark.spec,
        manifest=benchmark.manifest,
        shown=shown,
        totals=_totals(clips),
        validation=validation,
        opening=opening(validation, performance, averages, shown),
        means=averages,
        designs=designs(benchmark, clips, shown),
        published=list(published_notes(benchmark)),
        copies=joined_copies(manifest),
        performance=performance,
        **(_results(benchmark, performance, shown) if performance and performance.results.cells else {}),
        audio=audio,
        detector=detector,
        training=training,
        machines_heard=listening.listening(benchmark, brief, shown, performance, MEDIA_BYTES) if audio else [],
        range_db=listening.RANGE_DB,
        frame=charts,
    )
    write_text(file, page)
    return file


def refresh(benchmark: Benchmark) -> Path | None:
    """Write the folder's report again, if it has one, with the options that it had: one without sound stays so."""
    file = benchmark.folder / REPORT
    noted = _OPTIONS.search(file.read_text(encoding="utf-8", errors="replace")) if file.is_file() else None
    if noted is None:
        return None
    detector, scored = html.unescape(noted[2]), {each.parent.name for each in score_files(benchmark.folder)}
    return report(benchmark, audio=noted[1] == "true", detector=detector if detector in scored else None)


def _destination(out: Path) -> Path:
    if out.is_dir():
        return out / REPORT
    if out.suffix.lower() not in (".html", ".htm"):
        raise FolderError(f"{out} is neither a folder nor an .html file. Give a name such as {REPORT}.")
    return out


def _without_folder(validation: Validation, folder: Path) -> Validation:
    """The folder's own path would tell a reader where the benchmark was built."""
    home = f"{folder}{os.sep}"
    findings = (
        replace(
            finding,
            message=finding.message.replace(home, ""),
            cases=tuple(case._replace(text=case.text.replace(home, "")) for case in finding.cases),
        )
        for finding in validation.findings
    )
    return replace(validation, findings=tuple(findings))


def _totals(clips: pd.DataFrame) -> dict[str, Any]:
    distinct = clips.drop_duplicates(["machine", "split", "clip_id"])
    supplemental = int((distinct["split"] == Split.SUPPLEMENTAL).sum())
    return {
        "machines": clips["machine"].nunique(),
        "domains": len(clips.drop_duplicates(PLACE)),
        "clips": len(distinct) - supplemental,
        "supplemental": supplemental,
        "snrs": clips["snr"].nunique(),
        "wavs": len(clips),
        "seconds": (clips["frames"] / clips["sample_rate"]).sum(),
        "stacked": (clips["channels"] > 1).any(),
    }


def _results(benchmark: Benchmark, performance: Performance, shown: Outline) -> dict[str, Any]:
    beside_paper = is_papers_benchmark(benchmark, performance.detector)
    return {
        "beside_paper": beside_paper,
        "figures": figures(performance, shown, beside_paper=beside_paper),
        "leaderboard": list(performance.leaderboard.itertuples()),
        "settings": ", ".join(f"{key}={json.dumps(value)}" for key, value in sorted(performance.settings.items())),
    }
