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
            f"No figure counts {counted(blind, 'blind test clip')}. `toyadmos2 score --submission DIR` writes their "
            "scores, and to evaluate them, import the tree again with `--ground-truth`."
        )
    if blind == (benchmark.clips["split"] == Split.TEST).sum():
        return
    if not benchmark.manifest.tells_units(Split.TEST):
        yield (
            "The tree tells no takes, so intervals count each clip as independent. If clips share takes, the intervals "
            "are too narrow."
        )
    if benchmark.spec.data.get("tree") == "dcase2022":
        yield (
            "Each AUC sets a domain's normals against its own anomalies. DCASE's official score, since 2022, sets them "
            "against those of both domains: `toyadmos2 evaluate` gives it."
        )
