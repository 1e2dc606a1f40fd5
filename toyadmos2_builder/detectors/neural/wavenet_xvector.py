"""`wavenet-xvector`: a WaveNet block on raw audio before an x-vector classifier, after Lopez et al. (2021)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from toyadmos2_builder.detectors.base import Clip, TrainingClip, require, require_positive
from toyadmos2_builder.detectors.neural.inputs import Prepared, looped, mean_and_deviation
from toyadmos2_builder.detectors.neural.training import Standardise
from toyadmos2_builder.detectors.neural.wavenet import WaveNet
from toyadmos2_builder.detectors.neural.xvector import XVectorBackend, XVectorModel, XVectorNetwork

#: The most time steps, over all clips, whose activations are held at once. At full size that is about 1 GB.
HELD_STEPS = 2**16
_MOST_LAYERS = 20


class WaveEncoder(nn.Module):
    """Turn (batch, samples) into frames: the rectified skips of a WaveNet, averaged over `pool` steps."""

    def __init__(self, wavenet: WaveNet, channels: int, stride: int, pool: int) -> None:
        super().__init__()
        self.standardise, self.wavenet, self.norm = Standardise(), wavenet, nn.BatchNorm1d(channels)
        self.stride, self.pool = stride, pool

    def forward(self, samples: Tensor, is_target: Tensor) -> Tensor:
        # A full-size batch would hold 15 GB of activations. So it passes in parts, each computed again for its
        # gradient, which is exact because no layer before the pool mixes clips.
        parts = self.standardise(samples).split(max(1, HELD_STEPS * self.stride // samples.shape[1]))
        if len(parts) == 1:
            return self.norm(self._frames(parts[0]))
        frames = [checkpoint(self._frames, part, use_reentrant=False, preserve_rng_state=False) for part in parts]
        return self.norm(torch.cat(frames))

    def _frames(self, samples: Tensor) -> Tensor:
        return functional.avg_pool1d(self.wavenet(samples[:, None]).relu(), self.pool)


@dataclass(eq=False)
class WaveNetModel(XVectorModel):
    """A frame of the classifier is `front_stride` x `pool` samples."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "full": {},
        "cpu": {
            "min_epochs": 5,
            "batch_size": 16,
            "crop_seconds": 0.5,
            "width": 32,
            "layers": 10,
            "residual_channels": 16,
            "skip_channels": 32,
            "front_kernel": 32,
            "front_stride": 16,
            "pool": 16,
        },
    }

    multiply_adds_per_second: ClassVar[float] = 5e9

    crop_seconds: float = 2.0
    layers: int = 14
    residual_channels: int = 32
    skip_channels: int = 64
    front_kernel: int = 1
    front_stride: int = 1
    pool: int = 256
    pre_emphasis: float = 0.97

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(crop_seconds=self.crop_seconds, front_stride=self.front_stride, pool=self.pool)
        require_positive(residual_channels=self.residual_channels, skip_channels=self.skip_channels)
        require(1 <= self.layers <= _MOST_LAYERS, "layers", self.layers, f"1 to {_MOST_LAYERS}")
        require(0 <= self.pre_emphasis <= 1, "pre_emphasis", self.pre_emphasis, "0 to 1")
        enough = f"at least front_stride ({self.front_stride}), or samples would go unheard"
        require(self.front_kernel >= self.front_stride, "front_kernel", self.front_kernel, enough)

    def build(self, sizes: Mapping[str, int]) -> XVectorNetwork:
        block = WaveNet(self.layers, self.residual_channels, self.skip_channels, self.front_kernel, self.front_stride)
        encoder = WaveEncoder(block, self.skip_channels, self.front_stride, self.pool)
        return self.classifier(encoder, self.skip_channels, sizes)

    def multiply_adds(self, samples: float) -> float:
        per_step = self.layers * self.residual_channels * (5 * self.residual_channels + self.skip_channels)
        return samples / self.front_stride * per_step

    def crop_samples(self) -> float:
        return 16000 * self.crop_seconds

    def prepare(self, clip: Clip) -> np.ndarray:
        """Pre-emphasis lifts the high frequencies, which a machine's hum would otherwise hide from a linear input."""
        samples = looped(clip.samples, self.front_stride * self.pool + 1)
        return samples[1:] - self.pre_emphasis * samples[:-1]

    def fit(self, clips: Sequence[TrainingClip]) -> None:
        examples = self.examples(clips, self.labels(clips))
        waves = Prepared(examples.clips, self.prepare, len(clips))
        self.start({"classes": examples.classes})
        self.network.encoder.standardise.assign(*mean_and_deviation(waves))
        crop = max(round(self.crop_seconds * clips[0].sample_rate), self.front_stride * self.pool)
        self.classify(examples, waves, waves.crop_length(crop))


class WaveNetXVector(XVectorBackend):
    """The scores of `XVectorBackend`, from raw audio."""

    model_class = WaveNetModel
