"""AutoDIAL (Carlucci et al. 2017): batch norm by domain, with a learned share of the other domain's statistics."""

import torch
from torch import Tensor, nn

_EPSILON = 1e-5


class AutoDial(nn.Module):
    """Normalise (batch, channels, time). At `share` 1 the domains are apart; at 0.5 they are normalised alike."""

    #: Of shape (2, channels): source, then target.
    running_mean: Tensor
    running_var: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(channels))
        self.bias = nn.Parameter(torch.empty(channels))
        self.share = nn.Parameter(torch.empty(()))
        self.momentum = 0.1
        self.register_buffer("running_mean", torch.empty(2, channels))
        self.register_buffer("running_var", torch.empty(2, channels))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.ones_(self.weight)
        nn.init.zeros_(self.bias)
        nn.init.constant_(self.share, 0.75)
        self.running_mean.zero_()
        self.running_var.fill_(1)

    def forward(self, inputs: Tensor, is_target: Tensor) -> Tensor:
        """A training batch must hold both domains."""
        # Projected in place: a clamp in the graph would leave a share that had passed a bound without a gradient.
        self.share.data.clamp_(0.5, 1)
        mean, variance = self._measure(inputs, is_target) if self.training else (self.running_mean, self.running_var)
        own, other = self.share, 1 - self.share
        mixed_mean = own * mean + other * mean.flip(0)
        mixed_variance = own * variance + other * variance.flip(0) + own * other * (mean[0] - mean[1]) ** 2
        domain = is_target.long()
        gain = self.weight * (mixed_variance + _EPSILON).rsqrt()
        return (inputs - mixed_mean[domain, :, None]) * gain[domain, :, None] + self.bias[:, None]

    def _measure(self, inputs: Tensor, is_target: Tensor) -> tuple[Tensor, Tensor]:
        domains = inputs[~is_target], inputs[is_target]
        mean = torch.stack([part.mean((0, 2)) for part in domains])
        variance = torch.stack([part.var((0, 2), correction=0) for part in domains])
        counts = inputs.new_tensor([[part[:, 0].numel()] for part in domains])
        self.running_mean.lerp_(mean.detach(), self.momentum)
        self.running_var.lerp_(variance.detach() * counts / (counts - 1).clamp(min=1), self.momentum)
        return mean, variance
