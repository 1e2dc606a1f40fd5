"""`loudness` and `statistics`: what a few one-line figures of the waveform achieve. A detector should beat them."""

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from toyadmos2_builder.detectors.base import Backend, Clip, Model, TrainingClip
from toyadmos2_builder.detectors.memory import clip_summary

#: 140 dB under full scale, and so under any sound that 24 bits can hold.
_LEAST_POWER = 1e-14
#: Every figure is in decibels, and differences under this are rounding.
_STEP_DB = 0.01
_SEGMENTS = 32
#: Where each kind lies among a clip's figures.
_KINDS = {"level": slice(1), "shape": slice(1, None)}


def level(samples: np.ndarray) -> list[float]:
    """The RMS, in decibels of full scale."""
    return [_decibels(_power(samples))]


def shape(samples: np.ndarray) -> list[float]:
    """Figures that no gain changes, in decibels of the power."""
    centred = samples - samples.mean()
    squares, slope = centred * centred, np.diff(centred)
    segments = squares[: len(squares) // _SEGMENTS * _SEGMENTS].reshape(_SEGMENTS, -1).sum(axis=1)
    segments /= max(len(squares) // _SEGMENTS, 1)
    powers = [squares.max(), math.sqrt(_power(squares)), _power(slope), _power(np.diff(slope, 3)), segments.min()]
    whole = _decibels(_power(centred))
    return [_decibels(power) - whole for power in powers]


class WaveformFigures(Model):
    """The figures of the training clips. Both controls use them, so that each WAV is read once."""

    def fit(self, clips: Sequence[TrainingClip]) -> None:
        figures = [_figures(clip) for clip in clips]
        self.figures = {kind: np.array([own[place] for own in figures]) for kind, place in _KINDS.items()}

    def state(self) -> dict[str, np.ndarray]:
        return self.figures

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.figures = dict(state)


class Control(Backend[WaveformFigures]):
    """How far a clip's figures lie from those of the nearest training domain, in either direction."""

    model_class = WaveformFigures
    kind: ClassVar[str]

    def calibrate(self, clips: Sequence[TrainingClip]) -> None:
        figures = self.model.figures[self.kind]
        names, domains = np.unique([str(clip.domain) for clip in clips], return_inverse=True)
        self.centres = np.array([np.median(figures[domains == number], axis=0) for number in range(len(names))])
        self.spread = np.maximum(np.abs(figures - self.centres[domains]).mean(axis=0), _STEP_DB)

    def score(self, clip: Clip) -> float:
        return self._distance(_figures(clip, self.kind)[_KINDS[self.kind]])

    def training_scores(self, clips: Sequence[TrainingClip]) -> list[float]:
        return [self._distance(figures) for figures in self.model.figures[self.kind]]

    def _distance(self, figures: np.ndarray) -> float:
        # Without the rounding, clips that were brought to one level would be ranked by their last bits.
        gaps = np.round((figures - self.centres) / _STEP_DB) * _STEP_DB
        return float(np.linalg.norm(gaps / self.spread, axis=1).min())


class Loudness(Control):
    kind = "level"


class Statistics(Control):
    kind = "shape"


def _figures(clip: Clip, up_to: str = "shape") -> np.ndarray:
    def compute() -> np.ndarray:
        samples = clip.samples
        return np.array(level(samples) + (shape(samples) if up_to == "shape" else []))

    return clip_summary(clip, ("waveform figures", up_to), compute)


def _power(samples: np.ndarray) -> float:
    return float(samples @ samples) / max(len(samples), 1)


def _decibels(power: float) -> float:
    return 10 * math.log10(max(power, _LEAST_POWER))
