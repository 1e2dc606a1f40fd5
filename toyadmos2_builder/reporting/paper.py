"""Table 4 of the ToyADMOS2 paper (Harada et al., DCASE Workshop 2021), and when it may stand beside a result."""

from statistics import fmean

from toyadmos2_builder.benchmark.model import Benchmark
from toyadmos2_builder.corpus.toyadmos2 import catalog_names
from toyadmos2_builder.spec.load import load_spec
from toyadmos2_builder.task.snr import CLEAN, Snr
from toyadmos2_builder.task.words import DAMAGE_LEVELS

_SNRS = (CLEAN, Snr(6), Snr(0), Snr(-6))
_MACHINES = ("ToyCar", "ToyTrain")
#: AUC in hundredths, at each of `_SNRS`, for each of `_MACHINES`.
_TABLE_4 = {
    ("source", "high"): ((99, 99, 96, 85), (100, 86, 66, 61)),
    ("source", "mid"): ((99, 95, 94, 80), (98, 66, 57, 56)),
    ("source", "low"): ((100, 96, 95, 80), (83, 57, 59, 49)),
    ("target1", "high"): ((37, 29, 34, 38), (82, 75, 71, 62)),
    ("target1", "mid"): ((92, 55, 58, 59), (71, 61, 61, 53)),
    ("target1", "low"): ((80, 69, 68, 69), (57, 56, 58, 58)),
    ("target2", "high"): ((77, 78, 83, 76), (71, 65, 62, 57)),
    ("target2", "mid"): ((61, 63, 65, 66), (65, 61, 51, 52)),
    ("target2", "low"): ((64, 72, 67, 69), (52, 52, 48, 44)),
    ("target3", "high"): ((55, 53, 45, 52), (72, 62, 57, 57)),
    ("target3", "mid"): ((39, 55, 47, 48), (66, 55, 54, 52)),
    ("target3", "low"): ((45, 57, 56, 52), (65, 52, 52, 52)),
    ("target4", "high"): ((55, 71, 59, 65), (60, 57, 53, 49)),
    ("target4", "mid"): ((44, 64, 54, 56), (51, 45, 44, 45)),
    ("target4", "low"): ((52, 71, 55, 65), (51, 45, 42, 44)),
}
#: The keys of a spec that say nothing of its design. Another seed draws other clips to the same design.
_BESIDE_THE_DESIGN = {"name", "version", "description", "seed", "accept", "publish"}
_CORPUS_RATE, _SHORTEST_SECONDS = 48000, 10


def paper_auc(machine: str, domain: str, snr: Snr, damage: str | None) -> float:
    """One cell of Table 4, or without `damage` the mean of a domain's three."""
    if damage is None:
        return fmean(paper_auc(machine, domain, snr, level) for level in DAMAGE_LEVELS)
    return _TABLE_4[domain, damage][_MACHINES.index(machine)][_SNRS.index(snr)] / 100


def is_papers_benchmark(benchmark: Benchmark, detector: str) -> bool:
    """Whether this is the shipped `table3`, unchanged, on ToyADMOS2's own recordings, with the paper's detector."""
    if benchmark.manifest.metadata.get("simulated") is not False:
        return False
    built, shipped = benchmark.spec, load_spec("table3")
    keys = (built.data.keys() | shipped.data.keys()) - _BESIDE_THE_DESIGN
    if detector != shipped.baseline["detector"] or any(built.data.get(key) != shipped.data.get(key) for key in keys):
        return False
    clips = benchmark.clips
    full_size = (clips["source_rate"] == _CORPUS_RATE) & (clips["source_frames"] >= _SHORTEST_SECONDS * _CORPUS_RATE)
    recordings = set(clips["recording"].explode())
    return bool(full_size.all()) and set(catalog_names(recordings).rows["path"]) == recordings
