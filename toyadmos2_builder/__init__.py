"""Build, check, score and publish domain-shift benchmarks for anomalous sound detection.

Each public name is imported on first use, so importing the package is cheap.
"""

from importlib import import_module
from typing import Any

from toyadmos2_builder.base.version import VERSION as __version__

_HOMES = {
    "Benchmark": "benchmark.model",
    "BuilderError": "base.errors",
    "Clip": "detectors.base",
    "ClipDataset": "benchmark.dataset",
    "Detector": "detectors.base",
    "TrainingClip": "detectors.base",
    "Workers": "base.workers",
    "build": "api.build",
    "calibrate": "api.calibrate",
    "catalog": "api.catalog",
    "demo": "api.demo",
    "diff": "checks.diff.compare",
    "download": "api.download",
    "dry_run": "api.build",
    "evaluate": "evaluation.evaluate",
    "export": "exchange.export.trees",
    "import_tree": "api.import_tree",
    "init": "api.init",
    "inspect": "reporting.inspection",
    "load": "benchmark.model",
    "load_spec": "spec.load",
    "publish": "exchange.publish",
    "report": "reporting.report",
    "score": "api.score",
    "simulate": "simulator.simulate",
    "sweep": "api.sweep",
    "validate": "api.validate",
}
__all__ = ["__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
