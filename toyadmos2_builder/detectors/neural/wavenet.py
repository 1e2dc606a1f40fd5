"""A WaveNet block (van den Oord et al. 2016), as an encoder of raw audio."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class GatedLayer(nn.Module):
    """A causal, dilated, gated convolution, with outputs for the residual and skip paths."""

    def __init__(self, residual: int, skip: int, dilation: int) -> None:
        super().__init__()
        self.dilation, self.widths = dilation, [residual, skip]
        self.dilated = nn.Conv1d(residual, 2 * residual, 2, dilation=dilation)
        self.paths = nn.Conv1d(residual, residual + skip, 1)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        signal, gate = self.dilated(functional.pad(inputs, (self.dilation, 0))).chunk(2, 1)
        residual, skip = self.paths(signal.tanh() * gate.sigmoid()).split(self.widths, 1)
        return inputs + residual, skip


class WaveNet(nn.Module):
    """Turn (batch, 1, samples) into the summed skips, (batch, skip, samples // stride).

    A step sees the 2 ** layers steps up to itself, and a step of the front convolution ends with its own stride.
    """

    def __init__(self, layers: int, residual: int, skip: int, front_kernel: int, front_stride: int) -> None:
        super().__init__()
        self.front = nn.Sequential(
            nn.ConstantPad1d((front_kernel - front_stride, 0), 0.0),
            nn.Conv1d(1, residual, front_kernel, front_stride),
        )
        self.layers = nn.ModuleList(GatedLayer(residual, skip, 2**layer) for layer in range(layers))

    def forward(self, samples: Tensor) -> Tensor:
        state = self.front(samples)
        total = torch.zeros((), device=samples.device)
        for layer in self.layers:
            state, skip = layer(state)
            total = total + skip
        return total
