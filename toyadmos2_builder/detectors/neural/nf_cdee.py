"""`nf-cdee`: conditional density estimators over segments of the mean log-mel spectrum, after Lopez et al. (2021)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from zuko.distributions import DiagNormal, NormalizingFlow
from zuko.transforms import DependentTransform, MonotonicRQSTransform

from toyadmos2_builder.audio.features import HOP, MELS
from toyadmos2_builder.detectors.base import Backend, Clip, TrainingClip, require, require_positive
from toyadmos2_builder.detectors.cache import clip_log_mel
from toyadmos2_builder.detectors.neural.inputs import Prepared, covering_crops, mean_and_deviation
from toyadmos2_builder.detectors.neural.training import NeuralModel, Standardise
from toyadmos2_builder.detectors.takes import held_out

SEGMENT_BINS = 32
_FOLDS = 3
_JUDGED_CLIPS = 64


def spline_density(knots: Tensor) -> NormalizingFlow:
    """The density under which a spline for each feature gives a standard normal.

    `knots` is (..., features, 3 * bins - 1): free values for the widths, heights and inner slopes of each spline.
    """
    spline = MonotonicRQSTransform(*knots.split((knots.shape[-1] + 1) // 3, -1))
    zeros = knots.new_zeros(knots.shape[-2])
    return NormalizingFlow(DependentTransform(spline, 1), DiagNormal(zeros, zeros + 1))


class SegmentFlows(nn.Module):
    """Turn (batch, mels) into the sum over segments of -ln p(segment | the other bins), for standardised bins."""

    def __init__(self, bins: int, hidden: int) -> None:
        super().__init__()
        self.standardise = Standardise(MELS)
        self.conditioners = nn.ModuleList(
            nn.Sequential(
                nn.Linear(MELS - SEGMENT_BINS, hidden),
                nn.ReLU(),
                nn.Linear(hidden, hidden),
                nn.ReLU(),
                nn.Linear(hidden, SEGMENT_BINS * (3 * bins - 1)),
                nn.Unflatten(1, (SEGMENT_BINS, -1)),
            )
            for _ in range(MELS // SEGMENT_BINS)
        )

    def knots(self, spectra: Tensor) -> Tensor:
        """Every bin's spline, each from the bins outside its own segment."""
        segments = spectra.split(SEGMENT_BINS, 1)
        contexts = (torch.cat(segments[:index] + segments[index + 1 :], 1) for index in range(len(segments)))
        return torch.cat([each(context) for each, context in zip(self.conditioners, contexts, strict=True)], 1)

    def forward(self, spectra: Tensor) -> Tensor:
        standard = self.standardise(spectra)
        return -spline_density(self.knots(standard)).log_prob(standard)


@dataclass(eq=False)
class NfCdeeModel(NeuralModel):
    """One set of flows for each machine, trained on the mean spectra of random crops. It needs no classes."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "full": {},
        "cpu": {"min_epochs": 15, "crop_frames": 32, "spline_bins": 8, "width": 64},
    }

    min_steps: int = 30
    crop_frames: int = 192
    spline_bins: int = 16
    width: int = 128

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(crop_frames=self.crop_frames, width=self.width)
        require(self.spline_bins >= 2, "spline_bins", self.spline_bins, "2 or more")

    def build(self, sizes: Mapping[str, int]) -> SegmentFlows:
        return SegmentFlows(self.spline_bins, self.width)

    def multiply_adds(self, samples: float) -> float:
        return _FOLDS * self.width * (3 * MELS * self.spline_bins + 4 * (MELS + self.width))

    def crop_samples(self) -> float:
        return self.crop_frames * HOP

    def fit(self, clips: Sequence[TrainingClip]) -> None:
        mels = Prepared(clips, clip_log_mel)
        crop = mels.crop_length(self.crop_frames)
        self.start({"crop": crop})
        self.network.standardise.assign(*mean_and_deviation(self._spectra(each) for each in mels))

        def loss_of(batch: np.ndarray) -> Tensor:
            return self.network(self.tensor(mels.random_crops(batch, crop, self.random).mean(1))).mean()

        self.train(len(clips), loss_of)
        judged = np.random.default_rng(self.seed).permutation(len(clips))[:_JUDGED_CLIPS]
        self.learned = self._gain(np.concatenate([self._spectra(mels[index]) for index in judged])) > 0

    def _gain(self, spectra: np.ndarray) -> float:
        """By how many nats the flows beat a normal distribution of each band alone, which needs no training."""
        with self.computing():
            given = self.tensor(spectra)
            plain = (self.network.standardise(given).square() + math.log(2 * math.pi)).sum(1) / 2
            return (plain - torch.cat([self.network(batch) for batch in given.split(self.batch_size)])).mean().item()

    def surprise(self, clip: Clip) -> float:
        """The mean loss of crops that cover the clip."""
        with self.computing():
            return self.network(self.tensor(self._spectra(clip_log_mel(clip)))).double().mean().item()

    def _spectra(self, mels: np.ndarray) -> np.ndarray:
        crop = self.sizes["crop"]
        return np.stack([each.mean(0) for each in covering_crops(mels, crop, max(1, crop // 2))])


class NfCdee(Backend[NfCdeeModel]):
    """The score is the training loss."""

    model_class = NfCdeeModel

    def score(self, clip: Clip) -> float:
        return self.model.surprise(clip)

    def training_scores(self, clips: Sequence[TrainingClip]) -> np.ndarray:
        """Each clip is scored by flows that were trained without its fold of takes.

        A flow rates the clips that it has seen so highly that a threshold from them would fail most normal clips.
        """
        scores: dict[Clip, float] = {}
        for held, rest in ([[clips[row] for row in rows] for rows in pair] for pair in held_out(clips, _FOLDS)):
            model = replace(self.model)
            model.fit(rest)
            scores |= {clip: model.surprise(clip) for clip in held}
        return np.array([scores[clip] for clip in clips])
