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
    """Make a DCASE or MIMII tree, or an export, a benchmark in `out`: as it was published, faults included.

    The tree is never written to. Where the filesystem can link, the benchmark's WAVs are the tree's own files.

    Args:
        tree: a tree's root, one machine's folder, a zip archive or a folder of them; or a list of those.
        out: a new or empty folder, or an earlier import, which is replaced.
        ground_truth: the evaluator's folder, for blind test clips. Without it they can be scored, but not evaluated.
        report: whether to write `report.html`.
        workers: how many local processes; by default one per core.

    Raises:
        TreeError: there is no tree; or a clip is misnamed, lacks its label, is damaged or has another rate.
        FolderError: `out` holds other files, or lies in the tree.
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
