"""What `score` and the report say of an imported benchmark, so that no figure is taken for more than it is."""

from collections.abc import Iterator

from toyadmos2_builder.base.errors import counted
from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.task.words import UNKNOWN, Split


def blind_count(benchmark: Benchmark) -> int:
    """How many test clips have no label."""
    clips = benchmark.clips
    return int(((clips["split"] == Split.TEST) & (clips["label"] == UNKNOWN)).sum())


def published_notes(benchmark: Benchmark) -> Iterator[str]:
    """Sentences, with commands in backticks. A benchmark that was built has none, unless its corpus was a tree."""
    if not benchmark.manifest.is_imported and benchmark.manifest.tells_units(Split.TEST):
        return
    if blind := blind_count(benchmark):
        yield (
            f"The metrics leave out {counted(blind, 'blind test clip')}. `toyadmos2 score --submission DIR` writes "
            "their scores. If you have their labels, import the tree again with `--ground-truth`."
        )
    if blind == (benchmark.clips["split"] == Split.TEST).sum():
        return
    if not benchmark.manifest.tells_units(Split.TEST):
        yield (
            "It is not known which clips come from one take, so intervals count each clip as independent. If clips "
            "share takes, the intervals are too narrow."
        )
    if benchmark.spec.data.get("tree") == "dcase2022":
        yield (
            "Each AUC compares a domain's normal clips with its own anomalies. Since 2022, DCASE's official score uses "
            "the anomalies of both domains. `toyadmos2 evaluate` gives that score."
        )
