"""The detector interface: fit on training clips, then score each test clip by itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Clip:
    """All that a detector may know of a test clip."""

    #: Reads the samples anew, so that a list of clips holds no audio.
    read: Callable[[], np.ndarray] = field(repr=False)
    sample_rate: int
    machine: str
    section: str
    #: `source` or `target`, for training clips and for detectors that set `uses_domain`; otherwise None.
    role: str | None = None
    domain: str | None = None

    @property
    def samples(self) -> np.ndarray:
        """float32 of shape (frames,) at full scale 1.0: the first channel of a stacked clip."""
        return self.read()


@dataclass(frozen=True)
class TrainingClip(Clip):
    """A normal training clip, with what the manifest says of it."""

    attributes: Mapping[str, str] = field(default_factory=dict)


class Detector:
    """Options are the constructor's keyword arguments, after `seed`."""

    #: Whether one model hears every machine's training clips, at one SNR. Otherwise each machine has its own.
    across_machines = False
    #: Whether `score` is told a test clip's domain and role.
    uses_domain = False

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, clips: Sequence[TrainingClip]) -> None:
        raise NotImplementedError

    def score(self, clip: Clip) -> float:
        """Higher means more anomalous."""
        raise NotImplementedError
