"""`import`: make a published tree a benchmark."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from toyadmos2_builder.api.trees import hear_tree, validate_heard
from toyadmos2_builder.base.arguments import as_list
from toyadmos2_builder.base.errors import BuilderError
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.checks.findings import Validation
from toyadmos2_builder.importing.listing import list_tree
from toyadmos2_builder.importing.placing import check_destination, place_tree
from toyadmos2_builder.reporting.report import refresh
from toyadmos2_builder.reporting.report import report as write_report


@dataclass(frozen=True)
class ImportResult:
    """What an import made. `linked` counts the WAVs that share their bytes with the tree's, and take no room."""

    benchmark: Benchmark
    layout: str
    linked: int
    #: As `validate` gives it for the tree. Errors here, such as leaks, are the tree's own, and stop nothing.
    validation: Validation
    report: Path | None


def import_tree(
    tree: StrPath | Sequence[StrPath],
    out: StrPath,
    *,
    ground_truth: StrPath | None = None,
    report: bool = True,
    workers: int | Workers | None = None,
) -> ImportResult:
    """Make a benchmark from a published set of clips: a DCASE or MIMII tree, or an export of this tool.

    The clips are kept as they were published, with any faults. The tree is never written to. If the filesystem supports
    links, the benchmark's WAV files are links to the tree's files.

    Args:
        tree: the root folder, one machine's folder, a zip archive or a folder of archives. A list of those works too.
        out: a new or empty folder, or an earlier import, which is replaced.
        ground_truth: the evaluator's folder of labels, for blind test clips. Without it, those clips can be scored but
            not evaluated.
        report: whether to write `report.html`.
        workers: the number of local processes, or a `Workers`. The default is one process for each core.

    Returns:
        A result with `benchmark`, `layout`, `report` and `validation`. Errors that validation finds in the tree, such
        as leaks, do not stop the import. Its `linked` counts the WAV files that take no extra disk space.

    Raises:
        TreeError: there is no tree, or a clip has a wrong name, lacks its label, is damaged or has another sample rate.
        FolderError: `out` holds other files, or lies inside the tree.
        BuilderError: an archive, an attribute file or the ground truth cannot be read.
    """
    if not (given := as_list(tree)):
        raise BuilderError("No tree was given. Name its folder, or its zip archives.")
    folder, listed = Path(out).absolute(), list_tree(given, ground_truth)
    check_destination(folder, listed.roots)
    manifest, heard = hear_tree(listed, workers)
    validation = validate_heard(listed, manifest)
    linked = place_tree(folder, manifest, listed.clips, heard)
    benchmark = Benchmark(folder, manifest)
    page = (refresh(benchmark) or write_report(benchmark)) if report else None
    return ImportResult(benchmark, listed.layout, linked, validation, page)
