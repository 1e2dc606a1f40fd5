"""The model that `mdam-cosine` and `mdam-knn` share, after Wang et al. (2023)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from toyadmos2_builder.audio.features import FFT_SIZE, HOP
from toyadmos2_builder.detectors.base import Clip, DetectorError, TrainingClip, require, require_positive
from toyadmos2_builder.detectors.neural.classes import condition_classes
from toyadmos2_builder.detectors.neural.embedding import EmbeddingModel
from toyadmos2_builder.detectors.neural.inputs import Prepared, covering_crops, looped, mean_and_deviation
from toyadmos2_builder.detectors.neural.losses import SubClusterAdaCos
from toyadmos2_builder.detectors.neural.mdam_network import (
    BRANCH_FEATURES,
    SMALLEST_SIDE,
    MdamNetwork,
    SpectrogramBranch,
    SpectrumBranch,
    magnitudes,
)

_SHORTEST_WINDOW = FFT_SIZE + (SMALLEST_SIDE - 1) * HOP
_L2_PENALTY = 1e-5


def mixup(examples: Tensor, weights: Tensor) -> Tensor:
    """Blend each row with its partner in the reversed batch. `weights` is the row's own share, as (batch, 1)."""
    return weights * examples + (1 - weights) * examples.flip(0)


@dataclass(eq=False)
class MdamModel(EmbeddingModel):
    """Spectrum and ResNet branches, trained with mixup and sub-cluster AdaCos to tell conditions apart."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "full": {},
        "cpu": {"min_epochs": 5, "batch_size": 16, "crop_seconds": 1.0, "width": 4, "spectrum_channels": 32},
    }

    min_epochs: int = 10
    learning_rate: float = 1e-3
    crop_seconds: float = 10.0
    low_hz: float = 200.0
    width: int = 16
    spectrum_channels: int = 128
    sub_clusters: int = 16
    train_centres: bool = True
    adaptive_scale: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(crop_seconds=self.crop_seconds, width=self.width, spectrum_channels=self.spectrum_channels)
        require_positive(sub_clusters=self.sub_clusters)
        require(self.low_hz >= 0, "low_hz", self.low_hz, "0 or more")

    def build(self, sizes: Mapping[str, int]) -> MdamNetwork:
        rate, bins = sizes["rate"], FFT_SIZE // 2 + 1
        highest = (bins - SMALLEST_SIDE) * rate // FFT_SIZE
        require(self.low_hz <= highest, "low_hz", self.low_hz, f"at most {highest} for clips at {rate} Hz")
        loss = SubClusterAdaCos(
            2 * BRANCH_FEATURES,
            sizes["classes"],
            self.sub_clusters,
            train_centres=self.train_centres,
            adaptive_scale=self.adaptive_scale,
        )
        spectrogram = SpectrogramBranch(slice(math.ceil(self.low_hz * FFT_SIZE / rate), bins), self.width)
        return MdamNetwork(SpectrumBranch(sizes["window"], self.spectrum_channels), spectrogram, loss)

    def multiply_adds(self, samples: float) -> float:
        # The last term stands for the FFTs and the attention, which are half of the small size's time.
        return samples * (8 * self.width**2 + 100 * self.width + 2 * self.spectrum_channels + 500)

    def crop_samples(self) -> float:
        return 16000 * self.crop_seconds

    def optimiser(self) -> torch.optim.Optimizer:
        """Adam, with an L2 penalty on the kernels. Its gradient is twice the penalty times the weight."""
        kernels: list[Tensor] = []
        rest: list[Tensor] = []
        for name, value in self.network.named_parameters():
            (kernels if value.ndim > 1 and not name.startswith("loss.") else rest).append(value)
        groups: list[dict[str, Any]] = [{"params": kernels, "weight_decay": 2 * _L2_PENALTY}, {"params": rest}]
        return torch.optim.Adam(groups, self.learning_rate)

    def fit(self, clips: Sequence[TrainingClip]) -> None:
        examples, rate = self.examples(clips, condition_classes(clips)), clips[0].sample_rate
        waves = Prepared(examples.clips, lambda clip: clip.samples, len(clips))
        if not any(np.ptp(wave) for wave in waves):
            raise DetectorError(
                f"All {len(clips):,} training clips are silent, so there is nothing to tell their classes by. "
                "Check the recordings and the channel that the spec selects."
            )
        window = max(_SHORTEST_WINDOW, waves.crop_length(round(self.crop_seconds * rate)))
        self.start({"classes": examples.classes, "window": window, "rate": rate})
        branch = self.network.spectrogram
        with self.computing():
            images = (magnitudes(torch.tensor(looped(wave, window)), branch.bins).numpy() for wave in waves)
            branch.standardise.assign(*mean_and_deviation(images))
        self.network.spectrum.standardise.assign(*mean_and_deviation(waves))

        def loss_of(batch: np.ndarray) -> Tensor:
            weights = self.tensor(self.random.random((len(batch), 1), np.float32))
            samples = self.tensor(waves.random_crops(batch, window, self.random))
            targets = torch.nn.functional.one_hot(self.tensor(examples.labels[batch]), examples.classes)
            return self.network.loss(self.network(mixup(samples, weights)), mixup(targets, weights))

        def logits_of(batch: np.ndarray, random: np.random.Generator) -> Tensor:
            return self.network.loss.logits(self.network(self.tensor(waves.random_crops(batch, window, random))))

        self.learn_classes(examples, loss_of, logits_of)

    def embed(self, clip: Clip) -> Tensor:
        """The mean over windows that cover the clip, so that no part of a long clip goes unheard."""
        window = self.sizes["window"]
        crops = self.tensor(np.stack(covering_crops(clip.samples, window, window)))
        return torch.cat([self.network(batch) for batch in crops.split(self.batch_size)]).mean(0)
