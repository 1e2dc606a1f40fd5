"""The detector interface: fit on training clips, then score each test clip by itself."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from toyadmos2_builder.base.errors import BuilderError
from toyadmos2_builder.detectors.course import Course

#: The share of normal training clips that a threshold is meant to pass.
THRESHOLD_QUANTILE = 0.9


class DetectorError(BuilderError):
    """A detector cannot be loaded, is given a wrong option, or cannot work on these clips."""


@dataclass(frozen=True, eq=False)
class Clip:
    """One clip, with everything that a detector may know about a test clip. `Detector.score` receives it.

    Attributes:
        samples: the first channel, as a float32 array of shape (frames,), where full scale is 1.0.
        channels: all channels, with the shape (frames, channels). With two microphones, the near one comes first.
        sample_rate: the sample rate in hertz.
        machine: the name of the machine.
        section: the section, such as `00`.
        role: `source` or `target`. For a test clip it is None, unless the detector sets `uses_domain`.
        domain: the name of the domain. It is None whenever `role` is None.
        embedding: the clip's rows of the detector's `embedding_table`, with the shape (frames, width), or None.
    """

    #: Gives the samples anew, so that a list of training clips holds no audio.
    read: Callable[[], np.ndarray] = field(repr=False)
    sample_rate: int
    machine: str
    section: str
    #: `source` or `target`, for training clips and for detectors that set `uses_domain`; otherwise None.
    role: str | None = None
    domain: str | None = None
    #: The clip's (frames, width) rows of the detector's `embedding_table`, if it has one.
    embedding: np.ndarray | None = field(default=None, repr=False, kw_only=True)
    #: As `read`, for `channels`. None where `read` gives all that there is.
    read_channels: Callable[[], np.ndarray] | None = field(default=None, repr=False, kw_only=True)

    @property
    def samples(self) -> np.ndarray:
        """float32 of shape (frames,) at full scale 1.0: the first channel of a clip that has several."""
        return self.read()

    @property
    def channels(self) -> np.ndarray:
        """Likewise, of shape (frames, channels): all of them. With two microphones, the near one comes first."""
        return self.read_channels() if self.read_channels else self.read()[:, None]


@dataclass(frozen=True, eq=False)
class TrainingClip(Clip):
    """A normal training clip. `Detector.fit` receives these. It has the attributes of `Clip`, and three more.

    Attributes:
        attributes: a mapping of the clip's conditions, such as its speed.
        take: the name of the stretch of time that the clip comes from. Clips of one machine that have the same take are
            cuts or microphones of one recording. None means that no other clip shares the take.
        noise_take: the take of the noise that was mixed in. It is None for a clean clip.
    """

    attributes: Mapping[str, str] = field(default_factory=dict)
    #: Clips of one machine that share a take are cuts or microphones of one stretch of time. None: a take of its own.
    take: str | None = None
    #: The noise take that it was mixed with. None if it is clean.
    noise_take: str | None = None


class Supplemental(NamedTuple):
    """The clips that are for neither training nor test. Either kind may have none."""

    #: Of noise alone.
    noise: Sequence[TrainingClip] = ()
    #: Of the normal machine, without noise.
    machine: Sequence[TrainingClip] = ()


class Effort(NamedTuple):
    """What one training will take: optimiser steps, and roughly how many seconds here. None where it is unknown."""

    steps: int | None = None
    seconds: float | None = None
    #: For scoring one clip, which every training and test clip then takes.
    seconds_per_clip: float = 0.0
    #: Whether `fit` finds out if it learned, so that few steps need no warning.
    checked: bool = False


class Company(NamedTuple):
    """Up to `size` models of one `kind` train together in the time of one."""

    kind: Hashable
    size: int


class Trainable:
    """What detectors and shared models have in common.

    Options are the constructor's arguments after `seed`, each with a default. A user's value must be of the kind that
    the annotation gives, or else the default. Results record every option. Keep the constructor cheap, and raise
    `DetectorError` there for a value out of range: it is also called to check options before any work starts.
    """

    #: Named sets of option values, for `preset=NAME`. Options that the user states win over them.
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    #: Whether one model hears every machine's training clips, at one SNR. Otherwise each machine has its own.
    across_machines = False
    #: Whether to fill `supplemental` before `fit`, with the clips of the machines that the model is trained on.
    uses_supplemental = False
    supplemental = Supplemental()
    #: The length of the shortest clip that can be used, in samples.
    min_samples = 1
    #: Set this to False in `fit` if the model is no better than none. It then gets no AUC.
    learned = True
    #: Where a long `fit` says how far it has come, and keeps its checkpoint.
    course = Course()

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, clips: Sequence[TrainingClip]) -> None:
        """Learn what is normal.

        Args:
            clips: a sequence of at least one `TrainingClip`.
        """
        raise NotImplementedError

    def effort(self, lengths: Sequence[int]) -> Effort:
        """What `fit` will take on clips of these lengths in samples."""
        return Effort()


class Detector(Trainable):
    """The base class for your own detector. Write `fit` and `score` in a subclass, and pass the class to `score`.

    The constructor's arguments after `seed` are the detector's options. Each one needs a default. Keep the constructor
    fast, because it is also called to check the options before any work starts.

    Args:
        seed: the seed for every random choice of the detector. It is kept as `self.seed`.

    Attributes:
        uses_domain: set it to True if `score` needs the domain and the role of a test clip.
        embedding_table: a file of embeddings by manifest path. Each clip then has its own rows as `Clip.embedding`.
        across_machines: set it to True to train one model on all machines at each SNR, and not one for each machine.
        uses_supplemental: set it to True to receive the supplemental clips as `self.supplemental` before `fit`.
        min_samples: the length of the shortest clip that the detector can use, in samples.
        presets: named sets of option values, which the option `preset=NAME` chooses.
        learned: set it to False in `fit` if the training failed. The model then gets no AUC.
    """

    #: Whether `score` is told a test clip's domain and role.
    uses_domain = False
    #: A file of embeddings by manifest path. Each clip then comes with its own, as `Clip.embedding`.
    embedding_table: str | None = None

    def score(self, clip: Clip) -> float:
        """Score one test clip. The score must not depend on any other test clip.

        Args:
            clip: the `Clip` to score.

        Returns:
            A finite number. Higher means more anomalous.
        """
        raise NotImplementedError

    def training_scores(self, clips: Sequence[TrainingClip]) -> Sequence[float] | np.ndarray:
        """Score the training clips. The threshold, and a detector's scale in an ensemble, come from these scores.

        The default calls `score` on each clip. A detector that remembers its training clips must override this, and
        leave each clip out of its own score. Otherwise every score would be zero.

        Args:
            clips: the clips that `fit` received.

        Returns:
            One score for each clip.
        """
        return [self.score(clip) for clip in clips]

    def threshold(self, training_scores: np.ndarray) -> float:
        """Choose the score above which a clip is called anomalous.

        Args:
            training_scores: the scores of one machine's training clips.

        Returns:
            The threshold. The default is a high quantile of the training scores.
        """
        return float(np.quantile(training_scores, THRESHOLD_QUANTILE))


class Model(Trainable):
    """A trained network that several detectors share. It is trained once for them all, and kept for later calls."""

    def state(self) -> dict[str, np.ndarray]:
        """All that `fit` learned, as arrays of numbers or text."""
        raise NotImplementedError

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Stand in for `fit` on a new instance with the same options."""
        raise NotImplementedError

    def company(self) -> Company | None:
        """The models that `fit_together` can train with this one. None if each trains by itself."""
        return None

    @staticmethod
    def fit_together(models: Sequence[Any], clips: Sequence[Sequence[TrainingClip]]) -> None:
        """Do what each model's `fit` would do with its own clips."""
        raise NotImplementedError


SharedModel = TypeVar("SharedModel", bound=Model)


class Backend(Detector, Generic[SharedModel]):
    """A way to score with a shared model. Its options are its model's, and its own constructor's after `model`."""

    model_class: ClassVar[type[Model]]

    def __init__(self, model: SharedModel) -> None:
        super().__init__(model.seed)
        self.model = model
        self.across_machines = model.across_machines
        self.min_samples = model.min_samples
        self.uses_supplemental = self.uses_supplemental or model.uses_supplemental

    def fit(self, clips: Sequence[TrainingClip]) -> None:
        self.model.fit(clips)
        self.calibrate(clips)

    def calibrate(self, clips: Sequence[TrainingClip]) -> None:
        """Learn what this back end needs from the training clips. The model is trained, and must stay as it is."""

    def effort(self, lengths: Sequence[int]) -> Effort:
        return self.model.effort(lengths)


def require(condition: bool, option: str, value: object, expected: str) -> None:
    """Raise `DetectorError` unless an option's value meets `condition`."""
    if not condition:
        raise DetectorError(f"option {option} is {value!r}; expected {expected}. Change it, or leave it out.")


def require_positive(**options: float) -> None:
    """Raise `DetectorError` unless each option is above zero."""
    for option, value in options.items():
        require(value > 0, option, value, "a number above 0")
