"""`validate`: check a spec, a manifest alone, a benchmark folder, or a published tree."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from toyadmos2_builder.api.trees import hear_tree, validate_heard
from toyadmos2_builder.base.errors import BuilderError, MissingExtraError, SpecError, WorkerError
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.workers import Workers
from toyadmos2_builder.benchmark.layout import JOURNAL, MANIFEST, UNFINISHED_IMPORT
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.checks.audit import design
from toyadmos2_builder.checks.audit.run import audit_plan
from toyadmos2_builder.checks.findings import Checked, Skipped, Validation, found, found_in_error, gather
from toyadmos2_builder.checks.validate.run import validate_benchmark
from toyadmos2_builder.corpus.archives import why_packed
from toyadmos2_builder.corpus.files import Corpus
from toyadmos2_builder.importing.listing import NoTreeError, list_tree
from toyadmos2_builder.spec.load import is_workbook, load_spec, shipped_names
from toyadmos2_builder.spec.model import Spec, SpecSource

_UNBUILT = Skipped("leakage and shortcuts", "they need a built benchmark's manifest")


def validate(
    path: SpecSource | Benchmark,
    *,
    corpus: Any = None,
    spec: SpecSource | None = None,
    ground_truth: StrPath | None = None,
    strict: bool = False,
    workers: int | Workers | None = None,
) -> Validation:
    """Check a benchmark or a spec for faults, and for shortcuts that reveal a label without the sound of a fault.

    What the checks find is returned, not raised. Look at the result's `ok` and `verdict`.

    Args:
        path: what to check. For a benchmark folder, every WAV file is hashed. A manifest file is checked without its
            audio. It may also be a spec, a workbook of the official mixer, or a tree that `import_tree` takes.
        corpus: the recordings, as `build` takes them. With them, a manifest's sources are hashed, and a spec is
            planned.
        spec: a spec that the manifest must still follow. For a tree, only the spec's `accept` is used.
        ground_truth: the evaluator's folder of labels, for the blind test clips of a tree.
        strict: whether a warning that the spec does not accept makes `ok` false.
        workers: the number of local processes, or a `Workers`. The default is one process for each core.

    Returns:
        A result with all `findings`, the most serious first, and with `errors`, `warnings` and `ok`. Its `verdict` is
        `broken`, `shortcut`, `unproven` or `sound`.

    Raises:
        CorpusError: `corpus` cannot be opened.
        BuilderError: the arguments do not fit together. `spec` is given for a `path` that is a spec, a workbook is
            given without a corpus, or `ground_truth` is given for a `path` that is not a tree.
    """
    if isinstance(path, str | os.PathLike) and may_be_tree(path):
        return _validate_tree(path, ground_truth, spec, strict, workers)
    if ground_truth is not None:
        raise BuilderError(
            "Ground truth goes with a published tree. To label a benchmark, import its tree again with it."
        )
    if isinstance(path, Benchmark) or not (isinstance(path, Mapping | Spec) or is_spec(path)):
        return validate_benchmark(path, corpus=corpus, spec=spec, strict=strict, workers=workers)
    name = path.origin if isinstance(path, Spec) else "spec" if isinstance(path, Mapping) else os.fspath(path)
    if spec is not None:
        raise BuilderError(f"{name} is a spec, and `spec` is for a manifest to follow. Give a manifest or a folder.")
    if is_workbook(name):
        if not corpus:
            raise BuilderError(f"{name} is a workbook, which is checked against its recordings. Add --corpus DIR.")
        return Validation(name, "spec", *gather([*_check_plan(name, corpus, workers), _UNBUILT], {}), strict)
    try:
        loaded = load_spec(path)
    except SpecError as error:
        faults: list[Checked] = [found_in_error("spec-invalid", error), Skipped("plan", "the spec is not valid")]
        return Validation(name, "spec", *gather(faults, {}), strict)
    unplanned = "these are settings alone" if corpus else "no corpus was given"
    outcomes = [
        *_check_baseline(loaded),
        *design.check_accept(loaded),
        *(
            _check_plan(loaded, corpus, workers)
            if corpus and loaded.domains
            else [*design.check_spec_design(loaded), Skipped("plan", unplanned)]
        ),
        _UNBUILT,
    ]
    return Validation(name, "spec", *gather(outcomes, loaded.accept), strict)


def may_be_tree(path: StrPath) -> bool:
    """Whether a path is a zip archive, or a folder that no build or import has begun."""
    file = Path(path)
    if file.is_dir():
        return not any(os.path.lexists(file / name) for name in (MANIFEST, JOURNAL, UNFINISHED_IMPORT))
    return file.is_file() and why_packed(file.name) is not None


def _validate_tree(
    path: StrPath, ground_truth: StrPath | None, spec: SpecSource | None, strict: bool, workers: int | Workers | None
) -> Validation:
    try:
        tree = list_tree([path], ground_truth)
        manifest = hear_tree(tree, workers)[0]
    except WorkerError:
        raise
    except NoTreeError as error:
        fault = found(
            "unreadable", f"{Path(path, MANIFEST)} does not exist, and {error}" if os.path.isdir(path) else str(error)
        )
    except BuilderError as error:
        fault = found_in_error("tree-invalid", error)
    else:
        return validate_heard(tree, manifest, spec=spec, strict=strict)
    skipped = (Skipped(check, "the tree cannot be read") for check in ("leakage", "audit"))
    return Validation(
        os.fspath(path), "tree", *gather([fault, *skipped], {}, is_published=True), strict, is_published=True
    )


def is_spec(path: StrPath) -> bool:
    """Whether a path stands for a spec. A folder does not, even if it has a shipped spec's name."""
    file = Path(path)
    if file.is_dir() or file.suffix.lower() == ".parquet" or may_be_tree(file):
        return False
    if file.suffix.lower() in (".yaml", ".yml", ".json") or is_workbook(file):
        return True
    if not file.is_file():
        return os.fspath(path) in shipped_names()
    with file.open("rb") as stream:
        return stream.read(4) != b"PAR1"


def _check_baseline(spec: Spec) -> Iterator[Checked]:
    """The schema cannot know each detector's options. A spec names built-in detectors only, so no file is run."""
    from toyadmos2_builder.scoring.score import check_detector

    try:
        check_detector(spec.baseline["detector"], spec.baseline)
    except MissingExtraError as error:
        yield Skipped("baseline", str(error).removesuffix("."))
    except BuilderError as error:
        yield found("spec-invalid", spec.where("baseline").fault(str(error)))


def _check_plan(recipe: Spec | str, corpus: Any, workers: int | Workers | None) -> Iterator[Checked]:
    """Plan a spec or a workbook, as a build would."""
    from toyadmos2_builder.api.build import plan_alone

    opened = Corpus.open(corpus)
    try:
        plan = plan_alone(recipe, opened, (), (), workers)
    except WorkerError:
        raise
    except BuilderError as error:
        yield found_in_error("spec-unmet", error)
    else:
        yield from audit_plan(plan.table({}), plan.spec)
