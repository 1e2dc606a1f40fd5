"""The whole pipeline on simulated audio."""

from pathlib import Path

from toyadmos2_builder.api.build import BuildResult, build
from toyadmos2_builder.base.errors import FolderError
from toyadmos2_builder.base.files import StrPath
from toyadmos2_builder.base.workers import Workers, open_workers
from toyadmos2_builder.benchmark.guard import check_folder
from toyadmos2_builder.benchmark.layout import MANIFEST
from toyadmos2_builder.benchmark.model import load
from toyadmos2_builder.corpus.catalog import SIMULATED_MARKER
from toyadmos2_builder.simulator.simulate import simulate
from toyadmos2_builder.spec.load import SHIPPED

CORPUS, BENCHMARK = "corpus", "benchmark"


def demo(out: StrPath, *, seed: int = 0, workers: int | Workers | None = None) -> BuildResult:
    """Simulate a small corpus, then build, validate, score and report a benchmark from it.

    It uses the shipped spec `demo`. The audio is simulated, so the scores say nothing about ToyADMOS2. A second call
    reuses the work of the first.

    Args:
        out: the folder in which `corpus` and `benchmark` are written.
        seed: the seed for every random choice.
        workers: the number of local processes, or a `Workers`. The default is one process for each core.

    Returns:
        The same result as `build` returns.

    Raises:
        FolderError: `out` holds other files.
    """
    folder = Path(out)
    _check_folder(folder)
    with open_workers(workers) as pool:
        corpus = simulate(
            folder / CORPUS, microphones=(1, 5), takes=28, anomaly_takes=3, noise_takes=24, seed=seed, workers=pool
        )
        # By its path, as a file named `demo` in the working folder would come before the shipped name.
        spec = SHIPPED / "demo.yaml"
        return build(spec, corpus.folder, folder / BENCHMARK, overrides=[f"seed={seed}"], workers=pool)


def _check_folder(folder: Path) -> None:
    """`simulate` and `build` guard their own folders, but a build would replace a benchmark that is not the demo."""
    check_folder(folder, "demo", None if (folder / CORPUS / SIMULATED_MARKER).exists() else [CORPUS])
    if (folder / BENCHMARK / MANIFEST).exists() and (name := load(folder / BENCHMARK).spec.name) != "demo":
        raise FolderError(
            f"{folder / BENCHMARK} holds the benchmark {name!r}, which the demo would replace. Choose another folder."
        )
