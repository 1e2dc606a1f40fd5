"""`xvector1d`: a 1-D encoder of log-mels before an x-vector classifier, after Lopez et al. (2021)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from torch import Tensor, nn

from toyadmos2_builder.audio.features import HOP, MELS
from toyadmos2_builder.detectors.base import Clip, DetectorError, TrainingClip, require_positive
from toyadmos2_builder.detectors.cache import clip_log_mel
from toyadmos2_builder.detectors.neural.autodial import AutoDial
from toyadmos2_builder.detectors.neural.inputs import Prepared
from toyadmos2_builder.detectors.neural.xvector import XVectorBackend, XVectorModel, XVectorNetwork, convolution


class MelEncoder(nn.Module):
    """Normalise each band of (batch, time, mels), and convolve along time."""

    def __init__(self, width: int, autodial: bool) -> None:
        super().__init__()
        self.norm = AutoDial(MELS) if autodial else nn.BatchNorm1d(MELS)
        self.layers = nn.Sequential(*(convolution(inputs, width, 3) for inputs in (MELS, width, width)))

    def forward(self, mels: Tensor, is_target: Tensor) -> Tensor:
        bands = mels.transpose(1, 2)
        return self.layers(self.norm(bands, is_target) if isinstance(self.norm, AutoDial) else self.norm(bands))


@dataclass(eq=False)
class XVector1dModel(XVectorModel):
    """With `norm` "autodial", the network is told whether each clip is of the source or of a target."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "full": {},
        "cpu": {"min_epochs": 12, "batch_size": 32, "crop_frames": 32, "width": 64},
    }

    min_classes: int = 50
    crop_frames: int = 64
    norm: Literal["batch", "autodial"] = "batch"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(crop_frames=self.crop_frames)

    @property
    def uses_domain(self) -> bool:
        return self.norm == "autodial"

    def build(self, sizes: Mapping[str, int]) -> XVectorNetwork:
        return self.classifier(MelEncoder(self.width, self.uses_domain), self.width, sizes)

    def multiply_adds(self, samples: float) -> float:
        return samples / HOP * self.width * (3 * MELS + 21 * self.width)

    def crop_samples(self) -> float:
        return self.crop_frames * HOP

    def prepare(self, clip: Clip) -> np.ndarray:
        return clip_log_mel(clip)

    def fit(self, clips: Sequence[TrainingClip]) -> None:
        if self.uses_domain and len({clip.role == "target" for clip in clips}) < 2:
            raise DetectorError(
                f"norm=autodial needs source and target training clips, and all {len(clips):,} are {clips[0].role} "
                "clips. Give both some training clips in the spec, or use norm=batch."
            )
        examples = self.examples(clips, self.labels(clips))
        mels = Prepared(examples.clips, self.prepare, len(clips))
        self.start({"classes": examples.classes})
        self.classify(examples, mels, mels.crop_length(self.crop_frames))


class XVector1d(XVectorBackend):
    """The scores of `XVectorBackend`, from log-mels."""

    model_class = XVector1dModel
