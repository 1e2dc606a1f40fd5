"""A worker's task: train one model, and score with each detector that uses it."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from toyadmos2_builder.audio.wav import as_float
from toyadmos2_builder.base.errors import listing
from toyadmos2_builder.base.memory import keep_freed_memory
from toyadmos2_builder.benchmark.layout import WORK
from toyadmos2_builder.benchmark.wavs import read_pcm
from toyadmos2_builder.detectors.base import Backend, Clip, Company, Detector, DetectorError, Supplemental, TrainingClip
from toyadmos2_builder.detectors.cache import ArrayStore, content_key, hearing
from toyadmos2_builder.detectors.course import Course
from toyadmos2_builder.detectors.embedding_table import read_embeddings
from toyadmos2_builder.detectors.gpus import held_gpu
from toyadmos2_builder.detectors.memory import kept_samples, known_as
from toyadmos2_builder.detectors.registry import Choice
from toyadmos2_builder.scoring.groups import ClipFacts, Group

#: The models and scores that a benchmark folder keeps for later calls. An autoencoder takes 1 MB.
KEPT_BYTES = 2 * 10**9
#: A company's log-mels are all held at once, and take a byte for each sample.
_COMPANY_SAMPLES = 3 * 10**9


class Outcome(NamedTuple):
    """One detector's scores for one group's training and test rows, in their order, and its threshold."""

    training: np.ndarray
    test: np.ndarray
    threshold: float
    learned: bool = True


class Entrant(NamedTuple):
    """A detector in a job, with a key in the store for each group's outcome, and its table of embeddings if any."""

    choice: Choice
    keys: tuple[str, ...]
    table: Path | None


@dataclass(frozen=True, eq=False)
class Job:
    """It names its clips and detectors, and holds neither audio nor code. Its entrants share `model_key`'s model."""

    folder: Path
    seed: int
    groups: tuple[Group, ...]
    entrants: tuple[Entrant, ...]
    model_key: str | None
    fresh: bool
    #: Gives a row's whole samples in place of its WAV, for an SNR that was not rendered.
    mixed: Callable[[ClipFacts], np.ndarray] | None = None
    #: Who its model can train with, in `train_company`.
    company: Company | None = None
    #: For `hearing`: those of all the benchmark's groups.
    samples: int = 0

    @property
    def course(self) -> Course:
        """Mixed samples are not those that the keys stand for, so nothing is kept of their training."""
        key = content_key(self.model_key or self.entrants[0].keys, "checkpoint")
        return Course() if self.mixed else Course(kept(self.folder), key, self.fresh)

    @property
    def is_trained(self) -> bool:
        return self.model_key is not None and not self.fresh and self.model_key in kept(self.folder)

    @property
    def doing(self) -> str:
        return f"training on {', '.join(map(str, self.groups))}"

    def reader(self, row: ClipFacts) -> Callable[[], np.ndarray]:
        """What reads a row's whole samples. It leads to no other row."""
        if self.mixed:
            return partial(self.mixed, row)
        return partial(kept_samples, row.sha256, partial(read_pcm, self.folder / row.path, row.sha256))

    @property
    def paths(self) -> list[Path]:
        """What a worker must be able to see."""
        code = [entrant.choice.origin[0] for entrant in self.entrants if isinstance(entrant.choice.origin, tuple)]
        return [self.folder, *code, *(entrant.table for entrant in self.entrants if entrant.table)]


def kept(folder: Path) -> ArrayStore:
    """Where a benchmark's finished models and outcomes are."""
    return ArrayStore(folder / WORK / "scoring", KEPT_BYTES)


def read_outcome(store: ArrayStore, key: str) -> Outcome | None:
    arrays = store.get(key)
    return (
        Outcome(arrays["training"], arrays["test"], float(arrays["threshold"]), bool(arrays["learned"]))
        if arrays
        else None
    )


def run_job(job: Job) -> dict[str, Outcome]:
    """Give the outcomes by key. The model and the outcomes are stored as soon as they exist.

    Raises:
        DetectorError: a detector fails, or gives a score that is not a finite number.
        AudioError: a WAV is missing, or is not what the manifest says.
    """
    keep_freed_memory()
    store, first = kept(job.folder), job.entrants[0].choice
    train = [row for group in job.groups for row in group.train]
    test = [row for group in job.groups for row in group.test]
    embeddings = _embeddings(job.entrants[0].table, [*train, *test])
    clips = [_training_clip(job, row, embeddings.get(row.path)) for row in train]
    doing, course = job.doing, job.course
    with first.blamed():
        detectors = [first.make(job.seed)]
        detectors += [entrant.choice.make(job.seed, detectors[0].model) for entrant in job.entrants[1:]]
    _give_supplemental(job, detectors)
    (detectors[0].model if job.model_key else detectors[0]).course = course
    with _one_thread(), _one_gpu(job), hearing(job.samples):
        if job.model_key:
            with first.blamed(doing):
                _train_or_restore(detectors[0], clips, store, job.model_key, fresh=job.fresh)
        training = []
        for entrant, detector in zip(job.entrants, detectors, strict=True):
            with entrant.choice.blamed(doing):
                (detector.calibrate if job.model_key else detector.fit)(list(clips))
                training.append(_numbers(detector.training_scores(list(clips)), train))
        scores = np.array([_score_row(job, detectors, row, embeddings.get(row.path)) for row in test]).T
    outcomes = {}
    for entrant, detector, own_training, own_test in zip(job.entrants, detectors, training, scores, strict=True):
        learned = (detector.model if isinstance(detector, Backend) else detector).learned is not False
        trainings = np.split(own_training, np.cumsum([len(group.train) for group in job.groups]))
        tests = np.split(own_test, np.cumsum([len(group.test) for group in job.groups]))
        for key, of_training, of_test in zip(entrant.keys, trainings, tests, strict=False):
            with entrant.choice.blamed(doing):
                threshold = _number(detector.threshold(of_training.copy()), "its threshold")
            outcomes[key] = Outcome(of_training, of_test, threshold, learned)
            store.put(key, outcomes[key]._asdict())
    course.finish()
    course.clear_share()
    return outcomes


def train_company(jobs: Sequence[Job]) -> None:
    """Train the models of jobs that have one company, and store them for `run_job`. Raises as that does."""
    keep_freed_memory()
    backends, clips = [job.entrants[0].choice.make(job.seed) for job in jobs], []
    for job, backend in zip(jobs, backends, strict=True):
        backend.model.course = job.course
        _give_supplemental(job, [backend])
        clips.append([_training_clip(job, row, None) for group in job.groups for row in group.train])
    places = listing(dict.fromkeys(str(group) for job in jobs for group in job.groups))
    with _one_thread(), hearing(jobs[0].samples), jobs[0].entrants[0].choice.blamed(f"training on {places}"):
        backends[0].model.fit_together([backend.model for backend in backends], clips)
    for job, backend in zip(jobs, backends, strict=True):
        assert job.model_key is not None
        kept(job.folder).put(job.model_key, backend.model.state())
        job.course.finish()


def companies(jobs: Iterable[Job]) -> list[tuple[Job, ...]]:
    """Those of the jobs whose models are still to be trained, and can be trained together. A model's first counts."""
    kinds: dict[Company, list[list[Job]]] = {}
    firsts: dict[str | None, Job] = {}
    for job in jobs:
        if job.company and not job.is_trained:
            firsts.setdefault(job.model_key, job)
    for job in firsts.values():
        assert job.company is not None
        own = kinds.setdefault(job.company, [])
        if own and len(own[-1]) < job.company.size and _training_samples([*own[-1], job]) <= _COMPANY_SAMPLES:
            own[-1].append(job)
        else:
            own.append([job])
    return [tuple(company) for own in kinds.values() for company in own]


def _training_samples(jobs: Iterable[Job]) -> int:
    return sum(row.frames for job in jobs for group in job.groups for row in group.train)


@contextmanager
def _one_gpu(job: Job) -> Iterator[None]:
    """A neural detector has a GPU to itself for its job, and gives the memory back. A company takes one by itself."""
    choice = job.entrants[0].choice
    if job.company or choice.origin or choice.options.get("device") != "cuda":
        yield
        return
    import torch

    with held_gpu() as device, torch.cuda.device(device):
        try:
            yield
        finally:
            torch.cuda.empty_cache()


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums come out differently when threads divide them, and training magnifies that. So each model gets one."""
    torch = sys.modules.get("torch")
    threads = torch.get_num_threads() if torch else 1
    try:
        with threadpool_limits(1):
            if torch:
                torch.set_num_threads(1)
            yield
    finally:
        if torch:
            torch.set_num_threads(threads)


def _give_supplemental(job: Job, detectors: Sequence[Detector]) -> None:
    supplemental = Supplemental(
        tuple(_training_clip(job, row, None) for group in job.groups for row in group.noise_alone),
        tuple(_training_clip(job, row, None) for group in job.groups for row in group.machine_alone),
    )
    for each in (*detectors, *(detector.model for detector in detectors if isinstance(detector, Backend))):
        if each.uses_supplemental:
            each.supplemental = supplemental


def _train_or_restore(
    backend: Backend, clips: Sequence[TrainingClip], store: ArrayStore, key: str, *, fresh: bool
) -> None:
    if not fresh and (state := store.get(key)) is not None:
        backend.model.restore(state)
    else:
        backend.model.fit(list(clips))
        store.put(key, backend.model.state())


def _embeddings(table: Path | None, rows: Sequence[ClipFacts]) -> Mapping[str, np.ndarray]:
    found = read_embeddings(table, [row.path for row in rows]) if table else {}
    return {path: frames.vectors for path, frames in found.items()}


def _first_channel(pcm: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(as_float(pcm[:, 0]))


def _read(convert: Callable[[np.ndarray], np.ndarray], read: Callable[[], np.ndarray]) -> np.ndarray:
    return convert(read())


def _training_clip(job: Job, row: ClipFacts, embedding: np.ndarray | None) -> TrainingClip:
    facts = (row.sample_rate, row.machine, row.section, row.role, row.domain, dict(row.attributes))
    clip = TrainingClip(
        partial(_read, _first_channel, job.reader(row)),
        *(*facts, row.take, row.noise_take),
        embedding=embedding,
        read_channels=partial(_read, as_float, job.reader(row)),
    )
    return known_as(row.sha256, clip)


def _score_row(job: Job, detectors: Sequence[Detector], row: ClipFacts, embedding: np.ndarray | None) -> list[float]:
    """The samples are read here, so that nothing in a test clip leads to its file."""
    pcm = job.reader(row)()
    place = (row.sample_rate, row.machine, row.section)
    blind = Clip(_first_channel(pcm).copy, *place, embedding=embedding, read_channels=partial(as_float, pcm))
    blind, told = (known_as(row.sha256, it) for it in (blind, replace(blind, role=row.role, domain=row.domain)))
    scores = []
    for entrant, detector in zip(job.entrants, detectors, strict=True):
        with entrant.choice.blamed(f"scoring {row.path}"):
            scores.append(_number(detector.score(told if detector.uses_domain else blind), "its score"))
    return scores


def _numbers(values: Any, rows: Sequence[ClipFacts]) -> np.ndarray:
    if len(values := list(values)) != len(rows):
        raise DetectorError(f"training_scores gave {len(values):,} scores; expected {len(rows):,}, one for each clip.")
    return np.array([_number(value, f"its score for {row.path}") for value, row in zip(values, rows, strict=True)])


def _number(value: Any, what: str) -> float:
    plain = value.item() if hasattr(value, "item") and math.prod(getattr(value, "shape", ())) == 1 else value
    if isinstance(plain, int | float) and math.isfinite(plain):
        return float(plain)
    raise DetectorError(
        f"{what} is {repr(plain)[:60]}; expected one finite number. "
        "Check what the detector returns, and whether its training diverged."
    )
