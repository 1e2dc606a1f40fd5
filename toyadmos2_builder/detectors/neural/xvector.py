"""The x-vector classifier (Snyder et al. 2018) and its scores, which `xvector1d` and `wavenet-xvector` share."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from toyadmos2_builder.detectors.base import Clip, DetectorError, TrainingClip, require, require_positive
from toyadmos2_builder.detectors.neural.classes import Examples, condition_classes
from toyadmos2_builder.detectors.neural.embedding import DistanceBackend, EmbeddingModel
from toyadmos2_builder.detectors.neural.inputs import Prepared
from toyadmos2_builder.detectors.neural.losses import AdditiveMarginSoftmax
from toyadmos2_builder.detectors.neural.references import NearestCentre, NearestMahalanobis, References

DENSE_FEATURES = 128


def convolution(inputs: int, outputs: int, kernel: int, dilation: int = 1) -> nn.Module:
    """Convolve, normalise and activate. The length is kept, so that the shortest clips pass too."""
    layer = nn.Conv1d(inputs, outputs, kernel, dilation=dilation, padding=dilation * (kernel // 2), bias=False)
    return nn.Sequential(layer, nn.BatchNorm1d(outputs), nn.LeakyReLU())


class XVectorNetwork(nn.Module):
    """An encoder, layers over its (batch, channels, time), their mean and deviation in time, and two dense layers."""

    def __init__(self, encoder: nn.Module, channels: int, width: int, loss: AdditiveMarginSoftmax) -> None:
        super().__init__()
        self.encoder, self.loss = encoder, loss
        self.frames = nn.Sequential(
            convolution(channels, width, 5),
            convolution(width, width, 3, 2),
            convolution(width, width, 3, 3),
            convolution(width, width, 1),
            convolution(width, 3 * width, 1),
        )
        self.dense = nn.Sequential(
            nn.Linear(6 * width, DENSE_FEATURES, bias=False),
            nn.BatchNorm1d(DENSE_FEATURES),
            nn.LeakyReLU(),
            nn.Linear(DENSE_FEATURES, DENSE_FEATURES),
        )

    def forward(self, inputs: Tensor, is_target: Tensor) -> Tensor:
        return self.dense(self.statistics(inputs, is_target))

    def statistics(self, inputs: Tensor, is_target: Tensor) -> Tensor:
        """The mean and the deviation over time of the last frame layer."""
        frames = self.frames(self.encoder(inputs, is_target))
        mean = frames.mean(2)
        deviation = ((frames - mean[..., None]).square().mean(2) + 1e-6).sqrt()
        return torch.cat([mean, deviation], 1)


def section_classes(clips: Sequence[TrainingClip]) -> dict[tuple[str, str], int]:
    """The class of each machine and section, if every machine has several sections; otherwise nothing."""
    sections = dict.fromkeys((clip.machine, clip.section) for clip in clips)
    several = min(Counter(machine for machine, _ in sections).values()) > 1
    return {section: label for label, section in enumerate(sections)} if several else {}


@dataclass(eq=False)
class XVectorModel(EmbeddingModel):
    """Trained on random crops with additive-margin softmax. It hears a whole clip when it scores."""

    width: int = 128
    scale: float = 30.0
    margin: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(width=self.width, scale=self.scale)
        require(self.scale <= 300, "scale", self.scale, "at most 300")
        require(0 <= self.margin < 2, "margin", self.margin, "at least 0 and below 2")

    @property
    def uses_domain(self) -> bool:
        """Whether the encoder treats source and target clips differently."""
        return False

    def prepare(self, clip: Clip) -> np.ndarray:
        """The encoder's input, with time first."""
        raise NotImplementedError

    def classifier(self, encoder: nn.Module, channels: int, sizes: Mapping[str, int]) -> XVectorNetwork:
        """The network behind an encoder that gives that many channels."""
        loss = AdditiveMarginSoftmax(DENSE_FEATURES, sizes["classes"], self.scale, self.margin)
        return XVectorNetwork(encoder, channels, self.width, loss)

    def labels(self, clips: Sequence[TrainingClip]) -> np.ndarray:
        """Sections where every machine has several; otherwise conditions."""
        if sections := section_classes(clips):
            return np.array([sections[clip.machine, clip.section] for clip in clips], np.int64)
        return condition_classes(clips)

    def classify(self, examples: Examples, inputs: Prepared, crop: int) -> None:
        """Train the started network on crops of that length."""
        is_target = np.array([clip.role == "target" for clip in examples.clips])
        roles = [np.flatnonzero(is_target), np.flatnonzero(~is_target)] if self.uses_domain else []

        def outputs(batch: np.ndarray, random: np.random.Generator) -> Tensor:
            return self.network(self.tensor(inputs.random_crops(batch, crop, random)), self.tensor(is_target[batch]))

        def loss_of(batch: np.ndarray) -> Tensor:
            for role in roles:
                if not np.isin(batch, role).any():
                    batch = np.append(batch, self.random.choice(role, 2))
            return self.network.loss(outputs(batch, self.random), self.tensor(examples.labels[batch]))

        self.learn_classes(examples, loss_of, lambda batch, random: self.network.loss.cosines(outputs(batch, random)))

    def embed(self, clip: Clip) -> Tensor:
        """The pooled statistics. With few classes the dense layers keep little but the class, and a fault is lost."""
        inputs, is_target = self.prepare(clip)[None], np.array([clip.role == "target"])
        return self.network.statistics(self.tensor(inputs), self.tensor(is_target))[0]

    def surprise(self, clip: Clip, label: int) -> float:
        """-ln p(label) by the classifier."""
        with self.computing():
            statistics = self.tensor(self.embedding(clip)[None].astype(np.float32))
            return self.network.loss.surprise(self.network.dense(statistics)[0], label)


class XVectorBackend(DistanceBackend[XVectorModel]):
    """Score by the distance to the nearest class mean of the clip's machine, or by the classifier's doubt.

    With `distance` "auto", the score is -ln p(own section) where sections are the classes, and otherwise the
    Mahalanobis distance: a test clip's other classes are not known. Unlike the cosine distance, it discounts what
    varies among normal clips, such as the background noise.
    """

    def __init__(self, model: XVectorModel, distance: Literal["auto", "cosine", "mahalanobis"] = "auto") -> None:
        super().__init__(model)
        self.distance = distance
        self.uses_domain = model.uses_domain

    def scope(self, clip: Clip) -> str:
        return ""

    def references(self, embeddings: np.ndarray, clips: Sequence[TrainingClip]) -> References:
        kind = NearestCentre if self.distance == "cosine" else NearestMahalanobis
        return kind(embeddings, np.array([self._labels[clip] for clip in clips]))

    def calibrate(self, clips: Sequence[TrainingClip]) -> None:
        self._labels = dict(zip(clips, self.model.labels(clips), strict=True))
        self._sections = section_classes(clips) if self.distance == "auto" else {}
        super().calibrate(clips)

    def score(self, clip: Clip) -> float:
        if not self._sections:
            return super().score(clip)
        if (label := self._sections.get((clip.machine, clip.section))) is None:
            raise DetectorError(
                f"Section {clip.section!r} of {clip.machine} has no training clips, so the classifier has no class "
                "for it. Give it some in the spec, or use the option distance=mahalanobis."
            )
        return self.model.surprise(clip, label)

    def training_scores(self, clips: Sequence[TrainingClip]) -> np.ndarray:
        return np.array([self.score(clip) for clip in clips]) if self._sections else super().training_scores(clips)
