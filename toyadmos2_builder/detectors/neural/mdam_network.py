"""The two-branch network of Wilkinghoff (2023), with the attention module and ELUs of Wang et al. (2023)."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from toyadmos2_builder.audio.features import FFT_SIZE, HOP
from toyadmos2_builder.detectors.neural.training import Standardise

BRANCH_FEATURES = 128
#: The stem's convolution and pool need this many frames, and as many bins.
SMALLEST_SIDE = 5


def magnitudes(samples: Tensor, bins: slice) -> Tensor:
    """The unpadded linear spectrogram of (..., samples), as (..., frames, bins)."""
    window = torch.hann_window(FFT_SIZE, device=samples.device)
    return torch.fft.rfft(samples.unfold(-1, FFT_SIZE, HOP) * window)[..., bins].abs()


class MultiDimensionalAttention(nn.Module):
    """Add to (batch, channel, time, frequency) a copy of itself, gated along each of the three axes."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(1, channels // 4)
        self.channel = nn.Sequential(
            nn.Linear(channels, hidden, bias=False), nn.ELU(), nn.Linear(hidden, channels, bias=False)
        )
        self.time = nn.Conv1d(1, 1, 7, padding=3, bias=False)
        self.frequency = nn.Conv1d(1, 1, 7, padding=3, bias=False)

    def forward(self, inputs: Tensor) -> Tensor:
        def gate(layer: nn.Module, others: tuple[int, int]) -> Tensor:
            mean, most = inputs.mean(others, keepdim=True), inputs.amax(others, keepdim=True)
            return (layer(mean.flatten(1)[:, None]) + layer(most.flatten(1)[:, None])).sigmoid().reshape(mean.shape)

        return inputs + inputs * (gate(self.channel, (2, 3)) * gate(self.time, (1, 3)) * gate(self.frequency, (1, 2)))


class ResidualUnit(nn.Module):
    """A pre-activation unit. One that widens also halves both sides, rounding up."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        widens = outputs != inputs
        self.norm = nn.BatchNorm2d(inputs)
        self.body = nn.Sequential(
            nn.ELU(),
            nn.Conv2d(inputs, outputs, 3, stride=2 if widens else 1, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ELU(),
            nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
        )
        self.shortcut = nn.Sequential()
        if widens:
            self.shortcut.extend([nn.MaxPool2d(2, ceil_mode=True), nn.Conv2d(inputs, outputs, 1, bias=False)])

    def forward(self, inputs: Tensor) -> Tensor:
        normalised = self.norm(inputs)
        return self.shortcut(normalised) + self.body(normalised)


class SpectrogramBranch(nn.Module):
    """A ResNet on the standardised spectrogram, with attention after its first stage."""

    def __init__(self, bins: slice, width: int) -> None:
        super().__init__()
        self.bins = bins
        self.standardise = Standardise(bins.stop - bins.start)
        self.stem = nn.Sequential(
            nn.Conv2d(1, width, 7, stride=2, padding=3, bias=False), nn.BatchNorm2d(width), nn.ELU(), nn.MaxPool2d(3, 2)
        )
        self.stages = nn.Sequential()
        for inputs, outputs in pairwise([width, width, 2 * width, 4 * width, 8 * width]):
            self.stages.append(nn.Sequential(ResidualUnit(inputs, outputs), ResidualUnit(outputs, outputs)))
        self.stages.insert(1, MultiDimensionalAttention(width))
        pooled_bins = (math.ceil((bins.stop - bins.start) / 2) - 1) // 2
        features = 8 * width * math.ceil(pooled_bins / 8)
        self.head = nn.Sequential(nn.Flatten(), nn.BatchNorm1d(features), nn.Linear(features, BRANCH_FEATURES, False))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, samples: Tensor) -> Tensor:
        image = self.standardise(magnitudes(samples, self.bins))[:, None]
        return self.head(self.stages(self.stem(image)).amax(2))


class SpectrumBranch(nn.Module):
    """Strided convolutions and dense layers on the magnitude of one FFT of the whole window."""

    def __init__(self, samples: int, channels: int) -> None:
        super().__init__()
        self.standardise = Standardise()
        self.convolutions = nn.Sequential()
        length, inputs = samples // 2, 1
        for kernel, stride in ((256, 64), (64, 32), (16, 4)):
            padding = kernel - stride + -length % stride
            self.convolutions.append(nn.ConstantPad1d((padding // 2, padding - padding // 2), 0.0))
            self.convolutions.extend([nn.Conv1d(inputs, channels, kernel, stride, bias=False), nn.ELU()])
            length, inputs = math.ceil(length / stride), channels
        self.dense = nn.Sequential(nn.Flatten())
        for inputs in (length * channels, *[BRANCH_FEATURES] * 3):
            self.dense.extend([nn.Linear(inputs, BRANCH_FEATURES, False), nn.BatchNorm1d(BRANCH_FEATURES), nn.ELU()])
        self.dense.append(nn.Linear(BRANCH_FEATURES, BRANCH_FEATURES, False))

    def forward(self, samples: Tensor) -> Tensor:
        spectrum = torch.fft.rfft(self.standardise(samples), norm="ortho")[:, : samples.shape[1] // 2].abs()
        return self.dense(self.convolutions(spectrum[:, None]))


class MdamNetwork(nn.Module):
    """Turn (batch, samples) into embeddings of 256 values, half from each branch."""

    def __init__(self, spectrum: SpectrumBranch, spectrogram: SpectrogramBranch, loss: nn.Module) -> None:
        super().__init__()
        self.spectrum, self.spectrogram, self.loss = spectrum, spectrogram, loss

    def forward(self, samples: Tensor) -> Tensor:
        return torch.cat([self.spectrum(samples), self.spectrogram(samples)], 1)
