"""`calibrate`: find the SNR at which a detector reaches a stated AUC."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from toyadmos2_builder.api.build import commit
from toyadmos2_builder.audio.mix import noise_ratio, step_of
from toyadmos2_builder.base.arguments import as_list
from toyadmos2_builder.base.errors import BuilderError, SpecError
from toyadmos2_builder.base.progress import progress
from toyadmos2_builder.base.workers import Workers, open_workers
from toyadmos2_builder.corpus.files import Corpus, Roots
from toyadmos2_builder.detectors.base import DetectorError
from toyadmos2_builder.detectors.registry import ENSEMBLE, Choice, choose
from toyadmos2_builder.evaluation.measure import judge_of
from toyadmos2_builder.evaluation.rules import Judge
from toyadmos2_builder.plan.rank import rank
from toyadmos2_builder.render.mixer import LEAST_NOISE_STEPS
from toyadmos2_builder.render.shelf import Shelf
from toyadmos2_builder.render.store import open_store
from toyadmos2_builder.scoring.groups import groups_of
from toyadmos2_builder.scoring.jobs import Job
from toyadmos2_builder.scoring.selection import Named, select
from toyadmos2_builder.scoring.training import Training
from toyadmos2_builder.spec.changes import KeyChange, spec_changes
from toyadmos2_builder.spec.load import load_spec, with_keys
from toyadmos2_builder.spec.model import Spec, SpecSource
from toyadmos2_builder.studies.calibration import Calibration
from toyadmos2_builder.studies.crossing import SURVEY_DB, crossing_of, wanted_snrs
from toyadmos2_builder.studies.folder import open_shelf
from toyadmos2_builder.studies.members import spec_to_study
from toyadmos2_builder.studies.planning import Planning, scorable_machines
from toyadmos2_builder.studies.quiet import quietly
from toyadmos2_builder.studies.remix import RENDERED, Remix, WavPair, pairs_of, run_remixed

MAX_DRAWS = 100
_SURVEYED_DRAWS = 2


def calibrate(
    spec: SpecSource,
    corpus: Roots,
    *,
    auc: float,
    detector: Named = "knn",
    options: Mapping[str, object] | None = None,
    draws: int = 10,
    overrides: str | Sequence[str] = (),
    workers: int | Workers | None = None,
) -> Calibration:
    """For each machine, find the SNR at which a detector reaches a given AUC.

    The AUC is a mean over domains, damage levels and draws. A draw is one random choice of the clips. The draws do not
    use small seeds, so a benchmark that you build afterwards is a fresh draw. The spec's own SNRs are not used.

    Args:
        spec: the name of a shipped spec, a YAML or JSON file, or a mapping with the same keys.
        corpus: the folder of recordings. For several folders, give a list of `NAME=DIR` texts, or a mapping from names
            to folders.
        auc: the AUC to aim for.
        detector: one detector, in any form that `score` takes.
        options: the detector's options, as in `score`.
        draws: how many times the clips are drawn.
        overrides: changes to the spec, each written as `KEY=VALUE`.
        workers: the number of local processes, or a `Workers`. The default is one process for each core.

    Returns:
        A result whose `machines[name].snr_db` is the SNR of that machine, or None if no SNR gives the AUC. Its `ok` is
        true if every machine has an SNR. Pass its `overrides` to `build` to use the SNRs.

    Raises:
        BuilderError: the spec, the corpus or the detector has a fault.
    """
    if not 0.5 < auc < 1:
        raise BuilderError(f"auc is {auc:g}; expected a number above 0.5, which is chance, and below 1, such as 0.8.")
    if not _SURVEYED_DRAWS < draws <= MAX_DRAWS:
        raise BuilderError(f"draws is {draws}; expected {_SURVEYED_DRAWS + 1} to {MAX_DRAWS}.")
    stated, sources = spec_to_study(spec, as_list(overrides)), Corpus.open(corpus)
    if quiet := [f"{it.machine} {it.name}" for it in stated.domains if not it.noise]:
        raise BuilderError(f"{stated.origin} names no noise for {quiet[0]}, so no SNR applies. Give it a `noise`.")
    choice = _choice(detector, options or {}, stated)
    rendered = replace(load_spec(stated, overrides=RENDERED), places=stated.places)
    specs = [with_keys(rendered, seed=rank(stated.seed, "calibration", draw)) for draw in range(draws)]
    with (
        open_workers(workers, paths=list(sources.roots.values())) as pool,
        tempfile.TemporaryDirectory(prefix="toyadmos2-calibration-") as scratch,
        open_shelf(Path(scratch)) as shelf,
    ):
        planning = Planning(sources, pool)
        machines = scorable_machines(plan := planning.plan(specs[0]))
        keeps = draws * plan.size_bytes < shutil.disk_usage(scratch).free / 2
        trials = _Trials(stated, specs, choice, planning, shelf, pool, keeps)
        trials.run("Surveying the SNRs", dict.fromkeys(machines, SURVEY_DB), _SURVEYED_DRAWS)
        while any((wanted := {it: wanted_snrs(trials.curve(it), auc, draws) for it in machines}).values()):
            trials.run("Scoring all draws near the aim", wanted, draws)
    crossings = {machine: crossing_of(trials.curve(machine), auc, draws) for machine in machines}
    found = ((trials.faintest[name], it.snr_db) for name, it in crossings.items() if it.snr_db is not None)
    needs_24_bits = any(_bits_for(stated, *each) > stated.bits for each in found)
    given = as_list(overrides), _changed_by_overrides(spec, stated)
    return Calibration(stated, auc, choice.name, draws, crossings, needs_24_bits, trials.simulated, *given)


def _bits_for(spec: Spec, noise_rms: float, snr_db: float) -> int:
    """What a build needs at an SNR, given the RMS of its faintest noise at 0 dB."""
    return 24 if noise_rms * noise_ratio(1, 1, snr_db) < LEAST_NOISE_STEPS * step_of(spec.bits) else spec.bits


def _changed_by_overrides(source: SpecSource, stated: Spec) -> list[KeyChange]:
    try:
        written = load_spec(source).data
    except SpecError:
        written = {}
    return spec_changes(written, stated.data)


def _choice(detector: Named, options: Mapping[str, object], spec: Spec) -> Choice:
    if choose(detector).name == ENSEMBLE:
        raise DetectorError("An ensemble cannot be calibrated for. Give one of its members.")
    (choice,) = select([detector], options, spec.baseline).detectors
    if choice.make(0).embedding_table:
        raise DetectorError(
            f"{choice.name}: a table has the embeddings of one benchmark, and calibration makes many. Give the "
            "embedding as a model or a function."
        )
    if choice.origin is None and "threshold_from" in choice.options:
        # Only AUCs count here, so an autoencoder needs no second network for its threshold.
        return replace(choice, options={**choice.options, "threshold_from": "training"})
    return choice


@dataclass
class _Rendering:
    """One draw, rendered clean and at 0 dB."""

    folder: Path
    pairs: Mapping[str, WavPair]
    jobs: Sequence[Job]
    judge: Judge
    paths: pd.Index

    def auc(self, paths: Sequence[str], scores: np.ndarray) -> float:
        """The mean over the cells that these scores fill."""
        every = pd.Series(scores, paths).reindex(self.paths).to_numpy()
        return float(np.mean(self.judge.weighed(np.ones((1, 1)), every[None])))


@dataclass
class _Trials:
    """Scores draws at any SNR. Each is rendered once, unless the disk cannot keep them all."""

    stated: Spec
    specs: Sequence[Spec]
    choice: Choice
    planning: Planning
    shelf: Shelf
    workers: Workers
    keeps: bool
    simulated: bool = False
    #: For each machine, the least RMS that a clip's noise has at 0 dB.
    faintest: dict[str, float] = field(default_factory=dict)
    _renderings: dict[int, _Rendering] = field(default_factory=dict)
    #: By machine, SNR and draw.
    _aucs: dict[str, dict[float, dict[int, float]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(dict))
    )

    def curve(self, machine: str) -> dict[float, np.ndarray]:
        return {snr: np.array([own[it] for it in sorted(own)]) for snr, own in self._aucs[machine].items() if own}

    def run(self, doing: str, wanted: Mapping[str, Collection[float]], draws: int) -> None:
        """Score each machine at its SNRs, in the first draws."""
        with progress(doing, draws) as advance, quietly():
            for batch in [range(draws)] if self.keeps else ([draw] for draw in range(draws)):
                self._score(batch, wanted, advance)
                for draw in () if self.keeps else list(self._renderings):
                    shutil.rmtree(self._renderings.pop(draw).folder)

    def _score(self, draws: Sequence[int], wanted: Mapping[str, Collection[float]], advance: Callable) -> None:
        tried: dict[Job, tuple[int, float]] = {}

        def tasks() -> Iterator[Job]:
            for draw in draws:
                rendering = self._renderings.get(draw) or self._render(draw)
                for job in rendering.jobs:
                    machines = [group.machine for group in job.groups if group.machine in wanted]
                    for snr in sorted(
                        {it for name in machines for it in wanted[name] if draw not in self._aucs[name][it]}
                    ):
                        bits = _bits_for(self.stated, min(self.faintest[name] for name in machines), snr)
                        remix = Remix(job.folder, rendering.pairs, snr, bits, self.stated.gain == "balanced")
                        tried[task := replace(job, mixed=remix)] = draw, snr
                        yield task
                advance(1)

        for job, outcomes in self.workers.run(run_remixed, tasks()):
            draw, snr = tried.pop(job)
            for group, key in zip(job.groups, job.entrants[0].keys, strict=True):
                if not outcomes[key].learned:
                    raise DetectorError(
                        f"{self.choice.name} did not learn on {group.machine} at {snr:g} dB, so it has no AUC there. "
                        "Raise its epochs, or calibrate for another detector."
                    )
                if group.machine in wanted:
                    paths = [row.path for row in group.test]
                    self._aucs[group.machine][snr][draw] = self._renderings[draw].auc(paths, outcomes[key].test)

    def _render(self, draw: int) -> _Rendering:
        folder, spec = self.shelf.folder / str(draw), self.specs[draw]
        with open_store(folder, self.workers, self.shelf) as store:
            benchmark = commit(self.planning.render(spec, store), store)
        self.simulated |= benchmark.manifest.is_simulated
        noisy = benchmark.clips.dropna(subset="measured_snr_db")
        noise = noisy["rms"] / np.sqrt(1 + 10 ** (noisy["measured_snr_db"] / 10))
        for machine, rms in noise.groupby(noisy["machine"]).min().items():
            self.faintest[machine] = min(rms, self.faintest.get(machine, rms))
        groups = [group for group in groups_of(benchmark) if group.snr.db is not None]
        jobs = list(Training(folder, groups, [self.choice], 1, fresh=True).jobs)
        self._renderings[draw] = _Rendering(folder, pairs_of(benchmark), jobs, *judge_of(benchmark))
        return self._renderings[draw]
